//! What the checks found. Text appears as each ends, since some wait on the network.

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use tenon_bundle::text::counted;

use crate::ui::{self, BAD, BOLD, GOOD, WARNING};

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    status: Status,
    detail: String,
    fix: Option<String>,
}

impl Finding {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self {
            status: Status::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    pub fn skipped(reason: impl Into<String>) -> Self {
        Self {
            status: Status::Skipped,
            ..Self::ok(reason)
        }
    }

    pub fn warning(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Warning,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }

    pub fn failed(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: Status::Failed,
            ..Self::warning(detail, fix)
        }
    }

    /// A failure with the error's own hint, or else `fix`.
    pub fn of_error(error: &anyhow::Error, fix: &str) -> Self {
        let (message, hint) = ui::explain(error);
        Self::failed(message, if hint.is_empty() { fix } else { hint })
    }

    pub fn is_ok(&self) -> bool {
        self.status == Status::Ok
    }
}

#[derive(Serialize)]
struct Line {
    check: &'static str,
    connector: Option<String>,
    #[serde(flatten)]
    finding: Finding,
}

pub struct Report {
    /// The connector that the next findings are about.
    pub connector: Option<String>,
    lines: Vec<Line>,
    as_json: bool,
}

impl Report {
    pub fn new(as_json: bool) -> Self {
        Self {
            connector: None,
            lines: Vec::new(),
            as_json,
        }
    }

    /// Says whether the checks that depend on this one can go on.
    pub fn add(&mut self, check: &'static str, finding: Finding) -> bool {
        let holds = finding.status != Status::Failed;
        let line = Line {
            check,
            connector: self.connector.clone(),
            finding,
        };
        if !self.as_json {
            line.show();
        }
        self.lines.push(line);
        holds
    }

    pub fn finish(self) -> Result<()> {
        let is_failed = |line: &&Line| line.finding.status == Status::Failed;
        let failed = self.lines.iter().filter(is_failed).count();
        if self.as_json {
            ui::json(&json!({"failed": failed, "checks": self.lines}));
        } else {
            let checks = counted(self.lines.len(), "check");
            ui::say(format_args!("{checks}, {failed} failed."));
        }
        if failed > 0 {
            return Err(ui::reported());
        }
        Ok(())
    }
}

impl Line {
    fn show(&self) {
        let (style, word) = match self.finding.status {
            Status::Ok => (GOOD, "ok"),
            Status::Skipped => (BOLD, "skipped"),
            Status::Warning => (WARNING, "warning"),
            Status::Failed => (BAD, "FAILED"),
        };
        let detail = ui::harmless(&match &self.connector {
            Some(name) => format!("{name}: {}", self.finding.detail),
            None => self.finding.detail.clone(),
        });
        ui::say(format_args!(
            "{style}{word:<7}{style:#} {:<9} {detail}",
            self.check
        ));
        if let Some(fix) = &self.finding.fix {
            ui::say(format_args!(
                "{:<17} {BOLD}fix:{BOLD:#} {}",
                "",
                ui::harmless(fix)
            ));
        }
    }
}
