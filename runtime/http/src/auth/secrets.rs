//! Gathers the secrets that a call must not show.

use serde_json::Value;
use tenon_bundle::{AuthMethod, NoReply, Template};
use tenon_engine::mask::{Masker, is_secret};

use super::scope::Scope;

/// The secrets among a login's answers and captures, and what `send` makes of them.
pub(super) fn of_login(method: &AuthMethod, scope: &Scope) -> Masker {
    let mut masker = Masker::default();
    let mut secret_paths = Vec::new();
    for root in ["secret", "session"] {
        for (name, value) in scope.data[root].as_object().into_iter().flatten() {
            let Value::String(value) = value else {
                continue;
            };
            let path = format!("{root}.{name}");
            let is_the_address = method.base_url.as_ref().is_some_and(|url| url.reads(&path));
            if is_secret(name, value, root == "secret")
                && !is_chosen(method, name)
                && !is_the_address
            {
                masker.add_answer(name, value);
                secret_paths.push(path);
            }
        }
    }
    // A secret may be sent in a disguise, such as base64(user:session), that an API can echo.
    for (_, template) in &method.send {
        if reads_any(template, &secret_paths)
            && let Ok(sent) = template.evaluate(&scope.data, &NoReply)
            && !masker.for_failures().finds(sent.as_bytes())
        {
            masker.add_credential(&sent);
        }
    }
    masker
}

fn reads_any(template: &Template, paths: &[String]) -> bool {
    paths.iter().any(|path| template.reads(path))
}

/// What a person picks from a list, such as a tenant, is no secret.
fn is_chosen(method: &AuthMethod, name: &str) -> bool {
    let mut captures = vec![&method.capture];
    for request in method.login_requests() {
        captures.push(&request.capture);
    }
    captures
        .iter()
        .any(|named| named.get(name).is_some_and(|capture| capture.choose))
}
