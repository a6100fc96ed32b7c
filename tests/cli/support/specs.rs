//! Small specs to compile.

use serde_json::{Value, json};

pub fn text() -> Value {
    json!({"type": "string"})
}

pub fn integer() -> Value {
    json!({"type": "integer"})
}

pub fn list(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub fn object(properties: Value) -> Value {
    json!({"type": "object", "properties": properties})
}

pub fn parameter(name: &str, place: &str, schema: Value) -> Value {
    json!({"name": name, "in": place, "required": place == "path", "schema": schema})
}

pub fn body(media_type: &str, schema: Value) -> Value {
    json!({"required": true, "content": {media_type: {"schema": schema}}})
}

pub fn gives(schema: Value) -> Value {
    json!({"200": {"description": "ok", "content": {"application/json": {"schema": schema}}}})
}

/// OpenAPI 3 with these paths, guarded by a key in `X-API-Key`.
pub fn spec(paths: Value) -> Value {
    json!({
        "openapi": "3.0.3", "info": {"title": "Test API", "version": "1"}, "security": [{"key": []}], "paths": paths,
        "components": {"securitySchemes": {"key": {"type": "apiKey", "in": "header", "name": "X-API-Key"}}},
    })
}

/// A spec of one operation, whose tool is `op`.
pub fn one(method: &str, path: &str, mut operation: Value) -> Value {
    operation["operationId"] = "op".into();
    spec(json!({path: {method: operation}}))
}

/// `get_order`, `delete_order`, `list_orders`, `cancel_order` and `get_shipment`.
pub fn shop() -> Value {
    let order = object(
        json!({"id": integer(), "name": text(), "status": integer(), "shipmentId": text(), "phone": text()}),
    );
    let number = parameter("orderNo", "path", text());
    let query = |name, schema| parameter(name, "query", schema);
    let cancellation = object(
        json!({"orderNo": text(), "source": text(), "audit": object(json!({"by": text(), "note": text()}))}),
    );
    spec(json!({
        "/orders/{orderNo}": {
            "get": {"operationId": "getOrder", "summary": "Get an order", "tags": ["orders"], "parameters": [number, query("lang", text())], "responses": gives(order)},
            "delete": {"operationId": "deleteOrder", "summary": "Delete an order", "tags": ["orders"], "parameters": [number]},
        },
        "/orders": {"get": {"operationId": "listOrders", "summary": "List orders", "tags": ["orders"], "parameters": [query("page", integer()), query("after", text()), query("$filter", text())]}},
        "/cancel": {"post": {"operationId": "cancelOrder", "summary": "Cancel an order", "tags": ["orders"], "requestBody": body("application/json", cancellation)}},
        "/shipments/{id}": {"get": {"operationId": "getShipment", "summary": "查询发货单", "tags": ["shipments"], "parameters": [parameter("id", "path", text())], "responses": gives(object(json!({"state": text()})))}},
    }))
}
