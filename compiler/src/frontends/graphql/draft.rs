//! A selection while it is put together: its text, the shape of its reply, and what it lacks.

use std::{collections::HashMap, rc::Rc};

use apollo_compiler::{ast::FieldDefinition, name};
use indexmap::IndexSet;
use tenon_bundle::{Field, Shape, ShapeId};

use super::{
    selection::{Level, type_of},
    types::GraphqlTypes,
};

/// More than this many fields that a nested object lacks are named together, as `lines.*`.
const MAX_NAMED_IN_A_PART: usize = 3;

pub struct FieldSelection {
    /// ` { id name }`, or nothing for a scalar.
    pub text: String,
    pub shape: ShapeId,
    /// Its fields, `__typename` aside.
    pub size: usize,
    /// The paths that the schema has, and it has not.
    pub left_out: Vec<String>,
    pub level: Level,
}

impl FieldSelection {
    /// The selection of exactly these fields of the type `owner`.
    pub fn of(
        owner: &str,
        level: Level,
        picks: Vec<Pick<'_>>,
        types: &mut GraphqlTypes<'_>,
    ) -> Rc<Self> {
        let mut draft = SelectionDraft::default();
        for pick in picks {
            draft.add(pick, None, types);
        }
        draft.finish(owner, level, types)
    }
}

/// A field, and what is selected inside it.
pub struct Pick<'s> {
    pub field: &'s FieldDefinition,
    pub inner: Rc<FieldSelection>,
}

impl Pick<'_> {
    pub fn size(&self) -> usize {
        self.inner.size + 1
    }
}

#[derive(Default)]
pub struct SelectionDraft {
    text: String,
    fields: Vec<Field>,
    /// For each key of the reply, the type and the selection that it stands for.
    meanings: HashMap<String, String>,
    pub size: usize,
    /// The fields that are selected outside any fragment.
    shared: IndexSet<String>,
    /// What its objects and its fragments lack.
    left_out_inside: IndexSet<String>,
}

impl SelectionDraft {
    /// Adds a field, which may be one of a fragment on the type `member`.
    pub fn add(&mut self, pick: Pick<'_>, member: Option<&str>, types: &mut GraphqlTypes<'_>) {
        self.size += pick.size();
        let Pick { field, inner } = pick;
        self.note_gaps(field, &inner);
        if member.is_none() {
            self.shared.insert(field.name.to_string());
        }
        let meaning = format!("{}{}", field.ty, inner.text);
        let mut key = field.name.to_string();
        // Fragments may share a key only where it has one type (GraphQL, section 5.3.2).
        while let Some(other) = self.meanings.get(&key)
            && *other != meaning
        {
            key = format!("{key}_{}", member.unwrap_or_default());
        }
        if key != field.name.as_str() {
            self.text += &format!(" {key}:");
        }
        self.text += &format!(" {}{}", field.name, inner.text);
        if !self.meanings.contains_key(&key) {
            self.fields.push(types.selected(&key, field, inner.shape));
            self.meanings.insert(key, meaning);
        }
    }

    fn note_gaps(&mut self, field: &FieldDefinition, inner: &FieldSelection) {
        let name = &field.name;
        if inner.level > Level::Record && inner.left_out.len() > MAX_NAMED_IN_A_PART {
            self.left_out_inside.insert(format!("{name}.*"));
        } else {
            let paths = inner.left_out.iter().map(|path| format!("{name}.{path}"));
            self.left_out_inside.extend(paths);
        }
    }

    /// Adds what is selected of one possible type of `owner`, which may be nothing.
    pub fn add_fragment(
        &mut self,
        owner: &str,
        member: &str,
        picks: Vec<Pick<'_>>,
        types: &mut GraphqlTypes<'_>,
    ) {
        for name in unselected(member, types, |name| {
            types.source.field(owner, name).is_some()
                || picks.iter().any(|it| it.field.name == name)
        }) {
            let path = if picks.is_empty() {
                format!("{member}.*")
            } else {
                name
            };
            self.left_out_inside.insert(path);
        }
        if picks.is_empty() {
            return;
        }
        self.text += &format!(" ... on {member} {{");
        for pick in picks {
            self.add(pick, Some(member), types);
        }
        self.text += " }";
    }

    pub fn add_typename(&mut self, types: &mut GraphqlTypes<'_>) {
        let text = types.graph.named(name!("String"));
        self.text += " __typename";
        self.fields.push(Field::optional("__typename", text));
    }

    pub fn finish(
        mut self,
        owner: &str,
        level: Level,
        types: &mut GraphqlTypes<'_>,
    ) -> Rc<FieldSelection> {
        // A selection may not be empty.
        if self.fields.is_empty() {
            self.add_typename(types);
        }
        let shape = types.graph.add(Shape {
            name: owner.to_owned(),
            ..Shape::object(self.fields)
        });
        let mut left_out = unselected(owner, types, |name| self.shared.contains(name));
        left_out.extend(self.left_out_inside);
        Rc::new(FieldSelection {
            left_out,
            level,
            text: format!(" {{{} }}", self.text),
            shape,
            size: self.size,
        })
    }
}

/// The names of the fields of `owner` that are not taken. The root that a payload offers is no data.
fn unselected(
    owner: &str,
    types: &GraphqlTypes<'_>,
    is_taken: impl Fn(&str) -> bool,
) -> Vec<String> {
    let mut fields = types.source.fields_of(owner);
    fields.retain(|field| !is_taken(&field.name) && !types.source.is_root(type_of(field)));
    fields.iter().map(|field| field.name.to_string()).collect()
}
