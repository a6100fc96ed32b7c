use super::{ENCODED, ORDERS, TYPES, find, reply, service};
use crate::support::*;

fn validate(wsdl: &str) -> Ran {
    let machine = Machine::new();
    machine.write("api.wsdl", wsdl);
    machine.write("types.xsd", TYPES);
    machine.run(&["validate", "api.wsdl"])
}

#[test]
fn each_operation_is_one_tool_that_writes() {
    let machine = service(ORDERS, "", |_| reply(""));
    let listed = machine.run(&["tools", "api"]).ok().out;
    assert_eq!(
        Vec::from_iter(listed.lines().map(str::trim_end)),
        [
            "find_orders\twrite\tFindOrders\tFinds a buyer's orders.",
            "save_order\twrite\tSaveOrder",
            "delete_order\tdestructive\tDeleteOrder",
        ]
    );
    machine
        .run(&["build", "api.wsdl", "--strict", "-o", "api.tenon"])
        .ok();
}

#[test]
fn a_served_wsdl_imports_from_its_own_server_and_may_have_a_relative_address() {
    let wsdl = ORDERS
        .replace("types.xsd", "?xsd=xsd0")
        .replace("MOCK/ws/", "");
    let machine = Machine::with(Api::start(move |request| match request.target.as_str() {
        "/erp/Orders.svc?wsdl" => Reply::bytes("text/xml", format!("\n{wsdl}")),
        "/erp/Orders.svc?xsd=xsd0" => Reply::bytes("text/xml", TYPES),
        _ => reply("<Orders/>"),
    }));
    let url = format!("{}/erp/Orders.svc?wsdl", machine.api.url);
    machine.run(&["validate", &url, "--strict"]).ok();
    machine
        .run(&["connector", "add", "api", "--spec", &url])
        .ok();
    assert_eq!(find(&machine).ok().json(), json!({"Order": []}));
    assert_eq!(machine.api.last().target, "/erp/orders?client=100");
}

#[test]
fn an_import_from_another_server_is_not_followed() {
    let machine = Machine::new();
    let elsewhere = format!("{}/types.xsd", machine.api.url);
    machine.write("api.wsdl", ORDERS.replace("types.xsd", &elsewhere));
    let refused = machine.run(&["validate", "api.wsdl", "--strict"]);
    refused.fails_saying(&["api.wsdl:8:", "--allow-ref", "`Order` is not defined"]);
    assert!(machine.api.requests().is_empty());
}

#[test]
fn services_at_several_addresses_keep_their_paths_under_another_base_url() {
    let wsdl = ORDERS.replace(
        "<operation name=\"FindOrders\">\n      <soap:",
        "<operation name=\"Gone\"><soap:",
    );
    let machine = service(&wsdl, "", |_| reply("<Orders/>"));
    let flags = ["--base-url", &format!("{}/test", machine.api.url)];
    machine
        .call_with("api.wsdl", "find_orders", json!({"Buyer": "A"}), &flags)
        .ok();
    machine
        .call_with("api.wsdl", "delete_order", json!({"OrderNo": "1"}), &flags)
        .ok();
    assert_eq!(
        machine.api.targets(),
        ["/test/new", "/test/orders?client=100"]
    );
}

#[test]
fn a_policy_skips_an_operation_only_if_no_way_round_it_is_left() {
    let with_policy = |assertions: &str| {
        let policy = format!("<wsp:Policy xmlns:p=\"urn:p\">{assertions}</wsp:Policy>");
        validate(&ORDERS.replace("<!-- policy -->", &policy))
            .ok()
            .err
    };
    let mtom = with_policy("<p:OptimizedMimeSerialization/>");
    assert!(
        mtom.contains("skipped `SaveOrder`: it needs MTOM"),
        "{mtom}"
    );
    assert!(
        !mtom.contains("`FindOrders`"),
        "its other port has no policy: {mtom}"
    );
    assert!(with_policy("<p:AsymmetricBinding/>").contains("signed or encrypted"));
    for assertions in [
        "<p:OptimizedMimeSerialization wsp:Optional=\"true\"/>",
        "<wsp:ExactlyOne><p:SymmetricBinding/><p:TransportBinding/></wsp:ExactlyOne>",
    ] {
        assert!(!with_policy(assertions).contains("skipped `"));
    }
}

#[test]
fn what_cannot_be_read_is_refused_at_its_line() {
    let version_2 = r#"<description xmlns="http://www.w3.org/ns/wsdl"/>"#;
    let deep = format!("<definitions>\n{}", "<a>".repeat(100_000));
    let doctype = format!("<!DOCTYPE d [<!ENTITY a 'b'>]>\n{ENCODED}");
    validate(version_2).fails_saying(&["WSDL 2.0", "?wsdl"]);
    validate(TYPES).fails_saying(&["XML Schema", "name the WSDL"]);
    validate(&deep).fails_saying(&["more than 128 elements deep", "api.wsdl:2:"]);
    validate(&doctype).fails_saying(&["DOCTYPE", "api.wsdl:1:"]);
    validate(&ENCODED.replace("</types>", "")).fails_saying(&["not valid XML", "api.wsdl:34:"]);
}

#[test]
fn groups_that_hold_themselves_or_double_at_each_level_end() {
    let with_groups = |groups: &str| {
        let user = r#"<x:complexType name="User"><x:group ref="s:g0"/></x:complexType></x:schema>"#;
        validate(&ENCODED.replace("</x:schema>", &format!("{groups}{user}")))
    };
    let group = |level: usize, inner: usize| {
        let held = format!(r#"<x:group ref="s:g{inner}"/>"#).repeat(2);
        format!(r#"<x:group name="g{level}"><x:sequence>{held}</x:sequence></x:group>"#)
    };
    assert!(
        with_groups(&group(0, 0))
            .ok()
            .err
            .contains("`g0` is part of itself")
    );
    let doubling: String = (0..40).map(|level| group(level, level + 1)).collect();
    let last = r#"<x:group name="g40"><x:sequence/></x:group>"#;
    with_groups(&(doubling + last)).fails_saying(&["expand to over"]);
}
