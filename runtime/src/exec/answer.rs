//! What the last reply of an exchange comes to: data with its notes, or a failure.

use http::HeaderValue;
use serde_json::{Value, json};
use tenon_bundle::{Effect, ErrorCode, text::clip};
use url::Url;

use super::{
    Execution,
    hop::{Arrival, CallRoute},
    prepare::Draft,
};
use crate::{
    Cause, Failure, Reply,
    protocol::{self, Decoded},
    reply::{
        self, Content, Data, Notes, Reading,
        login_page::{self, Resemblance},
    },
};

/// Headers that can be the answer itself, such as the id of a new record, or say which part it is.
const ANSWERING_HEADERS: [&str; 4] = ["location", "odata-entityid", "etag", "content-range"];
const PARTIAL_ERRORS_SHOWN: usize = 5;

pub(super) struct Answer {
    pub data: Data,
    pub notes: Notes,
    /// The status and the headers.
    pub head: Reply,
    /// Where it came from. A relative link starts there.
    pub url: Url,
}

pub(super) fn read(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    route: &CallRoute<'_>,
    arrival: Arrival,
    url: Url,
) -> Result<Answer, Failure> {
    let mut head = Reply {
        status: arrival.reply.status,
        headers: arrival.reply.headers.clone(),
        ..Reply::default()
    };
    if let Some(location) = &route.result_location
        && let Ok(location) = HeaderValue::try_from(location.as_str())
    {
        head.headers.entry("location").or_insert(location);
    }
    let Content { data, mut notes } = if let Some(link) = &route.unfollowed {
        unfollowed_link(execution, link)
    } else if let Some(file) = arrival.saved {
        Data::Saved(file).into()
    } else {
        content(execution, draft, arrival.reply, &url)?
    };
    if arrival.left_open {
        let warning = "The stream had not ended when Tenon stopped listening, so this is only its \
                       start. Call again, from the last event if the tool can.";
        notes.insert("incomplete".into(), warning.into());
    }
    let plan = draft.step.request.as_http();
    let declared = plan.reply_headers.iter().map(String::as_str);
    let headers = execution.shown_headers(&head, ANSWERING_HEADERS.into_iter().chain(declared));
    if headers != json!({}) && route.unfollowed.is_none() {
        notes.insert("headers".into(), headers);
    }
    Ok(Answer {
        data,
        notes,
        head,
        url,
    })
}

fn unfollowed_link(execution: &Execution<'_>, link: &Url) -> Content {
    let mut result = json!({"location": link.as_str()});
    execution.conceal(&mut result);
    let mut content = Content::from(Data::Json(result));
    let explanation = "The API redirects outside the connector's endpoints, so Tenon did not \
                       follow. The answer is at `location`.";
    content.notes.insert("redirect".into(), explanation.into());
    content
}

fn content(
    execution: &Execution<'_>,
    draft: &Draft<'_>,
    reply: Reply,
    url: &Url,
) -> Result<Content, Failure> {
    let resemblance = login_page::resemblance(&reply);
    if is_taken_for_a_login_page(draft, &reply, url, resemblance) {
        let failure = Failure::new(
            ErrorCode::AuthRequired,
            "the API answered with a login page",
        );
        return Err(failure.because(Cause::LoginSuspected));
    }
    let protocol = protocol::of(&draft.step.request);
    let context = execution.protocol_context(draft.step)?;
    let mut decoded = protocol
        .decode(&context, reply)
        .map_err(|failure| failure.because(Cause::ReplyUnclear))?;
    if draft.step.response.as_ref().is_some_and(|rules| rules.xml) {
        protocol::xml::decode(&context, &mut decoded)
            .map_err(|failure| failure.because(Cause::ReplyUnclear))?;
    }
    let masker = execution.journal.masker();
    let reading = Reading {
        rules: draft.step.response.as_ref(),
        masker: &masker,
        redactions: execution.redactions,
        refusal: decoded.refusal.as_ref(),
        error_code: decoded.error_code,
        encoding: execution.connector.encoding(),
    };
    let mut content = reply::interpret(&decoded.reply, &reading)?;
    if !content.data.is_json()
        && let Some(mut failure) = protocol.unexpected_body()
    {
        failure.status = Some(decoded.reply.status.as_u16());
        return Err(failure.because(Cause::ReplyUnclear));
    }
    if resemblance >= Resemblance::Demand {
        let warning = format!(
            "This looks like a login page. If it is not what was asked for, ask the user to run `{}`.",
            execution.connector.command("login")
        );
        content.notes.insert("warning".into(), warning.into());
    }
    content.notes.append(&mut decoded.notes);
    note_partial_errors(execution, decoded, &mut content.notes);
    Ok(content)
}

fn is_taken_for_a_login_page(
    draft: &Draft<'_>,
    reply: &Reply,
    url: &Url,
    resemblance: Resemblance,
) -> bool {
    if resemblance < Resemblance::Demand {
        return false;
    }
    let plan = draft.step.request.as_http();
    // A page that was asked for by name, or is sent as a file, is the answer whatever it shows.
    let names_a_page = |text: &str| text.to_ascii_lowercase().contains(".htm");
    let was_asked_for = draft.step.effect == Effect::Read
        && names_a_page(&url[url::Position::BeforePath..])
        && !names_a_page(&plan.path);
    if was_asked_for || reply::stated_name(reply).is_some() {
        return false;
    }
    let expects_json = plan.accept.as_ref().is_none_or(|it| it.contains("json"));
    expects_json || resemblance == Resemblance::PasswordField
}

fn note_partial_errors(execution: &Execution<'_>, decoded: Decoded, notes: &mut Notes) {
    let mut shown = Vec::new();
    for mut error in decoded
        .partial_errors
        .into_iter()
        .take(PARTIAL_ERRORS_SHOWN)
    {
        execution.conceal(&mut error);
        let message = clip(error["message"].as_str().unwrap_or_default(), 300);
        let path = error["path"]
            .as_array()
            .map(|path| &path[..path.len().min(16)]);
        shown.push(json!({"message": message, "path": path}));
    }
    if !shown.is_empty() {
        notes.insert("partial_errors".into(), shown.into());
    }
}

/// Adds a later reply's notes. Errors add up; of anything else, the later one stands.
pub(super) fn merge_notes(notes: &mut Notes, later: Notes) {
    for (key, note) in later {
        match (notes.get_mut(&key), note) {
            (Some(Value::Array(earlier)), Value::Array(more)) => {
                earlier.extend(more);
                earlier.truncate(PARTIAL_ERRORS_SHOWN);
            }
            (_, note) => {
                notes.insert(key, note);
            }
        }
    }
}
