//! Path templates as frameworks really write them: `{id:\d+}`, `{+name}`, `:id`, `?a={a}`, `#x`.

use tenon_bundle::Location;

/// A path reduced to literal text and `{variables}`.
#[derive(Default)]
pub struct PathTemplate {
    pub text: String,
    pub variables: Vec<PathVariable>,
    /// Names from `{?a,b}`, which belong in the query.
    pub query_variables: Vec<String>,
}

#[derive(Debug, PartialEq)]
pub struct PathVariable {
    pub name: String,
    /// What stands between its braces in the template. That is `name`, except where a pattern has
    /// capitals: the tool is named after the whole of `name=keyRings/*`.
    pub written: String,
    /// Its value may span segments.
    pub spans: bool,
    /// Google's `shelves/*/books/*`.
    pub form: Option<String>,
}

/// Says whether the operation has a parameter with this location and name.
type IsDeclared<'a> = &'a dyn Fn(Location, &str) -> bool;

pub fn parse(path: &str, is_declared: IsDeclared<'_>) -> PathTemplate {
    let mut template = PathTemplate::default();
    let mut rest = path.trim();
    if !rest.starts_with('/') {
        template.text.push('/');
    }
    while let Some(start) = rest.find(['{', ':', '#']) {
        template.text.push_str(&rest[..start]);
        let (opener, after) = rest[start..].split_at(1);
        rest = after;
        if opener == "#" {
            rest = "";
        } else if opener == ":" {
            let name = after.split('/').next().unwrap_or_default();
            if template.text.ends_with('/') && is_declared(Location::Path, name) {
                template.add_variable(name);
                rest = &after[name.len()..];
            } else {
                template.text.push(':');
            }
        } else if let Some(end) = closing_brace(after) {
            template.add_variable(&after[..end]);
            rest = &after[end + 1..];
        } else {
            template.text.push_str("%7B");
        }
    }
    template.text.push_str(rest);
    template.drop_templated_query(is_declared);
    template
}

/// Whether a parameter's pattern is that of a name with several segments: `shelves/[^/]+`.
pub fn is_resource_name(pattern: &str) -> bool {
    let pattern = pattern.replace(r"\/", "/");
    ["/[^/]", "[^/]+/", "/.+", "/.*"]
        .iter()
        .any(|segment| pattern.contains(segment))
}

fn closing_brace(text: &str) -> Option<usize> {
    let mut depth = 1;
    for (index, character) in text.char_indices() {
        match character {
            '{' => depth += 1,
            '}' if depth == 1 => return Some(index),
            '}' => depth -= 1,
            _ => {}
        }
    }
    None
}

impl PathVariable {
    fn new(inside: &str) -> Self {
        let (name, pattern) = inside.split_once([':', '=']).unwrap_or((inside, ""));
        let is_google_form = inside[name.len()..].starts_with('=') && pattern.contains('*');
        let has_capitals = pattern.contains(char::is_uppercase);
        let written = if has_capitals { inside } else { name };
        let name = if is_google_form { name } else { written };
        let spans = name.starts_with(['+', '*'])
            || name.ends_with(['+', '*'])
            || matches!(pattern, "path" | ".*" | ".+" | "**")
            || pattern.contains("*/")
            || pattern.contains("/*");
        Self {
            name: bare_name(name),
            written: bare_name(written),
            spans,
            form: (is_google_form && pattern.contains('/')).then(|| pattern.to_owned()),
        }
    }
}

fn bare_name(name: &str) -> String {
    match name.trim_matches(['+', '*', '?', ' ', '{', '}']) {
        "" => "value".to_owned(),
        name => name.replace(['{', '}', '?'], "_"),
    }
}

impl PathTemplate {
    fn add_variable(&mut self, inside: &str) {
        if let Some(names) = inside.strip_prefix(['?', '&']) {
            for name in names.split(',') {
                let name = name.trim_end_matches('*');
                self.query_variables.push(name.to_owned());
            }
            return;
        }
        let variable = PathVariable::new(inside);
        self.text.extend(["{", &variable.written, "}"]);
        let mut known = self.variables.iter();
        if !known.any(|known| known.written == variable.written) {
            self.variables.push(variable);
        }
    }

    /// Keeps the literal pairs. `a={a}` is left to the query parameter of that name.
    fn drop_templated_query(&mut self, is_declared: IsDeclared<'_>) {
        let Some((route, query)) = self.text.split_once('?') else {
            return;
        };
        let mut pairs: Vec<&str> = query.split('&').collect();
        pairs.retain(|pair| match pair.split_once("={") {
            Some((name, _)) => !is_declared(Location::Query, name),
            None => !pair.is_empty(),
        });
        self.text = match pairs.is_empty() {
            true => route.to_owned(),
            false => format!("{route}?{}", pairs.join("&")),
        };
        self.variables
            .retain(|variable| self.text.contains(&format!("{{{}}}", variable.written)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(path: &str) -> PathTemplate {
        parse(path, &|location, name| {
            matches!(
                (location, name),
                (Location::Path, "id") | (Location::Query, "q")
            )
        })
    }

    #[test]
    fn framework_spellings_become_plain_variables() {
        for (written, expected) in [
            (r"orders/{id:\d{3}}", "/orders/{id}"),
            ("/orders/:id/lines", "/orders/{id}/lines"),
            ("/v1/{+name}:cancel", "/v1/{name}:cancel"),
            ("/find?beta=true&q={q}#v2", "/find?beta=true"),
            ("/find{?q,page}", "/find"),
        ] {
            assert_eq!(parsed(written).text, expected);
        }
        assert!(parsed("/files/{path*}").variables[0].spans);
    }

    #[test]
    fn a_google_variable_has_a_name_and_a_form() {
        let expected = PathVariable {
            name: "name".to_owned(),
            written: "name=keyRings/".to_owned(),
            spans: true,
            form: Some("keyRings/*".to_owned()),
        };
        assert_eq!(parsed("/v1/{name=keyRings/*}").variables, [expected]);
    }
}
