//! gRPC's framing on HTTP/2: length-prefixed messages, then a status in the trailers.

use bytes::{Buf, BufMut, Bytes, BytesMut};
use prost::Message;
use tenon_bundle::{ErrorCode, ReplyHead};
use tokio::time::{Instant, timeout_at};

use super::status::Status;
use crate::{
    Failure, Outgoing, Reply,
    net::{GRPC_MEDIA_TYPE, Incoming, MAX_REPLY_BYTES, stream_end, too_large},
};

/// A flag for compression, and the length.
const PREFIX_BYTES: usize = 5;
/// `grpc-timeout` holds eight digits.
const MAX_TIMEOUT_MS: u128 = 99_999_999;
/// Far more than one answer or one round of reflection holds.
const MAX_UNBOUNDED_MESSAGES: usize = 100_000;

pub struct Answer {
    /// The HTTP status, with the headers and the trailers.
    pub head: Reply,
    pub messages: Vec<Bytes>,
    /// Absent if a stream was left open, or if a proxy refused the call.
    pub status: Option<Status>,
}

pub fn frame(
    request: &mut Outgoing,
    messages: &[impl Message],
    deadline: Instant,
) -> Result<(), Failure> {
    let mut body = BytesMut::new();
    for message in messages {
        body.put_u8(0);
        body.put_u32(
            message
                .encoded_len()
                .try_into()
                .map_err(|_| Failure::invalid("the message is over 4 GiB"))?,
        );
        message.encode(&mut body).map_err(Failure::internal)?;
    }
    request.body = Some(body.freeze());
    let time_left = (deadline - Instant::now())
        .as_millis()
        .clamp(1, MAX_TIMEOUT_MS);
    request.headers.remove(http::header::ACCEPT);
    request.set_header("content-type", GRPC_MEDIA_TYPE)?;
    request.set_header("te", "trailers")?;
    request.set_header("grpc-timeout", &format!("{time_left}m"))
}

/// A stream may never end, so it has `bounds`: the most messages, and the call's deadline.
pub async fn read(
    mut incoming: Incoming,
    bounds: Option<(usize, Instant)>,
) -> Result<Answer, Failure> {
    let mut status = Status::take(&mut incoming.head.headers);
    let head = incoming.head.clone();
    let is_grpc = head
        .header("content-type")
        .is_some_and(|media| media.starts_with(GRPC_MEDIA_TYPE));
    if !head.status.is_success() {
        return Ok(Answer {
            head,
            messages: Vec::new(),
            status,
        });
    } else if !is_grpc && status.is_none() {
        return Err(Failure::upstream("the server does not answer in gRPC")
            .hint("Ask the user to check the base URL's port."));
    }
    let bounds = bounds.map(|(most, deadline)| (most, stream_end(deadline)));
    let (mut buffer, mut messages, mut size) = (BytesMut::new(), Vec::new(), 0);
    while status.is_none() {
        let next = match bounds {
            Some((_, until)) => timeout_at(until, incoming.chunk()).await,
            None => Ok(incoming.chunk().await),
        };
        let Ok(next) = next else { break };
        let cut_short = || {
            Failure::new(
                ErrorCode::OutcomeUnknown,
                "the answer ended before its status",
            )
            .transient()
        };
        match next? {
            Some(chunk) => {
                size += chunk.len();
                buffer.extend_from_slice(&chunk);
            }
            None => status = Some(Status::take(&mut incoming.head.headers).ok_or_else(cut_short)?),
        }
        while let Some(message) = take_message(&mut buffer)? {
            messages.push(message);
        }
        match bounds {
            Some((most, _)) if messages.len() > most || size > MAX_REPLY_BYTES => {
                messages.truncate(most);
                break;
            }
            None if size > MAX_REPLY_BYTES || messages.len() > MAX_UNBOUNDED_MESSAGES => {
                return Err(too_large());
            }
            _ => {}
        }
    }
    if status.as_ref().is_some_and(Status::is_ok) && !buffer.is_empty() {
        return Err(Failure::upstream("the answer's last message is cut short"));
    }
    Ok(Answer {
        head: incoming.head,
        messages,
        status,
    })
}

fn take_message(buffer: &mut BytesMut) -> Result<Option<Bytes>, Failure> {
    let Some(mut prefix) = buffer.get(..PREFIX_BYTES) else {
        return Ok(None);
    };
    let (is_compressed, length) = (prefix.get_u8() != 0, prefix.get_u32() as usize);
    if is_compressed {
        return Err(Failure::upstream(
            "the server compressed its answer, though no compression was offered",
        ));
    } else if length > MAX_REPLY_BYTES {
        return Err(too_large());
    }
    let is_whole = buffer.len() >= PREFIX_BYTES + length;
    Ok(is_whole.then(|| {
        buffer
            .split_to(PREFIX_BYTES + length)
            .freeze()
            .slice(PREFIX_BYTES..)
    }))
}
