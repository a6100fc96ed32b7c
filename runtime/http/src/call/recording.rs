//! A request and its reply as `tenon test --record` may keep them: with no secret in either.

use bytes::Bytes;
use http::{HeaderMap, HeaderValue, header::SET_COOKIE};
use tenon_engine::mask::Masker;

use crate::{Outgoing, Reply};

pub(super) fn masked_request(mut request: Outgoing, masker: &Masker) -> Outgoing {
    if let Ok(url) = masker.text(request.url.as_str()).parse() {
        request.url = url;
    }
    request.headers = masked_headers(&request.headers, masker);
    request.body = request.body.map(|body| masked_body(&body, masker));
    request
}

pub(super) fn masked_reply(reply: &Reply, masker: &Masker) -> Reply {
    let mut headers = masked_headers(&reply.headers, masker);
    headers.remove(SET_COOKIE);
    Reply {
        status: reply.status,
        headers,
        body: masked_body(&reply.body, masker),
    }
}

fn masked_headers(headers: &HeaderMap, masker: &Masker) -> HeaderMap {
    let mut masked = HeaderMap::new();
    for (name, value) in headers {
        let mut bytes = value.as_bytes().to_vec();
        masker.bytes(&mut bytes);
        if let Ok(value) = HeaderValue::from_bytes(&bytes) {
            masked.append(name, value);
        }
    }
    masked
}

fn masked_body(body: &[u8], masker: &Masker) -> Bytes {
    if let Ok(mut json) = serde_json::from_slice(body) {
        masker.value(&mut json);
        return json.to_string().into();
    }
    let mut bytes = body.to_vec();
    masker.bytes(&mut bytes);
    bytes.into()
}
