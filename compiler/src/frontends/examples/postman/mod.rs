//! A Postman collection, in format 2.0 or 2.1.

mod auth;
mod environment;
mod request;
mod scripts;

use std::collections::HashSet;

use indexmap::IndexSet;
use serde_json::Value;

use self::{auth::Auth, environment::ENVIRONMENT};
use super::{
    example::Collection,
    variables::{Variables, names_in},
};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics},
    frontends::SpecInput,
    source::json::{flag, items, text},
};

/// When every request relied on a script, they are named only if they are this few.
const MAX_ALL_NAMED: usize = 10;

/// Postman's own API wraps what its application exports.
fn unwrapped(root: &Value) -> &Value {
    root.get("collection").unwrap_or(root)
}

pub fn recognises(root: &Value) -> bool {
    let root = unwrapped(root);
    root["item"].is_array() || text(&root["info"]["schema"]).contains("postman.com")
}

/// Adds to `used_vars` the names that the user may give a value.
pub fn read<'d>(
    reading: &SpecInput<'d>,
    used_vars: &mut Vec<String>,
) -> Result<Collection<'d>, Diagnostic> {
    let root = unwrapped(&reading.spec.root);
    let mut reader = PostmanReader {
        collection: Collection {
            title: text(&root["info"]["name"]).into_owned(),
            description: request::description(&root["info"]["description"]),
            ..Collection::default()
        },
        variables: Variables::default(),
        set_by_scripts: scripts::variables_set(root),
        scripted: Vec::new(),
        diagnostics: reading.diagnostics,
    };
    reader.define_all(root);
    if let Some(environment) = environment::find(reading)? {
        reader.define(&environment["values"]);
    }
    used_vars.push(ENVIRONMENT.to_owned());
    for (name, value) in reading.vars {
        if reading.spec.text.contains(&format!("{{{{{name}}}}}")) {
            reader
                .variables
                .define(name, value, &mut reader.collection.secrets);
            used_vars.push(name.clone());
        }
    }
    reader.item(root, Inherited::default());
    reader.report_scripts();
    Ok(reader.collection)
}

struct PostmanReader<'d> {
    collection: Collection<'d>,
    variables: Variables,
    set_by_scripts: HashSet<String>,
    /// The indexes of the examples that relied on a script.
    scripted: Vec<usize>,
    diagnostics: &'d Diagnostics,
}

/// What a request takes from the folders around it.
#[derive(Clone, Copy, Default)]
struct Inherited<'d> {
    auth: Option<&'d Value>,
    folder: &'d str,
    is_prepared_by_script: bool,
}

impl<'d> PostmanReader<'d> {
    /// Defines the variables of a folder and of those in it. The outer ones win.
    fn define_all(&mut self, folder: &Value) {
        for inner in items(&folder["item"]) {
            self.define_all(inner);
        }
        self.define(&folder["variable"]);
    }

    fn define(&mut self, list: &Value) {
        for variable in items(list) {
            let name = text(variable.get("key").unwrap_or(&variable["id"]));
            let value = text(&variable["value"]);
            let secrets = &mut self.collection.secrets;
            let is_off = flag(&variable["disabled"]) == Some(true)
                || flag(&variable["enabled"]) == Some(false);
            if variable["type"] == "secret" {
                secrets.add(&value);
                self.variables.forget(&name);
            } else if is_off || self.set_by_scripts.contains(name.as_ref()) && !is_a_setting(&name)
            {
                // What a script left there is a real server's data, and may be a token.
                Variables::default().define(&name, &value, secrets);
            } else {
                self.variables.define(&name, &value, secrets);
            }
        }
    }

    /// Reads a request, a folder, or the whole collection.
    fn item(&mut self, node: &'d Value, mut inherited: Inherited<'d>) {
        let auth = node["request"].get("auth").unwrap_or(&node["auth"]);
        if auth["type"].as_str().is_some_and(|kind| kind != "inherit") {
            inherited.auth = Some(auth);
        }
        inherited.is_prepared_by_script |= scripts::prepares(node);
        if node.get("request").is_some() {
            return self.request(node, inherited);
        }
        if let Some(name) = node["name"].as_str() {
            inherited.folder = name;
        }
        for inner in items(&node["item"]) {
            self.item(inner, inherited);
        }
    }

    fn request(&mut self, item: &'d Value, inherited: Inherited<'d>) {
        let mut example = request::example(item, &self.variables);
        if example.address.origin.is_empty() && example.address.path == "/" {
            let fault = Code::InvalidOperation.at(item, "skipped a request that has no URL");
            return self
                .diagnostics
                .push(fault.hint("give it one in Postman, or remove it"));
        }
        inherited.folder.clone_into(&mut example.folder);
        let mut written = item["request"].to_string();
        if let Some(node) = inherited.auth {
            written += &node.to_string();
            let auth = Auth::read(node, &self.variables, &mut self.collection.secrets);
            example.login = auth.login();
            if let Some(name) = auth.unknown_in_realm() {
                let message = format!("the login's realm is left out, since `{name}` has no value");
                let note = Code::UnsupportedSecurityScheme.at(node, message);
                self.diagnostics
                    .push(note.hint(format!("pass --set {name}=VALUE")));
            }
            if example.login.is_none() && auth.kind != "noauth" {
                let message = format!("no login can be derived from Postman's `{}`", auth.kind);
                let note = Code::UnsupportedSecurityScheme.at(node, message);
                self.diagnostics
                    .push(note.hint("describe the login under `auth` in connector.yaml"));
            }
        }
        let uses_a_result = names_in(&written).any(|name| self.set_by_scripts.contains(name));
        if inherited.is_prepared_by_script || uses_a_result {
            self.scripted.push(self.collection.examples.len());
        }
        self.collection.examples.push(example);
    }

    fn report_scripts(&self) {
        let examples = &self.collection.examples;
        let Some(first) = self.scripted.first() else {
            return;
        };
        let which = if self.scripted.len() == examples.len() && examples.len() > MAX_ALL_NAMED {
            format!("all {} requests", examples.len())
        } else {
            let names = self.scripted.iter().map(|index| &examples[*index].name);
            let names: IndexSet<_> = names.map(|name| format!("`{name}`")).collect();
            Vec::from_iter(names).join(", ")
        };
        let message = format!("scripts are not run, and these relied on one: {which}");
        let fault = Code::ScriptNotRun.at(
            examples[*first].place,
            self.collection.secrets.scrub(&message),
        );
        self.diagnostics.push(fault.hint(
            "what a script supplied is now an argument or a login; \
             a signature that it computed needs `auth` in connector.yaml",
        ));
    }
}

/// Whether a variable says where the API is, and so is worth keeping though a script sets it.
fn is_a_setting(name: &str) -> bool {
    let name = name.to_lowercase();
    ["url", "host", "domain", "version"]
        .iter()
        .any(|word| name.contains(word))
}
