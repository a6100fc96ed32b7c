//! The fields that a tool asks for when nobody wrote it a document.
//!
//! A record comes whole, with its own parts (an address, a price, its lines). Another record that
//! it points at comes as an id and a name, which is enough to fetch it with the next call.

use std::{collections::HashMap, rc::Rc, sync::LazyLock};

use apollo_compiler::{
    Name,
    ast::FieldDefinition,
    schema::{ExtendedType, Implementers},
};
use regex::Regex;

use super::{
    SchemaSource,
    draft::{FieldSelection, Pick, SelectionDraft},
    types::GraphqlTypes,
};
use crate::prose::fixed_regex;

/// The fields that fit beside the scalars of the call's subject, however many those are.
const SPARE_ROOM: usize = 40;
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
    /// The levels at which an object inside one of this level may be selected, richest first.
    fn inner(self, field: &FieldDefinition, is_record: bool) -> Vec<Self> {
        match self {
            Self::Wrapper => vec![Self::Record, Self::Part, Self::Reference],
            Self::Record if field.name == "node" => vec![Self::Part],
            Self::Record | Self::Part if is_record && !field.ty.is_list() => vec![Self::Reference],
            Self::Record => vec![Self::Part, Self::Reference],
            Self::Part if !is_record => vec![Self::Detail(0)],
            Self::Detail(depth @ 0..2) if !is_record => vec![Self::Detail(depth + 1)],
            _ => Vec::new(),
        }
    }

    /// The most fields, nested ones included. Servers price a query by its size.
    fn room(self) -> usize {
        match self {
            Self::Wrapper => 200,
            Self::Record => 160,
            Self::Part => 48,
            Self::Detail(_) | Self::Reference => 24,
        }
    }

    /// The room, given that the call's subject takes `subject` and is never cut.
    fn room_around(self, subject: usize) -> usize {
        match self {
            Self::Wrapper | Self::Record => self.room().max(subject + SPARE_ROOM),
            _ => self.room(),
        }
    }
}

/// A Relay connection, by the fields that hold its items and its total.
pub struct RelayConnection<'s> {
    edges: Option<&'s FieldDefinition>,
    items: &'s FieldDefinition,
    pub has_total: bool,
}

impl RelayConnection<'_> {
    /// JMESPath to the items.
    pub fn items(&self) -> &'static str {
        if self.edges.is_some() {
            "edges[].node"
        } else {
            "nodes"
        }
    }
}

pub struct Selections<'s> {
    source: SchemaSource<'s>,
    implementers: apollo_compiler::collections::HashMap<Name, Implementers>,
    known: HashMap<(&'s Name, Level), Rc<FieldSelection>>,
}

impl<'s> Selections<'s> {
    pub fn new(source: SchemaSource<'s>) -> Self {
        Self {
            source,
            implementers: source.schema.implementers_map(),
            known: HashMap::new(),
        }
    }

    /// The selection for what a root field returns.
    pub fn of_result(
        &mut self,
        name: &'s Name,
        types: &mut GraphqlTypes<'s>,
    ) -> Rc<FieldSelection> {
        match self.connection(name) {
            Some(connection) => self.of_connection(name, &connection, types),
            None if self.has_id(name) => self.of(name, Level::Record, types),
            None => self.of(name, Level::Wrapper, types),
        }
    }

    /// What that selection leaves out; for a connection, of each row.
    pub fn left_out(&mut self, name: &'s Name, types: &mut GraphqlTypes<'s>) -> Vec<String> {
        let selection = match self.connection(name) {
            Some(connection) => self.of(type_of(connection.items), Level::Record, types),
            None => self.of_result(name, types),
        };
        selection.left_out.clone()
    }

    pub fn connection(&self, name: &str) -> Option<RelayConnection<'s>> {
        let page = type_of(self.free_field(name, "pageInfo")?);
        self.free_field(page, "hasNextPage")?;
        self.free_field(page, "endCursor")?;
        let total = self.free_field(name, "totalCount");
        let has_total = total.is_some_and(|total| self.is_leaf(total));
        if let Some(items) = self.free_field(name, "nodes") {
            return Some(RelayConnection {
                edges: None,
                items,
                has_total,
            });
        }
        let edges = self.free_field(name, "edges")?;
        Some(RelayConnection {
            edges: Some(edges),
            items: self.free_field(type_of(edges), "node")?,
            has_total,
        })
    }

    /// The field, if it can be selected without arguments.
    fn free_field(&self, owner: &str, name: &str) -> Option<&'s FieldDefinition> {
        let field = self.source.field(owner, name)?;
        needs_nothing(field).then_some(field)
    }

    fn of_connection(
        &mut self,
        name: &str,
        connection: &RelayConnection<'s>,
        types: &mut GraphqlTypes<'s>,
    ) -> Rc<FieldSelection> {
        let mut items = Pick {
            field: connection.items,
            inner: self.of(type_of(connection.items), Level::Record, types),
        };
        if let Some(edges) = connection.edges {
            items = Pick {
                field: edges,
                inner: FieldSelection::of(type_of(edges), Level::Wrapper, vec![items], types),
            };
        }
        let mut picks = self.leaves(name, Level::Record, types);
        picks.push(items);
        if let Some(page) = self.source.field(name, "pageInfo") {
            let mut cursors = self.leaves(type_of(page), Level::Record, types);
            cursors.retain(|pick| matches!(pick.field.name.as_str(), "hasNextPage" | "endCursor"));
            picks.push(Pick {
                field: page,
                inner: FieldSelection::of(type_of(page), Level::Part, cursors, types),
            });
        }
        FieldSelection::of(name, Level::Wrapper, picks, types)
    }

    fn of(
        &mut self,
        name: &'s Name,
        level: Level,
        types: &mut GraphqlTypes<'s>,
    ) -> Rc<FieldSelection> {
        if let Some(known) = self.known.get(&(name, level)) {
            return known.clone();
        }
        let selection = match self.source.schema.types.get(name) {
            Some(ExtendedType::Object(_)) => {
                let picks = self.picks(name, level, types);
                FieldSelection::of(name, level, picks, types)
            }
            Some(ExtendedType::Interface(_) | ExtendedType::Union(_)) => {
                self.of_abstract(name, level, types)
            }
            _ => Rc::new(FieldSelection {
                text: String::new(),
                shape: types.graph.named(name.clone()),
                size: 0,
                left_out: Vec::new(),
                level,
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
        types: &mut GraphqlTypes<'s>,
    ) -> Rc<FieldSelection> {
        let mut draft = SelectionDraft::default();
        draft.add_typename(types);
        for pick in self.picks(name, level, types) {
            draft.add(pick, None, types);
        }
        let members = self.possible_types(name);
        let shared_fields_will_do = level >= Level::Part && !self.source.fields_of(name).is_empty();
        let mut fragments = Vec::new();
        if members.len() <= MAX_POSSIBLE_TYPES && !shared_fields_will_do {
            fragments = self.fragments(name, &members, level, draft.size, types);
        }
        fragments.resize_with(members.len(), Vec::new);
        for (member, picks) in members.iter().zip(fragments) {
            draft.add_fragment(name, member, picks, types);
        }
        draft.finish(name, level, types)
    }

    /// The picks of each member, at the richest level that fits beside the `used` room.
    fn fragments(
        &mut self,
        name: &str,
        members: &[&'s Name],
        level: Level,
        used: usize,
        types: &mut GraphqlTypes<'s>,
    ) -> Vec<Vec<Pick<'s>>> {
        for poorer in [Level::Wrapper, Level::Record, Level::Part, Level::Reference] {
            if poorer < level {
                continue;
            }
            let mut fragments = Vec::new();
            for member in members {
                fragments.push(self.own_picks(member, name, poorer, types));
            }
            let sizes = fragments
                .iter()
                .map(|it| it.iter().map(Pick::size).sum::<usize>());
            let widest = sizes.clone().max().unwrap_or(0);
            if used + sizes.sum::<usize>() <= level.room_around(used + widest) {
                return fragments;
            }
        }
        Vec::new()
    }

    /// The picks of one possible type, less the fields that the abstract type has.
    fn own_picks(
        &mut self,
        member: &str,
        shared: &str,
        mut level: Level,
        types: &mut GraphqlTypes<'s>,
    ) -> Vec<Pick<'s>> {
        if level == Level::Wrapper && self.has_id(member) {
            level = Level::Record;
        }
        let mut picks = self.picks(member, level, types);
        picks.retain(|pick| self.source.field(shared, &pick.field.name).is_none());
        picks
    }

    pub fn possible_types(&self, name: &str) -> Vec<&'s Name> {
        let schema = self.source.schema;
        let mut names = Vec::new();
        if let Some(union) = schema.get_union(name) {
            names.extend(union.members.iter().map(|member| &member.name));
        }
        if let Some(implementers) = self.implementers.get(name) {
            names.extend(&implementers.objects);
        }
        let objects = names.into_iter().filter_map(|name| schema.get_object(name));
        objects.map(|object| &object.name).collect()
    }

    /// The scalars of a type, then a little of each of its objects, then more of them as far as it
    /// fits. Spending the room in the schema's order would leave nothing for the last.
    fn picks(&mut self, owner: &str, level: Level, types: &mut GraphqlTypes<'s>) -> Vec<Pick<'s>> {
        let mut picks = self.leaves(owner, level, types);
        let mut used = picks.len();
        let mut room = level.room_around(used);
        let mut objects = Vec::new();
        for (field, options) in self.objects(owner, level, types) {
            if let Some(poorest) = options.last()
                && used + poorest.size < room
            {
                used += poorest.size + 1;
                let inner = poorest.clone();
                objects.push((Pick { field, inner }, options));
            }
        }
        let richest = |options: &[Rc<FieldSelection>]| options.first().map_or(0, |it| it.size);
        let mut queue: Vec<_> = objects.iter_mut().collect();
        if level == Level::Wrapper {
            let widest = queue.iter().map(|(_, options)| richest(options)).max();
            room = level.room_around(used + widest.unwrap_or(0));
        } else {
            queue.sort_by_key(|(_, options)| richest(options));
        }
        for (pick, options) in queue {
            let others = used - pick.inner.size;
            if let Some(richer) = options.iter().find(|it| others + it.size <= room) {
                used = others + richer.size;
                pick.inner = richer.clone();
            }
        }
        picks.extend(objects.into_iter().map(|(pick, _)| pick));
        picks
    }

    /// The objects in a type, each with the ways to select it, the richest first.
    fn objects(
        &mut self,
        owner: &str,
        level: Level,
        types: &mut GraphqlTypes<'s>,
    ) -> Vec<(&'s FieldDefinition, Vec<Rc<FieldSelection>>)> {
        let mut fields = self.offered(owner);
        fields.retain(|field| !self.is_leaf(field) && !self.may_be_huge(field));
        // A payload's list of errors must never lose its room to the record.
        fields.sort_by_key(|field| !reports_errors(field));
        let mut objects = Vec::new();
        for field in fields {
            let mut options = Vec::new();
            for inner_level in level.inner(field, self.has_id(type_of(field))) {
                options.push(self.of(type_of(field), inner_level, types));
            }
            options.retain(|option| option.size > 0);
            objects.push((field, options));
        }
        objects
    }

    /// The scalars that fit the level, those that name the object first.
    fn leaves(&mut self, owner: &str, level: Level, types: &mut GraphqlTypes<'s>) -> Vec<Pick<'s>> {
        let mut leaves = self.offered(owner);
        leaves.retain(|field| self.is_leaf(field));
        let (naming, others): (Vec<_>, Vec<_>) = leaves
            .into_iter()
            .partition(|field| NAMING_FIELDS.contains(&field.name.as_str()));
        let most = match level {
            Level::Wrapper | Level::Record => usize::MAX,
            Level::Part | Level::Detail(_) => MAX_NESTED_SCALARS,
            Level::Reference => naming.len().max(1),
        };
        let mut picks = Vec::new();
        for field in naming.into_iter().chain(others).take(most) {
            let inner = self.of(type_of(field), level, types);
            picks.push(Pick { field, inner });
        }
        picks
    }

    /// The fields that a default selection may take.
    fn offered(&self, owner: &str) -> Vec<&'s FieldDefinition> {
        let mut fields = self.source.fields_of(owner);
        fields.retain(|field| is_safe_unbidden(field) && self.source.defines(type_of(field)));
        fields
    }

    /// A page of a list, or the query root that Relay payloads offer: each needs a call of its own.
    fn may_be_huge(&self, field: &FieldDefinition) -> bool {
        let kind = type_of(field);
        let takes = |name: &&str| field.argument_by_name(name).is_some();
        self.source.field(kind, "pageInfo").is_some()
            || LIMITING_ARGUMENTS.iter().any(takes)
            || self.source.is_root(kind)
    }

    pub fn is_leaf(&self, field: &FieldDefinition) -> bool {
        self.source
            .schema
            .types
            .get(type_of(field))
            .is_some_and(ExtendedType::is_leaf)
    }

    pub fn has_id(&self, name: &str) -> bool {
        ["id", "nodeId", "_id"]
            .iter()
            .any(|id| self.source.field(name, id).is_some())
    }
}

pub fn type_of(field: &FieldDefinition) -> &Name {
    field.ty.inner_named_type()
}

pub fn is_safe_unbidden(field: &FieldDefinition) -> bool {
    needs_nothing(field) && !field.directives.has("deprecated") && !may_sink_its_parent(field)
}

pub fn reports_errors(field: &FieldDefinition) -> bool {
    field.name.to_lowercase().ends_with("errors")
}

pub fn needs_nothing(field: &FieldDefinition) -> bool {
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
