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

use roxmltree::NodeId;
use tenon_bundle::Parameter;

use self::{model::Model, shapes::EntityShapes};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics},
    ir::Api,
    source::Document,
};

/// What reading one service keeps between its operations.
struct OdataReader<'x> {
    model: &'x Model<'x>,
    shapes: EntityShapes<'x>,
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
    let xml = spec.xml()?;
    let root = xml.root_element();
    if root.tag_name().name() != "Edmx" {
        let hint = match root.tag_name().name() {
            "service" => "this is an OData service's list of sets; add `$metadata` to its URL",
            _ => "the only XML that is read is a WSDL, or an OData service's `$metadata`",
        };
        return Err(Code::NotASpec
            .at(spec.at_node(root), "this is not an API description")
            .hint(hint));
    }
    let model = &Model::new(root, spec, diagnostics);
    let mut members = Vec::new();
    for container in model.containers() {
        members.extend(container.children());
    }
    size::check(model, &members)?;
    let api = service::describe(model, spec);
    let mut reader = OdataReader {
        model,
        shapes: EntityShapes::new(model),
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
