//! The connector's `effects`, by which a person sets the effects of many operations at once.

use tenon_bundle::{Effect, text::glob_matches};

use super::{
    call,
    select::{self, GlobPurpose},
};
use crate::{
    config::keys::{Config, Effects},
    diagnostics::{Code, Diagnostics, Trail},
    ir::Operation,
};

/// Gives each operation the effect that is set for it. `names` are the operations' tool names.
pub fn apply(
    config: &Config,
    at: Trail<'_>,
    operations: &mut [Operation],
    names: &[String],
    diagnostics: &Diagnostics,
) {
    let effects = &config.effects;
    if Effect::ALL
        .iter()
        .all(|effect| globs(effects, *effect).is_empty())
    {
        return;
    }
    let identities = identity_labels(config);
    let mut known: Vec<&str> = identities.iter().map(String::as_str).collect();
    for (operation, name) in operations.iter().zip(names) {
        known.extend(select::spellings(operation, name));
    }
    for effect in Effect::ALL {
        let at = at.key("effects").key(effect.as_str());
        let purpose = match effect {
            Effect::Read => GlobPurpose::Opening,
            _ => GlobPurpose::Guarding,
        };
        select::report_unused(globs(effects, effect), &known, purpose, at, diagnostics);
    }
    for (operation, name) in operations.iter_mut().zip(names) {
        let spellings = select::spellings(operation, name);
        let Some(effect) = stated(effects, &spellings) else {
            continue;
        };
        let is_named = globs(effects, effect)
            .iter()
            .any(|glob| spellings.contains(&glob.as_str()));
        if operation.effect == Effect::Destructive && effect == Effect::Read && !is_named {
            let message = format!(
                "a glob makes a read of `{}`, which seems to delete",
                operation.label
            );
            let fault = Code::SuspectMapping.at(at.key("effects").key("read"), message);
            diagnostics.push(fault.hint("name it in full, under `read` or under `destructive`"));
        }
        operation.effect = effect;
    }
}

/// The effect set for an operation that goes by these names. Of several, the strongest holds.
pub fn stated(effects: &Effects, spellings: &[&str]) -> Option<Effect> {
    for effect in Effect::ALL.into_iter().rev() {
        for glob in globs(effects, effect) {
            if spellings.iter().any(|text| glob_matches(glob, text)) {
                return Some(effect);
            }
        }
    }
    None
}

fn globs(effects: &Effects, effect: Effect) -> &[String] {
    match effect {
        Effect::Read => &effects.read,
        Effect::Write => &effects.write,
        Effect::Destructive => &effects.destructive,
    }
}

fn identity_labels(config: &Config) -> Vec<String> {
    let mut identities = Vec::new();
    for tool in config.tools.values() {
        identities.extend(tool.identity.as_deref());
        for step in &tool.steps {
            identities.extend(step.identity.as_deref());
        }
    }
    identities.into_iter().map(call::rpc_label).collect()
}
