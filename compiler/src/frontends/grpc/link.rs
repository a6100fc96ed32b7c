//! Resolves the names in a set of files, which makes them a pool.
//!
//! Files are handled as dynamic messages here, because the typed ones lose their custom options.

use std::collections::HashMap;

use indexmap::IndexSet;
use prost_reflect::{
    DescriptorPool, DynamicMessage, FieldDescriptor, Kind, MessageDescriptor, ReflectMessage,
    Value,
    prost::Message,
    prost_types::{FileDescriptorProto, FileDescriptorSet},
};

use super::imports::Sources;
use crate::{
    diagnostics::{Code, Diagnostic, Place},
    source::Reflection,
};

pub fn reflected(
    reflection: &Reflection,
    sources: &Sources<'_>,
) -> Result<DescriptorPool, Diagnostic> {
    let kind = FileDescriptorProto::default().descriptor();
    let files = reflection
        .files
        .iter()
        .map(|file| DynamicMessage::decode(kind.clone(), file.as_slice()));
    let mut files: Vec<_> = files.collect::<Result<_, _>>().map_err(|error| {
        let fault = Code::Syntax.at(
            Place::Nowhere,
            format!("the server's reflection is damaged: {error}"),
        );
        fault.hint("name the service's .proto file instead")
    })?;
    files.sort_by_cached_key(|file| text(file, "name"));
    files.dedup_by_key(|file| text(file, "name"));
    link(files, sources)
}

/// Imports that are not among `files` are left out; a name that needed one is then the error.
pub fn link(
    mut files: Vec<DynamicMessage>,
    sources: &Sources<'_>,
) -> Result<DescriptorPool, Diagnostic> {
    let exports: HashMap<_, _> = files
        .iter()
        .map(|file| (text(file, "name"), public_imports(file)))
        .collect();
    for file in &mut files {
        // The pool follows `import public` only one step, so each file is given all that it may see.
        let mut visible: IndexSet<String> = imports(file).into_iter().collect();
        let mut next = 0;
        while let Some(import) = visible.get_index(next) {
            visible.extend(exports.get(import).into_iter().flatten().cloned());
            next += 1;
        }
        let present = visible
            .into_iter()
            .filter(|import| exports.contains_key(import));
        file.set_field_by_name(
            "dependency",
            Value::List(present.map(Value::String).collect()),
        );
        file.clear_field_by_name("public_dependency");
        file.clear_field_by_name("weak_dependency");
        // The pool knows no editions. Like proto2 they track presence, and their encoding is the same.
        if text(file, "syntax") != "proto3" {
            file.clear_field_by_name("syntax");
        }
    }
    let mut set = FileDescriptorSet::default().transcode_to_dynamic();
    set.set_field_by_name(
        "file",
        Value::List(files.into_iter().map(Value::Message).collect()),
    );
    let pool = DescriptorPool::decode(set.encode_to_vec().as_slice()).map_err(|error| {
        let position = (error.line().unwrap_or(0), error.column().unwrap_or(0));
        let fault = Code::Syntax.at(
            sources.place(error.file().unwrap_or_default(), position),
            format!("not valid protobuf: {error}"),
        );
        fault.hint("check the name, and that its file is imported")
    })?;
    let broken = pool
        .all_messages()
        .find(|message| message.is_map_entry() && !is_key_and_value(message));
    let Some(entry) = broken else { return Ok(pool) };
    let message = format!(
        "not valid protobuf: `{}` is marked as a map entry, and is not one",
        entry.full_name()
    );
    let fault = Code::Syntax.at(sources.place(entry.parent_file().name(), (0, 0)), message);
    Err(fault.hint("remove `option map_entry`, and write the field as map<KEY, VALUE>"))
}

/// The encoder takes this for granted.
fn is_key_and_value(entry: &MessageDescriptor) -> bool {
    let is_key = |key: FieldDescriptor| {
        !matches!(
            key.kind(),
            Kind::Double | Kind::Float | Kind::Bytes | Kind::Message(_) | Kind::Enum(_)
        )
    };
    entry.get_field(1).is_some_and(is_key)
        && entry.get_field(2).is_some()
        && entry.fields().all(|field| !field.is_list())
}

fn text(file: &DynamicMessage, field: &str) -> String {
    file.get_field_by_name(field)
        .and_then(|value| value.as_str().map(str::to_owned))
        .unwrap_or_default()
}

fn list(file: &DynamicMessage, field: &str) -> Vec<Value> {
    file.get_field_by_name(field)
        .and_then(|value| value.as_list().map(<[Value]>::to_vec))
        .unwrap_or_default()
}

fn imports(file: &DynamicMessage) -> Vec<String> {
    list(file, "dependency")
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

fn public_imports(file: &DynamicMessage) -> Vec<String> {
    let (imports, indexes) = (imports(file), list(file, "public_dependency"));
    indexes
        .iter()
        .filter_map(|index| imports.get(usize::try_from(index.as_i32()?).ok()?).cloned())
        .collect()
}
