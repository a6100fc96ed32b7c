//! Whether a reply is text goes by its bytes, since its label may be wrong.

use crate::support::*;

const PNG: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR";

fn replying(label: &'static str, body: &'static [u8]) -> Machine {
    let machine = Machine::with(Api::start(move |_| Reply::bytes(label, body)));
    let tools = "tools: {get: {operation: GET /export}}";
    machine.write("c.yaml", format!("base_url: {}\n{tools}", machine.api.url));
    machine
}

fn first_block(machine: &Machine, flags: &[&str]) -> Value {
    let mut client = machine.serve(&[&["c.yaml"], flags].concat());
    client.call("get", json!({}))["content"][0].take()
}

#[test]
fn text_is_text_under_any_label() {
    for (label, body, text) in [
        (
            "application/vnd.ms-excel",
            &b"no;total\n7;12,50\n"[..],
            "no;total\n7;12,50\n",
        ),
        (
            "application/vnd.ms-excel; charset=iso-8859-1",
            b"M\xfcller;1",
            "Müller;1",
        ),
        ("application/vnd.ms-excel", b"\xff\xfea\0\t\0b\0", "a\tb"),
        // It starts as a bitmap does.
        ("application/force-download", b"BMW;3", "BMW;3"),
    ] {
        let machine = replying(label, body);
        for flags in [&[][..], &["--downloads", "."]] {
            assert_eq!(
                first_block(&machine, flags)["text"],
                text,
                "{label} {flags:?}"
            );
        }
    }
}

#[test]
fn a_file_is_a_file_under_any_label() {
    for (label, body, media_type) in [
        ("application/json", PNG, "image/png"),
        ("text/plain; charset=utf-8", &PNG[..8], "image/png"),
        ("text/html", b"%PDF-1.7\n%\xe2\xe3\n", "application/pdf"),
        (
            "application/json",
            b"\x07\0\xff\xfe\x01",
            "application/octet-stream",
        ),
    ] {
        let machine = replying(label, body);
        let block = first_block(&machine, &[]);
        assert!(
            block["type"] != "text" && block.to_string().contains(media_type),
            "{block}"
        );

        let saved = machine
            .call_with("c.yaml", "get", json!({}), &["--downloads", "."])
            .ok()
            .json();
        assert_eq!(saved["media_type"], media_type);
        assert_eq!(
            std::fs::read(saved["path"].as_str().unwrap()).unwrap(),
            body
        );
    }
}
