//! Hides secrets in whatever comes back: APIs echo keys in errors, links and debug fields.

mod names;
mod search;

use std::{borrow::Cow, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD_NO_PAD};
pub use names::{is_secret, is_secret_cookie};
use search::{DISTINCTIVE, Needle};
use serde_json::{Map, Value};
pub use tenon_bundle::text::MASK;

/// Anything shorter is found everywhere.
const SHORTEST: usize = 4;

/// The secrets that one call must not show.
#[derive(Clone, Default)]
pub struct Masker {
    needles: Vec<Arc<Needle>>,
    /// Short passwords. Masking `admin` or `123456` in data would spoil it, and give them away.
    in_failures: Vec<String>,
}

impl Masker {
    /// Adds a secret, in each spelling that an API may echo it in.
    pub fn add(&mut self, secret: &str) {
        if secret.len() < SHORTEST {
            return;
        }
        // A form writes a space as `+`, which no unescaping can tell from a plus.
        let in_form = secret.replace(' ', "+");
        let in_base64 = BASE64_STANDARD_NO_PAD.encode(secret);
        // A server that reads a token as a form does echoes its `+` as a space.
        let out_of_form = secret.replace('+', " ");
        let unpadded = match secret.trim_end_matches('=') {
            rest if rest.len() >= DISTINCTIVE => rest,
            _ => secret,
        };
        for spelling in [secret, &in_form, &out_of_form, unpadded, &in_base64] {
            for needle in Needle::all_for(spelling) {
                self.add_needle(&Arc::new(needle));
            }
        }
    }

    /// Adds a password. A short one is hidden only in failures.
    pub fn add_password(&mut self, password: &str) {
        if password.len() >= DISTINCTIVE || !password.chars().all(char::is_alphanumeric) {
            self.add(password);
        } else if !self.in_failures.iter().any(|known| known == password) {
            self.in_failures.push(password.to_owned());
        }
    }

    /// Adds the secret that a login knows by `name`.
    pub fn add_answer(&mut self, name: &str, secret: &str) {
        if name.contains("pass") {
            self.add_password(secret);
        } else {
            self.add(secret);
        }
    }

    /// Adds a credential that may start with its scheme, as `Bearer abc` does.
    pub fn add_credential(&mut self, credential: &str) {
        let token = credential.rsplit(' ').next().unwrap_or(credential);
        self.add(token);
    }

    /// Adds the secrets among values that nobody declared as a login, such as a connector's `fixed`
    /// ones. Only `name`, and the keys within `value`, can tell.
    pub fn add_named(&mut self, name: &str, value: &Value) {
        match value {
            Value::String(text) if names::is_undeclared_secret(name, text) => {
                if names::names_a_password(name) {
                    self.add_password(text);
                } else {
                    self.add_credential(text);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.add_named(name, item);
                }
            }
            Value::Object(fields) => {
                for (name, field) in fields {
                    self.add_named(name, field);
                }
            }
            _ => {}
        }
    }

    /// Also hides short passwords.
    pub fn for_failures(&self) -> Self {
        let mut stricter = self.clone();
        for password in &self.in_failures {
            stricter.add(password);
        }
        stricter
    }

    /// Adds all the secrets of `other`.
    pub fn extend(&mut self, other: &Self) {
        for needle in &other.needles {
            self.add_needle(needle);
        }
        for password in &other.in_failures {
            self.add_password(password);
        }
    }

    fn add_needle(&mut self, needle: &Arc<Needle>) {
        if !self.needles.contains(needle) {
            self.needles.push(needle.clone());
        }
    }

    /// Whether it knows of no secret that it would mask in data.
    pub fn is_empty(&self) -> bool {
        self.needles.is_empty()
    }

    /// Whether there may be something to mask.
    pub fn finds(&self, bytes: &[u8]) -> bool {
        !search::occurrences(&self.needles, bytes).is_empty()
    }

    /// The text with each secret replaced by [`MASK`].
    pub fn text<'t>(&self, text: &'t str) -> Cow<'t, str> {
        let mut masked = String::new();
        let mut copied = 0;
        for found in search::occurrences(&self.needles, text.as_bytes()) {
            // Part of a longer word, such as the `admin` of `administrator`.
            if found.is_short && !found.is_whole_word {
                continue;
            }
            let start = text.floor_char_boundary(found.span.start);
            if start >= copied {
                masked += &text[copied..start];
                masked += MASK;
            }
            copied = copied.max(text.ceil_char_boundary(found.span.end));
        }
        if masked.is_empty() {
            return text.into();
        }
        (masked + &text[copied..]).into()
    }

    /// Masks strings and keys. Numbers keep their value.
    pub fn value(&self, value: &mut Value) {
        match value {
            Value::String(text) => {
                if let Cow::Owned(masked) = self.text(text) {
                    *text = masked;
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.value(item);
                }
            }
            Value::Object(fields) => {
                for field in fields.values_mut() {
                    self.value(field);
                }
                self.keys(fields);
            }
            _ => {}
        }
    }

    /// A short key is a field's name, whatever password it resembles.
    fn keys(&self, fields: &mut Map<String, Value>) {
        let holds_secret =
            |key: &String| key.len() >= DISTINCTIVE * 2 && self.finds(key.as_bytes());
        if !fields.keys().any(holds_secret) {
            return;
        }
        for (key, field) in std::mem::take(fields) {
            fields.insert(self.text(&key).into_owned(), field);
        }
    }

    /// Masks a call's arguments for the record: the known secrets, and whatever is named as one,
    /// such as the password of a user that the call creates.
    pub fn arguments(&self, arguments: &mut Value) {
        mask_by_name("", arguments);
        self.value(arguments);
    }

    /// Overwrites in place, so that a file keeps its offsets. Says in how many places.
    pub fn bytes(&self, bytes: &mut [u8]) -> usize {
        let mut found = search::occurrences(&self.needles, bytes);
        found.retain(|found| !found.is_short);
        for found in &found {
            bytes[found.span.clone()].fill(b'*');
        }
        found.len()
    }
}

fn mask_by_name(name: &str, value: &mut Value) {
    match value {
        Value::String(text) if names::is_undeclared_secret(name, text) => MASK.clone_into(text),
        Value::Array(items) => {
            for item in items {
                mask_by_name(name, item);
            }
        }
        Value::Object(fields) => {
            for (name, field) in fields {
                mask_by_name(name, field);
            }
        }
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn masker(secrets: &[&str]) -> Masker {
        let mut masker = Masker::default();
        for secret in secrets {
            masker.add(secret);
        }
        masker
    }

    #[test]
    fn a_secret_is_found_however_it_is_escaped() {
        let masker = masker(&["s3cr+t/K=y-0123456789"]);
        for echo in [
            "s3cr+t/K=y-0123456789",
            "s3cr%2bt%2fK%3dy-0123456789",
            "s3cr%2Bt/K%3Dy-0123456789",
            "s3cr%252Bt%252FK%253Dy-0123456789",
            "s3cr&#x2B;t&#47;K&equals;y-0123456789",
            "s3cr&amp;#43;t/K=y-0123456789",
            r"s3cr+t\/K\u003dy-0123456789",
            r"s3cr\\u002Bt\\\/K=y-0123456789",
            "s3cr%2Bt%5C%2FK%3Dy-0123456789",
            "s3cr+t/K=y-&#48;&#49;&#x32;3456789",
            "czNjcit0L0s9eS0wMTIzNDU2Nzg5",
        ] {
            let text = format!("é%20\\n {echo}, 100% &c");
            assert_eq!(masker.text(&text), "é%20\\n ***, 100% &c", "{echo}");
        }
    }

    #[test]
    fn a_secret_may_hold_what_looks_like_an_escape() {
        let masker = masker(&["a%41 b&amp;\"密码😀"]);
        for echo in [
            "a%2541+b%26amp%3B%22%E5%AF%86%E7%A0%81%F0%9F%98%80",
            r#"a%41 b&amp;\"\u5bc6\u7801\ud83d\ude00"#,
            "a%41 b&amp;amp;&quot;&#23494;码😀",
        ] {
            assert_eq!(masker.text(echo), MASK, "{echo}");
        }
    }

    #[test]
    fn overlapping_secrets_leave_no_part_behind() {
        let masker = masker(&["abcdefgh12", "efgh123456", "root"]);
        assert_eq!(
            masker.text("<abcdefgh123456> root rooted"),
            "<***> *** rooted"
        );
        let mut file = b"root abcdefgh%312".to_vec();
        file.extend(b" abcdefgh12");
        masker.bytes(&mut file);
        assert!(file.starts_with(b"root ") && file.ends_with(b" **********"));
    }

    #[test]
    fn arguments_lose_their_secrets_and_nothing_else() {
        let mut arguments = json!({
            "note": "see tok-12345678",
            "user": {"newPassword": "abc", "client_secret": "x", "name": "ann"},
            "key": "k9Xf2Lq7Zp41Rt8w",
            "keys": [{"key": "colour"}],
            "page_token": "k9Xf2Lq7Zp41Rt8w",
            "Idempotency-Key": "k9Xf2Lq7Zp41Rt8w",
            "passenger": "Ann",
        });
        let mut expected = arguments.clone();
        expected["note"] = "see ***".into();
        expected["user"] = json!({"newPassword": MASK, "client_secret": MASK, "name": "ann"});
        expected["key"] = MASK.into();
        masker(&["tok-12345678"]).arguments(&mut arguments);
        assert_eq!(arguments, expected);
    }
}
