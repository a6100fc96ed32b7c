//! `tenon call`: how it takes arguments, and where its result goes.

use crate::support::*;

#[test]
fn call_saves_a_result_but_never_over_a_file() {
    let machine = shop_machine(Machine::new());
    let save = |file| machine.call_with("api", "cancel_order", json!({}), &["-o", file]);
    save("reply.json").ok();
    assert_eq!(machine.read("reply.json"), r#"{"done":true}"#);
    save("reply.json").fails_saying(&["exists already"]);
    save("nowhere/reply.json").fails_saying(&["cannot write"]);
    assert_eq!(machine.api.requests().len(), 1);
}

#[test]
fn arguments_need_no_quotes_in_any_shell() {
    let machine = shop_machine(Machine::new());
    // As PowerShell 5 writes a file.
    let text = "\u{feff}{\"after\": \"甲\", \"page\": 1}".encode_utf16();
    machine.write(
        "args.json",
        text.flat_map(u16::to_le_bytes).collect::<Vec<_>>(),
    );
    let call = |flags: &[&str]| machine.run(&[&["call", "api", "list_orders"], flags].concat());
    call(&[
        "--args",
        "@args.json",
        "--arg",
        "page=2",
        "--arg",
        "filter=no=007",
    ])
    .ok();
    let sent = json!({"page": "2", "after": "甲", "$filter": "no=007"});
    assert_eq!(machine.api.only().query(), sent);
    call(&["--args", "@none.json"]).fails_saying(&["none.json"]);
    let error = call(&["--args", "{page:2}"]).error("VALIDATION_ERROR");
    assert!(error.to_string().contains("--arg NAME=VALUE"));
}

#[test]
#[cfg(target_os = "linux")] // Only Linux has /dev/full.
fn output_that_cannot_be_written_fails_the_command() {
    let machine = shop_machine(Machine::new());
    for words in [
        ["call", "api", "list_orders"],
        ["audit", "show", "--json"],
        ["connector", "show", "api"],
    ] {
        let mut command = machine.command(&words);
        command.stdout(std::fs::File::create("/dev/full").unwrap());
        Ran::of(command.spawn().unwrap()).fails_saying(&["cannot write the output"]);
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = machine.command(&["schema"]);
    Ran::of(command.stdout(writer).spawn().unwrap()).ok();
}
