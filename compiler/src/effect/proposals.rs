//! The POSTs that seem only to read, for a person to check.

use indexmap::IndexMap;
use tenon_bundle::{Effect, Entry, text::is_among};

use super::{
    Sign, chinese,
    words::{self, Verb},
};

/// Fewer than read in a GET: a POST called `export` or `check` often starts a job or checks in.
const QUESTIONS: &str = "get gets list lists read reads find finds search query fetch retrieve \
    retrieves show shows describe count preview can is lookup";
/// Nouns that end the path of a POST which only asks a question.
const QUERY_ENDINGS: &str =
    "filter paginate page history exists aggregate stats statistics info detail details";

/// Globs for `effects: {read: ...}` over the POSTs whose words say that they only read.
///
/// They are a proposal for a person to check, and are never applied without one.
pub fn likely_reads(tools: &[Entry]) -> Vec<String> {
    let mut by_ending: IndexMap<&str, Vec<&Entry>> = IndexMap::new();
    for tool in tools {
        if let Some(path) = tool.operation.path_for("POST") {
            let ending = path.rsplit('/').next().unwrap_or_default();
            by_ending.entry(ending).or_default().push(tool);
        }
    }
    let mut globs = Vec::new();
    // A SOAP operation or a gRPC method is known by its name alone.
    for tool in tools {
        if tool.operation.method().is_none() && looks_like_a_read(tool) {
            globs.push(tool.operation.to_string());
        }
    }
    for (ending, posts) in by_ending {
        let reads: Vec<_> = posts
            .iter()
            .filter(|post| looks_like_a_read(post))
            .collect();
        let is_plain = ending.starts_with(char::is_alphabetic);
        if is_plain && reads.len() > 1 && reads.len() == posts.len() {
            globs.push(format!("POST */{ending}"));
        } else {
            globs.extend(reads.iter().map(|read| read.operation.to_string()));
        }
    }
    globs
}

fn looks_like_a_read(post: &Entry) -> bool {
    let path = post.operation.route();
    let (route, query) = path.split_once('?').unwrap_or((path, ""));
    let mut literals = route
        .rsplit('/')
        .filter(|it| !it.is_empty() && !it.starts_with('{'));
    let ending = literals.next().unwrap_or_default();
    let first_word = post
        .summary
        .split(' ')
        .next()
        .filter(|word| word.is_ascii());
    let names = [query, &post.name, ending, first_word.unwrap_or_default()];
    let words: Vec<_> = names.into_iter().flat_map(words::split).collect();
    let names_a_write = |word: &String| Verb::of(word).is_some_and(Verb::is_a_command);
    if post.effect != Effect::Write || words.iter().any(names_a_write) {
        return false;
    }
    match chinese::sign(&post.summary) {
        Some(sign) => sign == Sign::Reads,
        None => {
            words.iter().any(|word| is_among(QUESTIONS, word))
                || is_among(QUERY_ENDINGS, &ending.to_lowercase())
        }
    }
}
