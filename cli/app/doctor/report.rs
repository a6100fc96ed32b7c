//! What the checks found.

use serde::Serialize;

use crate::ui;

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Skipped,
    Warning,
    Failed,
}

#[derive(Serialize)]
pub struct Diagnosis {
    pub status: CheckStatus,
    pub detail: String,
    pub fix: Option<String>,
}

impl Diagnosis {
    pub fn ok(detail: impl Into<String>) -> Self {
        Self {
            status: CheckStatus::Ok,
            detail: detail.into(),
            fix: None,
        }
    }

    pub fn skipped(reason: impl Into<String>) -> Self {
        Self {
            status: CheckStatus::Skipped,
            ..Self::ok(reason)
        }
    }

    pub fn warning(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: CheckStatus::Warning,
            detail: detail.into(),
            fix: Some(fix.into()),
        }
    }

    pub fn failed(detail: impl Into<String>, fix: impl Into<String>) -> Self {
        Self {
            status: CheckStatus::Failed,
            ..Self::warning(detail, fix)
        }
    }

    /// A failure with the error's own hint, or else `fix`.
    pub fn of_error(error: &anyhow::Error, fix: &str) -> Self {
        let (message, hint) = ui::explain(error);
        Self::failed(message, if hint.is_empty() { fix } else { &hint })
    }

    pub fn is_ok(&self) -> bool {
        self.status == CheckStatus::Ok
    }
}

#[derive(Serialize)]
pub struct ReportLine {
    pub check: &'static str,
    pub connector: Option<String>,
    #[serde(flatten)]
    pub finding: Diagnosis,
}

pub struct Findings {
    /// The connector that the next findings are about.
    pub connector: Option<String>,
    pub lines: Vec<ReportLine>,
    watch: fn(&ReportLine),
}

impl Findings {
    pub fn new(watch: fn(&ReportLine)) -> Self {
        Self {
            connector: None,
            lines: Vec::new(),
            watch,
        }
    }

    /// Says whether the checks that depend on this one can go on.
    pub fn add(&mut self, check: &'static str, finding: Diagnosis) -> bool {
        let holds = finding.status != CheckStatus::Failed;
        let line = ReportLine {
            check,
            connector: self.connector.clone(),
            finding,
        };
        (self.watch)(&line);
        self.lines.push(line);
        holds
    }
}
