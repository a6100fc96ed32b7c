//! gRPC's framing on HTTP/2: length-prefixed messages, then a status in the trailers.

use std::io::Read;

use bytes::{Buf, BufMut, Bytes, BytesMut};
use flate2::read::{MultiGzDecoder, ZlibDecoder};
use prost::Message;
use tenon_bundle::{ErrorCode, ReplyHead};
use tenon_engine::Failure;
use tokio::time::{Instant, timeout_at};

use super::status::Status;
use crate::{
    Outgoing, Reply,
    net::{GRPC_MEDIA_TYPE, Incoming, MAX_REPLY_BYTES, stream_end, too_large},
};

/// A flag for compression, and the length.
const PREFIX_BYTES: usize = 5;
/// `grpc-timeout` holds eight digits.
const MAX_TIMEOUT_MS: u128 = 99_999_999;
/// Far more than one answer or one round of reflection holds.
const MAX_UNBOUNDED_MESSAGES: usize = 100_000;

pub struct GrpcReply {
    /// The HTTP status, with the headers and the trailers.
    pub head: Reply,
    pub messages: Vec<Bytes>,
    /// Absent if a stream was left open, or if a proxy refused the call.
    pub status: Option<Status>,
}

/// Makes `request` a call that sends `messages`.
pub fn frame(
    request: &mut Outgoing,
    messages: &[impl Message],
    deadline: Instant,
) -> Result<(), Failure> {
    let mut body = BytesMut::new();
    for message in messages {
        let Ok(length) = message.encoded_len().try_into() else {
            return Err(Failure::invalid("the message is over 4 GiB"));
        };
        body.put_u8(0);
        body.put_u32(length);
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

/// Where to leave a stream, which may never end.
#[derive(Clone, Copy)]
pub struct StreamLimits {
    pub messages: usize,
    /// The call's own deadline. The stream is left a little before it.
    pub deadline: Instant,
}

/// Reads an answer to its end, or a stream as far as its `bounds`.
pub async fn read(
    mut incoming: Incoming,
    bounds: Option<StreamLimits>,
) -> Result<GrpcReply, Failure> {
    let mut status = Status::take(&mut incoming.head.headers);
    if !incoming.head.status.is_success() {
        return Ok(GrpcReply {
            head: incoming.head,
            messages: Vec::new(),
            status,
        });
    }
    let media_type = incoming.head.header("content-type").unwrap_or_default();
    if !media_type.starts_with(GRPC_MEDIA_TYPE) && status.is_none() {
        return Err(Failure::upstream("the server does not answer in gRPC")
            .hint("Ask the user to check the base URL's port."));
    }
    let mut frames = Frames {
        encoding: incoming
            .head
            .header("grpc-encoding")
            .unwrap_or_default()
            .to_string(),
        ..Frames::default()
    };
    let until = bounds.map(|bounds| stream_end(bounds.deadline));
    while status.is_none() {
        let next = match until {
            Some(until) => timeout_at(until, incoming.chunk()).await,
            None => Ok(incoming.chunk().await),
        };
        let Ok(next) = next else { break };
        match next? {
            Some(chunk) => frames.add(&chunk)?,
            None => status = Some(final_status(&mut incoming.head)?),
        }
        let most = bounds.map_or(MAX_UNBOUNDED_MESSAGES, |bounds| bounds.messages);
        if frames.messages.len() > most || frames.size > MAX_REPLY_BYTES {
            if bounds.is_none() {
                return Err(too_large());
            }
            frames.messages.truncate(most);
            break;
        }
    }
    if status.as_ref().is_some_and(Status::is_ok) && !frames.buffer.is_empty() {
        return Err(Failure::upstream("the answer's last message is cut short"));
    }
    Ok(GrpcReply {
        head: incoming.head,
        messages: frames.messages,
        status,
    })
}

fn final_status(head: &mut Reply) -> Result<Status, Failure> {
    match Status::take(&mut head.headers) {
        Some(status) => Ok(status),
        None => {
            let message = "the answer ended before its status";
            Err(Failure::new(ErrorCode::OutcomeUnknown, message).transient())
        }
    }
}

/// The messages of an answer, as its bytes arrive.
#[derive(Default)]
struct Frames {
    /// How the server compresses. Some do, whether or not the client offers to read that.
    encoding: String,
    buffer: BytesMut,
    messages: Vec<Bytes>,
    /// The bytes of all the messages, uncompressed.
    size: usize,
}

impl Frames {
    fn add(&mut self, chunk: &[u8]) -> Result<(), Failure> {
        self.buffer.extend_from_slice(chunk);
        while self.size <= MAX_REPLY_BYTES
            && let Some(mut prefix) = self.buffer.get(..PREFIX_BYTES)
        {
            let is_compressed = prefix.get_u8() != 0;
            let length = prefix.get_u32() as usize;
            if length > MAX_REPLY_BYTES {
                return Err(too_large());
            }
            if self.buffer.len() < PREFIX_BYTES + length {
                break;
            }
            self.buffer.advance(PREFIX_BYTES);
            let mut message = self.buffer.split_to(length).freeze();
            if is_compressed {
                message = self.decompress(&message)?;
            }
            self.size += message.len();
            self.messages.push(message);
        }
        Ok(())
    }

    fn decompress(&self, compressed: &[u8]) -> Result<Bytes, Failure> {
        let decoder: Box<dyn Read> = match self.encoding.as_str() {
            "gzip" => Box::new(MultiGzDecoder::new(compressed)),
            "deflate" => Box::new(ZlibDecoder::new(compressed)),
            other => {
                let message =
                    format!("the server's compression, `{other}`, is not gzip or deflate");
                return Err(Failure::upstream(message));
            }
        };
        let mut message = Vec::new();
        let mut bounded = decoder.take(MAX_REPLY_BYTES as u64 + 1);
        if let Err(cause) = bounded.read_to_end(&mut message) {
            let message = format!("the server's compressed answer is damaged: {cause}");
            return Err(Failure::upstream(message));
        }
        if message.len() > MAX_REPLY_BYTES {
            return Err(too_large());
        }
        Ok(message.into())
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use flate2::{Compression, write::GzEncoder};

    use super::*;

    #[test]
    fn compressed_and_plain_messages_are_read_across_chunks() {
        let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
        encoder.write_all(b"first").unwrap();
        let zipped = encoder.finish().unwrap();
        let prefix = [1, 0, 0, 0, zipped.len() as u8];
        let wire = [&prefix[..], &zipped, b"\0\0\0\0\x06second"].concat();

        let mut frames = Frames {
            encoding: "gzip".to_owned(),
            ..Frames::default()
        };
        for chunk in wire.chunks(3) {
            frames.add(chunk).unwrap();
        }
        assert_eq!(frames.messages, ["first", "second"]);
    }
}
