//! TypeScript signatures, which are all that a model reads of a tool in search mode.

use crate::support::*;

/// The signature of `op`, the one operation of `api`.
fn signature(api: &Value) -> String {
    let machine = Machine::new();
    let flags = ["--tools", "search", "--files", "."];
    let mut server = machine.serve(&[&[machine.connector(api, "")], &flags[..]].concat());
    let text = server.ask("describe_tool", json!({"names": ["op"]}));
    text.as_str().unwrap().to_owned()
}

fn replying(schema: Value) -> Value {
    one("get", "/x", json!({"responses": gives(schema)}))
}

fn wide(fields: usize) -> Value {
    object(
        (0..fields)
            .map(|index| (format!("f{index}"), text()))
            .collect(),
    )
}

#[test]
fn an_upload_offers_its_path() {
    let file = body(
        "application/pdf",
        json!({"type": "string", "format": "binary"}),
    );
    let text = signature(&one("post", "/x", json!({"requestBody": file})));
    assert!(text.contains("name?: string, path?: string}"), "{text}");
}

#[test]
fn a_legend_is_whole_however_deep_it_lies() {
    let legend: Vec<_> = (1..=20)
        .map(|code| format!("{code} = the reason with that number"))
        .collect();
    let legend = legend.join(", ");
    let reason = json!({"type": "integer", "description": legend});
    let order = object(json!({"lines": list(object(json!({"reasons": list(reason)})))}));
    let operation =
        json!({"requestBody": body("application/json", order.clone()), "responses": gives(order)});
    let text = signature(&one("post", "/x", operation));
    assert_eq!(
        text.matches(&format!("number[] // {legend}\n")).count(),
        2,
        "{text}"
    );
}

#[test]
fn what_an_optional_body_needs_is_said_after_any_description() {
    let mut note = object(json!({"title": text(), "text": text()}));
    note["required"] = json!(["title"]);
    let mut optional = body("application/json", note);
    optional["required"] = false.into();
    let operation = json!({"description": "Words. ".repeat(100), "requestBody": optional});
    let text = signature(&one("post", "/x", operation));
    assert!(
        text.contains("title?: string // Needed once any field of the body is given\n"),
        "{text}"
    );
}

#[test]
fn a_result_has_its_record_whole_and_marks_what_it_cuts() {
    let mut order = wide(6);
    order["properties"]["buyer"] = wide(9);
    order["properties"]["seller"] = wide(9);
    order["properties"]["lines"] =
        object(json!({"results": list(object(json!({"no": text(), "product": wide(3)})))}));
    let text = signature(&replying(object(json!({"data": order}))));
    for expected in [
        "f5: string, buyer: Buyer, seller: Buyer, lines: {results: {no: string, product: {…3 more}}[]}}}",
        "type Buyer = {f0: string, f1: string, f2: string, f3: string, f4: string, …4 more}",
        "describe_tool {name, part",
    ] {
        assert!(text.contains(expected), "{text}");
    }
}

#[test]
fn a_union_that_holds_itself_ends() {
    let itself = json!({"$ref": "#/components/schemas/Tree"});
    let mut api = replying(itself.clone());
    api["components"]["schemas"]["Tree"] = json!({"anyOf": [text(), list(itself)]});
    let text = signature(&api);
    assert!(
        text.contains("/* cut: too deep */") && text.len() < 400,
        "{text}"
    );
}

/// Makes schemas whose fields all have distinct names and a description, and so a line each.
struct Schemas {
    seed: u64,
    fields: usize,
}

impl Schemas {
    fn below(&mut self, limit: u64) -> u64 {
        self.seed = self.seed.wrapping_mul(6364136223846793005).wrapping_add(1);
        (self.seed >> 33) % limit
    }

    fn value(&mut self, depth: usize) -> Value {
        let number = self.below(90) + 10;
        match self.below(if depth == 0 { 8 } else { 11 }) {
            0 => json!({"type": "string", "pattern": format!("^a{{{number}}}$")}),
            1 => json!({"type": "string", "example": format!("like-{number}"), "nullable": true}),
            2 => json!({"type": "string", "enum": ["on", format!("off{number}")]}),
            3 => json!({"type": "string", "format": "byte"}),
            4 => json!({"type": "integer", "format": "int64"}),
            5 => json!({"type": "number", "maximum": number}),
            6 => json!({"type": "integer", "default": number}),
            7 => json!({"type": "boolean"}),
            8 => list(self.value(0)),
            _ => self.object(depth - 1),
        }
    }

    fn object(&mut self, depth: usize) -> Value {
        let mut schema = json!({"type": "object", "required": []});
        for _ in 0..=self.below(5) {
            self.fields += 1;
            let name = format!("f{}", self.fields);
            if self.below(2) == 0 {
                schema["required"].as_array_mut().unwrap().push(json!(name));
            }
            schema["properties"][&name] = self.value(depth);
            schema["properties"][&name]["description"] = json!("Words");
        }
        schema
    }
}

/// Asserts that each field of `schema` has a line that says the same. Gives how many there are.
fn assert_agreement(schema: &Value, signature: &str) -> usize {
    let mut count = 0;
    for (name, field) in schema["properties"].as_object().into_iter().flatten() {
        if name == "path" {
            continue;
        }
        let is_required = schema["required"]
            .as_array()
            .is_some_and(|it| it.contains(&json!(name)));
        let start = format!("{name}{}: ", if is_required { "" } else { "?" });
        let line = signature
            .lines()
            .find_map(|line| line.trim().strip_prefix(&start));
        let line = line.unwrap_or_else(|| panic!("no `{start}` in {signature}"));
        let (types, notes) = line.split_once(" // ").unwrap_or((line, ""));
        let value = field.get("items").unwrap_or(field);
        assert_eq!(types.ends_with("[]"), field["type"] == "array", "{line}");
        for kind in ["string", "number", "boolean", "null"] {
            let allowed = value["type"].to_string().replace("integer", "number");
            let is_shown = types.replace("path?: string", "").contains(kind);
            let has_enum = value.get("enum").is_some();
            assert_eq!(
                is_shown,
                allowed.contains(kind) && !has_enum,
                "{line} for {field}"
            );
        }
        for choice in value["enum"].as_array().into_iter().flatten() {
            assert!(types.contains(&choice.to_string()), "{line}");
        }
        for said in [
            &value["pattern"],
            &value["default"],
            &value["maximum"],
            &value["examples"][0],
        ] {
            let said = said.as_str().map_or(said.to_string(), str::to_owned);
            assert!(
                said == "null" || notes.contains(&said),
                "{line} for {field}"
            );
        }
        if value["properties"].get("path").is_some() {
            assert!(notes.contains("\"path\": FILE"), "{line}");
        }
        count += 1 + assert_agreement(field, signature);
    }
    count
}

#[test]
fn a_signature_and_a_schema_agree_on_every_argument() {
    let mut schemas = Schemas {
        seed: 31,
        fields: 0,
    };
    let mut paths = json!({});
    for index in 0..40 {
        let form = body("application/json", schemas.object(3));
        let method = ["post", "put"][index % 2];
        paths[format!("/r{index}")][method] = json!({"requestBody": form});
    }
    let machine = Machine::new();
    let source = machine.connector(&spec(paths), "");
    let serve = |mode| machine.serve(&[source, "--files", ".", "--tools", mode]);
    let mut searching = serve("search");
    let mut compared = 0;
    for tool in serve("direct")
        .tools()
        .iter()
        .filter(|it| it["name"] != "read_result")
    {
        let signature = searching.ask("describe_tool", json!({"names": [tool["name"]]}));
        let signature = signature.as_str().unwrap();
        let fields = assert_agreement(&tool["inputSchema"], signature);
        let lines = signature
            .lines()
            .filter(|line| line.trim().starts_with('f'));
        assert_eq!(lines.count(), fields, "{signature}");
        compared += fields;
    }
    assert_eq!(compared, schemas.fields);
}
