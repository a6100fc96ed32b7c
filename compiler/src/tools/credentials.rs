//! The targets that carry a login, and so are never arguments.

use tenon_bundle::{AuthMethod, Target};

use crate::{
    diagnostics::{Code, Diagnostics},
    ir::Operation,
};

/// What the logins send, and the session cookies and CSRF tokens that a spec lists as parameters.
pub fn targets(
    logins: &[AuthMethod],
    operations: &[Operation],
    diagnostics: &Diagnostics,
) -> Vec<Target> {
    let mut targets: Vec<_> = logins.iter().flat_map(|it| &it.covers).cloned().collect();
    let keeps_cookies = logins.iter().any(|login| login.cookies);
    for operation in operations {
        for input in &operation.inputs {
            if !input.is_of_a_session() || targets.contains(&input.target) {
                continue;
            }
            targets.push(input.target.clone());
            if !keeps_cookies {
                let message = format!("`{}` belongs to a login, and is not offered", input.target);
                let note = Code::UnsupportedSecurityScheme.at(operation.place, message);
                let hint = "if the API needs it, describe a `custom` login in connector.yaml";
                diagnostics.push(note.hint(hint));
            }
        }
    }
    targets
}
