//! The language, its exact numbers and its limits.

use super::*;
use crate::NoReply;

fn eval(source: &str, data: &str) -> Result<String, String> {
    let data = serde_json::from_str(data).unwrap();
    let expr = source.parse::<Expr>().map_err(|error| error.to_string())?;
    let value = expr.eval(&data, &NoReply);
    Ok(value.map_err(|error| error.to_string())?.to_string())
}

#[test]
fn numbers_and_key_order_survive() {
    let rows = r#"[{"id":1234567890123456789,"p":1.10},{"id":1234567890123456788,"p":99999999999999999.99}]"#;
    let picked = eval("[?id == `1234567890123456788`].{z: p, a: id}", rows);
    assert_eq!(
        picked.unwrap(),
        r#"[{"z":99999999999999999.99,"a":1234567890123456788}]"#
    );
    assert_eq!(eval("max([].id)", rows).unwrap(), "1234567890123456789");
    assert_eq!(
        eval("sort_by(@, &id)[0].p", rows).unwrap(),
        "99999999999999999.99"
    );
    assert_eq!(eval("[?p == `1.1`].p | [0]", rows).unwrap(), "1.10");
    assert_eq!(
        eval("to_number('12345678901234567890123')", "1").unwrap(),
        "12345678901234567890123"
    );
    assert_eq!(eval("sum([].id)", rows).unwrap(), "2469135780246913577");
}

#[test]
fn the_language_is_jmespath() {
    let data = r#"{"a": [{"n": 3, "t": ["x"]}, {"n": 1, "t": ["y", "z"]}, {"n": 2}], "o": {"k": 1}, "s": "héllo"}"#;
    for (source, expected) in [
        (
            "[a[].t[], a[?n > `1`].n, o.*]",
            r#"[["x","y","z"],[3,2],[1]]"#,
        ),
        (
            "[a[::-1].n, a[1:].n, a[-9:2].n, a[5:0:-2].n, a[-1], a[9]]",
            r#"[[2,1,3],[1,2],[3,1],[2],{"n":2},null]"#,
        ),
        (
            "[!s, x || s, s && o, s < `1`, x.[a]]",
            r#"[false,"héllo",{"k":1},null,null]"#,
        ),
        (
            "[length(s), join('-', a[].t[]), starts_with(s, 'h'), contains(s, 'll')]",
            r#"[5,"x-y-z",true,true]"#,
        ),
        (
            "[map(&t, a)[2], min_by(a, &n).n, sort(a[].n), reverse(a[].n), contains(a[].n, `2`)]",
            "[null,1,[1,2,3],[2,1,3],true]",
        ),
        (
            "[keys(o), values(o), merge(o, {z: `2`}), not_null(x, o.k)]",
            r#"[["k"],[1],{"k":1,"z":2},1]"#,
        ),
        (
            "[to_string(o), type(a), to_array(o.k)]",
            r#"["{\"k\":1}","array",[1]]"#,
        ),
        (
            "[abs(`-2`), ceil(`1.2`), floor(`1.8`), avg(a[].n), sum(`[0.5, 1]`)] == `[2, 2, 1, 2, 1.5]`",
            "true",
        ),
    ] {
        assert_eq!(eval(source, data).unwrap(), expected, "{source}");
    }
}

#[test]
fn decimals_add_exactly() {
    for (source, data, expected) in [
        ("sum(@)", "[0.1, 0.2]", "0.3"),
        (
            "sum(@)",
            "[99999999999999999.99, 0.01]",
            "100000000000000000.00",
        ),
        ("sum(@)", "[1e3, 2.5E-1]", "1000.25"),
        ("sum(@)", "[]", "0"),
        ("sum([].to_number(@))", r#"["10.10", "0.20"]"#, "10.30"),
        ("avg(@)", "[0.1, 0.2]", "0.15"),
        ("avg(@)", "[1, 2, 2]", "1.6666666666666667"),
        ("avg(@)", "[100, 300]", "200"),
        ("avg(@)", "[]", "null"),
        (
            "[ceil(@), floor(@)]",
            "-9007199254740993.5",
            "[-9007199254740993,-9007199254740994]",
        ),
        (
            "max(@)",
            "[99999999999999999.99, 99999999999999999.98]",
            "99999999999999999.99",
        ),
    ] {
        assert_eq!(eval(source, data).unwrap(), expected, "{source} of {data}");
    }
    assert!(eval("sum(@)", r#"["1,5"]"#).unwrap_err().contains("1,5"));
    assert!(
        eval("sum(@)", "[1e999999999, 1]")
            .unwrap_err()
            .contains("digits")
    );
}

fn rows(count: usize) -> String {
    let mut rows = Vec::new();
    for id in 0..count {
        rows.push(serde_json::json!({"id": id, "name": format!("customer {id}")}));
    }
    Value::Array(rows).to_string()
}

#[test]
fn an_expression_that_builds_too_much_is_refused() {
    let zeros = vec!["0"; 2000].join(",");
    for source in [
        "[@,@]|".repeat(60) + "@",
        "join(to_string(@), [].name)".to_owned(),
        format!("[].[`[{zeros}]`]"),
        "[@,@][]|".repeat(60) + "length(@)",
    ] {
        let refusal = eval(&source, &rows(5000)).unwrap_err();
        assert!(refusal.contains("too much"), "{source}: {refusal}");
    }
}

#[test]
fn an_expression_that_only_computes_is_refused_too() {
    let source = "[@,@]|".repeat(60) + "@ == @";
    assert!(eval(&source, "1").unwrap_err().contains("too much work"));
}

#[test]
fn the_budget_grows_with_the_input() {
    let data = Value::from("x".repeat(40 << 20));
    let twice: Expr = "[@, @]".parse().unwrap();
    assert_eq!(twice.eval(&data, &NoReply).unwrap()[1], data);
}

#[test]
fn deep_expressions_are_refused() {
    for source in [
        "(".repeat(500),
        "!".repeat(4000) + "a",
        "a.".repeat(2000) + "a",
        "*.".repeat(2000) + "a",
    ] {
        assert!(eval(&source, "1").unwrap_err().contains("deep"));
    }
    assert!(eval("a[99999999999999]", "1").is_err());
}

#[test]
fn a_part_of_the_input_is_not_copied() {
    let data = serde_json::json!({"a": {"b": [1]}});
    let expr: Expr = "x || not_null(y, a.b)".parse().unwrap();
    let found = expr.eval_borrowed(&data, &NoReply).unwrap();
    assert!(std::ptr::eq(&*found, &data["a"]["b"]));
}

#[test]
fn every_way_to_evaluate_gives_the_same() {
    let text =
        r#"{"code": 0, "r": {"rows": [{"n": 1}, {"n": 2}], "next": null}, "s": "x", "e": {}}"#;
    let data: Value = serde_json::from_str(text).unwrap();
    for source in [
        "@",
        "r.rows",
        "r.missing.x",
        "s.x",
        "code == `0`",
        "r.rows[].n",
        "r.next || s",
        "r && s",
        "!r",
        "!e",
        "{a: r.rows[0], b: code}",
        "r.{n: length(rows)}",
        "r.[`1`]",
        "keys(r)",
        "r.*",
        "(x || r).rows",
        "'a'",
    ] {
        let expr: Expr = source.parse().unwrap();
        let expected = expr.eval(&data, &NoReply).unwrap();
        assert_eq!(
            expr.eval_json(text, &NoReply).unwrap(),
            expected,
            "{source}"
        );
        assert_eq!(
            expr.eval_owned(data.clone(), &NoReply).unwrap(),
            expected,
            "{source}"
        );
        if let Some(part) = expr.find_in_json(text) {
            assert_eq!(
                serde_json::from_str::<Value>(part).unwrap(),
                expected,
                "{source}"
            );
        }
    }
    let path: Expr = "r.rows".parse().unwrap();
    assert_eq!(path.find_in_json(text), Some(r#"[{"n": 1}, {"n": 2}]"#));
}
