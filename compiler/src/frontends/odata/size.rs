//! Sets, containment and overloads multiply, so a small file can describe millions of operations.
//! They are counted before any is made.

use super::model::{Model, Node, TypeName};
use crate::diagnostics::{Code, Diagnostic};

/// Collections and calls together. A collection becomes up to five operations.
const MAX_PARTS: usize = 50_000;
/// The properties of every collection together.
const MAX_PROPERTIES: usize = 3_000_000;

pub fn check<'x>(
    model: &Model<'x>,
    members: impl Iterator<Item = Node<'x>>,
) -> Result<(), Diagnostic> {
    let (mut parts, mut properties) = (0, 0);
    for member in members {
        parts += model.imported_by(member).len();
        let own = model.structure(&model.entities_in(member).name);
        let contained = own
            .iter()
            .flat_map(|own| &own.properties)
            .filter(|property| property.is_contained());
        for structure in contained
            .filter_map(|property| model.structure(&property.kind.name))
            .chain(own.clone())
        {
            let bindings = structure.lineage.iter().flat_map(|name| {
                [true, false].map(|is_list| {
                    model.bound.get(&TypeName {
                        name: name.clone(),
                        is_list,
                    })
                })
            });
            parts += 1 + bindings.flatten().map(Vec::len).sum::<usize>();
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
