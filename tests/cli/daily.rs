//! After the first ten minutes: stored settings, a server that follows its profile, and shells.

use crate::support::*;

const READER: &str = "default_role: r\nroles: {r: {allow: 'effect=read'}}";

fn shop_machine(machine: Machine) -> Machine {
    machine.add(&shop(), "");
    machine
}

fn set(machine: &Machine, flags: &[&str]) -> Ran {
    machine.run(&[&["connector", "set", "api", "--json"], flags].concat())
}

#[test]
fn a_stored_timeout_and_encoding_need_no_flags_and_outlast_an_update() {
    let machine = shop_machine(Machine::with(Api::start(|request| match request.path() {
        "/orders" => Reply::bytes("application/json", *b"{\"name\":\"\xd5\xc5\xc8\xfd\"}"),
        _ => Reply::silence(),
    })));
    set(&machine, &["--encoding", "GB2312"]).ok();
    machine.run(&["connector", "update", "api"]).ok();
    let answer = machine.call("api", "list_orders", json!({})).ok().json();
    assert_eq!(answer, json!({"name": "张三"}));

    set(&machine, &["--timeout", "0.2"]).ok();
    let error = machine
        .call("api", "get_order", json!({"orderNo": "1"}))
        .error("TIMEOUT");
    assert!(
        error["message"].as_str().unwrap().contains("0.2"),
        "{error}"
    );
    machine
        .call_with("api", "list_orders", json!({}), &["--timeout", "100"])
        .ok();

    let shown = set(&machine, &["--unset", "timeout"]).ok().json();
    assert_eq!(shown["timeout"], Value::Null);
    assert_eq!(shown["encoding"], "gbk");
    assert_eq!(set(&machine, &["--encoding", "klingon"]).code, 2);
}

#[test]
fn stored_folders_take_a_download_and_let_it_be_uploaded() {
    let machine = Machine::with(Api::start(|_| Reply::bytes("application/pdf", "%PDF-1.7")));
    let file = body(
        "application/pdf",
        json!({"type": "string", "format": "binary"}),
    );
    let paths = json!({"/f": {"get": {"operationId": "fetch"}, "put": {"operationId": "send", "requestBody": file}}});
    machine.add(&spec(paths), "");
    set(&machine, &["--downloads", "out", "--files", "in"]).fails_saying(&["not a folder"]);
    let note = machine.write("in/note.pdf", "a note");
    set(&machine, &["--downloads", "out", "--files", "in"]).ok();

    let mut command = machine.command(&["serve", "api"]);
    command.current_dir(machine.home());
    let mut server = Mcp::start(command).initialized(json!({}));
    let saved = server.ask("fetch", json!({}))["path"].take();
    assert_eq!(machine.read(saved.as_str().unwrap()), "%PDF-1.7");
    assert_eq!(machine.folder().join("out").read_dir().unwrap().count(), 1);
    for (path, text) in [(saved, "%PDF-1.7"), (json!(note), "a note")] {
        server.call("send", json!({"body": {"path": path}}));
        assert_eq!(machine.api.last().text(), text);
    }
}

#[test]
fn call_saves_a_result_but_never_over_a_file() {
    let machine = shop_machine(Machine::new());
    let save = |file| machine.call_with("api", "cancel_order", json!({}), &["-o", file]);
    save("reply.json").ok();
    assert_eq!(machine.read("reply.json"), r#"{"done":true}"#);
    save("reply.json").fails_saying(&["exists already"]);
    save("nowhere/reply.json").fails_saying(&["cannot write"]);
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn arguments_need_no_quotes_in_any_shell() {
    let machine = shop_machine(Machine::new());
    // As PowerShell 5 writes a file.
    let text = "\u{feff}{\"after\": \"甲\", \"page\": 1}".encode_utf16();
    machine.write(
        "args.json",
        text.flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let call = |flags: &[&str]| machine.run(&[&["call", "api", "list_orders"], flags].concat());
    call(&[
        "--args",
        "@args.json",
        "--arg",
        "page=2",
        "--arg",
        "filter=no=007",
    ])
    .ok();
    let sent = json!({"page": "2", "after": "甲", "$filter": "no=007"});
    assert_eq!(machine.api.only().query(), sent);
    call(&["--args", "@none.json"]).fails_saying(&["none.json"]);
    let error = call(&["--args", "{page:2}"]).error("VALIDATION_ERROR");
    assert!(error.to_string().contains("--arg NAME=VALUE"));
}

#[track_caller]
fn await_change(server: &mut Mcp) {
    assert_eq!(
        server.receive()["method"],
        "notifications/tools/list_changed"
    );
}

#[test]
fn a_running_server_follows_its_connectors() {
    let machine = shop_machine(Machine::new());
    let mut server = machine.serve(&[]);
    let mut bigger = shop();
    bigger["paths"]["/new"] = json!({"get": {"operationId": "newer"}});
    machine.connector(&bigger, "");
    machine.run(&["connector", "update", "api"]).ok();
    await_change(&mut server);
    server.ask("api_newer", json!({}));
    assert_eq!(machine.api.only().path(), "/new");

    machine
        .run(&["connector", "add", "second", "--from", "connector.yaml"])
        .ok();
    await_change(&mut server);
    machine.run(&["connector", "remove", "api"]).ok();
    await_change(&mut server);
    let names = server.tool_names();
    assert!(names.contains(&"second_newer".to_owned()));
    assert!(!names.contains(&"api_newer".to_owned()));
}

#[test]
fn a_running_server_takes_a_new_policy_but_never_loses_one() {
    let machine = shop_machine(Machine::new());
    let mut server = machine.serve(&["api"]);
    machine.policy(READER);
    await_change(&mut server);
    let slips = [
        Some("roles: ["),
        Some(""),
        Some("audit: {enabled: false}"),
        Some("roles: {r: {allow: '*'}}"),
        None,
    ];
    for slip in slips {
        match slip {
            Some(text) => machine.policy(text),
            None => {
                std::fs::remove_file(machine.home().join("profiles/default/policy.yaml")).unwrap()
            }
        }
        await_change(&mut server);
        let refusal = server.ask("cancel_order", json!({}));
        assert_eq!(refusal["error"]["code"], "PERMISSION_DENIED", "{slip:?}");
    }
    machine.policy("default_role: w\nroles: {w: {allow: '*'}}");
    await_change(&mut server);
    server.ask("cancel_order", json!({}));
    assert_eq!(machine.api.only().path(), "/cancel");
    machine.run(&["audit", "verify"]).ok();
}

#[test]
fn a_client_of_the_newest_protocol_hears_of_changes_once_it_listens() {
    let machine = shop_machine(Machine::new());
    let mut server = Mcp::start(machine.command(&["serve", "api"]));
    let wish =
        json!({"_meta": newest_meta(json!({})), "notifications": {"toolsListChanged": true}});
    let acknowledged = server.request("subscriptions/listen", wish);
    assert_eq!(
        acknowledged["params"]["notifications"]["toolsListChanged"],
        true
    );
    machine.policy(READER);
    await_change(&mut server);
    assert_eq!(server.finish()[0]["id"], 1);
}

#[test]
fn two_installs_of_one_api_can_be_told_apart() {
    let machine = shop_machine(Machine::new());
    let staging = format!("{}/staging", machine.api.url);
    machine
        .run(&[
            "connector",
            "add",
            "test",
            "--from",
            "connector.yaml",
            "--base-url",
            &staging,
        ])
        .ok();
    set(&machine, &["--label", "production"]).ok();
    let listed = machine.run(&["connector", "list"]).ok().out;
    assert!(
        listed.lines().next().unwrap().ends_with("\tproduction"),
        "{listed}"
    );

    let mut server = Mcp::start(machine.command(&["serve"]));
    let greeting = server.request("initialize", hello("2025-11-25", json!({})));
    let instructions = greeting["result"]["instructions"].as_str().unwrap();
    let host = machine.api.url.trim_start_matches("http://");
    let expected = format!(
        "Tools for api (Test API), production, at {host}.\nTools for test (Test API) at {host}/staging.\n"
    );
    assert!(instructions.starts_with(&expected), "{instructions}");
}

#[test]
fn no_secret_in_a_specs_url_is_shown() {
    let machine = Machine::with(Api::start(|_| Reply::json(shop())));
    let address = machine.api.url.trim_start_matches("http://");
    let url = format!("http://ann:hunter2@{address}/docs?group=admin&api_key=hunter3");
    machine
        .run(&["connector", "add", "api", "--spec", &url])
        .ok();
    for command in [
        ["connector", "show", "api"],
        ["connector", "list", "--json"],
        ["profile", "show", "--json"],
    ] {
        let shown = machine.run(&command).ok().out;
        assert!(shown.contains("/docs?group=admin&api_key=***"), "{shown}");
        assert!(!shown.contains("hunter"), "{shown}");
    }
}

#[test]
fn a_connector_can_go_round_the_profiles_proxy() {
    let proxy = Api::start(|_| Reply::json(json!({"from": "the proxy"})));
    let machine = shop_machine(Machine::new());
    machine.run(&["profile", "set", "--proxy", &proxy.url]).ok();
    machine.call("api", "list_orders", json!({})).ok();
    set(&machine, &["--proxy", "none"]).ok();
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(proxy.requests().len(), 1);
    assert_eq!(machine.api.only().target, "/orders");
}

#[test]
fn a_new_name_must_work_on_every_disk_and_an_old_one_still_opens() {
    let machine = shop_machine(Machine::new());
    let add = |name| machine.run(&["connector", "add", name, "--from", "connector.yaml"]);
    add("API").fails_saying(&["`api`", "letter case"]);
    add("Con").fails_saying(&["Windows"]);
    add("com10").ok();
    machine
        .run(&["profile", "create", "lpt1"])
        .fails_saying(&["Windows"]);
    assert_eq!(machine.run(&["profile", "create", "Default"]).code, 1);

    let settings = machine.home().join("profiles/default/profile.json");
    machine.write(
        &settings,
        machine.read(&settings).replace("\"com10\"", "\"API\""),
    );
    machine.run(&["connector", "update", "API"]).ok();
    machine.call("API", "list_orders", json!({})).ok();
}

#[test]
#[cfg(target_os = "linux")] // Only Linux has /dev/full.
fn output_that_cannot_be_written_fails_the_command() {
    let machine = shop_machine(Machine::new());
    for words in [
        ["call", "api", "list_orders"],
        ["audit", "show", "--json"],
        ["connector", "show", "api"],
    ] {
        let mut command = machine.command(&words);
        command.stdout(std::fs::File::create("/dev/full").unwrap());
        Ran::of(command.spawn().unwrap()).fails_saying(&["cannot write the output"]);
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = machine.command(&["schema"]);
    Ran::of(command.stdout(writer).spawn().unwrap()).ok();
}

#[test]
#[cfg(unix)] // Windows has no such limit to lower.
fn three_hundred_connectors_fit_in_256_file_descriptors() {
    let machine = shop_machine(Machine::new());
    let path = machine.home().join("profiles/default/profile.json");
    let mut settings: Value = serde_json::from_str(&machine.read(&path)).unwrap();
    for number in 1..300 {
        settings["connectors"][format!("c{number}")] = settings["connectors"]["api"].clone();
    }
    machine.write(&path, settings.to_string());
    let tenon = machine.command(&[]);
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", "ulimit -n 256 && exec \"$0\" serve"])
        .arg(tenon.get_program());
    shell.env_clear().env("TENON_HOME", machine.home());
    shell
        .stdin(std::process::Stdio::piped())
        .stdout(std::process::Stdio::piped());
    let mut server = Mcp::start(shell).initialized(json!({}));
    assert_eq!(
        server.ask("c299_list_orders", json!({})),
        json!({"done": true})
    );
    assert_eq!(
        machine.run(&["connector", "list"]).ok().out.lines().count(),
        300
    );
}

#[test]
fn a_login_that_the_check_refuses_leaves_the_old_one_and_an_outage_only_warns() {
    let machine = Machine::with(Api::start(|request| match request.header("x-api-key") {
        TOKEN => Reply::json(json!([])),
        "a-forbidden-token" => Reply::empty(403),
        "while-it-is-down" => Reply::empty(500),
        _ => Reply::empty(401),
    }));
    machine.add(&shop(), "check: {tool: list_orders}");
    machine.log_in();
    let log_in = |token| machine.run_with_input(&["login", "api", "--with-token"], token);
    log_in("a-wrong-token").fails_saying(&["not accepted", "401"]);
    log_in("a-forbidden-token").fails_saying(&["not accepted", "403"]);
    machine.call("api", "list_orders", json!({})).ok();
    assert!(
        log_in("while-it-is-down")
            .ok()
            .err
            .contains("could not be tried")
    );

    let mut records = machine.records(&[]);
    records.retain(|record| record["event"] == "login");
    let outcomes: Vec<_> = records.iter().map(|record| &record["outcome"]).collect();
    assert_eq!(outcomes, ["ok", "failed", "failed", "ok"]);
}

#[test]
fn the_stored_login_opens_the_spec_for_doctor_diff_and_update() {
    let machine = Machine::with(Api::start(|request| {
        let mut live = shop();
        if request.index > 0 {
            live = serde_json::from_str(&live.to_string().replace("phone", "mobile")).unwrap();
        }
        match request.header("x-api-key") {
            TOKEN => Reply::json(live),
            _ => Reply::empty(401),
        }
    }));
    let url = &machine.api.url;
    let spec = format!("{url}/openapi.json");
    let header = format!("X-API-Key: {TOKEN}");
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        &spec,
        "--base-url",
        url,
        "--spec-header",
        &header,
    ];
    machine.run(&add).ok();
    machine.log_in();
    let doctor = machine.run(&["doctor"]);
    assert!(
        doctor.code == 1 && doctor.out.contains("phone"),
        "{doctor:?}"
    );
    assert!(machine.run(&["diff", "api"]).out.contains("phone"));
    machine.run(&["connector", "update", "api"]).ok();
    machine.run(&["doctor"]).ok();
}

#[test]
fn doctor_fails_when_a_mapped_field_or_operation_has_gone() {
    let machine = Machine::new();
    let mapped =
        "tools: {order: {operation: getOrder, output_mapping: {call: \"phone || 'none'\"}}}";
    machine.add(&shop(), mapped);
    machine.log_in();
    machine.run(&["doctor"]).ok();
    for (old, new) in [("phone", "mobile"), ("getOrder", "readOrder")] {
        machine.write("api.json", shop().to_string().replace(old, new));
        let doctor = machine.run(&["doctor"]);
        assert!(doctor.code == 1 && doctor.out.contains(old), "{doctor:?}");
    }
}
