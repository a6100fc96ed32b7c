//! A mock API that keeps each request as it arrived, and can misbehave at the level of bytes.

use std::{
    collections::HashMap,
    io::{BufRead, BufReader, Read, Write},
    net::{TcpListener, TcpStream},
    sync::{Arc, Mutex},
};

use serde_json::Value;

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    /// The path and the query, as they were sent.
    pub target: String,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
    /// How many requests came before it.
    pub index: usize,
}

impl Request {
    pub fn path(&self) -> &str {
        self.target.split('?').next().unwrap()
    }

    pub fn header(&self, name: &str) -> &str {
        self.headers.get(name).map_or("", String::as_str)
    }

    pub fn query(&self) -> Value {
        url::form_urlencoded::parse(
            self.target
                .split_once('?')
                .map_or("", |(_, query)| query)
                .as_bytes(),
        )
        .collect()
    }

    pub fn form(&self) -> Value {
        url::form_urlencoded::parse(&self.body).collect()
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.body).into_owned()
    }

    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }
}

pub enum Reply {
    Whole {
        status: u16,
        headers: Vec<(String, String)>,
        body: Vec<u8>,
    },
    /// Does what it likes with the connection, which is then closed.
    Raw(Box<dyn FnOnce(&mut TcpStream) + Send>),
}

impl Reply {
    pub fn bytes(media_type: &str, body: impl Into<Vec<u8>>) -> Self {
        Self::Whole {
            status: 200,
            headers: vec![("Content-Type".into(), media_type.into())],
            body: body.into(),
        }
    }

    pub fn json(body: Value) -> Self {
        Self::bytes("application/json", body.to_string())
    }

    pub fn empty(status: u16) -> Self {
        Self::Whole {
            status,
            headers: Vec::new(),
            body: Vec::new(),
        }
    }

    pub fn redirect(status: u16, to: &str) -> Self {
        Self::empty(status).header("Location", to)
    }

    /// Never answers, and returns once the client hangs up.
    pub fn silence() -> Self {
        Self::Raw(Box::new(|stream| drop(stream.read_to_end(&mut Vec::new()))))
    }

    pub fn status(mut self, code: u16) -> Self {
        if let Self::Whole { status, .. } = &mut self {
            *status = code;
        }
        self
    }

    pub fn header(mut self, name: &str, value: &str) -> Self {
        if let Self::Whole { headers, .. } = &mut self {
            headers.push((name.into(), value.into()));
        }
        self
    }
}

pub struct Api {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Api {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let api = Self {
            url: format!("http://{}", listener.local_addr().unwrap()),
            requests: Arc::default(),
        };
        let answer = Arc::new(answer);
        let requests = api.requests.clone();
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                let requests = requests.clone();
                std::thread::spawn(move || converse(stream, &*answer, &requests));
            }
        });
        api
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }

    /// The one request that has arrived.
    #[track_caller]
    pub fn only(&self) -> Request {
        let mut requests = self.requests();
        assert_eq!(requests.len(), 1, "{requests:?}");
        requests.remove(0)
    }

    #[track_caller]
    pub fn last(&self) -> Request {
        self.requests().pop().expect("no request arrived")
    }

    pub fn targets(&self) -> Vec<String> {
        self.requests()
            .into_iter()
            .map(|request| request.target)
            .collect()
    }
}

fn converse(
    mut stream: TcpStream,
    answer: &dyn Fn(&Request) -> Reply,
    requests: &Mutex<Vec<Request>>,
) -> Option<()> {
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    loop {
        let head: Vec<String> = reader
            .by_ref()
            .lines()
            .map_while(Result::ok)
            .take_while(|line| !line.is_empty())
            .collect();
        let mut start = head.first()?.split(' ').map(str::to_owned);
        let headers: HashMap<_, _> = head
            .iter()
            .skip(1)
            .filter_map(|line| line.split_once(": "))
            .map(|(name, value)| (name.to_lowercase(), value.to_owned()))
            .collect();
        let mut body = vec![
            0;
            headers
                .get("content-length")
                .map_or(0, |length| length.parse().unwrap())
        ];
        reader.read_exact(&mut body).ok()?;
        let request = {
            let mut requests = requests.lock().unwrap();
            let request = Request {
                method: start.next()?,
                target: start.next()?,
                headers,
                body,
                index: requests.len(),
            };
            requests.push(request.clone());
            request
        };
        match answer(&request) {
            Reply::Raw(misbehave) => {
                misbehave(&mut stream);
                return None;
            }
            Reply::Whole {
                status,
                headers,
                body,
            } => {
                let headers: String = headers
                    .iter()
                    .flat_map(|(name, value)| [name, ": ", value, "\r\n"])
                    .collect();
                let head = format!(
                    "HTTP/1.1 {status} Status\r\n{headers}Content-Length: {}\r\n\r\n",
                    body.len()
                );
                stream.write_all(&[head.as_bytes(), &body].concat()).ok()?;
            }
        }
    }
}
