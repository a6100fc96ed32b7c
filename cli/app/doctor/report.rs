//! What the checks found.

use serde::Serialize;

use crate::ui;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Finding {
    pub status: Status,
    pub detail: String,
    pub fix: Option<String>,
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
        Self::failed(message, if hint.is_empty() { fix } else { &hint })
    }

    pub fn is_ok(&self) -> bool {
        self.status == Status::Ok
    }
}

#[derive(Serialize)]
pub struct Line {
    pub check: &'static str,
    pub connector: Option<String>,
    #[serde(flatten)]
    pub finding: Finding,
}

pub struct Findings {
    /// The connector that the next findings are about.
    pub connector: Option<String>,
    pub lines: Vec<Line>,
    watch: fn(&Line),
}

impl Findings {
    pub fn new(watch: fn(&Line)) -> Self {
        Self {
            connector: None,
            lines: Vec::new(),
            watch,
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
        (self.watch)(&line);
        self.lines.push(line);
        holds
    }
}
