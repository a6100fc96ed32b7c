//! `--logins personal`: each caller logs in to the API through a link, and acts as themselves.

use super::{
    company::{Browser, Provider},
    order,
    server::Served,
    shop_machine,
};
use crate::support::*;

/// An API with OAuth, which gives `NAME-token` for the code `NAME` and echoes whose token it got.
fn oauth_machine() -> Machine {
    let machine = Machine::with(Api::start(|request| {
        Reply::json(match request.path() {
            "/token" => {
                json!({"access_token": format!("{}-token", request.form()["code"].as_str().unwrap())})
            }
            _ => {
                json!({"of": request.header("authorization").trim_start_matches("Bearer ").replace("-token", "")})
            }
        })
    }));
    let urls = format!(
        "authorize_url: {0}/authorize, token_url: {0}/token",
        machine.api.url
    );
    machine.add(
        &shop(),
        &format!("auth: {{oauth: {{type: oauth2, flow: browser, client_id: c, {urls}}}}}"),
    );
    machine
}

#[track_caller]
fn link_for(server: &Served, token: &str) -> String {
    let error = server.ask(token, "get_order", order())["error"].take();
    assert_eq!(error["code"], "AUTH_REQUIRED");
    error["recovery_hint"]
        .as_str()
        .unwrap()
        .split(' ')
        .find(|word| word.starts_with("http"))
        .unwrap()
        .to_owned()
}

#[test]
fn each_person_logs_in_through_a_link_and_acts_as_themselves() {
    let (machine, provider) = (oauth_machine(), Provider::start());
    let server = provider.serve_with_personal_logins(&machine);
    for name in ["ann", "bob"] {
        let (mut browser, link) = (
            Browser::of(name),
            link_for(&server, &provider.token_of(name)),
        );
        let consent = browser.sign_in(&link);
        assert!(browser.agree(&consent).body.contains("Logged in to api"));
        assert!(browser.open(&link).body.contains("already used"));
    }
    let whose = |name| server.ask(&provider.token_of(name), "get_order", order())["of"].take();
    assert_eq!(["ann", "bob"].map(whose), ["ann", "bob"]);
    assert!(!machine.stored_text().contains("ann-token"));

    machine.run(&["logout", "api", "--subject", "ann"]).ok();
    assert_eq!(["ann", "bob"].map(whose), [json!(null), json!("bob")]);
}

#[test]
fn nothing_that_is_forwarded_attaches_another_account() {
    let (machine, provider) = (oauth_machine(), Provider::start());
    let (server, token) = (
        provider.serve_with_personal_logins(&machine),
        provider.token_of("ann"),
    );
    let (mut ann, mut bob, link) = (
        Browser::of("ann"),
        Browser::of("bob"),
        link_for(&server, &token),
    );

    let through_the_link = bob.sign_in(&link);
    let through_the_sign_in = bob.agree(&ann.open(&link));
    let through_the_consent = bob.agree(&ann.sign_in(&link));

    assert_eq!(
        [through_the_link, through_the_sign_in, through_the_consent].map(|page| page.status),
        [403; 3]
    );
    assert!(machine.api.requests().is_empty());
    assert_ne!(link_for(&server, &token), link);
}

#[test]
fn the_login_comes_before_the_approval_and_tenon_proves_who_it_is() {
    let (machine, provider) = (
        oauth_machine().env("TENON_HTTP_CLIENT_SECRET", "s:t"),
        Provider::start(),
    );
    machine.policy("default_role: a\nroles:\n  a: {approve: ['*']}");
    let server = provider.serve_with_personal_logins(&machine);
    assert_eq!(
        Browser::of("ann")
            .sign_in(&link_for(&server, &provider.token_of("ann")))
            .status,
        303
    );
    // `tenon:s%3At`
    assert_eq!(
        provider.api.last().header("authorization"),
        "Basic dGVub246cyUzQXQ="
    );
}

#[test]
fn a_client_that_opens_urls_is_given_the_link() {
    let (machine, provider) = (oauth_machine(), Provider::start());
    let (server, token) = (
        provider.serve_with_personal_logins(&machine),
        provider.token_of("ann"),
    );
    let mut call = json!({"name": "get_order", "arguments": order()});
    let asked = server.call_without_handshake(&token, call.clone());
    let question = &asked["inputRequests"]["login"]["params"];
    assert_eq!(question["mode"], "url");

    call["requestState"] = asked["requestState"].clone();
    call["inputResponses"] = json!({"login": {"action": "decline"}});
    assert_eq!(
        block(&server.call_without_handshake(&token, call.clone()), 0)["error"]["code"],
        "AUTH_REQUIRED"
    );

    let mut browser = Browser::of("ann");
    let consent = browser.sign_in(question["url"].as_str().unwrap());
    browser.agree(&consent);
    call["inputResponses"] = json!({"login": {"action": "accept"}});
    assert_eq!(
        block(&server.call_without_handshake(&token, call), 0)["of"],
        "ann"
    );
}

#[test]
fn a_link_asks_for_a_token_and_nobody_borrows_the_profiles() {
    let (machine, provider) = (shop_machine(Machine::new()), Provider::start());
    let (server, token) = (
        provider.serve_with_personal_logins(&machine),
        provider.token_of("local"),
    );
    let mut browser = Browser::of("local");
    let form = browser.sign_in(&link_for(&server, &token));
    assert!(
        form.body.contains(r#"name="ask.token" type="password""#),
        "{form:?}"
    );
    assert_eq!(
        browser.submit(&server, &form, "ask.token=my%2Bown").status,
        200
    );
    server.ask(&token, "get_order", order());
    assert_eq!(machine.api.only().header("x-api-key"), "my+own");

    machine
        .run_with_input(
            &["login", "api", "--with-token", "--subject", "user:bob"],
            "bobs-own",
        )
        .ok();
    server.ask(&provider.token_of("bob"), "get_order", order());
    assert_eq!(machine.api.last().header("x-api-key"), "bobs-own");
}

#[test]
fn personal_logins_refuse_a_connector_that_would_share_one() {
    let machine = shop_machine(Machine::new()).env("TENON_TOKEN", TOKEN);
    let flags = [
        "--http",
        "0",
        "--issuer",
        &machine.api.url,
        "--audience",
        "a",
        "--logins",
        "personal",
        "--client-id",
        "c",
    ];
    machine
        .run(&[&["serve", "api"], &flags[..]].concat())
        .fails_saying(&["for everyone", "TENON_TOKEN"]);
    machine
        .run(&[&["serve", "connector.yaml"], &flags[..]].concat())
        .fails_saying(&["connector add"]);
}
