//! What .NET, Axis and PHP write beyond the plain standard.

use super::{ENCODED, ORDERS, envelope, find, reply, service};
use crate::support::*;

const SERIALIZATION: &str = r#"xmlns:z="http://schemas.microsoft.com/2003/10/Serialization/""#;

#[test]
fn a_wcf_reference_is_the_object_that_it_names() {
    let body = format!(
        r#"<Orders {SERIALIZATION} z:Size="2">
        <Order z:Id="1"><No z:Id="2">A</No><Total z:Id="3" currency="EUR">5</Total><Parent z:Ref="1" i:nil="true"/></Order>
        <Order z:Id="4"><No z:Ref="2" i:nil="true"/><Total z:Ref="3" i:nil="true"/><Parent z:Ref="9" i:nil="true"/></Order>
        </Orders>"#
    );
    let machine = service(ORDERS, "", move |_| reply(&body));
    let total = json!({"currency": "EUR", "value": 5});
    assert_eq!(
        find(&machine).ok().json()["Order"],
        json!([
            {"No": "A", "Total": total, "Parent": {"@href": "#1"}, "items": []},
            {"No": "A", "Total": total, "Parent": {"@href": "#9"}, "items": []},
        ])
    );
}

#[test]
fn a_control_character_is_kept_and_costs_nothing() {
    let body = "<Orders><Order state=\"a&#1;\"><No>one&#xB;two\u{c}&#0;<![CDATA[&#xB;]]>&#65;</No></Order></Orders>";
    let machine = service(ORDERS, "", move |_| reply(body));
    let order = &find(&machine).ok().json()["Order"][0];
    assert_eq!(order["No"], "one\u{b}two\u{c}\0&#xB;A");
    assert_eq!(order["state"], "a\u{1}");
}

#[test]
fn plain_xml_keeps_control_characters_and_references_too() {
    let xml = format!(
        r#"<a {SERIALIZATION} xmlns:i="http://www.w3.org/2001/XMLSchema-instance"><b z:Id="1">&#xB;</b><c z:Ref="1" i:nil="true"/></a>"#
    );
    let machine = Machine::with(Api::start(move |_| Reply::bytes("text/xml", xml.clone())));
    let tools = "response: {xml: true}\ntools: {get: {operation: GET /a}}";
    machine.write("c.yaml", format!("base_url: {}\n{tools}", machine.api.url));
    assert_eq!(
        machine.call("c.yaml", "get", json!({})).ok().json(),
        json!({"a": {"b": {"@Id": "1", "#text": "\u{b}"}, "c": {"@Ref": "1"}}})
    );
}

#[test]
fn what_a_reply_leaves_to_its_schema_has_the_default() {
    let wsdl = ORDERS.replace(
        r#"<x:element name="Order" type="t:Order" minOccurs="0" maxOccurs="unbounded"/></x:sequence>"#,
        r#"<x:element name="Qty" type="x:int" default="1" nillable="true" maxOccurs="9"/>
        <x:element name="Fee" type="t:Amount" default="2.5"/><x:element name="Gone" type="x:int" default="3" minOccurs="0"/>
        </x:sequence><x:attribute name="unit" default="kg"/><x:attribute name="v" type="x:int" fixed="2"/>
        <x:attribute name="site" default="north"/>"#,
    );
    let body =
        r#"<Orders site=""><Qty/><Qty>0</Qty><Qty i:nil="true"/><Fee currency="EUR"/></Orders>"#;
    let machine = service(&wsdl, "", move |_| reply(body));
    assert_eq!(
        find(&machine).ok().json(),
        json!({"site": "", "unit": "kg", "v": 2, "Qty": [1, 0, null], "Fee": {"currency": "EUR", "value": 2.5}})
    );
}

#[test]
fn no_attachment_of_a_reply_is_lost() {
    let orders = r#"<e:Body><Orders><Order><Scan href="cid:a"/></Order><Order><Scan>cid:b</Scan></Order></Orders></e:Body>"#;
    let parts = [
        format!("Content-Type: text/xml\r\n\r\n{}", envelope(orders)),
        "Content-ID: <a>\r\n\r\none".to_owned(),
        "Content-ID: <b>\r\nContent-Transfer-Encoding: base64\r\n\r\ndH\r\ndv".to_owned(),
        "Content-ID: <c>\r\nContent-Type: application/pdf\r\n\r\nsix".to_owned(),
    ];
    let body = format!("--x\r\n{}\r\n--x--\r\n", parts.join("\r\n--x\r\n"));
    let machine = service(ORDERS, "", move |_| {
        Reply::bytes("multipart/related; boundary=x", body.clone())
    });
    assert_eq!(
        find(&machine).ok().json(),
        json!({
            "Order": [{"Scan": "b25l", "items": []}, {"Scan": "dHdv", "items": []}],
            "attachments": [{"id": "c", "media_type": "application/pdf", "base64": "c2l4"}],
        })
    );
}

#[test]
fn an_apache_map_is_an_object_both_ways() {
    let apache = r#"xmlns:a="http://xml.apache.org/xml-soap""#;
    let map = format!(r#"type="a:Map" {apache}"#);
    let wsdl = ENCODED
        .replace(
            r#"name="items" type="s:Items""#,
            &format!(r#"name="filter" {map}"#),
        )
        .replace(
            r#"name="result" type="s:Items""#,
            &format!(r#"name="result" {map}"#),
        );
    let body = format!(
        r#"<r {apache}><result><item><key>by site</key><value i:type="a:Map">
        <item><key>7</key><value>north</value></item></value></item></result></r>"#
    );
    let machine = service(&wsdl, "", move |_| reply(&body));

    let result = machine.call(
        "api",
        "count",
        json!({"filter": {"a b": {"n": 1}}, "site": "x"}),
    );

    assert_eq!(
        result.ok().json(),
        json!({"result": {"by site": {"7": "north"}}})
    );
    let sent = super::sent(&machine.api.only()).replace("http://xml.apache.org/xml-soap:", "");
    let inner =
        r#"<item><key xsi:type="xsd:string">n</key><value xsi:type="xsd:int">1</value></item>"#;
    let outer = format!(
        r#"<filter xsi:type="Map"><item><key xsi:type="xsd:string">a b</key><value xsi:type="Map">{inner}</value></item></filter>"#
    );
    assert!(sent.contains(&outer), "{sent}");
}
