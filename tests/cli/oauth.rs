//! OAuth against a mock provider with real providers' habits.

use std::{
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    process::Child,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::SeqCst},
    },
};

use url::Url;

use crate::support::*;

/// A `tenon login` that is waiting for the browser.
struct Waiting {
    child: Child,
    asked: Value,
    errors: BufReader<std::process::ChildStderr>,
}

impl Waiting {
    fn start(machine: &Machine, flags: &[&str]) -> Self {
        let mut child = machine
            .command(&[&["login", "api", "--no-browser"], flags].concat())
            .spawn()
            .unwrap();
        let mut errors = BufReader::new(child.stderr.take().unwrap());
        let url = errors
            .by_ref()
            .lines()
            .find_map(|line| Url::parse(line.unwrap().trim()).ok().filter(Url::has_host))
            .expect("no URL was printed");
        Self {
            child,
            asked: url.query_pairs().collect(),
            errors,
        }
    }

    fn redirect(&self, query: &str) -> Url {
        let query = query.replace("STATE", self.asked["state"].as_str().unwrap());
        format!("{}?{query}", self.asked["redirect_uri"].as_str().unwrap())
            .parse()
            .unwrap()
    }

    /// Comes back as a browser would, and gives the response.
    fn come_back(&self, query: &str) -> String {
        let (url, mut page) = (self.redirect(query), String::new());
        let mut stream = TcpStream::connect(("127.0.0.1", url.port().unwrap())).unwrap();
        write!(
            stream,
            "GET {} HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n",
            &url[url::Position::BeforePath..]
        )
        .unwrap();
        stream.read_to_string(&mut page).unwrap();
        page
    }

    fn end(mut self) -> Ran {
        let mut ran = Ran::of(self.child);
        self.errors.read_to_string(&mut ran.err).unwrap();
        ran
    }
}

fn browser_method(provider: &Api, more: &str) -> String {
    format!(
        "auth:\n  sso: {{type: oauth2, client_id: app, authorize_url: '{0}/auth', token_url: '{0}/token', {more}}}",
        provider.url
    )
}

fn logged_in(machine: &Machine, provider: &Api, more: &str) {
    machine.add(&shop(), &browser_method(provider, more));
    let login = Waiting::start(machine, &[]);
    login.come_back("code=c&state=STATE");
    login.end().ok();
}

/// A provider whose nth grant is `access-n` and `refresh-n`.
fn rotating_provider() -> Api {
    Api::start(|request| {
        Reply::json(
            json!({"access_token": format!("access-{}", request.index), "refresh_token": format!("refresh-{}", request.index)}),
        )
    })
}

fn api_accepting(token: &'static str) -> Machine {
    Machine::with(Api::start(move |request| {
        Reply::empty(if request.header("authorization").ends_with(token) {
            204
        } else {
            401
        })
    }))
}

#[test]
fn the_browser_flow_ignores_strays_and_proves_its_code() {
    let provider = Api::start(|_| {
        Reply::bytes(
            "application/x-www-form-urlencoded",
            "access_token=gho_12345678&scope=repo%2Cuser",
        )
    });
    let machine = api_accepting("gho_12345678");
    machine.add(
        &shop(),
        &browser_method(
            &provider,
            "scopes: [repo, user], scope_separator: ',', params: {access_type: offline}",
        ),
    );
    let login = Waiting::start(&machine, &[]);
    assert_eq!(
        [
            &login.asked["scope"],
            &login.asked["access_type"],
            &login.asked["code_challenge_method"]
        ],
        ["repo,user", "offline", "S256"]
    );
    for stray in ["", "code=forged&state=wrong", "error=access_denied"] {
        assert!(login.come_back(stray).starts_with("HTTP/1.1 400"));
    }
    assert!(
        login
            .come_back("code=good&state=STATE")
            .contains("Logged in to api")
    );
    let challenge = base64::Engine::decode(
        &base64::prelude::BASE64_URL_SAFE_NO_PAD,
        login.asked["code_challenge"].as_str().unwrap(),
    )
    .unwrap();
    assert!(login.end().ok().out.contains("scopes repo user"));
    let grant = provider.only().form();
    let digest = tenon_bundle::text::sha256_hex(grant["code_verifier"].as_str().unwrap());
    assert_eq!(
        (&grant["code"], digest),
        (
            &json!("good"),
            challenge.iter().map(|byte| format!("{byte:02x}")).collect()
        )
    );
    machine.call("api", "list_orders", json!({})).ok();
}

#[test]
fn a_pasted_redirect_works_with_a_json_body_and_nested_tokens() {
    let provider = Api::start(|_| {
        Reply::json(json!({"ok": true, "authed_user": {"access_token": "xoxp-12345678"}}))
            .status(201)
    });
    let machine = api_accepting("xoxp-12345678").env("TENON_SECRET_API_CLIENT_SECRET", "shh");
    machine.add(
        &shop(),
        &browser_method(
            &provider,
            "ask: client_secret, json_body: true, token_path: authed_user",
        ),
    );
    let login = Waiting::start(&machine, &[]);
    writeln!(
        login.child.stdin.as_ref().unwrap(),
        "nonsense\n{}",
        login.redirect("code=c&state=STATE")
    )
    .unwrap();
    login.end().ok();
    assert_eq!(
        (
            provider.only().header("authorization"),
            &provider.only().json()["code"]
        ),
        ("Basic YXBwOnNoaA==", &json!("c"))
    );
    machine.call("api", "list_orders", json!({})).ok();
}

#[test]
fn denied_consent_a_busy_port_and_a_wrong_secret_say_what_to_do() {
    let (machine, provider) = (
        Machine::new(),
        Api::start(|_| Reply::json(json!({"error": "invalid_client"}))),
    );
    machine.add(&shop(), &browser_method(&provider, ""));
    let login = Waiting::start(&machine, &[]);
    let page = login.come_back("error=access_denied&error_description=%3Cscript%3E&state=STATE");
    assert!(
        page.contains("&lt;script&gt;") && !page.contains("<script>"),
        "{page}"
    );
    login.end().fails_saying(&["access_denied", "allow access"]);

    let login = Waiting::start(&machine, &[]);
    login.come_back("code=c&state=STATE");
    login
        .end()
        .fails_saying(&["invalid_client", "id and secret"]);

    let busy = TcpListener::bind("127.0.0.1:0").unwrap();
    machine.add(
        &shop(),
        &browser_method(
            &provider,
            &format!("redirect_uri: 'http://{}/cb'", busy.local_addr().unwrap()),
        ),
    );
    machine
        .run(&["login", "api", "--no-browser"])
        .fails_saying(&["cannot listen", "redirect_uri"]);
}

#[test]
fn many_processes_refresh_once() {
    let (machine, provider) = (api_accepting("access-1"), rotating_provider());
    logged_in(&machine, &provider, "");
    let calls: Vec<_> = (0..8)
        .map(|_| {
            machine
                .command(&["call", "api", "list_orders"])
                .spawn()
                .unwrap()
        })
        .collect();
    calls.into_iter().for_each(|call| drop(Ran::of(call).ok()));
    assert_eq!(
        (
            provider.requests().len(),
            &provider.last().form()["refresh_token"]
        ),
        (2, &json!("refresh-0"))
    );
}

#[test]
fn a_login_outlives_a_provider_that_is_down_or_gives_no_new_refresh_token() {
    let provider = Api::start(|request| match request.index {
        0 => Reply::json(
            json!({"access_token": "access-0", "refresh_token": "refresh-0", "expires_in": "0.001"}),
        ),
        1 => Reply::empty(503),
        index => {
            Reply::json(json!({"access_token": format!("access-{index}"), "expires_in": 0.001}))
        }
    });
    let machine = Machine::new();
    logged_in(
        &machine,
        &provider,
        &format!("refresh_url: '{}/refresh'", provider.url),
    );
    machine
        .call("api", "list_orders", json!({}))
        .error("SERVICE_UNAVAILABLE");
    for expected in ["Bearer access-2", "Bearer access-3"] {
        machine.call("api", "list_orders", json!({})).ok();
        assert_eq!(
            (
                machine.api.last().header("authorization"),
                provider.last().path()
            ),
            (expected, "/refresh")
        );
        assert_eq!(provider.last().form()["refresh_token"], "refresh-0");
    }
}

#[test]
fn an_updated_bundle_cannot_move_the_refresh_token() {
    let (machine, provider, other) = (
        api_accepting("access-1"),
        rotating_provider(),
        rotating_provider(),
    );
    logged_in(&machine, &provider, "");
    machine.connector(&shop(), &browser_method(&other, ""));
    machine.run(&["connector", "update", "api", "--yes"]).ok();
    machine.call("api", "list_orders", json!({})).ok();
    assert!(other.requests().is_empty());
}

#[test]
fn a_tenant_is_chosen_after_oauth_and_the_grant_is_revoked_on_logout() {
    let provider = rotating_provider();
    let machine = Machine::with(Api::start(|_| {
        Reply::json(json!([{"id": "north"}, {"id": "south"}]))
    }));
    let tenant = "request: {path: /connections}, capture: {tenant: {choose: '[].id'}}, send: {header.Tenant: '{{session.tenant}}'}";
    machine.add(
        &shop(),
        &browser_method(
            &provider,
            &format!("{tenant}, revoke_url: '{}/revoke'", provider.url),
        ),
    );
    for (flags, code) in [(&[][..], 1), (&["--choose", "tenant=south"], 0)] {
        let login = Waiting::start(&machine, flags);
        login.come_back("code=c&state=STATE");
        assert_eq!(login.end().code, code);
    }
    assert_eq!(
        machine.call("api", "list_orders", json!({})).json()[1]["id"],
        "south"
    );
    assert_eq!(
        [
            machine.api.last().header("tenant"),
            machine.api.last().header("authorization")
        ],
        ["south", "Bearer access-1"]
    );
    machine.run(&["logout"]).ok();
    assert_eq!(
        (provider.last().path(), &provider.last().form()["token"]),
        ("/revoke", &json!("refresh-1"))
    );
}

#[test]
fn a_specs_own_flows_need_no_connector() {
    let machine = Machine::with(Api::start(|request| {
        Reply::json(json!({"access_token": format!("access-{}", request.index)}))
    }));
    let mut api = shop();
    api["components"]["securitySchemes"] = json!({"key": {"type": "oauth2", "flows": {"clientCredentials": {"tokenUrl": "/token", "scopes": {"read": ""}}}}});
    machine.add(&api, "");
    machine
        .run_with_input(
            &["login", "--with-secrets"],
            "client_id=app\r\nclient_secret=s=1\r\n",
        )
        .ok();
    assert_eq!(
        machine.api.only().form(),
        json!({"grant_type": "client_credentials", "scope": "read"})
    );
    machine.call("api", "list_orders", json!({})).ok();
    assert_eq!(
        machine.api.last().header("authorization"),
        "Bearer access-0"
    );
}

#[test]
fn the_device_flow_finds_its_urls_by_rfc_8414() {
    let provider = Api::start(|request| {
        let own = |path| format!("http://{}{path}", request.header("host"));
        match request.path() {
            "/.well-known/oauth-authorization-server/realm" => Reply::json(
                json!({"token_endpoint": own("/token"), "device_authorization_endpoint": own("/device")}),
            ),
            "/device" => Reply::json(
                json!({"device_code": "d", "user_code": "WXYZ-1234", "verification_url": own("/enter"), "interval": "0"}),
            ),
            "/token" if request.index < 4 => Reply::json(json!({"error": "authorization_pending"})),
            "/token" => Reply::json(json!({"access_token": "access-device"})),
            _ => Reply::empty(404),
        }
    });
    let machine = api_accepting("access-device");
    machine.add(
        &shop(),
        &format!(
            "auth: {{tv: {{type: oauth2, flow: device, client_id: app, issuer: '{}/realm'}}}}",
            provider.url
        ),
    );
    assert!(
        machine
            .run(&["login", "--no-browser"])
            .ok()
            .err
            .contains("WXYZ-1234")
    );
    machine.call("api", "list_orders", json!({})).ok();
}

#[test]
fn a_kill_at_any_point_of_a_login_or_refresh_leaves_the_store_readable() {
    let grants = Arc::new(AtomicUsize::new(0));
    let counted = grants.clone();
    let machine = Machine::with(Api::start(move |request| {
        counted.fetch_add(usize::from(request.path() == "/token"), SeqCst);
        Reply::json(
            json!({"access_token": "access-any", "refresh_token": "refresh-any", "expires_in": 0.001}),
        )
    }));
    let machine = machine.env("TENON_SECRET_API_USERNAME", "u");
    machine.add(&shop(), &format!("auth: {{own: {{type: oauth2, flow: password, client_id: app, ask: pin, token_url: '{}/token'}}}}", machine.api.url));
    let (login, secrets) = (["login", "api", "--with-secrets"], "password=p\npin=1");
    machine.run_with_input(&login, secrets).ok();
    let mut random = fastrand::Rng::with_seed(5);
    for round in 0..200 {
        let before = grants.load(SeqCst);
        let mut child = machine
            .command(if round % 2 == 0 {
                &login
            } else {
                &["call", "api", "list_orders"]
            })
            .spawn()
            .unwrap();
        child
            .stdin
            .take()
            .unwrap()
            .write_all(secrets.as_bytes())
            .ok();
        // The store is written just after the provider answers, so most kills aim there.
        while round % 5 != 0 && grants.load(SeqCst) == before && child.try_wait().unwrap().is_none()
        {
            std::thread::sleep(std::time::Duration::from_micros(100));
        }
        std::thread::sleep(std::time::Duration::from_micros(random.u64(..6000)));
        child.kill().ok();
        child.wait().unwrap();
        assert!(
            machine
                .call_with("api", "list_orders", json!({}), &["--dry-run"])
                .ok()
                .out
                .contains("authorization"),
            "round {round}"
        );
    }
    machine.call("api", "list_orders", json!({})).ok();
    machine.run(&["audit", "verify"]).ok();
}

#[test]
fn a_resource_goes_with_the_code_and_with_the_refresh() {
    let provider = rotating_provider();
    let machine = api_accepting("access-1");
    logged_in(
        &machine,
        &provider,
        "params: {resource: 'https://erp.test'}",
    );
    machine.call("api", "list_orders", json!({})).ok();
    let grants = provider.requests();
    assert_eq!(grants[1].form()["grant_type"], "refresh_token");
    assert!(
        grants
            .iter()
            .all(|it| it.form()["resource"] == "https://erp.test")
    );
}

#[test]
fn a_gateways_page_at_the_token_url_does_not_hold_up_the_next_renewal() {
    let provider = Api::start(|request| match request.index {
        1 => Reply::bytes("text/html", "<html>Access denied</html>").status(403),
        n => Reply::json(
            json!({"access_token": format!("access-{n}"), "refresh_token": "refresh-token"}),
        ),
    });
    let machine = api_accepting("access-2");
    logged_in(&machine, &provider, "");
    let mut server = machine.serve(&["api"]);
    assert!(server.ask("list_orders", json!({}))["error"].is_object());
    assert_eq!(server.ask("list_orders", json!({}))["ok"], true);
}

#[test]
fn a_code_from_another_issuer_is_not_redeemed() {
    let provider = Api::start(|request| {
        let own = format!("http://{}", request.header("host"));
        Reply::json(json!({
            "issuer": own,
            "authorization_endpoint": format!("{own}/auth"),
            "token_endpoint": format!("{own}/token"),
        }))
    });
    let machine = Machine::new();
    let method = format!(
        "auth: {{sso: {{type: oauth2, client_id: app, issuer: '{}'}}}}",
        provider.url
    );
    machine.add(&shop(), &method);
    let login = Waiting::start(&machine, &[]);
    login.come_back("code=c&state=STATE&iss=https://elsewhere.test");
    assert_eq!(login.end().code, 1);
    assert!(!provider.targets().contains(&"/token".to_owned()));
}
