//! What curl's options say of a request.

use std::sync::LazyLock;

use regex::Regex;
use tenon_bundle::text::is_among;

use super::super::{
    example::{Example, Pair, SeenLogin, SentBody, SentContent},
    secrets::Secrets,
};
use crate::{
    diagnostics::Place,
    frontends::media::{FORM, JSON, MULTIPART},
    prose::fixed_regex,
};

/// The short options that take a value.
const SHORT_WITH_VALUE: &str = "AbcCdDeEFHKmoPQrtTuUwxXyYz";
/// The long ones.
const LONG_WITH_VALUE: &str = "request url url-query header data data-raw data-ascii data-binary \
    data-urlencode json form form-string upload-file user cookie oauth2-bearer user-agent referer \
    output output-dir write-out dump-header cookie-jar max-time connect-timeout retry retry-delay \
    retry-max-time max-redirs limit-rate proxy proxy-user proxy-header noproxy cacert capath cert \
    cert-type key key-type pass ciphers resolve connect-to interface range config aws-sigv4 trace \
    trace-ascii stderr unix-socket tls-max netrc-file pinnedpubkey variable";

static PART_SETTING: LazyLock<Regex> =
    LazyLock::new(|| fixed_regex("; ?(?:type|filename|headers|encoder)="));

/// The parts of one command.
#[derive(Default)]
pub struct CurlOptions {
    method: Option<String>,
    url: Option<String>,
    headers: Vec<Pair>,
    data: Vec<String>,
    query: Vec<String>,
    parts: Vec<Pair>,
    /// The body is a file's contents.
    sends_file: bool,
    /// The media type that the options imply.
    media_type: &'static str,
    /// `--get`: the data is the query.
    data_is_query: bool,
    has_user: bool,
    scheme: Option<&'static str>,
}

impl CurlOptions {
    /// Reads the words that follow `curl`, and notes the passwords among them.
    pub fn read(words: Vec<String>, secrets: &mut Secrets) -> Self {
        let mut options = Self::default();
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            if let Some(long) = word.strip_prefix("--") {
                let (name, value) = match long.split_once('=') {
                    Some((name, value)) => (name, Some(value.to_owned())),
                    None if is_among(LONG_WITH_VALUE, long) => (long, words.next()),
                    None => (long, None),
                };
                options.apply(name, &value.unwrap_or_default(), secrets);
            } else if let Some(letters) = word.strip_prefix('-') {
                options.apply_short(letters, &mut words, secrets);
            } else if options.url.as_ref().is_none_or(|url| !url.contains('/')) {
                options.url = Some(word);
            }
        }
        options
    }

    /// Short options run together, and the last may run into its value: `-sSXPOST`.
    fn apply_short(
        &mut self,
        letters: &str,
        words: &mut impl Iterator<Item = String>,
        secrets: &mut Secrets,
    ) {
        for (index, letter) in letters.char_indices() {
            let (name, attached) = letters[index..].split_at(letter.len_utf8());
            if !SHORT_WITH_VALUE.contains(letter) {
                self.apply(name, "", secrets);
            } else if attached.is_empty() {
                return self.apply(name, &words.next().unwrap_or_default(), secrets);
            } else {
                return self.apply(name, attached, secrets);
            }
        }
    }

    fn apply(&mut self, name: &str, value: &str, secrets: &mut Secrets) {
        match name {
            "X" | "request" => self.method = Some(value.to_owned()),
            "I" | "head" => self.method = Some("HEAD".to_owned()),
            "G" | "get" => self.data_is_query = true,
            "url" => self.url = Some(value.to_owned()),
            "url-query" => self.query.push(encoded(value)),
            "H" | "header" => {
                let header = value.split_once(':');
                self.headers
                    .extend(header.map(|(name, value)| Pair::new(name, value.trim())));
            }
            "b" | "cookie" => self.headers.push(Pair::new("Cookie", value)),
            "d" | "data" | "data-ascii" | "data-binary" | "json" => {
                self.media_type = if name == "json" { JSON } else { FORM };
                self.sends_file |= value.starts_with('@');
                self.data.push(value.to_owned());
            }
            "data-raw" => {
                self.media_type = FORM;
                self.data.push(value.to_owned());
            }
            "data-urlencode" => {
                self.media_type = FORM;
                self.data.push(encoded(value));
            }
            "F" | "form" | "form-string" => {
                let (field, content) = value.split_once('=').unwrap_or((value, ""));
                self.media_type = MULTIPART;
                self.parts.push(match name {
                    "form-string" => Pair::new(field, content),
                    _ => part(field, content),
                });
            }
            "T" | "upload-file" => {
                self.method.get_or_insert_with(|| "PUT".to_owned());
                self.sends_file = true;
            }
            "u" | "user" => {
                self.has_user = true;
                // Stripe and others take a key as the user's name, with no password.
                let mut parts = value.splitn(2, ':').filter(|part| !part.is_empty());
                secrets.add(parts.by_ref().last().unwrap_or_default());
            }
            "oauth2-bearer" => {
                self.scheme = Some("bearer");
                secrets.add(value);
            }
            "digest" => self.scheme = Some("digest"),
            "ntlm" | "negotiate" => self.scheme = Some("ntlm"),
            _ => {}
        }
    }

    /// The request; none if the command has no URL.
    pub fn into_example(mut self, place: Place) -> Option<Example<'static>> {
        if self.data_is_query {
            self.query.append(&mut self.data);
        }
        let payload = if self.sends_file {
            Some(SentContent::File)
        } else if !self.parts.is_empty() {
            Some(SentContent::Fields(self.parts))
        } else if self.data.iter().any(|data| !data.is_empty()) {
            Some(SentContent::Text(self.data.join("&").into()))
        } else {
            None
        };
        let posts = payload.is_some() || !self.data.is_empty();
        let usual_method = if posts { "POST" } else { "GET" };
        let method = self.method.as_deref().unwrap_or(usual_method);
        let mut example = Example::new(method, &self.url?, place);
        example
            .address
            .query
            .extend(Pair::decode(&self.query.join("&")));
        example.headers = self.headers;
        let media_type = example
            .header("content-type")
            .unwrap_or(self.media_type)
            .to_owned();
        example.body = payload.map(|payload| SentBody {
            media_type,
            payload,
        });
        example.login = self
            .scheme
            .or(self.has_user.then_some("basic"))
            .map(SeenLogin::http);
        // "Copy as cURL" gives what a real person sent, as a HAR does.
        let agent = example.header("user-agent").unwrap_or_default();
        example.is_recorded =
            agent.starts_with("Mozilla/") || example.header("sec-fetch-mode").is_some();
        Some(example)
    }
}

/// `name=content`, with the content encoded.
fn encoded(pair: &str) -> String {
    let (name, content) = pair.split_once(['=', '@']).unwrap_or((pair, ""));
    let content: String = url::form_urlencoded::byte_serialize(content.as_bytes()).collect();
    format!("{name}={content}")
}

/// A part as `--form` writes it: its value, `@file` or `<file`, and then `;type=…` and the like.
fn part(name: &str, written: &str) -> Pair {
    let before_settings = |text| PART_SETTING.split(text).next().unwrap_or_default();
    let content = before_settings(written);
    let media_type = written
        .split_once(";type=")
        .or(written.split_once("; type="));
    let value = if content.starts_with('<') {
        ""
    } else {
        content
    };
    Pair {
        is_file: content.starts_with('@'),
        media_type: media_type
            .map_or("", |(_, rest)| before_settings(rest))
            .to_owned(),
        ..Pair::new(name, value.trim_matches('"'))
    }
}
