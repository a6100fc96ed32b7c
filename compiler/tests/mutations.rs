//! Whatever is done to a spec or a connector.yaml, the compiler answers, and its schemas are valid.

#![allow(clippy::unwrap_used, reason = "a test fails by panicking")]

use proptest::{prelude::*, sample::Index, test_runner::RngSeed};
use serde_json::{Value, json};
use tenon_bundle::{Bundle, MAX_SCHEMA_BYTES, Packing};
use tenon_compiler::{
    Compilation, CompileOptions, Offline, Origin, Severity, compile, parse_data, render_findings,
};

const SWAGGER: &str = include_str!("../../examples/erp/erp.swagger.json");
const CONNECTOR: &str = include_str!("../../examples/erp/connector.yaml");

fn openapi() -> Value {
    let node = json!({"$ref": "#/components/schemas/Node"});
    let parameters = json!([
        {"name": "id", "in": "path", "required": true, "style": "matrix", "schema": {"type": "integer", "minimum": 1, "exclusiveMinimum": true}},
        {"name": "f[]", "in": "query", "example": ["a"], "schema": {"type": "array", "minItems": 1, "items": {"enum": ["a", "b"], "default": "a"}}},
    ]);
    let content = |media_type: &str| json!({"content": {media_type: {"schema": node, "encoding": {"kids": {"style": "deepObject"}}}}});
    json!({
        "openapi": "3.1.0",
        "servers": [{"url": "https://{host}/v1", "variables": {"host": {"default": "erp.test"}}}],
        "paths": {"/nodes/{id}": {
            "parameters": parameters,
            "put": {"operationId": "put", "requestBody": content("application/json"), "responses": {"200": content("application/json")}},
            "post": {"requestBody": content("multipart/form-data"), "security": [{"sso": ["write"]}]},
            "patch": {"requestBody": content("application/xml")},
        }},
        "components": {
            "securitySchemes": {"sso": {"type": "oauth2", "flows": {"password": {"tokenUrl": "/token", "scopes": {"write": ""}}}}},
            "schemas": {"Node": {"allOf": [
                {"required": ["name"], "properties": {"name": {"type": ["string", "null"], "pattern": "^a+$", "maxLength": 9}}},
                {"additionalProperties": node, "properties": {"kids": {"type": "array", "items": node}, "size": {"oneOf": [{"multipleOf": 0.5}, {"const": "big"}]}}},
            ]}},
        },
    })
}

fn odd_values() -> Vec<Value> {
    let references = [
        "#",
        "#/paths",
        "#/components/schemas/Node",
        "#/definitions/OrderVO",
        "#/%",
        "gone.yaml",
    ]
    .map(|link| json!({"$ref": link}));
    let others = json!([
        null, true, 0, -1, 1.5, 1e300, "", "é{", "{{", "(", "[?", "a.b[0]", "body", "body.", "path.id", "array", "file", "\u{0}", [], [[]], [1, 1], {},
        {"type": "array"}, {"enum": []}, {"required": true}, {"allOf": {}}, {"type": "integer", "default": "x", "multipleOf": 0},
    ]);
    references
        .into_iter()
        .chain(others.as_array().unwrap().clone())
        .collect()
}

fn pointers(node: &Value, at: String, all: &mut Vec<String>) {
    node.as_object()
        .into_iter()
        .flatten()
        .for_each(|(key, inner)| pointers(inner, format!("{at}/{}", key.replace('/', "~1")), all));
    node.as_array()
        .into_iter()
        .flatten()
        .enumerate()
        .for_each(|(index, inner)| pointers(inner, format!("{at}/{index}"), all));
    all.push(at);
}

/// Replaces some nodes: each with an odd value, or with a copy of another node.
fn mutated(mut document: Value, edits: &[(Index, Index, bool)]) -> String {
    for (place, pick, copies) in edits {
        let mut all = Vec::new();
        pointers(&document, String::new(), &mut all);
        let value = if *copies {
            document.pointer(pick.get::<String>(&all)).cloned()
        } else {
            Some(pick.get(&odd_values()).clone())
        };
        if let Some((node, value)) = document.pointer_mut(place.get::<String>(&all)).zip(value) {
            *node = value;
        }
    }
    document.to_string()
}

fn check(spec: &[u8], connector: Option<&str>) -> Result<(), TestCaseError> {
    let folder = tempfile::tempdir().unwrap();
    let (spec_path, connector_path) = (
        folder.path().join("erp.swagger.json"),
        folder.path().join("connector.yaml"),
    );
    std::fs::write(&spec_path, spec).unwrap();
    std::fs::write(&connector_path, connector.unwrap_or_default()).unwrap();
    let source = Origin::File(if connector.is_some() {
        connector_path
    } else {
        spec_path
    });
    let Compilation { bundle, report } = compile(
        &source,
        &CompileOptions {
            packing: Packing::ForMemory,
            ..CompileOptions::default()
        },
        &Offline,
    );
    prop_assert_eq!(
        render_findings(&report.diagnostics, true).is_empty(),
        report.diagnostics.is_empty()
    );
    prop_assert_eq!(
        bundle.is_none(),
        report
            .diagnostics
            .iter()
            .any(|found| found.severity == Severity::Error)
    );
    let Some(bundle) = bundle.map(|bytes| Bundle::from_bytes(bytes).unwrap()) else {
        return Ok(());
    };
    prop_assert!(connector.is_some() || report.tools + report.skipped.len() == report.operations);
    prop_assert_eq!(bundle.plans(0..report.tools).unwrap().len(), report.tools);
    for definition in bundle.definitions(0..report.tools).unwrap() {
        let schema = Value::Object(definition.input_schema);
        prop_assert!(jsonschema::draft202012::new(&schema).is_ok(), "{schema}");
        prop_assert!(
            schema["type"] == "object" && schema.to_string().len() <= MAX_SCHEMA_BYTES,
            "{schema}"
        );
    }
    Ok(())
}

fn edits() -> impl Strategy<Value = Vec<(Index, Index, bool)>> {
    prop::collection::vec(any::<(Index, Index, bool)>(), 1..6)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn mutated_specs(edits in edits()) {
        check(mutated(openapi(), &edits).as_bytes(), None)?;
        check(mutated(serde_json::from_str(SWAGGER).unwrap(), &edits).as_bytes(), None)?;
    }

    #[test]
    fn mutated_connectors(edits in edits()) {
        check(SWAGGER.as_bytes(), Some(&mutated(parse_data(CONNECTOR.as_bytes()).unwrap(), &edits)))?;
    }

    #[test]
    fn damaged_text(start in any::<Index>(), length in 0..40_usize, filling in "[ -~\né单]{0,4}") {
        let damage = |text: &str| {
            let start = text.floor_char_boundary(start.index(text.len()));
            [&text[..start], &filling, &text[text.floor_char_boundary(start + length)..]].concat()
        };
        check(damage(SWAGGER).as_bytes(), None)?;
        check(SWAGGER.as_bytes(), Some(&damage(CONNECTOR)))?;
    }
}
