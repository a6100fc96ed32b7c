use super::{assert_nothing_keeps, import, tools};
use crate::support::*;

const NOTES: &str = r#"#!/bin/sh
BASE=MOCK/api/v1
export API_TOKEN=wordsonlytoken

# Book an order
curl -sS -XPOST "$BASE/orders?draft=true" \
  -H "Authorization: Bearer $API_TOKEN" -H 'X-Tenant: north' \
  --json '{
    "sku": "A-1", "qty": 2, "due": "2030-01-31"
  }' | jq .

$ curl "$BASE/orders/1041" -H 'Authorization: Bearer wordsonlytoken'
curl -G $BASE/orders/1077 --data-urlencode 'note=a&b'; curl -I "$BASE/health"
curl "$BASE/orders/$NO/scans" -F file=@scan.pdf -F kind=invoice
curl "$BASE/login" -d user=annlee -d password=opensesame
curl "$BASE/rpc" -d '{"method": "call", "params": ["erp", 2, "inalist"]}'
curl "$BASE/do.php?action=delete&no=5"
"#;

#[test]
fn commands_become_tools_and_those_for_one_route_merge() {
    let machine = Machine::new();
    import(&machine, "calls.sh", &NOTES.replace('\n', "\r\n"), &[]).ok();
    assert_eq!(
        tools(&machine),
        [
            "post_orders: POST /api/v1/orders",
            "get_orders_by_id: GET /api/v1/orders/{id}",
            "head_health: HEAD /api/v1/health",
            "post_orders_scans: POST /api/v1/orders/{NO}/scans",
            "post_login: POST /api/v1/login",
            "post_rpc: POST /api/v1/rpc",
            "get_do_delete: GET /api/v1/do.php?action=delete",
        ]
    );
    machine.log_in();

    let order = json!({"sku": 17, "qty": 2.5, "unseen": true});
    let mut draft = order.clone();
    draft["draft"] = "true".into();
    machine.call("api", "post_orders", draft).ok();
    let sent = machine.api.last();
    assert_eq!(sent.json(), order, "the examples only advise");
    assert_eq!(sent.header("authorization"), format!("Bearer {TOKEN}"));
    assert_eq!(sent.header("x-tenant"), "north");

    let wanted = json!({"id": "A/1", "note": "x"});
    machine.call("api", "get_orders_by_id", wanted).ok();
    assert_eq!(machine.api.last().target, "/api/v1/orders/A%2F1?note=x");

    let scan = json!({"NO": "7", "file": "aGk=", "kind": "note"});
    machine.call("api", "post_orders_scans", scan).ok();
    assert!(
        machine
            .api
            .last()
            .text()
            .contains("name=\"file\"; filename=")
    );

    machine
        .call("api", "post_login", json!({"user": "a b"}))
        .ok();
    assert_eq!(machine.api.last().form(), json!({"user": "a b"}));
}

#[test]
fn no_credential_is_kept_wherever_it_stands() {
    let machine = Machine::new();
    let more = "# use password: fromacomment\n\
        curl -u ann:afteruser MOCK/a?api_key=inthequery -b sid=inacookie -H 'X-Acme: k3y5in9header'\n\
        curl MOCK/hooks/x7Gq2Lm9Zp4w/send -d '{\"auth\": {\"p\": \"nested\"}, \"text\": \"afteruser\"}'\n\
        curl MOCK/soap -d '<Login key=\"inattribute\"><Pw>inelement</Pw></Login>'";
    import(&machine, "calls.sh", &format!("{NOTES}{more}"), &[]).ok();
    let secrets = "wordsonlytoken annlee opensesame inalist fromacomment afteruser inthequery \
        inacookie k3y5in9header x7Gq2Lm9Zp4w nested inattribute inelement";
    let secrets: Vec<_> = secrets.split(' ').collect();
    assert_nothing_keeps(&machine, "calls.sh", &secrets);
    assert!(machine.read("calls.openapi.json").contains("2030-01-31"));
}

#[test]
fn what_a_browser_copies_for_cmd_is_read_and_its_values_are_dropped() {
    let machine = Machine::new();
    let copied = r#"curl ^"MOCK/customers?name=Annabel^&page=1^" ^
  -H ^"Content-Type: application/json^" ^
  -H ^"User-Agent: Mozilla/5.0^" ^
  -b ^"theme=dark; JSESSIONID=sessionvalue^" ^
  --data-raw ^"^{^\^"city^\^":^\^"Utrecht^\^"^}^""#;
    import(&machine, "copied.txt", copied, &[]).ok();
    machine.log_in();
    machine
        .call(
            "api",
            "post_customers",
            json!({"name": "Bo", "page": "2", "city": "Ede"}),
        )
        .ok();
    let sent = machine.api.only();
    assert_eq!(sent.target, "/customers?name=Bo&page=2");
    assert_eq!(sent.json(), json!({"city": "Ede"}));
    assert_eq!(sent.header("cookie"), format!("JSESSIONID={TOKEN}"));
    assert_nothing_keeps(
        &machine,
        "copied.txt",
        &["Annabel", "Utrecht", "sessionvalue"],
    );
}

#[test]
fn prompts_before_later_lines_and_old_line_ends_change_nothing() {
    let command =
        "$ curl MOCK/orders \\\n> -H 'X-Site: north' \\\n> --json '{\n> \"sku\": \"A\"}'\n";
    for text in [
        command.to_owned(),
        command.replace("> ", "quote> "),
        command.replace('\n', "\r"),
    ] {
        let machine = Machine::new();
        import(&machine, "calls.txt", &text, &[]).ok();
        machine.call("api", "post_orders", json!({"sku": "B"})).ok();
        let sent = machine.api.only();
        assert_eq!(sent.json(), json!({"sku": "B"}));
        assert_eq!(sent.header("x-site"), "north");
    }
}

#[test]
fn a_header_keeps_its_json_and_a_key_its_prefix() {
    let machine = Machine::new();
    let filter = r#"{"site":{"is":"west"}}"#;
    let text = format!("curl MOCK/stock -H 'X-Filter: {filter}' -H \"X-Api-Key: Acme $API_KEY\"");
    import(&machine, "calls.txt", &text, &[]).ok();
    machine.log_in();
    machine.call("api", "get_stock", json!({})).ok();
    let sent = machine.api.only();
    assert_eq!(sent.header("x-filter"), filter);
    assert_eq!(sent.header("x-api-key"), format!("Acme {TOKEN}"));
}

#[test]
fn a_part_is_sent_with_its_type() {
    let machine = Machine::new();
    let text =
        r#"curl MOCK/notes -F 'meta={"a":1};type=application/json' -F 'text=x;type=text/csv'"#;
    import(&machine, "calls.txt", text, &[]).ok();
    let note = json!({"meta": {"a": 2}, "text": "y"});
    machine.call("api", "post_notes", note).ok();
    let sent = machine.api.only().text();
    assert!(
        sent.contains("Content-Type: application/json\r\n\r\n{\"a\":2}\r\n"),
        "{sent}"
    );
    assert!(
        sent.contains("Content-Type: text/csv\r\n\r\ny\r\n"),
        "{sent}"
    );
}

#[test]
fn numbered_fields_are_a_list_of_any_length() {
    let machine = Machine::new();
    let text = "curl 'MOCK/orders?ids[0]=4' -d 'order[lines][0][sku]=A&order[note]=x'";
    import(&machine, "calls.txt", text, &[]).ok();
    let order = json!({"note": "y", "lines": [{"sku": "A"}, {"sku": "B"}]});
    let arguments = json!({"order": order, "ids": ["7", "8"]});
    machine.call("api", "post_orders", arguments).ok();
    let sent = machine.api.only();
    assert_eq!(sent.query(), json!({"ids[0]": "7", "ids[1]": "8"}));
    assert_eq!(
        sent.form(),
        json!({"order[note]": "y", "order[lines][0][sku]": "A", "order[lines][1][sku]": "B"})
    );
    let guess = json!({"order_lines_1_sku": "B"});
    machine
        .call("api", "post_orders", guess)
        .error("VALIDATION_ERROR");
}

#[test]
fn a_write_needs_what_every_example_of_it_had() {
    let machine = Machine::new();
    let notes = "curl -X DELETE 'MOCK/orders?status=draft&note=a'\n\
        curl -X DELETE 'MOCK/orders?status=void'\n\
        curl 'MOCK/orders?status=draft'\n\
        curl -X POST MOCK/book -H 'X-Invoice-Id: 17'";
    import(&machine, "calls.sh", notes, &[]).ok();
    for tool in ["delete_orders", "post_book"] {
        machine
            .call("api", tool, json!({}))
            .error("VALIDATION_ERROR");
    }
    machine
        .call("api", "delete_orders", json!({"status": "old"}))
        .ok();
    machine.call("api", "get_orders", json!({})).ok();
    assert_eq!(machine.api.targets(), ["/orders?status=old", "/orders"]);
}

#[test]
fn a_comment_inside_a_command_does_not_end_it() {
    for gap in [
        " \\\n  # the body\n",
        " \\\n  # the body \\\n\n",
        " # the body\n",
        " \\ # the body\n",
        "\n  // the body\n",
        " `# the body` \\\n",
        " ^\n  REM the body\n",
    ] {
        let machine = Machine::new();
        let notes = format!("curl MOCK/a{gap}  -d a=1\n# Another\ncurl MOCK/b # a read\n");
        import(&machine, "calls.sh", &notes, &[]).ok();
        assert_eq!(
            tools(&machine),
            ["post_a: POST /a", "get_b: GET /b"],
            "{gap}"
        );
    }
}
