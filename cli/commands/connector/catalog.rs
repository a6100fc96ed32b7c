//! `tenon connector catalog`.

use serde::Serialize;
use serde_json::{Value, json};
use tenon_bundle::text::plain;

use crate::{catalogue, context::Context, ui};

#[derive(Serialize)]
struct BuiltIn {
    name: &'static str,
    description: Value,
    methods: Vec<String>,
    vars: Vec<String>,
}

impl BuiltIn {
    fn read(name: &'static str) -> Self {
        let text = catalogue::file(&format!("{name}/connector.yaml")).unwrap_or_default();
        let config = tenon_compiler::parse_data(text).unwrap_or_default();
        Self {
            name,
            description: config["description"].clone(),
            methods: keys_of(&config["auth"]),
            vars: keys_of(&config["vars"]),
        }
    }

    fn row(&self) -> [String; 3] {
        [
            self.name.to_owned(),
            plain(&self.description).into_owned(),
            self.methods.join(", "),
        ]
    }
}

fn keys_of(value: &Value) -> Vec<String> {
    match value {
        Value::Object(map) => map.keys().cloned().collect(),
        _ => Vec::new(),
    }
}

pub fn list(context: &Context) {
    let all: Vec<_> = catalogue::names().map(BuiltIn::read).collect();
    if context.json {
        ui::json(&json!({"connectors": all}));
    } else {
        let header = ["NAME", "DESCRIPTION", "LOGINS"];
        ui::table(header, all.iter().map(BuiltIn::row));
    }
}
