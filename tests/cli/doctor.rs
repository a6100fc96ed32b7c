//! `tenon doctor` finds the broken link, and its fix mends it.

use crate::support::*;

const CHECK: &str = "check: {tool: list_orders}";

fn guarded() -> Machine {
    Machine::with(Api::start(|request| match request.header("x-api-key") {
        TOKEN => Reply::json(json!([])),
        _ => Reply::empty(401),
    }))
}

fn checks(machine: &Machine) -> Vec<Value> {
    let ran = machine.run(&["doctor", "--json"]);
    assert!(
        !ran.out.contains(TOKEN) && ran.code == i32::from(ran.json()["failed"] != 0),
        "{ran:?}"
    );
    ran.json()["checks"].as_array().unwrap().clone()
}

/// Asserts that `check` is the first to fail, and gives its fix.
#[track_caller]
fn first_failure(machine: &Machine, check: &str) -> String {
    let all = checks(machine);
    let failed = all
        .iter()
        .find(|line| line["status"] == "failed")
        .unwrap_or(&Value::Null);
    assert_eq!(failed["check"], check, "{all:#?}");
    failed["fix"].as_str().unwrap().to_owned()
}

fn only_bundle(machine: &Machine) -> std::path::PathBuf {
    machine
        .home()
        .join("profiles/default/bundles")
        .read_dir()
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path()
}

#[test]
fn a_working_chain_passes_in_order_and_only_reads() {
    let machine = guarded();
    machine.add(&shop(), CHECK);
    machine.log_in();
    machine.run(&["install", "codex"]).ok();
    let all = checks(&machine);
    assert!(all.iter().all(|line| line["status"] == "ok"), "{all:#?}");
    assert_eq!(
        all.iter().map(|line| &line["check"]).collect::<Vec<_>>(),
        [
            "home",
            "keyring",
            "bundle",
            "variables",
            "login",
            "network",
            "read",
            "handshake",
            "spec",
            "clients"
        ]
    );
    let requests = machine.api.requests();
    let sent: Vec<_> = requests
        .iter()
        .map(|it| (it.method.as_str(), it.header("x-api-key")))
        .collect();
    // The first is the login's own trial.
    assert_eq!(sent[1..], [("HEAD", ""), ("GET", TOKEN), ("GET", TOKEN)]);
    assert!(
        machine
            .run(&["doctor", "api"])
            .ok()
            .out
            .ends_with("10 checks, 0 failed.\n")
    );
}

#[test]
fn an_empty_or_damaged_home_says_what_to_do() {
    let machine = guarded();
    assert!(first_failure(&machine, "bundle").contains("tenon connector add"));
    machine.add(&shop(), CHECK);
    machine.policy("roles: [");
    assert!(first_failure(&machine, "policy").contains("mend"));
}

#[test]
fn a_missing_or_refused_login_leads_to_login() {
    let machine = guarded();
    machine.add(&shop(), CHECK);
    assert!(first_failure(&machine, "login").contains("tenon login api"));
    // Without a `check`, a wrong token gets in.
    machine.add(&shop(), "");
    machine
        .run_with_input(&["login", "api", "--with-token"], "a-wrong-token")
        .ok();
    machine.add(&shop(), CHECK);
    assert!(first_failure(&machine, "read").contains("tenon login api"));

    let elsewhere = Api::start(|_| Reply::empty(200));
    machine
        .run(&["connector", "set", "api", "--base-url", &elsewhere.url])
        .ok();
    assert!(first_failure(&machine, "login").contains("tenon login api"));
    std::fs::remove_file(machine.home().join("profiles/default/key")).unwrap();
    assert!(first_failure(&machine, "keyring").contains("--forget-key"));
}

#[test]
fn a_damaged_bundle_and_an_unset_variable_are_mended_by_their_fixes() {
    let machine = guarded();
    machine.add(
        &shop(),
        "vars: {tenant: {}}\nfixed: {header.tenant: '{{vars.tenant}}'}",
    );
    machine.log_in();
    std::fs::write(only_bundle(&machine), "damaged").unwrap();
    for check in ["bundle", "variables"] {
        let fix = first_failure(&machine, check);
        machine
            .run(
                &fix.split('`')
                    .nth(1)
                    .unwrap()
                    .split(' ')
                    .skip(1)
                    .collect::<Vec<_>>(),
            )
            .ok();
    }
    machine.run(&["doctor"]).ok();
}

#[test]
fn a_server_that_hangs_up_fails_the_network_check() {
    let machine = Machine::with(Api::start(|_| Reply::Raw(Box::new(|_| ()))));
    machine.add(&shop(), CHECK);
    machine.log_in();
    assert!(first_failure(&machine, "network").contains("--base-url"));
}

#[test]
fn a_token_that_only_the_shell_has_fails_until_the_entry_names_it() {
    let machine = guarded().env("TENON_SECRET_API_TOKEN", TOKEN);
    machine.add(&shop(), CHECK);
    assert!(first_failure(&machine, "handshake").contains("`env`"));

    let env = json!({"TENON_SECRET_API_TOKEN": "${TOKEN}"});
    let entry = json!({"command": env!("CARGO_BIN_EXE_tenon"), "args": ["serve"], "env": env});
    machine.write(
        ".mcp.json",
        json!({"mcpServers": {"mine": entry}}).to_string(),
    );
    machine.run(&["doctor"]).ok();
}

#[test]
fn an_entry_that_can_no_longer_start_is_found() {
    let machine = guarded();
    machine.add(&shop(), "");
    machine.log_in();
    let register = |target: &str| {
        let entry = json!({"command": machine.folder().join("tenon"), "args": ["serve", target]});
        machine.write(
            ".cursor/mcp.json",
            json!({"mcpServers": {"mine": entry}}).to_string(),
        );
    };
    register("api");
    assert_eq!(
        first_failure(&machine, "clients"),
        "run `tenon install cursor api --scope project`"
    );
    register("old");
    assert_eq!(
        first_failure(&machine, "clients"),
        "run `tenon install cursor old --remove --scope project`"
    );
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
