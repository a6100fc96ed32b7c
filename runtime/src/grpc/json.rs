//! The proto3 JSON mapping.

use prost::Message;
use prost_reflect::{
    DynamicMessage, MessageDescriptor, ReflectMessage, SerializeOptions, Value as Field, prost_types::Any,
};
use serde_json::Value;
use serde_path_to_error::{Deserializer, Track};

/// A model cannot tell a field that is left out for being zero from one that is unknown.
const WITH_DEFAULTS: SerializeOptions = SerializeOptions::new().skip_default_fields(false);

pub fn read(kind: MessageDescriptor, json: &[u8]) -> Result<DynamicMessage, String> {
    let mut fields = serde_json::from_slice(json).map_err(|cause| cause.to_string())?;
    as_machine_numbers(&mut fields);
    let mut track = Track::new();
    let message = DynamicMessage::deserialize(kind, Deserializer::new(fields, &mut track));
    message.map_err(|cause| format!("at `{}`, {cause}", track.path()))
}

pub fn write(mut message: DynamicMessage) -> serde_json::Result<Value> {
    let write = |message: &DynamicMessage| {
        message.serialize_with_options(serde_json::value::Serializer, &WITH_DEFAULTS)
    };
    write(&message).or_else(|_| {
        wrap_unknown_payloads(&mut message);
        write(&message)
    })
}

/// An `Any` of a type that the bundle lacks has no JSON. It becomes its bytes, and the rest survives.
fn wrap_unknown_payloads(message: &mut DynamicMessage) {
    fn visit(value: &mut Field) {
        match value {
            Field::Message(inner) => wrap_unknown_payloads(inner),
            Field::List(items) => items.iter_mut().for_each(visit),
            Field::Map(entries) => entries.values_mut().for_each(visit),
            _ => {}
        }
    }
    let kind = message.descriptor();
    if kind.full_name() != "google.protobuf.Any" {
        return message.fields_mut().for_each(|(_, value)| visit(value));
    }
    if let Ok(any) = message.transcode_to::<Any>()
        && kind
            .parent_pool()
            .get_message_by_name(any.type_url.rsplit('/').next().unwrap_or_default())
            .is_none()
    {
        let type_url = "type.googleapis.com/google.protobuf.BytesValue".to_owned();
        message.clear();
        message.transcode_from(&Any { type_url, value: any.value.encode_to_vec() }).ok();
    }
}

/// Numbers here keep their digits as text, and the decoder reads only the three machine kinds.
fn as_machine_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_i64() && !number.is_u64() => {
            *value = number.as_f64().map_or_else(|| number.as_str().into(), Value::from);
        }
        Value::Array(items) => items.iter_mut().for_each(as_machine_numbers),
        Value::Object(fields) => fields.values_mut().for_each(as_machine_numbers),
        _ => {}
    }
}
