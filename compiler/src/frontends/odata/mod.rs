//! The front end for OData 2 to 4: a service's `$metadata`, lowered to ordinary HTTP requests.

mod annotations;
mod calls;
mod model;
mod primitives;
mod request;
mod resources;
mod service;
mod shapes;
mod size;

use std::collections::HashSet;

use roxmltree::{Error, Node, NodeId};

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
}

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
    let members = || {
        model
            .containers()
            .flat_map(|container| container.children())
    };
    size::check(model, members())?;
    let api = service::describe(model, spec);
    let mut reader = Reader {
        model,
        shapes: Shapes::new(model),
        diagnostics,
        api,
        reached: HashSet::new(),
        labels: HashSet::new(),
    };
    for member in members() {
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
    let (place, hint) = match error {
        Error::DtdDetected => {
            let place = spec.at(spec.text.find("<!DOCTYPE").unwrap_or(0));
            let fault = Code::Syntax.at(
                place,
                "the XML has a DOCTYPE, and entities are never expanded",
            );
            return fault.hint("remove it; `$metadata` needs none");
        }
        Error::UnclosedRootNode | Error::UnexpectedEndOfStream => (
            spec.at(spec.text.trim_end().len()),
            "the file is cut short; download or export it again",
        ),
        _ => {
            let (line, column) = (error.pos().row as usize, error.pos().col as usize);
            let place = spec.at_line(line.saturating_sub(1), column.saturating_sub(1));
            (place, "mend the file here or just before, and try again")
        }
    };
    let cause = error
        .to_string()
        .replace(&format!(" at {}", error.pos()), "");
    Code::Syntax
        .at(place, format!("not valid XML: {cause}"))
        .hint(hint)
}
