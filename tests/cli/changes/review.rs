//! The review page, as a browser reaches it.

use std::{
    io::{Read, Write},
    net::TcpStream,
    os::unix::fs::PermissionsExt,
    process::Command,
};

use url::Url;

use super::store::*;
use crate::support::*;

/// `tenon WORDS`, with a browser that only notes its link.
fn with_a_browser(store: &Store, words: &[&str]) -> Command {
    let browser = store
        .machine
        .write("browser", "#!/bin/sh\necho \"$1\" > opened\n");
    std::fs::set_permissions(&browser, PermissionsExt::from_mode(0o755)).unwrap();
    store.machine.write("opened", "");
    let mut command = store.machine.command(words);
    command.env("BROWSER", browser);
    command
}

fn opened_link(store: &Store) -> Url {
    wait_for(|| store.machine.read("opened").ends_with('\n'));
    store.machine.read("opened").trim().parse().unwrap()
}

/// The whole response. `headers` come first, so they may replace `Host`.
fn fetch(method: &str, url: &Url, headers: &str, form: &str) -> String {
    let address = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let target = &url[url::Position::BeforePath..];
    let host = if headers.contains("Host") {
        String::new()
    } else {
        format!("Host: {address}\r\n")
    };
    let length = form.len();
    let request = format!(
        "{method} {target} HTTP/1.1\r\n{headers}{host}Connection: close\r\nContent-Length: {length}\r\n\r\n{form}"
    );
    let mut stream = TcpStream::connect(address).unwrap();
    stream.write_all(request.as_bytes()).unwrap();
    let mut response = String::new();
    stream.read_to_string(&mut response).unwrap();
    response
}

fn get(url: &Url) -> String {
    fetch("GET", url, "", "")
}

/// Presses a button, and gives the page that it leads to.
fn press(url: &Url, action: &str) -> Url {
    let origin = format!("Origin: {}\r\n", url.origin().ascii_serialization());
    let response = fetch("POST", url, &origin, &format!("action={action}"));
    let location = response
        .lines()
        .find_map(|line| line.strip_prefix("location: "));
    url.join(location.unwrap_or_else(|| panic!("{response}")))
        .unwrap()
}

#[test]
fn a_client_that_cannot_ask_has_the_page_opened_and_never_sees_its_link() {
    let store = Store::of(1);
    store.set(1, "name", json!("<script>alert(1)</script>"));
    store.machine.policy(ASKS);
    let mut client = Mcp::start(with_a_browser(&store, &["serve", "api"])).initialized(json!({}));
    for (action, price) in [("decline", 1001), ("approve", 7777)] {
        store.machine.write("opened", "");
        let plan = store.plan("await api.update_part({id: 1, price: 7777})");
        client.begin(
            "tools/call",
            json!({"name": "apply_changes", "arguments": {"plan": plan}}),
        );
        let link = opened_link(&store);
        let page = get(&link);
        assert!(
            page.contains("<del>1001</del>") && page.contains("<ins>7777</ins>"),
            "{page}"
        );
        assert!(page.contains("&lt;script&gt;") && !page.contains("<script"));
        press(&link, action);
        let result = client.receive()["result"].take();
        assert_eq!(result["isError"] == true, action == "decline", "{result}");
        assert!(!result.to_string().contains(&link.path()[1..33]));
        assert_eq!(store.prices(), [price]);
    }
}

#[test]
fn the_page_opens_only_by_its_link_and_only_to_its_own_forms() {
    let store = Store::of(1);
    let plan = store.plan(REPRICE);
    let mut review = with_a_browser(&store, &["review", &plan]).spawn().unwrap();
    let link = opened_link(&store);
    assert!(get(&link).contains("frame-ancestors 'none'"));
    let guessed = format!("/{}/plans/{plan}", "0".repeat(32));
    for refused in [
        get(&link.join("/").unwrap()),
        get(&link.join(&guessed).unwrap()),
        fetch("GET", &link, "Host: rebound.test\r\n", ""),
        fetch(
            "POST",
            &link,
            "Origin: http://other.test\r\n",
            "action=apply",
        ),
        fetch("POST", &link, "Origin: null\r\n", "action=apply"),
    ] {
        assert!(
            refused.starts_with("HTTP/1.1 403") && !refused.contains("New prices"),
            "{refused}"
        );
        assert!(!refused.contains(&link.path()[1..33]));
    }
    assert_eq!(store.writes(), [""; 0]);
    terminate(&review);
    drop(review.stdin.take());
    let ran = Ran::of(review).ok();
    assert!(!(ran.out + &ran.err).contains(&link.path()[1..33]));
}

#[test]
fn a_person_applies_undoes_and_answers_single_calls_there() {
    let store = Store::of(102);
    store.machine.policy(ASKS);
    let plan = store.plan(REPRICE);
    let publish = || store.call("publish_part", json!({"id": 1}));
    let approval = publish().error("APPROVAL_REQUIRED")["approval_id"].take();
    let review = with_a_browser(&store, &["review"]).spawn().unwrap();
    let home = opened_link(&store);
    let at = |path: &str| home.join(path).unwrap();
    assert!(get(&home).contains("Allow publish_part on api?"));
    press(
        &at(&format!("approvals/{}", approval.as_str().unwrap())),
        "approve",
    );
    publish().ok();

    let second = get(&at(&format!("plans/{plan}?page=2")));
    assert!(
        second.contains("101–102 of 102") && !second.contains("Part 100<"),
        "{second}"
    );
    assert!(get(&at(&format!("plans/{plan}?find=part+42"))).contains("1–1 of 1"));
    let page = press(&at(&format!("plans/{plan}")), "apply");
    wait_for(|| get(&page).contains("Undo…"));
    assert_eq!(store.prices()[101], 1103);
    press(&press(&page, "undo"), "apply");
    wait_for(|| get(&page).contains("This was undone"));
    assert_eq!(store.prices()[0], 1001);
    let history = get(&at("history?changes=1"));
    for words in [
        "Approved on the review page",
        "102 changes",
        "Changed data in api with “Publish part”",
    ] {
        assert!(history.contains(words), "{words} in {history}");
    }
    terminate(&review);
    Ran::of(review).ok();
}
