//! What GraphQL, gRPC and OData sources compile to.

#![cfg(test)]

mod graphql;
mod grpc;
mod odata;

use serde_json::Value;
use tenon_bundle::{Bundle, Entry, Plan};
use tenon_compiler::{Code, CompileOptions, Finding, Loader, Offline, Origin, Report, compile};

struct Built {
    bundle: Option<Bundle>,
    report: Report,
}

struct Tool {
    entry: Entry,
    description: String,
    schema: Value,
    plan: Plan,
}

/// Compiles the first of `files`.
fn build(files: &[(&str, &str)]) -> Built {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    build_from(&Origin::File(folder.path().join(files[0].0)), &Offline)
}

fn build_from(source: &Origin, loader: &dyn Loader) -> Built {
    let compiled = compile(source, &CompileOptions::default(), loader);
    Built {
        bundle: compiled
            .bundle
            .map(|bytes| Bundle::from_bytes(bytes).unwrap()),
        report: compiled.report,
    }
}

impl Built {
    fn bundle(&self) -> &Bundle {
        self.bundle
            .as_ref()
            .unwrap_or_else(|| panic!("{:#?}", self.report.diagnostics))
    }

    fn entries(&self) -> Vec<Entry> {
        self.bundle().entries(0..self.report.tools).unwrap()
    }

    fn operations(&self) -> Vec<String> {
        self.entries()
            .into_iter()
            .map(|entry| entry.operation.to_string())
            .collect()
    }

    fn tool(&self, name: &str) -> Tool {
        let mut entries = self.entries();
        let index = entries.iter().position(|entry| entry.name == name);
        let index = index.unwrap_or_else(|| panic!("no {name} in {entries:#?}"));
        let definition = self.bundle().definition(index).unwrap();
        Tool {
            entry: entries.swap_remove(index),
            description: definition.description,
            schema: definition.input_schema.into(),
            plan: self.bundle().plan(index).unwrap(),
        }
    }

    fn finding(&self, code: Code) -> &Finding {
        let found = self
            .report
            .diagnostics
            .iter()
            .find(|finding| finding.code == code);
        found.unwrap_or_else(|| panic!("no {code:?} in {:#?}", self.report.diagnostics))
    }

    /// The file name and the line of the error that stopped the build.
    fn failure(&self, code: Code) -> (&str, usize) {
        assert!(self.bundle.is_none());
        let finding = self.finding(code);
        assert!(!finding.hint.is_empty());
        (
            finding
                .file
                .as_deref()
                .unwrap()
                .rsplit(['/', '\\'])
                .next()
                .unwrap(),
            finding.line.unwrap(),
        )
    }
}

impl Tool {
    fn arguments(&self) -> Vec<&str> {
        self.schema["properties"]
            .as_object()
            .unwrap()
            .keys()
            .map(String::as_str)
            .collect()
    }
}

#[test]
fn a_source_is_known_by_its_text() {
    let sources = [
        "# Orders\r\n\"The root\"\r\ntype Query { ping: String }\r\n",
        "// Orders\r\nsyntax = \"proto3\";\r\nmessage M {}\r\nservice S { rpc Ping(M) returns (M); }\r\n",
        "<Edmx Version='4.0'><DataServices><Schema Namespace='n'><Action Name='Ping'/>\r\n\
         <EntityContainer><ActionImport Name='Ping' Action='n.Ping'/></EntityContainer></Schema></DataServices></Edmx>",
        "type: object\r\nopenapi: 3.0.0\r\npaths: {/ping: {get: {}}}\r\n",
    ];
    for source in sources {
        for name in ["api", "API.TXT"] {
            assert_eq!(
                build(&[(name, &format!("\u{feff}{source}"))])
                    .entries()
                    .len(),
                1,
                "{source}"
            );
        }
    }
}

#[test]
fn a_source_cut_short_anywhere_is_reported_or_compiled() {
    for (name, text) in [
        ("a.graphql", graphql::SHOP),
        ("a.proto", grpc::SHOP),
        ("a.xml", odata::V2),
    ] {
        for end in (0..text.len()).step_by(37) {
            let built = build(&[(name, &text[..end])]);
            assert!(
                built.bundle.is_some() || built.report.diagnostics[0].line.is_some(),
                "{name} at {end}"
            );
        }
    }
}
