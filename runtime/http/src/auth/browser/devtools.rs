//! The Chrome DevTools Protocol over a pipe: JSON messages, each ended by a zero byte.
//!
//! The libraries for it generate the whole protocol, which takes minutes to compile. A sign-in
//! needs ten commands.

use std::{
    io::{BufRead, BufReader, Write},
    sync::mpsc,
    thread,
    time::Duration,
};

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::{
    process::Child,
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
};

use super::pipe::PipedBrowser;

/// The browser writes its cookies to disk as it quits.
const PATIENCE_WITH_QUITTING: Duration = Duration::from_secs(10);

/// The reply to the command with this `id`, or else an event.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct DevToolsMessage {
    pub id: Option<u64>,
    pub result: Value,
    pub method: String,
    pub params: Value,
    /// The tab that it is about.
    pub session_id: String,
}

/// A running browser. Dropping it kills the process.
pub(super) struct DevTools {
    process: Child,
    outbox: mpsc::Sender<String>,
    inbox: UnboundedReceiver<DevToolsMessage>,
    last_id: u64,
}

impl DevTools {
    /// A thread serves each pipe, since Windows cannot wait for one in any other way.
    pub fn over(browser: PipedBrowser) -> Self {
        let PipedBrowser {
            process,
            mut commands,
            replies,
        } = browser;
        let (outbox, unsent) = mpsc::channel::<String>();
        thread::spawn(move || {
            let mut unsent = unsent.into_iter();
            unsent.try_for_each(|text| commands.write_all(text.as_bytes()))
        });
        let (arrived, inbox) = unbounded_channel();
        thread::spawn(move || {
            for bytes in BufReader::new(replies).split(0).map_while(Result::ok) {
                if let Ok(message) = serde_json::from_slice(&bytes) {
                    arrived.send(message).ok();
                }
            }
        });
        Self {
            process,
            outbox,
            inbox,
            last_id: 0,
        }
    }

    /// Sends a command to a tab, or else to the browser. Gives the id that its reply will have.
    pub fn send(&mut self, tab: Option<&str>, method: &str, params: Value) -> u64 {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": params});
        if let Some(tab) = tab {
            command["sessionId"] = tab.into();
        }
        // If the browser has gone, `receive` says so.
        self.outbox.send(format!("{command}\0")).ok();
        self.last_id
    }

    /// Nothing, once the browser has gone.
    pub async fn receive(&mut self) -> Option<DevToolsMessage> {
        tokio::select! {
            biased;
            message = self.inbox.recv() => message,
            // One of its helpers may still hold the pipe open.
            _ = self.process.wait() => None,
        }
    }

    /// Returns once the process has ended.
    pub async fn quit(mut self) {
        self.send(None, "Browser.close", json!({}));
        let ending = tokio::time::timeout(PATIENCE_WITH_QUITTING, self.process.wait());
        if ending.await.is_err() {
            self.process.kill().await.ok();
        }
    }
}
