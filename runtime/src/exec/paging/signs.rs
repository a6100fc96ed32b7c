//! Reads a reply for its rows, and for whatever it says about further pages.

use indexmap::IndexMap;
use serde_json::{Value, value::RawValue};
use tenon_bundle::{PageField, ReplyHead, plain_name};

use super::{link, rows::items_of};
use crate::Reply;

const TOTAL_HEADERS: [&str; 6] = [
    "x-total-count",
    "x-total",
    "total-count",
    "x-wp-total",
    "x-pagination-total-count",
    "x-total-items",
];
/// How far into envelopes to look.
const MAX_DEPTH: usize = 4;
/// Objects that describe another page than the next, or one of the rows' properties.
const OTHER_OBJECTS: [&str; 6] = ["prev", "previous", "first", "sort", "facets", "_shards"];
/// What an envelope may have besides its rows and its paging, by plain name.
const ENVELOPE_FIELDS: &str = "code status success ok msg message errcode errmsg timestamp size \
    pagesize perpage limit resourcetype type object";

/// What one reply shows. Each part is absent if the reply does not say.
#[derive(Debug, Default)]
pub(super) struct Signs<'j> {
    pub list: Option<List<'j>>,
    pub total: Option<u64>,
    /// A count that may be the total, or only this page's.
    pub count: Option<u64>,
    pub pages: Option<u64>,
    pub number: Option<u64>,
    pub has_more: Option<bool>,
    pub next_link: Option<String>,
    /// The next page's cursor or number.
    pub next: Option<Value>,
    /// A cursor that may be only an echo of the one that was sent.
    pub cursor: Option<Value>,
    /// The reply has a place for the next page, and it is empty.
    pub next_is_empty: bool,
    /// `total` comes from a name that only a count has, such as `totalElements`.
    pub total_is_a_count: bool,
    /// `total` comes from a header.
    pub total_is_a_header: bool,
    /// The reply has values that no page's envelope would, so it may be one record with a list.
    pub has_other_fields: bool,
}

#[derive(Clone, Debug)]
pub(super) struct List<'j> {
    pub path: Vec<String>,
    pub json: &'j str,
}

impl<'j> Signs<'j> {
    /// `expected` is where the list should be, if that is known.
    pub fn read(json: &'j str, head: &Reply, expected: Option<&[String]>) -> Self {
        let mut signs = Self::default();
        let mut lists = Vec::new();
        signs.read_value(json, &mut Vec::new(), &mut lists);
        signs.list = choose_list(lists, expected);
        signs.read_headers(head);
        signs
    }

    fn read_headers(&mut self, head: &Reply) {
        if let Some(total) = total_in_headers(head) {
            self.total = Some(total);
            self.total_is_a_count = true;
            self.total_is_a_header = true;
        }
        for name in head.headers.keys() {
            if names_a_cursor(&plain_name(name.as_str()))
                && let Some(cursor) = head.header(name.as_str())
            {
                self.read_next(cursor.into());
            }
        }
        if let Some(next) = link::in_header(head, "next") {
            self.next_link = Some(next);
        } else if link::in_header(head, "prev").is_some()
            || link::in_header(head, "first").is_some()
        {
            self.next_is_empty = true;
        }
    }

    fn read_value(&mut self, json: &'j str, path: &mut Vec<String>, lists: &mut Vec<List<'j>>) {
        let is_a_list_of_links = path
            .last()
            .is_some_and(|name| name == "link" || name == "links");
        if json.starts_with('[') && is_a_list_of_links && self.read_links(json) {
            return;
        }
        if json.starts_with('[') {
            let path = path.clone();
            lists.push(List { path, json });
        } else if !json.starts_with('{') {
            self.read_scalar(path, json);
        } else if path.len() < MAX_DEPTH {
            let fields: IndexMap<String, &RawValue> =
                serde_json::from_str(json).unwrap_or_default();
            // A field beside the rows says more than one of the same name further in.
            let (objects, others): (Vec<_>, Vec<_>) = fields
                .into_iter()
                .partition(|(_, field)| field.get().starts_with('{'));
            for (name, field) in others.into_iter().chain(objects) {
                if !OTHER_OBJECTS.contains(&name.as_str()) {
                    path.push(name);
                    self.read_value(field.get(), path, lists);
                    path.pop();
                }
            }
        }
    }

    /// Reads `[{"rel": "next", "href": …}]`, as NetSuite and FHIR have it. Says whether it was that.
    fn read_links(&mut self, json: &str) -> bool {
        let links: Vec<Value> = serde_json::from_str(json).unwrap_or_default();
        let mut has_relations = false;
        for link in &links {
            let relation = link["rel"].as_str().or(link["relation"].as_str());
            has_relations |= relation.is_some();
            if relation == Some("next") {
                let url = link["href"].as_str().or(link["url"].as_str());
                self.next_link = url.map(str::to_owned);
            }
        }
        has_relations
    }

    fn read_scalar(&mut self, path: &[String], json: &str) {
        let kind = match path {
            // HAL's `next: {href}`, and HubSpot's `next: {after, link}`.
            [.., outer, _] if outer == "next" => Some(PageField::Next),
            // Elasticsearch's `total: {value}`.
            [.., outer, name] if outer == "total" && name == "value" => Some(PageField::Total),
            [.., name] if PageField::named(name).is_some() => PageField::named(name),
            [.., name] if names_a_cursor(&plain_name(name)) => Some(PageField::Cursor),
            _ => None,
        };
        let Some(kind) = kind else {
            let name = plain_name(path.last().map_or("", String::as_str));
            self.has_other_fields |= !ENVELOPE_FIELDS.split(' ').any(|known| known == name);
            return;
        };
        let value: Value = serde_json::from_str(json).unwrap_or_default();
        let count = whole_number(&value);
        match kind {
            // A bare `total` can be a sum of money, so a more exact name beats it.
            PageField::Total if path.last().is_some_and(|name| plain_name(name) == "total") => {
                self.total = self.total.or(count);
            }
            PageField::Total => {
                self.total = count.or(self.total);
                self.total_is_a_count |= count.is_some();
            }
            PageField::Count => self.count = self.count.or(count),
            PageField::Pages => self.pages = self.pages.or(count),
            PageField::Number => self.number = self.number.or(count),
            PageField::HasMore => self.has_more = self.has_more.or(value.as_bool()),
            PageField::IsLast => {
                self.has_more = self.has_more.or(value.as_bool().map(|last| !last))
            }
            PageField::Next => self.read_next(value),
            PageField::Cursor if value.is_string() && !is_blank(&value) => {
                self.cursor.get_or_insert(value);
            }
            PageField::Cursor | PageField::Items => {}
        }
    }

    fn read_next(&mut self, value: Value) {
        match value {
            blank if is_blank(&blank) => self.next_is_empty = true,
            Value::Bool(_) => self.has_more = Some(true),
            Value::String(link) if is_a_link(&link) => {
                self.next_link.get_or_insert(link);
            }
            other => {
                self.next.get_or_insert(other);
            }
        }
    }

    /// Whether the reply is a record that happens to have a list, such as an issue with its labels.
    pub fn are_of_one_record(&self) -> bool {
        let name = self.list.as_ref().and_then(|list| list.path.last());
        let is_named_as_rows =
            name.is_none_or(|name| PageField::named(name) == Some(PageField::Items));
        let speaks_of_pages = self.total.is_some()
            || self.has_more.is_some()
            || self.next_link.is_some()
            || self.next_is_empty;
        self.has_other_fields && !is_named_as_rows && !speaks_of_pages
    }

    /// How many rows all the pages have. Servers that skip the count give 0 or -1.
    pub fn total_for(&self, rows: usize) -> Option<u64> {
        let rows = rows as u64;
        let has_links = self.next_link.is_some() || self.next_is_empty;
        let count = self.count.filter(|count| *count > rows || has_links);
        self.total.or(count).filter(|total| *total >= rows)
    }
}

/// A cheap test that spares most replies from being read: whether one may say outright that it
/// has a further page.
pub(super) fn may_announce_more(json: &str, head: &Reply) -> bool {
    let mut names = head.headers.keys().map(|name| plain_name(name.as_str()));
    if names.any(|name| name == "link" || names_a_cursor(&name)) || total_in_headers(head).is_some()
    {
        return true;
    }
    let holds = |part: &str| memchr::memmem::find(json.as_bytes(), part.as_bytes()).is_some();
    json.starts_with('{')
        && ["next", "Next", "more\"", "More\"", "otal"]
            .into_iter()
            .any(holds)
}

/// Whether a plain name, of a field or a header, is that of a cursor which leads forward.
fn names_a_cursor(name: &str) -> bool {
    let holds_any = |parts: &[&str]| parts.iter().any(|part| name.contains(part));
    holds_any(&["cursor", "continuation", "nexttoken", "nextpagetoken"])
        && !holds_any(&["prev", "before", "start", "first"])
}

fn total_in_headers(head: &Reply) -> Option<u64> {
    for name in TOTAL_HEADERS {
        if let Some(total) = head.header(name) {
            return total.parse().ok();
        }
    }
    // PostgREST and others count rows as HTTP counts bytes: `0-24/3573`.
    let range = head.header("content-range")?;
    let (_, total) = range
        .rsplit_once('/')
        .filter(|_| !range.starts_with("bytes"))?;
    total.parse().ok()
}

/// The list where one was expected, or else the one with a usual name, or else the longest.
fn choose_list<'j>(lists: Vec<List<'j>>, expected: Option<&[String]>) -> Option<List<'j>> {
    if lists.len() < 2 {
        return lists.into_iter().next();
    }
    let rank = |list: &List<'_>| {
        let kind = list.path.last().and_then(|name| PageField::named(name));
        let is_expected = Some(list.path.as_slice()) == expected;
        let rows = items_of(list.json).unwrap_or_default();
        let holds_records = rows.first().is_some_and(|row| row.starts_with('{'));
        (
            is_expected,
            kind == Some(PageField::Items),
            holds_records,
            rows.len(),
        )
    };
    lists.into_iter().max_by_key(rank)
}

pub(super) fn whole_number(value: &Value) -> Option<u64> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => other.as_u64(),
    }
}

/// The ways in which APIs say "no next page".
fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null | Value::Bool(false) => true,
        Value::String(text) => ["", "0", "-1"].contains(&text.as_str()),
        Value::Number(number) => ["0", "-1"].contains(&number.as_str()),
        _ => false,
    }
}

/// A base64 cursor can start with a slash, but never holds a `?`.
fn is_a_link(text: &str) -> bool {
    text.starts_with("http://")
        || text.starts_with("https://")
        || text.contains('?')
        || (text.starts_with('/') && text.matches('/').count() > 2 && !text.ends_with('='))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Signs<'_> {
        Signs::read(json, &Reply::default(), None)
    }

    #[test]
    fn rows_are_found_inside_an_envelope_and_beside_other_lists() {
        let signs = read(
            r#"{"code":0,"data":{"orders":[{"column":"created_at"}],"records":[1],"total":"7","current":1,"pages":7}}"#,
        );
        assert_eq!(signs.list.as_ref().unwrap().path, ["data", "records"]);
        assert_eq!(
            (signs.total_for(1), signs.number, signs.pages),
            (Some(7), Some(1), Some(7))
        );
    }

    #[test]
    fn a_count_of_this_page_alone_is_no_total() {
        assert_eq!(read(r#"{"count":2,"users":[1,2]}"#).total_for(2), None);
        assert_eq!(
            read(r#"{"count":2,"next":null,"results":[1,2]}"#).total_for(2),
            Some(2)
        );
    }

    #[test]
    fn a_next_page_is_a_link_or_a_cursor() {
        let hal = read(r#"{"_links":{"prev":{"href":"/x?p=1"},"next":{"href":"/x?p=3"}}}"#);
        assert_eq!(hal.next_link.unwrap(), "/x?p=3");
        let slack = read(r#"{"members":[],"response_metadata":{"next_cursor":"dXNlcg=="}}"#);
        assert_eq!(slack.next.unwrap(), "dXNlcg==");
        assert!(read(r#"{"value":[],"@odata.nextLink":null}"#).next_is_empty);
    }
}
