//! The front end for OData 2 to 4: a service's `$metadata`, lowered to ordinary HTTP requests.

mod annotations;
mod calls;
mod model;
mod options;
mod primitives;
mod request;
mod resources;
mod service;
mod shapes;
mod size;

use std::collections::HashSet;

use roxmltree::{Error, Node, NodeId};
use tenon_bundle::Parameter;

use self::{model::Model, shapes::Shapes};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics, Place},
    ir::Api,
    source::Document,
};

/// What reading one service keeps between its operations.
struct Reader<'x> {
    model: &'x Model<'x>,
    shapes: Shapes<'x>,
    diagnostics: &'x Diagnostics,
    api: Api,
    /// The bound actions and functions that some resource offers.
    reached: HashSet<NodeId>,
    labels: HashSet<String>,
    /// What every request carries unless it is told otherwise.
    session_parameters: Vec<Parameter>,
}

/// The API that a service's `$metadata` describes.
pub fn read(spec: &Document, diagnostics: &Diagnostics) -> Result<Api, Diagnostic> {
    let xml = roxmltree::Document::parse(&spec.text).map_err(|error| syntax_fault(spec, &error))?;
    let root = xml.root_element();
    if root.tag_name().name() != "Edmx" {
        let hint = match root.tag_name().name() {
            "service" => "this is an OData service's list of sets; add `$metadata` to its URL",
            "definitions" | "description" => "this looks like WSDL, and SOAP is not supported",
            _ => "the only XML that is read is an OData service's `$metadata`",
        };
        return Err(Code::NotASpec
            .at(place(spec, root), "this is not an API description")
            .hint(hint));
    }
    let model = &Model::new(root, spec, diagnostics);
    let mut members = Vec::new();
    for container in model.containers() {
        members.extend(container.children());
    }
    size::check(model, &members)?;
    let api = service::describe(model, spec);
    let mut reader = Reader {
        model,
        shapes: Shapes::new(model),
        diagnostics,
        api,
        reached: HashSet::new(),
        labels: HashSet::new(),
        session_parameters: service::session_parameters(spec),
    };
    for member in members {
        match member.tag_name().name() {
            "EntitySet" | "Singleton" => reader.entity_set(member),
            "ActionImport" | "FunctionImport" => reader.import(member),
            _ => {}
        }
    }
    reader.report_unreached_calls();
    Ok(Api {
        shapes: reader.shapes.finish(),
        ..reader.api
    })
}

fn place(spec: &Document, node: Node<'_, '_>) -> Place {
    spec.at(node.range().start)
}

fn syntax_fault(spec: &Document, error: &Error) -> Diagnostic {
    let cause = error.to_string();
    let cause = cause.replace(&format!(" at {}", error.pos()), "");
    let message = format!("not valid XML: {cause}");
    match error {
        Error::DtdDetected => {
            let place = spec.at(spec.text.find("<!DOCTYPE").unwrap_or(0));
            let message = "the XML has a DOCTYPE, and entities are never expanded";
            let fault = Code::Syntax.at(place, message);
            fault.hint("remove it; `$metadata` needs none")
        }
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => {
            let fault = Code::Syntax.at(spec.at(spec.text.trim_end().len()), message);
            fault.hint("the file is cut short; download or export it again")
        }
        _ => {
            let line = error.pos().row.saturating_sub(1) as usize;
            let column = error.pos().col.saturating_sub(1) as usize;
            let fault = Code::Syntax.at(spec.at_line(line, column), message);
            fault.hint("mend the file here or just before, and try again")
        }
    }
}
