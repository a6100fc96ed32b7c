//! The one way to parse XML. A quick pass first finds what is unsafe to parse.
//!
//! The parser recurses into each element and compares each attribute with all before it, and has a
//! limit for neither.

use std::fmt;

const MAX_ATTRIBUTES: usize = 1000;

/// Why a document is not parsed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Excess {
    /// It has a DOCTYPE, which could define entities.
    Doctype,
    /// Its elements nest deeper than this.
    Depth(usize),
    /// One element has too many attributes.
    Attributes,
}

impl fmt::Display for Excess {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Doctype => write!(out, "has a DOCTYPE, and entities are never expanded"),
            Self::Depth(limit) => write!(out, "nests more than {limit} elements deep"),
            Self::Attributes => write!(out, "has an element with over {MAX_ATTRIBUTES} attributes"),
        }
    }
}

/// Why a text did not become a tree.
#[derive(Debug, thiserror::Error)]
pub enum XmlError {
    /// It was refused for what stands at this byte offset.
    #[error("the XML {0}")]
    Excess(Excess, usize),
    /// Its positions count from the first character that is not white space.
    #[error("not valid XML: {0}")]
    Syntax(roxmltree::Error),
}

/// Parses a document whose elements nest at most `max_depth` deep.
pub fn parse_xml(xml: &str, max_depth: usize) -> Result<roxmltree::Document<'_>, XmlError> {
    if let Some((excess, offset)) = find_excess(xml, max_depth) {
        return Err(XmlError::Excess(excess, offset));
    }
    // A blank line before the XML declaration is an error that PHP servers often make.
    roxmltree::Document::parse(xml.trim_start()).map_err(XmlError::Syntax)
}

/// The first excess in `xml`, and its byte offset. Broken syntax is left for the parser to report.
fn find_excess(xml: &str, max_depth: usize) -> Option<(Excess, usize)> {
    let mut depth = 0_usize;
    let mut position = 0;
    loop {
        let start = position + xml[position..].find('<')?;
        let rest = &xml[start..];
        let length = if let Some(comment) = rest.strip_prefix("<!--") {
            "<!--".len() + comment.find("-->")?
        } else if rest.starts_with("<![CDATA[") {
            rest.find("]]>")?
        } else if rest.starts_with("<!DOCTYPE") {
            return Some((Excess::Doctype, start));
        } else if rest.starts_with("<?") {
            rest.find("?>")?
        } else if rest.starts_with("</") {
            depth = depth.saturating_sub(1);
            "</".len()
        } else {
            let tag = start_tag(rest);
            if tag.attributes > MAX_ATTRIBUTES {
                return Some((Excess::Attributes, start));
            }
            if !rest[..tag.length].ends_with('/') {
                depth += 1;
            }
            if depth > max_depth {
                return Some((Excess::Depth(max_depth), start));
            }
            tag.length
        };
        position = start + length;
    }
}

struct StartTag {
    /// Up to its closing bracket.
    length: usize,
    attributes: usize,
}

fn start_tag(text: &str) -> StartTag {
    let mut tag = StartTag {
        length: text.len(),
        attributes: 0,
    };
    let mut quote = None;
    for (index, byte) in text.bytes().enumerate() {
        match (quote, byte) {
            (None, b'>') => {
                tag.length = index;
                break;
            }
            (None, b'"' | b'\'') => {
                quote = Some(byte);
                tag.attributes += 1;
            }
            (Some(open), _) if open == byte => quote = None,
            _ => {}
        }
    }
    tag
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_real_elements_count_towards_the_depth() {
        let quiet =
            "<?x <a>?><a b='>'><!--><c><c>--><![CDATA[<!DOCTYPE<c>]]><c/><c></c><c></c></a>";
        assert_eq!(find_excess(quiet, 2), None);
        assert_eq!(
            find_excess("<a x='/>'><b><c>", 2),
            Some((Excess::Depth(2), 13))
        );
    }
}
