//! SOAP as a bundle holds it: the plan for one request, and the XML types that all requests share.
//!
//! Shapes tell a model what to pass. They know nothing of order, namespaces or attributes, so the
//! types here say how the same values are laid out as XML.

mod limits;
mod scalar;
mod schema;

pub use limits::{Excess, XmlError, parse_xml};
pub use scalar::Scalar;
pub use schema::{Content, Member, Name, Schema, TypeId, XmlRole, XmlType};
use serde::{Deserialize, Serialize};

use crate::{HttpRequest, is_default};

/// The namespace of XML Schema's own elements and types.
pub const XSD: &str = "http://www.w3.org/2001/XMLSchema";
/// The namespace of SOAP 1.1's section 5 encoding.
pub const ENCODING: &str = "http://schemas.xmlsoap.org/soap/encoding/";
/// The namespace of Apache SOAP's `Map`, which Axis and PHP use too.
pub const APACHE: &str = "http://xml.apache.org/xml-soap";
/// The namespace of `xml:lang`.
pub const XML: &str = "http://www.w3.org/XML/1998/namespace";

/// The key under which a value names its type, where an element may hold several.
pub const TYPE_KEY: &str = "xsi_type";
/// The key under which a result holds the reply's SOAP headers.
pub const HEADERS_KEY: &str = "soap";

/// A POST of one envelope. The `body.*` targets are the request message's members, and the
/// `soap.*` targets are its headers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct SoapRequest {
    /// Which envelope is written.
    pub version: Version,
    /// What follows the server's URL. Empty when that URL is the endpoint.
    #[serde(skip_serializing_if = "is_default")]
    pub path: String,
    /// An index into the manifest's `other_servers`.
    #[serde(skip_serializing_if = "is_default")]
    pub server: Option<usize>,
    /// The binding's `soapAction`.
    pub action: String,
    /// Present when the binding asks for WS-Addressing.
    #[serde(skip_serializing_if = "is_default")]
    pub addressing: Option<Addressing>,
    /// The binding's policy asks for a `wsu:Timestamp`.
    #[serde(skip_serializing_if = "is_default")]
    pub timestamp: bool,
    /// The key that the login puts in the other operations' bodies, and that has no place in this one.
    #[serde(skip_serializing_if = "is_default")]
    pub unwanted_key: Option<String>,
    /// `use="encoded"`: each element states its type.
    #[serde(skip_serializing_if = "is_default")]
    pub encoded: bool,
    /// What is sent.
    pub input: Message,
    /// What comes back. A one-way operation has none.
    #[serde(skip_serializing_if = "is_default")]
    pub output: Option<Message>,
}

impl SoapRequest {
    /// The POST that carries the envelope, without its body.
    pub fn as_http(&self) -> HttpRequest {
        HttpRequest {
            method: "POST".to_owned(),
            path: self.path.clone(),
            server: self.server,
            ..HttpRequest::default()
        }
    }
}

/// A version of SOAP.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Version {
    /// SOAP 1.1.
    #[default]
    #[serde(rename = "1.1")]
    Soap11,
    /// SOAP 1.2.
    #[serde(rename = "1.2")]
    Soap12,
}

/// What the WS-Addressing headers of a request say.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Addressing {
    /// The namespace of the revision that the service speaks.
    pub namespace: String,
    /// The text of `wsa:Action`.
    pub action: String,
}

/// The content of one envelope.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Message {
    /// The one element in the body. Without it, the members of `kind` stand in the body itself.
    #[serde(skip_serializing_if = "is_default")]
    pub wrapper: Option<Name>,
    /// The type whose members are the arguments, or the result's fields.
    pub kind: TypeId,
    /// The headers that the binding declares.
    #[serde(skip_serializing_if = "is_default")]
    pub headers: Vec<Member>,
}
