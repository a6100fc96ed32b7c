//! One run of a template: its functions, and the limits on its work.
//!
//! Handlebars has no hook for counting work, and nested loops that write nothing would run for
//! hours. So the body of each `#each` gains a first element, which calls a helper that counts.

use std::{sync::LazyLock, time::Instant};

use handlebars::{
    Context, Handlebars, Helper, HelperDef, HelperResult, Output, RenderContext, RenderError,
    RenderErrorReason, Renderable, ScopedJson, template::TemplateElement,
};
use parking_lot::Mutex;
use serde_json::Value;

use super::{Parsed, TemplateError, TemplateSyntaxError};
use crate::{
    FUNCTIONS, FunctionError, ReplyHead, bytes_as_value,
    functions::{self, bytes},
};

pub(super) const SORTED_PARAMS: &str = "sorted_params";
pub(super) const SKIP_EMPTY: &str = "skip_empty";
/// No template can call it, since it is not among the known helpers.
const COUNT_ROUND: &str = "tenon_count_round";

const MAX_OUTPUT: usize = 16 << 20;
const MAX_ROUNDS: usize = 5_000_000;
const TOO_MUCH_OUTPUT: TemplateError = TemplateError::TooMuchWork("writes more than 16 MiB");
const TOO_MANY_ROUNDS: TemplateError =
    TemplateError::TooMuchWork("goes round its `#each` loops more than 5 million times");

static FOR_TEXT: LazyLock<Handlebars<'static>> = LazyLock::new(|| registry(handlebars::no_escape));
static FOR_XML: LazyLock<Handlebars<'static>> = LazyLock::new(|| registry(handlebars::html_escape));

fn registry(escape: fn(&str) -> String) -> Handlebars<'static> {
    let mut registry = Handlebars::new();
    registry.set_strict_mode(true);
    registry.register_escape_fn(escape);
    registry
}

/// What is done to a value as it is written.
pub(super) enum Escape {
    Nothing,
    Xml,
}

/// Makes every loop in `tree` report its rounds.
pub(super) fn count_rounds(tree: &mut handlebars::Template) -> Result<(), TemplateSyntaxError> {
    for element in &mut tree.elements {
        let TemplateElement::HelperBlock(block) = element else {
            continue;
        };
        if let Some(inverse) = &mut block.inverse {
            count_rounds(inverse)?;
        }
        let Some(body) = &mut block.template else {
            continue;
        };
        count_rounds(body)?;
        if block.name.as_name() == Some("each") {
            let counter = handlebars::Template::compile(&format!("{{{{{COUNT_ROUND}}}}}"))?;
            body.elements.splice(..0, counter.elements);
        }
    }
    Ok(())
}

pub(super) struct Rendering<'a> {
    reply: &'a dyn ReplyHead,
    pub deadline: Option<Instant>,
    pub max_rounds: usize,
    pub escape: Escape,
}

impl<'a> Rendering<'a> {
    pub fn new(reply: &'a dyn ReplyHead) -> Self {
        Self {
            reply,
            deadline: None,
            max_rounds: MAX_ROUNDS,
            escape: Escape::Nothing,
        }
    }

    pub fn run(self, parsed: &Parsed, data: Value) -> Result<String, TemplateError> {
        for path in &parsed.outline.written_paths {
            let value = path.split('.').fold(&data, |value, key| &value[key]);
            if bytes::is_binary(value) {
                return Err(TemplateError::Failed(not_text(path)));
            }
        }
        let registry = match self.escape {
            Escape::Nothing => &FOR_TEXT,
            Escape::Xml => &FOR_XML,
        };
        let context = Context::from(data);
        let meter = Meter {
            deadline: self.deadline,
            rounds_left: Mutex::new(self.max_rounds),
            stopped_by: Mutex::new(None),
        };
        let mut state = RenderContext::new(None);
        state.register_local_helper(COUNT_ROUND, Box::new(&meter));
        let shared = FUNCTIONS.iter().map(|(name, _)| *name);
        for name in shared.chain([SORTED_PARAMS]) {
            if parsed.outline.helpers.iter().any(|called| called == name) {
                let reply = self.reply;
                state.register_local_helper(name, Box::new(Function { name, reply }));
            }
        }
        let mut output = Bounded {
            text: String::new(),
            meter: &meter,
        };
        let Err(error) = parsed
            .tree
            .render(registry, &context, &mut state, &mut output)
        else {
            return Ok(output.text);
        };
        if let Some(limit) = meter.stopped_by.lock().take() {
            return Err(limit);
        }
        Err(match error.reason() {
            RenderErrorReason::MissingVariable(Some(path)) => {
                TemplateError::Missing { path: path.clone() }
            }
            other => TemplateError::Failed(other.to_string()),
        })
    }
}

fn not_text(what: &str) -> String {
    format!("`{what}` gives bytes that are not text; pass them to a digest or to `base64`")
}

/// Counts the work of one run, and remembers the limit that ended it.
struct Meter {
    deadline: Option<Instant>,
    rounds_left: Mutex<usize>,
    stopped_by: Mutex<Option<TemplateError>>,
}

impl Meter {
    fn stop(&self, limit: TemplateError) -> std::io::Error {
        let error = std::io::Error::other(limit.to_string());
        *self.stopped_by.lock() = Some(limit);
        error
    }
}

impl HelperDef for &Meter {
    fn call<'reg: 'rc, 'rc>(
        &self,
        _: &Helper<'rc>,
        _: &'reg Handlebars<'reg>,
        _: &'rc Context,
        _: &mut RenderContext<'reg, 'rc>,
        _: &mut dyn Output,
    ) -> HelperResult {
        if self.deadline.is_some_and(|end| Instant::now() >= end) {
            return Err(self.stop(TemplateError::Deadline).into());
        }
        let mut rounds_left = self.rounds_left.lock();
        if *rounds_left == 0 {
            return Err(self.stop(TOO_MANY_ROUNDS).into());
        }
        *rounds_left -= 1;
        Ok(())
    }
}

struct Bounded<'a> {
    text: String,
    meter: &'a Meter,
}

impl Output for Bounded<'_> {
    fn write(&mut self, text: &str) -> std::io::Result<()> {
        if self.text.len() + text.len() > MAX_OUTPUT {
            return Err(self.meter.stop(TOO_MUCH_OUTPUT));
        }
        self.text.push_str(text);
        Ok(())
    }
}

/// One of Tenon's functions, as a Handlebars helper.
struct Function<'a> {
    name: &'static str,
    reply: &'a dyn ReplyHead,
}

impl HelperDef for Function<'_> {
    /// Gives the value, as an argument of another helper takes it.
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
        let mut arguments = Vec::new();
        for parameter in helper.params() {
            if parameter.is_value_missing() {
                return Err(RenderError::strict_error(parameter.relative_path()));
            }
            arguments.push(parameter.value());
        }
        let value = if self.name == SORTED_PARAMS {
            sorted_params(&context.data()["request"]["params"], &arguments)
        } else {
            functions::call(self.name, &arguments, self.reply)
        };
        Ok(ScopedJson::Derived(value.map_err(|error| {
            RenderErrorReason::Other(error.to_string())
        })?))
    }

    /// Writes the value.
    fn call<'reg: 'rc, 'rc>(
        &self,
        helper: &Helper<'rc>,
        registry: &'reg Handlebars<'reg>,
        context: &'rc Context,
        state: &mut RenderContext<'reg, 'rc>,
        output: &mut dyn Output,
    ) -> HelperResult {
        let value = self.call_inner(helper, registry, context, state)?;
        if bytes::is_binary(value.as_json()) {
            return Err(RenderErrorReason::Other(not_text(self.name)).into());
        }
        Ok(output.write(&registry.get_escape_fn()(&value.render()))?)
    }
}

/// Joins `params`, a list of `[name, value]`, in the order of their names' bytes.
fn sorted_params(params: &Value, arguments: &[&Value]) -> Result<Value, FunctionError> {
    let (Some(params), [within, between, options @ ..]) = (params.as_array(), arguments) else {
        return Err(FunctionError::wrong_arguments(SORTED_PARAMS, arguments));
    };
    let mut pairs: Vec<&Value> = params.iter().collect();
    if options.iter().any(|option| *option == SKIP_EMPTY) {
        pairs.retain(|pair| pair[1] != "");
    }
    pairs.sort_by_cached_key(|pair| bytes::of(&pair[0]));
    let mut written = Vec::new();
    for pair in pairs {
        written.push([bytes::of(&pair[0]), bytes::of(within), bytes::of(&pair[1])].concat());
    }
    Ok(bytes_as_value(&written.join(&*bytes::of(between))))
}
