//! Postman collections, HAR files and curl commands as sources.

mod curl;
mod har;
mod postman;

use crate::support::*;

/// Writes `file`, with the mock's URL for each `MOCK`, and adds it as the connector `api`.
fn import(machine: &Machine, file: &str, text: &str, flags: &[&str]) -> Ran {
    machine.write(file, text.replace("MOCK", &machine.api.url));
    machine.run(&[&["connector", "add", "api", "--spec", file], flags].concat())
}

/// Each tool as `name: operation`.
fn tools(machine: &Machine) -> Vec<String> {
    let mut lines = Vec::new();
    for line in machine.run(&["tools", "api"]).ok().out.lines() {
        let columns: Vec<_> = line.split('\t').collect();
        lines.push(format!("{}: {}", columns[0], columns[2]));
    }
    lines
}

/// Asserts that none of `values` is in what Tenon prints, stores or writes from `file`.
#[track_caller]
fn assert_nothing_keeps(machine: &Machine, file: &str, values: &[&str]) {
    let built = machine.run(&["build", file, "-o", "built.tenon"]).ok();
    let begun = machine.run(&["init", file, "--json", "--force"]).ok();
    let spec = machine.read(begun.json()["spec"].as_str().unwrap());
    let mut kept = [built.out, built.err, begun.out, begun.err].concat();
    let bundle = std::fs::File::open(machine.folder().join("built.tenon")).unwrap();
    let mut bundle = zip::ZipArchive::new(bundle).unwrap();
    for index in 0..bundle.len() {
        let mut bytes = Vec::new();
        std::io::copy(&mut bundle.by_index(index).unwrap(), &mut bytes).unwrap();
        kept += &String::from_utf8_lossy(&bytes);
    }
    kept += &machine.read("connector.yaml");
    assert!(spec.contains("\"paths\""), "{spec}");
    kept += &spec;
    for value in values {
        assert!(
            machine.read(file).contains(value),
            "{value} is not in the file"
        );
        assert!(!kept.contains(value), "{value} is kept in {kept}");
    }
}

#[test]
fn files_of_other_clients_are_named_with_what_to_export() {
    let machine = Machine::new();
    for (text, name, way_out) in [
        (r#"{"apifoxProject": "1.0.0"}"#, "Apifox", "OpenAPI"),
        (r#"[{"name": "Orders", "list": []}]"#, "YApi", "swaggerjson"),
        (r#"{"__export_format": 4}"#, "Insomnia", "HAR"),
        (
            "type: collection.insomnia.rest/5.0\nname: x",
            "Insomnia",
            "HAR",
        ),
        (
            "meta {\n  name: List\n}\nget {\n  url: /a\n}",
            "Bruno",
            "Postman",
        ),
        (
            "@h = x\n### List\nGET {{h}}/orders\nAccept: */*",
            ".http",
            "curl",
        ),
        (
            r#"{"name": "Test", "values": []}"#,
            "environment",
            "collection",
        ),
    ] {
        import(&machine, "export", text, &[]).fails_saying(&[name, way_out]);
    }
}

#[test]
fn a_broken_file_gets_its_line_and_none_of_its_text() {
    let machine = Machine::new();
    for (text, next_step) in [
        (
            "curl http://h/a\n\ncurl http://h/b -H 'X-Key: sesame",
            "close it",
        ),
        ("# one\n\ncurl -H 'X-Key: sesame'", "no URL"),
        (
            "{\"log\": {\n\"entries\": [\n{\"key\": \"sesame\"",
            "cut short",
        ),
    ] {
        let refused = import(&machine, "calls", text, &[]).fails_saying(&["calls:3:", next_step]);
        assert!(!refused.err.contains("sesame"), "{refused:?}");
    }
}

#[test]
fn a_broken_spec_that_shows_a_curl_command_is_still_a_broken_spec() {
    let text = "openapi: 3.0.0\ninfo:\n  description: |\n    curl http://h/a\n paths: [";
    import(&Machine::new(), "api.yaml", text, &[]).fails_saying(&["not valid YAML"]);
}

#[test]
fn a_file_with_stray_lines_on_top_is_named_as_what_follows_them() {
    let machine = Machine::new();
    let recording = "{\"log\":{\"entries\":[\"sesame\"]}}";
    for (text, message) in [
        (
            format!("// saved on Monday\n{recording}"),
            "JSON has no comments",
        ),
        (format!("HTTP/1.1 200 OK\n\n{recording}"), "not valid JSON"),
        (
            "Warning in index.php\n<?xml version=\"1.0\"?><definitions/>".to_owned(),
            "not valid XML",
        ),
    ] {
        let refused = import(&machine, "saved", &text, &[]).fails_saying(&[message]);
        assert!(!refused.err.contains("sesame"), "{refused:?}");
    }
}
