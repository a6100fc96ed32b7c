//! What the last reply of a request comes to: data with its notes, or a failure.

use serde_json::{Value, json};
use tenon_bundle::{Effect, ErrorCode, ReplyHead, text::clip};
use tenon_engine::{
    Answer, Cause, Failure,
    answer::{Data, Extent, Head, Note, Shortfall},
    backend::Draft,
};
use url::Url;

use super::{
    HttpCall,
    hop::{Arrival, CallHops},
};
use crate::{
    Reply, protocol,
    reply::{
        self, Criteria,
        login_page::{self, Resemblance},
    },
};

/// Headers that can be the answer itself, such as the id of a new record, or say which part it is.
const ANSWERING_HEADERS: [&str; 4] = ["location", "odata-entityid", "etag", "content-range"];
const PARTIAL_ERRORS_SHOWN: usize = 5;

pub(super) fn read(
    call: HttpCall<'_>,
    hops: &CallHops<'_>,
    arrival: Arrival,
    url: Url,
) -> Result<Answer, Failure> {
    let mut answer = match (&hops.unfollowed, arrival.saved) {
        (Some(link), _) => unfollowed_link(call, link),
        (None, Some(file)) => file,
        (None, None) => content(call, &arrival.reply, &url)?,
    };
    answer.head = arrival.reply.head(url);
    if let Some(location) = &hops.result_location
        && answer.head.header("location").is_none()
    {
        answer
            .head
            .headers
            .push(("location".to_owned(), location.to_string()));
    }
    if arrival.left_open {
        answer.extent = Extent::Short(Shortfall::StreamLeftOpen);
    }
    let headers = answering_headers(call, &answer.head);
    if headers != json!({}) && hops.unfollowed.is_none() {
        answer.notes.add(Note::Headers(headers));
    }
    Ok(answer)
}

fn answering_headers(call: HttpCall<'_>, head: &Head) -> Value {
    let plan = call.draft.step.request.as_http();
    let declared = plan.reply_headers.iter().map(String::as_str);
    let has_no_use_for_etags = call.api().connector.bundle.manifest.has_no_use_for_etags;
    let mut headers = json!({});
    for name in ANSWERING_HEADERS.into_iter().chain(declared) {
        if let Some(value) = head.header(name)
            && let name = name.to_ascii_lowercase()
            && name != "set-cookie"
            && !(name == "etag" && has_no_use_for_etags)
        {
            headers[name] = value.into();
        }
    }
    call.scope.conceal(&mut headers);
    headers
}

fn unfollowed_link(call: HttpCall<'_>, link: &Url) -> Answer {
    let mut answer = Answer::from(Data::Json(json!({"location": link.as_str()})));
    answer.data = answer
        .data
        .masked(&call.scope.journal.masker(), &mut answer.notes);
    answer.notes.add(Note::Redirect(
        "The API redirects outside the connector's endpoints, so Tenon did not follow. The answer is at `location`.",
    ));
    answer
}

fn content(call: HttpCall<'_>, reply: &Reply, url: &Url) -> Result<Answer, Failure> {
    let step = call.draft.step;
    let resemblance = login_page::resemblance(reply);
    if is_taken_for_a_login_page(call.draft, reply, url, resemblance) {
        let failure = Failure::new(
            ErrorCode::AuthRequired,
            "the API answered with a login page",
        );
        return Err(failure.because(Cause::LoginSuspected));
    }

    let protocol = protocol::of(&step.request);
    let unclear = |failure: Failure| failure.because(Cause::ReplyUnclear);
    let mut decoded = protocol.decode(&call.context()?, reply).map_err(unclear)?;
    if step.response.as_ref().is_some_and(|rules| rules.xml) {
        protocol::xml::decode(&mut decoded).map_err(unclear)?;
    } else {
        protocol::xml::decode_a_complaint(&mut decoded, step.effect);
    }
    let criteria = Criteria {
        rules: step.response.as_ref(),
        guess_for: Some(step.effect),
        masker: &call.scope.journal.masker(),
        redactions: call.scope.redactions,
    };
    let mut decoded = reply::interpret(reply, decoded, &criteria)?;
    if !decoded.data.is_json()
        && let Some(mut failure) = protocol.unexpected_body()
    {
        failure.status = Some(reply.status.as_u16());
        return Err(unclear(failure));
    }

    if let Some(doubt) = doubt_about(call.draft, reply, &decoded.data) {
        decoded.notes.add(Note::Warning(doubt.to_owned()));
    }
    if resemblance >= Resemblance::Demand {
        decoded.notes.add(Note::Warning(format!(
            "This looks like a login page. If it is not what was asked for, ask the user to run `{}`.",
            call.api().connector.command("login")
        )));
    }
    if let Some(note) = protocol.note_on(&call.draft.inputs) {
        decoded.notes.add(note);
    }
    if !decoded.partial_errors.is_empty() {
        let errors = decoded
            .partial_errors
            .into_iter()
            .take(PARTIAL_ERRORS_SHOWN);
        decoded.notes.add(Note::PartialErrors(
            errors.map(|error| in_brief(call, error)).collect(),
        ));
    }
    Ok(Answer {
        notes: decoded.notes,
        ..decoded.data.into()
    })
}

fn doubt_about(draft: &Draft<'_>, reply: &Reply, data: &Data) -> Option<&'static str> {
    match data {
        Data::Text(_) if reply.media_type()?.subtype() == mime::HTML => {
            let plan = draft.step.request.as_http();
            let accept = plan.accept.as_ref()?;
            let is_unexpected = !accept.contains("html") && !accept.contains('*');
            is_unexpected.then_some(
                "This is a web page, which the spec does not promise. It may report an error.",
            )
        }
        Data::Empty(200) => reply::stated_name(reply).map(|_| reply::EMPTY_FILE),
        Data::Raw(json) => {
            let mut links = memchr::memmem::find_iter(json.as_bytes(), b"@odata.nextLink\":\"");
            let is_of_an_inner_list = links.any(|at| !json[..at].ends_with('"'));
            is_of_an_inner_list.then_some(
                "A list inside a record is cut short, as its `@odata.nextLink` says. \
                 Ask for that list by itself.",
            )
        }
        _ => None,
    }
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

fn in_brief(call: HttpCall<'_>, mut error: Value) -> Value {
    call.scope.conceal(&mut error);
    let message = clip(error["message"].as_str().unwrap_or_default(), 300);
    let path = error["path"]
        .as_array()
        .map(|path| &path[..path.len().min(16)]);
    json!({"message": message, "path": path})
}
