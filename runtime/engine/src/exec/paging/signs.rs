//! What a reply says about further pages, by the names that APIs give such things.

use serde_json::{Map, Value};
use tenon_bundle::{
    PageArgument, PageField, ReplyHead,
    text::{folded, is_among, mentions},
};

use super::link;
use crate::answer::{Head, json::fields_of, outcome::is_of_the_envelope};

/// How far into envelopes to look.
const MAX_DEPTH: usize = 4;
/// Objects that describe another page than the next, or a property of the rows.
const OTHER_OBJECTS: &str = "prev previous first last self sort facets shards aggregations";
const ADMISSIONS: &str = "timedout incomplete incompleteresults incompletesearch partial ispartial \
    partialresults unreachable limitreached";
/// Parts of the names of fields that repeat the request, or describe the reply itself.
const ECHOES: &str = "size limit perpage prev first start from offset sort order empty paged time date \
    etag kind object context schema self href path url resourcetype numberofelements incomplete sync delta";

/// The API's count of the rows in all pages.
#[derive(Clone, Copy)]
pub(super) struct Total {
    pub count: u64,
    /// Its name is one that only a count of rows has. A bare `total` may count pages, or money.
    pub is_exact: bool,
}

/// What a reply gives for the page after it.
#[derive(Clone, Default, PartialEq)]
pub(super) enum Lead {
    #[default]
    Unsaid,
    /// It has a place for that, and the place is empty.
    Blank,
    /// A cursor that may be only an echo of the one that was sent.
    Cursor(Value),
    /// The next page's cursor or number.
    Token(Value),
    Link(String),
}

impl Lead {
    pub fn of(value: Value) -> Self {
        match value {
            Value::Null | Value::Bool(false) => Self::Blank,
            Value::Number(number) if ["0", "-1"].contains(&number.as_str()) => Self::Blank,
            Value::String(text) if ["", "0", "-1"].contains(&text.as_str()) => Self::Blank,
            Value::String(text) if link::is_one(&text) => Self::Link(text),
            other => Self::Token(other),
        }
    }

    /// Of several in one reply, the one that says the most is taken.
    fn rank(&self) -> u8 {
        match self {
            Self::Unsaid => 0,
            Self::Cursor(_) => 1,
            Self::Blank => 2,
            Self::Token(_) => 3,
            Self::Link(_) => 4,
        }
    }
}

/// Each part is absent if the reply does not say.
#[derive(Default)]
pub(super) struct Signs {
    pub total: Option<Total>,
    pub pages: Option<u64>,
    pub number: Option<u64>,
    /// How many rows a page has at most.
    pub size: Option<u64>,
    /// The field in which the API admits that it left rows out.
    pub admission: Option<String>,
    pub has_more: Option<bool>,
    pub lead: Lead,
    /// The path of the field that `lead` is from.
    pub lead_field: String,
    /// The values that no known envelope has, by their paths. One may be a sign under a new name.
    pub strangers: Vec<(String, Value)>,
}

/// A list in a reply.
pub(super) struct List<'j> {
    pub path: Vec<String>,
    pub json: &'j str,
}

/// A reply's signs and its lists.
#[derive(Default)]
pub(super) struct Envelope<'j> {
    pub signs: Signs,
    pub lists: Vec<List<'j>>,
    /// A count that may be the total, or only this page's.
    count: Option<u64>,
}

impl<'j> Envelope<'j> {
    pub fn read(json: &'j str, head: &Head) -> Self {
        let mut envelope = Self::default();
        envelope.read_value(json, &mut Vec::new());
        envelope.read_headers(head);
        let count = envelope.count.map(|count| Total {
            count,
            is_exact: false,
        });
        envelope.signs.total = envelope.signs.total.or(count);
        envelope
    }

    fn read_headers(&mut self, head: &Head) {
        for (name, value) in &head.headers {
            let name = name.trim_start_matches("x-");
            let name = name
                .trim_start_matches("wp-")
                .trim_start_matches("pagination-");
            match PageField::named(name) {
                // .NET APIs put their whole envelope there.
                None if name == "pagination" => {
                    let fields: Map<String, Value> =
                        serde_json::from_str(value).unwrap_or_default();
                    for (name, field) in fields {
                        self.read_scalar(&[name], field);
                    }
                }
                Some(PageField::Total) => self.read_total(value.parse().ok(), true),
                // The rest have names that any header might have.
                Some(
                    PageField::Pages | PageField::HasMore | PageField::Next | PageField::Cursor,
                ) => {
                    self.read_scalar(&[name.to_owned()], value.as_str().into());
                }
                _ => {}
            }
        }
        // PostgREST and others count rows as HTTP counts bytes: `0-24/3573`.
        if let Some(range) = head.header("content-range")
            && let Some((_, total)) = range
                .rsplit_once('/')
                .filter(|_| !range.starts_with("bytes"))
        {
            self.read_total(total.parse().ok(), true);
        }
        if let Some(next) = link::in_header(head, "next") {
            self.signs.lead = Lead::Link(next);
        } else if link::in_header(head, "prev").is_some() {
            self.read_lead(&[], Lead::Blank);
        }
    }

    fn read_value(&mut self, json: &'j str, path: &mut Vec<String>) {
        let name = folded(path.last().map_or("", String::as_str));
        let is_a_key = PageField::named(&name) == Some(PageField::Next) && name.ends_with("key");
        // Elasticsearch stops counting, and giving pages, at a total that it calls "at least".
        let is_a_capped_count = name == "relation" && json == "\"gte\"";
        if is_a_capped_count
            || (is_among(ADMISSIONS, &name) && (json == "true" || json.starts_with("[\"")))
        {
            self.signs.admission = Some(path.join("."));
        }
        if json.starts_with('[') {
            if !(matches!(name.as_str(), "link" | "links") && self.read_links(json)) {
                self.lists.push(List {
                    path: path.clone(),
                    json,
                });
            }
        } else if !json.starts_with('{') || is_a_key {
            self.read_scalar(path, serde_json::from_str(json).unwrap_or_default());
        } else if path.len() < MAX_DEPTH && !is_among(OTHER_OBJECTS, &name) {
            // A field beside the rows says more than one of the same name further in.
            let (objects, others): (Vec<_>, Vec<_>) =
                fields_of(json).partition(|(_, field)| field.starts_with('{'));
            for (name, field) in others.into_iter().chain(objects) {
                path.push(name.into_owned());
                self.read_value(field, path);
                path.pop();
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
            if relation == Some("next")
                && let Some(url) = link["href"].as_str().or(link["url"].as_str())
            {
                self.signs.lead = Lead::Link(url.to_owned());
            }
        }
        has_relations
    }

    fn read_scalar(&mut self, path: &[String], value: Value) {
        let name = folded(path.last().map_or("", String::as_str));
        let outer = path.iter().nth_back(1).map(|outer| folded(outer));
        let kind = match (outer.as_deref(), name.as_str()) {
            // HAL's `next: {href}`, and HubSpot's `next: {after, link}`.
            (Some("next" | "nextpage"), _) if value.is_boolean() => return,
            (Some("next" | "nextpage"), "href" | "url" | "uri") if value.is_string() => {
                return self.read_lead(
                    path,
                    Lead::Link(value.as_str().unwrap_or_default().to_owned()),
                );
            }
            (Some("next" | "nextpage"), _) => Some(PageField::Next),
            // Elasticsearch's `total: {value}`.
            (Some("total"), "value") => Some(PageField::Total),
            _ => PageField::named(&name),
        };
        let count = whole_number(&value);
        let signs = &mut self.signs;
        match (kind, flag(&value)) {
            (Some(PageField::Total), _) => {
                self.read_total(count, !matches!(name.as_str(), "total" | "value"))
            }
            // jqGrid counts its rows in `records`, and its pages in `total`.
            (Some(PageField::Items), _) if name == "records" => self.read_total(count, true),
            (Some(PageField::Count), _) => self.count = self.count.or(count),
            (Some(PageField::Pages), _) if count.is_some() => signs.pages = signs.pages.or(count),
            (Some(PageField::Number), _) => signs.number = signs.number.or(count),
            (Some(PageField::HasMore), Some(more)) => {
                signs.has_more = signs.has_more.or(Some(more))
            }
            (Some(PageField::IsLast | PageField::Pages), Some(last)) if !value.is_number() => {
                signs.has_more = signs.has_more.or(Some(!last));
            }
            (Some(PageField::Next), Some(more)) if value.is_boolean() => {
                signs.has_more = signs.has_more.or(Some(more))
            }
            (Some(PageField::Next | PageField::HasMore), _) => {
                self.read_lead(path, Lead::of(value))
            }
            (Some(PageField::Cursor), _) => match Lead::of(value) {
                Lead::Token(cursor) => self.read_lead(path, Lead::Cursor(cursor)),
                link @ Lead::Link(_) => self.read_lead(path, link),
                _ => {}
            },
            _ if count.is_some() && PageArgument::named(&name) == Some(PageArgument::Size) => {
                signs.size = count
            }
            _ if value.is_null() || is_of_the_envelope(&name) => {}
            _ if name == "to" || mentions(&name, ECHOES) => {}
            _ => signs.strangers.push((path.join("."), value)),
        }
    }

    fn read_total(&mut self, count: Option<u64>, is_exact: bool) {
        if let Some(count) = count
            && self
                .signs
                .total
                .is_none_or(|known| is_exact && !known.is_exact)
        {
            self.signs.total = Some(Total { count, is_exact });
        }
    }

    fn read_lead(&mut self, path: &[String], lead: Lead) {
        if lead.rank() > self.signs.lead.rank() {
            self.signs.lead = lead;
            self.signs.lead_field = path.join(".");
        }
    }
}

pub(super) fn whole_number(value: &Value) -> Option<u64> {
    match value {
        Value::String(text) => text.parse().ok(),
        other => other.as_u64(),
    }
}

/// Yes or no, however it is written. A count of what is left is a yes unless it is zero.
fn flag(value: &Value) -> Option<bool> {
    match value {
        Value::Bool(flag) => Some(*flag),
        Value::String(text) if ["true", "y", "yes"].contains(&text.to_lowercase().as_str()) => {
            Some(true)
        }
        Value::String(text) if ["false", "n", "no"].contains(&text.to_lowercase().as_str()) => {
            Some(false)
        }
        other => whole_number(other).map(|count| count > 0),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(json: &str) -> Signs {
        Envelope::read(json, &Head::default()).signs
    }

    #[test]
    fn a_name_that_only_a_count_has_beats_a_bare_total() {
        let grid = read(r#"{"total":20,"records":200,"rows":[]}"#);
        assert_eq!(grid.total.unwrap().count, 200);
        let nested = read(r#"{"code":0,"data":{"list":[1],"total":"7","pages":7}}"#);
        assert_eq!((nested.total.unwrap().count, nested.pages), (7, Some(7)));
    }

    #[test]
    fn a_next_page_is_a_link_or_a_cursor() {
        let hal = read(r#"{"_links":{"prev":{"href":"/x?p=1"},"next":{"href":"/x?p=3"}}}"#);
        assert!(hal.lead == Lead::Link("/x?p=3".to_owned()));
        let slack = read(r#"{"members":[],"response_metadata":{"next_cursor":"dXNlcg=="}}"#);
        assert!(slack.lead == Lead::Token("dXNlcg==".into()));
        assert!(read(r#"{"value":[],"@odata.nextLink":null}"#).lead == Lead::Blank);
        assert!(read(r#"{"items":[],"nextSyncToken":"abc"}"#).lead == Lead::Unsaid);
    }
}
