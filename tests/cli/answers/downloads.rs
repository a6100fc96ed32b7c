//! Replies that are files.

use super::replying;
use crate::support::*;

fn pdf(bytes: usize) -> Vec<u8> {
    let mut file = b"%PDF-1.7\n".to_vec();
    file.resize(bytes, 0xfe);
    file
}

fn download(machine: &Machine, flags: &[&str]) -> Ran {
    machine.call_with("api", "get_order", json!({"orderNo": "1"}), flags)
}

#[test]
fn a_big_file_goes_to_the_folder_or_else_the_error_names_the_setting() {
    let machine = replying(|| Reply::bytes("application/pdf", pdf(20_000_000)));
    machine.add(&shop(), "");
    let error = download(&machine, &[]).error("RESPONSE_TOO_LARGE");
    assert!(error["recovery_hint"].to_string().contains("--downloads"));

    let saved = download(&machine, &["--downloads", "in"]).ok().json();
    assert_eq!(saved["bytes"], 20_000_000);
    assert_eq!(saved["media_type"], "application/pdf");
    let on_disk = std::fs::read(saved["path"].as_str().unwrap()).unwrap();
    assert!(on_disk == pdf(20_000_000));
}

#[test]
fn no_name_leaves_the_folder_or_replaces_a_file() {
    let machine = replying(|| {
        let name = r#"attachment; filename="../../report.pdf""#;
        Reply::bytes("application/pdf", pdf(100)).header("Content-Disposition", name)
    });
    machine.add(&shop(), "");
    machine.write("in/report.pdf", "mine");
    download(&machine, &["--downloads", "in"]).ok();
    assert_eq!(machine.read("in/report.pdf"), "mine");
    assert_eq!(machine.folder().join("in").read_dir().unwrap().count(), 2);
}

#[test]
fn a_role_with_redactions_gets_no_file() {
    let machine = replying(|| Reply::bytes("application/pdf", pdf(100)));
    machine.add(&shop(), "");
    machine.policy("default_role: r\nroles: {r: {allow: '*', redact: phone}}");
    download(&machine, &["--downloads", "in"]).error("PERMISSION_DENIED");
    assert_eq!(machine.folder().join("in").read_dir().unwrap().count(), 0);
}

#[test]
fn a_redirect_to_another_host_gives_its_whole_link_and_no_login() {
    let storage = Api::start(|_| Reply::empty(200));
    let link = format!("{}/report.pdf?signature=abc&expires=60", storage.url);
    let location = link.clone();
    let machine = replying(move || Reply::redirect(302, &location));
    machine.add(&shop(), "");
    machine.log_in();
    assert_eq!(
        download(&machine, &[]).ok().json(),
        json!({"location": link})
    );
    assert!(storage.requests().is_empty());
}
