//! Resolves the names in a set of files, which makes them a pool.
//!
//! Files are handled as dynamic messages here, because the typed ones lose their custom options.

use std::collections::HashMap;

use indexmap::IndexSet;
use prost_reflect::{
    DescriptorPool, DynamicMessage, Kind, MessageDescriptor, ReflectMessage, Value,
    prost::Message,
    prost_types::{FileDescriptorProto, FileDescriptorSet},
};

use super::{comments::ProtoPosition, imports::Sources};
use crate::{
    diagnostics::{Code, Diagnostic, Place},
    source::Reflection,
};

pub fn reflected(
    reflection: &Reflection,
    sources: &Sources<'_>,
) -> Result<DescriptorPool, Diagnostic> {
    let kind = FileDescriptorProto::default().descriptor();
    let mut files = Vec::new();
    for encoded in &reflection.files {
        match DynamicMessage::decode(kind.clone(), encoded.as_slice()) {
            Ok(file) => files.push(file),
            Err(cause) => {
                let message = format!("the server's reflection is damaged: {cause}");
                let fault = Code::Syntax.at(Place::Nowhere, message);
                return Err(fault.hint("name the service's .proto file instead"));
            }
        }
    }
    files.sort_by_cached_key(|file| text(file, "name"));
    files.dedup_by_key(|file| text(file, "name"));
    link(files, sources)
}

/// Imports that are not among `files` are left out; a name that needed one is then the error.
pub fn link(
    mut files: Vec<DynamicMessage>,
    sources: &Sources<'_>,
) -> Result<DescriptorPool, Diagnostic> {
    let mut exports = HashMap::new();
    for file in &files {
        exports.insert(text(file, "name"), public_imports(file));
    }
    for file in &mut files {
        import_directly(file, &exports);
        // The pool knows no editions. Like proto2 they track presence, and their encoding is the same.
        if text(file, "syntax") != "proto3" {
            file.clear_field_by_name("syntax");
        }
    }
    let mut set = FileDescriptorSet::default().transcode_to_dynamic();
    let files = files.into_iter().map(Value::Message).collect();
    set.set_field_by_name("file", Value::List(files));
    let pool = match DescriptorPool::decode(set.encode_to_vec().as_slice()) {
        Ok(pool) => pool,
        Err(cause) => {
            let position = ProtoPosition {
                line: cause.line().unwrap_or(0),
                column: cause.column().unwrap_or(0),
            };
            let place = sources.place(cause.file().unwrap_or_default(), position);
            let fault = Code::Syntax.at(place, format!("not valid protobuf: {cause}"));
            return Err(fault.hint("check the name, and that its file is imported"));
        }
    };
    check_map_entries(&pool, sources)?;
    Ok(pool)
}

/// The pool follows `import public` only one step, so each file imports all that it may see.
fn import_directly(file: &mut DynamicMessage, exports: &HashMap<String, Vec<String>>) {
    let mut visible: IndexSet<String> = imports(file).into_iter().collect();
    let mut next = 0;
    while let Some(import) = visible.get_index(next) {
        visible.extend(exports.get(import).cloned().unwrap_or_default());
        next += 1;
    }
    visible.retain(|import| exports.contains_key(import));
    let visible = visible.into_iter().map(Value::String).collect();
    file.set_field_by_name("dependency", Value::List(visible));
    file.clear_field_by_name("public_dependency");
    file.clear_field_by_name("weak_dependency");
}

fn check_map_entries(pool: &DescriptorPool, sources: &Sources<'_>) -> Result<(), Diagnostic> {
    for entry in pool.all_messages() {
        if entry.is_map_entry() && !is_key_and_value(&entry) {
            let message = format!(
                "not valid protobuf: `{}` is marked as a map entry, and is not one",
                entry.full_name()
            );
            let place = sources.place(entry.parent_file().name(), ProtoPosition::default());
            let hint = "remove `option map_entry`, and write the field as map<KEY, VALUE>";
            return Err(Code::Syntax.at(place, message).hint(hint));
        }
    }
    Ok(())
}

/// The encoder takes this for granted.
fn is_key_and_value(entry: &MessageDescriptor) -> bool {
    let Some(key) = entry.get_field(1) else {
        return false;
    };
    let is_key = !matches!(
        key.kind(),
        Kind::Double | Kind::Float | Kind::Bytes | Kind::Message(_) | Kind::Enum(_)
    );
    is_key && entry.get_field(2).is_some() && entry.fields().all(|field| !field.is_list())
}

fn text(file: &DynamicMessage, field: &str) -> String {
    match file.get_field_by_name(field).as_deref() {
        Some(Value::String(text)) => text.clone(),
        _ => String::new(),
    }
}

fn list(file: &DynamicMessage, field: &str) -> Vec<Value> {
    match file.get_field_by_name(field).as_deref() {
        Some(Value::List(items)) => items.clone(),
        _ => Vec::new(),
    }
}

fn imports(file: &DynamicMessage) -> Vec<String> {
    list(file, "dependency")
        .iter()
        .filter_map(Value::as_str)
        .map(str::to_owned)
        .collect()
}

fn public_imports(file: &DynamicMessage) -> Vec<String> {
    let imports = imports(file);
    let mut public = Vec::new();
    for index in list(file, "public_dependency") {
        if let Value::I32(index) = index
            && let Ok(index) = usize::try_from(index)
        {
            public.extend(imports.get(index).cloned());
        }
    }
    public
}
