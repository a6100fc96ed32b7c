//! Reads one reply as a page: which of its lists holds the rows, and what it says of the rest.

use std::{borrow::Cow, cell::OnceCell};

use serde_json::Value;
use tenon_bundle::{
    Expr, PageField, PageStyle, Paging, is_truthy,
    text::{clip, folded, is_among, plain},
};

use super::{
    pager::Pager,
    signs::{Envelope, Lead, List, Signs, Total, whole_number},
};
use crate::{
    Answer, Failure,
    answer::{Data, Head, json::items_of, outcome},
};

/// Lists that come beside the rows, and are not they.
const SIDE_LISTS: &str =
    "errors warnings messages links sort included facets schemas unreachable columns";
const MAX_QUOTED_CHARACTERS: usize = 300;

/// A reply's text, which a [`Page`] points into.
pub(super) struct PageText<'a> {
    answer: &'a Answer,
    /// The data inside the envelope.
    data: &'a Data,
    whole: Cow<'a, str>,
    /// The same data as text, if it is not the whole reply.
    inner: Option<Cow<'a, str>>,
    /// What `paginate.items` gives.
    stated_list: Option<String>,
}

pub(super) struct Page<'t> {
    /// Split when first asked for: most replies turn out to be no page.
    rows: OnceCell<Vec<&'t str>>,
    /// Nothing, if the reply leaves its empty list out.
    pub list: Option<List<'t>>,
    pub signs: Signs,
}

impl<'a> PageText<'a> {
    /// `inner` is what `response.data` has picked from the answer.
    pub fn of(
        pager: &Pager<'_>,
        answer: &'a Answer,
        inner: Option<&'a Data>,
    ) -> Result<Self, Failure> {
        let whole = match &answer.data {
            Data::Empty(202) => return Err(in_place_of_a_page("202 Accepted")),
            Data::Empty(_) => "null".into(),
            Data::Text(text) => return Err(in_place_of_a_page(text)),
            data => data.json_text().ok_or_else(not_a_list)?,
        };
        let data = inner.unwrap_or(&answer.data);
        let mut stated_list = None;
        if let Some(stated) = pager.stated() {
            let list = data.pick(&stated.items, &answer.head);
            let list =
                list.map_err(|cause| Failure::mapping(format!("`paginate.items`: {cause}")))?;
            stated_list = Some(match list.into_json_text()? {
                // Without a schema, XML cannot say that one element, or none, is a list.
                none if pager.reads_xml() && none == "[null]" => "null".to_owned(),
                one if pager.reads_xml() && !one.starts_with('[') && one != "null" => {
                    format!("[{one}]")
                }
                list => list,
            });
        }
        let inner = inner.and_then(Data::json_text);
        Ok(Self {
            answer,
            data,
            whole,
            inner,
            stated_list,
        })
    }

    /// The data inside the envelope.
    pub fn data(&self) -> &str {
        self.inner.as_deref().unwrap_or(&self.whole)
    }

    /// `known` is where the rows were on the page before.
    pub fn page(&self, pager: &Pager<'_>, known: Option<&[String]>) -> Result<Page<'_>, Failure> {
        let Envelope {
            mut signs,
            mut lists,
            ..
        } = Envelope::read(&self.whole, &self.answer.head);
        let list = match (pager.stated(), &self.stated_list) {
            (Some(stated), Some(json)) => {
                let has_rows = |list: &List<'_>| {
                    list.json != "[]" && list.path.last().is_none_or(|name| is_generic(name))
                };
                let has_other_rows = lists.iter().any(has_rows);
                self.overrule(&mut signs, stated, pager.is_thorough)?;
                let must_have_rows = known.is_none()
                    && (has_other_rows || signs.total.is_some_and(|it| it.count > 0));
                if !json.starts_with('[') && (json != "null" || must_have_rows) {
                    let items = &stated.items;
                    return Err(Failure::mapping(format!(
                        "`paginate.items` (`{items}`) is not a list in this reply"
                    )));
                }
                json.starts_with('[').then_some(List {
                    path: Vec::new(),
                    json,
                })
            }
            _ => {
                if let Some(inner) = &self.inner {
                    lists = Envelope::read(inner, &Head::default()).lists;
                }
                choose_list(
                    lists,
                    known.or(pager.expected_list()),
                    known.is_some(),
                    &pager.subject(),
                )?
            }
        };
        Ok(Page {
            rows: OnceCell::new(),
            list,
            signs,
        })
    }

    /// What `paginate` says replaces what the names suggest.
    fn overrule(
        &self,
        signs: &mut Signs,
        stated: &Paging,
        is_thorough: bool,
    ) -> Result<(), Failure> {
        let evaluate = |key: &str, expr: &Expr| {
            let value = self.data.eval(expr, &self.answer.head);
            value.map_err(|cause| Failure::mapping(format!("`paginate.{key}`: {cause}")))
        };
        signs.pages = None;
        signs.strangers.clear();
        signs.total = match &stated.total {
            Some(expr) => whole_number(&evaluate("total", expr)?).map(|count| Total {
                count,
                is_exact: true,
            }),
            None => signs.total.filter(|total| total.is_exact || is_thorough),
        };
        let next = stated
            .next
            .as_ref()
            .map(|expr| evaluate("next", expr))
            .transpose()?;
        let names_the_lead = |expr: &Expr| {
            signs
                .lead_field
                .rsplit('.')
                .next()
                .is_some_and(|name| expr.to_string().contains(name))
        };
        if next == Some(Value::Null)
            && matches!(signs.lead, Lead::Token(_) | Lead::Link(_))
            && !signs.lead_field.is_empty()
            && !stated.next.as_ref().is_some_and(names_the_lead)
        {
            // `next` may be misspelt, since the reply leads on under another name.
            signs.has_more = signs.has_more.or(Some(true));
        }
        signs.lead = match (stated.style, next) {
            (_, Some(next)) if !is_truthy(&next) => Lead::Blank,
            (PageStyle::Link, Some(link)) => Lead::Link(plain(&link).into_owned()),
            (PageStyle::Link, None) if matches!(signs.lead, Lead::Link(_)) => signs.lead.clone(),
            (PageStyle::Link, None) => Lead::Blank,
            (PageStyle::Cursor, Some(cursor)) if Lead::of(cursor.clone()) == Lead::Blank => {
                Lead::Blank
            }
            (PageStyle::Cursor, Some(cursor)) => Lead::Token(cursor),
            _ => Lead::Unsaid,
        };
        Ok(())
    }

    /// Fails unless a reply with no rows really is an empty page. `has_rule` says that the connector's
    /// own `ok` has passed it.
    pub fn vouch_for_no_rows(
        &self,
        page: &Page<'_>,
        known: Option<&[String]>,
        has_rule: bool,
    ) -> Result<(), Failure> {
        let whole: Value = serde_json::from_str(&self.whole).unwrap_or_default();
        let data = self.data();
        let is_a_value = !data.starts_with(['{', '[']) && data != "null";
        let name = known.and_then(<[String]>::last);
        let is_null = name.is_some_and(|name| data.contains(&format!("\"{name}\":null")));
        let holds_something_else = page.list.is_none()
            && !is_null
            && self.stated_list.is_none()
            && (is_a_value
                || page
                    .signs
                    .strangers
                    .iter()
                    .any(|(_, value)| is_truthy(value) && value != 0));
        if holds_something_else || (!has_rule && outcome::is_doubtful(&whole)) {
            return Err(in_place_of_a_page(&self.whole));
        }
        Ok(())
    }
}

impl<'t> Page<'t> {
    pub fn rows(&self) -> &[&'t str] {
        let json = self.list.as_ref().map_or("", |list| list.json);
        self.rows.get_or_init(|| items_of(json).collect())
    }

    pub fn length(&self) -> u64 {
        self.rows().len() as u64
    }

    /// Whether the reply is a record that happens to have a list, such as an issue with its labels.
    pub fn is_one_record(&self) -> bool {
        let name = self.list.as_ref().and_then(|list| list.path.last());
        let is_named_as_rows = self.list.is_some() && name.is_none_or(|name| is_generic(name));
        !is_named_as_rows && self.may_be_a_record()
    }

    /// Whether it has values of its own, and nothing that only a page would have.
    pub fn may_be_a_record(&self) -> bool {
        let signs = &self.signs;
        let speaks_of_pages = signs.total.is_some_and(|total| total.is_exact)
            || signs.has_more.is_some()
            || (signs.pages.is_some() && signs.number.is_some())
            || matches!(signs.lead, Lead::Link(_) | Lead::Blank);
        !signs.strangers.is_empty() && !speaks_of_pages
    }
}

/// The list that the spec or the operation's `subject` names, or that has a name that rows usually
/// have. Its length never decides. With `is_certain`, no other than the `expected` one will do.
pub(super) fn choose_list<'j>(
    mut lists: Vec<List<'j>>,
    expected: Option<&[String]>,
    is_certain: bool,
    subject: &str,
) -> Result<Option<List<'j>>, Failure> {
    if let Some(at) = lists
        .iter()
        .position(|list| Some(list.path.as_slice()) == expected)
    {
        return Ok(Some(lists.swap_remove(at)));
    }
    let name_of = |list: &List<'_>| folded(list.path.last().map_or("", String::as_str));
    // MyBatis-Plus has the sort order in `orders`, beside its `records`.
    let has_records = lists.iter().any(|list| name_of(list) == "records");
    lists.retain(|list| {
        let name = name_of(list);
        let is_aside = is_among(SIDE_LISTS, &name) || (has_records && name == "orders");
        !is_aside || (!has_records && subject.contains(&name))
    });
    if is_certain {
        let moved = lists
            .iter()
            .find(|list| list.json != "[]" && is_generic(&name_of(list)));
        return moved.map_or(Ok(None), |list| Err(in_place_of_a_page(list.json)));
    }
    let rank = |list: &List<'_>| {
        let name = name_of(list);
        let stem = name.trim_end_matches("list").trim_end_matches(['s']);
        let is_the_subject = stem.len() > 2 && subject.contains(stem);
        (
            is_the_subject,
            is_generic(&name),
            usize::MAX - list.path.len(),
        )
    };
    let best = lists.iter().map(rank).max();
    lists.retain(|list| Some(rank(list)) == best);
    if lists.len() > 1 && lists.iter().any(|list| list.json != "[]") {
        let names = Vec::from_iter(lists.iter().map(|list| list.path.join(".")));
        let message = format!(
            "the reply has the lists `{}`, and nothing says which holds the items",
            names.join("`, `")
        );
        return Err(Failure::mapping(message).hint(
            "Ask the user to name one in connector.yaml, as `items` of the tool's `paginate`.",
        ));
    }
    Ok(lists.pop())
}

fn is_generic(name: &str) -> bool {
    let name = folded(name);
    let plural = name.strip_suffix("list").map(|stem| format!("{stem}s"));
    [Some(name), plural]
        .iter()
        .flatten()
        .any(|name| PageField::named(name) == Some(PageField::Items))
}

fn in_place_of_a_page(reply: &str) -> Failure {
    let reply = clip(reply, MAX_QUOTED_CHARACTERS);
    Failure::upstream(format!("the API gave this in place of a page: {reply}")).hint(
        "Read the API's words. If this is how it writes an empty list, ask the user to say so with \
         `response.ok` and `paginate` in connector.yaml.",
    )
}

pub(super) fn not_a_list() -> Failure {
    Failure::invalid("this tool's result holds no list, so it has no pages")
        .hint("Call it again without all_pages, or without .all in a script.")
}
