//! The `fields` argument of a GraphQL tool, which replaces its default selection.

use tenon_bundle::{Request, Shape, Step, Type, graphql::fields_target};

use super::{
    ToolBuilder,
    arguments::{OfferedArgument, Offers},
};
use crate::{
    config::keys::ToolConfig,
    ir::{AddShape, Operation},
};

/// The second is for an operation that has an argument called `fields` itself.
const NAMES: [&str; 2] = ["fields", "result_fields"];

impl ToolBuilder<'_> {
    /// A tool that computes on its reply counts on the default selection, and offers no other.
    pub(super) fn offer_fields(
        &mut self,
        operation: &Operation,
        config: &ToolConfig,
        offers: &mut Offers,
    ) {
        let Request::Graphql(request) = &operation.request else {
            return;
        };
        let is_closed = config.only_mapped
            || !config.output_mapping.is_null()
            || config.output_template.is_some()
            || config.response.is_some()
            || config.paginate.is_some();
        let name = NAMES.iter().find(|name| !offers.0.contains_key(**name));
        let (Some(choice), Some(name), false) = (&request.choice, name, is_closed) else {
            return;
        };
        let mut description = "Dotted paths to fetch in place of the default.".to_owned();
        if !choice.left_out.is_empty() {
            description += &format!(" It leaves out: {}.", choice.left_out_in_words());
        }
        let path = self.shapes.add(Shape::of_type(Type::String));
        let paths = Shape::array(Some(path)).described(description);
        let offer = OfferedArgument {
            to: Some(fields_target()),
            ..OfferedArgument::optional(self.shapes.add(paths))
        };
        offers.0.insert((*name).to_owned(), offer);
    }
}

/// A step that cannot be asked for other fields has nothing to say about them.
pub(super) fn drop_unoffered_choice(step: &mut Step, offers: &Offers) {
    if let Request::Graphql(request) = &mut step.request
        && !offers.targets().any(|target| *target == fields_target())
    {
        request.choice = None;
    }
}
