//! A plan as it is stored: whose it is, what it would do, and how far it has got.

use std::{collections::HashMap, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use tenon_bundle::text::{clip, counted};

use super::write::{ChangeKind, PlannedWrite, WriteState};
use crate::Caller;

/// The format of all that is sealed in a plan.
pub(super) const FORMAT_VERSION: u32 = 1;
const UNAPPLIED_LIFETIME: Duration = Duration::from_hours(24);
const APPLIED_LIFETIME: Duration = Duration::from_hours(30 * 24);
const MAX_TITLE_CHARACTERS: usize = 200;

/// A change set.
pub struct ChangePlan {
    /// What a list shows of it.
    pub summary: PlanSummary,
    /// In the order that they are sent.
    pub writes: Vec<PlannedWrite>,
}

/// All of a plan but its writes.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct PlanSummary {
    pub(super) format_version: u32,
    /// What tools and commands take.
    pub id: String,
    /// What its maker called it.
    pub title: String,
    /// When it was made.
    pub time: Timestamp,
    /// Who made it.
    pub subject: String,
    /// The role that they were in.
    pub role: Option<String>,
    pub(super) systems: Vec<System>,
    /// What it would do.
    pub counts: Counts,
    /// What it has done.
    pub tally: Tally,
    /// When a write of it was last sent.
    pub applied_at: Option<Timestamp>,
    /// Why the last attempt to apply it stopped.
    pub problem: Option<String>,
    /// A person has agreed to it.
    pub is_approved: bool,
    pub(super) is_declined: bool,
    /// Some process is applying it, or died while it did.
    pub(super) is_applying: bool,
    /// The plan that this one reverses.
    pub undoes: Option<String>,
    /// What of that plan this one cannot reverse.
    pub omissions: Vec<super::Omission>,
    /// The plan that has reversed this one, as far as that was possible.
    pub undone_by: Option<String>,
    pub(super) is_wholly_undone: bool,
    /// The log had this many entries, so a shorter one has lost some.
    pub(super) logged: usize,
}

/// A connector as it was when the plan was made.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct System {
    pub connector: String,
    /// The digest of its bundle.
    pub bundle: String,
    /// A digest of its address and its variables, which may name a tenant.
    pub place: String,
}

/// A plan's writes by their kind.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Counts {
    /// Changes to records that exist.
    pub updates: usize,
    /// New records.
    pub creations: usize,
    /// Records that are removed.
    pub deletions: usize,
    /// Anything else.
    pub actions: usize,
    /// Those of any kind that cannot be undone, or not wholly.
    pub irreversible: usize,
}

/// A plan's writes by what became of them.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Tally {
    /// The API carried them out.
    pub done: usize,
    /// The API accepted them, and ignored some or all of their values.
    #[serde(default)]
    pub not_taken: usize,
    /// They changed nothing.
    pub failed: usize,
    /// Nobody knows.
    pub unknown: usize,
}

/// How far a plan has got.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum PlanState {
    /// Nothing was sent.
    Planned,
    /// A person said no.
    Declined,
    /// It is being applied now.
    Applying,
    /// Some writes were sent, and others still wait.
    Stopped,
    /// Every write was tried, and not all are known to be made.
    PartlyApplied,
    /// Every write was made.
    Applied,
    /// Another plan has reversed what it could.
    PartlyUndone,
    /// Another plan has reversed all of it.
    Undone,
}

impl PlanState {
    /// The state for a person.
    pub fn words(self) -> &'static str {
        match self {
            Self::Planned => "planned",
            Self::Declined => "declined",
            Self::Applying => "applying",
            Self::Stopped => "stopped",
            Self::PartlyApplied => "partly applied",
            Self::Applied => "applied",
            Self::PartlyUndone => "partly undone",
            Self::Undone => "undone",
        }
    }
}

impl Counts {
    /// All the writes.
    pub fn writes(self) -> usize {
        self.updates + self.creations + self.deletions + self.actions
    }

    /// Such as `30 updates and 1 new record`.
    pub fn words(self) -> String {
        let all = [
            (self.updates, "update"),
            (self.creations, "new record"),
            (self.deletions, "deletion"),
            (self.actions, "action"),
        ];
        let some = all.into_iter().filter(|(count, _)| *count > 0);
        let mut parts = Vec::from_iter(some.map(|(count, noun)| counted(count, noun)));
        match parts.pop() {
            None => "no writes".to_owned(),
            Some(only) if parts.is_empty() => only,
            Some(last) => format!("{} and {last}", parts.join(", ")),
        }
    }
}

impl Tally {
    /// The writes that will never be sent again.
    pub fn tried(self) -> usize {
        self.effective() + self.failed
    }

    /// The writes that may have changed something.
    pub fn effective(self) -> usize {
        self.done + self.not_taken + self.unknown
    }
}

impl PlanSummary {
    pub(super) fn new(id: &str, title: &str, caller: &Caller, time: Timestamp) -> Self {
        let title = Vec::from_iter(title.split_whitespace()).join(" ");
        Self {
            format_version: FORMAT_VERSION,
            id: id.to_owned(),
            title: clip(&title, MAX_TITLE_CHARACTERS).into_owned(),
            time,
            subject: caller.subject.clone(),
            role: role_of(caller).cloned(),
            ..Self::default()
        }
    }

    /// Whether it belongs to this caller, in the role that they are in. One from before there were
    /// roles can still be undone, by any role that may see all its old values.
    pub fn is_of(&self, caller: &Caller) -> bool {
        let sees_all = caller.role.as_ref().is_none_or(|(_, role)| !role.redacts());
        let is_inherited = self.role.is_none() && sees_all;
        self.subject == caller.subject && (is_inherited || self.role.as_ref() == role_of(caller))
    }

    /// The names of the connectors that it writes to.
    pub fn connectors(&self) -> Vec<String> {
        Vec::from_iter(self.systems.iter().map(|it| it.connector.clone()))
    }

    /// The writes that have yet to be sent.
    pub fn waiting(&self) -> usize {
        self.counts.writes().saturating_sub(self.tally.tried())
    }

    /// How far it has got.
    pub fn state(&self) -> PlanState {
        if self.is_applying {
            PlanState::Applying
        } else if self.is_wholly_undone {
            PlanState::Undone
        } else if self.undone_by.is_some() {
            PlanState::PartlyUndone
        } else if self.tally.tried() == 0 && self.is_declined {
            PlanState::Declined
        } else if self.tally.tried() == 0 {
            PlanState::Planned
        } else if self.waiting() > 0 {
            PlanState::Stopped
        } else if self.tally.done < self.counts.writes() {
            PlanState::PartlyApplied
        } else {
            PlanState::Applied
        }
    }

    /// Whether applying it would send anything.
    pub fn can_be_applied(&self) -> bool {
        !self.is_declined && self.undone_by.is_none() && !self.is_applying && self.waiting() > 0
    }

    /// When it is removed.
    pub fn expires_at(&self) -> Timestamp {
        let (since, lifetime) = match self.applied_at {
            Some(applied_at) => (applied_at, APPLIED_LIFETIME),
            None => (self.time, UNAPPLIED_LIFETIME),
        };
        since.checked_add(lifetime).unwrap_or(Timestamp::MAX)
    }
}

impl ChangePlan {
    /// Brings the summary's numbers into line with the writes.
    pub(super) fn recount(&mut self) {
        let (mut counts, mut tally) = (Counts::default(), Tally::default());
        for write in &self.writes {
            *match write.kind {
                ChangeKind::Update | ChangeKind::Replace => &mut counts.updates,
                ChangeKind::Create => &mut counts.creations,
                ChangeKind::Delete => &mut counts.deletions,
                ChangeKind::Action => &mut counts.actions,
            } += 1;
            counts.irreversible += usize::from(write.cannot_undo.is_some());
            match &write.state {
                WriteState::Waiting | WriteState::Sending => {}
                WriteState::Done(it) if it.not_taken.is_some() => tally.not_taken += 1,
                WriteState::Done(_) => tally.done += 1,
                WriteState::Failed(..) => tally.failed += 1,
                WriteState::Unknown(_) => tally.unknown += 1,
            }
        }
        (self.summary.counts, self.summary.tally) = (counts, tally);
    }

    /// The policy may hide more now than when the old values were read.
    pub(super) fn redact_for(&mut self, caller: &Caller) {
        let Some((_, role)) = &caller.role else {
            return;
        };
        let connectors = self.summary.connectors().into_iter();
        let globs: HashMap<_, _> = connectors
            .map(|name| (name.clone(), role.redactions(&name)))
            .collect();
        for write in &mut self.writes {
            if let Some(globs) = globs.get(&write.connector).filter(|it| !it.is_empty()) {
                write.redact(globs);
            }
        }
    }
}

fn role_of(caller: &Caller) -> Option<&String> {
    caller.role.as_ref().map(|(name, _)| name)
}
