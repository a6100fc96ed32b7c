//! Checks that need no connector. `tests/cli/arguments.rs` has those that do.

use super::*;

fn checked(fields: Value, arguments: Value) -> Result<Value, String> {
    let checker = Checker::new(json!({"type": "object", "properties": fields})).unwrap();
    match checker.check(arguments.as_object().unwrap().clone()) {
        Ok(arguments) => Ok(arguments.into()),
        Err(failure) => Err(failure.message.clone()),
    }
}

#[test]
fn a_number_becomes_text_only_if_no_client_can_have_changed_it() {
    let fields = json!({"id": {"type": "string"}});
    let given = |id: &str| checked(fields.clone(), json!({"id": id.parse::<Value>().unwrap()}));
    assert_eq!(given("2003"), Ok(json!({"id": "2003"})));
    for changed in ["1717000000.0001", "1790000000000000000"] {
        assert!(given(changed).unwrap_err().contains("in quotes"));
    }
}

#[test]
fn a_fault_in_a_union_is_that_of_the_variant_whose_tag_is_given() {
    let variant = |tag: &str, field: &str| {
        let fields = json!({"via": {"enum": [tag]}, field: {"type": "integer"}});
        json!({"type": "object", "properties": fields, "required": [field]})
    };
    let fields = json!({"leg": {"anyOf": [variant("road", "axles"), variant("sea", "berth")]}});
    assert_eq!(
        checked(fields, json!({"leg": {"via": "sea"}})).unwrap_err(),
        "`leg`: \"berth\" is a required property"
    );
}

#[test]
fn an_enormous_number_is_refused_before_any_arithmetic() {
    let fields = json!({"n": {"type": "number", "multipleOf": 0.01}});
    let enormous: Value = "1e999999999".parse().unwrap();
    assert_eq!(
        checked(fields, json!({"n": enormous})).unwrap_err(),
        "`n`: a number may have 1000 digits"
    );
}
