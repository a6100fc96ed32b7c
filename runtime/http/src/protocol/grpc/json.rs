//! The proto3 JSON mapping.

use prost::Message;
use prost_reflect::{
    DescriptorPool, DynamicMessage, MessageDescriptor, ReflectMessage, SerializeOptions,
    Value as Field, prost_types::Any,
};
use serde_json::Value;
use serde_path_to_error::{Deserializer, Track};
use tenon_engine::Failure;

/// A model cannot tell a field that is left out for being zero from one that is unknown.
const WITH_DEFAULTS: SerializeOptions = SerializeOptions::new().skip_default_fields(false);

const BYTES: &str = "type.googleapis.com/google.protobuf.BytesValue";
/// The decoder's own limit on nesting starts afresh inside each `Any`.
const MAX_PAYLOAD_DEPTH: usize = 24;

pub fn read(kind: &MessageDescriptor, json: &[u8]) -> Result<DynamicMessage, Failure> {
    let name = kind.full_name();
    let misfit = |why| Failure::invalid(format!("the arguments do not fit `{name}`: {why}"));
    let mut fields = serde_json::from_slice(json).map_err(|cause| misfit(cause.to_string()))?;
    as_machine_numbers(&mut fields);
    let mut track = Track::new();
    let message = DynamicMessage::deserialize(kind.clone(), Deserializer::new(fields, &mut track));
    message.map_err(|cause| misfit(format!("at `{}`, {cause}", track.path())))
}

pub fn write(mut message: DynamicMessage) -> serde_json::Result<Value> {
    make_payloads_readable(&mut message, 0);
    message.serialize_with_options(serde_json::value::Serializer, &WITH_DEFAULTS)
}

/// The message inside `any`, if the pool has its type.
pub fn unpack(any: &Any, pool: &DescriptorPool) -> Option<DynamicMessage> {
    let kind = pool.get_message_by_name(any.type_url.rsplit('/').next()?)?;
    DynamicMessage::decode(kind, any.value.as_slice()).ok()
}

/// An `Any` that cannot be unpacked has no JSON. It becomes its bytes, and the rest survives.
fn make_payloads_readable(message: &mut DynamicMessage, depth: usize) {
    fn visit(value: &mut Field, depth: usize) {
        match value {
            Field::Message(inner) => make_payloads_readable(inner, depth + 1),
            Field::List(items) => items.iter_mut().for_each(|item| visit(item, depth)),
            Field::Map(entries) => entries.values_mut().for_each(|entry| visit(entry, depth)),
            _ => {}
        }
    }
    let kind = message.descriptor();
    if kind.full_name() != "google.protobuf.Any" {
        for (_, value) in message.fields_mut() {
            visit(value, depth);
        }
        return;
    }
    let mut any = message.transcode_to::<Any>().unwrap_or_default();
    match unpack(&any, kind.parent_pool()) {
        Some(mut payload) if depth < MAX_PAYLOAD_DEPTH => {
            make_payloads_readable(&mut payload, depth + 1);
            any.value = payload.encode_to_vec();
        }
        _ => {
            any = Any {
                type_url: BYTES.to_owned(),
                value: any.value.encode_to_vec(),
            }
        }
    }
    message.clear();
    message.transcode_from(&any).ok();
}

/// Numbers here keep their digits as text, and the decoder reads only the three machine kinds.
fn as_machine_numbers(value: &mut Value) {
    match value {
        Value::Number(number) if !number.is_i64() && !number.is_u64() => {
            *value = match number.as_f64() {
                Some(float) => float.into(),
                None => number.as_str().into(),
            };
        }
        Value::Array(items) => items.iter_mut().for_each(as_machine_numbers),
        Value::Object(fields) => fields.values_mut().for_each(as_machine_numbers),
        _ => {}
    }
}
