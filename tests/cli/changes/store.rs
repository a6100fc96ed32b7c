//! A shop whose API keeps its parts, on a machine that has its connector.

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex},
};

use crate::support::*;

pub const REPRICE: &str = "for (const p of await api.list_parts.all({})) await api.update_part({id: p.id, price: p.price + 1})";
pub const ASKS: &str = "default_role: r\nroles: {r: {allow: ['*'], approve: ['api:effect=write']}}";

/// May answer a request in the shop's place.
type Trouble = Box<dyn FnMut(&Request) -> Option<Reply> + Send>;

#[derive(Default)]
struct Stock {
    parts: BTreeMap<u64, Value>,
    /// The writes that were carried out.
    writes: Vec<String>,
}

pub struct Store {
    pub machine: Machine,
    stock: Arc<Mutex<Stock>>,
    trouble: Arc<Mutex<Trouble>>,
}

pub fn parts_spec() -> Value {
    let fields = json!({
        "sku": text(), "name": text(), "price": {"type": "number"}, "tags": list(text()),
        "size": object(json!({"width": integer(), "height": integer()})),
        "lines": list(object(json!({"qty": integer()}))),
    });
    let given = body("application/json", object(fields.clone()));
    let mut part = object(fields);
    part["properties"]["id"] = integer();
    let id = [parameter("id", "path", integer())];
    spec(json!({
        "/parts": {
            "get": {"operationId": "listParts", "parameters": [parameter("page", "query", integer())]},
            "post": {"operationId": "createPart", "requestBody": given, "responses": gives(part.clone())},
        },
        "/parts/{id}": {
            "get": {"operationId": "getPart", "parameters": id, "responses": gives(part)},
            "patch": {"operationId": "updatePart", "parameters": id, "requestBody": given},
            "put": {"operationId": "replacePart", "parameters": id, "requestBody": given},
            "delete": {"operationId": "deletePart", "parameters": id},
        },
        "/parts/{id}/publish": {"post": {"operationId": "publishPart", "parameters": id}},
    }))
}

impl Stock {
    fn answer(&mut self, request: &Request) -> Reply {
        let path = request.path().trim_start_matches("http://erp.test");
        let id = match path.split('/').nth(2) {
            Some(id) => id.parse().unwrap(),
            None if request.method == "GET" => {
                let is_first = matches!(request.query()["page"].as_str(), None | Some("1"));
                let items = Vec::from_iter(self.parts.values().filter(|_| is_first));
                return Reply::json(json!({"total": self.parts.len(), "items": items}));
            }
            None => {
                let id = self.parts.keys().last().map_or(1, |last| last + 1);
                self.parts.insert(id, json!({"id": id}));
                id
            }
        };
        let Some(part) = self.parts.get_mut(&id) else {
            return Reply::json(json!({"message": "no such part"})).status(404);
        };
        if request.method == "PUT" {
            *part = json!({"id": id});
        }
        for (key, value) in request.json().as_object().into_iter().flatten() {
            part[key] = value.clone();
        }
        let reply = Reply::json(part.clone());
        if request.method != "GET" {
            self.writes.push(format!("{} {path}", request.method));
        }
        if request.method == "DELETE" {
            self.parts.remove(&id);
        }
        reply
    }
}

impl Store {
    /// A shop with so many parts, whose every operation is a tool of the connector `api`.
    pub fn of(parts: u64) -> Self {
        let store = Self::without_connector(parts);
        store.machine.add(&parts_spec(), "include: all");
        store
    }

    pub fn without_connector(parts: u64) -> Self {
        let part = |id| json!({"id": id, "sku": format!("P-{id}"), "name": format!("Part {id}"), "price": 1000 + id});
        let stock = Arc::new(Mutex::new(Stock {
            parts: (1..=parts).map(|id| (id, part(id))).collect(),
            ..Stock::default()
        }));
        let trouble: Arc<Mutex<Trouble>> = Arc::new(Mutex::new(Box::new(|_| None)));
        let (at_the_api, troubling) = (stock.clone(), trouble.clone());
        let api = Api::start(move |request| {
            let instead = troubling.lock().unwrap()(request);
            instead.unwrap_or_else(|| at_the_api.lock().unwrap().answer(request))
        });
        Self {
            machine: Machine::with(api),
            stock,
            trouble,
        }
    }

    pub fn trouble(&self, trouble: impl FnMut(&Request) -> Option<Reply> + Send + 'static) {
        *self.trouble.lock().unwrap() = Box::new(trouble);
    }

    pub fn part(&self, id: u64) -> Value {
        let stock = self.stock.lock().unwrap();
        stock.parts.get(&id).cloned().unwrap_or_default()
    }

    /// Changes a part as someone else would.
    pub fn set(&self, id: u64, field: &str, value: Value) {
        self.stock.lock().unwrap().parts.get_mut(&id).unwrap()[field] = value;
    }

    pub fn prices(&self) -> Vec<u64> {
        let stock = self.stock.lock().unwrap();
        Vec::from_iter(stock.parts.values().map(|it| it["price"].as_u64().unwrap()))
    }

    pub fn writes(&self) -> Vec<String> {
        self.stock.lock().unwrap().writes.clone()
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Ran {
        self.machine.call("api", tool, arguments)
    }

    #[track_caller]
    pub fn planned(&self, code: &str) -> Value {
        let arguments = json!({"title": "New prices", "code": code});
        self.call("plan_changes", arguments).ok().json()
    }

    #[track_caller]
    pub fn plan(&self, code: &str) -> String {
        self.planned(code)["plan"].as_str().unwrap().to_owned()
    }

    pub fn apply(&self, plan: &str) -> Ran {
        self.call("apply_changes", json!({"plan": plan}))
    }

    /// Plans the undo of an applied plan, applies that, and gives what was planned.
    #[track_caller]
    pub fn undo(&self, plan: &str) -> Value {
        let undo = self.call("plan_changes", json!({"undo": plan})).ok().json();
        self.apply(undo["plan"].as_str().unwrap()).ok();
        undo
    }

    #[track_caller]
    pub fn apply_and_undo(&self, plan: &str) -> Value {
        self.apply(plan).ok();
        self.undo(plan)
    }
}
