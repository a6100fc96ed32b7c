//! What can be known of a template without rendering it.

use std::ops::RangeInclusive;

use handlebars::template::{HelperTemplate, Parameter, TemplateElement};

use super::{
    TemplateSyntaxError,
    render::{SKIP_EMPTY, SORTED_PARAMS},
};
use crate::{FUNCTIONS, functions, text};

pub(super) const MAX_BLOCK_DEPTH: usize = 8;

/// The helpers that are not shared with expressions, and how many arguments each takes.
const TEMPLATE_HELPERS: [(&str, RangeInclusive<usize>); 15] = [
    ("if", 1..=1),
    ("unless", 1..=1),
    ("each", 1..=1),
    ("with", 1..=1),
    ("eq", 2..=2),
    ("ne", 2..=2),
    ("gt", 2..=2),
    ("gte", 2..=2),
    ("lt", 2..=2),
    ("lte", 2..=2),
    ("and", 1..=64),
    ("or", 1..=64),
    ("not", 1..=1),
    ("len", 1..=1),
    (SORTED_PARAMS, 2..=3),
];

/// What a template reads and calls.
#[derive(Clone, Debug, Default)]
pub(super) struct Outline {
    /// The dotted paths that are read from the root.
    pub paths: Vec<String>,
    /// Those of them that are written out as they are.
    pub written_paths: Vec<String>,
    /// The helpers that are called.
    pub helpers: Vec<String>,
    /// What is wrong with each call that cannot work.
    pub wrong_calls: Vec<TemplateSyntaxError>,
    /// The whole template is one call of `number`.
    pub is_number: bool,
}

/// Where in the template an element stands.
#[derive(Clone, Copy)]
struct TemplatePosition {
    depth: usize,
    /// No `each` or `with` has changed the current object.
    at_root: bool,
}

impl Outline {
    /// Fails if the template names a helper that does not exist, or nests too deep.
    pub fn of(tree: &handlebars::Template) -> Result<Self, TemplateSyntaxError> {
        let mut outline = Self::default();
        let top = TemplatePosition {
            depth: 0,
            at_root: true,
        };
        outline.read_all(Some(tree), top)?;
        if let [TemplateElement::Expression(only)] = tree.elements.as_slice() {
            outline.is_number = only.name.as_name() == Some("number") && !only.params.is_empty();
        }
        Ok(outline)
    }

    fn read_all(
        &mut self,
        body: Option<&handlebars::Template>,
        at: TemplatePosition,
    ) -> Result<(), TemplateSyntaxError> {
        let Some(body) = body else {
            return Ok(());
        };
        for element in &body.elements {
            self.read(element, at)?;
        }
        Ok(())
    }

    fn read(
        &mut self,
        element: &TemplateElement,
        at: TemplatePosition,
    ) -> Result<(), TemplateSyntaxError> {
        let helper = match element {
            TemplateElement::RawString(_) | TemplateElement::Comment(_) => return Ok(()),
            TemplateElement::Expression(helper)
            | TemplateElement::HtmlExpression(helper)
            | TemplateElement::HelperBlock(helper) => helper,
            _ => return Err(TemplateSyntaxError::Partial),
        };
        if at.depth > MAX_BLOCK_DEPTH {
            return Err(TemplateSyntaxError::TooDeep);
        }
        let name = helper.name.as_name().unwrap_or_default();
        let is_call = helper.block || !helper.params.is_empty() || name == "status";
        if is_call {
            self.read_call(name, helper)?;
        } else if let Parameter::Subexpression(inner) = &helper.name {
            self.read(inner.as_element(), at)?;
        } else if let Some(path) = from_root(name, at) {
            self.written_paths.push(path.clone());
            self.paths.push(path);
        }

        for parameter in helper.params.iter().chain(helper.hash.values()) {
            if let Parameter::Subexpression(inner) = parameter {
                self.read(inner.as_element(), at)?;
            } else if let Some(path) = parameter.as_name() {
                self.paths.extend(from_root(path, at));
            }
        }

        let inside = TemplatePosition {
            depth: at.depth + 1,
            at_root: at.at_root && !matches!(name, "each" | "with"),
        };
        self.read_all(helper.template.as_ref(), inside)?;
        // `else if` chains nest in the tree, but do not multiply the work.
        self.read_all(helper.inverse.as_ref(), at)
    }

    fn read_call(&mut self, name: &str, call: &HelperTemplate) -> Result<(), TemplateSyntaxError> {
        let known = || FUNCTIONS.iter().chain(&TEMPLATE_HELPERS);
        let Some((_, arity)) = known().find(|(known, _)| *known == name) else {
            let hint = text::suggest(name, known().map(|(known, _)| *known));
            let name = name.to_owned();
            return Err(TemplateSyntaxError::UnknownFunction { name, hint });
        };
        self.helpers.push(name.to_owned());
        if name == SORTED_PARAMS {
            self.paths.push("request.params".to_owned());
        }
        if let Err(fault) = check_call(name, arity, call) {
            self.wrong_calls.push(fault);
        }
        Ok(())
    }
}

fn check_call(
    name: &str,
    arity: &RangeInclusive<usize>,
    call: &HelperTemplate,
) -> Result<(), TemplateSyntaxError> {
    if call.block && !matches!(name, "if" | "unless" | "each" | "with") {
        return Err(TemplateSyntaxError::TakesNoBlock(name.to_owned()));
    }
    let given = call.params.len();
    if !arity.contains(&given) {
        let most = text::counted(*arity.end(), "argument");
        let wanted = match arity.end() - arity.start() {
            0 => most,
            1 => format!("{} or {most}", arity.start()),
            _ => format!("{} to {most}", arity.start()),
        };
        let name = name.to_owned();
        return Err(TemplateSyntaxError::ArgumentCount {
            name,
            wanted,
            given,
        });
    }
    for (position, parameter) in call.params.iter().enumerate() {
        let Parameter::Literal(literal) = parameter else {
            continue;
        };
        if name == SORTED_PARAMS && position == 2 && literal != SKIP_EMPTY {
            return Err(TemplateSyntaxError::UnknownOption(name.to_owned()));
        }
        functions::check_literal(name, position, literal)?;
    }
    Ok(())
}

/// The path as it is seen from the root; nothing if it starts at a loop's own item.
fn from_root(path: &str, at: TemplatePosition) -> Option<String> {
    let is_local = path.starts_with(['@', '.']) || path == "this" || !at.at_root;
    let rooted = match path.strip_prefix("@root.") {
        Some(rooted) => rooted,
        None if is_local => return None,
        None => path,
    };
    Some(rooted.trim_start_matches("this.").replace(['[', ']'], ""))
}
