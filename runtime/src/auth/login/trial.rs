//! Tries a new login out before it replaces the stored one.

use http::Method;
use tenon_profiles::Login;

use super::route;
use crate::{
    Connector, Failure, Outgoing,
    auth::{Session, session::Home},
};

impl Connector {
    /// Runs `calls` with `login` in place of any other. The login is neither renewed nor stored, and
    /// it keeps the cookies that the calls are given.
    pub async fn with_login_on_trial<T>(
        &self,
        login: &mut Login,
        calls: impl Future<Output = T>,
    ) -> T {
        *self.login_on_trial.lock() = Some(login.clone());
        let outcome = calls.await;
        if let Some(tried) = self.login_on_trial.lock().take() {
            *login = tried;
        }
        outcome
    }

    /// Where the server checks a password by a challenge, has it do so for a GET of the base URL.
    /// Other logins cannot be judged by a request that the API may not have. Says whether it tried.
    pub async fn try_challenge(&self, login: &Login) -> Result<bool, Failure> {
        let method = self.choose_method(Some(&login.method))?;
        let session = Session::new(self, method, login.clone(), Home::Unsaved);
        if !session.scheme()?.answers_challenges() {
            return Ok(false);
        }
        let request = Outgoing::new(Method::GET, self.base_url()?.clone());
        route::send(self, &session, request).await?;
        Ok(true)
    }
}
