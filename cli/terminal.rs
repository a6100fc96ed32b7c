//! The person at the terminal, during a login.

use anyhow::Result;
use async_trait::async_trait;
use tenon_bundle::ErrorCode;
use tenon_runtime::{Failure, Person};
use tokio::sync::{Mutex, OnceCell, mpsc};
use url::Url;

use crate::ui::{self, BOLD};

/// Asks for one answer, hiding it unless it is plainly no secret.
pub fn prompt(name: &str, is_optional: bool) -> Result<String> {
    let question = format!(
        "{}{}: ",
        ui::harmless(name).replace('_', " "),
        if is_optional { " (Enter for none)" } else { "" }
    );
    let answer = if matches!(name, "username" | "user" | "email" | "client_id") {
        ui::ask(&question)?
    } else {
        rpassword::prompt_password(question)?
    };
    Ok(if name == "token" {
        answer.trim().to_owned()
    } else {
        answer
    })
}

pub struct Terminal {
    opens_browser: bool,
    /// Answers given beforehand, with --choose.
    choices: Vec<(String, String)>,
    /// Standard input, once a thread has been set to wait for a pasted URL.
    lines: OnceCell<Mutex<mpsc::UnboundedReceiver<String>>>,
}

#[async_trait]
impl Person for Terminal {
    fn visit(&self, url: &Url, code: Option<&str>) {
        ui::tell(format_args!("Open this address to continue:\n  {url}"));
        match code {
            Some(code) => ui::tell(format_args!(
                "Enter the code {BOLD}{}{BOLD:#} there.",
                ui::harmless(code)
            )),
            None => ui::tell(
                "If the browser is on another machine, paste the address that it ends at here.",
            ),
        }
        let may_open = self.opens_browser && matches!(url.scheme(), "http" | "https");
        let opened = may_open.then(|| {
            std::env::var("BROWSER").map_or_else(
                |_| open::that_detached(url.as_str()),
                |browser| open::with_detached(url.as_str(), browser),
            )
        });
        if let Some(Err(cause)) = opened {
            ui::warn(format_args!("no browser opened: {cause}"));
        }
    }

    async fn pasted(&self) -> String {
        let start = || async {
            let (sender, lines) = mpsc::unbounded_channel();
            std::thread::spawn(move || {
                std::io::stdin()
                    .lines()
                    .map_while(Result::ok)
                    .try_for_each(|line| sender.send(line))
            });
            Mutex::new(lines)
        };
        match self
            .lines
            .get_or_init(start)
            .await
            .lock()
            .await
            .recv()
            .await
        {
            Some(line) => line,
            None => std::future::pending().await,
        }
    }

    fn choose(&self, name: &str, options: &[String]) -> Result<usize, Failure> {
        let listed = ui::harmless(
            &options
                .iter()
                .enumerate()
                .map(|(index, option)| format!("  {}. {option}", index + 1))
                .collect::<Vec<_>>()
                .join("\n"),
        );
        let answer = match self.choices.iter().find(|(key, _)| key == name) {
            Some((_, given)) => given.clone(),
            None if ui::has_terminal() => {
                ui::tell(format_args!("Which {name}?\n{listed}"));
                self.read_line()
            }
            None => String::new(),
        };
        let by_number = || {
            answer
                .trim()
                .parse::<usize>()
                .ok()?
                .checked_sub(1)
                .filter(|index| *index < options.len())
        };
        options
            .iter()
            .position(|option| *option == answer.trim())
            .or_else(by_number)
            .ok_or_else(|| {
                Failure::new(
                    ErrorCode::ValidationError,
                    format!("there are several to pick from as `{name}`:\n{listed}"),
                )
                .hint(format!("log in again with --choose {name}=VALUE"))
            })
    }
}

impl Terminal {
    pub fn new(opens_browser: bool, choices: Vec<(String, String)>) -> Self {
        Self {
            opens_browser,
            choices,
            lines: OnceCell::new(),
        }
    }

    /// Once a thread waits on standard input, every line comes through it.
    fn read_line(&self) -> String {
        let Some(lines) = self.lines.get() else {
            return ui::ask("").unwrap_or_default();
        };
        std::thread::scope(|scope| scope.spawn(|| lines.blocking_lock().blocking_recv()).join())
            .ok()
            .flatten()
            .unwrap_or_default()
    }
}
