//! A web page where a spec was expected. A viewer such as Swagger UI leads to its spec.

use std::{
    collections::{HashSet, VecDeque},
    sync::LazyLock,
};

use regex::Regex;
use serde::de::IgnoredAny;
use url::Url;

use super::{
    Loaded, Loader,
    parse::{self, TextFault},
};
use crate::{diagnostics::Code, prose::fixed_regex};

const VIEWERS: [&str; 5] = ["swagger", "redoc", "knife4j", "rapi-doc", "api-docs"];

/// From a page to its script, to its configuration, to the spec, with room for false leads.
const MAX_FETCHES: usize = 12;

/// An address that a viewer is given: `url: "…"`, `"configUrl": "…"` or `spec-url="…"`.
static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r#"(?i-u:\b(?:url|configUrl|specUrl))["']?\s*[:=]\s*["'`]([^"'`\s]+)["'`]"#)
});

/// The scripts that Swagger UI, Swashbuckle and swagger-ui-express keep that address in.
static SCRIPT: LazyLock<Regex> = LazyLock::new(|| {
    fixed_regex(r#"src\s*=\s*["']([^"']*(?:swagger-initializer|swagger-ui-init|index)\.js)["'?]"#)
});

/// Where a viewer's page led.
pub enum Shown {
    /// To one spec, which was downloaded.
    Spec { url: Url, loaded: Loaded },
    /// To a choice between the specs at these addresses.
    Several(Vec<Url>),
}

/// The spec that the viewer at `url` shows. Only the page's own server is asked: Swagger UI ships
/// with the address of a public example, and a page must not send the compiler elsewhere.
pub fn follow(url: &Url, fetched: &Loaded, loader: &dyn Loader) -> Option<Shown> {
    let start = fetched.bytes.get(..1 << 20).unwrap_or(&fetched.bytes);
    let (page, _) = parse::decode(start, fetched.charset);
    if !is_html(&page) || !is_viewer(&page) {
        return None;
    }
    // A page's links start from where it is, and `/swagger` usually redirects to it.
    let landed = fetched.landed_at.as_ref();
    let url = landed
        .filter(|to| to.origin() == url.origin())
        .unwrap_or(url);
    let mut pending = VecDeque::from(addresses(&ADDRESS, &page, url));
    if page.contains("springfox") || page.contains("knife4j") {
        pending.extend(springfox_resources(url));
    }
    pending.extend(addresses(&SCRIPT, &page, url));
    let mut asked = HashSet::new();
    while let Some(next) = pending.pop_front() {
        if asked.len() == MAX_FETCHES || !asked.insert(next.clone()) {
            continue;
        }
        let Ok(loaded) = loader.fetch(&next) else {
            continue;
        };
        let (text, _) = parse::decode(&loaded.bytes, loaded.charset);
        if is_spec(&text) {
            return Some(Shown::Spec { url: next, loaded });
        }
        if let Some(bytes) = embedded_spec(&text) {
            let (url, loaded) = (url.clone(), bytes.into());
            return Some(Shown::Spec { url, loaded });
        }
        if next.path().ends_with("swagger-resources") {
            // Springfox lists its specs from the application's root, and not from the server's.
            let relative = text.replace("\"/", "\"./");
            pending = addresses(&ADDRESS, &relative, &next).into();
        } else {
            pending.extend(addresses(&ADDRESS, &text, url));
        }
        let groups: Vec<_> = pending.iter().filter(|url| !is_plumbing(url)).collect();
        if groups.len() > 1 {
            return Some(Shown::Several(groups.into_iter().cloned().collect()));
        }
    }
    None
}

/// Words in the pages that a GraphQL endpoint shows to a browser.
const GRAPHQL_CONSOLES: [&str; 3] = ["graphql", "graphiql", "apollo"];

/// Why `text` is no spec, if it is a web page.
pub(super) fn fault(text: &str) -> Option<TextFault> {
    if !is_html(text) {
        return None;
    }
    // Point at the address that the page loads, where it names one.
    let offset = ADDRESS.find(text).map_or(0, |found| found.start());
    if is_viewer(text) {
        let message = "this is a Swagger UI page, not the spec that it shows";
        let hint = "use the document's own URL, which the page links under its title; usual ones are /v3/api-docs, /v2/api-docs, /swagger/v1/swagger.json and /openapi.json";
        return Some(TextFault::new(Code::NotASpec, message, hint, offset));
    }
    let message = "this is a web page, not a spec";
    let lower_case = text.to_ascii_lowercase();
    let hint = if GRAPHQL_CONSOLES
        .iter()
        .any(|name| lower_case.contains(name))
    {
        "it looks like a GraphQL console; start the endpoint's URL with `graphql+` to introspect it"
    } else {
        "if it is a login page, pass the login with --spec-header 'Name: value'"
    };
    Some(TextFault::new(Code::NotASpec, message, hint, offset))
}

fn is_html(text: &str) -> bool {
    let start = text[..text.floor_char_boundary(2000)]
        .trim_start()
        .to_ascii_lowercase();
    let is_whole = start.contains("<html") || start.contains("<!doctype html");
    // A page that only passes the browser on to a sign-in may be no more than this.
    let is_bare = start.starts_with("<form") || start.starts_with("<script");
    is_bare || (start.starts_with('<') && is_whole)
}

fn is_viewer(page: &str) -> bool {
    let page = page.to_ascii_lowercase();
    VIEWERS.iter().any(|viewer| page.contains(viewer))
}

fn is_spec(text: &str) -> bool {
    match parse::parse(&mut text.to_owned()) {
        Ok(parsed) => parsed.root.get("openapi").is_some() || parsed.root.get("swagger").is_some(),
        Err(_) => false,
    }
}

/// swagger-ui-express serves the spec nowhere but inside its script.
fn embedded_spec(script: &str) -> Option<Vec<u8>> {
    let (_, rest) = script.split_once(r#""swaggerDoc":"#)?;
    let mut values = serde_json::Deserializer::from_str(rest).into_iter::<IgnoredAny>();
    values.next()?.ok()?;
    Some(rest[..values.byte_offset()].into())
}

/// Whether `url` leads on to specs, and is not one.
fn is_plumbing(url: &Url) -> bool {
    [".js", "swagger-config", "swagger-resources"]
        .iter()
        .any(|end| url.path().ends_with(end))
}

/// Each address on the server of `base` that `pattern` captures in `text`, once.
fn addresses(pattern: &Regex, text: &str, base: &Url) -> Vec<Url> {
    let mut found = Vec::new();
    for captures in pattern.captures_iter(text).take(MAX_FETCHES) {
        if let Ok(url) = base.join(&captures[1].replace(r"\/", "/"))
            && url.origin() == base.origin()
            && !found.contains(&url)
        {
            found.push(url);
        }
    }
    found
}

/// Springfox's page names no address: its script asks the application for a list.
fn springfox_resources(page: &Url) -> Option<Url> {
    if page.path().contains("/swagger-ui/") {
        page.join("../swagger-resources").ok()
    } else {
        page.join("swagger-resources").ok()
    }
}
