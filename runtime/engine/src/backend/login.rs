//! How a login to a backend's system is made, tried and ended.

use std::time::Duration;

use async_trait::async_trait;
use tenon_bundle::AuthMethod;
use tenon_profiles::Login;
use url::Url;

use crate::Failure;

/// The part of a backend that `tenon login` and `tenon logout` use. It stores nothing.
#[async_trait]
pub trait Authenticator: Send + Sync {
    /// The start of a login: where its parts will go. Nothing secret has been sent yet.
    async fn begin_login(&self, method: &AuthMethod) -> Result<Login, Failure>;

    /// Completes a login that has its `secrets`, waiting so long for the person. Without one, only
    /// methods that need none work.
    async fn finish_login(
        &self,
        method: &AuthMethod,
        login: Login,
        person: Option<(&dyn Person, Duration)>,
    ) -> Result<Login, Failure>;

    /// Has calls use `login` in place of any other, neither renewing nor storing it. Gives back the
    /// one that was on trial before, with whatever the calls added to it.
    fn put_on_trial(&self, login: Option<Login>) -> Option<Login>;

    /// Tries a login where that needs no tool. Says whether it could be tried.
    async fn try_login(&self, login: &Login) -> Result<bool, Failure>;

    /// Tells whoever issued the login to forget it. Says whether there is a way to.
    async fn revoke(&self, _login: &Login) -> Result<bool, Failure> {
        Ok(false)
    }
}

/// The person at the terminal, as a login needs them.
#[async_trait]
pub trait Person: Send + Sync {
    /// Has them open `url`, and enter `code` there if there is one.
    fn visit(&self, url: &Url, code: Option<&str>);

    /// The next line that they paste. Never returns if there is none.
    async fn pasted(&self) -> String;

    /// The index of the option that they pick as `name`.
    fn choose(&self, name: &str, options: &[String]) -> Result<usize, Failure>;
}
