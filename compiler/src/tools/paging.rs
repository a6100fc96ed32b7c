//! Finds the paging of a tool that has no `paginate`, from its arguments and its reply's shape.
//!
//! It looks at the finished plan and not at the spec, so it serves every source alike.

use std::collections::VecDeque;

use tenon_bundle::{
    Effect, InferredPaging, PageField, PageStyle, Plan, Shape, ShapeId, Type,
    text::{folded, is_among},
};

const PAGE_NAMES: &str = "page pageno pagenum pagenumber pageindex pageidx currentpage curpage \
    currpage pagecurrent pagenr";
const OFFSET_NAMES: &str = "offset skip startat startindex startrow startposition startrecord \
    limitstart pageoffset firstresult skipcount";
const CURSOR_NAMES: &str = "cursor pagetoken nextpagetoken nexttoken nextcursor startcursor \
    pagecursor pageafter paginationtoken continue continuation continuationtoken skiptoken \
    startingafter marker bookmark";
const SIZE_NAMES: &str = "size pagesize perpage limit pagelimit pagelen pagelength maxresults \
    maxitems maxresultcount limitpagelength itemsperpage top take first rows count length max";

/// These page only beside a size, since by themselves they are more often times or flags.
const DOUBTFUL_NAMES: [(&str, PageStyle); 5] = [
    ("current", PageStyle::Page),
    ("p", PageStyle::Page),
    ("start", PageStyle::Offset),
    ("from", PageStyle::Offset),
    ("after", PageStyle::Cursor),
];

/// Lists that come beside the rows, and are not they.
const SIDE_LISTS: &str = "errors warnings messages links sort";
/// How far into arguments and envelopes to look.
const MAX_DEPTH: usize = 3;
const MAX_FIELDS_READ: usize = 2000;
/// Larger pages save few requests, and each risks the deadline.
const MAX_USEFUL_SIZE: u64 = 1000;

/// A field of the arguments or of the reply, however deep.
struct NestedField<'s> {
    path: Vec<String>,
    /// Its name as the API knows it, in plain form.
    name: String,
    shape: &'s Shape,
}

/// Nothing for a tool that writes, has several steps or has `paginate`.
pub fn infer(plan: &Plan, shapes: &[Shape]) -> Option<InferredPaging> {
    let [step] = plan.steps.as_slice() else {
        return None;
    };
    if step.effect != Effect::Read || step.id.is_some() || plan.paging.is_some() {
        return None;
    }
    let arguments = arguments_of(plan, shapes);
    let size = arguments
        .iter()
        .find(|it| is_among(SIZE_NAMES, &it.name) && takes_a_count(it.shape));
    // Reading the reply's fields is the costly part, and most tools take no page.
    let may_page = |argument| style_of(argument, size.is_some(), true).is_some();
    if !arguments.iter().any(may_page) {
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
    let (style, argument) = *preferred.or(candidates.first())?;
    Some(InferredPaging {
        style,
        argument: argument.path.clone(),
        start: start_of(style, argument.shape),
        size: size.map(|size| size.path.clone()).unwrap_or_default(),
        largest_size: size
            .and_then(|size| number(size.shape, "maximum"))
            .map(|most| most.min(MAX_USEFUL_SIZE)),
        items: list_among(&reply_fields),
    })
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
                    field.name = parameter_name(target.leaf());
                }
            }
            [outer, inner] if folded(outer) == "page" && !inner.starts_with("page") => {
                field.name = parameter_name(&format!("page[{inner}]"));
            }
            _ => {}
        }
    }
    found
}

/// JSON:API's `page[number]` is `pagenumber`, and Spring's `pageable.page` is `page`.
fn parameter_name(name: &str) -> String {
    let whole = folded(name);
    let lists = [PAGE_NAMES, OFFSET_NAMES, CURSOR_NAMES, SIZE_NAMES];
    if lists.iter().any(|names| is_among(names, &whole)) {
        return whole;
    }
    match name.rsplit_once(['.', '[']) {
        Some((outer, inner)) if outer.to_ascii_lowercase().contains("pag") => folded(inner),
        _ => whole,
    }
}

/// The value itself and the fields of its objects, outermost first. Lists are not entered.
fn fields_of(root: ShapeId, shapes: &[Shape]) -> Vec<NestedField<'_>> {
    let mut found = Vec::new();
    let mut pending = VecDeque::from([(Vec::<String>::new(), root)]);
    while let Some((path, id)) = pending.pop_front()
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
                    .map(|variant| (path.clone(), *variant)),
            );
            for field in shape.fields.iter().filter(|_| path.len() < MAX_DEPTH) {
                let inner = [path.as_slice(), std::slice::from_ref(&field.name)].concat();
                pending.push_back((inner, field.shape));
            }
        }
        let name = folded(path.last().map_or("", String::as_str));
        found.push(NestedField { path, name, shape });
    }
    found
}

fn style_of(
    argument: &NestedField<'_>,
    has_a_size: bool,
    gives_a_cursor: bool,
) -> Option<PageStyle> {
    let shape = argument.shape;
    let name = argument.name.as_str();
    let is_a_number = shape.is(Type::Integer) || shape.is(Type::Number);
    if !takes_a_count(shape) {
        return None;
    }
    if is_among(CURSOR_NAMES, name) {
        return Some(PageStyle::Cursor);
    }
    let counted = if is_among(PAGE_NAMES, name) {
        Some(PageStyle::Page)
    } else if is_among(OFFSET_NAMES, name) {
        Some(PageStyle::Offset)
    } else {
        None
    };
    if counted.is_some() {
        // Stripe's `page` and Airtable's `offset` are tokens.
        let is_a_token = shape.is(Type::String) && !is_a_number && gives_a_cursor;
        return if is_a_token {
            Some(PageStyle::Cursor)
        } else {
            counted
        };
    }
    let (_, style) = DOUBTFUL_NAMES.iter().find(|(known, _)| *known == name)?;
    let fits = match style {
        PageStyle::Cursor => gives_a_cursor,
        _ => is_a_number && has_a_size,
    };
    fits.then_some(*style)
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
        PageStyle::Offset => Some(default.or(minimum).unwrap_or(0)),
        PageStyle::Cursor | PageStyle::Link => None,
    }
}

/// What a description such as "Zero-based page index" says of the first page.
fn described_start(description: &str) -> Option<u64> {
    let words = description.to_lowercase();
    let says = |phrases: &str| phrases.split(',').any(|phrase| words.contains(phrase));
    let from_zero = says("0-based,zero-based,zero based,from 0,at 0,从0,从 0");
    let from_one = says("1-based,one-based,from 1,at 1,从1,从 1");
    (from_zero != from_one).then_some(from_one.into())
}

fn number(shape: &Shape, keyword: &str) -> Option<u64> {
    shape.keywords.get(keyword)?.as_u64()
}

/// The list with a name that rows usually have, or else the only one.
fn list_among(fields: &[NestedField<'_>]) -> Option<Vec<String>> {
    let mut lists = Vec::new();
    for field in fields {
        if field.shape.is(Type::Array) && !is_among(SIDE_LISTS, &field.name) {
            lists.push(field);
        }
    }
    let named = lists
        .iter()
        .find(|list| PageField::named(&list.name) == Some(PageField::Items));
    match (named, lists.as_slice()) {
        (Some(list), _) | (None, [list]) => Some(list.path.clone()),
        _ => None,
    }
}
