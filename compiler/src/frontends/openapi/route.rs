//! An operation's path and its parameters, made to agree with each other.

use serde_json::{Value, json};
use tenon_bundle::{Location, Parameter, Shape, ShapeId, Shapes, Target, Type};

use super::{
    OpenapiReader,
    operation::ListedOperation,
    parameter::Typed,
    path::{self, PathVariable},
};
use crate::{
    diagnostics::Code,
    ir::{AddShape, Input},
    prose::sentences,
};

pub struct ResolvedPath {
    /// Literal text and plain `{name}` variables.
    pub template: String,
    /// The path that the tool is named after.
    pub naming_path: String,
    pub parameters: Vec<Typed>,
}

/// A parameter, and where the spec declares it.
struct DeclaredParameter<'d> {
    typed: Typed,
    node: &'d Value,
}

impl<'d> OpenapiReader<'d> {
    pub(super) fn route(
        &mut self,
        listed: ListedOperation<'_, 'd>,
        nodes: &[&'d Value],
        body: Option<ShapeId>,
    ) -> ResolvedPath {
        let mut declared = Vec::new();
        for node in nodes {
            if let Some(typed) = self.parameter(node) {
                declared.push(DeclaredParameter { typed, node });
            }
        }
        let template = path::parse(listed.path, &|location, name| {
            position(&declared, location, name).is_some()
        });
        if listed.path.contains(['?', '#']) {
            let fault = Code::IrregularPath.at(listed.item, "the path holds `?` or `#`");
            let hint = "what follows `?` is sent as the query, and what follows `#` is not sent";
            self.diagnostics.push(fault.hint(hint));
        }

        let mut route = ResolvedPath {
            template: template.text.clone(),
            naming_path: template.text,
            parameters: Vec::new(),
        };
        for variable in &template.variables {
            let mut typed = self.path_parameter(variable, &mut declared, listed.item);
            if variable.name != variable.written {
                let is_taken = self.has_field(body, &variable.name)
                    || declared.iter().any(|other| other.name() == variable.name)
                    || route.has(&variable.name);
                if !is_taken {
                    route.rename(&mut typed, variable);
                }
            }
            if listed.method != "GET" && route.template.ends_with(&braced(&typed.parameter.name)) {
                self.refuse_default(&mut typed.input);
            }
            route.parameters.push(typed);
        }
        for name in &template.query_variables {
            if position(&declared, Location::Query, name).is_none() {
                let typed = self.text_parameter(Location::Query, name);
                route.parameters.push(typed);
            }
        }
        for other in declared {
            if other.typed.parameter.location != Location::Path {
                route.parameters.push(other.typed);
                continue;
            }
            let message = format!("the path parameter `{}` is not in the path", other.name());
            let hint = "it is left out; if it belongs in the query, say so with an overlay";
            self.diagnostics
                .push(Code::InvalidParameter.at(other.node, message).hint(hint));
        }
        route
    }

    /// Takes the variable's parameter out of `declared`, or makes one up.
    fn path_parameter(
        &mut self,
        variable: &PathVariable,
        declared: &mut Vec<DeclaredParameter<'d>>,
        item: &Value,
    ) -> Typed {
        let exact = position(declared, Location::Path, &variable.written);
        let loose = || declared.iter().position(|other| other.is_like(variable));
        let mut typed = match exact.or_else(loose) {
            Some(index) => declared.remove(index).typed,
            None => {
                let message = format!("the path variable `{}` is not declared", variable.name);
                let fault = Code::UndeclaredPathVariable.at(item, message);
                self.diagnostics
                    .push(fault.hint("it is offered as a required string"));
                self.text_parameter(Location::Path, &variable.written)
            }
        };
        name_path_parameter(&mut typed, &variable.written);
        let shapes = &mut self.schemas.shapes;
        let pattern = shapes
            .shape(typed.input.shape)
            .keywords
            .get("pattern")
            .cloned();
        let pattern = pattern.as_ref().and_then(Value::as_str).unwrap_or_default();
        typed.parameter.allow_reserved |= variable.spans || path::is_resource_name(pattern);
        if let Some(form) = &variable.form {
            let words = format!("Of the form {form}");
            typed.input.shape = shapes.derive(typed.input.shape, |shape| {
                shape.description = sentences([shape.description.as_str(), &words]);
            });
        }
        typed
    }

    /// A write never picks its record by default: there, specs use `default` for an example.
    fn refuse_default(&mut self, input: &mut Input) {
        let shapes = &mut self.schemas.shapes;
        if !shapes.shape(input.shape).keywords.contains_key("default") {
            return;
        }
        input.shape = shapes.derive(input.shape, |shape| {
            let default = shape.keywords.shift_remove("default");
            shape.keywords.insert("examples".into(), json!([default]));
        });
    }

    fn text_parameter(&mut self, location: Location, name: &str) -> Typed {
        Typed {
            parameter: Parameter::new(location, name),
            input: Input {
                target: Target::Parameter(location, name.to_owned()),
                shape: self.schemas.shapes.add(Shape::of_type(Type::String)),
                required: location == Location::Path,
            },
        }
    }
}

impl ResolvedPath {
    fn has(&self, name: &str) -> bool {
        self.parameters.iter().any(|one| one.parameter.name == name)
    }

    /// Calls the variable by its name alone.
    fn rename(&mut self, typed: &mut Typed, variable: &PathVariable) {
        let written = braced(&variable.written);
        self.template = self.template.replace(&written, &braced(&variable.name));
        name_path_parameter(typed, &variable.name);
    }
}

impl DeclaredParameter<'_> {
    fn name(&self) -> &str {
        &self.typed.parameter.name
    }

    fn is_like(&self, variable: &PathVariable) -> bool {
        let name = self.name().trim_matches(['+', '*']);
        self.typed.parameter.location == Location::Path
            && (name.eq_ignore_ascii_case(&variable.name) || name == variable.written)
    }
}

fn position(declared: &[DeclaredParameter<'_>], location: Location, name: &str) -> Option<usize> {
    declared
        .iter()
        .position(|one| one.typed.parameter.location == location && one.name() == name)
}

fn name_path_parameter(typed: &mut Typed, name: &str) {
    name.clone_into(&mut typed.parameter.name);
    typed.input.target = Target::Parameter(Location::Path, name.to_owned());
}

fn braced(name: &str) -> String {
    format!("{{{name}}}")
}
