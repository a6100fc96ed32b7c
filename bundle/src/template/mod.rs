//! Handlebars templates: strict, never HTML-escaped, and bounded in size and in work.

mod inspect;
mod json;
mod render;
mod syntax_error;

use std::{fmt, str::FromStr, time::Instant};

use inspect::Outline;
pub use json::JsonTemplate;
use render::{Escape, Rendering};
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use serde_json::Value;
pub use syntax_error::TemplateSyntaxError;

use crate::{NoReply, ReplyHead, text};

const MAX_LENGTH: usize = 64 * 1024;
const MAX_DEPTH: usize = 32;
const MAX_BLOCKS: usize = 256;

/// Why a template gave no text.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TemplateError {
    /// The data lacks something that the template reads.
    #[error("`{path}` has no value")]
    Missing {
        /// What it reads, such as `vars.host`.
        path: String,
    },
    /// It goes round its loops too often, or writes too much.
    #[error("the template {0}")]
    TooMuchWork(&'static str),
    /// Its time ran out.
    #[error("the template was not finished in time")]
    Deadline,
    /// A function could not work with what it was given.
    #[error("{0}")]
    Failed(String),
}

/// A parsed template whose helpers all exist.
#[derive(Clone, Debug)]
pub struct Template {
    source: String,
    /// Absent for plain text, which needs no engine.
    parsed: Option<Box<Parsed>>,
}

#[derive(Clone, Debug)]
struct Parsed {
    tree: handlebars::Template,
    outline: Outline,
}

impl Template {
    /// Text that is never evaluated, whatever it holds: for values taken from a spec.
    pub fn literal(text: &str) -> Self {
        Self {
            source: text.replace("{{", "%7B%7B"),
            parsed: None,
        }
    }

    /// The template as it was written.
    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// Whether it is plain text.
    pub fn is_literal(&self) -> bool {
        self.parsed.is_none()
    }

    /// The dotted paths that are read from the root, such as `vars.host`.
    pub fn paths(&self) -> &[String] {
        match &self.parsed {
            Some(parsed) => &parsed.outline.paths,
            None => &[],
        }
    }

    /// Whether it reads `path`, a part of it, or something that holds it.
    pub fn reads(&self, path: &str) -> bool {
        self.paths()
            .iter()
            .any(|own| is_within(own, path) || is_within(path, own))
    }

    /// Whether it reads more of `request` than the time and the nonce.
    pub fn reads_request_content(&self) -> bool {
        const STAMP: [&str; 3] = ["request.time", "request.time_ms", "request.nonce"];
        self.paths()
            .iter()
            .any(|path| is_within(path, "request") && !STAMP.contains(&path.as_str()))
    }

    /// Whether it calls the function called `name`.
    pub fn calls(&self, name: &str) -> bool {
        let Some(parsed) = &self.parsed else {
            return false;
        };
        parsed.outline.helpers.iter().any(|helper| helper == name)
    }

    /// The text, or why there is none.
    pub fn evaluate(&self, data: &Value, reply: &dyn ReplyHead) -> Result<String, TemplateError> {
        self.run(data, Rendering::new(reply))
    }

    /// As [`Self::evaluate`], for data of any size: it makes no copy, and stops at `deadline`.
    pub fn render_until(
        &self,
        data: Value,
        reply: &dyn ReplyHead,
        deadline: Instant,
    ) -> Result<String, TemplateError> {
        let Some(parsed) = &self.parsed else {
            return Ok(self.source.clone());
        };
        let mut rendering = Rendering::new(reply);
        rendering.deadline = Some(deadline);
        rendering.run(parsed, data)
    }

    /// The text as a JSON string; or a number, if the whole template is a call of `number`.
    pub fn evaluate_json(
        &self,
        data: &Value,
        reply: &dyn ReplyHead,
    ) -> Result<Value, TemplateError> {
        let text = self.evaluate(data, reply)?;
        if let Some(parsed) = &self.parsed
            && parsed.outline.is_number
            && let Ok(number) = text.parse()
        {
            return Ok(Value::Number(number));
        }
        Ok(text.into())
    }

    /// An XML document, in which each value that is written stays text.
    pub fn evaluate_xml(
        &self,
        data: &Value,
        reply: &dyn ReplyHead,
    ) -> Result<String, TemplateError> {
        let mut rendering = Rendering::new(reply);
        rendering.escape = Escape::Xml;
        self.run(data, rendering)
    }

    /// A URL. People paste `https://host/` into `{{vars.url}}/api`, and mean one slash.
    pub fn evaluate_url(&self, data: &Value) -> Result<String, TemplateError> {
        let url = self.evaluate(data, &NoReply)?;
        let (start, query) = url.split_at(url.find('?').unwrap_or(url.len()));
        if self.source.contains("}}/")
            && let Some((scheme, rest)) = start.split_once("://")
        {
            return Ok(format!("{scheme}://{}{query}", rest.replace("//", "/")));
        }
        Ok(url)
    }

    fn run(&self, data: &Value, rendering: Rendering<'_>) -> Result<String, TemplateError> {
        match &self.parsed {
            Some(parsed) => rendering.run(parsed, data.clone()),
            None => Ok(self.source.clone()),
        }
    }

    /// Accepts a call with the wrong arguments, which fails only when it is reached.
    fn parse(source: &str) -> Result<Self, TemplateSyntaxError> {
        if !source.contains("{{") {
            return Ok(Self::literal(source));
        }
        if source.len() > MAX_LENGTH
            || text::deeper_than(source, MAX_DEPTH, text::Nesting::Code).is_some()
            || source.matches("{{#").count() > MAX_BLOCKS
        {
            return Err(TemplateSyntaxError::TooBig);
        }
        let mut tree = handlebars::Template::compile(source)?;
        let outline = Outline::of(&tree)?;
        render::count_rounds(&mut tree)?;
        Ok(Self {
            source: source.to_owned(),
            parsed: Some(Box::new(Parsed { tree, outline })),
        })
    }
}

fn is_within(inner: &str, outer: &str) -> bool {
    inner
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

impl FromStr for Template {
    type Err = TemplateSyntaxError;

    fn from_str(source: &str) -> Result<Self, TemplateSyntaxError> {
        let template = Self::parse(source)?;
        if let Some(parsed) = &template.parsed
            && let Some(fault) = parsed.outline.wrong_calls.first()
        {
            return Err(fault.clone());
        }
        Ok(template)
    }
}

impl fmt::Display for Template {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str(&self.source)
    }
}

impl Serialize for Template {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

/// Looser than `from_str`, so that a bundle opens though it was built before calls were checked.
impl<'de> Deserialize<'de> for Template {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::parse(&String::deserialize(input)?).map_err(serde::de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::bytes_as_value;

    fn evaluate(source: &str, data: Value) -> Result<String, TemplateError> {
        source
            .parse::<Template>()
            .unwrap()
            .evaluate(&data, &NoReply)
    }

    #[test]
    fn a_call_that_cannot_work_is_refused_when_it_is_parsed() {
        for (source, words) in [
            ("{{hmac_sha256 a}}", "takes 2 or 3 arguments"),
            ("{{md5 (sorted_params \"=\")}}", "takes 2 or 3 arguments"),
            ("{{#if (eq a)}}x{{/if}}", "takes 2 arguments"),
            ("{{sha256 a \"base32\"}}", "a digest is written as"),
            ("{{format_time a \"yyyy-MM-dd\"}}", "strftime"),
            ("{{format_time a \"%Y\" \"Mars\"}}", "time zone"),
            ("{{#md5 a}}x{{/md5}}", "no block"),
        ] {
            let fault = source.parse::<Template>().unwrap_err().to_string();
            assert!(fault.contains(words), "{source}: {fault}");
        }
        assert!(serde_json::from_value::<Template>(json!("{{hmac_sha256 a}}")).is_ok());
    }

    #[test]
    fn a_field_may_have_the_name_of_a_function() {
        let data = json!({"md5": "own", "number": 7, "rows": [{"status": "open"}]});
        let source = "{{md5}} {{number}} {{#each rows}}{{status}}{{/each}} {{upper md5}}";
        assert_eq!(evaluate(source, data).unwrap(), "own 7 open OWN");
        let missing = evaluate("{{number}}{{upper a}}", json!({"number": 1}));
        assert_eq!(missing, Err(TemplateError::Missing { path: "a".into() }));
    }

    #[test]
    fn parameters_are_sorted_by_name() {
        let data =
            json!({"request": {"params": [["b", "2"], ["a", ""], ["B", "x y"], ["b", "1"]]}});
        let all = evaluate("{{sorted_params \"=\" \"&\"}}", data.clone());
        assert_eq!(all.unwrap(), "B=x y&a=&b=2&b=1");
        let filled = evaluate("{{sorted_params \"\" \"\" \"skip_empty\"}}", data);
        assert_eq!(filled.unwrap(), "Bx yb2b1");
    }

    #[test]
    fn bytes_can_be_signed_but_not_written() {
        let data = json!({"body": bytes_as_value(&[0xff])});
        let signed = evaluate("{{md5 body}}", data.clone());
        assert_eq!(signed.unwrap(), "00594fd4f42ba43fc1ca0427a0576295");
        for source in ["{{body}}", "{{concat \"a\" body}}"] {
            let written = evaluate(source, data.clone());
            assert!(matches!(written, Err(TemplateError::Failed(_))), "{source}");
        }
    }

    #[test]
    fn every_round_of_a_nested_loop_is_charged() {
        let source = "{{#each r}}{{#each @root.r}}{{#each @root.r}}{{/each}}{{/each}}{{/each}}";
        let template: Template = source.parse().unwrap();
        let within = |max_rounds| {
            let mut rendering = Rendering::new(&NoReply);
            rendering.max_rounds = max_rounds;
            template.run(&json!({"r": [1, 2, 3]}), rendering)
        };
        assert_eq!(within(3 + 9 + 27).unwrap(), "");
        assert!(matches!(within(38), Err(TemplateError::TooMuchWork(_))));
        let late = template.render_until(json!({"r": [1]}), &NoReply, Instant::now());
        assert_eq!(late, Err(TemplateError::Deadline));
    }

    #[test]
    fn values_stay_text_in_xml_and_numbers_are_asked_for() {
        let data = json!({"a": "R&D <x>", "id": "9007199254740993"});
        let document: Template = "<a>{{a}}</a><b>{{upper a}}</b>".parse().unwrap();
        assert_eq!(
            document.evaluate_xml(&data, &NoReply).unwrap(),
            "<a>R&amp;D &lt;x&gt;</a><b>R&amp;D &lt;X&gt;</b>"
        );
        let json = JsonTemplate::parse(&json!(["{{id}}", "{{number id}}"])).unwrap();
        assert_eq!(
            json.evaluate(&data, &NoReply).unwrap().to_string(),
            r#"["9007199254740993",9007199254740993]"#
        );
    }
}
