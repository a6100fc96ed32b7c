//! Asks a gRPC server for its services and the files that define them.
//!
//! Reflection is a two-way stream, but each round here sends all its questions and then listens.

use std::collections::{BTreeMap, BTreeSet};

use http::{HeaderMap, Method};
use prost::Message;
use tenon_engine::Failure;
use tokio::time::{Instant, timeout_at};
use url::Url;

use super::wire;
use crate::{
    Http, Outgoing,
    net::{MAX_REPLY_BYTES, SIDE_REQUEST_TIMEOUT, no_answer, too_large},
};

const VERSIONS: [&str; 2] = ["v1", "v1alpha"];

/// `ServerReflectionRequest`. One field is set.
#[derive(Message)]
struct ReflectionRequest {
    #[prost(string, optional, tag = "3")]
    file_by_name: Option<String>,
    #[prost(string, optional, tag = "4")]
    file_of_symbol: Option<String>,
    #[prost(string, optional, tag = "7")]
    list_services: Option<String>,
}

/// `ServerReflectionResponse`. An error sets neither field.
#[derive(Message)]
struct ReflectionResponse {
    #[prost(message, optional, tag = "4")]
    files: Option<Files>,
    #[prost(message, optional, tag = "6")]
    services: Option<Services>,
}

#[derive(Message)]
struct Files {
    #[prost(bytes = "vec", repeated, tag = "1")]
    encoded: Vec<Vec<u8>>,
}

#[derive(Message)]
struct Services {
    #[prost(message, repeated, tag = "1")]
    all: Vec<Service>,
}

#[derive(Message)]
struct Service {
    #[prost(string, tag = "1")]
    name: String,
}

/// The start of a `FileDescriptorProto`.
#[derive(Message)]
struct FileHead {
    #[prost(string, tag = "1")]
    name: String,
    #[prost(string, repeated, tag = "3")]
    imports: Vec<String>,
}

struct Mirror<'a> {
    http: &'a Http,
    server: &'a Url,
    headers: &'a HeaderMap,
    deadline: Instant,
}

impl Http {
    /// The server's service names, and an encoded `FileDescriptorProto` for each file.
    pub async fn reflect(
        &self,
        server: &Url,
        headers: &HeaderMap,
    ) -> Result<(Vec<String>, Vec<Vec<u8>>), Failure> {
        let mirror = Mirror {
            http: self,
            server,
            headers,
            deadline: Instant::now() + SIDE_REQUEST_TIMEOUT,
        };
        let whole = async {
            let (version, services) = mirror.services().await?;
            let files = mirror.files(version, &services).await?;
            Ok((services, files))
        };
        timeout_at(mirror.deadline, whole)
            .await
            .map_err(|_| no_answer(server))?
    }
}

impl Mirror<'_> {
    /// The version of reflection that the server has, and its services.
    async fn services(&self) -> Result<(&'static str, Vec<String>), Failure> {
        for version in VERSIONS {
            let question = ReflectionRequest {
                list_services: Some(String::new()),
                ..ReflectionRequest::default()
            };
            if let Some(responses) = self.ask(version, &[question]).await? {
                let mut names = Vec::new();
                for response in responses {
                    let services = response.services.unwrap_or_default().all;
                    names.extend(services.into_iter().map(|service| service.name));
                }
                return Ok((version, names));
            }
        }
        Err(Failure::upstream("the server does not offer reflection"))
    }

    /// Most servers send a file's imports along with it; any that did not come are asked for.
    async fn files(&self, version: &str, services: &[String]) -> Result<Vec<Vec<u8>>, Failure> {
        let mut questions = Vec::new();
        for name in services {
            questions.push(ReflectionRequest {
                file_of_symbol: Some(name.clone()),
                ..ReflectionRequest::default()
            });
        }
        let mut files = BTreeMap::new();
        let mut asked_for = BTreeSet::new();
        while !questions.is_empty() {
            let mut imports = Vec::new();
            for response in self.ask(version, &questions).await?.unwrap_or_default() {
                for encoded in response.files.unwrap_or_default().encoded {
                    let head = FileHead::decode(encoded.as_slice()).map_err(damaged)?;
                    imports.extend(head.imports);
                    files.insert(head.name, encoded);
                }
            }
            if files.values().map(Vec::len).sum::<usize>() > MAX_REPLY_BYTES {
                return Err(too_large());
            }
            questions.clear();
            for name in imports {
                if !files.contains_key(&name) && asked_for.insert(name.clone()) {
                    questions.push(ReflectionRequest {
                        file_by_name: Some(name),
                        ..ReflectionRequest::default()
                    });
                }
            }
        }
        Ok(files.into_values().collect())
    }

    /// Nothing if the server lacks this version.
    async fn ask(
        &self,
        version: &str,
        questions: &[ReflectionRequest],
    ) -> Result<Option<Vec<ReflectionResponse>>, Failure> {
        let mut url = self.server.clone();
        url.set_path(&format!(
            "/grpc.reflection.{version}.ServerReflection/ServerReflectionInfo"
        ));
        let mut request = Outgoing {
            headers: self.headers.clone(),
            ..Outgoing::new(Method::POST, url)
        };
        wire::frame(&mut request, questions, self.deadline)?;
        let answer = wire::read(self.http.start(request).await?, None).await?;
        match answer.status {
            Some(status) if status.is_ok() => {
                let mut responses = Vec::new();
                for message in answer.messages {
                    responses.push(ReflectionResponse::decode(message).map_err(damaged)?);
                }
                Ok(Some(responses))
            }
            Some(status) if status.name == "UNIMPLEMENTED" => Ok(None),
            Some(status) => Err(Failure::upstream(format!(
                "the server answered {}: {}",
                status.name, status.message
            ))),
            None => Err(Failure::upstream(format!(
                "the server answered {}",
                answer.head.status
            ))),
        }
    }
}

fn damaged(cause: prost::DecodeError) -> Failure {
    Failure::upstream(format!("the server's reflection is damaged: {cause}"))
}
