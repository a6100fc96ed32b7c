//! The fields that a tool asks for when nobody wrote it a document.
//!
//! A record comes whole, with its own parts (an address, a price, its lines). Another record that
//! it points at comes as an id and a name, which is enough to fetch it with the next call.

use std::{collections::HashMap, rc::Rc, sync::LazyLock};

use apollo_compiler::{
    Name,
    ast::FieldDefinition,
    name,
    schema::{ExtendedType, Implementers},
};
use indexmap::IndexMap;
use regex::Regex;
use tenon_bundle::{Field, Shape, ShapeId};

use super::{Source, types::Types};
use crate::prose::fixed_regex;

const MAX_SCALARS: usize = 120;
/// Scalars of an object that is not the subject of the call.
const MAX_NESTED_SCALARS: usize = 12;
/// An interface or a union with more types than this is not told apart.
const MAX_POSSIBLE_TYPES: usize = 16;

const NAMING_FIELDS: [&str; 11] = [
    "id", "name", "title", "login", "username", "slug", "code", "number", "key", "sku", "message",
];
/// A list that takes one of these may be long.
const LIMITING_ARGUMENTS: [&str; 5] = ["first", "last", "limit", "take", "pagination"];

/// How much of an object is selected. Each level's objects are at a later one, which bounds the depth.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Hash)]
pub enum Level {
    /// A mutation's payload or a page of results: the objects inside it are the subject.
    Wrapper,
    Record,
    Part,
    /// A value with no id, such as a price, this many levels below a part.
    Detail(u8),
    Reference,
}

impl Level {
    /// The most fields, nested ones included. Servers price a query by its size.
    fn room(self) -> usize {
        match self {
            Self::Wrapper => 200,
            Self::Record => 160,
            Self::Part => 48,
            Self::Detail(_) | Self::Reference => 24,
        }
    }
}

pub struct Selection {
    /// ` { id name }`, or nothing for a scalar.
    pub text: String,
    pub shape: ShapeId,
    /// Its fields, `__typename` aside.
    size: usize,
}

/// A Relay connection, by the fields that hold its items and its total.
pub struct Connection<'s> {
    edges: Option<&'s FieldDefinition>,
    items: &'s FieldDefinition,
    pub has_total: bool,
}

impl Connection<'_> {
    /// JMESPath to the items.
    pub fn items(&self) -> &'static str {
        if self.edges.is_some() {
            "edges[].node"
        } else {
            "nodes"
        }
    }
}

/// A selection while it is put together.
#[derive(Default)]
struct Draft {
    text: String,
    /// Each key of the reply, with the field and selection that it stands for.
    fields: IndexMap<String, (Field, String)>,
    size: usize,
}

type Pick<'s> = (&'s FieldDefinition, Rc<Selection>);

pub struct Selections<'s> {
    source: Source<'s>,
    implementers: apollo_compiler::collections::HashMap<Name, Implementers>,
    known: HashMap<(&'s Name, Level), Rc<Selection>>,
}

impl<'s> Selections<'s> {
    pub fn new(source: Source<'s>) -> Self {
        Self {
            source,
            implementers: source.schema.implementers_map(),
            known: HashMap::new(),
        }
    }

    /// The selection for what a root field returns.
    pub fn of_result(&mut self, name: &'s Name, types: &mut Types<'s>) -> Rc<Selection> {
        match self.connection(name) {
            Some(connection) => self.of_connection(name, &connection, types),
            None => self.of(
                name,
                if self.has_id(name) {
                    Level::Record
                } else {
                    Level::Wrapper
                },
                types,
            ),
        }
    }

    pub fn connection(&self, name: &str) -> Option<Connection<'s>> {
        let field = |owner: &str, name| {
            self.source
                .field(owner, name)
                .filter(|field| needs_nothing(field))
        };
        let page = field(name, "pageInfo")?.ty.inner_named_type();
        field(page, "hasNextPage").and(field(page, "endCursor"))?;
        let edges = field(name, "edges").filter(|_| field(name, "nodes").is_none());
        let items = match edges {
            Some(edges) => field(edges.ty.inner_named_type(), "node")?,
            None => field(name, "nodes")?,
        };
        let has_total = field(name, "totalCount").is_some_and(|total| self.is_leaf(total));
        Some(Connection {
            edges,
            items,
            has_total,
        })
    }

    fn of_connection(
        &mut self,
        name: &str,
        connection: &Connection<'s>,
        types: &mut Types<'s>,
    ) -> Rc<Selection> {
        let mut items = (
            connection.items,
            self.of(type_of(connection.items), Level::Record, types),
        );
        if let Some(edges) = connection.edges {
            items = (edges, Draft::of([items], types).finish(types));
        }
        let mut picks = self.leaves(name, Level::Record, types);
        picks.push(items);
        if let Some(page) = self.source.field(name, "pageInfo") {
            let mut cursors = self.leaves(type_of(page), Level::Record, types);
            cursors.retain(|(field, _)| matches!(field.name.as_str(), "hasNextPage" | "endCursor"));
            picks.push((page, Draft::of(cursors, types).finish(types)));
        }
        Draft::of(picks, types).finish(types)
    }

    fn of(&mut self, name: &'s Name, level: Level, types: &mut Types<'s>) -> Rc<Selection> {
        if let Some(known) = self.known.get(&(name, level)) {
            return known.clone();
        }
        let selection = match self.source.schema.types.get(name) {
            Some(ExtendedType::Object(_)) => {
                Draft::of(self.picks(name, level, types), types).finish(types)
            }
            Some(ExtendedType::Interface(_) | ExtendedType::Union(_)) => {
                self.of_abstract(name, level, types)
            }
            _ => Rc::new(Selection {
                text: String::new(),
                shape: types.graph.named(name.clone()),
                size: 0,
            }),
        };
        self.known.insert((name, level), selection.clone());
        selection
    }

    /// The shared fields, and a fragment for each possible type at the richest level that fits.
    fn of_abstract(
        &mut self,
        name: &'s Name,
        level: Level,
        types: &mut Types<'s>,
    ) -> Rc<Selection> {
        let mut draft = Draft::default();
        draft.add_typename(types);
        self.picks(name, level, types)
            .into_iter()
            .for_each(|pick| draft.add(pick, None, types));
        let (source, possible) = (self.source, self.possible_types(name));
        let shared_fields_will_do = level >= Level::Part && source.fields_of(name).next().is_some();
        if possible.len() > MAX_POSSIBLE_TYPES || shared_fields_will_do {
            return draft.finish(types);
        }
        let room = level.room();
        for level in [Level::Wrapper, Level::Record, Level::Part, Level::Reference]
            .into_iter()
            .filter(|poorer| *poorer >= level)
        {
            let own_picks = |member: &&'s Name| {
                let is_record = level == Level::Wrapper && self.has_id(member);
                let mut picks =
                    self.picks(member, if is_record { Level::Record } else { level }, types);
                picks.retain(|(field, _)| source.field(name, &field.name).is_none());
                (*member, picks)
            };
            let fragments: Vec<_> = possible.iter().map(own_picks).collect();
            if draft.size
                + fragments
                    .iter()
                    .map(|(_, picks)| size(picks))
                    .sum::<usize>()
                <= room
            {
                fragments
                    .into_iter()
                    .for_each(|(member, picks)| draft.add_fragment(member, picks, types));
                break;
            }
        }
        draft.finish(types)
    }

    fn possible_types(&self, name: &str) -> Vec<&'s Name> {
        let schema = self.source.schema;
        let members = schema
            .get_union(name)
            .into_iter()
            .flat_map(|union| &union.members);
        let implementers = self
            .implementers
            .get(name)
            .into_iter()
            .flat_map(|all| &all.objects);
        let names = members.map(|member| &member.name).chain(implementers);
        names
            .filter_map(|name| Some(&schema.get_object(name)?.name))
            .collect()
    }

    /// The scalars of a type, then as many of its objects as fit.
    fn picks(&mut self, owner: &str, level: Level, types: &mut Types<'s>) -> Vec<Pick<'s>> {
        let mut picks = self.leaves(owner, level, types);
        let mut used = picks.len();
        let objects = self
            .offered(owner)
            .filter(|field| !self.is_leaf(field) && !self.may_be_huge(field));
        let mut objects: Vec<_> = objects.collect();
        // A payload's list of errors must never lose its room to the record.
        objects.sort_by_key(|field| !field.name.to_lowercase().ends_with("errors"));
        for field in objects {
            let is_record = self.has_id(type_of(field));
            let levels: &[Level] = match level {
                Level::Wrapper => &[Level::Record, Level::Part, Level::Reference],
                Level::Record if field.name == "node" => &[Level::Part],
                Level::Record | Level::Part if is_record && !field.ty.is_list() => {
                    &[Level::Reference]
                }
                Level::Record => &[Level::Part, Level::Reference],
                Level::Part if !is_record => &[Level::Detail(0)],
                Level::Detail(depth @ 0..2) if !is_record => &[Level::Detail(depth + 1)],
                _ => &[],
            };
            let mut candidates = levels
                .iter()
                .map(|level| self.of(type_of(field), *level, types));
            if let Some(fitting) =
                candidates.find(|inner| inner.size > 0 && used + inner.size < level.room())
            {
                used += fitting.size + 1;
                picks.push((field, fitting));
            }
        }
        picks
    }

    fn leaves(&mut self, owner: &str, level: Level, types: &mut Types<'s>) -> Vec<Pick<'s>> {
        let mut leaves: Vec<_> = self
            .offered(owner)
            .filter(|field| self.is_leaf(field))
            .collect();
        leaves.sort_by_key(|field| !NAMING_FIELDS.contains(&field.name.as_str()));
        let naming = leaves.partition_point(|field| NAMING_FIELDS.contains(&field.name.as_str()));
        leaves.truncate(match level {
            Level::Wrapper | Level::Record => MAX_SCALARS,
            Level::Part | Level::Detail(_) => MAX_NESTED_SCALARS,
            Level::Reference => naming.max(1),
        });
        leaves
            .into_iter()
            .map(|field| (field, self.of(type_of(field), level, types)))
            .collect()
    }

    fn offered(&self, owner: &str) -> impl Iterator<Item = &'s FieldDefinition> + use<'s> {
        let source = self.source;
        source.fields_of(owner).filter(move |field| {
            needs_nothing(field)
                && !field.directives.has("deprecated")
                && !may_sink_its_parent(field)
                && source.defines(type_of(field))
        })
    }

    /// A page of a list, or the query root that Relay payloads offer: each needs a call of its own.
    fn may_be_huge(&self, field: &FieldDefinition) -> bool {
        self.source.field(type_of(field), "pageInfo").is_some()
            || field
                .arguments
                .iter()
                .any(|argument| LIMITING_ARGUMENTS.contains(&argument.name.as_str()))
            || self
                .source
                .schema
                .schema_definition
                .iter_root_operations()
                .any(|(_, root)| root.name == *type_of(field))
    }

    fn is_leaf(&self, field: &FieldDefinition) -> bool {
        self.source
            .schema
            .types
            .get(type_of(field))
            .is_some_and(ExtendedType::is_leaf)
    }

    fn has_id(&self, name: &str) -> bool {
        ["id", "nodeId", "_id"]
            .iter()
            .any(|id| self.source.field(name, id).is_some())
    }
}

impl Draft {
    fn of<'s>(picks: impl IntoIterator<Item = Pick<'s>>, types: &mut Types<'s>) -> Self {
        let mut draft = Self::default();
        picks
            .into_iter()
            .for_each(|pick| draft.add(pick, None, types));
        draft
    }

    fn add(&mut self, (field, inner): Pick<'_>, member: Option<&Name>, types: &mut Types<'_>) {
        let (mut key, meaning) = (
            field.name.to_string(),
            format!("{}{}", field.ty, inner.text),
        );
        // Fragments may share a key only where it has one type (GraphQL, section 5.3.2).
        while self
            .fields
            .get(&key)
            .is_some_and(|(_, other)| *other != meaning)
        {
            key = format!("{key}_{}", member.map_or("", Name::as_str));
        }
        let alias = if key == field.name.as_str() {
            String::new()
        } else {
            format!("{key}: ")
        };
        self.text += &format!(" {alias}{}{}", field.name, inner.text);
        self.size += inner.size + 1;
        self.fields
            .entry(key)
            .or_insert_with_key(|key| (types.selected(key, field, inner.shape), meaning));
    }

    fn add_fragment(&mut self, member: &Name, picks: Vec<Pick<'_>>, types: &mut Types<'_>) {
        if !picks.is_empty() {
            self.text += &format!(" ... on {member} {{");
            picks
                .into_iter()
                .for_each(|pick| self.add(pick, Some(member), types));
            self.text += " }";
        }
    }

    fn add_typename(&mut self, types: &mut Types<'_>) {
        let name = "__typename".to_owned();
        let field = Field {
            name: name.clone(),
            shape: types.graph.named(name!("String")),
            required: false,
        };
        self.text += " __typename";
        self.fields.insert(name, (field, String::new()));
    }

    fn finish(mut self, types: &mut Types<'_>) -> Rc<Selection> {
        // A selection may not be empty.
        if self.fields.is_empty() {
            self.add_typename(types);
        }
        let shape = types.graph.add(Shape::object(
            self.fields.into_values().map(|(field, _)| field).collect(),
        ));
        Rc::new(Selection {
            text: format!(" {{{} }}", self.text),
            shape,
            size: self.size,
        })
    }
}

pub fn type_of(field: &FieldDefinition) -> &Name {
    field.ty.inner_named_type()
}

fn needs_nothing(field: &FieldDefinition) -> bool {
    !field
        .arguments
        .iter()
        .any(|argument| argument.is_required())
}

/// A refused field that cannot be null takes its whole object with it.
fn may_sink_its_parent(field: &FieldDefinition) -> bool {
    static GUARDED: LazyLock<Regex> =
        LazyLock::new(|| fixed_regex(r"(?i-u)\brequires? [a-z_`, ]{0,40}(?:permission|scope)"));
    field.ty.is_non_null()
        && field
            .description
            .as_ref()
            .is_some_and(|words| GUARDED.is_match(words))
}

fn size(picks: &[Pick<'_>]) -> usize {
    picks.iter().map(|(_, inner)| inner.size + 1).sum()
}
