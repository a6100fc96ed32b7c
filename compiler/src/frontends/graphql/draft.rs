//! A selection while it is put together: its text, and the shape of its reply.

use std::{collections::HashMap, rc::Rc};

use apollo_compiler::{ast::FieldDefinition, name};
use tenon_bundle::{Field, Shape, ShapeId};

use super::types::GraphqlTypes;

pub struct FieldSelection {
    /// ` { id name }`, or nothing for a scalar.
    pub text: String,
    pub shape: ShapeId,
    /// Its fields, `__typename` aside.
    pub size: usize,
}

impl FieldSelection {
    /// The selection of exactly these fields of the type `owner`.
    pub fn of(owner: &str, picks: Vec<Pick<'_>>, types: &mut GraphqlTypes<'_>) -> Rc<Self> {
        let mut draft = SelectionDraft::default();
        for pick in picks {
            draft.add(pick, None, types);
        }
        draft.finish(owner, types)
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
}

impl SelectionDraft {
    /// Adds a field, which may be one of a fragment on the type `member`.
    pub fn add(&mut self, pick: Pick<'_>, member: Option<&str>, types: &mut GraphqlTypes<'_>) {
        self.size += pick.size();
        let Pick { field, inner } = pick;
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

    pub fn add_fragment(
        &mut self,
        member: &str,
        picks: Vec<Pick<'_>>,
        types: &mut GraphqlTypes<'_>,
    ) {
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

    pub fn finish(mut self, owner: &str, types: &mut GraphqlTypes<'_>) -> Rc<FieldSelection> {
        // A selection may not be empty.
        if self.fields.is_empty() {
            self.add_typename(types);
        }
        let shape = types.graph.add(Shape {
            name: owner.to_owned(),
            ..Shape::object(self.fields)
        });
        Rc::new(FieldSelection {
            text: format!(" {{{} }}", self.text),
            shape,
            size: self.size,
        })
    }
}
