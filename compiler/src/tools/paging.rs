//! Finds the paging of a tool that has no `paginate`, from its arguments and its reply's shape.
//!
//! It looks at the finished plan and not at the spec, so it serves every source alike.

use std::collections::VecDeque;

use tenon_bundle::{
    Effect, InferredPaging, PageArgument, PageField, PageStyle, Plan, Shape, ShapeId, Type, Work,
    text::{clip, folded, is_among},
};

/// Lists that come beside the rows, and are not they.
const SIDE_LISTS: &str = "errors warnings messages links sort";
/// How far into arguments and envelopes to look.
const MAX_DEPTH: usize = 3;
const MAX_FIELDS_READ: usize = 2000;
/// The ends of the names of numbers that choose rows, and so are known not to ask for a page.
const FILTERS: &str =
    "id year month day days date time status state type amount price depth version level";

/// A field of the arguments or of the reply, however deep.
struct NestedField<'s> {
    path: Vec<String>,
    /// Its name as the API knows it.
    name: String,
    is_required: bool,
    shape: &'s Shape,
}

/// Nothing for a tool that writes, has several steps or has `paginate`.
pub fn infer(plan: &Plan, shapes: &[Shape]) -> Option<InferredPaging> {
    if !matches!(&plan.work, Work::Call { step, pages: None } if step.effect == Effect::Read) {
        return None;
    }
    let mut arguments = arguments_of(plan, shapes);
    arguments.retain(|argument| takes_a_count(argument.shape));
    let size = arguments
        .iter()
        .find(|it| matches!(kind_of(it), Some(PageArgument::Size | PageArgument::Top)));
    let unexplained = Vec::from_iter(
        arguments
            .iter()
            .filter(|it| is_unexplained(it))
            .map(|it| it.path.join(".")),
    );
    // Reading the reply's fields is the costly part, and most tools take no page.
    let may_page = |argument| style_of(argument, size.is_some(), true).is_some();
    if size.is_none() && unexplained.is_empty() && !arguments.iter().any(may_page) {
        return None;
    }
    // A mapped result's shape says nothing of the API's reply.
    let reply = plan
        .result
        .filter(|_| plan.mapping.is_none() && plan.template.is_none());
    let reply_fields = fields_of(reply.unwrap_or(ShapeId::ANYTHING), shapes);
    let gives_a_cursor = reply_fields.iter().any(|field| {
        let kind = PageField::named(&field.name);
        matches!(kind, Some(PageField::Next | PageField::HasMore))
    });

    let mut candidates = Vec::new();
    for argument in &arguments {
        if let Some(style) = style_of(argument, size.is_some(), gives_a_cursor) {
            candidates.push((style, argument));
        }
    }
    // Springfox lists a `Pageable`'s `offset` beside its page number, and Spring reads only the number.
    candidates.sort_by_key(|(style, _)| *style == PageStyle::Offset);
    // Where an API offers both, the cursor is what it prefers, if its reply gives one.
    let prefers = |style: PageStyle| (style == PageStyle::Cursor) == gives_a_cursor;
    let preferred = candidates.iter().find(|(style, _)| prefers(*style));
    let position = preferred.or(candidates.first());
    let may_be_a_cursor = |argument: &&NestedField<'_>| style_of(argument, true, true).is_some();
    let argument = position
        .map(|(_, argument)| *argument)
        .or(arguments.iter().find(may_be_a_cursor));
    Some(InferredPaging {
        style: position.map(|(style, _)| *style),
        argument: argument
            .map(|argument| argument.path.clone())
            .unwrap_or_default(),
        start: position.and_then(|(style, argument)| start_of(*style, argument.shape)),
        size: size.map(|size| size.path.clone()).unwrap_or_default(),
        largest_size: size.and_then(|size| number(size.shape, "maximum")),
        usual_size: size
            .and_then(|size| number(size.shape, "default"))
            .filter(|size| *size > 0),
        unexplained,
        items: list_among(&reply_fields),
    })
}

/// By its name, or else by the words that its description starts with.
fn kind_of(argument: &NestedField<'_>) -> Option<PageArgument> {
    PageArgument::named(&argument.name).or_else(|| {
        let words = clip(&argument.shape.description, 60).to_lowercase();
        let says = |phrases: &str| phrases.split(',').any(|phrase| words.contains(phrase));
        if says("per page,page size,每页") {
            argument
                .shape
                .is(Type::Integer)
                .then_some(PageArgument::Size)
        } else if says("page number,page index,页码,第几页") {
            Some(PageArgument::Page)
        } else if says("pagination cursor,pagination token,page token,continuation token,游标") {
            Some(PageArgument::Cursor)
        } else {
            says("items to skip,records to skip,results to skip,rows to skip")
                .then_some(PageArgument::Offset)
        }
    })
}

fn is_unexplained(argument: &NestedField<'_>) -> bool {
    let is_a_filter = || {
        let name = folded(&argument.name);
        FILTERS.split(' ').any(|filter| name.ends_with(filter))
            || argument.shape.keywords.contains_key("enum")
    };
    argument.shape.is(Type::Integer)
        && argument.path.len() == 1
        && !argument.is_required
        && match kind_of(argument) {
            Some(kind) => matches!(kind, PageArgument::Doubtful(_)),
            None => !is_a_filter(),
        }
}

fn arguments_of<'s>(plan: &Plan, shapes: &'s [Shape]) -> Vec<NestedField<'s>> {
    let mut found = fields_of(plan.input, shapes);
    // Deeper fields are filters on the rows, such as a `page` that a row has.
    found.retain(|field| (1..=2).contains(&field.path.len()));
    for field in &mut found {
        match field.path.as_slice() {
            // `input_mapping` may have renamed it.
            [name] => {
                let argument = plan
                    .arguments
                    .iter()
                    .find(|argument| argument.name == *name);
                if let Some(target) = argument.and_then(|argument| argument.to.as_ref()) {
                    field.name = target.leaf().to_owned();
                }
            }
            path => {
                let whole = path.join(".");
                if PageArgument::named(&whole).is_some() {
                    field.name = whole;
                }
            }
        }
    }
    found
}

/// The value itself and the fields of its objects, outermost first. Lists are not entered.
fn fields_of(root: ShapeId, shapes: &[Shape]) -> Vec<NestedField<'_>> {
    let mut found = Vec::new();
    let mut pending = VecDeque::from([(Vec::<String>::new(), root, true)]);
    while let Some((path, id, is_required)) = pending.pop_front()
        && found.len() < MAX_FIELDS_READ
    {
        let Some(shape) = shapes.get(id.0) else {
            continue;
        };
        if pending.len() < MAX_FIELDS_READ {
            pending.extend(
                shape
                    .variants
                    .iter()
                    .map(|variant| (path.clone(), *variant, is_required)),
            );
            for field in shape.fields.iter().filter(|_| path.len() < MAX_DEPTH) {
                let inner = [path.as_slice(), std::slice::from_ref(&field.name)].concat();
                pending.push_back((inner, field.shape, field.required));
            }
        }
        let name = path.last().cloned().unwrap_or_default();
        found.push(NestedField {
            path,
            name,
            is_required,
            shape,
        });
    }
    found
}

fn style_of(
    argument: &NestedField<'_>,
    has_a_size: bool,
    gives_a_cursor: bool,
) -> Option<PageStyle> {
    let shape = argument.shape;
    let is_a_number = shape.is(Type::Integer) || shape.is(Type::Number);
    // Stripe's `page` and Airtable's `offset` are tokens.
    let is_a_token = shape.is(Type::String) && !is_a_number && gives_a_cursor;
    match kind_of(argument)? {
        PageArgument::Cursor => Some(PageStyle::Cursor),
        PageArgument::Page | PageArgument::Offset if is_a_token => Some(PageStyle::Cursor),
        PageArgument::Page => Some(PageStyle::Page),
        PageArgument::Offset => Some(PageStyle::Offset),
        PageArgument::Doubtful(PageStyle::Cursor) => {
            (gives_a_cursor && !argument.is_required).then_some(PageStyle::Cursor)
        }
        PageArgument::Doubtful(style) => (is_a_number && has_a_size).then_some(style),
        PageArgument::Size | PageArgument::Top => None,
    }
}

/// Sloppy specs type a number as text, or not at all.
fn takes_a_count(shape: &Shape) -> bool {
    let is_a_time = shape
        .keywords
        .get("format")
        .is_some_and(|it| it == "date" || it == "date-time");
    let is_something_else = [Type::Boolean, Type::Array, Type::Object]
        .iter()
        .any(|kind| shape.is(*kind));
    !is_a_time && !is_something_else && shape.fields.is_empty()
}

fn start_of(style: PageStyle, shape: &Shape) -> Option<u64> {
    let default = number(shape, "default").filter(|default| *default <= 1);
    // A minimum of 0 is often only "not negative".
    let minimum = number(shape, "minimum").filter(|minimum| *minimum == 1);
    match style {
        PageStyle::Page => default.or(minimum).or(described_start(&shape.description)),
        PageStyle::Offset => Some(
            default
                .or(minimum)
                .or(described_start(&shape.description))
                .unwrap_or(0),
        ),
        PageStyle::Cursor | PageStyle::Link => None,
    }
}

/// What a description such as "Zero-based page index" says of the first page.
fn described_start(description: &str) -> Option<u64> {
    let words = description.to_lowercase();
    // "At 10000" does not say "at 1".
    let stands_alone = |(at, phrase): (usize, &str)| {
        let is_a_digit = |it: char| it.is_ascii_digit();
        !words[..at].ends_with(is_a_digit)
            && !words[at + phrase.len()..]
                .trim_start_matches(',')
                .starts_with(is_a_digit)
    };
    let says = |phrases: &str| {
        phrases
            .split(',')
            .any(|phrase| words.match_indices(phrase).any(stands_alone))
    };
    let from_zero = says("0-based,zero-based,zero based,from 0,at 0,从0,从 0");
    let from_one = says("1-based,one-based,from 1,at 1,从1,从 1");
    (from_zero != from_one).then_some(from_one.into())
}

fn number(shape: &Shape, keyword: &str) -> Option<u64> {
    shape.keywords.get(keyword)?.as_u64()
}

/// The reply's list, if it has only one. Among several, the real reply decides.
fn list_among(fields: &[NestedField<'_>]) -> Option<Vec<String>> {
    let mut lists = fields
        .iter()
        .filter(|field| field.shape.is(Type::Array) && !is_among(SIDE_LISTS, &folded(&field.name)));
    let list = lists.next()?;
    lists.next().is_none().then(|| list.path.clone())
}
