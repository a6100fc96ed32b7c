//! JSON values as XML elements, laid out by the schema.
//!
//! A value is only ever written as escaped text, and a name comes from the schema or is checked.
//! What the schema has no place for is refused, since a server would drop it without a word.

use std::{collections::BTreeSet, fmt::Write as _};

use base64::{Engine, prelude::BASE64_STANDARD};
use serde_json::{Map, Value};
use tenon_bundle::{
    Type,
    soap::{Content, Member, Name, Scalar, Schema, TYPE_KEY, TypeId, XML, XmlRole},
    text::{clip, suggest},
};
use tenon_engine::{Failure, files::Uploads};

use crate::protocol::{http::files, xml::TEXT_KEY};

type Object = Map<String, Value>;

/// Writes the elements of one envelope.
pub struct EnvelopeWriter<'a> {
    schema: &'a Schema,
    uploads: &'a Uploads,
    /// Each element states its type.
    encoded: bool,
    xml: String,
    /// The namespaces that need a prefix declared.
    used: BTreeSet<usize>,
    /// The keys that lead to the value being written.
    path: Vec<String>,
}

impl<'a> EnvelopeWriter<'a> {
    pub fn new(schema: &'a Schema, uploads: &'a Uploads, encoded: bool) -> Self {
        Self {
            schema,
            uploads,
            encoded,
            xml: String::new(),
            used: BTreeSet::new(),
            path: Vec::new(),
        }
    }

    /// What has been written since the last call.
    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.xml)
    }

    /// The `xmlns` attributes for all that has been written.
    pub fn declarations(&self) -> String {
        let mut text = String::new();
        for index in &self.used {
            let uri = escaped(self.schema.namespace(*index));
            write!(text, " xmlns:ns{index}=\"{uri}\"").ok();
        }
        text
    }

    /// Writes the member's value, or each of its values.
    pub fn member(&mut self, member: &Member, value: &Value) -> Result<(), Failure> {
        self.path.push(member.key().to_owned());
        let takes_lists = member.repeats || member.kind == TypeId::ANY && !self.encoded;
        match value {
            Value::Array(items) if takes_lists => {
                for (index, item) in items.iter().enumerate() {
                    self.path.push(index.to_string());
                    self.occurrence(member, item)?;
                    self.path.pop();
                }
            }
            _ => self.occurrence(member, value)?,
        }
        self.path.pop();
        Ok(())
    }

    fn occurrence(&mut self, member: &Member, value: &Value) -> Result<(), Failure> {
        if member.role == XmlRole::Group {
            return self.unwrapped(member.kind, value);
        }
        let tag = self.prefixed(&member.name);
        self.element(&tag, member.kind, value)
    }

    /// Writes the element that wraps a message.
    pub fn wrapped(&mut self, name: &Name, kind: TypeId, value: &Value) -> Result<(), Failure> {
        let tag = self.prefixed(name);
        self.element(&tag, kind, value)
    }

    /// Writes the members of `kind`, with no element around them.
    pub fn unwrapped(&mut self, kind: TypeId, value: &Value) -> Result<(), Failure> {
        match (&self.schema.get(kind).content, value) {
            (Content::Members(members), Value::Object(object)) => self.children(members, object),
            _ => Err(self.unfit("must be an object")),
        }
    }

    fn element(&mut self, tag: &str, declared: TypeId, value: &Value) -> Result<(), Failure> {
        if value.is_null() {
            write!(self.xml, "<{tag} xsi:nil=\"true\"/>").ok();
            return Ok(());
        }
        let id = self.actual_type(declared, value)?;
        let kind = self.schema.get(id);
        let is_map = self.schema.is_map(id) && value.is_object();
        write!(self.xml, "<{tag}").ok();
        match &kind.content {
            Content::Any if self.encoded && value.is_array() => {
                self.xml += " xsi:type=\"enc:Array\"";
            }
            // With no type declared, a server knows only what the element says of itself.
            Content::Any if !is_map => {
                if let Some(stated) = type_for(value) {
                    write!(self.xml, " xsi:type=\"{stated}\"").ok();
                }
            }
            _ if self.encoded || id != declared => {
                if let Some(name) = &kind.name {
                    let stated = self.prefixed(name);
                    write!(self.xml, " xsi:type=\"{stated}\"").ok();
                }
            }
            _ => {}
        }
        match &kind.content {
            Content::Any if self.encoded && value.is_array() => self.array(TypeId::ANY, value)?,
            Content::Any if is_map => self.map(id, value)?,
            Content::Any => self.untyped_content(0, value)?,
            Content::Text(_) => {
                self.xml.push('>');
                self.text(id, value)?;
            }
            Content::Array(item) => self.array(*item, value)?,
            Content::Members(members) => self.object(members, value)?,
        }
        write!(self.xml, "</{tag}>").ok();
        Ok(())
    }

    /// The type that the value names, or else the declared one.
    fn actual_type(&self, declared: TypeId, value: &Value) -> Result<TypeId, Failure> {
        let kind = self.schema.get(declared);
        let words = kind.subtypes.keys().map(String::as_str);
        let Some(word) = value.get(TYPE_KEY).and_then(Value::as_str) else {
            if kind.is_abstract && !kind.subtypes.is_empty() {
                return Err(self.unfit(&format!("needs `{TYPE_KEY}`; {}", suggest("", words))));
            }
            return Ok(declared);
        };
        if let Some(subtype) = kind.subtypes.get(word) {
            return Ok(*subtype);
        }
        let is_called = |name: &Option<Name>| name.as_ref().is_some_and(|name| name.local == word);
        if is_called(&kind.name) {
            return Ok(declared);
        }
        if declared == TypeId::ANY
            && let Some(index) = self
                .schema
                .types
                .iter()
                .position(|any| is_called(&any.name))
        {
            return Ok(TypeId(index));
        }
        let hint = suggest(word, words);
        Err(self.unfit(&format!("cannot be a `{}`; {hint}", clip(word, 80))))
    }

    /// Writes the attributes, the end of the start tag, and the content.
    fn object(&mut self, members: &[Member], value: &Value) -> Result<(), Failure> {
        let Value::Object(object) = value else {
            return Err(self.unfit("must be an object"));
        };
        for member in members
            .iter()
            .filter(|each| each.role == XmlRole::Attribute)
        {
            let fixed = required_constant(member);
            let given = object.get(member.key()).filter(|given| !given.is_null());
            if let Some(value) = given.or(fixed.as_ref()) {
                let name = self.prefixed(&member.name);
                self.path.push(member.key().to_owned());
                self.attribute(&name, member.kind, value)?;
                self.path.pop();
            }
        }
        self.xml.push('>');
        self.children(members, object)
    }

    fn attribute(&mut self, name: &str, kind: TypeId, value: &Value) -> Result<(), Failure> {
        write!(self.xml, " {name}=\"").ok();
        let start = self.xml.len();
        self.text(kind, value)?;
        // A parser turns these into spaces, in an attribute.
        let text = self.xml.split_off(start);
        self.xml += &text.replace('\n', "&#10;").replace('\t', "&#9;");
        self.xml.push('"');
        Ok(())
    }

    fn children(&mut self, members: &[Member], object: &Object) -> Result<(), Failure> {
        let mut others = Vec::new();
        for (key, value) in object {
            if key != TYPE_KEY && members.iter().all(|member| member.key() != key) {
                others.push((key, value));
            }
        }
        for member in members {
            let given = object.get(member.key());
            match (member.role, given) {
                (XmlRole::Attribute, _) | (XmlRole::Text, None) => {}
                (XmlRole::Wildcard, _) => {
                    for (key, value) in others.drain(..) {
                        self.untyped(member.name.namespace, key, value)?;
                    }
                }
                (XmlRole::Text, Some(value)) => self.text(member.kind, value)?,
                (_, None) => self.missing(member)?,
                (_, Some(Value::Null)) if member.repeats || !member.nillable => {
                    self.missing(member)?;
                }
                (_, Some(value)) => self.member(member, value)?,
            }
        }
        let Some((key, _)) = others.first() else {
            return Ok(());
        };
        let hint = suggest(key, members.iter().map(Member::key));
        Err(self.unfit(&format!("has no field `{}`; {hint}", clip(key, 80))))
    }

    /// Writes a required element that has no value, if the schema leaves a way to.
    ///
    /// Otherwise it is left out: WSDLs often require what their servers do not.
    fn missing(&mut self, member: &Member) -> Result<(), Failure> {
        match required_constant(member) {
            Some(fixed) => self.member(member, &fixed),
            None if member.required && member.nillable => self.member(member, &Value::Null),
            None => Ok(()),
        }
    }

    /// Writes the rest of a SOAP-ENC array's start tag, and its items.
    fn array(&mut self, item: TypeId, value: &Value) -> Result<(), Failure> {
        let Value::Array(items) = value else {
            return Err(self.unfit("must be a list"));
        };
        if self.encoded {
            let stated = match &self.schema.get(item).name {
                Some(name) => self.prefixed(name),
                None => "xsd:anyType".to_owned(),
            };
            write!(self.xml, " enc:arrayType=\"{stated}[{}]\"", items.len()).ok();
        }
        self.xml.push('>');
        for (index, value) in items.iter().enumerate() {
            self.path.push(index.to_string());
            self.element("item", item, value)?;
            self.path.pop();
        }
        Ok(())
    }

    /// Writes the end of a start tag, and the entries of Apache SOAP's `Map`, which is the type `map`.
    fn map(&mut self, map: TypeId, value: &Value) -> Result<(), Failure> {
        self.xml.push('>');
        for (key, value) in value.as_object().into_iter().flatten() {
            self.path.push(key.clone());
            self.xml += "<item>";
            self.element("key", TypeId::ANY, &key.as_str().into())?;
            let kind = if value.is_object() { map } else { TypeId::ANY };
            self.element("value", kind, value)?;
            self.xml += "</item>";
            self.path.pop();
        }
        Ok(())
    }

    /// Writes an element that the schema does not name, in the form that replies have.
    pub fn untyped(&mut self, namespace: usize, key: &str, value: &Value) -> Result<(), Failure> {
        if let (Value::Array(items), false) = (value, self.encoded) {
            for item in items {
                self.untyped(namespace, key, item)?;
            }
            return Ok(());
        }
        let local = self.checked_name(key)?.to_owned();
        let tag = self.prefixed(&Name { namespace, local });
        self.path.push(key.to_owned());
        if self.encoded || value.is_null() || value.get(TYPE_KEY).is_some() {
            self.element(&tag, TypeId::ANY, value)?;
        } else {
            write!(self.xml, "<{tag}").ok();
            self.untyped_content(namespace, value)?;
            write!(self.xml, "</{tag}>").ok();
        }
        self.path.pop();
        Ok(())
    }

    fn untyped_content(&mut self, namespace: usize, value: &Value) -> Result<(), Failure> {
        let Value::Object(object) = value else {
            self.xml.push('>');
            return self.text(TypeId::ANY, value);
        };
        for (key, value) in object {
            if let Some(name) = key.strip_prefix('@') {
                self.attribute(self.checked_name(name)?, TypeId::ANY, value)?;
            }
        }
        self.xml.push('>');
        for (key, value) in object {
            if key == TEXT_KEY {
                self.text(TypeId::ANY, value)?;
            } else if !key.starts_with('@') && key != TYPE_KEY {
                self.untyped(namespace, key, value)?;
            }
        }
        Ok(())
    }

    fn text(&mut self, kind: TypeId, value: &Value) -> Result<(), Failure> {
        let scalar = match self.schema.get(kind).content {
            Content::Text(scalar) => scalar,
            _ => Scalar::String,
        };
        if scalar == Scalar::Base64 {
            let file = files::read(value, &self.path.join("."), self.uploads)?;
            BASE64_STANDARD.encode_string(file.bytes, &mut self.xml);
            return Ok(());
        }
        if value.is_object() || value.is_array() {
            return Err(self.unfit("must be a single value"));
        }
        let text = scalar.write(value);
        if let Some(character) = text.chars().find(|character| !is_allowed(*character)) {
            let code = u32::from(character);
            return Err(self.unfit(&format!("holds U+{code:04X}, which XML cannot carry")));
        }
        self.xml += &escaped(&text);
        Ok(())
    }

    fn prefixed(&mut self, name: &Name) -> String {
        match self.schema.namespace(name.namespace) {
            "" => name.local.clone(),
            XML => format!("xml:{}", name.local),
            _ => {
                self.used.insert(name.namespace);
                format!("ns{}:{}", name.namespace, name.local)
            }
        }
    }

    /// A key as a name. It can have no prefix, and cannot declare a namespace.
    fn checked_name<'k>(&self, key: &'k str) -> Result<&'k str, Failure> {
        let starts_well = key.starts_with(|first: char| first.is_alphabetic() || first == '_');
        let goes_on_well = key
            .chars()
            .all(|c| c.is_alphanumeric() || "_-.".contains(c));
        if starts_well && goes_on_well && key != "xmlns" {
            return Ok(key);
        }
        Err(self.unfit(&format!(
            "has the key `{}`, which is no XML name",
            clip(key, 80)
        )))
    }

    fn unfit(&self, problem: &str) -> Failure {
        if self.path.is_empty() {
            return Failure::invalid(format!("the request {problem}"));
        }
        Failure::invalid(format!("`{}` {problem}", self.path.join(".")))
    }
}

fn required_constant(member: &Member) -> Option<Value> {
    let fixed = member.fixed.as_deref().filter(|_| member.required);
    fixed.map(Value::from)
}

/// The built-in type of a string, a number or a boolean.
fn type_for(value: &Value) -> Option<&'static str> {
    let whole = value.as_i64();
    match Type::of(value) {
        Type::String => Some("xsd:string"),
        Type::Boolean => Some("xsd:boolean"),
        Type::Integer if whole.is_some_and(|whole| i32::try_from(whole).is_ok()) => Some("xsd:int"),
        Type::Integer if whole.is_some() => Some("xsd:long"),
        Type::Integer => Some("xsd:integer"),
        Type::Number if value.to_string().contains(['e', 'E']) => Some("xsd:double"),
        Type::Number => Some("xsd:decimal"),
        Type::Array | Type::Object | Type::Null => None,
    }
}

/// XML 1.0, section 2.2.
fn is_allowed(character: char) -> bool {
    matches!(character, '\t' | '\n' | '\r' | ' '..='\u{FFFD}' | '\u{10000}'..)
}

/// Text for an element or an attribute. A parser would drop a bare carriage return.
pub fn escaped(text: &str) -> String {
    quick_xml::escape::escape(text).replace('\r', "&#13;")
}
