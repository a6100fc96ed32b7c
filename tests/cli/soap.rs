//! SOAP: the envelope that is sent, and the JSON that comes back.

mod dialects;
mod logins;
mod replies;
mod requests;
mod wsdl;

use crate::support::*;

const ORDERS: &str = include_str!("soap/orders.wsdl");
const TYPES: &str = include_str!("soap/types.xsd");
const ENCODED: &str = include_str!("soap/encoded.wsdl");

/// A machine with `wsdl` as the connector `api`, whose connector.yaml has `more`.
fn service(
    wsdl: &str,
    more: &str,
    answer: impl Fn(&Request) -> Reply + Send + Sync + 'static,
) -> Machine {
    let machine = Machine::with(Api::start(answer));
    machine.write("api.wsdl", wsdl.replace("MOCK", &machine.api.url));
    machine.write("types.xsd", TYPES);
    machine.write("connector.yaml", format!("spec: api.wsdl\n{more}"));
    machine
        .run(&["connector", "add", "api", "--from", "connector.yaml"])
        .ok();
    machine
}

fn envelope(content: &str) -> String {
    format!(
        r#"<e:Envelope xmlns:e="http://schemas.xmlsoap.org/soap/envelope/" xmlns:t="urn:types"
            xmlns:i="http://www.w3.org/2001/XMLSchema-instance">{content}</e:Envelope>"#
    )
}

fn reply(body: &str) -> Reply {
    Reply::bytes("text/xml", envelope(&format!("<e:Body>{body}</e:Body>")))
}

/// What the request's envelope holds, with each namespace's URI in the place of its prefix.
fn sent(request: &Request) -> String {
    let text = request.text();
    let (start, content) = text
        .split_once("<soap:Envelope ")
        .unwrap()
        .1
        .split_once('>')
        .unwrap();
    let mut content = content.trim_end_matches("</soap:Envelope>").to_owned();
    for declaration in start.split(' ').filter(|each| each.starts_with("xmlns:ns")) {
        let (prefix, uri) = declaration["xmlns:".len()..].split_once('=').unwrap();
        let uri = uri
            .trim_matches('"')
            .replace("http://www.w3.org/2001/XMLSchema", "xsd");
        content = content.replace(
            &format!("{prefix}:"),
            &format!("{}:", uri.trim_start_matches("urn:")),
        );
    }
    content
}

fn find(machine: &Machine) -> Ran {
    machine.call("api", "find_orders", json!({"Buyer": "Ann"}))
}
