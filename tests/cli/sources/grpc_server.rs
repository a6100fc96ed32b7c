//! A mock gRPC server that works in bytes, so that tests do not share the product's encoder.

use std::sync::{Arc, Mutex};

use http::{HeaderMap, HeaderName, Response};

use crate::support::Request;

pub struct Answer {
    pub messages: Vec<Vec<u8>>,
    /// With none, the stream stays open.
    pub trailers: Vec<(&'static str, String)>,
}

impl Answer {
    pub fn ok(messages: Vec<Vec<u8>>) -> Self {
        Self {
            messages,
            trailers: vec![("grpc-status", "0".to_owned())],
        }
    }

    pub fn status(code: u8, message: &str) -> Self {
        let trailers = vec![
            ("grpc-status", code.to_string()),
            ("grpc-message", message.to_owned()),
        ];
        Self {
            messages: Vec::new(),
            trailers,
        }
    }
}

/// A length-delimited protobuf field.
pub fn field(number: u8, contents: impl AsRef<[u8]>) -> Vec<u8> {
    let length = contents.as_ref().len();
    let prefix = if length < 128 {
        vec![length as u8]
    } else {
        vec![length as u8 | 0x80, (length >> 7) as u8]
    };
    [&[number << 3 | 2], &prefix[..], contents.as_ref()].concat()
}

pub fn framed(message: &[u8]) -> Vec<u8> {
    [&[0], &(message.len() as u32).to_be_bytes()[..], message].concat()
}

type Answerer = Arc<dyn Fn(&Request) -> Answer + Send + Sync>;
type Log = Arc<Mutex<Vec<Request>>>;

pub struct GrpcServer {
    pub url: String,
    requests: Log,
    _runtime: tokio::runtime::Runtime,
}

impl GrpcServer {
    pub fn start(answer: impl Fn(&Request) -> Answer + Send + Sync + 'static) -> Self {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .enable_all()
            .build()
            .unwrap();
        let listener = runtime
            .block_on(tokio::net::TcpListener::bind("127.0.0.1:0"))
            .unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let (answer, requests): (Answerer, Log) = (Arc::new(answer), Arc::default());
        let log = requests.clone();
        runtime.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                tokio::spawn(converse(socket, answer.clone(), log.clone()));
            }
        });
        Self {
            url,
            requests,
            _runtime: runtime,
        }
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

async fn converse(
    socket: tokio::net::TcpStream,
    answer: Answerer,
    log: Log,
) -> Result<(), h2::Error> {
    let mut connection = h2::server::Builder::new().handshake(socket).await?;
    while let Some((request, respond)) = connection.accept().await.transpose()? {
        tokio::spawn(serve(request, respond, answer.clone(), log.clone()));
    }
    Ok(())
}

async fn serve(
    request: http::Request<h2::RecvStream>,
    mut respond: h2::server::SendResponse<std::io::Cursor<Vec<u8>>>,
    answer: Answerer,
    log: Log,
) -> Result<(), h2::Error> {
    let (head, mut incoming) = request.into_parts();
    let mut body = Vec::new();
    while let Some(chunk) = incoming.data().await {
        body.extend(chunk?);
    }
    let request = Request {
        method: head.method.to_string(),
        target: head.uri.path().to_owned(),
        headers: head
            .headers
            .iter()
            .map(|(name, value)| (name.to_string(), value.to_str().unwrap().to_owned()))
            .collect(),
        index: log.lock().unwrap().len(),
        body,
    };
    let Answer { messages, trailers } = answer(&request);
    log.lock().unwrap().push(request);

    let header = |(name, value): &(&'static str, String)| {
        (HeaderName::from_static(name), value.parse().unwrap())
    };
    let trailers: HeaderMap = trailers.iter().map(header).collect();
    let mut response = Response::builder()
        .header("content-type", "application/grpc")
        .body(())
        .unwrap();
    if messages.is_empty() && !trailers.is_empty() {
        response.headers_mut().extend(trailers);
        return respond.send_response(response, true).map(drop);
    }
    let mut stream = respond.send_response(response, false)?;
    // Messages do not keep to frames.
    for piece in messages
        .iter()
        .flat_map(|message| framed(message))
        .collect::<Vec<_>>()
        .chunks(31)
    {
        stream.send_data(std::io::Cursor::new(piece.to_vec()), false)?;
    }
    if trailers.is_empty() {
        std::future::pending().await
    } else {
        stream.send_trailers(trailers)
    }
}
