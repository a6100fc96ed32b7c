//! A document as an XML tree, and the places of its nodes.

use roxmltree::{Error, Node};
use tenon_bundle::soap::{Excess, XmlError, parse_xml};

use super::Document;
use crate::diagnostics::{Code, Diagnostic, Place};

const MAX_DEPTH: usize = 128;

impl Document {
    /// The text, parsed as XML.
    pub fn xml(&self) -> Result<roxmltree::Document<'_>, Diagnostic> {
        parse_xml(&self.text, MAX_DEPTH).map_err(|error| match error {
            XmlError::Excess(excess, offset) => {
                let (code, hint) = match excess {
                    Excess::Doctype => (Code::Syntax, "remove it; a spec needs none"),
                    _ => (Code::LimitExceeded, "move inner types out, and name them"),
                };
                code.at(self.at(offset), error.to_string()).hint(hint)
            }
            XmlError::Syntax(error) => self.xml_syntax_fault(&error),
        })
    }

    /// The place of a node of [`Self::xml`].
    pub fn at_node(&self, node: Node<'_, '_>) -> Place {
        self.at(self.leading_space().len() + node.range().start)
    }

    /// What the parser was not shown, and so does not count.
    fn leading_space(&self) -> &str {
        let rest = self.text.trim_start();
        self.text.strip_suffix(rest).unwrap_or_default()
    }

    fn xml_syntax_fault(&self, error: &Error) -> Diagnostic {
        let position = error.pos();
        let cause = error.to_string().replace(&format!(" at {position}"), "");
        let message = format!("not valid XML: {cause}");
        if matches!(
            error,
            Error::UnclosedRootNode | Error::UnexpectedEndOfStream
        ) {
            let fault = Code::Syntax.at(self.at(self.text.trim_end().len()), message);
            return fault.hint("the file is cut short; download or export it again");
        }
        let blank_lines = self.leading_space().matches('\n').count();
        let line = blank_lines + (position.row as usize).saturating_sub(1);
        let column = (position.col as usize).saturating_sub(1);
        let fault = Code::Syntax.at(self.at_line(line, column), message);
        fault.hint("mend the file here or just before, and try again")
    }
}
