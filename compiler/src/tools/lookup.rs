//! A tool's `must_find`: a read before its write, for an API that reports success for a record that
//! does not exist.

use tenon_bundle::{Effect, Lookup, Shape};

use super::{ToolBuilder, arguments::Offers};
use crate::{
    config::keys::ToolConfig,
    diagnostics::{Code, Trail},
};

impl ToolBuilder<'_> {
    /// The tool keeps its own identity, so the lookup needs no rule and the write gains no new name.
    pub(super) fn lookup(
        &mut self,
        config: &ToolConfig,
        offers: &Offers,
        at: Trail<'_>,
    ) -> Option<Lookup> {
        let step = config.must_find.as_ref()?;
        let at = at.key("must_find");
        let nothing_done = Shape::object(Vec::new());
        let built = self.build_step(step, config, &offers.without_targets(), &nothing_done, at)?;
        if built.step.effect != Effect::Read {
            let message = "`must_find` needs an operation that reads";
            self.report(
                Code::InvalidValue,
                at,
                message,
                "add `effect: read`, if it does",
            );
        }
        Some(Lookup {
            name: step.id.clone(),
            step: built.step,
        })
    }
}
