//! What survives when a schema is cut.

use super::*;

fn add(shapes: &mut Vec<Shape>, shape: Shape) -> ShapeId {
    shapes.push(shape);
    ShapeId(shapes.len() - 1)
}

fn numbered(prefix: &str, count: usize, shape: ShapeId) -> Vec<Field> {
    let field = |index| Field::optional(&format!("{prefix}{index}"), shape);
    (0..count).map(field).collect()
}

fn request_schema(mut shapes: Vec<Shape>, root: Shape) -> Value {
    let root = add(&mut shapes, root);
    let schema = Value::Object(json_schema(&shapes, root, Direction::Request));
    assert!(json_len(&schema) <= MAX_SCHEMA_BYTES);
    schema
}

#[test]
fn a_list_keeps_its_item_type_when_there_is_no_room_to_open_it() {
    let mut shapes = vec![Shape::of_type(Type::Integer)];
    let list = add(&mut shapes, Shape::array(Some(ShapeId(0))));
    let schema = request_schema(shapes, Shape::object(numbered("list", 170, list)));
    let last = &schema["properties"]["list169"];
    assert_eq!(last["description"], SIZE_MARK);
    assert_eq!(last["items"]["type"], "integer");
}

#[test]
fn referenced_records_are_cut_to_their_id_before_line_items_lose_a_field() {
    let text = ShapeId(0);
    let mut shapes = vec![Shape::of_type(Type::String)];
    let mut fields = Vec::new();
    for name in ["customer", "seller", "warehouse", "carrier"] {
        let mut own = numbered(name, 300, text);
        own.push(Field::optional("id", text));
        fields.push(Field {
            required: name == "customer",
            ..Field::optional(name, add(&mut shapes, Shape::object(own)))
        });
    }
    let line = add(&mut shapes, Shape::object(numbered("column", 40, text)));
    let lines = add(&mut shapes, Shape::array(Some(line)));
    fields.push(Field::optional("lines", lines));

    let schema = request_schema(shapes, Shape::object(fields));
    let line = &schema["properties"]["lines"]["items"];
    assert_eq!(line["properties"].as_object().unwrap().len(), 40);
    let carrier = &schema["properties"]["carrier"];
    assert_eq!(carrier["description"], SIZE_MARK);
    assert_eq!(carrier["properties"]["id"]["type"], "string");
}

#[test]
fn every_variant_keeps_its_tag() {
    let mut shapes = vec![Shape::of_type(Type::String)];
    let mut union = Shape::default();
    for index in 0..70 {
        let mut tag = Shape::of_type(Type::String);
        tag.choices.push(format!("action{index}").into());
        let mut fields = vec![Field::optional("action", add(&mut shapes, tag))];
        fields.extend(numbered("field", 30, ShapeId(0)));
        union.variants.push(add(&mut shapes, Shape::object(fields)));
    }
    let union = add(&mut shapes, union);
    let schema = request_schema(shapes, Shape::object(vec![Field::optional("one", union)]));
    let last = &schema["properties"]["one"]["anyOf"][69];
    assert_eq!(last["description"], SIZE_MARK);
    assert_eq!(last["properties"]["action"]["enum"], json!(["action69"]));
}

#[test]
fn no_number_past_2_to_the_53_is_written() {
    let mut long = Shape::of_type(Type::Integer);
    long.keywords.insert("minimum".into(), 0.into());
    long.keywords.insert("maximum".into(), i64::MAX.into());
    long.keywords.insert("examples".into(), json!([u64::MAX]));
    assert_eq!(
        request_schema(Vec::new(), long),
        json!({"type": "integer", "minimum": 0})
    );
}
