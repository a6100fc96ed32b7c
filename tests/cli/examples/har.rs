use super::{assert_nothing_keeps, import, tools};
use crate::support::*;

fn entry(method: &str, url: &str, media_type: &str, reply: &str) -> Value {
    let headers = json!([
        {"name": ":authority", "value": "erp"},
        {"name": "Authorization", "value": "Token recordedtoken"},
        {"name": "Referer", "value": "http://erp/from/thepage"},
        {"name": "X-User", "value": "inaheader"},
        {"name": "X-Api-Version", "value": "2.1"},
    ]);
    json!({
        "request": {"method": method, "url": url, "headers": headers},
        "response": {"status": 200, "content": {"mimeType": media_type, "text": reply}},
    })
}

fn recording(entries: &[Value]) -> String {
    json!({"log": {"version": "1.2", "entries": entries}}).to_string()
}

fn session() -> String {
    let json = "application/json";
    let mut save = entry("POST", "MOCK/api/orders", "text/html", "");
    let order =
        json!({"buyer": "Annabel", "lines": [{"sku": "Widget"}], "by": {"kim@corp.test": 1}});
    save["request"]["postData"] = json!({"mimeType": json, "text": order.to_string()});
    recording(&[
        entry("GET", "MOCK/", "text/html", "<html>"),
        entry("GET", "http://cdn.test/logo.svg", "image/svg+xml", "<svg/>"),
        entry("OPTIONS", "MOCK/api/orders", "text/plain", ""),
        entry(
            "GET",
            "MOCK/api/orders/90417?_=1&q=Utrecht",
            json,
            r#"{"total": 5531}"#,
        ),
        entry(
            "GET",
            "MOCK/api/orders/90418",
            json,
            r#"{"owner": {"Joan Roe": 1}}"#,
        ),
        entry(
            "GET",
            "MOCK/api/home/jsmith",
            json,
            r#"{"username": "jsmith"}"#,
        ),
        entry("GET", "MOCK/api/stock", "text/xml", "<stock>Gadget</stock>"),
        save,
    ])
}

#[test]
fn the_calls_of_a_recording_become_tools_and_its_pages_do_not() {
    let machine = Machine::new();
    import(&machine, "erp.har", &session(), &[]).ok();
    assert_eq!(
        tools(&machine),
        [
            "get_orders_by_id: GET /api/orders/{id}",
            "get_home_by_id: GET /api/home/{id}",
            "get_stock: GET /api/stock",
            "post_orders: POST /api/orders",
        ]
    );
    machine.log_in();
    machine
        .call("api", "get_orders_by_id", json!({"id": 7}))
        .ok();
    let sent = machine.api.only();
    assert_eq!(sent.target, "/api/orders/7");
    assert_eq!(sent.header("authorization"), format!("Token {TOKEN}"));
    assert_eq!(sent.header("x-api-version"), "2.1");
    assert_eq!(sent.header("x-user"), "");
}

#[test]
fn nothing_personal_is_kept() {
    let machine = Machine::new();
    import(&machine, "erp.har", &session(), &[]).ok();
    let personal = "recordedtoken,thepage,inaheader,Annabel,Widget,kim@corp.test,90417,Utrecht,\
        Joan Roe,jsmith,Gadget";
    assert_nothing_keeps(&machine, "erp.har", &Vec::from_iter(personal.split(',')));
    let spec = machine.read("erp.openapi.json");
    assert!(
        spec.contains("\"total\":") && spec.contains("\"sku\":"),
        "{spec}"
    );
}

#[test]
fn several_hosts_are_a_question() {
    let machine = Machine::new();
    let text = recording(&[
        entry("POST", "http://metrics.test/collect", "text/plain", ""),
        entry("POST", "http://metrics.test/collect", "text/plain", ""),
        entry("GET", "MOCK/orders", "application/json", "[]"),
    ]);
    let host = machine.api.url.trim_start_matches("http://");
    let hosts = format!("metrics.test (2 requests), {host} (1 request)");
    import(&machine, "erp.har", &text, &[]).fails_saying(&[&hosts, "--set host="]);

    import(
        &machine,
        "erp.har",
        &text,
        &["--set", &format!("host={host}")],
    )
    .ok();
    assert_eq!(tools(&machine), ["get_orders: GET /orders"]);
    let by_base_url = ["--base-url", &machine.api.url];
    machine
        .call_with("erp.har", "get_orders", json!({}), &by_base_url)
        .ok();
}

#[test]
fn a_body_in_base64_gives_its_fields() {
    let machine = Machine::new();
    let mut save = entry("POST", "MOCK/api/picks", "application/json", "{}");
    let form = "application/x-www-form-urlencoded";
    save["request"]["postData"] =
        json!({"mimeType": form, "encoding": "base64", "text": "YmluPTc="});
    import(&machine, "calls.har", &recording(&[save]), &[]).ok();
    machine.log_in();
    machine.call("api", "post_picks", json!({"bin": "8"})).ok();
    assert_eq!(machine.api.only().form(), json!({"bin": "8"}));
}

#[test]
fn a_verb_after_a_word_for_people_is_no_id() {
    let machine = Machine::new();
    let lock = entry(
        "GET",
        "MOCK/api/customers/suspend?no=1",
        "application/json",
        "{}",
    );
    import(&machine, "calls.har", &recording(&[lock]), &[]).ok();
    let listed = machine.run(&["tools", "api"]).ok().out;
    assert!(
        listed.contains("write\tGET /api/customers/suspend"),
        "{listed}"
    );
}
