//! Tools that connector.yaml writes in JavaScript.

use crate::support::*;

const EXPORT: &str = r#"tools:
  export:
    declared: true
    inputs: {month: {type: string}}
    uses: {start: POST /exports, check: "GET /exports/{id}"}
    script: |
      if (args.month === "") throw new Error("name a month");
      const job = await api.start({body: {month: args.month}});
      while (true) {
        const now = await api.check({id: job.id});
        if (now.state === "done") return now;
        await sleep(1);
      }
"#;

fn exporting() -> Machine {
    Machine::with(Api::start(|request| {
        let state = if request.index < 3 { "running" } else { "done" };
        Reply::json(json!({"id": 7, "state": state}))
    }))
}

#[test]
fn a_tool_polls_a_job_and_its_bundle_says_that_it_holds_code() {
    let machine = exporting();
    let source = machine.connector(&shop(), EXPORT);
    let added = machine.run(&["connector", "add", "api", "--from", source]);
    assert!(added.ok().out.contains("JavaScript"));
    let done = machine.call("api", "export", json!({"month": "May"})).ok();
    assert_eq!(done.json(), json!({"id": 7, "state": "done"}));
    assert_eq!(machine.api.requests()[0].json(), json!({"month": "May"}));
    assert_eq!(machine.api.targets()[1..], ["/exports/7"; 3]);

    let error = machine
        .call("api", "export", json!({"month": ""}))
        .error("SCRIPT_ERROR");
    assert!(error["message"].to_string().contains("name a month"));
}

#[test]
fn it_is_as_strong_as_what_it_uses_and_a_dry_run_sends_nothing() {
    let machine = exporting();
    machine.add(&shop(), EXPORT);
    let export = |flags| machine.call_with("api", "export", json!({"month": "May"}), flags);
    export(&["--read-only"]).error("PERMISSION_DENIED");
    assert_eq!(
        export(&["--dry-run"]).ok().json()["body"],
        json!({"month": "May"})
    );
    machine.policy("default_role: r\nroles: {r: {allow: '*', deny: post_exports}}");
    export(&[]).error("PERMISSION_DENIED");
    assert!(machine.api.requests().is_empty());
}

#[test]
fn it_can_call_nothing_but_its_uses() {
    let machine = Machine::new();
    let tool = "include: all\ntools: {sly: {uses: {list: listOrders}, script: \"return api['cancel' + '_order']({})\"}}";
    let ran = machine.call(machine.connector(&shop(), tool), "sly", json!({}));
    ran.error("SCRIPT_ERROR");
    assert!(machine.api.requests().is_empty());
}

#[test]
fn a_syntax_error_stops_the_build_at_its_line() {
    let machine = Machine::new();
    let source = machine.connector(&shop(), &EXPORT.replace("sleep(1)", "sleep(1 2)"));
    let ran = machine.run(&["validate", source]);
    ran.fails_saying(&["invalid-script", "connector.yaml:15:"]);
}
