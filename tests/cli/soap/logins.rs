//! The logins that a WSDL describes by itself.

use super::{ORDERS, find, reply, service};
use crate::support::*;

const ANSWERS: &str = "username=ann\npassword=correct-horse\n";

/// The request of a call under a policy with these assertions, after a plain `tenon login`.
fn request_under(assertions: &str, more: &str) -> Request {
    let policy = format!("<wsp:Policy xmlns:p=\"urn:p\">{assertions}</wsp:Policy>");
    let wsdl = ORDERS.replace("<!-- policy -->", &policy);
    let machine = service(&wsdl, more, |_| reply("<Orders/>"));
    machine
        .run_with_input(&["login", "api", "--with-secrets"], ANSWERS)
        .ok();
    find(&machine).ok();
    machine.api.last()
}

#[test]
fn the_login_that_a_policy_names_is_the_default() {
    for (assertion, sign) in [
        ("<p:BasicAuthentication/>", "Basic "),
        ("<p:NtlmAuthentication/>", "NTLM "),
        ("<p:UsernameToken/>", "#PasswordText"),
        (
            "<p:UsernameToken><p:HashPassword/></p:UsernameToken>",
            "#PasswordDigest",
        ),
    ] {
        let request = request_under(assertion, "");
        let seen = request.header("authorization").to_owned() + &request.text();
        assert!(seen.contains(sign) && !seen.contains("Timestamp"), "{seen}");
    }
}

#[test]
fn one_timestamp_shares_one_security_header_with_any_token() {
    let own = "auth: {own: {type: wsse, timestamp: true}}";
    for (assertions, more, expected) in [
        (
            "<p:IncludeTimestamp/><p:UsernameToken/>",
            "",
            &["Timestamp", "UsernameToken"][..],
        ),
        (
            "<p:IncludeTimestamp/><p:BasicAuthentication/>",
            "",
            &["Timestamp"],
        ),
        ("", own, &["Timestamp", "UsernameToken"]),
        (
            "<p:IncludeTimestamp/>",
            own,
            &["Timestamp", "UsernameToken"],
        ),
    ] {
        let text = request_under(assertions, more).text();
        let document = tenon_bundle::soap::parse_xml(&text, 9).unwrap();
        let header = document.root_element().first_child().unwrap();
        assert_eq!(header.children().count(), 1, "{text}");
        let security = header.first_child().unwrap();
        let names: Vec<_> = security.children().map(|it| it.tag_name().name()).collect();
        assert_eq!(names, expected);
        let times = security.first_child().unwrap().children();
        let times: Vec<jiff::Timestamp> = times
            .map(|it| it.text().unwrap().parse().unwrap())
            .collect();
        assert_eq!(times[1].duration_since(times[0]).as_mins(), 5);
    }
}

#[test]
fn a_key_in_nearly_every_message_is_a_login() {
    let each = |text: &str| -> String {
        (0..10)
            .map(|n| text.replace('@', &format!("op{n}")))
            .collect()
    };
    let wsdl = format!(
        r#"<definitions xmlns="http://schemas.xmlsoap.org/wsdl/" xmlns:s="http://schemas.xmlsoap.org/wsdl/soap/"
        xmlns:x="http://www.w3.org/2001/XMLSchema" xmlns:t="urn:t" targetNamespace="urn:t">
        {}<portType name="P">{}</portType><binding name="B" type="t:P"><s:binding style="rpc"/>{}</binding>
        <service name="S"><port name="P" binding="t:B"><s:address location="MOCK"/></port></service></definitions>"#,
        each(r#"<message name="@"><part name="apiKey" type="x:string"/></message>"#)
            .replacen("apiKey", "no", 1),
        each(r#"<operation name="@"><input message="t:@"/></operation>"#),
        each(r#"<operation name="@"><input><s:body use="literal"/></input></operation>"#),
    );
    let machine = service(&wsdl, "", |_| reply(""));
    machine.log_in();

    machine.call("api", "op1", json!({})).ok();
    assert!(
        machine
            .api
            .last()
            .text()
            .contains(&format!("<apiKey>{TOKEN}</apiKey>"))
    );
    machine.call("api", "op0", json!({"no": "7"})).ok();
    assert!(!machine.api.last().text().contains(TOKEN));
}
