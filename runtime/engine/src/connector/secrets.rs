//! A connector's secrets that are no part of a stored login.

use tenon_bundle::{NoReply, Plan, Supply};

use super::Connector;
use crate::mask::{Masker, is_secret};

/// The environment variable that answers a connector's `ask`.
pub fn secret_variable(connector: &str, name: &str) -> String {
    format!("TENON_SECRET_{connector}_{name}")
        .to_uppercase()
        .replace(|character: char| !character.is_alphanumeric(), "_")
}

impl Connector {
    /// The secrets that a call of `plan` has without a login: those in the environment, and keys
    /// that were written into `fixed`.
    pub(crate) fn secrets_outside_logins(&self, plan: &Plan) -> Masker {
        let mut masker = Masker::default();
        for (name, value) in &self.mount.secrets {
            if is_secret(name, value, true) {
                masker.add_answer(name, value);
            }
        }
        for assignment in plan.steps().flat_map(|step| &step.assignments) {
            let value = match &assignment.value {
                Supply::Fixed(template) => template.evaluate(&self.scope, &NoReply),
                Supply::Scalar(template) => template.evaluate_json(&self.scope, &NoReply),
                Supply::With(_) => continue,
            };
            masker.add_named(assignment.to.leaf(), &value.unwrap_or_default());
        }
        masker
    }
}
