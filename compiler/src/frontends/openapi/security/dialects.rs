//! Evens out how Swagger 2.0, OpenAPI 3 and careless authors write a security scheme.

use serde_json::{Map, Value, json};

use super::{entries, text};

/// The scheme as OpenAPI 3.0 writes it; null if it is of no known type.
pub fn as_openapi_3(node: &Value) -> Value {
    match text(&node["type"]).to_lowercase().as_str() {
        "http" => json!({"type": "http", "scheme": text(&node["scheme"])}),
        // Swagger 2.0 has only the first, but generators write the others beside it.
        scheme @ ("basic" | "digest" | "ntlm" | "negotiate") => {
            json!({"type": "http", "scheme": scheme})
        }
        "oauth1" => json!({"type": "http", "scheme": "oauth"}),
        "apikey" => json!({
            "type": "apiKey",
            "in": text(&node["in"]).to_lowercase(),
            "name": node["name"],
            "description": text(&node["description"]),
        }),
        "openidconnect" => {
            json!({"type": "openIdConnect", "openIdConnectUrl": node["openIdConnectUrl"]})
        }
        "oauth2" => json!({"type": "oauth2", "flows": flows(node)}),
        _ => Value::Null,
    }
}

fn flows(scheme: &Value) -> Map<String, Value> {
    let mut flows = Map::new();
    for (name, node) in entries(&scheme["flows"]) {
        flows.insert(name.clone(), flow(node));
    }
    // In Swagger 2.0 the scheme is its one flow.
    let name = match text(&scheme["flow"]).as_ref() {
        "accessCode" => "authorizationCode",
        "application" => "clientCredentials",
        "password" => "password",
        _ => return flows,
    };
    flows.insert(name.to_owned(), flow(scheme));
    flows
}

fn flow(node: &Value) -> Value {
    let mut scopes = Map::new();
    for (scope, _) in entries(&node["scopes"]) {
        scopes.insert(scope.clone(), "".into());
    }
    json!({
        "authorizationUrl": text(&node["authorizationUrl"]),
        "tokenUrl": text(&node["tokenUrl"]),
        "refreshUrl": text(&node["refreshUrl"]),
        "scopes": scopes,
    })
}
