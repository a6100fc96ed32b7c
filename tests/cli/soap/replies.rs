use super::{ENCODED, ORDERS, envelope, find, reply, service};
use crate::support::*;

fn fault(code: &str, more: &str) -> Reply {
    let parts =
        format!("<faultcode>{code}</faultcode><faultstring>no such buyer</faultstring>{more}");
    reply(&format!("<e:Fault>{parts}</e:Fault>")).status(500)
}

#[test]
fn a_reply_is_typed_by_the_schema_and_loses_nothing() {
    let content = r#"<e:Header><Quota>9</Quota><Undeclared/></e:Header><e:Body><Orders>
        <Order state="new"><No>007</No><Due i:nil="true"/><Total currency="EUR">+012345678901234567890.10</Total>
        <Party i:type="t:Firm"><Name><![CDATA[R&D]]> <!-- x -->Ltd</Name><Taxed>0</Taxed></Party>
        <Sku>A</Sku><Sku>B</Sku><Qty>9007199254740993</Qty><Added by="x">1</Added></Order>
        </Orders></e:Body>"#;
    let machine = service(ORDERS, "", move |_| {
        Reply::bytes("text/xml", envelope(content))
    });
    let expected = r##"{"Order": [{
        "state": "new", "No": "007", "Due": null,
        "Total": {"currency": "EUR", "value": 12345678901234567890.10},
        "Party": {"xsi_type": "Firm", "Name": "R&D Ltd", "Taxed": false},
        "items": [{"Sku": "A"}, {"Sku": "B", "Qty": 9007199254740993}],
        "Added": {"@by": "x", "#text": "1"}
    }], "soap": {"Quota": 9}}"##;
    assert_eq!(
        find(&machine).ok().json(),
        serde_json::from_str::<Value>(expected).unwrap()
    );
}

#[test]
fn mappings_and_paging_see_json() {
    let tool = "tools:\n  find_orders:\n    operation: FindOrders\n    effect: read\n    \
        paginate: {style: page, param: body.Page, items: Order, max_pages: 5}\n    \
        output_mapping: {no: No}";
    let machine = service(ORDERS, tool, |request| match request.index {
        0 | 1 => reply(&format!(
            "<Orders><Order><No>{}</No></Order></Orders>",
            request.index
        )),
        _ => reply("<Orders/>"),
    });
    assert_eq!(
        find(&machine).ok().json()["items"],
        json!([{"no": "0"}, {"no": "1"}])
    );
    assert!(machine.api.last().text().contains("Page>3<"));
}

#[test]
fn references_are_followed_and_a_cycle_ends() {
    let body = r##"<r:countResponse xmlns:r="urn:r"><result href="#all"/></r:countResponse>
        <multiRef id="all"><x href="#one"/><x href="#one"/></multiRef>
        <multiRef id="one"><sku>A</sku><qty href="#two"/><kit href="#all"/></multiRef>
        <multiRef id="two">2</multiRef>"##;
    let machine = service(ENCODED, "", move |_| reply(body));
    let item = json!({"sku": "A", "qty": 2, "kit": {"@href": "#all"}});
    assert_eq!(
        machine.call("api", "count", json!({})).ok().json(),
        json!({"result": [item, item]})
    );
}

#[test]
fn an_mtom_reply_has_its_files_put_back() {
    let include = r#"<Include xmlns="http://www.w3.org/2004/08/xop/include" href="cid:a%40b"/>"#;
    let root = envelope(&format!(
        "<e:Body><Orders><Order><Scan>{include}</Scan></Order></Orders></e:Body>"
    ));
    let body = format!(
        "--cut\r\nContent-ID: <r>\r\n\r\n{root}\r\n--cut\r\nContent-ID: <a@b>\r\n\r\nhi\r\n--cut--"
    );
    let media_type =
        r#"multipart/related; type="application/xop+xml"; boundary="cut"; start="<r>""#;
    let machine = service(ORDERS, "", move |_| Reply::bytes(media_type, body.clone()));
    assert_eq!(find(&machine).ok().json()["Order"][0]["Scan"], "aGk=");
}

#[test]
fn the_xml_declaration_names_the_encoding_where_the_header_does_not() {
    let text = envelope("<e:Body><Orders><Order><No>?</No></Order></Orders></e:Body>");
    let (before, after) = text.split_once('?').unwrap();
    let declaration = br#"<?xml version="1.0" encoding="ISO-8859-1"?>"#;
    let bytes = [declaration, before.as_bytes(), b"\xe9", after.as_bytes()].concat();
    let machine = service(ORDERS, "", move |_| Reply::bytes("text/xml", bytes.clone()));
    assert_eq!(find(&machine).ok().json()["Order"][0]["No"], "é");
}

#[test]
fn a_fault_is_a_failure_whatever_its_status() {
    let machine = service(ORDERS, "", |request| match request.index {
        0 => fault("e:Client.Buyer", "<detail><Quota>3</Quota></detail>").status(200),
        1 => fault("e:Server", ""),
        2 => fault("wsse:FailedAuthentication", ""),
        _ => reply(
            "<e:Fault><e:Code><e:Value>e:Sender</e:Value><e:Subcode><e:Value>t:Late</e:Value></e:Subcode>\
            </e:Code><e:Reason><e:Text>too late</e:Text></e:Reason></e:Fault>",
        ),
    });
    let details =
        json!({"code": "Client.Buyer", "message": "no such buyer", "detail": {"Quota": 3}});
    assert_eq!(find(&machine).error("VALIDATION_ERROR")["details"], details);
    let error = find(&machine).error("UPSTREAM_ERROR");
    assert!(
        error["message"]
            .as_str()
            .unwrap()
            .ends_with("no such buyer")
    );
    find(&machine).error("AUTH_REQUIRED");
    let details = json!({"code": "Sender.Late", "message": "too late"});
    assert_eq!(find(&machine).error("VALIDATION_ERROR")["details"], details);
    assert_eq!(machine.api.requests().len(), 4, "each write is sent once");
}

#[test]
fn a_connector_names_the_fault_that_asks_for_a_login() {
    let rules = "response: {errors: {AUTH_REQUIRED: \"code == 'INVALID_SESSION_ID'\"}}";
    let machine = service(ORDERS, rules, |_| fault("sf:INVALID_SESSION_ID", ""));
    find(&machine).error("AUTH_REQUIRED");
}

#[test]
fn what_is_no_safe_envelope_is_no_answer() {
    let copies: String = (0..40)
        .map(|id| {
            format!(
                r##"<m id="{id}"><a href="#{0}"/><a href="#{0}"/></m>"##,
                id + 1
            )
        })
        .collect();
    for (body, problem) in [
        (
            format!("<!DOCTYPE a [<!ENTITY b 'c'>]>{}", envelope("")),
            "DOCTYPE",
        ),
        (
            envelope(&"<a>".repeat(100_000)),
            "more than 60 elements deep",
        ),
        (envelope("<e:Body><r><result>"), "not valid XML"),
        (
            envelope(&format!(
                r##"<e:Body><countResponse><x href="#0"/></countResponse>{copies}</e:Body>"##
            )),
            "expand it",
        ),
        (envelope("<e:Body/>"), "is empty"),
        (
            "<html><body>Welcome</body></html>".to_owned(),
            "not a SOAP envelope",
        ),
        (r#"{"done": true}"#.to_owned(), "not a SOAP envelope"),
    ] {
        let machine = service(ENCODED, "", move |_| Reply::bytes("text/xml", body.clone()));
        let error = machine
            .call("api", "count", json!({}))
            .error("UPSTREAM_ERROR");
        assert!(
            error["message"].as_str().unwrap().contains(problem),
            "{error}"
        );
    }
}

#[test]
fn any_other_xml_reply_can_be_mapped() {
    let body =
        r#"<n:order xmlns:n="urn:n" no="007"><line>a</line><line>R&amp;D</line><note/></n:order>"#;
    let machine = Machine::with(Api::start(move |_| Reply::bytes("application/xml", body)));
    let spec = json!({"openapi": "3.0.0", "paths": {"/order": {"get": {"operationId": "order"}}}});
    machine.add(&spec, "response: {xml: true}");
    assert_eq!(
        machine.call("api", "order", json!({})).ok().json(),
        json!({"order": {"@no": "007", "line": ["a", "R&D"], "note": ""}})
    );
}
