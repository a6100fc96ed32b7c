//! A request's parameters, read back from its bytes as the server will read them.
//!
//! Names and values stay bytes: a form may be in GBK, and a signature must cover what is sent.

use http::header::CONTENT_TYPE;
use memchr::memmem;
use percent_encoding::percent_decode;
use serde_json::{Map, Value};
use tenon_bundle::text::plain;

use crate::Outgoing;

pub(super) struct Param {
    pub name: Vec<u8>,
    pub value: Vec<u8>,
}

/// Those of the query, and the top-level values of a form or of a JSON body.
pub(super) fn all(request: &Outgoing) -> Vec<Param> {
    let mut params = in_query_and_form(request);
    let (Some(media_type), Some(body)) = (media_type(request), &request.body) else {
        return params;
    };
    if media_type.subtype() == mime::JSON || media_type.suffix() == Some(mime::JSON) {
        params.extend(in_json(body));
    } else if let Some(boundary) = media_type.get_param(mime::BOUNDARY) {
        params.extend(in_multipart(body, boundary.as_str()));
    }
    params
}

/// Those that OAuth 1.0a signs.
pub(super) fn in_query_and_form(request: &Outgoing) -> Vec<Param> {
    let mut params = url_encoded(request.url.query().unwrap_or_default().as_bytes());
    if let Some(body) = &request.body
        && media_type(request).is_some_and(|media| media.subtype() == mime::WWW_FORM_URLENCODED)
    {
        params.extend(url_encoded(body));
    }
    params
}

fn media_type(request: &Outgoing) -> Option<mime::Mime> {
    request
        .headers
        .get(CONTENT_TYPE)?
        .to_str()
        .ok()?
        .parse()
        .ok()
}

fn url_encoded(text: &[u8]) -> Vec<Param> {
    let mut params = Vec::new();
    for pair in text.split(|byte| *byte == b'&') {
        if pair.is_empty() {
            continue;
        }
        let mut parts = pair.splitn(2, |byte| *byte == b'=');
        params.push(Param {
            name: unescaped(parts.next().unwrap_or_default()),
            value: unescaped(parts.next().unwrap_or_default()),
        });
    }
    params
}

fn unescaped(text: &[u8]) -> Vec<u8> {
    let mut spaced = text.to_vec();
    for byte in &mut spaced {
        if *byte == b'+' {
            *byte = b' ';
        }
    }
    percent_decode(&spaced).collect()
}

/// A list or an object is its compact JSON, and a null is no value.
fn in_json(body: &[u8]) -> Vec<Param> {
    let fields: Map<String, Value> = serde_json::from_slice(body).unwrap_or_default();
    let mut params = Vec::new();
    for (name, value) in fields {
        if !value.is_null() {
            params.push(Param {
                name: name.into_bytes(),
                value: plain(&value).into_owned().into_bytes(),
            });
        }
    }
    params
}

/// The parts that are not files, which is what gateways sign.
fn in_multipart(body: &[u8], boundary: &str) -> Vec<Param> {
    let delimiter = format!("--{boundary}");
    let starts: Vec<usize> = memmem::find_iter(body, &delimiter).collect();
    let mut params = Vec::new();
    for bounds in starts.windows(2) {
        params.extend(text_part(&body[bounds[0]..bounds[1]]));
    }
    params
}

fn text_part(part: &[u8]) -> Option<Param> {
    const BLANK_LINE: &[u8] = b"\r\n\r\n";
    let (head, rest) = part.split_at(memmem::find(part, BLANK_LINE)?);
    let head = std::str::from_utf8(head).ok()?;
    if head.contains("; filename") {
        return None;
    }
    let (_, quoted) = head.split_once("; name=\"")?;
    let (name, _) = quoted.split_once('"')?;
    Some(Param {
        name: name.into(),
        value: rest[BLANK_LINE.len()..].strip_suffix(b"\r\n")?.to_vec(),
    })
}

#[cfg(test)]
mod tests {
    use http::Method;

    use super::*;

    fn params(media_type: &str, body: &'static str) -> Vec<String> {
        let url = "http://erp.test/?q=a+b%2B&flag".parse().unwrap();
        let mut request = Outgoing::new(Method::POST, url);
        request.set_header("content-type", media_type).unwrap();
        request.body = Some(body.into());
        let mut written = Vec::new();
        for param in all(&request) {
            written.push(format!(
                "{}:{}",
                param.name.escape_ascii(),
                param.value.escape_ascii()
            ));
        }
        written
    }

    #[test]
    fn each_kind_of_body_gives_its_top_level_values() {
        assert_eq!(params("text/plain", "a=1"), ["q:a b+", "flag:"]);
        let form = params(
            "application/x-www-form-urlencoded; charset=gbk",
            "a=%BC%D7&a=x=y",
        );
        assert_eq!(form[2..], [r"a:\xbc\xd7", "a:x=y"]);
        let json = params("application/json", r#"{"n":1.10,"l":[1,true],"x":null}"#);
        assert_eq!(json[2..], ["n:1.10", "l:[1,true]"]);
        let parts = "--b\r\nContent-Disposition: form-data; name=\"t\"\r\n\r\nv\r\n\
            --b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"f\"\r\n\r\nx\r\n--b--\r\n";
        assert_eq!(
            params("multipart/form-data; boundary=b", parts)[2..],
            ["t:v"]
        );
    }
}
