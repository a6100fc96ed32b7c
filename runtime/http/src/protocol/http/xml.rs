//! JSON arguments as an XML document, laid out by the spec's `xml` hints.

use quick_xml::{
    Writer,
    events::{BytesEnd, BytesStart, BytesText, Event},
};
use serde_json::Value;
use tenon_bundle::{XmlLayout, text::plain};
use tenon_engine::Failure;

pub fn document(layout: &XmlLayout, value: &Value) -> Result<String, Failure> {
    if let Value::String(written) = value
        && written.trim_start().starts_with('<')
    {
        return Ok(written.clone());
    }
    // A document has one root, so a list is always wrapped there.
    let mut root = layout.clone();
    root.hints.wrapped = true;
    let mut document = XmlDocument {
        writer: Writer::new(Vec::new()),
        undescribed: &XmlLayout::default(),
    };
    document.add(XmlMember {
        key: "root",
        layout: &root,
        value,
    })?;
    String::from_utf8(document.writer.into_inner()).map_err(Failure::internal)
}

/// A value that becomes an element or an attribute.
#[derive(Clone, Copy)]
struct XmlMember<'a> {
    key: &'a str,
    layout: &'a XmlLayout,
    value: &'a Value,
}

impl XmlMember<'_> {
    fn name(&self) -> Result<String, Failure> {
        let hints = &self.layout.hints;
        let local = hints.name.as_deref().unwrap_or(self.key);
        let name = match &hints.prefix {
            Some(prefix) => format!("{prefix}:{local}"),
            None => local.to_owned(),
        };
        let starts_well = name.starts_with(|c: char| c.is_alphabetic() || c == '_');
        if starts_well
            && name
                .chars()
                .all(|c| c.is_alphanumeric() || "_-.:".contains(c))
        {
            return Ok(name);
        }
        let message = format!("`{name}` cannot be the name of an XML element");
        Err(Failure::invalid(message))
    }
}

struct XmlDocument<'a> {
    writer: Writer<Vec<u8>>,
    /// The layout of whatever the spec says nothing of.
    undescribed: &'a XmlLayout,
}

impl<'a> XmlDocument<'a> {
    fn add(&mut self, member: XmlMember<'a>) -> Result<(), Failure> {
        let hints = &member.layout.hints;
        if member.value.is_null() {
            return Ok(());
        }
        if let Value::Array(items) = member.value
            && !hints.wrapped
        {
            return self.add_items(member.key, member.layout, items);
        }
        let name = member.name()?;
        let mut start = BytesStart::new(&name);
        if let Some(namespace) = &hints.namespace {
            let attribute = match &hints.prefix {
                Some(prefix) => format!("xmlns:{prefix}"),
                None => "xmlns".to_owned(),
            };
            start.push_attribute((attribute.as_str(), namespace.as_str()));
        }
        let mut children = Vec::new();
        for field in self.fields_of(member) {
            if !field.layout.hints.attribute {
                children.push(field);
            } else if !field.value.is_null() {
                start.push_attribute((field.name()?.as_str(), plain(field.value).as_ref()));
            }
        }
        self.write(Event::Start(start))?;
        match member.value {
            Value::Object(_) => {
                for child in children {
                    self.add(child)?;
                }
            }
            Value::Array(items) => {
                let key = hints.name.as_deref().unwrap_or(member.key);
                self.add_items(key, member.layout, items)?;
            }
            scalar => self.write(Event::Text(BytesText::new(&plain(scalar))))?,
        }
        self.write(Event::End(BytesEnd::new(&name)))
    }

    fn add_items(
        &mut self,
        key: &'a str,
        list: &'a XmlLayout,
        items: &'a [Value],
    ) -> Result<(), Failure> {
        let layout = list.items.as_deref().unwrap_or(self.undescribed);
        for value in items {
            self.add(XmlMember { key, layout, value })?;
        }
        Ok(())
    }

    /// An object's fields in the schema's order, and then those that the schema lacks.
    fn fields_of(&self, object: XmlMember<'a>) -> Vec<XmlMember<'a>> {
        let mut fields = Vec::new();
        let Value::Object(given) = object.value else {
            return fields;
        };
        for (key, layout) in &object.layout.fields {
            if let Some(value) = given.get(key) {
                fields.push(XmlMember { key, layout, value });
            }
        }
        for (key, value) in given {
            if !object.layout.fields.contains_key(key) {
                let layout = self.undescribed;
                fields.push(XmlMember { key, layout, value });
            }
        }
        fields
    }

    fn write(&mut self, event: Event<'_>) -> Result<(), Failure> {
        self.writer.write_event(event).map_err(Failure::internal)
    }
}
