//! The sample ERP's products, whose prices can be changed.

use std::sync::Arc;

use axum::{
    Json, Router,
    extract::{Path, State},
    routing::get,
};
use parking_lot::Mutex;
use serde_json::{Map, Value, json};

use super::erp::answer;

type Products = Arc<Mutex<Vec<Value>>>;

pub fn routes<S>() -> Router<S> {
    let products = vec![
        json!({"sku": "BRK-200", "name": "Brake pad", "price": 64.5}),
        json!({"sku": "BRK-300", "name": "Brake disc", "price": 120}),
        json!({"sku": "FLT-010", "name": "Oil filter", "price": 9.9}),
    ];
    Router::new()
        .route("/products", get(list))
        .route("/products/{sku}", get(one).patch(update))
        .with_state(Arc::new(Mutex::new(products)))
}

async fn list(State(products): State<Products>) -> Json<Value> {
    let products = products.lock();
    answer(Some(json!({"list": *products, "total": products.len()})))
}

async fn one(State(products): State<Products>, Path(sku): Path<String>) -> Json<Value> {
    answer(products.lock().iter().find(|it| it["sku"] == sku).cloned())
}

async fn update(
    State(products): State<Products>,
    Path(sku): Path<String>,
    Json(fields): Json<Map<String, Value>>,
) -> Json<Value> {
    let mut products = products.lock();
    let product = products.iter_mut().find(|it| it["sku"] == sku);
    answer(product.and_then(Value::as_object_mut).map(|product| {
        product.extend(fields);
        product.clone().into()
    }))
}
