//! Handlebars templates: strict, never HTML-escaped, and bounded.

use std::{fmt, str::FromStr, sync::LazyLock};

use handlebars::{
    Context, Handlebars, Helper, HelperDef, Output, RenderContext, RenderError, RenderErrorReason,
    Renderable, ScopedJson,
    template::{Parameter, TemplateElement},
};
use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{FUNCTIONS, NoReply, ReplyHead, functions, text};

const MAX_LENGTH: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;
const MAX_BLOCK_DEPTH: usize = 8;
const MAX_OUTPUT: usize = 16 << 20;

const BUILT_IN_HELPERS: [&str; 14] = [
    "if", "unless", "each", "with", "eq", "ne", "gt", "gte", "lt", "lte", "and", "or", "not", "len",
];

static REGISTRY: LazyLock<Handlebars<'static>> = LazyLock::new(|| {
    let mut registry = Handlebars::new();
    registry.set_strict_mode(true);
    registry.register_escape_fn(handlebars::no_escape);
    registry
});

/// A parsed template whose helpers all exist.
#[derive(Clone, Debug)]
pub struct Template {
    source: String,
    /// Absent for plain text, which needs no engine.
    parsed: Option<Box<handlebars::Template>>,
    paths: Vec<String>,
}

impl Template {
    /// Text that is never evaluated, whatever it holds: for values taken from a spec.
    pub fn literal(text: &str) -> Self {
        let source = text.replace("{{", "%7B%7B");
        Self {
            source,
            parsed: None,
            paths: Vec::new(),
        }
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    pub fn is_literal(&self) -> bool {
        self.parsed.is_none()
    }

    /// The dotted paths that are read from the root, such as `vars.host`.
    pub fn paths(&self) -> &[String] {
        &self.paths
    }

    pub fn render(&self, data: &Value) -> Result<String, String> {
        self.render_reply(data, &NoReply)
    }

    /// As [`Self::render`]. People paste `https://host/` into `{{vars.url}}/api`, and mean one slash.
    pub fn render_url(&self, data: &Value) -> Result<String, String> {
        let url = self.render(data)?;
        let (start, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        Ok(
            match start
                .split_once("://")
                .filter(|_| self.source.contains("}}/"))
            {
                Some((scheme, rest)) => format!("{scheme}://{}{query}", rest.replace("//", "/")),
                None => url,
            },
        )
    }

    pub fn render_reply(&self, data: &Value, reply: &dyn ReplyHead) -> Result<String, String> {
        let Some(parsed) = &self.parsed else {
            return Ok(self.source.clone());
        };
        let context = Context::from(data.clone());
        let mut state = RenderContext::new(None);
        for (name, _) in FUNCTIONS
            .iter()
            .filter(|(name, _)| self.source.contains(name))
        {
            state.register_local_helper(name, Box::new(SharedFunction { name, reply }));
        }
        let mut output = Bounded(String::new());
        match parsed.render(&REGISTRY, &context, &mut state, &mut output) {
            Ok(()) => Ok(output.0),
            Err(error) => Err(match error.reason() {
                RenderErrorReason::MissingVariable(Some(path)) => format!("`{path}` has no value"),
                other => other.to_string(),
            }),
        }
    }
}

impl FromStr for Template {
    type Err = String;

    fn from_str(source: &str) -> Result<Self, String> {
        if !source.contains("{{") {
            return Ok(Self::literal(source));
        }
        if source.len() > MAX_LENGTH
            || text::bracket_depth(source) > MAX_DEPTH
            || source.matches("{{#").count() > 256
        {
            return Err(format!(
                "a template may be {MAX_LENGTH} bytes long and {MAX_DEPTH} brackets deep"
            ));
        }
        let parsed = handlebars::Template::compile(source)
            .map_err(|error| format!("not a Handlebars template: {}", error.reason()))?;
        let mut paths = Vec::new();
        parsed
            .elements
            .iter()
            .try_for_each(|element| inspect(element, 0, true, &mut paths))?;
        Ok(Self {
            source: source.to_owned(),
            parsed: Some(Box::new(parsed)),
            paths,
        })
    }
}

impl fmt::Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)
    }
}

crate::stored_as_text!(Template);

/// Checks helpers, and collects the paths read while the root is still the current object.
fn inspect(
    element: &TemplateElement,
    depth: usize,
    at_root: bool,
    paths: &mut Vec<String>,
) -> Result<(), String> {
    let helper = match element {
        TemplateElement::RawString(_) | TemplateElement::Comment(_) => return Ok(()),
        TemplateElement::Expression(helper)
        | TemplateElement::HtmlExpression(helper)
        | TemplateElement::HelperBlock(helper) => helper,
        // A partial can call itself without end.
        _ => return Err("partials and decorators are not supported".to_owned()),
    };
    if depth > MAX_BLOCK_DEPTH {
        return Err(format!("blocks may nest {MAX_BLOCK_DEPTH} deep"));
    }
    let name = helper.name.as_name().unwrap_or_default();
    let known = || {
        FUNCTIONS
            .iter()
            .map(|(name, _)| *name)
            .chain(BUILT_IN_HELPERS)
    };
    let is_call = helper.block || !helper.params.is_empty();
    if is_call && !known().any(|known| known == name) {
        return Err(format!(
            "there is no function `{name}`; {}",
            text::suggest(name, known())
        ));
    }
    let read = if is_call || name == "status" {
        &helper.params
    } else {
        std::slice::from_ref(&helper.name)
    };
    for parameter in read.iter().chain(helper.hash.values()) {
        match (parameter, parameter.as_name()) {
            (Parameter::Subexpression(inner), _) => {
                inspect(inner.as_element(), depth, at_root, paths)?
            }
            (_, Some(path)) => {
                let local = path.starts_with(['@', '.']) || path == "this" || !at_root;
                let rooted = path.strip_prefix("@root.").or((!local).then_some(path));
                paths.extend(
                    rooted.map(|path| path.trim_start_matches("this.").replace(['[', ']'], "")),
                );
            }
            _ => {}
        }
    }
    let inside = at_root && !matches!(name, "each" | "with");
    // `else if` chains nest in the tree, but do not multiply the work.
    for (body, depth, at_root) in [
        (&helper.template, depth + 1, inside),
        (&helper.inverse, depth, at_root),
    ] {
        let mut elements = body.iter().flat_map(|body| &body.elements);
        elements.try_for_each(|element| inspect(element, depth, at_root, paths))?;
    }
    Ok(())
}

struct SharedFunction<'a> {
    name: &'static str,
    reply: &'a dyn ReplyHead,
}

impl HelperDef for SharedFunction<'_> {
    fn call_inner<'reg: 'rc, 'rc>(
        &self,
        helper: &Helper<'rc>,
        _: &'reg Handlebars<'reg>,
        context: &'rc Context,
        state: &mut RenderContext<'reg, 'rc>,
    ) -> Result<ScopedJson<'rc>, RenderError> {
        if helper.params().is_empty() {
            // `{{status}}` is nearly always the field of that name, not the function.
            let field = state.evaluate(context, self.name)?;
            if !field.is_missing() {
                return Ok(field);
            }
        }
        if let Some(missing) = helper
            .params()
            .iter()
            .find(|parameter| parameter.is_value_missing())
        {
            return Err(RenderError::strict_error(missing.relative_path()));
        }
        let arguments: Vec<_> = helper
            .params()
            .iter()
            .map(|parameter| parameter.value())
            .collect();
        let value =
            functions::call(self.name, &arguments, self.reply).map_err(RenderErrorReason::Other)?;
        Ok(ScopedJson::Derived(value))
    }
}

struct Bounded(String);

impl Output for Bounded {
    fn write(&mut self, text: &str) -> std::io::Result<()> {
        if self.0.len() + text.len() > MAX_OUTPUT {
            return Err(std::io::Error::other(
                "the template writes more than 16 MiB",
            ));
        }
        self.0.push_str(text);
        Ok(())
    }
}

/// JSON whose strings are templates. Rendering never parses, so values cannot break out.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged)]
pub enum JsonTemplate {
    Text(Template),
    // Before `Object`: an exact decimal looks like one to serde.
    Number(serde_json::Number),
    Flag(Option<bool>),
    List(Vec<JsonTemplate>),
    Object(IndexMap<String, JsonTemplate>),
}

impl JsonTemplate {
    pub fn parse(value: &Value) -> Result<Self, String> {
        Ok(match value {
            Value::String(text) => Self::Text(text.parse()?),
            Value::Number(number) => Self::Number(number.clone()),
            Value::Null | Value::Bool(_) => Self::Flag(value.as_bool()),
            Value::Array(list) => {
                Self::List(list.iter().map(Self::parse).collect::<Result<_, _>>()?)
            }
            Value::Object(object) => {
                let fields = object
                    .iter()
                    .map(|(key, value)| Ok((key.clone(), Self::parse(value)?)));
                Self::Object(fields.collect::<Result<_, String>>()?)
            }
        })
    }

    pub fn templates(&self) -> Vec<&Template> {
        match self {
            Self::Text(template) => vec![template],
            Self::Number(_) | Self::Flag(_) => Vec::new(),
            Self::List(list) => list.iter().flat_map(Self::templates).collect(),
            Self::Object(object) => object.values().flat_map(Self::templates).collect(),
        }
    }

    pub fn render(&self, data: &Value) -> Result<Value, String> {
        match self {
            Self::Text(template) => template.render(data).map(Value::String),
            Self::Number(number) => Ok(number.clone().into()),
            Self::Flag(flag) => Ok((*flag).into()),
            Self::List(list) => list.iter().map(|item| item.render(data)).collect(),
            Self::Object(object) => object
                .iter()
                .map(|(key, value)| Ok((key.clone(), value.render(data)?)))
                .collect(),
        }
    }
}
