//! A tool that is one SQL statement.

use tenon_bundle::{Target, sql::SqlStatement};

use super::{BuiltTool, ToolBuilder};
use crate::{
    config::keys::ToolConfig,
    diagnostics::{Code, Trail},
};

impl<'a> ToolBuilder<'a> {
    /// Each of its `inputs` goes to the parameter of the same name, unless `with` sets that.
    pub(super) fn with_statement(
        &mut self,
        name: &str,
        sql: &str,
        config: &ToolConfig,
        at: Trail<'_>,
    ) -> Option<BuiltTool<'a>> {
        let is_alone = config.operation.is_none() && config.steps.is_empty();
        let (Some(operation), Some(dialect), true) =
            (self.written.get(name), self.manifest.database, is_alone)
        else {
            let message = "`sql` needs a database as the spec, and no `operation` or `steps`";
            let hint = "name one with `spec: postgres://HOST/DATABASE`, or a SQLite file";
            self.report(Code::InvalidValue, at.key("sql"), message, hint);
            return None;
        };
        let operation = operation.as_ref()?;
        let mut tool = self.single(name, operation, config, at);
        let statement = SqlStatement::new(dialect, sql).ok()?;
        let parameters = statement.parameters();
        for argument in &mut tool.plan.arguments {
            let name = &argument.name;
            let is_computed = config.with.contains_key(&format!("body.{name}"));
            if argument.to.is_none() && parameters.contains(&name.as_str()) && !is_computed {
                argument.to = Some(Target::field([name.clone()]));
            }
        }
        Some(tool)
    }
}
