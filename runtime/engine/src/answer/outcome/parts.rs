//! The parts that fields play in an envelope, by their names.

use tenon_bundle::text::{folded, is_among};

/// The part that a field plays in an envelope.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Part {
    /// True if all went well.
    Flag,
    /// A number or a word for how it went.
    Status,
    /// Empty or zero unless something went wrong.
    Error,
    Message,
    /// A record's text, or an error's if there is a message beside it.
    Caption,
    /// Where the data goes.
    Payload,
    /// Says nothing of the data, such as the time of the reply.
    Aside,
}

const PARTS: [(Part, &str); 7] = [
    (Part::Flag, "ok isok"),
    (
        Part::Status,
        "code status state result ret rc stat flag outcome ack meta head header control",
    ),
    (
        Part::Error,
        "exception fault failure problem iserror haserror errno errmsg faultcode lineerror",
    ),
    (
        Part::Message,
        "reason detail details info tip messages statustext cause faultstring",
    ),
    (Part::Caption, "title description"),
    (
        Part::Payload,
        "data results payload body obj value content items rows list records response",
    ),
    (
        Part::Aside,
        "timestamp time ts servertime took path type instance version apiversion stack stacktrace \
         trace traceid requestid reqid logid correlationid documentationurl retryafter typename \
         clientmutationid jsonrpc hint help moreinfo",
    ),
];

pub(super) fn part_of(name: &str) -> Option<Part> {
    const QUALIFIERS: &str = "status ret return result resp response res http biz rtn rsp sub";
    const OF_AN_ERROR: &str = "s code codes no num id msg message messages text info type \
        description detail details list";
    let name = folded(name);
    if let Some((part, _)) = PARTS.iter().find(|(_, names)| is_among(names, &name)) {
        return Some(*part);
    }
    let qualifier = name.strip_suffix("code").or(name.strip_suffix("status"));
    let of_an_error = ["error", "err", "exception"]
        .iter()
        .find_map(|start| name.strip_prefix(start));
    let ends_in = |endings: &str| endings.split(' ').any(|ending| name.ends_with(ending));
    if qualifier.is_some_and(|qualifier| is_among(QUALIFIERS, qualifier)) {
        Some(Part::Status)
    } else if of_an_error.is_some_and(|rest| rest.is_empty() || is_among(OF_AN_ERROR, rest))
        || ends_in("errors")
    {
        Some(Part::Error)
    } else if ends_in("success successful succeeded succeed") {
        Some(Part::Flag)
    } else {
        ends_in("msg message").then_some(Part::Message)
    }
}

/// Whether a field of this name says how a call went, or anything else that is not data.
pub(crate) fn is_of_the_envelope(name: &str) -> bool {
    part_of(name).is_some_and(|part| !matches!(part, Part::Payload | Part::Caption))
}
