//! A small ERP with the usual warts: a generated Swagger 2.0 spec, a tenant header, numbers for
//! statuses, and failures inside HTTP 200.

use std::{collections::HashMap, net::Ipv4Addr, sync::Arc};

use axum::{
    Json, Router,
    extract::{Path, Query, Request, State},
    http::header,
    middleware::{self, Next},
    response::{IntoResponse, Response},
    routing::{get, post},
};
use parking_lot::Mutex;
use serde_json::{Value, json};

pub const TOKEN: &str = "demo-token-2f8c";
pub const PASSWORD: &str = "demo-pass";
const SPEC: &str = include_str!("../../../examples/erp/erp.swagger.json");
const CANCELLED: u8 = 4;

type Orders = Arc<Mutex<Vec<Value>>>;

/// Starts it on loopback, and gives its URL.
pub async fn start(port: u16) -> std::io::Result<String> {
    let listener = tokio::net::TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
    let url = format!("http://{}", listener.local_addr()?);
    let guarded = Router::new()
        .route("/orders", get(list_orders))
        .route("/orders/{number}", get(get_order))
        .route("/orders/{number}/cancel", post(cancel_order))
        .route("/shipments/{id}", get(get_shipment))
        .merge(super::products::routes())
        .layer(middleware::from_fn(guard));
    let app = Router::new()
        .route(
            "/v2/api-docs",
            get(|| async { ([(header::CONTENT_TYPE, "application/json")], SPEC) }),
        )
        .nest("/admin-api", guarded.route("/auth/login", post(log_in)))
        .with_state(Arc::new(Mutex::new(orders())));
    tokio::spawn(axum::serve(listener, app).into_future());
    Ok(url)
}

fn orders() -> Vec<Value> {
    let order = |number: &str, customer: &str, status: u8, cents: u32, shipment: Option<&str>| {
        json!({
            "id": 1_795_000_000_000_000_000_u64 + u64::from(cents), "orderNo": number, "customerName": customer, "status": status,
            "totalPrice": cents, "createTime": 1_717_056_000_000_u64, "shipmentId": shipment, "tenantId": 1, "deleted": false,
            "items": [{"skuCode": "BRK-200", "qty": cents / 6450, "costPrice": 3100}],
        })
    };
    vec![
        order(
            "OD20240530001",
            "Example Trading",
            2,
            129_000,
            Some("SH7731"),
        ),
        order("OD20240530002", "Example Trading", 1, 25_800, None),
        order("OD20240530003", "Sample Works", 1, 64_500, None),
    ]
}

pub fn answer(data: Option<Value>) -> Json<Value> {
    data.map_or_else(
        || refusal(404, "no such record"),
        |data| Json(json!({"code": 0, "msg": "", "data": data})),
    )
}

fn refusal(code: u16, reason: &str) -> Json<Value> {
    Json(json!({"code": code, "msg": reason, "data": null}))
}

async fn guard(request: Request, next: Next) -> Response {
    let headers = request.headers();
    if headers
        .get(header::AUTHORIZATION)
        .is_none_or(|given| *given != format!("Bearer {TOKEN}"))
    {
        refusal(401, "not logged in").into_response()
    } else if !headers.contains_key("tenant-id") {
        refusal(400, "the tenant-id header is missing").into_response()
    } else {
        next.run(request).await
    }
}

async fn log_in(Json(given): Json<Value>) -> Json<Value> {
    let is_right = given["username"] == "demo" && given["password"] == PASSWORD;
    if is_right {
        answer(Some(json!({"accessToken": TOKEN})))
    } else {
        refusal(1002, "wrong user name or password")
    }
}

async fn list_orders(
    State(orders): State<Orders>,
    Query(query): Query<HashMap<String, String>>,
) -> Json<Value> {
    let number = |name: &str, usual: usize| {
        query
            .get(name)
            .and_then(|text| text.parse().ok())
            .unwrap_or(usual)
    };
    let is_wanted = |order: &Value| {
        query
            .get("customerName")
            .is_none_or(|name| order["customerName"] == **name)
    };
    let wanted: Vec<_> = orders
        .lock()
        .iter()
        .filter(|order| is_wanted(order))
        .cloned()
        .collect();
    let page = wanted
        .chunks(number("pageSize", 2).max(1))
        .nth(number("pageNo", 1).saturating_sub(1));
    answer(Some(
        json!({"list": page.unwrap_or_default(), "total": wanted.len()}),
    ))
}

async fn get_order(State(orders): State<Orders>, Path(number): Path<String>) -> Json<Value> {
    answer(
        orders
            .lock()
            .iter()
            .find(|order| order["orderNo"] == number)
            .cloned(),
    )
}

async fn cancel_order(State(orders): State<Orders>, Path(number): Path<String>) -> Json<Value> {
    match orders
        .lock()
        .iter_mut()
        .find(|order| order["orderNo"] == number)
    {
        Some(order) if !order["shipmentId"].is_null() => refusal(409, "the order has been shipped"),
        Some(order) => {
            order["status"] = CANCELLED.into();
            answer(Some(true.into()))
        }
        None => answer(None),
    }
}

async fn get_shipment(Path(id): Path<String>) -> Json<Value> {
    let shipment = json!({"id": id, "carrier": "Example Freight", "state": "in transit", "lastHub": "Suzhou", "eta": "2024-06-02"});
    answer((id == "SH7731").then_some(shipment))
}
