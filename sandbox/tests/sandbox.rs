//! The sandbox on its own, against tools that echo.
#![allow(clippy::unwrap_used)]

use std::{
    sync::{
        Mutex,
        atomic::{AtomicUsize, Ordering},
    },
    time::Duration,
};

use serde_json::Value;
use tenon_sandbox::{
    CallError, CallForm, FileCall, Finished, ScriptCall, ScriptError, ScriptFault, ScriptJob,
    ScriptLimits, Tools, check_syntax, run,
};

/// `fail` fails, `parse` gives its argument `json` as its result, and any other tool echoes.
#[derive(Default)]
struct Echo {
    calls: Mutex<Vec<ScriptCall>>,
    in_flight: AtomicUsize,
    most_in_flight: AtomicUsize,
}

impl Tools for Echo {
    async fn use_files(&self, call: FileCall) -> Result<String, CallError> {
        Ok(call.json)
    }

    async fn call(&self, call: ScriptCall) -> Result<String, CallError> {
        let now = self.in_flight.fetch_add(1, Ordering::SeqCst) + 1;
        self.most_in_flight.fetch_max(now, Ordering::SeqCst);
        tokio::time::sleep(Duration::from_millis(2)).await;
        self.in_flight.fetch_sub(1, Ordering::SeqCst);
        self.calls.lock().unwrap().push(call.clone());
        match call.tool.as_str() {
            "fail" => Err(CallError {
                code: "CONFLICT".into(),
                message: "locked".into(),
                status: Some(409),
                ..CallError::default()
            }),
            "parse" => Ok(call.arguments["json"].as_str().unwrap().to_owned()),
            _ => Ok(Value::Object(call.arguments).to_string()),
        }
    }
}

async fn run_with(tools: &Echo, code: &str, limits: ScriptLimits) -> Finished {
    let script = ScriptJob {
        limits,
        ..ScriptJob::new(code)
    };
    run(script, tools, std::future::pending()).await
}

async fn result(code: &str) -> String {
    let finished = run_with(&Echo::default(), code, ScriptLimits::default()).await;
    finished.result.unwrap().unwrap()
}

async fn failure(code: &str) -> ScriptError {
    let limits = ScriptLimits {
        memory_bytes: 32 << 20,
        cpu: Duration::from_secs(60),
        ..ScriptLimits::default()
    };
    run_with(&Echo::default(), code, limits)
        .await
        .result
        .unwrap_err()
}

#[tokio::test]
async fn numbers_keep_every_digit() {
    let json = r#"{"id":1790000000000000001,"due":99999999999999999.99,"rate":0.30000000000000004,"safe":9007199254740991}"#;
    let code = format!(
        "const row = await api.parse({{json: '{json}'}});
        return [await api.echo(row), typeof row.id, typeof row.safe, JSON.stringify(row.id + 1n), sum([row.due, 0.02]), row.due > 5]"
    );
    let expected =
        format!(r#"[{json},"bigint","number","1790000000000000002","100000000000000000.01",true]"#);
    assert_eq!(result(&code).await, expected);
    assert_eq!(
        result("return JSON.parse('[1790000000000000001]')").await,
        "[1790000000000000001]"
    );
}

#[tokio::test]
async fn the_helpers_are_exact() {
    let sums =
        "return [sum([0.1, 0.2]), sum(['1.10', 2n, null]), sum([]), sum(new Set([1e21, 1]))]";
    assert_eq!(
        result(sums).await,
        r#"[0.3,3.1,0,"1000000000000000000001"]"#
    );
    assert_eq!(
        result("return [base64('订单'), text('6K6i\\n5Y2V')]").await,
        r#"["6K6i5Y2V","订单"]"#
    );
    for code in [
        "sum([1, undefined])",
        "sum(['1,5'])",
        "sum([''])",
        "sum([[1]])",
        "sum(['1e999999999'])",
        "sum('12')",
        "text('/w==')",
    ] {
        assert!(
            failure(code).await.message.starts_with("TypeError"),
            "{code}"
        );
    }
}

#[tokio::test]
async fn nothing_is_lost_from_a_result() {
    let code = "return [new Map([['a', new Set([1])]]), 0 / 0, await api.fail().catch(e => [e.code, e.status, e.message])]";
    assert_eq!(
        result(code).await,
        r#"[{"a":[1]},"NaN",["CONFLICT",409,"locked"]]"#
    );
    assert!(
        failure("return [api.echo()]")
            .await
            .message
            .contains("await")
    );
    assert!(
        failure("await api.echo({qty: 0 / 0})")
            .await
            .message
            .contains("`qty` is NaN")
    );
}

#[tokio::test]
async fn calls_run_side_by_side_within_the_limit() {
    let tools = Echo::default();
    let limits = ScriptLimits {
        concurrency: 3,
        ..ScriptLimits::default()
    };
    let code = "const rows = await Promise.all([...Array(40).keys()].map(n => api.echo.raw({n}))); return sum(rows.map(r => r.n))";
    assert_eq!(
        run_with(&tools, code, limits)
            .await
            .result
            .unwrap()
            .unwrap(),
        "780"
    );
    assert!((2..=3).contains(&tools.most_in_flight.load(Ordering::SeqCst)));
    assert_eq!(tools.calls.lock().unwrap()[0].form, CallForm::Raw);
}

#[tokio::test]
async fn a_call_that_is_not_awaited_still_runs_and_still_fails() {
    let tools = Echo::default();
    let code = "[1, 2].forEach(async n => { await api.echo({n}); await api.echo({n}) })";
    assert_eq!(
        run_with(&tools, code, ScriptLimits::default()).await.result,
        Ok(None)
    );
    assert_eq!(tools.calls.lock().unwrap().len(), 4);

    let error = failure("1;\napi.fail(); return 'done'").await;
    assert_eq!(error.line, Some(2));
    assert_eq!(error.cause.unwrap().code, "CONFLICT");
}

#[tokio::test]
async fn too_many_calls_are_refused_before_any_is_sent() {
    let tools = Echo::default();
    let code = "await Promise.all(Array.from({length: 2001}, () => api.echo()))";
    let error = run_with(&tools, code, ScriptLimits::default())
        .await
        .result
        .unwrap_err();
    assert_eq!(error.message, "the script asks for more than 2000 calls");
    assert!(tools.calls.lock().unwrap().is_empty());
}

#[tokio::test]
async fn bad_scripts_end_in_a_clear_error() {
    for (code, fault, words) in [
        (
            "const n: number = 1",
            ScriptFault::Syntax,
            "not valid JavaScript",
        ),
        ("null.x", ScriptFault::Thrown, "TypeError"),
        ("throw {why: 1}", ScriptFault::Thrown, r#"{"why":1}"#),
        (
            "const f = () => f(); f()",
            ScriptFault::Thrown,
            "call stack",
        ),
        ("await import('os')", ScriptFault::Thrown, "os"),
        (
            "const a = []; for (;;) a.push(new Array(1e5).fill(1))",
            ScriptFault::Limit,
            "32 MiB",
        ),
        ("let a; for (;;) a = {a}", ScriptFault::Limit, "32 MiB"),
        (
            "await new Promise(() => {})",
            ScriptFault::Stuck,
            "nothing will settle",
        ),
        (
            "let a = []; for (let i = 0; i < 200; i++) a = [a]; return a",
            ScriptFault::Result,
            "nested",
        ),
        ("await sleep(Infinity)", ScriptFault::Limit, "600 seconds"),
        (
            "const a = {}; a.a = a; return a",
            ScriptFault::Result,
            "circular",
        ),
        (
            "return Array(30).fill('x'.repeat(2e6))",
            ScriptFault::Result,
            "MiB",
        ),
    ] {
        let error = failure(code).await;
        assert_eq!(error.fault, fault, "{code}: {error}");
        assert!(error.message.contains(words), "{code}: {error}");
    }
}

#[tokio::test]
async fn a_script_that_spins_is_stopped_and_its_thread_ends() {
    for code in [
        "for (;;);",
        "while (true) try { for (;;); } catch {} finally { continue }",
        "/(a+)+b/.test('a'.repeat(60))",
        "for (;;) await null",
        "for (;;) new Promise(() => { for (;;); })",
        "for (;;) try { await (async () => { for (;;); })() } catch {}",
        "for (;;) Promise.try(() => { for (;;); })",
        "for (;;) Promise.all({[Symbol.iterator]() { for (;;); }})",
        "for (;;) Promise.resolve({get then() { for (;;); }})",
        "for (;;) (async function* () { for (;;); })().next()",
        "function again() { Promise.resolve().then(() => { for (;;); }).catch(again) } again(); await sleep(1e4)",
        "for (;;) new Promise(() => { for (;;) new Promise(() => { for (;;); }) })",
        "function again() { Promise.resolve({then() { for (;;); }}).catch(again) } again(); await sleep(1e4)",
        "let a; try { for (;;) a = {a} } catch {} for (;;) try { for (;;); } catch {}",
        "throw {toJSON() { for (;;); }}",
    ] {
        let (permit, thread_ended) = tokio::sync::oneshot::channel::<()>();
        let mut script = ScriptJob::new(code);
        script.limits.cpu = Duration::from_millis(100);
        script.limits.memory_bytes = 1 << 20;
        script.permit = Box::new(permit);
        let error = run(script, &Echo::default(), std::future::pending())
            .await
            .result
            .unwrap_err();
        assert_eq!(
            error.message, "the script computed for more than 0.1 seconds",
            "{code}"
        );
        let ended = tokio::time::timeout(Duration::from_secs(30), thread_ended).await;
        assert!(ended.is_ok(), "{code}");
    }
}

#[tokio::test]
async fn cancelling_stops_a_sleep() {
    let script = ScriptJob::new("await sleep(60000)");
    let finished = run(
        script,
        &Echo::default(),
        tokio::time::sleep(Duration::from_millis(20)),
    )
    .await;
    assert_eq!(finished.result.unwrap_err().fault, ScriptFault::Cancelled);
}

#[tokio::test]
async fn the_log_is_kept_to_a_size() {
    let code =
        "console.log('rows', {n: 1n}); for (let i = 0; i < 2000; i++) console.log('0123456789')";
    let log = run_with(&Echo::default(), code, ScriptLimits::default())
        .await
        .log;
    assert!(log.starts_with("rows {\"n\":1}\n0123456789\n"));
    assert!(log.len() < 8100 && log.ends_with("more bytes were logged]"));
}

#[test]
fn checking_syntax_names_the_line_and_runs_nothing() {
    assert_eq!(
        check_syntax("const {private} = await api.x();\nreturn private"),
        Ok(())
    );
    assert_eq!(
        check_syntax("let a;\nlet b = ;\nreturn a")
            .unwrap_err()
            .line,
        Some(2)
    );
    assert_eq!(check_syntax("if (1) {\n  2").unwrap_err().line, Some(2));
    assert_eq!(check_syntax("}); for (;;); (function () {"), Ok(()));
}
