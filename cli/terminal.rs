//! The person at the terminal, during a login.

use std::sync::OnceLock;

use anyhow::Result;
use async_trait::async_trait;
use tenon_bundle::ErrorCode;
use tenon_engine::{Failure, Person};
use tokio::sync::{Mutex, mpsc};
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

type Lines = Mutex<mpsc::UnboundedReceiver<String>>;

pub struct Terminal {
    opens_browser: bool,
    /// Answers given beforehand, with --choose.
    choices: Vec<(String, String)>,
    /// Standard input, once a thread has been set to wait for a pasted URL.
    lines: OnceLock<Lines>,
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
        if may_open && let Err(cause) = open_in_browser(url) {
            ui::warn(format_args!("no browser opened: {cause}"));
        }
    }

    async fn pasted(&self) -> String {
        let lines = self.lines.get_or_init(read_lines_in_a_thread);
        match lines.lock().await.recv().await {
            Some(line) => line,
            None => std::future::pending().await,
        }
    }

    fn choose(&self, name: &str, options: &[String]) -> Result<usize, Failure> {
        let mut listed = String::new();
        for (index, option) in options.iter().enumerate() {
            listed += &format!("\n  {}. {}", index + 1, ui::harmless(option));
        }
        let answer = match self.choices.iter().find(|(key, _)| key == name) {
            Some((_, given)) => given.clone(),
            None if ui::has_terminal() => {
                ui::tell(format_args!("Which {name}?{listed}"));
                self.read_line()
            }
            None => String::new(),
        };
        let answer = answer.trim();
        if let Some(index) = options.iter().position(|option| option == answer) {
            return Ok(index);
        }
        if let Ok(number) = answer.parse::<usize>()
            && (1..=options.len()).contains(&number)
        {
            return Ok(number - 1);
        }
        let message = format!("there are several to pick from as `{name}`:{listed}");
        Err(Failure::new(ErrorCode::ValidationError, message)
            .hint(format!("log in again with --choose {name}=VALUE")))
    }
}

/// With the program that `BROWSER` names, or else the usual one.
pub fn open_in_browser(url: &Url) -> std::io::Result<()> {
    match std::env::var("BROWSER") {
        Ok(browser) => open::with_detached(url.as_str(), browser),
        Err(_) => open::that_detached(url.as_str()),
    }
}

/// Reading standard input cannot be cancelled, so a thread of its own does it.
fn read_lines_in_a_thread() -> Lines {
    let (sender, lines) = mpsc::unbounded_channel();
    std::thread::spawn(move || {
        for line in std::io::stdin().lines().map_while(Result::ok) {
            if sender.send(line).is_err() {
                break;
            }
        }
    });
    Mutex::new(lines)
}

impl Terminal {
    pub fn new(opens_browser: bool, choices: Vec<(String, String)>) -> Self {
        Self {
            opens_browser,
            choices,
            lines: OnceLock::new(),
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
