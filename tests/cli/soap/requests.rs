use super::{ENCODED, ORDERS, find, reply, sent, service};
use crate::support::*;

#[test]
fn arguments_are_laid_out_by_the_schema_and_stay_text() {
    let machine = service(ORDERS, "", |_| Reply::empty(202));
    let order = json!({
        "Custom": {"Tag": ["a", {"@lang": "de", "#text": "b"}]},
        "Scan": "data:text/plain,hi",
        "items": [{"Sku": "A"}, {"Qty": 9007199254740993_u64, "Sku": "B"}],
        "Party": {"Taxed": true, "xsi_type": "Firm", "Name": "</Name>\r"},
        "Total": {"value": 1e-7, "currency": "\"&\n"},
        "Zip": "007",
        "Street": "R&D 甲",
        "No": "1",
        "state": "open",
    });
    machine
        .call("api", "save_order", json!({"Order": order}))
        .ok();
    let request = machine.api.only();
    let expected = r#"<soap:Body><orders:SaveOrder><orders:Order state="open">
        <Format>2</Format><No>1</No><Due xsi:nil="true"/><Street>R&amp;D 甲</Street><Zip>007</Zip>
        <Total currency="&quot;&amp;&#10;">0.0000001</Total>
        <Party xsi:type="types:Firm"><Name>&lt;/Name&gt;&#13;</Name><types:Taxed>true</types:Taxed></Party>
        <Sku>A</Sku><Sku>B</Sku><Qty>9007199254740993</Qty><Scan>aGk=</Scan>
        <Custom><types:Tag>a</types:Tag><types:Tag lang="de">b</types:Tag></Custom>
        </orders:Order></orders:SaveOrder></soap:Body>"#;
    assert_eq!(sent(&request), expected.replace("\n        ", ""));
    assert_eq!(request.target, "/ws/orders?client=100");
    assert_eq!(request.header("content-type"), "text/xml; charset=utf-8");
    assert_eq!(request.header("soapaction"), "\"\"");
}

#[test]
fn what_xml_or_the_schema_has_no_place_for_is_refused_before_it_is_sent() {
    let machine = service(ORDERS, "", |_| Reply::empty(202));
    for (parent, problem) in [
        (
            json!({"Stret": "x"}),
            "`Order.Parent` has no field `Stret`; did you mean `Street`?",
        ),
        (json!({"No": "a\u{1}"}), "`Order.Parent.No` holds U+0001"),
        (
            json!({"No": {"b": "x"}}),
            "`Order.Parent.No` must be a single value",
        ),
        (
            json!({"Party": {"Name": "x"}}),
            "needs `xsi_type`; choose from `Firm`",
        ),
        (json!({"Custom": {"a><b": "x"}}), "no XML name"),
    ] {
        // The tool's schema is cut where the type repeats, so only the writer sees these.
        let order = json!({"Order": {"No": "1", "Parent": parent}});
        let error = machine
            .call("api", "save_order", order)
            .error("VALIDATION_ERROR");
        assert!(
            error["message"].as_str().unwrap().contains(problem),
            "{error}"
        );
    }
    assert!(machine.api.requests().is_empty());
}

#[test]
fn a_bare_element_is_the_one_argument() {
    let machine = service(ORDERS, "", |_| reply(""));
    machine
        .call("api", "delete_order", json!({"OrderNo": "7"}))
        .ok();
    let expected = "<soap:Body><orders:OrderNo>7</orders:OrderNo></soap:Body>";
    assert_eq!(sent(&machine.api.only()), expected);
}

#[test]
fn a_header_takes_its_fields_from_the_login_the_connector_and_the_model() {
    let login =
        "auth:\n  session: {type: custom, ask: [id], send: {soap.Session.Id: '{{secret.id}}'}}\n";
    let header = |machine: &Machine| {
        let envelope = sent(&machine.api.last()).replace("orders:", "");
        envelope.split("<soap:Body>").next().unwrap().to_owned()
    };
    let expected =
        "<soap:Header><Session><Id>s&amp;cret-123</Id><Site>north</Site></Session></soap:Header>";

    let machine =
        service(ORDERS, login, |_| reply("<Orders/>")).env("TENON_SECRET_API_ID", "s&cret-123");
    let arguments = json!({"Buyer": "Ann", "Session": {"Site": "north"}});
    machine.call("api", "find_orders", arguments).ok();
    assert_eq!(header(&machine), expected);

    let tool = "tools:\n  find_orders: {operation: FindOrders, fixed: {soap.Session.Site: north}}";
    let machine = service(ORDERS, &format!("{login}{tool}"), |_| reply("<Orders/>"))
        .env("TENON_SECRET_API_ID", "s&cret-123");
    find(&machine).ok();
    assert_eq!(header(&machine), expected);
    assert!(
        !machine
            .run(&["tools", "api", "--json"])
            .out
            .contains("Session")
    );
    let shown = machine
        .call_with(
            "api",
            "find_orders",
            json!({"Buyer": "Ann"}),
            &["--dry-run"],
        )
        .ok();
    assert!(
        shown.out.contains("Buyer>Ann<") && !shown.out.contains("cret-123"),
        "{shown:?}"
    );
}

#[test]
fn soap_1_2_carries_the_action_in_its_media_type_and_addressing_where_asked() {
    let policy = r#"<wsp:Policy><a:Addressing xmlns:a="urn:a"/></wsp:Policy><soap12:binding"#;
    let wsdl = ORDERS
        .replace("<soap12:binding", policy)
        .replace("binding=\"o:Old\"", "");
    let machine = service(&wsdl, "", |_| reply("<Orders/>"));
    find(&machine).ok();
    let request = machine.api.only();
    let media_type = "application/soap+xml; charset=utf-8; action=\"urn:find\"";
    assert_eq!(request.header("content-type"), media_type);
    let to = format!(">{}/ws/new</wsa:To>", machine.api.url);
    for part in [
        "http://www.w3.org/2003/05/soap-envelope",
        ">urn:find</wsa:Action>",
        &to,
    ] {
        assert!(
            request.text().contains(part),
            "{part} in {}",
            request.text()
        );
    }
}

#[test]
fn rpc_wraps_its_parts_and_encoding_states_their_types() {
    let machine = service(ENCODED, "", |_| reply("<countResponse/>"));
    machine
        .call("api", "count", json!({"items": [{"sku": "A", "qty": 2}]}))
        .ok();
    let expected = r#"<soap:Body><calls:count soap:encodingStyle="http://schemas.xmlsoap.org/soap/encoding/">
        <items xsi:type="stock:Items" enc:arrayType="stock:Item[1]"><item xsi:type="stock:Item">
        <sku xsi:type="xsd:string">A</sku><qty xsi:type="xsd:int">2</qty></item></items>
        <site xsi:nil="true"/></calls:count></soap:Body>"#;
    assert_eq!(
        sent(&machine.api.last()),
        expected.replace("\n        ", "")
    );
    assert_eq!(machine.api.last().target, "/stock/");

    machine.call("api", "count_2", json!({"sku": "A"})).ok();
    let expected = "<soap:Body><calls:count><sku>A</sku></calls:count></soap:Body>";
    assert_eq!(sent(&machine.api.last()), expected);
}
