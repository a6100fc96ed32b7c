//! JSON arguments as an XML document, laid out by the spec's `xml` hints.

use std::io;

use quick_xml::{
    Writer,
    events::{BytesEnd, BytesStart, BytesText, Event},
};
use serde_json::Value;
use tenon_bundle::{XmlLayout, text::plain};

use crate::Failure;

pub fn document(layout: &XmlLayout, value: &Value) -> Result<Vec<u8>, Failure> {
    if let Some(written) = value
        .as_str()
        .filter(|text| text.trim_start().starts_with('<'))
    {
        return Ok(written.as_bytes().to_vec());
    }
    let mut writer = Writer::new(Vec::new());
    // A document has one root, so a list is always wrapped there.
    let mut root = layout.clone();
    root.hints.wrapped = true;
    element(&mut writer, "root", &root, value)
        .map_err(|cause| Failure::invalid(cause.to_string()))?;
    Ok(writer.into_inner())
}

fn qualified(key: &str, layout: &XmlLayout) -> io::Result<String> {
    let local = layout.hints.name.as_deref().unwrap_or(key);
    let name = layout
        .hints
        .prefix
        .as_ref()
        .map_or_else(|| local.to_owned(), |prefix| format!("{prefix}:{local}"));
    let is_name = name.starts_with(|c: char| c.is_alphabetic() || c == '_')
        && name
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.:".contains(c));
    if is_name {
        Ok(name)
    } else {
        Err(io::Error::other(format!(
            "`{name}` cannot be the name of an XML element"
        )))
    }
}

fn element(
    writer: &mut Writer<Vec<u8>>,
    key: &str,
    layout: &XmlLayout,
    value: &Value,
) -> io::Result<()> {
    let plain_layout = XmlLayout::default();
    let items = |writer: &mut Writer<Vec<u8>>, list: &[Value]| {
        let key = if layout.hints.wrapped {
            layout.hints.name.as_deref().unwrap_or(key)
        } else {
            key
        };
        list.iter().try_for_each(|item| {
            element(
                writer,
                key,
                layout.items.as_deref().unwrap_or(&plain_layout),
                item,
            )
        })
    };
    match value {
        Value::Null => return Ok(()),
        Value::Array(list) if !layout.hints.wrapped => return items(writer, list),
        _ => {}
    }
    let name = qualified(key, layout)?;
    let mut start = BytesStart::new(&name);
    if let Some(namespace) = &layout.hints.namespace {
        let attribute = layout
            .hints
            .prefix
            .as_ref()
            .map_or("xmlns".to_owned(), |prefix| format!("xmlns:{prefix}"));
        start.push_attribute((attribute.as_str(), namespace.as_str()));
    }
    let described = layout
        .fields
        .iter()
        .filter_map(|(key, layout)| Some((key, layout, value.get(key)?)));
    let others = value
        .as_object()
        .into_iter()
        .flatten()
        .filter(|(key, _)| !layout.fields.contains_key(*key));
    let fields = described
        .chain(others.map(|(key, value)| (key, &plain_layout, value)))
        .filter(|(_, _, value)| !value.is_null());
    let (attributes, children): (Vec<_>, Vec<_>) =
        fields.partition(|(_, layout, _)| layout.hints.attribute);
    for (key, layout, value) in attributes {
        start.push_attribute((qualified(key, layout)?.as_str(), plain(value).as_ref()));
    }
    writer.write_event(Event::Start(start))?;
    match value {
        Value::Object(_) => children
            .into_iter()
            .try_for_each(|(key, layout, value)| element(writer, key, layout, value))?,
        Value::Array(list) => items(writer, list)?,
        scalar => writer.write_event(Event::Text(BytesText::new(&plain(scalar))))?,
    }
    writer.write_event(Event::End(BytesEnd::new(&name)))
}
