//! How one call asks for pages: by its tool's `paginate`, or by the arguments that were inferred.

use serde_json::{Map, Value};
use tenon_bundle::{
    InferredPaging, PageArgument, PageStyle, Paging, Step, Target,
    text::{folded, plain},
};

use super::{
    link::Link,
    page::Page,
    signs::{Lead, whole_number},
};
use crate::{
    Failure,
    backend::Draft,
    connector::Tool,
    exec::{Arguments, Execution, draft},
};

/// Larger pages save few requests, and each risks the deadline.
const MAX_USEFUL_SIZE: u64 = 1000;

/// Which page a request asks for.
#[derive(Clone, PartialEq)]
pub(super) enum Position {
    /// Whichever the arguments say.
    AsGiven,
    /// A page's number, or an offset.
    Number(u64),
    Token(Value),
    Link(Box<Link>),
    /// The list from its start again, with a higher limit.
    Limit(u64),
}

pub(super) struct Pager<'a> {
    pub execution: &'a Execution<'a>,
    pub arguments: Arguments,
    /// Every page is wanted, so a doubt is worth a request.
    pub is_thorough: bool,
    /// How many rows a page is asked to have, by the call or by default.
    pub size: Option<u64>,
}

impl<'a> Pager<'a> {
    /// For the page that the arguments name.
    pub fn new(execution: &'a Execution<'a>, arguments: &Arguments) -> Result<Self, Failure> {
        let mut pager = Self {
            execution,
            arguments: arguments.clone(),
            is_thorough: false,
            size: None,
        };
        pager.size = pager.asked_size()?;
        Ok(pager)
    }

    /// For the whole list, whichever page the arguments name, in pages as large as may be.
    pub fn for_every_page(
        execution: &'a Execution<'a>,
        arguments: &Arguments,
    ) -> Result<(Self, Position), Failure> {
        let mut pager = Self::new(execution, arguments)?;
        pager.is_thorough = true;
        let top = pager.argument_for(PageArgument::Top);
        if let Some(top) = top {
            pager.leave_out(&[top.to_owned()]);
        }
        let mut first = Position::AsGiven;
        if let Some(inferred) = pager.inferred() {
            if let Some(largest) = inferred.largest_size
                && value_at(arguments, &inferred.size).is_none()
                && top.is_none()
            {
                set_at(
                    &mut pager.arguments,
                    &inferred.size,
                    Some(largest.min(MAX_USEFUL_SIZE).into()),
                );
            }
            if inferred.style.is_some() && !pager.leave_out(&inferred.argument) && pager.counts() {
                first = Position::Number(0);
            }
        }
        if let Some(start) = pager.start()
            && (first != Position::AsGiven
                || pager.stated().is_some()
                || pager.style() == Some(PageStyle::Page))
            && pager.counts()
        {
            first = Position::Number(start);
        }
        pager.size = pager.asked_size()?;
        Ok((pager, first))
    }

    /// Removes an argument, unless the tool requires it. Says whether it is gone.
    fn leave_out(&mut self, path: &[String]) -> bool {
        if value_at(&self.arguments, path).is_none() {
            return true;
        }
        let mut without = self.arguments.clone();
        set_at(&mut without, path, None);
        let Tool { plan, checker, .. } = self.execution.tool;
        let shapes = self.execution.connector().bundle.shapes();
        let accepted = checker.accept(plan, &shapes, self.execution.scope.uploads, without.clone());
        if accepted.is_ok() {
            self.arguments = without;
        }
        accepted.is_ok()
    }

    fn asked_size(&self) -> Result<Option<u64>, Failure> {
        if let Some(target) = self.stated().and_then(|stated| stated.size.as_ref()) {
            let inputs = draft::first(self.execution, &self.arguments)?.inputs;
            return Ok(inputs.get(target).and_then(whole_number));
        }
        Ok(self
            .inferred()
            .and_then(|inferred| self.given(&inferred.size).or(inferred.usual_size)))
    }

    pub fn stated(&self) -> Option<&'a Paging> {
        self.execution.tool.plan.paging()
    }

    pub fn inferred(&self) -> Option<&'a InferredPaging> {
        self.execution.tool.plan.inferred_paging()
    }

    pub fn step(&self) -> Option<&'a Step> {
        self.execution.tool.plan.steps().next()
    }

    pub fn style(&self) -> Option<PageStyle> {
        self.stated()
            .map(|stated| stated.style)
            .or_else(|| self.inferred()?.style)
    }

    /// Whether pages are asked for by a number or an offset.
    pub fn counts(&self) -> bool {
        matches!(self.style(), Some(PageStyle::Page | PageStyle::Offset))
    }

    /// The first page's number or offset, if that is known.
    pub fn start(&self) -> Option<u64> {
        self.stated()
            .map(|stated| stated.start)
            .or_else(|| self.inferred()?.start)
    }

    pub fn given(&self, path: &[String]) -> Option<u64> {
        whole_number(value_at(&self.arguments, path)?)
    }

    pub fn is_given_a_position(&self) -> bool {
        self.inferred()
            .is_some_and(|it| value_at(&self.arguments, &it.argument).is_some())
    }

    pub fn reads_xml(&self) -> bool {
        self.step()
            .and_then(|step| step.response.as_ref())
            .is_some_and(|rules| rules.xml)
    }

    pub fn expected_list(&self) -> Option<&'a [String]> {
        self.inferred()?.items.as_deref()
    }

    /// The words that say what the tool lists.
    pub fn subject(&self) -> String {
        let entry = &self.execution.tool.entry;
        let operation = entry.operation.to_string();
        let mut segments = operation.rsplit('/');
        let last = segments.find(|segment| !segment.is_empty() && !segment.contains('{'));
        format!(
            "{} {}",
            folded(&entry.name),
            folded(last.unwrap_or_default())
        )
    }

    /// The name of the argument that is sent as a parameter of this kind.
    pub fn argument_for(&self, kind: PageArgument) -> Option<&'a str> {
        let is_of_the_kind = |target: &Target| {
            !target.is_in_body() && PageArgument::named(target.leaf()) == Some(kind)
        };
        let mut arguments = self.execution.tool.plan.arguments.iter();
        let argument =
            arguments.find(|argument| argument.to.as_ref().is_some_and(is_of_the_kind))?;
        Some(&argument.name)
    }

    /// Where the argument of this name goes.
    pub fn target_of(&self, name: &str) -> Option<&'a Target> {
        let mut arguments = self.execution.tool.plan.arguments.iter();
        arguments
            .find(|argument| argument.name == name)?
            .to
            .as_ref()
    }

    /// The name under which the API gets the position.
    pub fn parameter(&self) -> &'a str {
        let target = match self.stated() {
            Some(stated) => stated.param.as_ref(),
            None => match self.inferred().map(|inferred| inferred.argument.as_slice()) {
                Some([name]) => self.target_of(name),
                Some([.., inner]) => return inner,
                _ => None,
            },
        };
        target.map_or("", Target::leaf)
    }

    /// The arguments of a tool with no `paginate`, as they are for this position.
    pub fn arguments_at(&self, position: &Position) -> Arguments {
        let mut arguments = self.arguments.clone();
        if let Some(inferred) = self.inferred() {
            match position {
                Position::Number(number) => {
                    set_at(&mut arguments, &inferred.argument, Some((*number).into()))
                }
                Position::Token(token) => {
                    set_at(&mut arguments, &inferred.argument, Some(token.clone()))
                }
                Position::Limit(limit) => {
                    set_at(&mut arguments, &inferred.size, Some((*limit).into()))
                }
                Position::AsGiven | Position::Link(_) => {}
            }
        }
        arguments
    }

    pub fn draft(&self, position: &Position) -> Result<Draft<'a>, Failure> {
        let mut draft = draft::first(self.execution, &self.arguments_at(position))?;
        let text = match position {
            Position::Number(number) => number.to_string(),
            Position::Token(token) => plain(token).into_owned(),
            Position::Link(link) => {
                return Ok(Draft {
                    link: Some(link.url.clone()),
                    ..draft
                });
            }
            Position::AsGiven | Position::Limit(_) => return Ok(draft),
        };
        if let Some(Paging {
            param: Some(target),
            numeric,
            ..
        }) = self.stated()
        {
            match text.parse::<serde_json::Number>() {
                Ok(number) if *numeric => draft.inputs.set(target, number.into()),
                _ => draft.inputs.set(target, text.into()),
            }
        }
        Ok(draft)
    }

    /// The advice for a list whose next page is out of reach: the `paginate` line, as far as this
    /// page and the tool's arguments tell it.
    pub fn mend(&self, page: &Page<'_>) -> String {
        if self.stated().is_some() {
            return "Tell the user: the tool's `paginate` needs mending.".to_owned();
        }
        let candidates = self
            .inferred()
            .and_then(|it| it.argument.first().or(it.unexplained.first()));
        let target = candidates.and_then(|name| self.target_of(name));
        let param = target.map_or("query.NAME".to_owned(), Target::to_string);
        let path = page.list.as_ref().map(|list| list.path.join("."));
        let items = path
            .filter(|path| !path.is_empty())
            .unwrap_or("\"@\"".to_owned());
        let signs = &page.signs;
        let (style, next) = match (&signs.lead, self.style()) {
            (Lead::Token(_) | Lead::Cursor(_), _) => {
                ("cursor", format!(", next: {}", signs.lead_field))
            }
            (_, Some(PageStyle::Cursor)) => {
                let field = signs.strangers.first().map_or("FIELD", |(path, _)| path);
                ("cursor", format!(", next: {field}"))
            }
            (_, Some(PageStyle::Offset)) => ("offset", String::new()),
            _ => ("page", String::new()),
        };
        format!(
            "Call without all_pages, and tell the user that the list may be longer. In connector.yaml, \
             the tool needs a line like `paginate: {{style: {style}, param: {param}, items: {items}{next}}}`."
        )
    }
}

pub(super) fn value_at<'a>(arguments: &'a Arguments, path: &[String]) -> Option<&'a Value> {
    let (name, keys) = path.split_first()?;
    let mut value = arguments.get(name)?;
    for key in keys {
        value = value.get(key)?;
    }
    Some(value)
}

/// Sets an argument, or a field inside one. With no value, it is removed.
pub(super) fn set_at(arguments: &mut Arguments, path: &[String], value: Option<Value>) {
    match (path, value) {
        ([], _) => {}
        ([name], Some(value)) => {
            arguments.insert(name.clone(), value);
        }
        ([name], None) => {
            arguments.shift_remove(name);
        }
        ([name, ..], None) if !arguments.contains_key(name) => {}
        ([name, keys @ ..], value) => {
            if let Value::Object(inner) = arguments.entry(name).or_insert(Map::new().into()) {
                set_at(inner, keys, value);
            }
        }
    }
}
