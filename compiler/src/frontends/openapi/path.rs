//! Path templates as frameworks really write them: `{id:\d+}`, `{+name}`, `:id`, `?a={a}`, `#x`.

/// A path reduced to literal text and plain `{name}` variables.
#[derive(Debug, Default, PartialEq)]
pub struct PathTemplate {
    pub text: String,
    /// Each variable, and whether it may span segments.
    pub variables: Vec<(String, bool)>,
    /// Names from `{?a,b}`, which belong in the query.
    pub query_variables: Vec<String>,
}

/// `is_declared` says whether the operation has a parameter with this location and name.
pub fn parse(path: &str, is_declared: impl Fn(&str, &str) -> bool) -> PathTemplate {
    let mut template = PathTemplate::default();
    let mut rest = path.trim();
    let mut text = if rest.starts_with('/') {
        String::new()
    } else {
        "/".to_owned()
    };
    while let Some(start) = rest.find(['{', ':', '#']) {
        text.push_str(&rest[..start]);
        let (opener, after) = rest[start..].split_at(1);
        rest = after;
        match opener {
            "#" => rest = "",
            ":" => {
                let name = after.split('/').next().unwrap_or_default();
                if text.ends_with('/') && is_declared("path", name) {
                    template.add_variable(name, &mut text);
                    rest = &after[name.len()..];
                } else {
                    text.push(':');
                }
            }
            _ => match closing_brace(after) {
                Some(end) => {
                    template.add_variable(&after[..end], &mut text);
                    rest = &after[end + 1..];
                }
                None => text.push_str("%7B"),
            },
        }
    }
    text.push_str(rest);
    template.text = match text.split_once('?') {
        Some((route, query)) => template.with_literal_query(route, query, is_declared),
        None => text,
    };
    template
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    text.find(|character| {
        depth += i32::from(character == '{') - i32::from(character == '}');
        depth == 0
    })
}

impl PathTemplate {
    fn add_variable(&mut self, inside: &str, text: &mut String) {
        if let Some(names) = inside.strip_prefix(['?', '&']) {
            return self.query_variables.extend(
                names
                    .split(',')
                    .map(|name| name.trim_end_matches('*').to_owned()),
            );
        }
        let (name, pattern) = inside
            .split_once([':', '='])
            .filter(|(_, pattern)| !pattern.contains(|c: char| c.is_uppercase()))
            .unwrap_or((inside, ""));
        let spans = name.starts_with(['+', '*'])
            || name.ends_with(['+', '*'])
            || matches!(pattern, "path" | ".*" | ".+")
            || pattern.contains("*/")
            || pattern.contains("/*");
        let name = name
            .trim_matches(['+', '*', '?', ' ', '{', '}'])
            .replace(['{', '}', '?'], "_");
        let name = if name.is_empty() { "value" } else { &name };
        text.extend(["{", name, "}"]);
        if !self.variables.iter().any(|(known, _)| known == name) {
            self.variables.push((name.to_owned(), spans));
        }
    }

    /// Keeps the literal pairs. `a={a}` is left to the query parameter of that name.
    fn with_literal_query(
        &mut self,
        route: &str,
        query: &str,
        is_declared: impl Fn(&str, &str) -> bool,
    ) -> String {
        let templated = |pair: &&str| {
            pair.split_once("={")
                .is_some_and(|(name, _)| is_declared("query", name))
        };
        let pairs: Vec<_> = query
            .split('&')
            .filter(|pair| !pair.is_empty() && !templated(pair))
            .collect();
        let text = if pairs.is_empty() {
            route.to_owned()
        } else {
            format!("{route}?{}", pairs.join("&"))
        };
        self.variables
            .retain(|(name, _)| text.contains(&format!("{{{name}}}")));
        text
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn framework_spellings_become_plain_variables() {
        let declared = |location: &str, name: &str| {
            matches!((location, name), ("path", "id") | ("query", "q"))
        };
        for (written, expected) in [
            (r"orders/{id:\d{3}}", "/orders/{id}"),
            ("/orders/:id/lines", "/orders/{id}/lines"),
            ("/v1/{+name}:cancel", "/v1/{name}:cancel"),
            ("/find?beta=true&q={q}#v2", "/find?beta=true"),
            ("/find{?q,page}", "/find"),
        ] {
            assert_eq!(super::parse(written, declared).text, expected);
        }
        assert_eq!(
            super::parse("/files/{path*}", declared).variables,
            [("path".to_owned(), true)]
        );
    }
}
