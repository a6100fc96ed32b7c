//! Drives writes through random refusals, redirects, resets, kills and restarts.
//!
//! `TENON_FAULT_WRITES` sets how many, and `TENON_FAULT_SEED` which faults they meet.

use std::{
    collections::{HashMap, HashSet},
    io::Write,
    process::Command,
    sync::{Arc, Mutex},
};

use crate::support::*;

const CONNECTOR: &str = r#"
auth:
  user:
    type: custom
    ask: [password]
    request: {path: /session, json: {password: "{{secret.password}}"}}
    refresh: {path: /refresh, json: {token: "{{session.refresh}}"}}
    capture: {access: access, refresh: refresh}
    send: {header.Authorization: "Bearer {{session.access}}"}
tools:
  pay: {operation: POST /payments, declared: true, input_mapping: {id: body.id}}
  balance: {operation: GET /balance, declared: true}
"#;

const LOGIN_PAGE: &str = "<html><title>Log in</title><form><input type=password></form></html>";

/// What the API does with a write that has a good token.
#[derive(Clone, Copy, Debug)]
enum Fault {
    ExpiresTheToken,
    Refuses(u16),
    Moves(u16),
    HangsUp,
    CarriesOut(Then),
}

/// What follows a write that was carried out.
#[derive(Clone, Copy, Debug)]
enum Then {
    Answers,
    Fails(u16),
    Redirects(u16, &'static str),
    ShowsTheLoginPage,
    HangsUp,
    StopsHalfway,
    Signals(&'static str),
}

const FAULTS: [Fault; 22] = [
    Fault::ExpiresTheToken,
    Fault::ExpiresTheToken,
    Fault::ExpiresTheToken,
    Fault::Refuses(400),
    Fault::Refuses(429),
    Fault::Refuses(503),
    Fault::Moves(307),
    Fault::Moves(308),
    Fault::HangsUp,
    Fault::CarriesOut(Then::Answers),
    Fault::CarriesOut(Then::Answers),
    Fault::CarriesOut(Then::Fails(500)),
    Fault::CarriesOut(Then::Fails(502)),
    Fault::CarriesOut(Then::Redirects(302, "/payments/1/authorize")),
    Fault::CarriesOut(Then::Redirects(302, "/login")),
    Fault::CarriesOut(Then::Redirects(303, "/receipt")),
    Fault::CarriesOut(Then::Redirects(303, "/expired")),
    Fault::CarriesOut(Then::ShowsTheLoginPage),
    Fault::CarriesOut(Then::HangsUp),
    Fault::CarriesOut(Then::StopsHalfway),
    Fault::CarriesOut(Then::Signals("TERM")),
    Fault::CarriesOut(Then::Signals("KILL")),
];

/// An API whose refresh tokens work once, and whose password works once.
struct Bank {
    random: fastrand::Rng,
    /// The number in the only tokens that work.
    generation: u32,
    access_is_live: bool,
    payments: HashMap<u64, u32>,
    server_process: u32,
    /// The server has been told to stop, or killed.
    has_signalled: bool,
}

impl Bank {
    fn answer(&mut self, request: &Request) -> Reply {
        let access = format!("Bearer access-token-{}", self.generation);
        let is_logged_in = self.access_is_live && request.header("authorization") == access;
        match request.path() {
            "/session" if self.generation == 0 => self.new_tokens(),
            "/refresh" => self.refresh(request),
            "/login" => Reply::bytes("text/html", LOGIN_PAGE),
            "/session" | "/expired" => Reply::empty(401),
            _ if !is_logged_in => Reply::empty(401),
            _ if request.method == "GET" => Reply::json(json!({"balance": 1})),
            _ => self.pay(request.json()["id"].as_u64().unwrap()),
        }
    }

    fn new_tokens(&mut self) -> Reply {
        self.generation += 1;
        self.access_is_live = true;
        Reply::json(json!({
            "access": format!("access-token-{}", self.generation),
            "refresh": format!("refresh-token-{}", self.generation),
        }))
    }

    fn refresh(&mut self, request: &Request) -> Reply {
        if request.json()["token"] != format!("refresh-token-{}", self.generation) {
            return Reply::json(json!({"error": "invalid_grant"})).status(400);
        }
        match self.random.u8(..8) {
            0 => Reply::bytes("text/html", "<html>Bad gateway</html>").status(502),
            1 => Reply::bytes("text/html", "<html>Back soon</html>"),
            2 => {
                self.signal("TERM");
                self.new_tokens()
            }
            _ => self.new_tokens(),
        }
    }

    fn pay(&mut self, id: u64) -> Reply {
        match self.random.choice(FAULTS).unwrap() {
            Fault::ExpiresTheToken => {
                self.access_is_live = false;
                Reply::empty(401)
            }
            Fault::Refuses(status) => Reply::json(json!({"message": "no"})).status(status),
            Fault::Moves(status) => Reply::redirect(status, "/v2/payments"),
            Fault::HangsUp => hang_up_after(""),
            Fault::CarriesOut(then) => {
                *self.payments.entry(id).or_default() += 1;
                self.after_paying(then)
            }
        }
    }

    fn after_paying(&mut self, then: Then) -> Reply {
        match then {
            Then::Answers => Reply::json(json!({"paid": true})),
            Then::Fails(status) => Reply::empty(status),
            Then::Redirects(status, to) => Reply::redirect(status, to),
            Then::ShowsTheLoginPage => Reply::bytes("text/html", LOGIN_PAGE),
            Then::HangsUp => hang_up_after(""),
            Then::StopsHalfway => hang_up_after("HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\n{"),
            Then::Signals(name) => {
                self.signal(name);
                hang_up_after("")
            }
        }
    }

    fn signal(&mut self, name: &str) {
        // A second SIGTERM is an order to stop at once.
        if !self.has_signalled {
            let kill = format!("kill -{name} {}", self.server_process);
            Command::new("sh").args(["-c", &kill]).status().unwrap();
        }
        self.has_signalled = true;
    }
}

fn hang_up_after(text: &'static str) -> Reply {
    Reply::Raw(Box::new(|stream| drop(stream.write_all(text.as_bytes()))))
}

/// A client that starts its server again whenever it has gone.
struct Client<'a> {
    machine: &'a Machine,
    bank: &'a Mutex<Bank>,
    server: Option<Mcp>,
}

impl Client<'_> {
    /// Nothing, if the server left without an answer.
    fn call(&mut self, tool: &str, arguments: Value) -> Option<Value> {
        let server = self
            .server
            .get_or_insert_with(|| self.machine.serve(&["api"]));
        self.bank.lock().unwrap().server_process = server.child.id();
        server.begin("tools/call", json!({"name": tool, "arguments": arguments}));
        let answer = server.receive_unless_gone();
        if self.bank.lock().unwrap().has_signalled {
            server.child.wait().unwrap();
            self.server = None;
            self.bank.lock().unwrap().has_signalled = false;
        }
        Some(block(&answer?["result"], 0))
    }

    /// Calls again for as long as a model would: until a hint warns that the write may be done.
    fn pay(&mut self, id: u64) -> Option<Value> {
        loop {
            let answer = self.call("pay", json!({"id": id}))?;
            let Some(hint) = answer["error"]["recovery_hint"].as_str() else {
                return Some(answer);
            };
            if hint.contains("Do not repeat the write") || hint.contains("may have happened") {
                return Some(answer);
            }
            let reason = answer["error"]["message"].to_string();
            assert!(!reason.contains("refused"), "the login is lost: {answer}");
        }
    }
}

fn setting(name: &str, usual: u64) -> u64 {
    std::env::var(name).map_or(usual, |text| text.parse().unwrap())
}

/// A machine that is logged in to a new bank.
fn customer(random: &mut fastrand::Rng) -> (Machine, Arc<Mutex<Bank>>) {
    let bank = Arc::new(Mutex::new(Bank {
        random: random.fork(),
        generation: 0,
        access_is_live: false,
        payments: HashMap::new(),
        server_process: 0,
        has_signalled: false,
    }));
    let at_the_api = bank.clone();
    let api = Api::start(move |request| at_the_api.lock().unwrap().answer(request));
    let machine = Machine::with(api);
    machine.add(&shop(), CONNECTOR);
    machine.policy("audit: {arguments: true}");
    let log_in = ["login", "api", "--with-secrets"];
    machine.run_with_input(&log_in, "password=only-once").ok();
    (machine, bank)
}

#[test]
fn a_plan_sends_no_write_twice_and_says_truly_what_became_of_each() {
    let writes = setting("TENON_FAULT_WRITES", 150);
    let mut random = fastrand::Rng::with_seed(setting("TENON_FAULT_SEED", 1));
    let (machine, bank) = customer(&mut random);
    let mut client = Client {
        machine: &machine,
        bank: &bank,
        server: None,
    };
    let code = format!("for (let id = 0; id < {writes}; id++) await api.pay({{id}})");
    let planned = client.call("plan_changes", json!({"title": "Pay", "code": code}));
    let plan = planned.unwrap()["plan"].take();
    let apply = json!({"plan": plan, "skip_failed": true});
    let mut attempts = (0..writes).filter_map(|_| client.call("apply_changes", apply.clone()));
    assert!(attempts.any(|answer| answer["state"] == "partly_applied"));

    let shown = machine.run(&["changes", "show", plan.as_str().unwrap(), "--json"]);
    let changes = shown.ok().json()["changes"].take();
    let bank = bank.lock().unwrap();
    for id in 0..writes {
        let times = bank.payments.get(&id).copied().unwrap_or(0);
        let change = &changes[id as usize];
        let possible = match change["state"].as_str().unwrap() {
            "made" => 1..=1,
            "failed" => 0..=0,
            _ => 0..=1,
        };
        assert!(possible.contains(&times), "{times} times: {change}");
    }
    assert!(bank.payments.len() as u64 > writes / 3);
    machine.run(&["audit", "verify"]).ok();
}

#[test]
fn a_write_happens_at_most_once_is_on_record_and_costs_no_login() {
    let writes = setting("TENON_FAULT_WRITES", 150);
    let mut random = fastrand::Rng::with_seed(setting("TENON_FAULT_SEED", 1));
    let (machine, bank) = customer(&mut random);
    let mut client = Client {
        machine: &machine,
        bank: &bank,
        server: None,
    };
    for id in 0..writes {
        let answer = client.pay(id);
        let times = bank.lock().unwrap().payments.get(&id).copied().unwrap_or(0);
        let says_done = answer.as_ref().is_some_and(|it| it.get("error").is_none());
        assert!(times <= 1, "write {id} was carried out {times} times");
        assert!(times == 1 || !says_done, "write {id} gave {answer:?}");
        if random.u8(..20) == 0
            && let Some(mut server) = client.server.take()
        {
            server.finish();
        }
    }

    client.server = None;
    let mut tries = (0..50).filter_map(|_| client.call("balance", json!({})));
    assert!(tries.any(|answer| answer["balance"] == 1));
    machine.run(&["audit", "verify"]).ok();
    let mut recorded = HashSet::new();
    for record in machine.records(&["--tool", "pay"]) {
        recorded.extend(record["arguments"]["id"].as_u64());
    }
    let bank = bank.lock().unwrap();
    for id in bank.payments.keys() {
        assert!(recorded.contains(id), "write {id} is not on record");
    }
    assert!(bank.payments.len() as u64 > writes / 2 && bank.generation > 5);
    eprintln!(
        "{writes} writes, {} carried out, {} token rotations",
        bank.payments.len(),
        bank.generation - 1
    );
}
