//! Picks one port for each operation, and says where the ports are.

use std::collections::HashMap;

use indexmap::{IndexMap, IndexSet};
use tenon_bundle::soap::Version;
use url::Url;

use super::{index::Index, policy::Demands, xml::Element};
use crate::{ir::Api, source::Document};

const SOAP_11: &str = "http://schemas.xmlsoap.org/wsdl/soap/";
const SOAP_12: &str = "http://schemas.xmlsoap.org/wsdl/soap12/";

/// An operation of a port type, as one binding offers it.
pub struct BoundOperation<'x> {
    pub port_type: Element<'x>,
    /// The operation in the port type.
    pub declaration: Element<'x>,
    /// The operation in the binding.
    pub operation: Element<'x>,
    /// The `soap:binding`.
    pub protocol: Element<'x>,
    pub version: Version,
    /// The port's `location`; empty if no service has the binding.
    pub address: &'x str,
    pub demands: Demands,
}

impl BoundOperation<'_> {
    /// Orders the ports of one operation, the best first.
    fn rank(&self) -> impl Ord {
        let has_no_address = self.address.is_empty();
        let is_plain_http = self.address.starts_with("http:");
        let difficulty = self.demands.difficulty();
        (difficulty, has_no_address, is_plain_http, self.version)
    }
}

/// Each operation that a SOAP binding offers, by its declaration in the port type.
pub fn bound_operations<'x>(index: &Index<'x>) -> IndexMap<Element<'x>, BoundOperation<'x>> {
    let mut ports: IndexMap<Element<'x>, Vec<Element<'x>>> = IndexMap::new();
    for port in index.all("service").flat_map(|service| service.all("port")) {
        if let Some(binding) = index.follow(port, "binding", "binding") {
            ports.entry(binding).or_default().push(port);
        }
    }
    let mut best: IndexMap<Element<'x>, BoundOperation<'x>> = IndexMap::new();
    for binding in index.all("binding") {
        let own_ports = ports.swap_remove(&binding).unwrap_or_default();
        let secure = own_ports
            .iter()
            .find(|port| address(**port).starts_with("https:"));
        for bound in offers(binding, secure.or(own_ports.first()).copied(), index) {
            let rival = best.get(&bound.declaration);
            if rival.is_none_or(|rival| bound.rank() < rival.rank()) {
                best.insert(bound.declaration, bound);
            }
        }
    }
    best
}

fn address(port: Element<'_>) -> &str {
    let location = port.child("address").and_then(|own| own.get("location"));
    location.unwrap_or_default()
}

fn offers<'x>(
    binding: Element<'x>,
    port: Option<Element<'x>>,
    index: &Index<'x>,
) -> Vec<BoundOperation<'x>> {
    let Some(protocol) = binding.child("binding") else {
        return Vec::new();
    };
    let version = match protocol.namespace() {
        SOAP_11 => Version::Soap11,
        SOAP_12 => Version::Soap12,
        _ => return Vec::new(),
    };
    let Some(port_type) = index.follow(binding, "type", "portType") else {
        return Vec::new();
    };
    let mut unclaimed: HashMap<&str, Vec<Element<'x>>> = HashMap::new();
    for declaration in port_type.all("operation") {
        let overloads = unclaimed.entry(declaration.name()).or_default();
        overloads.push(declaration);
    }
    let mut offers = Vec::new();
    for operation in binding.all("operation") {
        let overloads = unclaimed.entry(operation.name()).or_default();
        let Some(declaration) = claim(overloads, operation) else {
            continue;
        };
        let mut subjects = vec![binding, operation];
        subjects.extend(operation.child("input"));
        subjects.extend(port);
        let mut demands = Demands::of(&subjects, index);
        if !protocol.get("transport").is_none_or(is_http) {
            demands.unsupported = Some("a transport other than HTTP");
        }
        offers.push(BoundOperation {
            port_type,
            declaration,
            operation,
            protocol,
            version,
            address: port.map(address).unwrap_or_default(),
            demands,
        });
    }
    offers
}

fn is_http(transport: &str) -> bool {
    let last = transport.trim_end_matches('/').rsplit('/').next();
    last.is_some_and(|name| name.to_ascii_lowercase().starts_with("http"))
}

/// Overloads are told apart by the names of their inputs, or else by their order.
fn claim<'x>(overloads: &mut Vec<Element<'x>>, operation: Element<'x>) -> Option<Element<'x>> {
    if overloads.is_empty() {
        return None;
    }
    let input_name = |operation: Element<'x>| operation.child("input").map(Element::name);
    let named = overloads
        .iter()
        .position(|each| input_name(*each) == input_name(operation));
    Some(overloads.remove(named.unwrap_or(0)))
}

/// The servers of a WSDL's ports.
pub struct PortServers<'d> {
    spec: &'d Document,
    /// What the addresses on the first host share. With one address, it is that address.
    base: String,
    others: IndexSet<String>,
}

/// Where one port is, as a request's plan says it.
#[derive(Default)]
pub struct PortAddress {
    pub server: Option<usize>,
    pub path: String,
}

impl<'d> PortServers<'d> {
    pub fn new<'x>(spec: &'d Document, addresses: impl Iterator<Item = &'x str>) -> Self {
        let mut servers = Self {
            spec,
            base: String::new(),
            others: IndexSet::new(),
        };
        let urls: IndexSet<Url> = addresses.filter_map(|each| servers.url(each)).collect();
        let Some(first) = urls.first() else {
            return servers;
        };
        servers.base = first.to_string();
        for url in urls.iter().skip(1) {
            if url.origin() != first.origin() {
                continue;
            }
            let route = servers.base.split('?').next().unwrap_or_default();
            let mut shared = route.trim_end_matches('/');
            while !url.as_str().starts_with(&format!("{shared}/")) {
                shared = shared.rsplit_once('/').unwrap_or_default().0;
            }
            servers.base = shared.to_owned();
        }
        servers
    }

    /// A relative address starts from the WSDL's own URL, and a missing one is that URL.
    fn url(&self, address: &str) -> Option<Url> {
        let mut url = match (Url::parse(address), self.spec.origin.url()) {
            (Ok(url), _) => url,
            (Err(_), Some(home)) => {
                let mut url = home.join(address).ok()?;
                url.set_query(address.split_once('?').map(|(_, query)| query));
                url
            }
            (Err(_), None) => return None,
        };
        url.set_username("").ok()?;
        url.set_password(None).ok()?;
        url.set_fragment(None);
        matches!(url.scheme(), "http" | "https").then_some(url)
    }

    pub fn route(&mut self, address: &str) -> PortAddress {
        let Some(url) = self.url(address) else {
            return PortAddress::default();
        };
        match url.as_str().strip_prefix(&self.base) {
            Some(path) if path.is_empty() || path.starts_with('/') => PortAddress {
                server: None,
                path: path.to_owned(),
            },
            _ => PortAddress {
                server: Some(self.others.insert_full(url.into()).0),
                path: String::new(),
            },
        }
    }

    pub fn describe(self, api: &mut Api) {
        api.base_url = Some(self.base).filter(|base| !base.is_empty());
        api.other_servers = self.others.into_iter().collect();
    }
}
