//! What `diff` says of a new version, and which updates need a person.

use crate::support::*;

/// What `diff` prints for two specs under one connector.yaml, and its exit code.
fn diff(old: &Value, new: &Value, more: &str) -> (String, i32) {
    let machine = Machine::new();
    machine.add(old, more);
    machine.connector(new, more);
    let ran = machine.run(&["diff", "api"]);
    (ran.out, ran.code)
}

fn stock(size: Value, amount: Value) -> Value {
    let parameters = json!([parameter("size", "query", size)]);
    let responses = gives(object(json!({"amount": amount})));
    one(
        "get",
        "/stock",
        json!({"parameters": parameters, "responses": responses}),
    )
}

#[test]
fn a_null_or_another_kind_of_number_breaks_nothing() {
    let old = stock(json!({"type": "number"}), integer());
    let new = stock(integer(), json!({"type": "number", "nullable": true}));
    let expected = "changed  op: argument `size` was number and is now integer\n\
        changed  op: result field `amount` was integer and is now number or null\n";
    assert_eq!(diff(&old, &new, ""), (expected.to_owned(), 0));

    let (said, code) = diff(&old, &stock(json!({"type": "number"}), text()), "");
    assert_eq!(
        said,
        "breaking op: result field `amount` was integer and is now string\n"
    );
    assert_eq!(code, 1);
}

#[test]
fn a_login_that_moves_to_another_origin_needs_yes() {
    let connector = |first: &str| {
        let form = json!({"password": "{{secret.password}}"});
        let requests = json!([{"url": first, "form": form}, {"url": "/second", "form": form}]);
        let login =
            json!({"type": "custom", "ask": ["password"], "cookies": true, "request": requests});
        format!("endpoints: ['/*', 'https://files.test/*']\nauth: {{form: {login}}}")
    };
    let machine = Machine::new();
    machine.add(&shop(), &connector("/first"));
    for origin in ["https://other.test", "https://files.test"] {
        machine.connector(&shop(), &connector(&format!("{origin}/first")));
        machine
            .run(&["connector", "update", "api"])
            .fails_saying(&[&format!("reaches {origin}"), "--yes"]);
    }
}

#[test]
fn a_change_in_what_a_script_calls_is_a_change_of_its_tool() {
    let tool = "tools: {count: {uses: {stock: op}, script: 'return api.stock({})'}}";
    let old = stock(list(text()), integer());
    let mut new = old.clone();
    let size = &mut new["paths"]["/stock"]["get"]["parameters"][0];
    size["required"] = true.into();
    size["explode"] = false.into();
    let expected = "breaking count: in `api.stock`, argument `size` is now required\n\
        changed  count: in `api.stock`, the request that it sends changed\n";
    assert_eq!(diff(&old, &new, tool), (expected.to_owned(), 1));
}
