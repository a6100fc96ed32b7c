//! WS-Security's header, which a policy's timestamp and a login's token share.

use jiff::{SignedDuration, Timestamp};
use quick_xml::{Reader, events::Event};
use tenon_engine::Failure;

use crate::Outgoing;

/// How all of the standard's names begin.
pub(crate) const OASIS: &str = "http://docs.oasis-open.org/wss/2004/01/oasis-200401-wss";

/// What WCF and CXF give a message by default.
const LIFETIME: SignedDuration = SignedDuration::from_mins(5);

/// A time as the standard's elements hold it.
pub(crate) fn written(time: Timestamp) -> String {
    time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string()
}

/// Adds a `wsu:Timestamp`, unless the header has one.
pub(crate) fn add_timestamp(request: &mut Outgoing) -> Result<(), Failure> {
    let start = format!(r#"<wsu:Timestamp xmlns:wsu="{OASIS}-wssecurity-utility-1.0.xsd">"#);
    // No value can hold this text, since values are escaped.
    let body = request.body.as_deref().unwrap_or_default();
    if memchr::memmem::find(body, start.as_bytes()).is_some() {
        return Ok(());
    }
    let now = Timestamp::now();
    let (created, expires) = (
        written(now),
        written(now.checked_add(LIFETIME).unwrap_or(now)),
    );
    let times = format!("<wsu:Created>{created}</wsu:Created><wsu:Expires>{expires}</wsu:Expires>");
    add(request, &format!("{start}{times}</wsu:Timestamp>"))
}

/// Adds an element at the header's end. A request with no body, such as one that follows a
/// redirect, has no place for it.
pub(crate) fn add(request: &mut Outgoing, element: &str) -> Result<(), Failure> {
    let Some(body) = &request.body else {
        return Ok(());
    };
    let secured = std::str::from_utf8(body)
        .ok()
        .and_then(|xml| with_element(xml, element));
    let Some(secured) = secured else {
        return Err(Failure::mapping(
            "a `wsse` login needs a SOAP request, and this is not one",
        ));
    };
    request.body = Some(secured.into());
    Ok(())
}

/// Reads no further than the first child of the envelope's header.
fn with_element(envelope: &str, element: &str) -> Option<String> {
    let mut reader = Reader::from_str(envelope);
    let root = next_tag(&mut reader)?;
    let prefix = root.name.strip_suffix("Envelope")?;
    let must_understand = if prefix.is_empty() {
        String::new()
    } else {
        format!(" {prefix}mustUnderstand=\"1\"")
    };
    let security = format!(
        "<wsse:Security xmlns:wsse=\"{OASIS}-wssecurity-secext-1.0.xsd\"{must_understand}>\
         {element}</wsse:Security>"
    );
    let header = format!("<{prefix}Header>{security}</{prefix}Header>");

    let child = next_tag(&mut reader)?;
    let mut secured = envelope.to_owned();
    if child.name != format!("{prefix}Header") {
        secured.insert_str(child.start, &header);
    } else if child.is_empty {
        secured.replace_range(child.start..child.end, &header);
    } else if next_tag(&mut reader)?.name == "wsse:Security" {
        secured.insert_str(envelope.find("</wsse:Security>")?, element);
    } else {
        secured.insert_str(child.end, &security);
    }
    Some(secured)
}

/// An opening tag, and where it is in the text.
struct Tag {
    name: String,
    start: usize,
    end: usize,
    is_empty: bool,
}

fn next_tag(reader: &mut Reader<&[u8]>) -> Option<Tag> {
    loop {
        let start = reader.buffer_position().try_into().ok()?;
        let event = reader.read_event().ok()?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) => {
                return Some(Tag {
                    name: tag.name().as_ref().to_owned(),
                    start,
                    end: reader.buffer_position().try_into().ok()?,
                    is_empty: matches!(event, Event::Empty(_)),
                });
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_element_goes_into_the_header_whether_or_not_there_is_one() {
        for (header, others) in [
            ("", 0),
            ("<s:Header/>", 0),
            ("<s:Header><a/></s:Header>", 1),
        ] {
            let envelope = format!(
                "<?xml version='1.0'?>\n<s:Envelope xmlns:s='urn:s'>\n{header}<s:Body/></s:Envelope>"
            );
            let secured = with_element(&envelope, "token").unwrap();
            let document = roxmltree::Document::parse(&secured).unwrap();
            let header = document.root_element().first_element_child().unwrap();
            assert!(header.has_tag_name(("urn:s", "Header")));
            assert_eq!(header.children().count(), 1 + others);
            let security = header.first_child().unwrap();
            assert_eq!(security.attribute(("urn:s", "mustUnderstand")), Some("1"));
            assert_eq!(security.text(), Some("token"));
        }
        assert_eq!(with_element("<order/>", "token"), None);
    }
}
