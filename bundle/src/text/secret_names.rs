//! The names that secrets go by.
//!
//! Each caller decides how sure it must be. Dropping a sample costs little, so an import takes any
//! hint; masking what is no secret spoils data, so a mask wants certainty.

use heck::ToSnakeCase;

use super::{folded, is_among, mentions};

/// What a secret is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SecretKind {
    /// Against forged requests. It comes from an earlier reply, so nobody logs in with it.
    Csrf,
    /// What a person or a client logs in with.
    Password,
    /// What a login gives, to stand for it afterwards.
    Session,
    /// A token, a key or a signature.
    Token,
}

/// How surely a name is a secret's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Certainty {
    /// It names a place in a list or a request, as `page_token` and `Idempotency-Key` do.
    Unlikely,
    /// It has such a word in it, as `password_policy` and `key` do.
    Possible,
    /// It ends in one: `db_password`, `accessToken`, `X-API-Key`.
    Certain,
}

/// What a name says of the value under it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SecretName {
    /// What the secret would be for.
    pub kind: SecretKind,
    /// How sure that is.
    pub certainty: Certainty,
}

/// Each kind, with the stems that count anywhere in a name and the words that count only whole.
const KINDS: [(SecretKind, &str, &str); 4] = [
    (SecretKind::Csrf, "csrf xsrf verificationtoken", ""),
    (
        SecretKind::Password,
        "passw passphrase passcode secret kennwort contrasena motdepasse",
        "pass pwd pw psw senha parol mima mi_ma",
    ),
    (SecretKind::Session, "session sessid cookie", "sid sess sso"),
    (
        SecretKind::Token,
        "token credential authoriz authentic signature bearer apikey appkey accesskey",
        "key auth jwt hmac sig sign wsse ticket assertion verifier otp pin cvv mi_yao",
    ),
];
const CERTAIN_ENDINGS: &str = "password passwd pwd passphrase secret token authorization";
/// With one of these before it, a key is no mere index.
const KINDS_OF_KEY: &str = "api app access secret private subscription license auth";
/// What else is called a token or a key.
const HARMLESS: &str = "page paging pagination next nextpage continuation sync skip delta cursor idempotency \
    idempotence public partition cache";

/// Where a value is already known to travel with a login, so that a looser match is right.
#[derive(Clone, Copy, Debug)]
pub enum SecretPlace {
    /// What a login asks for or captures.
    Login,
    /// A cookie that a login sets.
    Cookie,
    /// The query of a stored URL.
    Query,
}

impl SecretPlace {
    /// Whether any part of `name` hints at a secret here.
    pub fn hints_at_a_secret(self, name: &str) -> bool {
        let stems = match self {
            Self::Login => "token secret key pass session auth csrf",
            Self::Cookie => "sess token auth csrf xsrf jwt ticket secret sso",
            Self::Query => "auth code credential jwt key pass pwd secret session sig token",
        };
        mentions(&name.to_lowercase(), stems)
    }
}

impl SecretName {
    /// The kind of secret that a name is certain to be.
    pub fn certain(name: &str) -> Option<SecretKind> {
        let secret = Self::of(name).filter(|secret| secret.certainty == Certainty::Certain)?;
        Some(secret.kind)
    }

    /// Nothing, if the name has no word for a secret in it.
    pub fn of(name: &str) -> Option<Self> {
        let letters = folded(name);
        let words = format!("_{}_", name.to_snake_case());
        let mut endings = CERTAIN_ENDINGS.split_whitespace();
        let is_certain = letters == "pass"
            || endings.any(|ending| letters.ends_with(ending))
            || (letters.ends_with("key") && mentions(&letters, KINDS_OF_KEY));
        let listed = KINDS.iter().find(|(_, stems, whole)| {
            mentions(&letters, stems)
                || (whole.split_whitespace()).any(|word| words.contains(&format!("_{word}_")))
        });
        let kind = match listed {
            Some((kind, ..)) => *kind,
            None if is_certain && letters.ends_with("pwd") => SecretKind::Password,
            None if is_certain => SecretKind::Token,
            None => return None,
        };
        let is_harmless = words.split('_').any(|word| {
            let word = word.trim_end_matches("token").trim_end_matches("key");
            is_among(HARMLESS, word)
        });
        let certainty = if is_harmless && kind == SecretKind::Token {
            Certainty::Unlikely
        } else if is_certain {
            Certainty::Certain
        } else {
            Certainty::Possible
        };
        Some(Self { kind, certainty })
    }
}

#[cfg(test)]
mod tests {
    use super::{Certainty::*, SecretKind::*, SecretName};

    #[test]
    fn a_name_gives_a_kind_and_how_sure_that_is() {
        for (name, kind, certainty) in [
            ("dbPassword", Password, Certain),
            ("password_policy", Password, Possible),
            ("X-API-Key", Token, Certain),
            ("Nextcloud-Token", Token, Certain),
            ("$skiptoken", Token, Unlikely),
            ("Idempotency-Key", Token, Unlikely),
            ("PHPSESSID", Session, Possible),
            ("X-CSRF-Token", Csrf, Certain),
        ] {
            assert_eq!(SecretName::of(name), Some(SecretName { kind, certainty }));
        }
        for name in ["author", "passenger", "keyword", "shipping"] {
            assert_eq!(SecretName::of(name), None, "{name}");
        }
    }
}
