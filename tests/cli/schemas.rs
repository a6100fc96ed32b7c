//! What the model is told of a spec, and what no client may be shown.

use crate::support::{
    one_operation::{reference, refusal, requiring, sent, shown, taking},
    *,
};

fn payments(schema: Value) -> Value {
    let mapping = json!({"by_card": "#/components/schemas/Card", "by_bank": "Bank"});
    let mut payment = requiring(object(json!({"kind": text()})), &["kind"]);
    payment["discriminator"] = json!({"propertyName": "kind", "mapping": mapping});
    let child = |fields| json!({"allOf": [reference("Payment"), object(fields)]});
    let mut spec = taking("post", schema);
    spec["components"]["schemas"] = json!({
        "Payment": payment,
        "Card": child(json!({"lastFour": integer()})),
        "Bank": child(json!({"iban": text()})),
    });
    spec
}

#[test]
fn a_parent_in_a_list_is_a_union_of_its_tagged_subtypes() {
    let spec = payments(object(json!({"payments": list(reference("Payment"))})));
    let payment = &shown(&spec, &[])["properties"]["payments"]["items"];
    assert_eq!(
        payment["anyOf"][0]["properties"],
        json!({"kind": {"type": "string", "enum": ["by_card"]}, "lastFour": integer()})
    );
    assert_eq!(
        payment["anyOf"][1]["properties"]["kind"]["enum"][0],
        "by_bank"
    );
    let given = json!({"payments": [{"kind": "by_card", "lastFour": "4242"}, {"kind": "cash"}]});
    assert_eq!(
        sent(&spec, given).json(),
        json!({"payments": [{"kind": "by_card", "lastFour": 4242}, {"kind": "cash"}]})
    );
}

#[test]
fn a_parent_as_the_body_keeps_its_arguments_and_gains_its_subtypes_fields() {
    let fields = shown(&payments(reference("Payment")), &[])["properties"].take();
    assert_eq!(fields["kind"]["examples"], json!(["by_card", "by_bank"]));
    assert_eq!(
        fields["iban"]["description"],
        "Only when `kind` is by_bank."
    );
    let card = shown(&payments(reference("Card")), &[]);
    assert_eq!(card["properties"]["kind"]["enum"], json!(["by_card"]));
}

#[test]
fn swagger_names_a_subtype_after_its_schema() {
    let pet = json!({"$ref": "#/definitions/Pet"});
    let parameters = [parameter("body", "body", object(json!({"pet": pet})))];
    let spec = json!({
        "swagger": "2.0",
        "paths": {"/x": {"post": {"operationId": "op", "parameters": parameters}}},
        "definitions": {
            "Pet": {"discriminator": "kind", "properties": {"kind": text()}},
            "Cat": {"allOf": [pet, object(json!({"lives": integer()}))]},
        },
    });
    assert_eq!(
        shown(&spec, &[])["properties"]["pet"]["anyOf"][0]["properties"],
        json!({"kind": {"type": "string", "enum": ["Cat"]}, "lives": integer()})
    );
}

#[test]
fn an_enum_says_what_its_values_mean_after_both_descriptions() {
    let state = json!({"description": "Only these", "allOf": [reference("State")]});
    let size = json!({"oneOf": [{"const": 1, "title": "Small"}, {"const": 2, "title": "Large"}]});
    let mut spec = taking("post", object(json!({"state": state, "size": size})));
    spec["components"]["schemas"]["State"] = json!({
        "description": "An order's state", "enum": [10, 20], "x-enum-varnames": ["Unpaid", "Shipped"],
    });
    let fields = shown(&spec, &[])["properties"].take();
    assert_eq!(
        fields["state"]["description"],
        "Only these. An order's state. 10 = Unpaid; 20 = Shipped"
    );
    assert_eq!(
        fields["size"],
        json!({"type": "integer", "description": "1 = Small; 2 = Large", "enum": [1, 2]})
    );
}

#[test]
fn every_part_of_an_all_of_narrows_the_others() {
    let parent =
        json!({"kind": {"enum": ["quote", "refund"]}, "n": {"type": "number", "maximum": 9}});
    let child = json!({"kind": {"enum": ["refund"]}, "n": {"type": "integer", "maximum": 3}});
    let spec = taking("post", json!({"allOf": [object(parent), object(child)]}));
    assert_eq!(
        shown(&spec, &[])["properties"],
        json!({"kind": {"type": "string", "enum": ["refund"]}, "n": {"type": "integer", "maximum": 3}})
    );
}

#[test]
fn a_long_all_of_chain_keeps_its_first_field() {
    let mut spec = taking("post", reference("S1000"));
    let schemas = &mut spec["components"]["schemas"];
    schemas["S0"] = object(json!({"first": integer()}));
    for link in 1..=1000 {
        schemas[format!("S{link}")] = json!({"allOf": [reference(&format!("S{}", link - 1))]});
    }
    assert_eq!(
        sent(&spec, json!({"first": "1"})).json(),
        json!({"first": 1})
    );
}

#[test]
fn a_tuple_shows_its_members_in_order() {
    let members = [json!({"type": "string", "title": "Bin"}), integer()];
    let pair = json!({"type": "array", "prefixItems": members, "items": false});
    let stock =
        shown(&taking("post", object(json!({"stock": pair}))), &[])["properties"]["stock"].take();
    assert_eq!(
        stock["description"],
        "In this order: [Bin: string, integer]."
    );
    assert_eq!(stock["items"], json!({"anyOf": [text(), integer()]}));
}

#[test]
fn a_list_of_items_with_no_type_is_not_taken_for_a_tuple() {
    let channel = json!({"items": [object(json!({"id": text()})), {"type": "null"}]});
    let spec = taking("post", object(json!({"channel": channel})));
    assert_eq!(shown(&spec, &[])["properties"]["channel"], json!({}));
}

#[test]
fn a_reference_is_read_against_the_nearest_id() {
    let mut order = object(json!({"line": {"$ref": "#/$defs/Line"}, "to": {"$ref": "address"}}));
    order["$id"] = "https://schemas.test/order".into();
    order["$defs"] = json!({"Line": integer()});
    let mut spec = taking("post", order);
    spec["components"]["schemas"]["A"] =
        json!({"$id": "https://schemas.test/address", "type": "string"});
    assert_eq!(
        shown(&spec, &[])["properties"],
        json!({"line": integer(), "to": text()})
    );
}

#[test]
fn a_long_id_may_be_text_and_is_sent_as_a_number() {
    let long = json!({"type": "integer", "format": "int64", "maximum": i64::MAX});
    let spec = taking("post", object(json!({"id": long})));
    assert_eq!(
        shown(&spec, &[])["properties"]["id"],
        json!({"type": ["integer", "string"], "format": "int64"})
    );
    let request = sent(&spec, json!({"id": "1790000000000000001"}));
    assert_eq!(request.text(), r#"{"id":1790000000000000001}"#);
    assert!(refusal(&spec, json!({"id": "soon"})).starts_with("`id`"));
}

#[test]
fn a_reply_format_is_offered_only_if_it_holds_something_else() {
    let mut spec = one("get", "/x", json!({"responses": gives(text())}));
    let offer = |spec: &mut Value, media_type: &str| {
        spec["paths"]["/x"]["get"]["responses"]["200"]["content"][media_type] =
            json!({"schema": text()});
    };
    offer(&mut spec, "application/xml");
    assert_eq!(shown(&spec, &[])["properties"], json!({}));
    offer(&mut spec, "text/csv");
    assert_eq!(
        shown(&spec, &[])["properties"]["Accept"]["enum"],
        json!(["application/json", "text/csv"])
    );
    assert_eq!(
        sent(&spec, json!({"Accept": "text/csv"})).header("accept"),
        "text/csv"
    );
}

#[test]
fn an_error_schema_is_never_the_result() {
    let failure = gives(object(json!({"reason": text()})))["200"].take();
    let responses = json!({"204": {"description": "gone"}, "default": failure});
    let machine = Machine::new();
    let source = machine.connector(&one("delete", "/x", json!({"responses": responses})), "");
    let mut server = machine.serve(&[source, "--tools", "search"]);
    let described = server.ask("describe_tool", json!({"name": "op"}));
    assert_eq!(described["operation"], "DELETE /x");
    assert_eq!(described.get("result"), None);
}

#[test]
fn a_path_is_offered_only_with_a_folder() {
    let file = json!({"type": "string", "format": "binary"});
    let spec = one("put", "/x", json!({"requestBody": body("image/png", file)}));
    assert!(!shown(&spec, &[]).to_string().contains("path"));
    assert_eq!(
        shown(&spec, &["--files", "."])["properties"]["body"]["anyOf"][1]["properties"]["path"],
        text()
    );
}
