//! Adding, naming, changing and removing the connectors of a profile.

use crate::support::*;

#[test]
fn a_spec_url_gives_the_server_and_gets_its_header() {
    let mut served = shop();
    served["servers"] = json!([{"url": "/v1"}]);
    let machine = Machine::with(Api::start(move |request| {
        match (request.path(), request.header("cookie")) {
            ("/spec", "sid=1") => Reply::json(served.clone()),
            ("/spec", _) => Reply::empty(401),
            _ => Reply::empty(204),
        }
    }));
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        &format!("{}/spec", machine.api.url),
    ];
    machine.run(&add).fails_saying(&["401", "--spec-header"]);
    machine
        .run(&[&add[..], &["--spec-header", "Cookie: sid=1"]].concat())
        .ok();
    assert_eq!(
        machine.call("api", "list_orders", json!({})).json(),
        json!({"ok": true, "status": 204})
    );
    assert_eq!(
        (
            machine.api.last().path(),
            machine.api.last().header("cookie")
        ),
        ("/v1/orders", "")
    );
    assert!(!machine.stored_text().contains("sid=1"));
}

#[test]
fn a_bundle_is_reproducible_and_stands_alone() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), "");
    let [first, second] = ["a.tenon", "b.tenon"].map(|name| {
        machine.run(&["build", source, "-o", name]).ok();
        std::fs::read(machine.folder().join(name)).unwrap()
    });
    assert_eq!(first, second);
    std::fs::remove_file(machine.folder().join("api.json")).unwrap();
    machine.call("a.tenon", "list_orders", json!({})).ok();
}

#[test]
fn several_connectors_get_prefixes_and_a_broken_one_is_left_out() {
    let machine = Machine::new();
    let source = machine.connector(&one("get", "/x", json!({})), "");
    for name in ["crm", "erp", "old"] {
        machine
            .run(&["connector", "add", name, "--from", source])
            .ok();
    }
    let bundles = machine
        .home()
        .join("profiles/default/bundles")
        .read_dir()
        .unwrap()
        .flatten();
    bundles
        .filter(|file| file.file_name().to_string_lossy().starts_with("old"))
        .for_each(|file| std::fs::write(file.path(), "PK\x03\x04").unwrap());
    assert_eq!(
        machine.serve(&[]).tool_names(),
        ["crm_op", "erp_op", "read_result"]
    );
    assert_eq!(machine.serve(&["erp"]).tool_names(), ["op", "read_result"]);
    machine
        .run(&["serve", "old"])
        .fails_saying(&["damaged", "connector update old"]);
}

#[test]
fn unknown_names_say_what_to_type_and_change_nothing() {
    let machine = Machine::new();
    machine
        .run(&["connector", "add", "erp", "--spec", "missing.json"])
        .fails_saying(&["missing.json"]);
    machine
        .run(&["profile", "show", "nope"])
        .fails_saying(&["no profile `nope`"]);
    assert!(!machine.home().exists());
    machine
        .run(&[
            "connector",
            "add",
            "erp",
            "--from",
            machine.connector(&shop(), ""),
            "--profile",
            "web",
        ])
        .ok();
    machine
        .run(&["serve", "erp"])
        .fails_saying(&["`tenon serve erp --profile web`"]);
    machine
        .run(&["--profile", "web", "call", "erp", "get_ordr"])
        .fails_saying(&["get_order"]);
    machine
        .run(&["login", "--profile", "web"])
        .fails_saying(&["--with-token", "TENON_SECRET_ERP_TOKEN"]);
    assert_eq!(machine.run(&["serve", "--tools", "many"]).code, 2);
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
fn a_connector_can_be_changed_and_removed_with_its_login() {
    let (machine, other) = (Machine::new(), Machine::new());
    machine.add(&shop(), "");
    machine.log_in();
    machine
        .run(&["connector", "set", "api", "--base-url", &other.api.url])
        .ok();
    assert_eq!(
        machine.run(&["connector", "show", "api", "--json"]).json()["base_url"],
        other.api.url
    );
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(other.api.only().header("x-api-key"), "");
    machine.run(&["connector", "remove", "api"]).ok();
    machine.add(&shop(), "");
    assert_eq!(
        machine.run(&["connector", "list", "--json"]).json()["connectors"][0]["login"],
        Value::Null
    );
}
