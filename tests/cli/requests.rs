//! The exact request that reaches the API, for each style, body type and way of passing a value.

use crate::{
    support::one_operation::{refusal, sent},
    support::*,
};

fn posting(media_type: &str, schema: Value) -> Value {
    one(
        "post",
        "/x",
        json!({"requestBody": body(media_type, schema)}),
    )
}

#[test]
fn every_style_explode_and_type() {
    let values = [
        json!("a b"),
        json!(["x,1", "y"]),
        json!({"k": "v/1", "n": 2}),
    ];
    let table = [
        (
            "path",
            "simple",
            false,
            ["/a%20b", "/x%2C1,y", "/k,v%2F1,n,2"],
        ),
        (
            "path",
            "simple",
            true,
            ["/a%20b", "/x%2C1,y", "/k=v%2F1,n=2"],
        ),
        (
            "path",
            "label",
            false,
            ["/.a%20b", "/.x%2C1,y", "/.k,v%2F1,n,2"],
        ),
        (
            "path",
            "label",
            true,
            ["/.a%20b", "/.x%2C1.y", "/.k=v%2F1.n=2"],
        ),
        (
            "path",
            "matrix",
            false,
            ["/;p=a%20b", "/;p=x%2C1,y", "/;p=k,v%2F1,n,2"],
        ),
        (
            "path",
            "matrix",
            true,
            ["/;p=a%20b", "/;p=x%2C1;p=y", "/;k=v%2F1;n=2"],
        ),
        (
            "query",
            "form",
            false,
            ["/?p=a%20b", "/?p=x%2C1,y", "/?p=k,v%2F1,n,2"],
        ),
        (
            "query",
            "form",
            true,
            ["/?p=a%20b", "/?p=x%2C1&p=y", "/?k=v%2F1&n=2"],
        ),
        (
            "query",
            "spaceDelimited",
            false,
            ["/?p=a%20b", "/?p=x%2C1%20y", "/?p=k%20v%2F1%20n%202"],
        ),
        (
            "query",
            "pipeDelimited",
            false,
            ["/?p=a%20b", "/?p=x%2C1%7Cy", "/?p=k%7Cv%2F1%7Cn%7C2"],
        ),
        (
            "query",
            "deepObject",
            true,
            [
                "/?p=a%20b",
                "/?p%5B0%5D=x%2C1&p%5B1%5D=y",
                "/?p%5Bk%5D=v%2F1&p%5Bn%5D=2",
            ],
        ),
        ("header", "simple", false, ["a b", "x,1,y", "k,v/1,n,2"]),
        ("header", "simple", true, ["a b", "x,1,y", "k=v/1,n=2"]),
        (
            "cookie",
            "form",
            false,
            ["p=a%20b", "p=x%2C1,y", "p=k,v/1,n,2"],
        ),
        (
            "cookie",
            "form",
            true,
            ["p=a%20b", "p=x%2C1; p=y", "k=v/1; n=2"],
        ),
    ];
    for (place, style, explode, expected) in table {
        let declared = json!({"name": "p", "in": place, "required": true, "style": style, "explode": explode, "schema": {}});
        let machine = Machine::new();
        let mut server = machine.serve(&[machine.connector(
            &one(
                "get",
                if place == "path" { "/{p}" } else { "/" },
                json!({"parameters": [declared]}),
            ),
            "",
        )]);
        for (value, expected) in values.iter().zip(expected) {
            server.call("op", json!({"p": value}));
            let request = machine.api.last();
            let found = match place {
                "header" => request.header("p"),
                "cookie" => request.header("cookie"),
                _ => &request.target,
            };
            assert_eq!(found, expected, "{place} {style} {explode}");
        }
    }
}

#[test]
fn swagger_collection_formats() {
    for (format, expected) in [
        ("csv", "t=a,b"),
        ("ssv", "t=a%20b"),
        ("tsv", "t=a%09b"),
        ("pipes", "t=a%7Cb"),
        ("multi", "t=a&t=b"),
    ] {
        let tags = json!({"name": "t", "in": "query", "type": "array", "items": text(), "collectionFormat": format});
        let spec = json!({"swagger": "2.0", "paths": {"/x": {"get": {"operationId": "op", "parameters": [tags]}}}});
        assert_eq!(
            sent(&spec, json!({"t": ["a", "b"]})).target,
            format!("/x?{expected}")
        );
    }
}

#[test]
fn a_path_value_cannot_change_the_route() {
    let spec = one(
        "get",
        "/files/{name}/meta",
        json!({"parameters": [parameter("name", "path", text())]}),
    );
    assert_eq!(
        sent(&spec, json!({"name": "a/b?c#d\\%2e"})).target,
        "/files/a%2Fb%3Fc%23d%5C%252e/meta"
    );
    for value in ["", ".", ".."] {
        assert!(refusal(&spec, json!({"name": value})).contains("path value"));
    }
    let machine = Machine::new();
    let source = machine.connector(
        &spec,
        "tools: {op: {operation: op, input_mapping: {name: {to: path.name, multi_segment: true}}}}",
    );
    machine
        .call(source, "op", json!({"name": "a/../../admin"}))
        .error("VALIDATION_ERROR");
    machine
        .call(source, "op", json!({"name": "docs/a b.md"}))
        .ok();
    assert_eq!(machine.api.only().target, "/files/docs/a%20b.md/meta");
}

#[test]
fn a_query_inside_the_path_is_kept() {
    let spec = one(
        "get",
        "/rpc?action=list&id={id}",
        json!({"parameters": [parameter("id", "path", text()), parameter("q", "query", text())]}),
    );
    assert_eq!(
        sent(&spec, json!({"id": "1&x=2", "q": "z"})).target,
        "/rpc?action=list&id=1%26x%3D2&q=z"
    );
}

#[test]
fn values_are_read_leniently_and_sent_in_their_type() {
    let fields = json!({"n": integer(), "big": integer(), "whole": integer(), "on": {"type": "boolean"}, "inner": object(json!({"m": integer()})), "code": text()});
    let arguments = json!({"n": "10", "big": "12345678901234567890", "whole": 3.0, "on": "true", "inner": "{\"m\": \"2\"}", "code": "007"});
    let expected =
        r#"{"n":10,"big":12345678901234567890,"whole":3,"on":true,"inner":{"m":2},"code":"007"}"#;
    assert_eq!(
        sent(&posting("application/json", object(fields)), arguments).text(),
        expected
    );
}

#[test]
fn wrong_arguments_are_refused_with_the_fix() {
    let mut spec = posting(
        "application/json",
        object(json!({"quantity": integer(), "code": text(), "unit": {"enum": ["kg", "t"]}})),
    );
    spec["paths"]["/x"]["post"]["parameters"] = json!([parameter("X-Note", "header", text())]);
    assert!(refusal(&spec, json!({"quantty": 1})).contains("did you mean `quantity`"));
    assert!(refusal(&spec, json!({"code": 7.5})).contains("in quotes"));
    assert!(refusal(&spec, json!({"unit": "lb"})).contains("kg"));
    assert!(refusal(&spec, json!({"X-Note": "a\r\nX-Admin: 1"})).contains("line break"));
}

#[test]
fn null_differs_from_absent_in_a_body_only() {
    let mut spec = posting(
        "application/json",
        object(json!({"note": {"type": "string", "nullable": true}, "id": text()})),
    );
    spec["paths"]["/x"]["post"]["parameters"] = json!([parameter("id", "query", text())]);
    let request = sent(&spec, json!({"note": null, "id": null, "body_id": "B"}));
    assert_eq!(
        (request.target.as_str(), request.json()),
        ("/x", json!({"note": null, "id": "B"}))
    );
}

#[test]
fn a_post_without_a_body_says_so() {
    assert_eq!(
        sent(&one("post", "/x", json!({})), json!({})).header("content-length"),
        "0"
    );
}

#[test]
fn forms_text_and_xml() {
    let form = posting(
        "application/x-www-form-urlencoded",
        object(json!({"a": text(), "ids": list(integer()), "meta": object(json!({"k": text()}))})),
    );
    assert_eq!(
        sent(
            &form,
            json!({"a": "x&y=1", "ids": [1, 2], "meta": {"k": "v"}})
        )
        .text(),
        "a=x%26y%3D1&ids=1&ids=2&meta=%7B%22k%22%3A%22v%22%7D"
    );
    assert_eq!(
        sent(
            &posting("text/plain; charset=GBK", text()),
            json!({"body": "单"})
        )
        .body,
        [0xb5, 0xa5]
    );

    let tags = json!({"type": "array", "xml": {"wrapped": true}, "items": {"type": "string", "xml": {"name": "tag"}}});
    let mut order = object(
        json!({"id": {"type": "integer", "xml": {"attribute": true}}, "note": text(), "tags": tags}),
    );
    order["xml"] = json!({"name": "Order"});
    let request = sent(
        &posting("application/xml", order),
        json!({"tags": ["a"], "note": "</note>&", "id": 7}),
    );
    assert_eq!(
        request.text(),
        r#"<Order id="7"><note>&lt;/note&gt;&amp;</note><tags><tag>a</tag></tags></Order>"#
    );
}

#[test]
fn files_come_as_base64_a_data_url_or_a_permitted_path() {
    let machine = Machine::new();
    let source = machine.connector(
        &posting(
            "multipart/form-data",
            object(json!({"file": {"type": "string", "format": "binary"}, "note": text()})),
        ),
        "",
    );
    machine.write("outbox/报告.csv", "a,b");
    machine.write("private.txt", "private");
    let upload = |file: Value| {
        machine.call_with(
            source,
            "op",
            json!({"file": file, "note": "hi"}),
            &["--files", "outbox"],
        )
    };
    for (file, head) in [
        (
            json!({"base64": "YSxi"}),
            "filename=\"file.bin\"\r\nContent-Type: application/octet-stream",
        ),
        (
            json!("data:text/csv,a,b"),
            "filename=\"file.csv\"\r\nContent-Type: text/csv",
        ),
        (
            json!({"path": "报告.csv"}),
            "filename=\"报告.csv\"\r\nContent-Type: text/csv",
        ),
        (
            json!({"base64": "YSxi", "name": "a\"\r\n.csv"}),
            "filename=\"a%22%0D%0A.csv\"\r\nContent-Type: text/csv",
        ),
    ] {
        upload(file).ok();
        let sent = machine.api.last().text();
        assert!(
            sent.contains(&format!("{head}\r\n\r\na,b\r\n--"))
                && sent.contains("name=\"note\"\r\n\r\nhi\r\n"),
            "{sent}"
        );
    }
    upload(json!({"path": "../private.txt"})).error("VALIDATION_ERROR");
    assert_eq!(machine.api.requests().len(), 4);
}

#[test]
fn replies_keep_their_numbers_and_lose_their_padding() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::bytes(
            "text/html",
            "{ \"z\": 12345678901234567890123,\n \"a\": [1.10, \"x y\"] }",
        ),
        1 => Reply::bytes("application/json", r#"{"s": "\u5355", "n": 1.50}"#),
        _ => Reply::bytes("text/csv; charset=GBK", [0xb5, 0xa5, b',', b'1']),
    }));
    let source = machine.connector(&one("get", "/x", json!({})), "");
    for expected in [
        r#"{"z":12345678901234567890123,"a":[1.10,"x y"]}"#,
        r#"{"s":"单","n":1.50}"#,
        "单,1",
    ] {
        assert_eq!(
            machine.call(source, "op", json!({})).out.trim_end(),
            expected
        );
    }
}

#[test]
fn a_file_reply_is_a_resource_even_with_a_charset() {
    let machine = Machine::with(Api::start(|request| match request.index {
        0 => Reply::bytes("application/pdf;charset=UTF-8", [0xff, 0, 1]),
        _ => Reply::bytes("image/png", *b"\x89PNG\r\n\x1a\n"),
    }));
    let mut server = machine.serve(&[machine.connector(&one("get", "/x", json!({})), "")]);
    assert_eq!(
        server.call("op", json!({}))["content"][0]["resource"]["blob"],
        "/wAB"
    );
    assert_eq!(
        server.call("op", json!({}))["content"][0],
        json!({"type": "image", "data": "iVBORw0KGgo=", "mimeType": "image/png"})
    );
}

#[test]
fn uploads_as_java_generators_describe_them_are_multipart() {
    let binary = json!({"type": "string", "format": "binary"});
    let springfox = json!({"operationId": "op", "consumes": ["multipart/form-data"], "parameters": [parameter("file", "body", binary.clone())]});
    for spec in [
        one(
            "post",
            "/x",
            json!({"parameters": [parameter("file", "query", binary.clone())]}),
        ),
        json!({"swagger": "2.0", "paths": {"/x": {"post": springfox}}}),
        posting("multipart/form-data", binary),
    ] {
        let request = sent(&spec, json!({"file": "aGk="}));
        assert!(
            request.target == "/x" && request.header("content-type").contains("boundary="),
            "{request:?}"
        );
        assert!(
            request.text().contains("name=\"file\"; filename=")
                && request.text().contains("\r\n\r\nhi\r\n")
        );
    }
}

#[test]
fn fields_that_the_spec_only_implies_are_accepted_and_slips_are_not() {
    let mut pet = object(json!({"kind": text(), "id": {"type": "integer", "readOnly": true}}));
    pet["required"] = json!(["extra"]);
    assert_eq!(
        sent(
            &posting("application/json", pet.clone()),
            json!({"extra": 1})
        )
        .json(),
        json!({"extra": 1})
    );
    pet["discriminator"] = json!({"propertyName": "kind"});
    let mut spec = posting("application/json", pet);
    spec["paths"]["/x"]["post"]["parameters"] = json!([parameter("dryRun", "query", text())]);
    assert_eq!(
        sent(&spec, json!({"kind": "Cat", "lives": 9})).json(),
        json!({"kind": "Cat", "lives": 9})
    );
    assert!(
        refusal(&spec, json!({"dry_run": "1"})).contains("`dryRun`")
            && refusal(&spec, json!({"id": 1})).contains("no argument")
    );
}
