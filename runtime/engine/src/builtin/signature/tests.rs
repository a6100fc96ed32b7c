//! Signatures of small graphs of shapes.

use serde_json::{Value, json};

use super::*;
use tenon_bundle::Shape;

/// The signature of `op`, whose arguments and result are the last two shapes.
fn signature(shapes: Value) -> String {
    let shapes: Vec<Shape> = serde_json::from_value(shapes).unwrap();
    let tool = Signature {
        name: "op".to_owned(),
        comment: "Does\nit. */".to_owned(),
        input: ShapeId(shapes.len() - 2),
        result: Some(ShapeId(shapes.len() - 1)),
    };
    let mut signatures = Signatures::default();
    signatures.add(&shapes, vec![tool]);
    signatures.to_typescript()
}

#[test]
fn arguments_have_comments_and_a_shared_type_is_written_once() {
    let text = signature(json!([
        {},
        {"types": ["string", "null"]},
        {"choices": ["open", "paid"], "description": "Which ones.", "keywords": {"default": "open"}},
        {"types": ["array"], "items": 1},
        {"fields": [{"name": "login", "shape": 1}, {"name": "boss", "shape": 4}]},
        {"fields": [{"name": "state", "shape": 2}, {"name": "x-ids", "shape": 3, "required": true}]},
        {"fields": [{"name": "user", "shape": 4}, {"name": "extra", "shape": 0}]},
    ]));
    let expected = r#"/** Does it. * / */
op(args: {
  state?: "open" | "paid" // Which ones; default "open"
  "x-ids": (string | null)[]
}): {user: User, extra: any}

type User = {login: string | null, boss: User}"#;
    assert_eq!(text, expected);
}

#[test]
fn a_required_argument_stays_required_beside_its_default() {
    let text = signature(json!([
        {},
        {"types": ["string"], "keywords": {"default": "kg"}},
        {"fields": [{"name": "unit", "shape": 1, "required": true}]},
        {},
    ]));
    assert!(text.contains(r#"unit: string // default "kg""#), "{text}");
}

#[test]
fn a_result_is_two_levels_deep_below_its_envelopes() {
    let record = |inner: &str, shape: usize| {
        let mut fields = vec![json!({"name": inner, "shape": shape})];
        fields.extend(["a", "b", "c", "d", "e"].map(|name| json!({"name": name, "shape": 0})));
        json!({"fields": fields})
    };
    let text = signature(json!([
        {},
        record("deepest", 0),
        record("product", 1),
        record("line", 2),
        {"fields": [{"name": "order", "shape": 3}]},
        {},
        {"fields": [{"name": "data", "shape": 4}]},
    ]));
    assert!(
        text.contains("op(args: {}): {data: {order: {line: {product: object, a: any"),
        "{text}"
    );
}

#[test]
fn unions_that_hold_themselves_end() {
    let text = signature(json!([{}, {}, {"variants": vec![2; 20]}]));
    assert!(text.ends_with("): any"), "{text}");
}
