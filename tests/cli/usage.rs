//! What the command line tells someone who does not know it yet.

use crate::support::*;

fn run(machine: &Machine, line: &str) -> Ran {
    machine.run(&line.split(' ').collect::<Vec<_>>())
}

#[test]
fn help_has_every_command_once_under_a_heading() {
    let machine = Machine::new();
    let help = machine.run(&["--help"]).ok().out;
    assert!(help.contains("\nGet started:\n  demo "), "{help}");
    assert!(help.contains("\n  tenon demo\n"), "{help}");
    assert_eq!(machine.run(&[]).err, help);

    let script = machine.run(&["completions", "bash"]).ok().out;
    let commands: Vec<_> = script
        .lines()
        .filter_map(|line| line.trim().strip_prefix("tenon,")?.strip_suffix(')'))
        .filter(|name| *name != "help")
        .collect();
    assert!(commands.len() >= 20, "{commands:?}");
    for name in commands {
        let listed = help.matches(&format!("\n  {name}  ")).count();
        assert_eq!(listed, 1, "{name} in {help}");
    }
}

#[test]
fn a_wrong_form_gets_the_right_one_and_nothing_is_run() {
    let machine = Machine::new();
    for (typed, meant) in [
        ("add erp", "connector add erp"),
        ("list", "profile list"),
        ("add erp a.json", "connector add erp --spec a.json"),
        (
            "connector add erp https://erp.test/api-docs",
            "connector add erp --spec https://erp.test/api-docs",
        ),
        (
            "connector add erp connector.yaml",
            "connector add erp --from connector.yaml",
        ),
        ("connector add odoo https://erp.test", "connector add odoo"),
        (
            "connector add db mysql://me:hunter2@db.test/erp",
            "connector add db --spec mysql://me:PASSWORD@db.test/erp",
        ),
        (
            "connector set erp timeout=9 tenant=7",
            "connector set erp --timeout 9 --set tenant=7",
        ),
        (
            "call erp get no=1 timeout=2",
            "call erp get --arg no=1 --arg timeout=2",
        ),
        ("call erp get --order 1", "call erp get --arg order=1"),
        ("call erp get @a.json", "call erp get --args @a.json"),
    ] {
        let ran = run(&machine, typed);
        let unquoted = ran.err.replace(['\'', '"'], "");
        let is_told = unquoted.contains(&format!("try `tenon {meant}`"));
        assert!(ran.code == 2 && is_told, "{typed}: {ran:?}");
    }
    let ran = run(&machine, "call erp");
    assert!(ran.err.contains("for example, `tenon call erp "), "{ran:?}");
    assert!(machine.api.requests().is_empty() && !machine.home().exists());
}

#[test]
fn an_address_without_a_scheme_is_told_from_a_missing_file() {
    let machine = Machine::new();
    for (source, scheme) in [
        ("erp.test/v3/api-docs", "https"),
        ("erp.example.com", "https"),
        ("erp:8443/spec", "https"),
        ("localhost:8080/spec.json", "http"),
    ] {
        for command in ["connector add erp --spec", "validate", "tools", "init"] {
            run(&machine, &format!("{command} {source}"))
                .fails_saying(&[&format!("{scheme}://{source}")]);
        }
    }
    for file in ["erp.swagger.json", "v1.2/api.json", "../api.json"] {
        machine
            .run(&["validate", file])
            .fails_saying(&["check the path"]);
    }
    machine.write("erp.test/api.json", shop().to_string());
    run(&machine, "validate erp.test/api.json").ok();
    run(&machine, "connector add https://erp.test/spec").fails_saying(&["add NAME --spec"]);
    assert!(machine.api.requests().is_empty());
}

#[test]
fn call_takes_a_name_as_the_whole_profile_lists_it() {
    let machine = Machine::new();
    let twins = "tools: {api_find: {operation: listOrders}, find: {operation: getShipment}, \
        order: {operation: getOrder}}";
    machine.add(&shop(), twins);
    machine.log_in();
    assert!(machine.run(&["tools"]).out.contains("api_order\t"));
    run(&machine, "call api api_order --arg orderNo=7").ok();
    // A tool's own name comes first.
    run(&machine, "call api api_find").ok();
    assert_eq!(machine.api.targets(), ["/orders/7", "/orders"]);
}

#[test]
fn one_command_sets_every_variable_that_a_new_connector_lacks() {
    let said = run(&Machine::new(), "connector add odoo").ok().err;
    let command = "\nRun `tenon connector set odoo --set url=VALUE --set database=VALUE`\n";
    assert!(said.ends_with(command), "{said}");
    assert!(said.contains("\n  database  The name"), "{said}");
}

#[test]
fn a_variable_that_makes_no_url_is_pointed_out_at_once() {
    let machine = Machine::new();
    for command in ["add", "set"] {
        let line = format!("connector {command} odoo --set database=d --set url=erp.test");
        let said = run(&machine, &line).ok().err;
        assert!(said.contains("write it as https://"), "{said}");
    }
    let ran = machine.call("odoo", "search_records", json!({"model": "res.partner"}));
    assert!(ran.out.contains("--set url=VALUE"), "{ran:?}");
    let mended = run(&machine, "connector set odoo --set url=https://erp.test");
    assert_eq!(mended.ok().err, "");
}

#[test]
fn the_registry_entry_is_of_this_version_and_package() {
    let entry: Value = serde_json::from_str(include_str!("../../server.json")).unwrap();
    let package = &entry["packages"][0];
    assert_eq!(entry["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(package["version"], env!("CARGO_PKG_VERSION"));
    assert_eq!(package["identifier"], env!("CARGO_PKG_NAME"));
    assert!(entry["description"].as_str().unwrap().len() <= 100);
}
