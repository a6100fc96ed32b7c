//! Signing in with a browser. The real Chromium is in tests/interop.

mod stand_in;

use std::{
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use stand_in::{Scene, StandIn};

use crate::support::*;

const FIRST: &str = "s-0123456789abcdef";
const SECOND: &str = "s-fedcba9876543210";
const PROVIDER: &str = "http://people.example.test/start";
const CHECK: &str = "check: {tool: list_orders}";
const LOG_IN: [&str; 4] = ["login", "api", "--method", "browser"];

/// An ERP that takes one session, in a cookie or a header, and someone with a browser.
struct Office {
    machine: Machine,
    browser: StandIn,
    session: Arc<Mutex<&'static str>>,
}

impl Office {
    fn new() -> Self {
        let session = Arc::new(Mutex::new(FIRST));
        let valid = session.clone();
        let machine = Machine::with(Api::start(move |request| {
            let shown = [request.header("cookie"), request.header("authorization")].concat();
            match (shown.contains(*valid.lock().unwrap()), request.path()) {
                (true, "/spec.json") => Reply::json(shop()),
                (true, _) => Reply::json(json!({"shown": shown})),
                (false, "/cancel" | "/shipments/1") => Reply::redirect(302, PROVIDER),
                (false, _) => Reply::empty(401),
            }
        }));
        let browser = StandIn::in_folder(&machine.folder());
        let machine = machine
            .env("TENON_BROWSER", browser.program.to_str().unwrap())
            .env("DISPLAY", ":0");
        let office = Self {
            machine,
            browser,
            session,
        };
        office.browser.will(office.signing_in_as(FIRST));
        office
    }

    fn logged_in() -> Self {
        let office = Self::new();
        office.machine.add(&shop(), CHECK);
        office.machine.run(&LOG_IN).ok();
        office
    }

    fn cookie(&self, name: &str, value: &str) -> Value {
        let port = url::Url::parse(&self.machine.api.url).unwrap().port();
        json!({
            "name": name, "value": value, "domain": "127.0.0.1", "path": "/", "expires": -1,
            "session": true, "httpOnly": true, "sourcePort": port,
        })
    }

    fn signing_in_as(&self, session: &str) -> Scene {
        Scene {
            by_way_of: vec![PROVIDER.to_owned()],
            cookies: vec![self.cookie("sid", session)],
            ..Scene::default()
        }
    }

    fn end_the_session(&self, then: Scene) {
        *self.session.lock().unwrap() = SECOND;
        self.browser.will(then);
    }

    fn list(&self) -> Ran {
        self.machine.call("api", "list_orders", json!({}))
    }

    fn folder(&self) -> PathBuf {
        let logins = self.machine.home().join("profiles/default/credentials");
        logins.join("api.browser")
    }
}

#[test]
fn only_the_cookies_of_the_api_are_kept_and_they_stay_secret() {
    let office = Office::new();
    let mut scene = office.signing_in_as(FIRST);
    for (key, value) in [
        ("domain", json!("people.example.test")),
        ("sourcePort", json!(1)),
        ("path", json!("/realms/staff")),
    ] {
        let mut of_the_provider = office.cookie(key, "p-5555666677778888");
        of_the_provider[key] = value;
        scene.cookies.push(of_the_provider);
    }
    office.browser.will(scene);
    office.machine.add(&shop(), CHECK);
    office.machine.run(&LOG_IN).ok();

    assert_eq!(office.list().ok().json(), json!({"shown": "sid=***"}));
    let sent = office.machine.api.last();
    assert_eq!(sent.header("cookie"), format!("sid={FIRST}"));
    assert!(!office.machine.stored_text().contains(FIRST));
    let mode = office.folder().metadata().unwrap().permissions().mode();
    assert_eq!(mode & 0o777, 0o700);
    let start = &office.browser.starts()[0];
    assert!(start.contains("--remote-debugging-pipe") && !start.contains("debugging-port"));
    assert!(!start.contains("--headless") && !office.browser.is_running());
    // The provider's session stays in the browser's folder, for the next sign-in.
    assert_eq!(office.browser.received("Storage.setCookies").len(), 4);
}

#[test]
fn the_headers_that_the_api_took_from_the_page_go_with_each_call() {
    let office = Office::new();
    let own = format!("{}/me", office.machine.api.url);
    let bearer = |token| json!({"Authorization": format!("Bearer {token}")});
    office.browser.will(Scene {
        cookies: vec![office.cookie("XSRF-TOKEN", "a%3Db")],
        fetches: vec![
            (own.clone(), bearer(FIRST), 200),
            (
                own.clone(),
                json!({"X-CSRF-Token": "c-1", "X-Trace": "7"}),
                200,
            ),
            (own.clone(), json!({"X-CSRF-Token": "Fetch"}), 200),
            (own, bearer("refused"), 401),
            (PROVIDER.to_owned(), bearer("of-the-provider"), 200),
        ],
        ..Scene::default()
    });
    office.machine.add(&shop(), CHECK);
    office.machine.run(&LOG_IN).ok();

    let order = json!({"orderNo": "1"});
    let cancelled = office.machine.call("api", "cancel_order", order).ok();
    assert!(!cancelled.out.contains(FIRST));
    let sent = office.machine.api.last();
    let names = [
        "authorization",
        "x-csrf-token",
        "x-xsrf-token",
        "x-trace",
        "origin",
    ];
    let expected = [
        &format!("Bearer {FIRST}"),
        "c-1",
        "a=b",
        "",
        &office.machine.api.url,
    ];
    assert_eq!(names.map(|name| sent.header(name)), expected);
}

#[test]
fn with_no_check_the_person_says_when_it_is_done() {
    let office = Office::new();
    let method = "auth: {sso: {type: browser, url: /portal}}";
    office.machine.add(&shop(), method);
    let waited = office.machine.run(&["login", "api", "--timeout", "1.5"]);
    waited.fails_saying(&["press Enter", "not done within 1.5 seconds", "--timeout"]);
    assert!(!office.browser.is_running());

    office.machine.run_with_input(&["login", "api"], "\n").ok();
    office.list().ok();
    let page = format!("{}/portal", office.machine.api.url);
    assert_eq!(office.browser.received("Page.navigate")[1]["url"], page);
}

#[test]
fn a_web_profile_offers_the_browser_and_still_takes_a_token() {
    let mut office = Office::new();
    office.machine = office.machine.env("TENON_PROFILE", "web");
    office.machine.add(&shop(), "");
    office.machine.log_in();
    assert!(office.browser.starts().is_empty());

    let offered = office.machine.run_with_input(&["login", "api"], "\n").ok();
    assert!(offered.err.contains("--method key"), "{offered:?}");
    office.list().ok();
}

#[test]
fn processes_that_meet_an_ended_session_renew_it_once_and_unseen() {
    let office = Office::logged_in();
    office.end_the_session(office.signing_in_as(SECOND));

    // As under an MCP client, which strips these.
    let calls = [(); 4].map(|()| {
        let mut call = office.machine.command(&["call", "api", "list_orders"]);
        let call = call.env_remove("TENON_BROWSER").env_remove("DISPLAY");
        call.spawn().unwrap()
    });
    for call in calls {
        Ran::of(call).ok();
    }
    let starts = office.browser.starts();
    assert!(
        starts.len() == 2 && starts[1].contains("--headless"),
        "{starts:?}"
    );

    *office.session.lock().unwrap() = FIRST;
    office.browser.will(office.signing_in_as(FIRST));
    let shipment = json!({"id": "1"});
    let redirected = office.machine.call("api", "get_shipment", shipment);
    assert_eq!(redirected.ok().json(), json!({"shown": "sid=***"}));
}

#[test]
fn a_page_that_is_always_refused_one_thing_still_renews() {
    let office = Office::logged_in();
    let closed = format!("{}/admin", office.machine.api.url);
    office.end_the_session(Scene {
        fetches: vec![(closed, json!({}), 401)],
        ..office.signing_in_as(SECOND)
    });
    office.list().ok();
    let sent = office.machine.api.last();
    assert_eq!(sent.header("cookie"), format!("sid={SECOND}"));
}

#[test]
fn a_write_that_was_sent_on_to_the_provider_is_not_repeated() {
    let office = Office::logged_in();
    office.end_the_session(office.signing_in_as(SECOND));

    let order = json!({"orderNo": "1"});
    let cancelled = office.machine.call("api", "cancel_order", order);
    cancelled.error("OUTCOME_UNKNOWN");
    office.list().ok();
    assert_eq!(
        office.machine.api.targets(),
        ["/orders", "/cancel", "/orders"]
    );
}

#[test]
fn a_renewal_that_needs_the_person_is_tried_only_once() {
    for asks_for_password in [true, false] {
        let office = Office::logged_in();
        office.end_the_session(Scene {
            asks_for_password,
            ..office.signing_in_as("of-a-stranger")
        });
        for _ in 0..2 {
            let error = office.list().error("AUTH_REQUIRED");
            assert!(
                error["recovery_hint"]
                    .to_string()
                    .contains("tenon login api")
            );
        }
        assert_eq!(office.browser.starts().len(), 2);

        // The hint names no method, so the one in use must be the default.
        office.browser.will(office.signing_in_as(SECOND));
        office.machine.run(&["login", "api"]).ok();
        office.list().ok();
    }
}

#[test]
fn a_sign_in_that_fails_says_what_to_do_and_leaves_the_old_login() {
    let office = Office::logged_in();
    let with = |name: &str, value: &str| {
        let mut login = office.machine.command(&LOG_IN);
        Ran::of(login.env(name, value).spawn().unwrap())
    };
    with("TENON_BROWSER", "no/chrome").fails_saying(&["no/chrome", "Install Chrome"]);
    with("TENON_BROWSER", "/usr/bin/false").fails_saying(&["did not start", "TENON_BROWSER"]);
    if cfg!(target_os = "linux") {
        with("TENON_BROWSER", "").fails_saying(&["no browser was found", "TENON_BROWSER"]);
        with("DISPLAY", "").fails_saying(&["no display", "--method"]);
    }
    office.browser.will(Scene {
        is_closed_by_the_person: true,
        ..Scene::default()
    });
    let closed = office.machine.run(&LOG_IN);
    closed.fails_saying(&["closed before", "leave the window open"]);

    assert!(!office.browser.is_running());
    office.list().ok();
}

#[test]
fn the_folder_goes_with_the_login_or_the_connector() {
    for words in [&["logout", "api"][..], &["connector", "remove", "api"]] {
        let office = Office::logged_in();
        assert!(office.folder().exists());
        office.machine.run(words).ok();
        assert!(!office.folder().exists());
    }
}

#[test]
fn a_spec_behind_the_sign_in_is_added_with_its_login() {
    let office = Office::new();
    let (machine, url) = (&office.machine, &office.machine.api.url);
    let spec = format!("{url}/spec.json");
    let add = [
        "connector",
        "add",
        "api",
        "--spec",
        &spec,
        "--base-url",
        url,
    ];
    machine.run(&add).fails_saying(&["401", "--sign-in"]);
    assert!(office.browser.starts().is_empty());

    machine.run(&[&add[..], &["--sign-in"]].concat()).ok();
    office.list().ok();
    machine.run(&["connector", "update", "api"]).ok();
    assert_eq!(office.browser.starts().len(), 1);
}

#[test]
fn a_bare_login_form_in_place_of_the_spec_leads_to_the_offer() {
    let form = format!("<form action='{PROVIDER}'><input name=a value={FIRST}{SECOND}></form>");
    let machine = Machine::with(Api::start(move |_| Reply::bytes("text/html", form.clone())));
    let added = machine.run(&["connector", "add", "api", "--spec", &machine.api.url]);
    added.fails_saying(&["--sign-in"]);
}

#[test]
fn a_team_server_refuses_the_method_by_name() {
    let office = Office::logged_in();
    let refusal = ["team server", "`browser`", "--method"];
    let serve = ["serve", "api", "--http", "127.0.0.1:0", "--no-auth"];
    office.machine.run(&serve).fails_saying(&refusal);
    let for_another = [&LOG_IN[..], &["--subject", "ann"]].concat();
    office.machine.run(&for_another).fails_saying(&refusal);
}
