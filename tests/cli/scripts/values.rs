//! Ids, amounts and times in scripts.

use crate::support::*;

const ROW: &str = r#"{"rate":0.30000000000000004,"text":"0.7999999999999999","big":1.5E20}"#;

/// `op` takes any JSON, and answers with [`ROW`].
fn ledger() -> Machine {
    let machine = Machine::with(Api::start(|_| Reply::bytes("application/json", ROW)));
    let anything = object(json!({"v": {}}));
    let operation = json!({"requestBody": body("application/json", anything)});
    machine.add(&one("post", "/lines", operation), "");
    machine
}

fn run(machine: &Machine, code: &str) -> Ran {
    machine.call("api", "run_write", json!({"code": code}))
}

#[test]
fn a_computed_number_is_sent_without_noise_and_a_given_one_whole() {
    let machine = ledger();
    let computed = "0.1 + 0.2, 100.1 - 100, 19.99 * 3, 0.3 - 0.1 - 0.2, 1234567.89 - 1234567.88, 80798379.13 * 1.19, 1 / 3";
    run(
        &machine,
        &format!("await api.op({{v: [{computed}, 52.520006599999995]}})"),
    )
    .ok();
    assert_eq!(
        machine.api.last().text(),
        r#"{"v":[0.3,0.1,59.97,0,0.01,96150071.1647,0.333333333333333,52.520006599999995]}"#
    );
    run(
        &machine,
        "await api.op({v: Object.values(await api.op({}))})",
    )
    .ok();
    assert_eq!(
        machine.api.last().text(),
        r#"{"v":[0.30000000000000004,"0.7999999999999999",150000000000000000000]}"#
    );
}

#[test]
fn a_value_that_may_have_lost_digits_is_not_sent() {
    let machine = ledger();
    for (value, advice) in [
        ("1234567890123456789", "BigInt"),
        ("[{id: Number('9007199254740993')}]", "BigInt"),
        ("String(1.1 * 3)", "round("),
        ("Array(600).fill(Array(600).fill(0))", "250000 values"),
    ] {
        let error = run(&machine, &format!("await api.op({{v: {value}}})")).error("SCRIPT_ERROR");
        assert!(error["message"].to_string().contains(advice), "{error}");
    }
    assert!(machine.api.requests().is_empty());
    run(&machine, "await api.op({v: 1234567890123456789n})").ok();
    assert_eq!(machine.api.only().text(), r#"{"v":1234567890123456789}"#);
}

#[test]
fn money_is_decimal() {
    let machine = ledger();
    let code = "const price = {__class__: 'Decimal', decimal: '12.90'};
        return [sum([19.99 * 3, 1.1 * 3]), sum([price, '0.1']), product(price, 3, '1.19'),
                round(1.005, 2), round(-2.5), round(1250, -2), round(product('82.35', 1.1), 2)]";
    assert_eq!(
        run(&machine, code).ok().out.trim(),
        "[63.27,13,46.053,1.01,-3,1300,90.59]"
    );
    for code in ["product(2, null)", "round('1,5', 2)", "round(1, 0.5)"] {
        run(&machine, code).error("SCRIPT_ERROR");
    }
}

#[test]
fn a_zone_gives_its_own_day_and_a_locale_is_never_ignored() {
    let machine = ledger();
    let code = "const late = '2026-05-31T23:30:00Z';
        return [localDate(late, '+02:00'), localTime(new Date(late), '-05:00'), 'a'.localeCompare('b')]";
    assert_eq!(
        run(&machine, code).ok().json(),
        json!(["2026-06-01", "2026-05-31T18:30:00-05:00", -1])
    );
    for (code, advice) in [
        ("new Date().toLocaleDateString('en-GB')", "localDate("),
        (
            "new Date().toLocaleString(undefined, {timeZone: 'UTC'})",
            "localTime(",
        ),
        ("new Intl.DateTimeFormat('de')", "localDate("),
        ("(1234.5).toLocaleString('de')", "toFixed("),
        ("new TextDecoder()", "base64("),
        (
            "localDate('2026-05-31 23:30:00', '+02:00')",
            "names no zone",
        ),
        ("localDate(0, 'Mars')", "not a time zone"),
    ] {
        let error = run(&machine, code).error("SCRIPT_ERROR");
        assert!(error["message"].to_string().contains(advice), "{error}");
    }
}

#[test]
fn trytons_amounts_and_dates_compare_as_what_they_are() {
    let machine = ledger();
    let code = r#"const [price, due] = JSON.parse(`[{"__class__": "Decimal", "decimal": "112.90"},
            {"__class__": "date", "year": 2026, "month": 3, "day": 9}]`);
        return [price > 20, price + 1, `${price}`, String(due), price]"#;
    assert_eq!(
        run(&machine, code).ok().json(),
        json!([true, 113.9, "112.90", "2026-03-09", {"__class__": "Decimal", "decimal": "112.90"}])
    );
}

#[test]
fn a_date_of_trytons_is_not_compared_with_a_date_in_silence() {
    let code =
        r#"JSON.parse('{"__class__": "date", "year": 2020, "month": 3, "day": 9}') < new Date()"#;
    let error = run(&ledger(), code).error("SCRIPT_ERROR");
    assert!(
        error["message"].to_string().contains("String(date)"),
        "{error}"
    );
}

#[test]
fn seconds_are_not_taken_for_milliseconds() {
    let error = run(&ledger(), "localDate(1774999800, 'UTC')").error("SCRIPT_ERROR");
    assert!(
        error["message"].to_string().contains("seconds * 1000"),
        "{error}"
    );
}
