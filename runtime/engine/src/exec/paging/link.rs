//! Links to a next page.

use tenon_bundle::{PageArgument, ReplyHead};
use url::Url;

use crate::{
    answer::Head,
    backend::urls::{copy_missing_parameters, same_resource},
    mask::{MASK, Masker},
};

/// Where a next page is.
#[derive(Clone, PartialEq)]
pub(super) struct Link {
    /// With the call's filters. Laravel's link is `?page=2` and no more, and means nothing without them.
    pub url: Url,
    /// As the API gave it, if that differs. Shopify's cursor holds the filters, and refuses them again.
    pub as_given: Option<Url>,
}

impl Link {
    /// Where a link that the reply from `page` `stated` leads. `position` is the parameter by which
    /// the tool itself asks for a page.
    pub fn resolve(page: &Url, stated: &str, position: &str, masker: &Masker) -> Option<Self> {
        let mut given = page.join(&without_templates(stated)).ok()?;
        // APIs echo the key into their links; the login adds it again when it is needed.
        let mut pairs: Vec<&str> = given.query().unwrap_or_default().split('&').collect();
        pairs.retain(|pair| !pair.contains(MASK) && !masker.finds(pair.as_bytes()));
        let query = pairs.join("&");
        given.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));

        let mut url = given.clone();
        if same_resource(page, &url) {
            // OData's token holds the query, and the standard forbids adding its options again.
            let is_opaque = given.query_pairs().any(|(name, _)| name == "$skiptoken");
            copy_missing_parameters(page, &mut url, |name| {
                let kind = PageArgument::named(name);
                name != position
                    && !(is_opaque && name.starts_with('$'))
                    && matches!(
                        kind,
                        None | Some(PageArgument::Size | PageArgument::Doubtful(_))
                    )
            });
        }
        let as_given = (url != given).then_some(given);
        Some(Self { url, as_given })
    }

    /// Whether it leads to the page that gave it, whatever the server calls its own host.
    pub fn leads_to(&self, page: &Url) -> bool {
        same_resource(&self.url, page) && self.url.query_pairs().eq(page.query_pairs())
    }
}

/// RFC 6570: a variable with no value leaves nothing, as in HAL's `?page=2{&sort}`.
fn without_templates(link: &str) -> String {
    let mut pieces = link.split('{');
    let mut expanded = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        match piece.split_once('}') {
            Some((_, rest)) if piece.starts_with(['&', '?']) => expanded += rest,
            _ => expanded.extend(["{", piece]),
        }
    }
    expanded
}

/// A base64 cursor can start with a slash, but never holds a `?`.
pub(super) fn is_one(text: &str) -> bool {
    text.starts_with("http://")
        || text.starts_with("https://")
        || text.contains('?')
        || (text.starts_with('/') && text.matches('/').count() > 2 && !text.ends_with('='))
}

/// RFC 8288. A URL may hold commas, so links are told apart by their angle brackets.
pub(super) fn in_header(head: &Head, relation: &str) -> Option<String> {
    let header = head.header("link")?;
    for link in header.split('<') {
        if let Some((url, parameters)) = link.split_once('>')
            && has_relation(parameters, relation)
        {
            return Some(url.to_owned());
        }
    }
    None
}

fn has_relation(parameters: &str, relation: &str) -> bool {
    for parameter in parameters.split([';', ',']) {
        if let Some((key, words)) = parameter.split_once('=')
            && key.trim().eq_ignore_ascii_case("rel")
        {
            let mut words = words.split([' ', '"']);
            return words.any(|word| word.eq_ignore_ascii_case(relation));
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_next_link_is_found_among_others_with_commas() {
        let links = r#"</x?ids=1,2>; rel="prev", </x?ids=3,4>; title="a"; REL="last next""#;
        let head = Head {
            headers: vec![("link".to_owned(), links.to_owned())],
            ..Head::default()
        };
        assert_eq!(in_header(&head, "next").unwrap(), "/x?ids=3,4");
        assert_eq!(in_header(&head, "first"), None);
    }

    #[test]
    fn a_link_gets_the_filters_and_not_the_old_position() {
        let page = Url::parse("https://erp.test/orders?status=a%20b&page=1").unwrap();
        let query_for = |stated| {
            let link = Link::resolve(&page, stated, "page", &Masker::default()).unwrap();
            link.url.query().unwrap().to_owned()
        };
        assert_eq!(query_for("?page=2{&sort}"), "page=2&status=a%20b");
        assert_eq!(query_for("?cursor=abc"), "cursor=abc&status=a%20b");
    }
}
