//! Protobuf options: the few that say something about a tool, and dropping the rest.
//!
//! An option must resolve against the file that declares it. Most come from code generators whose
//! files a user does not have, and none of those changes a message's encoding.

use prost_reflect::{
    DynamicMessage, FieldDescriptor, MethodDescriptor, ReflectMessage, Value,
    prost_types::{
        DescriptorProto, EnumDescriptorProto, FieldDescriptorProto, FileDescriptorProto,
        UninterpretedOption, method_options::IdempotencyLevel,
    },
};

const HTTP: &str = "google.api.http";
const FIELD_BEHAVIOR: &str = "google.api.field_behavior";
const KEPT: [&str; 8] = [
    HTTP,
    FIELD_BEHAVIOR,
    "idempotency_level",
    "deprecated",
    "packed",
    "allow_alias",
    "map_entry",
    "json_name",
];

/// The text parser recurses, so an option that could nest deeply is dropped unread.
const MAX_OPTION_BYTES: usize = 2048;

/// The numbers of `google.api.FieldBehavior`.
#[derive(Clone, Copy)]
pub enum Behavior {
    Required = 2,
    OutputOnly = 3,
}

/// The HTTP method that says the same as this call.
pub fn http_method(method: &MethodDescriptor) -> &'static str {
    let options = method.method_descriptor_proto().options.as_ref();
    if options.is_some_and(|options| options.idempotency_level() == IdempotencyLevel::NoSideEffects)
    {
        return "GET";
    }
    let rule = extension(&method.options(), HTTP);
    let is_bound_to = |verb: &&str| {
        rule.as_ref()
            .and_then(Value::as_message)
            .is_some_and(|rule| rule.has_field_by_name(&verb.to_lowercase()))
    };
    ["GET", "PUT", "PATCH", "DELETE"]
        .into_iter()
        .find(is_bound_to)
        .unwrap_or("POST")
}

pub fn has_behavior(field: &FieldDescriptor, behavior: Behavior) -> bool {
    let listed = extension(&field.options(), FIELD_BEHAVIOR);
    listed
        .as_ref()
        .and_then(Value::as_list)
        .is_some_and(|all| all.contains(&Value::EnumNumber(behavior as i32)))
}

fn extension(options: &DynamicMessage, name: &str) -> Option<Value> {
    let extension = options.descriptor().get_extension_by_full_name(name)?;
    options
        .has_extension(&extension)
        .then(|| options.get_extension(&extension).into_owned())
}

/// Drops the options that nothing here reads. Tells whether one of them came from a third party.
pub fn drop_unread(file: &mut FileDescriptorProto) -> bool {
    let mut lists = Vec::new();
    lists.extend(
        file.options
            .as_mut()
            .map(|options| &mut options.uninterpreted_option),
    );
    for service in &mut file.service {
        lists.extend(
            service
                .options
                .as_mut()
                .map(|options| &mut options.uninterpreted_option),
        );
        let methods = service
            .method
            .iter_mut()
            .filter_map(|method| method.options.as_mut());
        lists.extend(methods.map(|options| &mut options.uninterpreted_option));
    }
    of_fields(&mut file.extension, &mut lists);
    of_enums(&mut file.enum_type, &mut lists);
    of_messages(&mut file.message_type, &mut lists);

    let mut any_foreign = false;
    for list in lists {
        list.retain(|option| {
            let first = option.name.first();
            let name = first.map_or("", |part| part.name_part.trim_start_matches('.'));
            any_foreign |=
                first.is_some_and(|part| part.is_extension) && !name.starts_with("google.api.");
            KEPT.contains(&name) && option.aggregate_value().len() <= MAX_OPTION_BYTES
        });
    }
    any_foreign
}

type Lists<'f> = Vec<&'f mut Vec<UninterpretedOption>>;

fn of_messages<'f>(messages: &'f mut [DescriptorProto], lists: &mut Lists<'f>) {
    for message in messages {
        lists.extend(
            message
                .options
                .as_mut()
                .map(|options| &mut options.uninterpreted_option),
        );
        let oneofs = message
            .oneof_decl
            .iter_mut()
            .filter_map(|oneof| oneof.options.as_mut());
        lists.extend(oneofs.map(|options| &mut options.uninterpreted_option));
        let ranges = message
            .extension_range
            .iter_mut()
            .filter_map(|range| range.options.as_mut());
        lists.extend(ranges.map(|options| &mut options.uninterpreted_option));
        of_fields(&mut message.field, lists);
        of_fields(&mut message.extension, lists);
        of_enums(&mut message.enum_type, lists);
        of_messages(&mut message.nested_type, lists);
    }
}

fn of_fields<'f>(fields: &'f mut [FieldDescriptorProto], lists: &mut Lists<'f>) {
    let options = fields.iter_mut().filter_map(|field| field.options.as_mut());
    lists.extend(options.map(|options| &mut options.uninterpreted_option));
}

fn of_enums<'f>(enums: &'f mut [EnumDescriptorProto], lists: &mut Lists<'f>) {
    for definition in enums {
        lists.extend(
            definition
                .options
                .as_mut()
                .map(|options| &mut options.uninterpreted_option),
        );
        let values = definition
            .value
            .iter_mut()
            .filter_map(|value| value.options.as_mut());
        lists.extend(values.map(|options| &mut options.uninterpreted_option));
    }
}
