//! Tells whether a login request worked, was refused, or met a server in trouble.
//!
//! The last two must not be confused. A refused password is not tried again for a while, which would
//! turn one error page from a gateway into a long outage.

use http::StatusCode;
use indexmap::IndexMap;
use tenon_bundle::{AuthKind, Capture, ErrorCode, LoginRequest, Payload, form_field, is_truthy};
use tenon_engine::{Cause, Failure};
use url::Position;

use super::{
    capture::{CapturedReply, is_blank, nothing_to_capture},
    refusal,
    route::Replies,
};
use crate::{
    HttpApi, Reply,
    auth::Session,
    net::without_query,
    protocol::fault_message,
    reply::{
        self, Criteria, Decoded,
        login_page::{self, Resemblance},
    },
};

pub(super) struct LoginVerdict<'a> {
    pub api: &'a HttpApi,
    pub session: &'a Session,
    pub plan: &'a LoginRequest,
    pub replies: &'a Replies<'a>,
    pub is_last: bool,
}

impl LoginVerdict<'_> {
    pub fn check(
        &self,
        captures: &IndexMap<String, Capture>,
        source: &CapturedReply<'_>,
    ) -> Result<(), Failure> {
        // A request that only fetches the form is meant to end at the login page.
        let logs_in = self.is_last || self.plan.templates().iter().any(|it| it.reads("secret"));
        if logs_in && self.is_back_at_the_login_page() {
            return Err(refused("the server answered with its login page"));
        }
        let mut has_all = !captures.is_empty();
        let mut lacking = None;
        for (name, capture) in captures {
            let found = source
                .find(capture, &self.session.scope)
                .unwrap_or_default();
            has_all &= is_truthy(&found);
            if is_blank(&found) && !self.session.login.session.contains_key(name) {
                lacking.get_or_insert_with(|| nothing_to_capture(name, capture));
            }
        }
        let has_cookies =
            self.session.method.cookies && !self.session.current_login().cookies.is_empty();
        // A form login answers with its cookie and a redirect, to a page that need not even exist.
        let is_done_by_redirect =
            logs_in && self.replies.answer.is_some() && (has_cookies || has_all);
        if !is_done_by_redirect {
            self.check_status_and_envelope(has_all)?;
        }
        let expects_pages = self.session.method.cookies && logs_in;
        if is_page(&self.replies.last) && !expects_pages && !has_all && !captures.is_empty() {
            // A page that lacks the token is as likely to be about maintenance as about the login.
            let failure = lacking.unwrap_or_else(|| self.not_the_providers_answer());
            return Err(failure.because(Cause::ReplyUnclear));
        }
        if self.is_last && self.lives_on_cookies() && !has_cookies {
            return Err(refused("the server set no cookie"));
        }
        Ok(())
    }

    fn lives_on_cookies(&self) -> bool {
        let method = &self.session.method;
        matches!(method.kind, AuthKind::Custom) && method.send.is_empty()
    }

    fn is_back_at_the_login_page(&self) -> bool {
        let Replies {
            answer,
            asked,
            landed,
            last,
            ..
        } = self.replies;
        let resemblance = login_page::resemblance(last);
        if answer.is_none() {
            return resemblance == Resemblance::PasswordField;
        }
        if resemblance == Resemblance::PasswordField && self.page_has_the_same_form() {
            return true;
        }
        if landed[Position::BeforePath..].contains("error") {
            return true;
        }
        // Such an address may also be `/login/success`, which its page then shows.
        let is_same_place = landed.path() == asked.path() && self.plan.payload.is_some();
        let is_other_page =
            last.status.is_success() && is_page(last) && resemblance < Resemblance::Demand;
        (is_same_place || login_page::is_login_address(landed, asked)) && !is_other_page
    }

    /// A home page may have a password field too, for changing it.
    fn page_has_the_same_form(&self) -> bool {
        let Some(Payload::Form(fields)) = &self.plan.payload else {
            return true;
        };
        let page = self.replies.last.text();
        fields
            .iter()
            .all(|(name, value)| !value.reads("secret") || form_field(&page, name).is_some())
    }

    /// A token's endpoint often lacks the envelope of the API's own replies, so the envelope is not
    /// asked about a reply that `has_all` that is captured.
    fn check_status_and_envelope(&self, has_all: bool) -> Result<(), Failure> {
        let reply = &self.replies.last;
        let rules = self
            .api
            .connector
            .bundle
            .manifest
            .response
            .as_ref()
            .filter(|_| !has_all);
        let masker = self.session.masker();
        let criteria = Criteria {
            rules,
            guess_for: None,
            masker: &masker,
            redactions: &[],
        };
        let decoded = Decoded::body_of(reply, self.api.connector.encoding());
        let Err(failure) = decoded.and_then(|decoded| reply::interpret(reply, decoded, &criteria))
        else {
            return Ok(());
        };
        // A SOAP service refuses a login as it does everything, with a fault and status 500.
        if let Some(message) = fault_message(&reply.text()) {
            return Err(refused(&masker.text(&message)));
        }
        if failure.is_transient || reply.status.is_server_error() {
            return Err(failure.because(Cause::Unspecified));
        }
        if can_be_a_refusal(reply) {
            return Err(refused(&failure.message));
        }
        Err(self.not_the_providers_answer())
    }

    fn not_the_providers_answer(&self) -> Failure {
        let message = format!(
            "the login request to {} was answered with {}, and not with a login or a refusal",
            self.session
                .masker()
                .text(&without_query(&self.replies.asked)),
            described(&self.replies.last)
        );
        Failure::new(ErrorCode::ServiceUnavailable, message)
            .hint("Try again later. If it persists, check the login's `request` and the base URL.")
    }
}

fn refused(reason: &str) -> Failure {
    refusal(format!("the login was refused: {reason}"))
        .hint("Check what you entered, and log in again.")
}

pub(super) fn is_page(reply: &Reply) -> bool {
    match reply.media_type() {
        Some(media) if media.subtype() == mime::HTML => {
            !reply.text().trim_start().starts_with(['{', '['])
        }
        Some(media) if media.essence_str().contains("xml") => false,
        _ => reply.text().trim_start().starts_with('<'),
    }
}

/// Whether the reply can be the login endpoint's own no. A gateway that has lost its way answers
/// 404, redirects, or shows a page.
pub(super) fn can_be_a_refusal(reply: &Reply) -> bool {
    if is_page(reply) {
        // Some frameworks, such as Tryton's, say every status with a page.
        return reply.status == StatusCode::UNAUTHORIZED;
    }
    reply.status.is_success() || matches!(reply.status.as_u16(), 400..=403 | 409 | 412 | 422 | 423)
}

/// The status, and whether a page came with it.
pub(super) fn described(reply: &Reply) -> String {
    if is_page(reply) {
        format!("{} and a web page", reply.status)
    } else {
        reply.status.to_string()
    }
}
