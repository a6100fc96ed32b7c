//! Turns dotted paths into a selection. Every word of it comes from the schema, and none from a path.
//!
//! No field gets an alias: a role's redactions go by a field's name.

use indexmap::IndexMap;

use super::{FieldAccess, ResultField, ResultType, ResultTypes};
use crate::text::{clip, suggest};

const MAX_DEPTH: usize = 16;
/// A path branches at each union, so its length alone does not bound the work.
const MAX_STEPS: usize = 20_000;

/// Why paths cannot be asked for.
#[derive(Debug, thiserror::Error)]
pub enum FieldFault {
    /// No type at that place has the key.
    #[error("`{owner}` has no field `{key}`; {hint}")]
    Unknown {
        /// The type.
        owner: String,
        /// What the path says.
        key: String,
        /// What it may have meant.
        hint: String,
    },
    /// A path goes on below a scalar.
    #[error("a `{0}` is a single value, and has no fields")]
    Scalar(String),
    /// See [`FieldAccess::NeedsArguments`].
    #[error("`{0}` needs arguments, so only a tool with its own `document` can ask for it")]
    NeedsArguments(String),
    /// See [`FieldAccess::Root`].
    #[error("`{0}` leads to other operations; call their own tools")]
    Root(String),
    /// A path ends where there are no scalars to stand for it.
    #[error("`{owner}` has no plain values of its own, so the path must go on; {hint}")]
    Unfinished {
        /// The type.
        owner: String,
        /// What could follow.
        hint: String,
    },
    /// GraphQL, section 5.3.2.
    #[error("`{key}` has different types in `{}` and `{}`; ask for one at a time, as `{}.{key}`", .members[0], .members[1], .members[0])]
    Clash {
        /// The field.
        key: String,
        /// Two types that have it.
        members: [String; 2],
    },
    /// Past one of the limits above.
    #[error("the paths are over {MAX_DEPTH} deep, or select too much at once")]
    TooMuch,
}

/// What is asked of one value.
#[derive(Default)]
struct WantedFields<'t> {
    fields: IndexMap<&'t str, (&'t ResultField, WantedFields<'t>)>,
    /// By the member of an interface or a union.
    fragments: IndexMap<&'t str, WantedFields<'t>>,
}

/// ` { code payments { amount } }`, for a value of the type `root`.
pub fn selection(types: &ResultTypes, root: &str, paths: &[&str]) -> Result<String, FieldFault> {
    let mut selector = Selector { types, steps: 0 };
    let mut wanted = WantedFields::default();
    for path in paths {
        selector.add(&mut wanted, root, &keys_of(path), 0)?;
    }
    selector.add_what_always_comes(&mut wanted, root);
    let mut text = String::new();
    selector.write(&wanted, root, &mut text);
    Ok(text)
}

/// Models also write `lines[].sku`, and `lines.*` as they were shown it.
fn keys_of(path: &str) -> Vec<&str> {
    let keys = path.split(['.', '[', ']']).map(str::trim);
    keys.filter(|key| !matches!(*key, "" | "*")).collect()
}

struct Selector<'t> {
    types: &'t ResultTypes,
    steps: usize,
}

impl<'t> Selector<'t> {
    /// Asks for the path `keys` of a value of the type `owner`.
    fn add(
        &mut self,
        wanted: &mut WantedFields<'t>,
        owner: &str,
        keys: &[&str],
        depth: usize,
    ) -> Result<(), FieldFault> {
        self.steps += 1;
        if depth > MAX_DEPTH || self.steps > MAX_STEPS {
            return Err(FieldFault::TooMuch);
        }
        let Some(kind) = self.types.get(owner) else {
            return match keys {
                [] => Ok(()),
                _ => Err(FieldFault::Scalar(owner.to_owned())),
            };
        };
        if let Some((&key, rest)) = keys.split_first() {
            // It is written wherever it tells anything.
            if key == "__typename" {
                return Ok(());
            }
            if let Some((name, field)) = kind.fields.get_key_value(key) {
                check_access(name, field)?;
                let unasked = (field, WantedFields::default());
                let (_, inner) = wanted.fields.entry(name).or_insert(unasked);
                return self.add(inner, field.type_name(), rest, depth + 1);
            }
        }
        if !kind.rows.is_empty() {
            return self.add(wanted, owner, &self.through_rows(owner, kind, keys), depth);
        }
        match keys.split_first() {
            None => self.add_scalars(wanted, owner, kind),
            Some((key, rest)) => match kind.members.iter().find(|member| member == key) {
                Some(member) => self.add_to_member(wanted, member, rest, depth),
                None => self.add_where_it_fits(wanted, owner, kind, keys, depth),
            },
        }
    }

    /// A page's other keys are its rows'. A paged tool calls its rows `items`, whatever the schema does.
    fn through_rows<'k>(
        &self,
        owner: &str,
        page: &'k ResultType,
        keys: &[&'k str],
    ) -> Vec<&'k str> {
        let mut path: Vec<&str> = page.rows.iter().map(String::as_str).collect();
        let row = path.iter().try_fold(owner, |owner, key| {
            Some(self.field(owner, key)?.type_name())
        });
        let row_has_items = row.is_some_and(|row| self.field(row, "items").is_some());
        match keys {
            ["items", rest @ ..] if !row_has_items => path.extend(rest),
            _ => path.extend(keys),
        }
        path
    }

    fn add_scalars(
        &self,
        wanted: &mut WantedFields<'t>,
        owner: &str,
        kind: &'t ResultType,
    ) -> Result<(), FieldFault> {
        for (name, field) in &kind.fields {
            if field.access == FieldAccess::Open && !self.types.contains_key(field.type_name()) {
                wanted.fields.insert(name, (field, WantedFields::default()));
            }
        }
        if wanted.fields.is_empty() {
            return Err(FieldFault::Unfinished {
                owner: owner.to_owned(),
                hint: suggest("", self.keys_in(kind)),
            });
        }
        Ok(())
    }

    /// Asks each member of an interface or a union that has the path's first key.
    fn add_where_it_fits(
        &mut self,
        wanted: &mut WantedFields<'t>,
        owner: &str,
        kind: &'t ResultType,
        keys: &[&str],
        depth: usize,
    ) -> Result<(), FieldFault> {
        let key = keys.first().copied().unwrap_or_default();
        let mut members: Vec<&String> = kind.members.iter().collect();
        members.retain(|member| self.field(member, key).is_some());
        if members.is_empty() {
            return Err(FieldFault::Unknown {
                owner: owner.to_owned(),
                key: clip(key, 80).into_owned(),
                hint: suggest(key, self.keys_in(kind)),
            });
        }
        for member in members {
            self.add_to_member(wanted, member, keys, depth)?;
        }
        Ok(())
    }

    /// The fragment is made apart, so that a path which clashes leaves nothing behind.
    fn add_to_member(
        &mut self,
        wanted: &mut WantedFields<'t>,
        member: &'t str,
        keys: &[&str],
        depth: usize,
    ) -> Result<(), FieldFault> {
        let mut added = WantedFields::default();
        self.add(&mut added, member, keys, depth + 1)?;
        for (other, fragment) in &wanted.fragments {
            for (key, (field, _)) in &added.fields {
                if let Some((theirs, _)) = fragment.fields.get(key)
                    && self.reply_shape(theirs) != self.reply_shape(field)
                {
                    return Err(FieldFault::Clash {
                        key: (*key).to_owned(),
                        members: [(*other).to_owned(), member.to_owned()],
                    });
                }
            }
        }
        wanted.fragments.entry(member).or_default().merge(added);
        Ok(())
    }

    /// Inner values first, so that what is added here brings nothing more with it.
    fn add_what_always_comes(&mut self, wanted: &mut WantedFields<'t>, owner: &str) {
        for (field, inner) in wanted.fields.values_mut() {
            self.add_what_always_comes(inner, field.type_name());
        }
        for (member, fragment) in &mut wanted.fragments {
            self.add_what_always_comes(fragment, member);
        }
        let types = self.types;
        for path in types.get(owner).into_iter().flat_map(|kind| &kind.always) {
            // What the call itself asks for comes first, where the two clash.
            self.add(wanted, owner, &keys_of(path), 0).ok();
        }
    }

    fn write(&self, wanted: &WantedFields<'_>, owner: &str, text: &mut String) {
        let Some(kind) = self.types.get(owner) else {
            return;
        };
        *text += " {";
        if !kind.members.is_empty() || wanted.fields.is_empty() {
            *text += " __typename";
        }
        for (name, (field, inner)) in &wanted.fields {
            text.extend([" ", name, &field.arguments]);
            self.write(inner, field.type_name(), text);
        }
        for (member, fragment) in &wanted.fragments {
            text.extend([" ... on ", member]);
            self.write(fragment, member, text);
        }
        *text += " }";
    }

    fn field(&self, owner: &str, key: &str) -> Option<&'t ResultField> {
        self.types.get(owner)?.fields.get(key)
    }

    /// The type's own fields, and those of its members.
    fn keys_in(&self, kind: &'t ResultType) -> indexmap::IndexSet<&'t str> {
        let members = kind.members.iter().filter_map(|it| self.types.get(it));
        let owners = std::iter::once(kind).chain(members);
        owners
            .flat_map(|it| it.fields.keys().map(String::as_str))
            .collect()
    }

    /// Two fields may share a key if they have the same lists around the same scalar, or any objects.
    fn reply_shape(&self, field: &ResultField) -> String {
        if self.types.contains_key(field.type_name()) {
            return field.kind.replace(field.type_name(), "");
        }
        field.kind.clone()
    }
}

impl WantedFields<'_> {
    fn merge(&mut self, more: Self) {
        for (name, (field, inner)) in more.fields {
            let (_, own) = self.fields.entry(name).or_insert((field, Self::default()));
            own.merge(inner);
        }
        for (member, fragment) in more.fragments {
            self.fragments.entry(member).or_default().merge(fragment);
        }
    }
}

fn check_access(name: &str, field: &ResultField) -> Result<(), FieldFault> {
    match field.access {
        FieldAccess::Open | FieldAccess::ByName => Ok(()),
        FieldAccess::NeedsArguments => Err(FieldFault::NeedsArguments(name.to_owned())),
        FieldAccess::Root => Err(FieldFault::Root(name.to_owned())),
    }
}
