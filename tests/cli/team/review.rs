//! The review page of a team server, behind its sign-in.

use super::company::{Browser, CLIENT_ID, Provider};
use crate::support::*;

#[test]
fn a_plan_is_shown_to_its_owner_alone_who_approves_it_there() {
    let (machine, provider) = (Machine::new(), Provider::start());
    machine.add(&shop(), "");
    machine.policy("default_role: a\nroles: {a: {allow: ['*'], approve: ['*cancel*']}}");
    let server = provider.serve(&machine, &["--client-id", CLIENT_ID, "--scripts", "on"]);
    let [ann, bob] = ["ann", "bob"].map(|name| provider.token_of(name));
    let code = json!({"title": "Late orders", "code": "await api.cancel_order({orderNo: '7'})"});
    let plan = json!({"plan": server.ask(&ann, "plan_changes", code)["plan"]});
    let apply = |token| server.ask(token, "apply_changes", plan.clone());
    assert_eq!(apply(&bob)["error"]["code"], "RESOURCE_NOT_FOUND");
    let hint = apply(&ann)["error"]["recovery_hint"].take();
    let mut words = hint.as_str().unwrap().split(' ');
    let link = words.find(|word| word.starts_with("http")).unwrap();

    let (mut owner, mut other) = (Browser::of("ann"), Browser::of("bob"));
    assert_eq!(owner.press(link, &server.url, "approve").status, 403);
    for browser in [&mut owner, &mut other] {
        assert_eq!(browser.sign_in(link).headers["location"], link);
    }
    assert!(owner.open(link).body.contains("Late orders"));
    assert_eq!(other.open(link).status, 404);
    for page in ["/review/", "/review/history"] {
        let body = other.open(&format!("{}{page}", server.url)).body;
        assert!(body.contains("bob") && !body.contains("Late orders") && !body.contains(">ann"));
    }
    assert_eq!(other.press(link, &server.url, "apply").status, 404);
    assert_eq!(owner.press(link, "http://other.test", "apply").status, 403);
    assert!(machine.api.requests().is_empty());

    assert_eq!(owner.press(link, &server.url, "approve").status, 303);
    assert_eq!(apply(&ann)["state"], "applied");
    assert_eq!(machine.api.only().json(), json!({"orderNo": "7"}));
}
