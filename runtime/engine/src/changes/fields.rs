//! Between a tool's arguments and its record's fields: which of them a write changes, and the
//! arguments that would change them back.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tenon_bundle::{
    Plan, Shape, ShapeId, Shapes, Target, Type,
    text::{folded, is_among, words_of},
};

use super::{
    values::{self, ApiRecord, holds_rows, inner_fields, is_blank, is_hidden, related_id, same},
    write::{FieldChange, Loss},
};
use crate::{Connector, exec::Arguments};

const KEPT_BY_THE_API: &str = "created create creator updated update updater modified changed \
    version etag url href self links";

/// An argument that holds a field of the record, or all of them.
pub(super) struct Slot {
    pub argument: String,
    /// The keys that lead to that field.
    pub at: Vec<String>,
}

/// Where a tool takes each field of its record.
pub(super) struct Layout {
    connector: Arc<Connector>,
    input: ShapeId,
    slots: Vec<Slot>,
    /// The arguments that are no fields, and so say which record is meant or how to write it.
    others: Vec<String>,
    /// Any other argument is the field of its name.
    is_open: bool,
    /// An argument reaches the record by an expression, which cannot be run backwards.
    pub has_computed_fields: bool,
    /// The connector says that what is read can be written.
    pub is_stated: bool,
    needed_with_body: Vec<String>,
    reserved: Vec<Target>,
    shapes: Mutex<HashMap<ShapeId, Arc<Shape>>>,
}

impl Layout {
    pub fn new(connector: Arc<Connector>, plan: &Plan, slots: Vec<Slot>) -> Self {
        let names = plan.arguments.iter().map(|it| it.name.clone());
        let is_a_field = |name: &String| slots.iter().any(|slot| slot.argument == *name);
        Self {
            connector,
            input: plan.input,
            others: names.filter(|name| !is_a_field(name)).collect(),
            is_open: plan.open_body && slots.iter().all(|slot| !slot.at.is_empty()),
            slots,
            has_computed_fields: false,
            is_stated: false,
            needed_with_body: plan.needed_with_body.clone(),
            reserved: plan.reserved.clone(),
            shapes: Mutex::default(),
        }
    }

    /// The arguments that are no fields.
    pub fn other_arguments(&self, arguments: &Arguments) -> Arguments {
        let given = |name: &String| Some((name.clone(), arguments.get(name)?.clone()));
        self.others.iter().filter_map(given).collect()
    }

    /// The fields among `arguments`, as they would stand in the record.
    pub fn fields_in(&self, arguments: &Arguments) -> ApiRecord {
        let mut record = Map::new();
        for (name, value) in arguments {
            match (self.slots.iter().find(|it| it.argument == *name), value) {
                (Some(slot), Value::Object(all)) if slot.at.is_empty() => {
                    record.extend(all.clone())
                }
                (Some(slot), _) => values::set(&mut record, &slot.at, value.clone()),
                (None, _) if self.others.contains(name) => {}
                (None, _) => drop(record.insert(name.clone(), value.clone())),
            }
        }
        record
    }

    fn shape(&self, id: ShapeId) -> Arc<Shape> {
        let read = || Arc::new(self.connector.bundle.shapes().shape(id).into_owned());
        self.shapes.lock().entry(id).or_insert_with(read).clone()
    }

    /// The keys that lead to a field among the arguments.
    fn way_to(&self, at: &[String]) -> Option<Vec<String>> {
        for slot in &self.slots {
            if let Some(rest) = at.strip_prefix(slot.at.as_slice()) {
                return Some([std::slice::from_ref(&slot.argument), rest].concat());
            }
        }
        (self.is_open && !self.others.contains(at.first()?)).then(|| at.to_vec())
    }

    /// What the tool takes for a field, and whether it must be given. Nothing for a field that is
    /// only read, or that is missing among those that the spec lists.
    fn declared(&self, at: &[String]) -> Option<(Arc<Shape>, bool)> {
        let way = self.way_to(at)?;
        let mut shape = self.shape(self.input);
        let mut is_required = false;
        for (depth, key) in way.iter().enumerate() {
            let takes_any = match depth {
                0 => self.is_open && !self.reserved.contains(&Target::field(at.to_vec())),
                _ => shape.fields.is_empty(),
            };
            (shape, is_required) = match shape.field(key) {
                Some(field) => (self.shape(field.shape), field.required),
                None if takes_any => return Some((self.shape(ShapeId::ANYTHING), false)),
                None => return None,
            };
        }
        let is_needed = matches!(way.as_slice(), [only] if self.needed_with_body.contains(only));
        (!shape.read_only).then_some((shape, is_required || is_needed))
    }

    /// The fields of `record` that the tool has never heard of, but for those that an API keeps itself.
    pub fn unknown_fields(&self, sent: &ApiRecord, record: &ApiRecord) -> Vec<String> {
        let is_unknown = |(name, value): &(&String, &Value)| {
            let is_known =
                sent.contains_key(*name) || self.way_to(std::slice::from_ref(name)).is_some();
            let is_the_apis = name.starts_with(['@', '_'])
                || words_of(name)
                    .iter()
                    .any(|word| is_among(KEPT_BY_THE_API, word))
                || is_among("id uuid guid", &folded(name));
            !is_known && !is_the_apis && !is_blank(value)
        };
        record
            .iter()
            .filter(is_unknown)
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// The fields of `record` that `sent` changes, or leaves out where that may clear them.
    pub fn compare(
        &self,
        sent: &ApiRecord,
        record: &ApiRecord,
        replaces: bool,
    ) -> Vec<FieldChange> {
        let mut changes = Vec::new();
        self.compare_under(&[], sent, record, replaces, &mut changes);
        changes
    }

    fn compare_under(
        &self,
        above: &[String],
        sent: &ApiRecord,
        record: &ApiRecord,
        replaces: bool,
        changes: &mut Vec<FieldChange>,
    ) {
        for (key, new) in sent {
            let at = below(above, key);
            let old = record.get(key);
            if let Some((new, old)) = inner_fields(new).zip(old.and_then(inner_fields)) {
                self.compare_under(&at, new, old, true, changes);
                continue;
            }
            let is_no_change = match old {
                Some(old) => same(old, new),
                // A constant that the tool adds to every request, such as who is calling.
                None => !self.has_computed_fields && self.way_to(&at).is_none(),
            };
            if !is_no_change {
                changes.push(self.change(at, old, Some(new)));
            }
        }
        for (key, old) in record.iter().filter(|_| replaces) {
            let at = below(above, key);
            let is_left_out = !sent.contains_key(key) && folded(key) != "id" && !is_blank(old);
            if is_left_out && self.declared(&at).is_some() {
                changes.push(self.change(at, Some(old), None));
            }
        }
    }

    fn change(&self, at: Vec<String>, old: Option<&Value>, new: Option<&Value>) -> FieldChange {
        let mut change = FieldChange {
            at,
            old: old.cloned(),
            new: new.cloned(),
            loss: None,
        };
        change.loss = self.old_argument(&change).err();
        change
    }

    /// The old value as the tool takes it.
    fn old_argument(&self, change: &FieldChange) -> Result<Value, Loss> {
        self.way_to(&change.at).ok_or(Loss::SetByTheTool)?;
        let old = change.old.as_ref().ok_or(Loss::Unread)?;
        if is_hidden(old) {
            return Err(Loss::Hidden);
        }
        if holds_rows(old) || change.new.as_ref().is_some_and(holds_rows) {
            return Err(Loss::ChildRows);
        }
        let written = self.as_written(&change.at, old, change.new.as_ref());
        written.ok_or(Loss::OtherForm)
    }

    /// A value that was `read`, in the form that the tool takes. Where the spec does not say what
    /// that is, a value that was `given` for the field does.
    fn as_written(&self, at: &[String], read: &Value, given: Option<&Value>) -> Option<Value> {
        let shape = self
            .declared(at)
            .map(|(shape, _)| shape)
            .unwrap_or_default();
        let mut types = shape.types.clone();
        if types.is_empty() {
            types.extend(given.filter(|it| !it.is_null()).map(Type::of));
        }
        let is_numeric = |kind: Type| matches!(kind, Type::Integer | Type::Number);
        let takes = |kind: Type| {
            let mut all = types.iter();
            all.any(|&it| it == kind || (is_numeric(it) && is_numeric(kind)))
        };
        let read = related_id(read)
            .filter(|_| !takes(Type::Array))
            .unwrap_or(read);
        // Specs seldom say what may be null, and the API has just shown that this may.
        let is_trusted =
            types.is_empty() || read.is_null() || (self.is_stated && shape.types.is_empty());
        match read {
            _ if is_trusted || takes(Type::of(read)) => Some(read.clone()),
            Value::String(text) if takes(Type::Number) => text.parse().ok().map(Value::Number),
            Value::Number(number) if takes(Type::String) => Some(number.as_str().into()),
            _ => None,
        }
    }

    /// The arguments that put back what a write with `arguments` changed, in the record as it is
    /// `now`. Nothing, if all is as it was.
    pub fn inverse(
        &self,
        arguments: &Arguments,
        changes: &[FieldChange],
        now: &ApiRecord,
        replaces: bool,
    ) -> Option<Arguments> {
        let mut restored = Vec::new();
        for change in changes.iter().filter(|change| change.loss.is_none()) {
            let current = values::get(now, &change.at);
            let is_wanted = match (&change.new, &change.old) {
                (None, _) => current.is_none_or(is_blank),
                (Some(_), old) => !old.as_ref().zip(current).is_some_and(|(a, b)| same(a, b)),
            };
            if is_wanted && let Ok(old) = self.old_argument(change) {
                restored.push((&change.at, old));
            }
        }
        if restored.is_empty() {
            return None;
        }
        let mut inverse = Inverse {
            layout: self,
            changes,
            arguments: self.other_arguments(arguments),
        };
        inverse.carry_over(&[], &self.fields_in(arguments), now, replaces);
        for (at, old) in restored {
            inverse.set(at, old);
        }
        Some(inverse.arguments)
    }
}

/// The arguments of an undo, as they are gathered.
struct Inverse<'a> {
    layout: &'a Layout,
    changes: &'a [FieldChange],
    arguments: Arguments,
}

impl Inverse<'_> {
    fn set(&mut self, at: &[String], value: Value) {
        if let Some(way) = self.layout.way_to(at) {
            values::set(&mut self.arguments, &way, value);
        }
    }

    /// Gives the fields that must go along, such as a version, the values that they have `now`.
    fn carry_over(&mut self, above: &[String], sent: &ApiRecord, now: &ApiRecord, replaces: bool) {
        for (key, given) in sent {
            let at = below(above, key);
            let current = now.get(key);
            if let Some((sent, now)) = inner_fields(given).zip(current.and_then(inner_fields)) {
                self.carry_over(&at, sent, now, replaces);
                continue;
            }
            let is_required = self.layout.declared(&at).is_some_and(|(_, it)| it);
            let was_changed = self.changes.iter().any(|change| change.at == at);
            let is_unneeded = was_changed || holds_rows(given) || current.is_some_and(is_hidden);
            if is_unneeded && !replaces && !is_required {
                continue;
            }
            let current = current.and_then(|it| self.layout.as_written(&at, it, Some(given)));
            if let Some(value) = current.or(is_required.then(|| given.clone())) {
                self.set(&at, value);
            }
        }
        for (key, current) in now.iter().filter(|_| replaces) {
            let at = below(above, key);
            if !sent.contains_key(key)
                && self.layout.declared(&at).is_some()
                && let Some(value) = self.layout.as_written(&at, current, None)
            {
                self.set(&at, value);
            }
        }
    }
}

/// Each field of what is sent, for a write whose old values are not known.
pub(super) fn without_old_values(sent: &ApiRecord) -> Vec<FieldChange> {
    let mut changes = Vec::new();
    add_leaves(&[], sent, &mut changes);
    changes
}

fn add_leaves(above: &[String], sent: &ApiRecord, changes: &mut Vec<FieldChange>) {
    for (key, new) in sent {
        let at = below(above, key);
        match inner_fields(new) {
            Some(inner) => add_leaves(&at, inner, changes),
            None if new.as_object().is_some_and(Map::is_empty) => {}
            None => changes.push(FieldChange {
                at,
                new: Some(new.clone()),
                ..FieldChange::default()
            }),
        }
    }
}

/// The plain fields of a record that is to be deleted.
pub(super) fn without_new_values(record: &ApiRecord) -> Vec<FieldChange> {
    const FIELDS_SHOWN: usize = 12;
    let plain = record.iter().filter(|(key, old)| {
        let is_plain = inner_fields(old).is_none() && !holds_rows(old);
        is_plain && !is_blank(old) && !key.starts_with(['@', '_'])
    });
    let change = |(key, old): (&String, &Value)| FieldChange {
        at: vec![key.clone()],
        old: Some(old.clone()),
        ..FieldChange::default()
    };
    plain.take(FIELDS_SHOWN).map(change).collect()
}

fn below(above: &[String], key: &String) -> Vec<String> {
    [above, std::slice::from_ref(key)].concat()
}
