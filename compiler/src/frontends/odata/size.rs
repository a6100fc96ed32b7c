//! Sets, containment and overloads multiply, so a small file can describe millions of operations.
//! They are counted before any is made.

use std::rc::Rc;

use super::model::{Model, Structure, XmlNode};
use crate::diagnostics::{Code, Diagnostic};

/// Collections and calls together. A collection becomes up to five operations.
const MAX_PARTS: usize = 50_000;
/// The properties of every collection together.
const MAX_PROPERTIES: usize = 3_000_000;

pub fn check<'x>(model: &Model<'x>, members: &[XmlNode<'x>]) -> Result<(), Diagnostic> {
    let mut parts = 0;
    let mut properties = 0;
    for member in members.iter().copied() {
        parts += model.imported_by(member).len();
        for structure in collections_in(model, member) {
            parts += 1;
            parts += model.bound_to(&structure, true).len();
            parts += model.bound_to(&structure, false).len();
            properties += structure.properties.len();
        }
        if parts > MAX_PARTS || properties > MAX_PROPERTIES {
            let message = format!(
                "the service has more than {MAX_PARTS} collections and calls, or {MAX_PROPERTIES} properties in them"
            );
            let fault = Code::LimitExceeded.at(model.place(member), message);
            return Err(fault.hint("keep only the entity sets that you need in its container"));
        }
    }
    Ok(())
}

/// The type of an entity set, and of each collection inside its entities.
fn collections_in<'x>(model: &Model<'x>, member: XmlNode<'x>) -> Vec<Rc<Structure<'x>>> {
    let Some(own) = model.structure(&model.entities_in(member).name) else {
        return Vec::new();
    };
    let mut structures = Vec::new();
    for property in &own.properties {
        if property.is_contained() {
            structures.extend(model.structure(&property.kind.name));
        }
    }
    structures.push(own);
    structures
}
