//! The review page on this machine: on loopback, behind a secret in its path.
//!
//! A cookie would not do, since a browser sends it to every other port of the same host.

use std::{io, net::Ipv4Addr, sync::Arc, time::Duration};

use axum::{
    extract::{Request, State},
    middleware::{self, Next},
    response::Response,
};
use http::{HeaderMap, header};
use subtle::ConstantTimeEq;
use tenon_bundle::ErrorCode;
use tenon_engine::{Approval, Caller, Engine, Failure};
use tokio::{net::TcpListener, sync::OnceCell};
use url::Url;

use super::{Applying, Reviewer, guarded, refusal};

/// Clients give up on a call after about a minute.
const PATIENCE: Duration = Duration::from_secs(45);
const POLL_EVERY: Duration = Duration::from_millis(200);

/// Shows an address in the person's browser.
pub type Opener = fn(&Url) -> io::Result<()>;
/// Gives the engine and the caller of the moment.
type Current = Arc<dyn Fn() -> (Arc<Engine>, Caller) + Send + Sync>;

/// A review page that starts to listen when it is first wanted.
pub struct LocalReview {
    current: Current,
    opener: Opener,
    applying: Applying,
    /// The address of its first page, with the secret.
    link: OnceCell<Url>,
}

/// What each request is held to.
struct Door {
    /// `127.0.0.1:PORT`
    host: String,
    secret: String,
    current: Current,
    applying: Applying,
}

impl LocalReview {
    pub(crate) fn new(current: Current, opener: Opener) -> Self {
        Self {
            current,
            opener,
            applying: Applying::default(),
            link: OnceCell::new(),
        }
    }

    /// The address of a plan's page, or of the first one. It holds the secret, so it is for a
    /// browser or a terminal alone.
    pub async fn link(&self, plan: Option<&str>) -> Result<Url, Failure> {
        let link = self.link.get_or_try_init(|| self.listen()).await?;
        let page = plan.map(|plan| format!("plans/{plan}")).unwrap_or_default();
        link.join(&page).map_err(Failure::internal)
    }

    /// Shows a link in the browser.
    pub fn open(&self, link: &Url) -> io::Result<()> {
        (self.opener)(link)
    }

    /// Waits for the writes that the page has under way.
    pub async fn finish(&self) {
        self.applying.finish().await;
    }

    /// Shows the plan of `approval`, and says whether the person answered in time, here or elsewhere.
    pub(crate) async fn ask(&self, approval: &Approval) -> Result<bool, Failure> {
        if let Err(cause) = self.open(&self.link(approval.plan()).await?) {
            tracing::warn!("no browser opened for the review page: {}", cause.kind());
            return Ok(false);
        }
        let store = (self.current)().0.store.clone();
        let answered = async {
            while let Some((waiting, _)) = Approval::find(store.as_ref(), &approval.id).await?
                && !waiting.granted
            {
                tokio::time::sleep(POLL_EVERY).await;
            }
            Ok(true)
        };
        (tokio::time::timeout(PATIENCE, answered).await).unwrap_or(Ok(false))
    }

    async fn listen(&self) -> Result<Url, Failure> {
        let cannot = |cause| Failure::internal(format!("cannot serve the review page: {cause}"));
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await;
        let listener = listener.map_err(cannot)?;
        let door = Arc::new(Door {
            host: listener.local_addr().map_err(cannot)?.to_string(),
            secret: tenon_profiles::random_id()?,
            current: self.current.clone(),
            applying: self.applying.clone(),
        });
        let link = format!("http://{}/{}/", door.host, door.secret);
        let pages = super::router::<()>(&format!("/{}", door.secret));
        let pages = pages.layer(middleware::from_fn_with_state(door, admit));
        tokio::spawn(axum::serve(listener, pages).into_future());
        Url::parse(&link).map_err(Failure::internal)
    }
}

impl Door {
    /// Another name for this address would be DNS rebinding, and another origin a forged form.
    fn admits(&self, headers: &HeaderMap, path: &str) -> bool {
        let origin = format!("http://{}", self.host);
        let given = path.split('/').nth(1).unwrap_or_default();
        headers.get(header::HOST).is_some_and(|it| *it == self.host)
            && headers.get(header::ORIGIN).is_none_or(|it| *it == origin)
            && bool::from(given.as_bytes().ct_eq(self.secret.as_bytes()))
    }
}

async fn admit(State(door): State<Arc<Door>>, mut request: Request, next: Next) -> Response {
    if !door.admits(request.headers(), request.uri().path()) {
        let failure = Failure::new(
            ErrorCode::PermissionDenied,
            "This page opens only by its own link",
        )
        .hint("Run `tenon review` to open it again.");
        return guarded(refusal(&failure));
    }
    let (engine, caller) = (door.current)();
    request.extensions_mut().insert(Reviewer {
        engine,
        caller,
        base: format!("/{}", door.secret),
        is_remote: false,
        applying: door.applying.clone(),
    });
    guarded(next.run(request).await)
}
