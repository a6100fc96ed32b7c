//! Arguments as models write them, and the request that each becomes.

use crate::support::{
    one_operation::{refusal, requiring, sent, shown, taking, with_parameters},
    *,
};

#[test]
fn null_means_unset_except_where_it_could_mean_clear() {
    let schema =
        object(json!({"limit": integer(), "lines": list(object(json!({"note": text()})))}));
    let given = json!({"limit": null, "lines": [{"note": null}]});
    assert_eq!(
        sent(&taking("post", schema.clone()), given.clone()).json(),
        json!({"lines": [{}]})
    );
    for method in ["patch", "put"] {
        let message = refusal(&taking(method, schema.clone()), given.clone());
        assert!(message.contains("null cannot clear it"), "{message}");
    }
}

#[test]
fn a_blank_parameter_is_left_out_unless_it_is_a_value_or_guards_a_deletion() {
    let parameters = json!([
        parameter("q", "query", text()),
        parameter("owner", "query", integer()),
        parameter("state", "query", json!({"enum": ["open"]})),
        parameter(
            "since",
            "query",
            json!({"type": "string", "format": "date"})
        ),
    ]);
    let blanks = json!({"q": "", "owner": "", "state": "", "since": ""});
    let reading = with_parameters("get", "/x", parameters.clone());
    assert_eq!(sent(&reading, blanks.clone()).target, "/x?q=");
    assert!(refusal(&with_parameters("delete", "/x", parameters), blanks).contains("`q`"));
}

#[test]
fn a_required_input_takes_its_default_but_a_write_never_picks_its_record_so() {
    let defaulted = |name, place| {
        let mut declared = parameter(name, place, json!({"type": "string", "default": "1"}));
        declared["required"] = true.into();
        declared
    };
    let parameters = json!([defaulted("id", "path"), defaulted("api-version", "query")]);
    let deleting = with_parameters("delete", "/x/{id}", parameters);
    assert_eq!(shown(&deleting, &[])["required"], json!(["id"]));
    assert_eq!(
        sent(&deleting, json!({"id": 7})).target,
        "/x/7?api-version=1"
    );
    assert!(refusal(&deleting, json!({})).contains("\"id\" is a required"));
}

#[test]
fn a_placeholder_is_no_default() {
    for placeholder in ["{{tenant}}", "<string>"] {
        let schema = json!({"type": "string", "default": placeholder});
        let parameters = json!([parameter("tenant", "path", schema)]);
        let spec = with_parameters("get", "/{tenant}/orders", parameters);
        assert_eq!(shown(&spec, &[])["required"], json!(["tenant"]));
        assert!(refusal(&spec, json!({})).contains("\"tenant\" is a required"));
    }
}

#[test]
fn a_write_gets_a_default_only_where_there_is_no_other_choice() {
    let with_unit = |unit: Value| requiring(object(json!({"unit": unit})), &["unit"]);
    let only = with_unit(json!({"enum": ["kg"], "default": "kg"}));
    let nested = requiring(object(json!({"line": only})), &["line"]);
    assert_eq!(
        sent(&taking("post", nested), json!({"line": {}})).json(),
        json!({"line": {"unit": "kg"}})
    );
    for method in ["post", "patch"] {
        let any = with_unit(json!({"type": "string", "default": "kg"}));
        assert!(refusal(&taking(method, any), json!({})).contains("unit"));
    }
}

#[test]
fn a_default_is_shown_as_optional_only_where_it_is_filled_in() {
    let unit = json!({"type": "string", "default": "kg"});
    let line = requiring(object(json!({"unit": unit})), &["unit"]);
    let fields = json!({
        "unit": unit,
        "lines": {"type": "array", "items": line},
        "either": {"oneOf": [line, requiring(object(json!({"size": unit})), &["size"])]},
    });
    let schema = requiring(object(fields), &["unit"]);
    for (method, needed) in [("get", Value::Null), ("post", json!(["unit"]))] {
        let shown = shown(&taking(method, schema.clone()), &[]);
        assert_eq!(shown["required"], needed);
        let fields = &shown["properties"];
        assert_eq!(fields["lines"]["items"]["required"], needed);
        assert_eq!(fields["either"]["anyOf"][0]["required"], json!(["unit"]));
    }
}

#[test]
fn a_put_takes_back_what_was_read() {
    let read_only = json!({"type": "integer", "readOnly": true});
    let schema = object(json!({"name": text(), "version": read_only, "createdAt": read_only}));
    let spec = taking("put", schema.clone());
    let fields = shown(&spec, &[])["properties"].take();
    assert!(fields["version"].is_object() && fields["createdAt"].is_null());
    let record = json!({"name": "n", "version": 3, "createdAt": 1});
    assert_eq!(sent(&spec, record.clone()).json(), record);
    assert!(refusal(&taking("post", schema), record).contains("no argument `version`"));
}

#[test]
fn a_body_that_does_not_say_it_is_required_is_treated_as_its_server_does() {
    let unstated = |schema| {
        let content = json!({"application/json": {"schema": schema}});
        one("post", "/x", json!({"requestBody": {"content": content}}))
    };
    let fields = object(json!({"title": text(), "note": text()}));
    assert_eq!(sent(&unstated(fields.clone()), json!({})).text(), "{}");

    let mut spec = unstated(requiring(fields, &["title"]));
    assert_eq!(shown(&spec, &[])["required"], json!(["title"]));
    assert_eq!(sent(&spec, json!({})).text(), "");
    assert!(refusal(&spec, json!({"note": "n"})).contains("needs `title`"));
    spec["paths"]["/x"]["post"]["requestBody"]["required"] = false.into();
    assert_eq!(shown(&spec, &[]).get("required"), None);
}

#[test]
fn a_google_path_takes_its_name() {
    let name = json!([parameter("name", "path", text())]);
    let spec = with_parameters("get", "/v1/{name=sites/*/keyRings/*}", name);
    assert_eq!(shown(&spec, &[])["required"], json!(["name"]));
    let request = sent(&spec, json!({"name": "sites/1/keyRings/a b"}));
    assert_eq!(request.target, "/v1/sites/1/keyRings/a%20b");
}

#[test]
fn a_file_part_is_found_by_its_encoding_or_inside_a_union() {
    let binary = json!({"type": "string", "format": "binary"});
    let union = json!({"oneOf": [object(json!({"scan": binary})), object(json!({"url": text()}))]});
    let in_union = one(
        "post",
        "/x",
        json!({"requestBody": body("multipart/form-data", union)}),
    );
    let mut empty = body("multipart/form-data", object(json!({"scan": {}})));
    empty["content"]["multipart/form-data"]["encoding"] =
        json!({"scan": {"contentType": "image/*"}});
    let by_encoding = one("post", "/x", json!({"requestBody": empty}));
    for request in [
        sent(&in_union, json!({"body": {"scan": "aGk="}})),
        sent(&by_encoding, json!({"scan": "aGk="})),
    ] {
        let parts = request.text();
        assert!(
            parts.contains("name=\"scan\"; filename=") && parts.contains("\r\n\r\nhi\r\n"),
            "{parts}"
        );
    }
}

#[test]
fn a_base64_field_takes_a_permitted_path() {
    let content = json!({"type": "string", "description": "Must be base64 encoded"});
    let machine = Machine::new();
    let source = machine.connector(&taking("post", object(json!({"content": content}))), "");
    machine.write("outbox/a.txt", "hi");
    let given = json!({"content": {"path": "a.txt"}});
    machine
        .call(source, "op", given.clone())
        .error("VALIDATION_ERROR");
    machine
        .call_with(source, "op", given, &["--files", "outbox"])
        .ok();
    assert_eq!(machine.api.only().json(), json!({"content": "aGk="}));
}

#[test]
fn a_time_is_converted_even_where_the_schema_is_cut() {
    let mut schema = json!({"type": "string", "x-tenon-sent-as": "epoch-millis"});
    let mut given = json!("2027-01-31T12:00:00Z");
    for _ in 0..30 {
        schema = object(json!({"a": schema}));
        given = json!({"a": given});
    }
    let request = sent(&taking("post", schema), given).json();
    assert_eq!(
        request.pointer(&"/a".repeat(30)).unwrap(),
        1_801_396_800_000_i64
    );
}

#[test]
fn unique_items_are_told_apart_by_every_digit_and_not_by_the_order_of_keys() {
    let spec = taking(
        "post",
        object(json!({"rows": {"type": "array", "uniqueItems": true}})),
    );
    let distinct = json!({"rows": [{"id": u64::MAX}, {"id": u64::MAX - 1}]});
    assert_eq!(sent(&spec, distinct.clone()).json(), distinct);
    assert_eq!(
        refusal(
            &spec,
            json!({"rows": [{"a": 1, "b": 2}, 5, {"b": 2, "a": 1}]})
        ),
        "`rows`: items must be unique, and 0 and 2 are the same"
    );
}

#[test]
fn loose_validation_sends_what_the_spec_refuses_but_no_unknown_argument() {
    let schema = requiring(object(json!({"icon": text(), "n": text()})), &["icon"]);
    let machine = Machine::new();
    let source = machine.connector(&taking("post", schema), "validation: loose");
    for wrong in [json!({}), json!({"icon": "x", "other": 1})] {
        machine.call(source, "op", wrong).error("VALIDATION_ERROR");
    }
    let given = json!({"icon": {"emoji": "x"}, "n": 5});
    machine.call(source, "op", given.clone()).ok();
    assert_eq!(machine.api.only().json(), given);
}

#[test]
fn a_required_accept_is_sent_with_its_default() {
    let version = "application/vnd.stock+json;v=2";
    let mut accept = parameter("Accept", "header", json!({"default": version}));
    accept["required"] = true.into();
    let spec = with_parameters("get", "/x", json!([accept]));
    assert_eq!(sent(&spec, json!({})).header("accept"), version);
}

#[test]
fn swagger_offers_the_formats_of_a_reply_that_has_no_schema() {
    let operation = json!({
        "operationId": "op",
        "produces": ["application/pdf", "text/csv"],
        "responses": {"200": {"description": "The report"}},
    });
    let spec = json!({"swagger": "2.0", "paths": {"/x": {"get": operation}}});
    let formats = &shown(&spec, &[])["properties"]["Accept"]["enum"];
    assert_eq!(*formats, json!(["application/pdf", "text/csv"]));
    let request = sent(&spec, json!({"Accept": "text/csv"}));
    assert_eq!(request.header("accept"), "text/csv");
}

#[test]
fn a_sessions_cookie_and_a_csrf_token_are_no_arguments() {
    let parameters = json!([
        parameter("shop_session", "cookie", text()),
        parameter("X-XSRF-TOKEN", "header", text()),
        parameter("theme", "cookie", text()),
    ]);
    let offered = shown(&with_parameters("post", "/x", parameters), &[]);
    assert_eq!(offered["properties"], json!({"theme": text()}));
}
