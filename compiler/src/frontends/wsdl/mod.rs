//! The front end for SOAP: WSDL 1.1 and the XML Schemas that it holds or imports.

mod index;
mod operation;
mod policy;
mod ports;
mod shapes;
mod xml;
mod xsd;

use std::{collections::HashMap, sync::LazyLock};

use indexmap::{IndexMap, IndexSet};
use regex::Regex;
use tenon_bundle::{AuthKind, AuthMethod, Request, Shapes, text::clip};

use self::{
    index::Index,
    operation::WsdlReader,
    policy::PolicyLogin,
    ports::{BoundOperation, PortServers},
    shapes::XsdGraph,
    xml::{Element, XmlFile},
    xsd::XsdTypes,
};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics},
    frontends::{SpecInput, openapi::undeclared_token},
    ir::Api,
    prose::fixed_regex,
    source::{Document, Language, References},
};

/// The start of a document whose root is WSDL 1.1's, WSDL 2.0's or a schema's.
static ROOT: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(
        r"(?s)\A(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*<(?:[^\s:<>]+:)?(?:definitions|description|schema)(?:\s|>)",
    )
});

/// Whether the document is meant as a WSDL, even if it is a broken one.
pub fn recognises(spec: &Document) -> bool {
    matches!(spec.language, Language::Xml) && ROOT.is_match(&spec.text)
}

pub fn read(reading: &SpecInput<'_>) -> Result<Api, Diagnostic> {
    let SpecInput {
        spec,
        documents,
        diagnostics,
        ..
    } = *reading;
    let references = References {
        documents,
        spec,
        diagnostics,
    };
    let main = XmlFile::parse(spec)?;
    refuse_other_roots(main.root())?;
    let files = xml::with_imports(main, &references)?;
    let index = Index::new(&files);
    let bound = ports::bound_operations(&index);
    let mut reader = WsdlReader {
        index: &index,
        types: XsdTypes::new(&index, diagnostics)?,
        graph: XsdGraph::new(),
        servers: PortServers::new(spec, bound.values().map(|each| each.address)),
    };

    let mut api = about(files[0].root(), &index);
    for (operation, label) in bound.values().zip(labels(&bound)) {
        let read = reader.operation(operation, &label);
        api.add(label, read, diagnostics);
    }
    if bound.is_empty() {
        skip_unbound(&index, &mut api, diagnostics);
    }
    api.auth = logins(&bound, diagnostics);
    reader.servers.describe(&mut api);
    api.shapes = shapes::finish(reader.graph, &reader.types);
    if api.auth.is_empty() {
        api.auth = Vec::from_iter(key_in_bodies(&mut api));
    }
    api.descriptors = serde_json::to_vec(&reader.types.into_schema())
        .map_err(|cause| Code::InvalidSchema.at(spec.start(), cause.to_string()))?;
    Ok(api)
}

fn refuse_other_roots(root: Element<'_>) -> Result<(), Diagnostic> {
    let (message, hint) = match root.tag() {
        "definitions" => return Ok(()),
        "schema" => (
            "this is an XML Schema, which describes no operations",
            "name the WSDL that imports it",
        ),
        _ => (
            "this is WSDL 2.0, and only WSDL 1.1 is read",
            "most servers give WSDL 1.1 at the service's URL with `?wsdl`",
        ),
    };
    Err(Code::NotASpec.at(root.place(), message).hint(hint))
}

fn about(root: Element<'_>, index: &Index<'_>) -> Api {
    let service = index.all("service").next().unwrap_or(root);
    let mut description = service.documentation();
    if description.is_empty() {
        description = root.documentation();
    }
    Api {
        title: root.get("name").unwrap_or(service.name()).to_owned(),
        description: clip(&description, 400).into_owned(),
        ..Api::default()
    }
}

/// Each operation's name. One that several port types have starts with its port type's, and the
/// overloads of one name are numbered.
fn labels(bound: &IndexMap<Element<'_>, BoundOperation<'_>>) -> Vec<String> {
    let mut owners: HashMap<&str, IndexSet<Element<'_>>> = HashMap::new();
    for operation in bound.values() {
        let port_types = owners.entry(operation.declaration.name()).or_default();
        port_types.insert(operation.port_type);
    }
    let mut uses: HashMap<String, usize> = HashMap::new();
    let mut labels = Vec::new();
    for operation in bound.values() {
        let name = operation.declaration.name();
        let label = match owners[name].len() {
            1 => name.to_owned(),
            _ => format!("{}.{name}", operation.port_type.name()),
        };
        let count = uses.entry(label.clone()).or_default();
        *count += 1;
        labels.push(match *count {
            1 => label,
            count => format!("{label}_{count}"),
        });
    }
    labels
}

/// Names the operations of a WSDL that binds none to SOAP. Beside a SOAP binding, the others are
/// the same operations again, as .NET's HTTP GET and POST bindings are.
fn skip_unbound(index: &Index<'_>, api: &mut Api, diagnostics: &Diagnostics) {
    for port_type in index.all("portType") {
        for operation in port_type.all("operation") {
            let label = operation.name().to_owned();
            let message = format!("skipped `{label}`: no SOAP binding offers it");
            let fault = Code::UnsupportedOperation
                .at(operation.place(), message)
                .hint("use the WSDL that has the `binding` and the `service`");
            api.add(label, Err(fault), diagnostics);
        }
    }
}

/// The login methods that the policies name.
fn logins(
    bound: &IndexMap<Element<'_>, BoundOperation<'_>>,
    diagnostics: &Diagnostics,
) -> Vec<AuthMethod> {
    if let Some(operation) = bound.values().find(|each| each.demands.needs_issued_token) {
        let message = "the policy asks for a token from a security token service";
        let note = Code::UnsupportedSecurityScheme.at(operation.protocol.place(), message);
        diagnostics.push(
            note.hint(
                "describe under `auth` in connector.yaml another login that the server takes",
            ),
        );
    }
    let named: IndexSet<PolicyLogin> = bound
        .values()
        .filter_map(|each| each.demands.login)
        .collect();
    let mut methods: Vec<AuthMethod> = Vec::new();
    for login in named {
        let kind = match login {
            PolicyLogin::Basic => AuthKind::Basic,
            PolicyLogin::Digest => AuthKind::Digest,
            PolicyLogin::Ntlm => AuthKind::Ntlm,
            PolicyLogin::UsernameToken { hashed } => AuthKind::Wsse {
                digest: hashed,
                timestamp: false,
            },
        };
        let mut name = kind.name().to_owned();
        if methods.iter().any(|method| method.name == name) {
            name += "_2";
        }
        methods.push(AuthMethod::of_kind(&name, kind));
    }
    methods
}

/// A login for a key that nearly every message holds. The others must go without it, since an
/// element that a schema lacks is refused.
fn key_in_bodies(api: &mut Api) -> Option<AuthMethod> {
    let method = undeclared_token(&mut api.operations, &mut api.shapes)?;
    if let AuthKind::Token { target, .. } = &method.kind {
        let key = target.leaf();
        for operation in &mut api.operations {
            let has_the_key = operation.inputs.iter().any(|input| {
                input.target.is_in_body() && api.shapes.shape(input.shape).field(key).is_some()
            });
            if let (Request::Soap(request), false) = (&mut operation.request, has_the_key) {
                request.unwanted_key = Some(key.to_owned());
            }
        }
    }
    Some(method)
}
