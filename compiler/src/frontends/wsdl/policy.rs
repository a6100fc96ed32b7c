//! What a binding's WS-Policy demands. Optional assertions are ignored.

use super::{
    index::Index,
    xml::{Element, QName},
};

const ADDRESSING: &str = "http://www.w3.org/2005/08/addressing";
const ADDRESSING_2004: &str = "http://schemas.xmlsoap.org/ws/2004/08/addressing";

/// Assertions that are read for one operation; policies that refer to each other end here.
const MAX_ASSERTIONS: usize = 2000;
const MAX_DEPTH: usize = 32;

/// A login that a policy names.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum PolicyLogin {
    Basic,
    Digest,
    Ntlm,
    UsernameToken { hashed: bool },
}

/// What it takes to call an operation.
#[derive(Default)]
pub struct Demands {
    /// Something that Tenon cannot do.
    pub unsupported: Option<&'static str>,
    /// The namespace of WS-Addressing.
    pub addressing: Option<&'static str>,
    pub login: Option<PolicyLogin>,
    /// A `wsu:Timestamp` in the `Security` header.
    pub timestamp: bool,
    /// A token from a security token service, which Tenon cannot fetch.
    pub needs_issued_token: bool,
}

impl Demands {
    /// The demands of the policies that are attached to each of `subjects`.
    pub fn of<'x>(subjects: &[Element<'x>], index: &Index<'x>) -> Self {
        let mut reader = PolicyReader {
            index,
            assertions: 0,
        };
        let mut demands = Self::default();
        for subject in subjects {
            for child in subject.children() {
                if matches!(
                    child.tag(),
                    "Policy" | "PolicyReference" | "UsingAddressing"
                ) {
                    demands.add(reader.assertion(child, 0));
                }
            }
            for uri in subject.get("PolicyURIs").unwrap_or_default().split(' ') {
                demands.add(reader.referenced(uri, *subject, 0));
            }
        }
        demands
    }

    fn add(&mut self, more: Self) {
        self.unsupported = self.unsupported.or(more.unsupported);
        self.addressing = self.addressing.or(more.addressing);
        self.login = self.login.or(more.login);
        self.timestamp |= more.timestamp;
        self.needs_issued_token |= more.needs_issued_token;
    }

    /// Orders alternatives, the easiest to meet first.
    pub fn difficulty(&self) -> (bool, bool) {
        (self.unsupported.is_some(), self.needs_issued_token)
    }
}

struct PolicyReader<'a, 'x> {
    index: &'a Index<'x>,
    assertions: usize,
}

impl<'x> PolicyReader<'_, 'x> {
    fn assertion(&mut self, node: Element<'x>, depth: usize) -> Demands {
        let mut demands = Demands::default();
        self.assertions += 1;
        if node.is_set("Optional") || depth > MAX_DEPTH || self.assertions > MAX_ASSERTIONS {
            return demands;
        }
        match node.tag() {
            "PolicyReference" => {
                return self.referenced(node.get("URI").unwrap_or_default(), node, depth);
            }
            "ExactlyOne" => {
                let alternatives = node.children().map(|each| self.assertion(each, depth + 1));
                return alternatives
                    .min_by_key(Demands::difficulty)
                    .unwrap_or(demands);
            }
            "OptimizedMimeSerialization" | "MTOM" => demands.unsupported = Some("MTOM"),
            "BinaryEncoding" => demands.unsupported = Some(".NET's binary encoding"),
            "RMAssertion" => demands.unsupported = Some("WS-ReliableMessaging"),
            "SymmetricBinding" | "AsymmetricBinding" | "EndorsingSupportingTokens" => {
                demands.unsupported = Some("signed or encrypted messages");
            }
            "IncludeTimestamp" => demands.timestamp = true,
            "IssuedToken" | "SamlToken" => demands.needs_issued_token = true,
            "UsingAddressing" if node.namespace().starts_with(ADDRESSING_2004) => {
                demands.addressing = Some(ADDRESSING_2004);
            }
            "UsingAddressing" | "Addressing" => demands.addressing = Some(ADDRESSING),
            "HttpBasicAuthentication" | "BasicAuthentication" => {
                demands.login = Some(PolicyLogin::Basic)
            }
            "HttpDigestAuthentication" | "DigestAuthentication" => {
                demands.login = Some(PolicyLogin::Digest);
            }
            "NtlmAuthentication" | "NegotiateAuthentication" => {
                demands.login = Some(PolicyLogin::Ntlm)
            }
            "UsernameToken" => {
                let hashed = node.descendants().any(|each| each.tag() == "HashPassword");
                demands.login = Some(PolicyLogin::UsernameToken { hashed });
            }
            _ => {}
        }
        for child in node.children() {
            demands.add(self.assertion(child, depth + 1));
        }
        demands
    }

    fn referenced(&mut self, uri: &'x str, from: Element<'x>, depth: usize) -> Demands {
        let name = QName {
            namespace: from.target_namespace(),
            local: uri.trim_start_matches('#'),
        };
        match self.index.find("Policy", name) {
            Some(policy) => self.assertion(policy, depth + 1),
            None => Demands::default(),
        }
    }
}
