//! Links to a next page.

use std::borrow::Cow;

use tenon_bundle::{PageField, ReplyHead};
use url::Url;

use crate::{
    Failure, Outgoing, Reply,
    exec::{Execution, answer::Answer},
    mask::MASK,
    net::copy_missing_parameters,
};

/// Where a stated link really leads. Nothing, if that is the page that stated it.
pub(super) fn resolve(
    execution: &Execution<'_>,
    page: &Answer,
    link: &str,
) -> Result<Option<Url>, Failure> {
    let Ok(mut url) = page.url.join(link) else {
        return Err(Failure::upstream("the link to the next page is not a URL"));
    };
    // APIs echo the key into their links; the login adds it again when it is needed.
    let masker = execution.journal.masker();
    let mut pairs: Vec<&str> = url.query().unwrap_or_default().split('&').collect();
    pairs.retain(|pair| !pair.contains(MASK) && !masker.finds(pair.as_bytes()));
    let query = pairs.join("&");
    url.set_query(Some(query.as_str()).filter(|query| !query.is_empty()));

    if !execution.is_permitted(&Outgoing::new(http::Method::GET, url.clone()))? {
        url = at_the_address_of(&page.url, url);
    }
    keep_the_filters(&page.url, &mut url);
    Ok((url != page.url).then_some(url))
}

/// Laravel's link is `?page=2` and no more, and a page's number means nothing without the filters
/// and the size that it was counted under. A cursor holds those itself, and may refuse them.
fn keep_the_filters(page: &Url, link: &mut Url) {
    let is_a_position = |(name, value): (Cow<'_, str>, Cow<'_, str>)| {
        let is_named_so = PageField::named(&name) == Some(PageField::Number) || name == "offset";
        is_named_so && value.parse::<u64>().is_ok()
    };
    if link.path() == page.path() && link.query_pairs().any(is_a_position) {
        copy_missing_parameters(page, link, |_| true);
    }
}

/// Servers behind a proxy write links from their own idea of their host, and of their path's start.
fn at_the_address_of(page: &Url, link: Url) -> Url {
    let same_resource = |longer: &Url, shorter: &Url| {
        let end = shorter.path().trim_end_matches('/');
        !end.is_empty() && longer.path().trim_end_matches('/').ends_with(end)
    };
    let mut url = page.clone();
    if !same_resource(page, &link) && !same_resource(&link, page) {
        url.set_path(link.path());
    }
    url.set_query(link.query());
    url
}

/// RFC 8288. A URL may hold commas, so links are told apart by their angle brackets.
pub(super) fn in_header(head: &Reply, relation: &str) -> Option<String> {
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
        let mut head = Reply::default();
        let links = r#"</x?ids=1,2>; rel="prev", </x?ids=3,4>; title="a"; REL="last next""#;
        head.headers.insert("link", links.parse().unwrap());
        assert_eq!(in_header(&head, "next").unwrap(), "/x?ids=3,4");
        assert_eq!(in_header(&head, "first"), None);
    }

    #[test]
    fn a_bare_page_number_keeps_the_filters_and_a_cursor_does_not() {
        let page = Url::parse("https://erp.test/orders?status=a%20b&page=1").unwrap();
        let query_for = |link| {
            let mut link = page.join(link).unwrap();
            keep_the_filters(&page, &mut link);
            link.query().unwrap().to_owned()
        };
        assert_eq!(query_for("?page=2"), "page=2&status=a%20b");
        assert_eq!(query_for("?page_info=abc"), "page_info=abc");
    }

    #[test]
    fn an_inner_address_is_replaced_by_the_one_that_works() {
        let page = Url::parse("https://erp.test/gateway/api/orders?page=1").unwrap();
        let link = Url::parse("http://app:8000/api/orders?page=2").unwrap();
        let expected = "https://erp.test/gateway/api/orders?page=2";
        assert_eq!(at_the_address_of(&page, link).as_str(), expected);
    }
}
