//! The Odoo and Tryton connectors on versions that the interop suite lacks, and the keys of
//! connector.yaml that they are built on.

use crate::support::*;

const ANSWERS: &str = "username=ann\npassword=correct-horse\n";

fn logged_in(
    connector: &str,
    answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Machine {
    let machine = Machine::with(Api::start(answer));
    add(&machine, connector);
    machine
        .run_with_input(&["login", "erp", "--with-secrets"], ANSWERS)
        .ok();
    machine
}

fn add(machine: &Machine, source: &str) {
    let url = format!("url={}", machine.api.url);
    let add = ["connector", "add", "erp", "--from", source, "--yes"];
    machine
        .run(&[&add[..], &["--set", &url, "--set", "database=db"]].concat())
        .ok();
}

fn result(value: Value) -> Reply {
    Reply::json(json!({"id": 1, "result": value}))
}

/// An Odoo whose user is German, and which gives `rows` to every other question.
fn odoo(version: Value, rows: Value) -> Machine {
    logged_in("odoo", move |request| {
        let call = &request.json()["params"];
        result(match (call["method"].as_str(), call["args"][4].as_str()) {
            (Some("version"), _) => json!({"server_version_info": version}),
            (Some("authenticate"), _) => json!(7),
            (_, Some("context_get")) => json!({"lang": "de_DE", "tz": "Europe/Berlin"}),
            _ => rows.clone(),
        })
    })
}

/// The method of the latest call, its arguments and its named arguments.
fn last_call(machine: &Machine) -> Value {
    json!(
        machine.api.last().json()["params"]["args"]
            .as_array()
            .unwrap()[4..]
    )
}

#[test]
fn odoo_gets_the_users_context_under_the_calls_own_and_an_order_without_ties() {
    let machine = odoo(json!([19, 0]), json!([]));
    let search = json!({"model": "sale.order", "order": "date desc", "context": {"lang": "fr_FR"}});
    machine.call("erp", "search_records", search).ok();
    let named = &last_call(&machine)[2];
    assert_eq!(
        named["context"],
        json!({"lang": "fr_FR", "tz": "Europe/Berlin"})
    );
    assert_eq!(named["order"], "date desc, id");
}

#[test]
fn each_odoo_is_asked_for_groups_in_its_own_way_and_gives_the_same_rows() {
    let context = json!({"lang": "de_DE", "tz": "Europe/Berlin"});
    let old = (
        json!({"a__sum": 400, "a__avg": 200, "b": 1, "city": "Bonn", "__count": 2, "__domain": []}),
        json!(["read_group", [[], ["a__sum:sum(a)", "a__avg:avg(a)", "b:max(b)"], ["city"]],
            {"lazy": false, "orderby": "a__sum desc, b", "context": context}]),
    );
    let new = (
        json!({"a:sum": 400, "a:avg": 200, "b:max": 1, "city": "Bonn", "__count": 2, "__extra_domain": []}),
        json!(["formatted_read_group", [[], ["city"], ["__count", "a:sum", "a:avg", "b:max"]],
            {"order": "a:sum desc, b:max", "context": context}]),
    );
    for (version, (group, call)) in [
        (json!([16, 0]), &old),
        (json!(["saas~18", 3]), &old),
        (json!(["saas~19", 1]), &new),
        (json!([20, 0]), &new),
    ] {
        let machine = odoo(version, json!([group]));
        let grouping = json!({
            "model": "sale.order", "group_by": ["city"],
            "aggregates": ["a:sum", "a:avg", "b:max"], "order": "a:sum desc, b",
        });
        assert_eq!(
            machine.call("erp", "group_records", grouping).ok().json(),
            json!([{"city": "Bonn", "__count": 2, "a:sum": 400, "a:avg": 200, "b": 1}])
        );
        assert_eq!(last_call(&machine), *call);
    }
}

#[test]
fn a_private_tool_is_not_served_and_is_no_way_round_a_rule_on_a_method() {
    let machine = odoo(json!([19, 0]), json!([]));
    assert_eq!(
        machine
            .call("erp", "read", json!({"model": "a", "method": "b"}))
            .code,
        1
    );
    machine.policy(
        "version: 1\ndefault_role: clerk\nroles:\n  clerk:\n    allow: [group_records]\n    \
         deny: ['erp:hr.payslip.*']\n    approve: ['erp:account.move.*']",
    );
    let before = machine.api.requests().len();
    let group = |model| {
        machine.call(
            "erp",
            "group_records",
            json!({"model": model, "group_by": []}),
        )
    };

    assert!(group("hr.payslip").out.contains("PERMISSION_DENIED"));
    assert!(group("account.move").out.contains("APPROVAL_REQUIRED"));
    assert_eq!(machine.api.requests().len(), before);
    group("sale.order").ok();
}

#[test]
fn a_write_is_sent_only_once_its_record_is_found() {
    let record = json!({"model": "res.partner", "id": 9});
    let absent = odoo(json!([19, 0]), json!([]));
    absent
        .call("erp", "delete_record", record.clone())
        .error("RESOURCE_NOT_FOUND");
    assert_eq!(last_call(&absent)[0], "search");

    let present = odoo(json!([19, 0]), json!([9]));
    present.call("erp", "delete_record", record).ok();
    assert_eq!(last_call(&present)[0], "unlink");
}

#[test]
fn both_odoo_connectors_have_the_same_tools() {
    let machine = Machine::new();
    let [mut old, mut new] = ["odoo", "odoo-json2"].map(|connector| {
        add(&machine, connector);
        machine.serve(&["erp"]).tools()
    });
    // Over /json/2, only ids can be passed by their position.
    for tools in [&mut old, &mut new] {
        let method = tools.iter_mut().find(|tool| tool["name"] == "call_method");
        method.unwrap()["inputSchema"]["properties"]["arguments"].take();
    }
    assert_eq!(old, new);
}

/// A Tryton that serves its database at `path`, and answers every call with `answer`.
fn tryton(path: &'static str, answer: Value) -> impl Fn(&Request) -> Reply {
    move |request| match (request.path(), request.json()["method"].as_str()) {
        ("/", _) if path == "/db/" => result(json!("7.0.59")),
        (other, _) if other != path => Reply::bytes("text/html", "<html>No</html>").status(405),
        (_, Some("common.db.login")) => result(json!([1, "session-0123456789"])),
        (_, Some("model.res.user.get_preferences")) => result(json!({"company": 3})),
        _ => Reply::json(answer.clone()),
    }
}

#[test]
fn tryton_7_and_8_are_each_called_at_their_own_path_for_the_users_company() {
    for (path, label) in [("/db/", "model"), ("/db/rpc/", "string")] {
        let machine = logged_in("tryton", tryton(path, json!({"result": []})));
        machine.call("erp", "list_models", json!({})).ok();
        let sent = machine.api.last();
        assert_eq!(sent.path(), path);
        assert_eq!(sent.json()["params"][4], json!(["name", label]));
        assert_eq!(sent.json()["params"][5], json!({"company": 3}));
    }
}

#[test]
fn a_tryton_warning_is_told_in_its_words() {
    let warning = json!({"error": ["UserWarning", ["duplicate.0cc175", "It has a twin.", ""]]});
    let machine = logged_in("tryton", tryton("/db/rpc/", warning));
    let error = machine
        .call(
            "erp",
            "create_record",
            json!({"model": "party.party", "values": {}}),
        )
        .error("VALIDATION_ERROR");
    assert_eq!(
        error["message"],
        "the API reported a failure: It has a twin."
    );
}

/// A connector whose login captures these values from `{"token": TOKEN, "site": "north"}`.
fn with_captures(machine: &Machine, captures: &str, more: &str) {
    let text = format!(
        "vars: {{url: {{}}, database: {{}}}}\nbase_url: '{{{{vars.url}}}}'\nauth:\n  user:\n    \
         type: custom\n    ask: [username, password]\n    request: {{path: /login}}\n    \
         capture: {captures}\n    send: {{header.X-Token: '{{{{session.token}}}}'}}\n\
         tools: {{get: {{operation: GET /stock, {more}}}}}"
    );
    machine.write("connector.yaml", text);
    add(machine, "connector.yaml");
}

#[test]
fn a_login_from_before_an_update_gets_its_new_captures_and_with_sees_no_secret() {
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!({"token": TOKEN, "site": "north"}))
    }));
    with_captures(&machine, "{token: token}", "");
    machine
        .run_with_input(&["login", "erp", "--with-secrets"], ANSWERS)
        .ok();
    let with = "with: {query.site: session.site, query.leak: session.token}";
    with_captures(&machine, "{token: token, site: site}", with);

    machine.call("erp", "get", json!({})).ok();
    machine.call("erp", "get", json!({})).ok();

    assert_eq!(
        machine.api.targets(),
        ["/login", "/login", "/stock?site=north", "/stock?site=north"]
    );
}

#[test]
fn a_text_that_an_unquoted_comma_has_cut_fails_the_build() {
    let machine = Machine::new();
    for keys in [
        r#"inputs: {order: {type: string, description: Such as "date desc, id".}}"#,
        "inputs: {order: {type: array, items: {description: A field, or two}}}",
        "input_mapping: {order: {to: query.order, schema: {description: A field, or two}}}",
        "input_mapping: {order: {to: query.order, description: A field, or two}}",
    ] {
        let tool = format!("tools:\n  get:\n    operation: GET /a/{{order}}\n    {keys}");
        machine.write("c.yaml", format!("base_url: https://erp.test\n{tool}"));
        machine
            .run(&["validate", "c.yaml"])
            .fails_saying(&["c.yaml:5", "comma", "quotes"]);
    }
}
