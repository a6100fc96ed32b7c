//! A browser that is open for a sign-in.

use std::{path::Path, time::Duration};

use serde_json::{Value, json};
use tenon_bundle::ErrorCode;
use tenon_engine::Failure;
use tenon_profiles::{BrowserFolder, BrowserLock, Error};
use tokio::time::{Instant, sleep, timeout_at};

use super::{
    Sight, SignInSite, Stage, cookies,
    devtools::{DevTools, DevToolsMessage},
    pages::BrowserPages,
    pipe,
    program::{self, Visibility},
};

const BETWEEN_LOOKS: Duration = Duration::from_millis(200);
const PATIENCE_WITH_START: Duration = Duration::from_secs(45);
/// A page does not answer while it shows a dialog.
const PATIENCE_WITH_REPLY: Duration = Duration::from_secs(3);
/// About as long as a renewal can hold the folder.
const PATIENCE_WITH_FOLDER: Duration = Duration::from_secs(30);

/// Reads no field's content. The address counts too, since a page can move on with no request.
const GLANCE: &str = "({address: location.href, isReady: document.readyState != 'loading', \
    asksForPassword: [...document.querySelectorAll('input[type=password]')].some(it => it.offsetParent)})";

/// A browser in its own folder. [`Self::close`] ends it well; dropping it kills it.
pub struct SignInWindow<'a> {
    site: &'a SignInSite,
    devtools: DevTools,
    pages: BrowserPages,
    latest: Sight,
    /// The count of visits and the page's own address, as they were at the latest look.
    place: (u64, Value),
    arrived_at: Instant,
    _folder: BrowserLock,
}

impl<'a> SignInWindow<'a> {
    /// Shows the site's page to the person.
    pub async fn show(site: &'a SignInSite) -> Result<Self, Failure> {
        let program = program::find(None)?;
        program::require_display()?;
        let lock = lock(&site.folder, PATIENCE_WITH_FOLDER).await?;
        Self::start(site, &program, Visibility::Shown, lock).await
    }

    /// Opens the site's page with no window, by preference in the browser that was `used_before`.
    pub(super) async fn unseen(site: &'a SignInSite, used_before: &Path) -> Result<Self, Failure> {
        let program = program::find(Some(used_before))?;
        let lock = lock(&site.folder, Duration::ZERO).await?;
        Self::start(site, &program, Visibility::Unseen, lock).await
    }

    async fn start(
        site: &'a SignInSite,
        program: &Path,
        visibility: Visibility,
        lock: BrowserLock,
    ) -> Result<Self, Failure> {
        let browser = pipe::start(program, &program::arguments(site, visibility));
        let browser = browser.map_err(|cause| did_not_start(program, &cause.to_string()))?;
        let mut window = Self {
            site,
            devtools: DevTools::over(browser),
            pages: BrowserPages::default(),
            latest: Sight {
                program: program.to_owned(),
                ..Sight::default()
            },
            place: (0, Value::Null),
            arrived_at: Instant::now(),
            _folder: lock,
        };
        if visibility == Visibility::Unseen {
            let params = json!({"behavior": "deny"});
            window
                .devtools
                .send(None, "Browser.setDownloadBehavior", params);
        }
        let reason = match window.open_the_page().await {
            Ok(true) => return Ok(window),
            Ok(false) => "it does not answer",
            Err(_) => "it ended at once",
        };
        window.devtools.quit().await;
        Err(did_not_start(program, reason))
    }

    /// Says whether a tab came in time.
    async fn open_the_page(&mut self) -> Result<bool, Failure> {
        // A new tab waits until it is watched, so that a popup's first request is not missed.
        let params = json!({
            "autoAttach": true,
            "waitForDebuggerOnStart": true,
            "flatten": true,
            "filter": [{"type": "page"}],
        });
        self.devtools.send(None, "Target.setAutoAttach", params);
        let give_up = Instant::now() + PATIENCE_WITH_START;
        while self.receive(give_up).await?.is_some() {
            let Some(tab) = self.pages.tabs.keys().next().cloned() else {
                continue;
            };
            // The first tab does not wait, and a page that loads before this reply goes unwatched.
            let id = self.devtools.send(Some(&tab), "Network.enable", json!({}));
            let is_watched = self.reply_to(id, give_up).await?.is_some();
            let params = json!({"url": self.site.page.as_str()});
            self.devtools.send(Some(&tab), "Page.navigate", params);
            return Ok(is_watched);
        }
        Ok(false)
    }

    /// The next message, unless none comes in time. What an event says has been noted.
    async fn receive(&mut self, until: Instant) -> Result<Option<DevToolsMessage>, Failure> {
        let Ok(message) = timeout_at(until, self.devtools.receive()).await else {
            return Ok(None);
        };
        let message = message.ok_or_else(closed_too_early)?;
        if message.method == "Target.attachedToTarget"
            && let Some(tab) = message.params["sessionId"].as_str()
        {
            self.pages.add_tab(tab, &message.params["targetInfo"]);
            for command in ["Network.enable", "Runtime.runIfWaitingForDebugger"] {
                self.devtools.send(Some(tab), command, json!({}));
            }
        }
        self.pages.note(self.site, &message);
        Ok(Some(message))
    }

    /// A command's result; null if it fails or does not come in time.
    async fn ask(
        &mut self,
        tab: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<Value, Failure> {
        let id = self.devtools.send(tab, method, params);
        let give_up = Instant::now() + PATIENCE_WITH_REPLY;
        Ok(self.reply_to(id, give_up).await?.unwrap_or_default())
    }

    async fn reply_to(&mut self, id: u64, until: Instant) -> Result<Option<Value>, Failure> {
        while let Some(message) = self.receive(until).await? {
            if message.id == Some(id) {
                return Ok(Some(message.result));
            }
        }
        Ok(None)
    }

    /// Waits a moment, and says what the browser holds then. Fails once the person has closed it.
    /// Nothing is lost if the future is dropped.
    pub async fn look(&mut self) -> Result<Sight, Failure> {
        let end_of_pause = Instant::now() + BETWEEN_LOOKS;
        while Instant::now() < end_of_pause && self.receive(end_of_pause).await?.is_some() {}
        // On macOS a browser outlives its last window.
        let tab = self.pages.tabs.keys().next_back().cloned();
        let tab = tab.ok_or_else(closed_too_early)?;
        let visits = self.pages.visits;
        let params = json!({"expression": GLANCE, "returnByValue": true});
        let glance = self.ask(Some(&tab), "Runtime.evaluate", params).await?;
        let glance = &glance["result"]["value"];
        let jar = self.ask(None, "Storage.getCookies", json!({})).await?;

        let mut sight = self.latest.clone();
        sight.stage = Stage::Loading;
        if let Some(all) = jar["cookies"].as_array()
            && visits == self.pages.visits
        {
            sight.stage = self.stage_of(&tab, glance);
            sight.cookies = cookies::going_to(&self.site.servers, all);
            sight.all_cookies.clone_from(all);
        }
        sight.headers.clone_from(&self.pages.headers);
        sight.detours = self.pages.detours.iter().cloned().collect();
        let place = (visits, glance["address"].clone());
        let has_moved = place != self.place || sight.stage != self.latest.stage;
        if has_moved {
            (self.place, self.arrived_at) = (place, Instant::now());
        }
        if has_moved || !sight.holds_the_same(&self.latest.cookies, &self.latest.headers) {
            sight.changes += 1;
        }
        sight.still_for = self.arrived_at.elapsed();
        self.latest = sight.clone();
        Ok(sight)
    }

    fn stage_of(&self, tab: &str, glance: &Value) -> Stage {
        let tab = self.pages.tabs.get(tab);
        let Some((tab, address)) = tab.and_then(|tab| Some((tab, tab.address.as_ref()?))) else {
            return Stage::Loading;
        };
        if let Some(fault) = &tab.fault {
            Stage::Unreachable(fault.clone())
        } else if tab.loading.is_some() || glance["isReady"] != true {
            Stage::Loading
        } else if glance["asksForPassword"] == true {
            Stage::AsksForPassword
        } else if !self.site.is_home(address) {
            Stage::Elsewhere
        } else if !tab.refused.is_empty() {
            Stage::Refused
        } else {
            Stage::Home
        }
    }

    /// Leaves the sign-in in the folder for next time, and returns once the browser has ended.
    pub async fn close(mut self) {
        let jar = self.ask(None, "Storage.getCookies", json!({})).await;
        let jar = jar.unwrap_or_default();
        let all = jar["cookies"].as_array().into_iter().flatten();
        // One by one, since a cookie that the browser will not take fails its whole list.
        for cookie in all.filter_map(cookies::outlasting_the_browser) {
            let params = json!({"cookies": [cookie]});
            self.ask(None, "Storage.setCookies", params).await.ok();
        }
        self.devtools.quit().await;
    }
}

async fn lock(folder: &BrowserFolder, patience: Duration) -> Result<BrowserLock, Failure> {
    let give_up = Instant::now() + patience;
    loop {
        match folder.try_lock() {
            Err(Error::Locked(_)) if Instant::now() < give_up => sleep(BETWEEN_LOOKS).await,
            Err(Error::Locked(_)) => {
                let message = "another sign-in to this connector is under way";
                return Err(Failure::new(ErrorCode::AuthRequired, message)
                    .hint("Finish that one, or close its window."));
            }
            outcome => return Ok(outcome?),
        }
    }
}

fn closed_too_early() -> Failure {
    let message = "the browser was closed before the sign-in was done";
    Failure::new(ErrorCode::AuthRequired, message)
        .hint("Run the command again, and leave the window open until Tenon closes it.")
}

fn did_not_start(program: &Path, reason: &str) -> Failure {
    let message = format!("the browser {} did not start: {reason}", program.display());
    Failure::new(ErrorCode::AuthRequired, message).hint(
        "Check that it opens on this display and that no company policy forbids remote debugging, \
         or set TENON_BROWSER to another Chrome, Edge or Chromium.",
    )
}
