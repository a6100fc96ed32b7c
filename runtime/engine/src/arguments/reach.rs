//! Which writes can reach more records than one, and which of their values hold them back.
//!
//! The method tells for a DELETE, a PUT and a PATCH. A POST may as well create or search, so it
//! goes by the words of its route, of its remote method or of its mutation.

use serde_json::Value;
use tenon_bundle::{
    Effect, Location, Plan, Request, Step, Target, route,
    text::{folded, is_among, words_of},
};

/// Names that pick the records to act on, and are never a record's own data.
const SELECTIONS: &str = "filter filters where selector criteria condition conditions";
const NARROWING_ENDINGS: [&str; 5] = ["id", "ids", "filter", "selector", "version"];
/// A name with one of these words narrows a write, where it is not data to store.
const NARROWING: &str = "older newer before after since until from to than min max age date days \
    prefix pattern match matching like contains only except exclude keep where q query search \
    status state type kind category tag tags label labels";

const CREATING: &str = "create add insert new import upload register save upsert";
const READING: &str = "get list search find query count fetch lookup read export preview check";
const UPDATING: &str = "update edit modify patch set change replace assign reassign";
const ACTING: &str = "cancel close archive approve reject confirm complete expire disable enable \
    activate deactivate suspend revoke reset mark move publish unpublish release retry restore \
    lock unlock refund reverse stop terminate delete remove void storno annul";
const MANY: &str = "bulk batch mass all many multiple";
/// A variable that has such a name, or follows one, picks a set of records.
const CONTAINERS: &str = "collection collections table tables index indexes indices entity \
    entities model resource queue queues";

/// What a write does with its body.
#[derive(Clone, Copy, PartialEq)]
enum BodyUse {
    /// It is the data to store.
    Stores,
    /// Its top level may have filters beside the data.
    Mixes,
    /// All of it says what to destroy.
    Selects,
}

/// A write whose reach depends on its optional values.
#[derive(Clone, Copy)]
pub(super) struct WideWrite {
    /// It is for one record, so most of its parameters only say how to act on that.
    is_on_a_record: bool,
    body: BodyUse,
    /// A PUT of a part of one record, such as `/issues/{id}/labels`.
    pub replaces_a_part: bool,
    /// The call names its records by their ids, so its other values are not what picks them.
    is_pinned: bool,
}

impl WideWrite {
    pub fn of(step: &Step) -> Option<Self> {
        if step.effect == Effect::Read {
            return None;
        }
        let request = step.request.as_http();
        let words = words_of(&action_of(step, &request.path));
        let says = |list: &str| words.iter().any(|word| is_among(list, word));
        let destroys = step.effect == Effect::Destructive || request.method == "DELETE";
        // To change a table is to change one thing, but to delete from it is not.
        let is_on_a_record = ending_in_a_key(&request.path)
            .is_some_and(|segments| !(destroys && names_a_container(&segments)));
        let write = |body, is_on_a_record| Self {
            is_on_a_record,
            body,
            replaces_a_part: request.method == "PUT"
                && request.path.contains('{')
                && !destroys
                && !says(MANY),
            is_pinned: false,
        };
        if is_among("PUT PATCH MERGE", &request.method) {
            return (destroys || !is_on_a_record).then(|| write(BodyUse::Stores, is_on_a_record));
        }
        if destroys {
            return Some(write(BodyUse::Selects, is_on_a_record));
        }
        let is_a_mutation = matches!(step.request, Request::Graphql(_));
        if is_on_a_record || says(CREATING) || (says(READING) && !says(UPDATING) && !is_a_mutation)
        {
            return None;
        }
        // By itself, a `batch` is as often a lot of goods, or several records to create.
        let acts_on_many = says("bulk mass") || (says(MANY) && says(UPDATING));
        if acts_on_many || (says(ACTING) && !says(UPDATING)) {
            return Some(write(BodyUse::Mixes, false));
        }
        // `POST /user/update` has its data in the query as often as in the body.
        (says(UPDATING) || says(MANY) || is_a_mutation).then(|| write(BodyUse::Stores, true))
    }

    pub fn among(plan: &Plan) -> Option<Self> {
        plan.steps()
            .filter_map(Self::of)
            .min_by_key(|it| (it.is_on_a_record, !it.body_selects()))
    }

    /// The write, in a call that gives a value for each of `names`.
    pub fn given<'n>(mut self, mut names: impl Iterator<Item = &'n str>) -> Self {
        self.is_pinned = !self.body_selects() && names.any(is_an_id);
        self
    }

    pub fn body_selects(self) -> bool {
        self.body == BodyUse::Selects
    }

    /// Whether any null in its body could widen it.
    pub fn keeps_nulls(self) -> bool {
        self.body_selects() && !self.is_on_a_record
    }

    /// Whether `key`, which is `argument` or is inside it, can narrow the write. An argument with no
    /// `target` is read by an expression, which may put it anywhere.
    pub fn is_filter(self, target: Option<&Target>, argument: &str, key: &str) -> bool {
        let picks = is_a_selection(argument) || is_an_id(argument);
        let may_narrow = |name| !self.is_pinned && narrows(name);
        match target {
            Some(body) if body.is_in_body() => match self.body {
                BodyUse::Stores => picks,
                BodyUse::Mixes => picks || (key == argument && may_narrow(key)),
                BodyUse::Selects => picks || may_narrow(key),
            },
            Some(Target::Parameter(Location::Query, _)) => {
                !self.is_on_a_record || picks || may_narrow(argument)
            }
            Some(_) => false,
            None => picks || (key == argument && self.body_selects()),
        }
    }
}

/// Whether an argument or a key holds conditions, as `where` does.
pub(super) fn is_a_selection(name: &str) -> bool {
    is_among(SELECTIONS, &folded(name))
}

/// Whether `value`, under `name`, is a list of ids that has none.
pub(super) fn lists_no_ids(name: &str, value: &Value) -> bool {
    is_an_id(name) && value.as_array().is_some_and(Vec::is_empty)
}

fn is_an_id(name: &str) -> bool {
    is_among("id ids", &folded(name))
}

fn narrows(name: &str) -> bool {
    let letters = folded(name);
    is_a_selection(name)
        || NARROWING_ENDINGS.iter().any(|end| letters.ends_with(end))
        || words_of(name).iter().any(|word| is_among(NARROWING, word))
}

/// The text that says what a POST does: a route's last two segments, a method, or a root field.
fn action_of(step: &Step, path: &str) -> String {
    if let Request::Graphql(request) = &step.request {
        let (_, selection) = request.document.split_once('{').unwrap_or_default();
        let root = selection.split(['(', '{']).next();
        return root.unwrap_or_default().to_owned();
    }
    if let Some(method) = step.rpc_method() {
        return route::skeleton(method.rsplit('.').next().unwrap_or_default());
    }
    let (_, query) = path.split_once(['?', '#']).unwrap_or_default();
    let segments: Vec<_> = route::segments(path).collect();
    let ending = segments.rchunks(2).next().unwrap_or_default().join("/");
    route::skeleton(&format!("{ending}/{query}"))
}

/// The segments up to the key of `/orders/{id}` or `/orders/{id}/void`.
fn ending_in_a_key(path: &str) -> Option<Vec<&str>> {
    let mut segments: Vec<_> = route::segments(path).collect();
    segments.pop_if(|last| is_among(ACTING, &last.to_lowercase()));
    // OData writes a record's key in brackets.
    segments.last()?.ends_with(['}', ')']).then_some(segments)
}

/// As `/tables/{name}` and `/db/{tableName}` do.
fn names_a_container(segments: &[&str]) -> bool {
    let mut ending = segments.iter().rev().take(2);
    ending.any(|name| is_among(CONTAINERS, folded(name).trim_end_matches("name")))
}
