//! The bytes that values become, with no connector or server around them.

use indexmap::IndexMap;
use serde_json::json;
use tenon_bundle::FormField;

use super::*;

fn built(plan: &HttpRequest, server: &str, values: &[(&str, Value)]) -> Result<Outgoing, Failure> {
    let mut inputs = Inputs::default();
    for (target, value) in values {
        inputs.set(&target.parse().unwrap(), value.clone());
    }
    build(plan, &server.parse().unwrap(), &inputs, &Uploads::default())
}

fn get(parameter: Parameter) -> HttpRequest {
    HttpRequest {
        method: "GET".to_owned(),
        path: "/x".to_owned(),
        parameters: vec![parameter],
        ..HttpRequest::default()
    }
}

fn body_of(media_type: &str, format: BodyFormat, value: Value) -> Result<Vec<u8>, String> {
    let plan = HttpRequest {
        method: "POST".to_owned(),
        body: Some(Body {
            media_type: media_type.to_owned(),
            format,
            required: true,
        }),
        ..HttpRequest::default()
    };
    match built(&plan, "http://api.test", &[("body", value)]) {
        Ok(request) => Ok(request.body.unwrap().to_vec()),
        Err(failure) => Err(failure.message.clone()),
    }
}

fn upload(value: Value) -> Result<Vec<u8>, String> {
    body_of("application/octet-stream", BodyFormat::Bytes, value)
}

#[test]
fn reserved_characters_and_escapes_pass_but_cannot_end_the_value() {
    let mut parameter = Parameter::new(Location::Query, "q");
    parameter.allow_reserved = true;
    let values = [("query.q", json!("a/b:c%2F 5%&x#y"))];
    let request = built(&get(parameter), "http://api.test", &values).unwrap();
    assert_eq!(request.url.query(), Some("q=a/b:c%2F%205%25%26x%23y"));
}

#[test]
fn a_default_gives_way_to_a_value_and_to_the_base_url() {
    let mut parameter = Parameter::new(Location::Query, "sap-client");
    parameter.default = Some("200".to_owned());
    let plan = get(parameter);
    let query = |server, values| {
        built(&plan, server, values)
            .unwrap()
            .url
            .query()
            .unwrap()
            .to_owned()
    };
    let given = [("query.sap-client", json!(300))];
    assert_eq!(query("http://api.test", &[]), "sap-client=200");
    assert_eq!(query("http://api.test", &given), "sap-client=300");
    assert_eq!(
        query("http://api.test?sap-client=100", &[]),
        "sap-client=100"
    );
}

#[test]
fn text_is_written_in_the_charset_that_the_request_names() {
    let form = BodyFormat::Form(IndexMap::new());
    let media_type = "application/x-www-form-urlencoded; charset=GBK";
    assert_eq!(
        body_of(media_type, form, json!({"a": "单 1", "b": "&"})).unwrap(),
        b"a=%B5%A5%201&b=%26"
    );
    assert_eq!(
        body_of("text/plain; charset=UTF-16", BodyFormat::Text, json!("é")).unwrap(),
        [0xFF, 0xFE, 0xE9, 0]
    );
}

#[test]
fn a_character_that_the_charset_lacks_is_escaped_or_refused() {
    assert_eq!(
        body_of(
            "application/json; charset=latin1",
            BodyFormat::Json,
            json!("é单")
        )
        .unwrap(),
        b"\"\xE9\\u5355\""
    );
    assert_eq!(
        body_of("text/plain; charset=latin1", BodyFormat::Text, json!("é单")).unwrap_err(),
        "the API takes text in windows-1252, which has no `单`"
    );
}

#[test]
fn only_strict_base64_is_decoded() {
    let wrapped = format!("{}\nYQ==\n", "YWJj".repeat(19));
    for (given, expected) in [
        (json!("aGk="), "hi".to_owned()),
        (json!(wrapped), "abc".repeat(19) + "a"),
        (
            json!("Call the supplier today"),
            "Call the supplier today".to_owned(),
        ),
        (json!("hello"), "hello".to_owned()),
        (json!("milk\neggs\n"), "milk\neggs\n".to_owned()),
        (json!({"text": "Test"}), "Test".to_owned()),
        (json!("{\"text\": \"Test\"}"), "Test".to_owned()),
        (json!({"base64": "aGk"}), "hi".to_owned()),
    ] {
        assert_eq!(upload(given).unwrap(), expected.as_bytes());
    }
}

#[test]
fn a_name_or_damaged_base64_is_not_uploaded_as_text() {
    assert!(
        upload(json!("/home/ana/report.pdf"))
            .unwrap_err()
            .contains("name or address")
    );
    assert!(
        upload(json!("A".repeat(201)))
            .unwrap_err()
            .contains("not valid base64")
    );
}

#[test]
fn a_part_that_takes_a_file_or_a_url_gets_each_as_it_is() {
    let field = FormField {
        file: true,
        or_plain: true,
        ..FormField::default()
    };
    let format = BodyFormat::Multipart(IndexMap::from([("photo".to_owned(), field)]));
    let sent = |photo: &str| {
        let bytes = body_of(
            "multipart/form-data",
            format.clone(),
            json!({"photo": photo}),
        );
        String::from_utf8(bytes.unwrap()).unwrap()
    };
    assert!(sent("https://x.test/a.png").contains("\"photo\"\r\n\r\nhttps://x.test/a.png\r\n"));
    assert!(sent("aGk=").contains("filename=\"photo.bin\""));
}
