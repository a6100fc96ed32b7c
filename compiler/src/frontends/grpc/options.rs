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
    if let Some(options) = &method.method_descriptor_proto().options
        && options.idempotency_level() == IdempotencyLevel::NoSideEffects
    {
        return "GET";
    }
    if let Some(Value::Message(rule)) = extension(&method.options(), HTTP) {
        for verb in ["GET", "PUT", "PATCH", "DELETE"] {
            if rule.has_field_by_name(&verb.to_lowercase()) {
                return verb;
            }
        }
    }
    "POST"
}

pub fn has_behavior(field: &FieldDescriptor, behavior: Behavior) -> bool {
    match extension(&field.options(), FIELD_BEHAVIOR) {
        Some(Value::List(listed)) => listed.contains(&Value::EnumNumber(behavior as i32)),
        _ => false,
    }
}

fn extension(options: &DynamicMessage, name: &str) -> Option<Value> {
    let extension = options.descriptor().get_extension_by_full_name(name)?;
    options
        .has_extension(&extension)
        .then(|| options.get_extension(&extension).into_owned())
}

/// Drops the options that nothing here reads. Tells whether one of them came from a third party.
pub fn drop_unread(file: &mut FileDescriptorProto) -> bool {
    let mut sweep = Sweep::default();
    if let Some(options) = &mut file.options {
        sweep.options(&mut options.uninterpreted_option);
    }
    for service in &mut file.service {
        if let Some(options) = &mut service.options {
            sweep.options(&mut options.uninterpreted_option);
        }
        for method in &mut service.method {
            if let Some(options) = &mut method.options {
                sweep.options(&mut options.uninterpreted_option);
            }
        }
    }
    sweep.fields(&mut file.extension);
    sweep.enums(&mut file.enum_type);
    sweep.messages(&mut file.message_type);
    sweep.met_third_party
}

/// One pass over every place in a file that can hold options.
#[derive(Default)]
struct Sweep {
    met_third_party: bool,
}

impl Sweep {
    fn options(&mut self, list: &mut Vec<UninterpretedOption>) {
        for option in std::mem::take(list) {
            let Some(first) = option.name.first() else {
                continue;
            };
            let name = first.name_part.trim_start_matches('.');
            self.met_third_party |= first.is_extension && !name.starts_with("google.api.");
            if KEPT.contains(&name) && option.aggregate_value().len() <= MAX_OPTION_BYTES {
                list.push(option);
            }
        }
    }

    fn messages(&mut self, messages: &mut [DescriptorProto]) {
        for message in messages {
            if let Some(options) = &mut message.options {
                self.options(&mut options.uninterpreted_option);
            }
            for oneof in &mut message.oneof_decl {
                if let Some(options) = &mut oneof.options {
                    self.options(&mut options.uninterpreted_option);
                }
            }
            for range in &mut message.extension_range {
                if let Some(options) = &mut range.options {
                    self.options(&mut options.uninterpreted_option);
                }
            }
            self.fields(&mut message.field);
            self.fields(&mut message.extension);
            self.enums(&mut message.enum_type);
            self.messages(&mut message.nested_type);
        }
    }

    fn fields(&mut self, fields: &mut [FieldDescriptorProto]) {
        for field in fields {
            if let Some(options) = &mut field.options {
                self.options(&mut options.uninterpreted_option);
            }
        }
    }

    fn enums(&mut self, enums: &mut [EnumDescriptorProto]) {
        for definition in enums {
            if let Some(options) = &mut definition.options {
                self.options(&mut options.uninterpreted_option);
            }
            for value in &mut definition.value {
                if let Some(options) = &mut value.options {
                    self.options(&mut options.uninterpreted_option);
                }
            }
        }
    }
}
