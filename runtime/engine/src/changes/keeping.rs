//! Plans in the store: sealed part by part, opened only for their owner, and changed under a lock.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use tenon_bundle::{ErrorCode, text::clip};
use tenon_profiles::{Cipher, SealedSummary};
use tokio::time::Instant;

use super::{
    plan::{ChangePlan, FORMAT_VERSION, PlanSummary},
    write::{PlannedWrite, WriteState},
};
use crate::{
    Caller, Cause, Failure,
    store::{LockedPlan, PlanStore},
};

/// Clients give up on a call after about a minute.
const LOCK_PATIENCE: Duration = Duration::from_secs(30);
const LOCK_PAUSE: Duration = Duration::from_millis(50);
const MAX_ID_BYTES: usize = 40;

/// A part of a plan, which opens in no other place.
#[derive(Clone, Copy)]
enum PlanPart {
    Summary,
    Writes,
    /// An entry of its log, by its number.
    Entry(usize),
}

impl PlanPart {
    fn binding(self, id: &str) -> String {
        match self {
            Self::Summary => format!("plan {id} summary"),
            Self::Writes => format!("plan {id} writes"),
            Self::Entry(number) => format!("plan {id} log {number}"),
        }
    }

    fn seal(self, cipher: &Cipher, id: &str, value: &impl Serialize) -> Result<Vec<u8>, Failure> {
        let plain = serde_json::to_vec(value).map_err(Failure::internal)?;
        Ok(cipher.seal(&self.binding(id), &plain)?)
    }

    fn open<T: DeserializeOwned>(
        self,
        cipher: &Cipher,
        id: &str,
        sealed: &[u8],
    ) -> Result<T, Failure> {
        let plain = cipher.open(&self.binding(id), sealed);
        let value = plain.and_then(|plain| serde_json::from_slice(&plain).ok());
        value.ok_or_else(|| damaged(id))
    }
}

/// One caller's plans.
#[derive(Clone, Copy)]
pub(super) struct Shelf<'a> {
    store: &'a dyn PlanStore,
    caller: &'a Caller,
}

impl<'a> Shelf<'a> {
    pub fn new(store: &'a dyn PlanStore, caller: &'a Caller) -> Self {
        Self { store, caller }
    }

    pub async fn add(self, plan: &ChangePlan) -> Result<(), Failure> {
        let cipher = self.store.plan_cipher().await?;
        let PlanSummary { id, subject, .. } = &plan.summary;
        let writes = PlanPart::Writes.seal(&cipher, id, &plan.writes)?;
        let summary = sealed_summary(&cipher, &plan.summary)?;
        self.store.add_plan(id, subject, summary, writes).await
    }

    /// The caller's plans in every role, newest first.
    pub async fn summaries(self) -> Result<Vec<PlanSummary>, Failure> {
        let sealed = self.store.plan_summaries(&self.caller.subject).await?;
        if sealed.is_empty() {
            return Ok(Vec::new());
        }
        let cipher = self.store.plan_cipher().await?;
        let mut summaries = Vec::new();
        for (id, sealed) in sealed {
            let summary = match opened_summary(&cipher, &id, &sealed) {
                Ok(summary) if summary.subject != self.caller.subject => continue,
                // Only its log knows how far it has got.
                Ok(summary) if summary.is_applying => {
                    self.watch(summary).await.map(|it| it.summary)
                }
                other => other,
            };
            match summary {
                Ok(summary) => summaries.push(summary),
                Err(failure) => tracing::warn!("{failure}"),
            }
        }
        summaries.sort_by_key(|summary| std::cmp::Reverse(summary.time));
        Ok(summaries)
    }

    /// Another subject's plan is not admitted to exist.
    pub async fn own_summary(self, id: &str) -> Result<PlanSummary, Failure> {
        let id = &checked_id(id)?;
        let sealed = self.store.plan_summary(id).await?;
        let sealed = sealed.ok_or_else(|| unknown(id))?;
        let summary = opened_summary(&self.store.plan_cipher().await?, id, &sealed)?;
        if summary.subject != self.caller.subject {
            return Err(unknown(id));
        }
        if !summary.is_of(self.caller) {
            let role = (summary.role.as_ref()).map_or("with no role".to_owned(), |role| {
                format!("in the role `{role}`")
            });
            let message = format!("the plan {id} was made {role}, and belongs to that alone");
            let hint = "Use it in that role, or plan the changes again in this one.";
            return Err(Failure::new(ErrorCode::PermissionDenied, message).hint(hint));
        }
        Ok(summary)
    }

    pub async fn open(self, id: &str) -> Result<ChangePlan, Failure> {
        self.watch(self.own_summary(id).await?).await
    }

    /// The plan as someone sees it who does not hold it.
    async fn watch(self, mut summary: PlanSummary) -> Result<ChangePlan, Failure> {
        if summary.is_applying {
            summary.is_applying = self.store.try_lock_plan(&summary.id).await?.is_none();
        }
        self.complete(&self.store.plan_cipher().await?, summary)
            .await
    }

    async fn complete(
        self,
        cipher: &Cipher,
        mut summary: PlanSummary,
    ) -> Result<ChangePlan, Failure> {
        let id = &summary.id;
        let contents = self.store.plan_contents(id).await?;
        let contents = contents.filter(|it| it.log.len() >= summary.logged);
        let contents = contents.ok_or_else(|| damaged(id))?;
        let mut writes: Vec<PlannedWrite> = PlanPart::Writes.open(cipher, id, &contents.writes)?;
        for (number, entry) in contents.log.iter().enumerate() {
            let (index, state): (usize, WriteState) =
                PlanPart::Entry(number).open(cipher, id, entry)?;
            writes.get_mut(index).ok_or_else(|| damaged(id))?.state = state;
        }
        for write in writes.iter_mut().filter(|_| !summary.is_applying) {
            if matches!(write.state, WriteState::Sending) {
                let reason = "Tenon was stopped while it was sending this write";
                write.state = WriteState::Unknown(reason.to_owned());
            }
        }
        summary.logged = contents.log.len();
        let mut plan = ChangePlan { summary, writes };
        plan.recount();
        Ok(plan)
    }

    /// Takes the plan, once no other process is applying it.
    pub async fn hold(self, id: &str) -> Result<HeldPlan, Failure> {
        let lock = self.lock(&self.own_summary(id).await?.id).await?;
        // Read again, since whoever held it before may have changed it.
        let mut summary = self.own_summary(id).await?;
        summary.is_applying = false;
        let cipher = self.store.plan_cipher().await?;
        let plan = self.complete(&cipher, summary).await?;
        Ok(HeldPlan { plan, cipher, lock })
    }

    /// Gives the plan's id. One that is too damaged to say whose it is can be removed too.
    pub async fn remove(self, id: &str) -> Result<String, Failure> {
        match self.own_summary(id).await {
            Err(failure) if failure.cause != Cause::PlanDamaged => return Err(failure),
            _ => {}
        }
        let id = checked_id(id)?;
        self.lock(&id).await?.remove().await?;
        Ok(id)
    }

    async fn lock(self, id: &str) -> Result<Box<dyn LockedPlan>, Failure> {
        let give_up = Instant::now() + LOCK_PATIENCE;
        while Instant::now() < give_up {
            if let Some(lock) = self.store.try_lock_plan(id).await? {
                return Ok(lock);
            }
            tokio::time::sleep(LOCK_PAUSE).await;
        }
        let message = format!("the plan {id} is being applied by another call");
        Err(Failure::new(ErrorCode::Conflict, message)
            .hint("Wait for it to end. The list of plans shows how far it has got."))
    }
}

/// A plan that only this call can change.
pub(super) struct HeldPlan {
    pub plan: ChangePlan,
    cipher: Cipher,
    lock: Box<dyn LockedPlan>,
}

impl HeldPlan {
    pub async fn save(&mut self) -> Result<(), Failure> {
        // The summary says how long the log is, which must hold after a power cut too.
        self.lock.flush().await?;
        self.plan.recount();
        let summary = sealed_summary(&self.cipher, &self.plan.summary)?;
        self.lock.save_summary(summary).await
    }

    /// Puts a write's new state in the log. `Sending` is on the disk when this returns, and any
    /// other entry that a power cut loses leaves the write unknown.
    pub async fn log(&mut self, index: usize, state: WriteState) -> Result<(), Failure> {
        let summary = &mut self.plan.summary;
        let entry =
            PlanPart::Entry(summary.logged).seal(&self.cipher, &summary.id, &(index, &state))?;
        self.lock.append(summary.logged, entry).await?;
        summary.logged += 1;
        if matches!(state, WriteState::Sending) {
            self.lock.flush().await?;
        }
        summary.applied_at = Some(Timestamp::now());
        if let Some(write) = self.plan.writes.get_mut(index) {
            write.state = state;
        }
        Ok(())
    }
}

fn sealed_summary(cipher: &Cipher, summary: &PlanSummary) -> Result<SealedSummary, Failure> {
    Ok(SealedSummary {
        expires_at: summary.expires_at(),
        sealed: PlanPart::Summary.seal(cipher, &summary.id, summary)?,
    })
}

fn opened_summary(cipher: &Cipher, id: &str, sealed: &[u8]) -> Result<PlanSummary, Failure> {
    #[derive(Deserialize)]
    struct Versioned {
        format_version: u32,
    }
    let Versioned { format_version } = PlanPart::Summary.open(cipher, id, sealed)?;
    if format_version > FORMAT_VERSION {
        let message =
            format!("the plan {id} has format {format_version}, which is newer than this Tenon");
        return Err(Failure::internal(message).hint("Upgrade Tenon."));
    }
    PlanPart::Summary.open(cipher, id, sealed)
}

fn checked_id(id: &str) -> Result<String, Failure> {
    let id = id.trim().to_ascii_lowercase();
    let is_hex = id.bytes().all(|byte| byte.is_ascii_hexdigit());
    match is_hex && (1..=MAX_ID_BYTES).contains(&id.len()) {
        true => Ok(id),
        false => Err(unknown(&id)),
    }
}

fn unknown(id: &str) -> Failure {
    let message = format!(
        "there is no plan `{}`; a plan lasts a day, and 30 days once it is applied",
        clip(id, MAX_ID_BYTES)
    );
    Failure::new(ErrorCode::ResourceNotFound, message)
        .hint("Find its id with list_changes or `tenon changes list`, or plan the changes again.")
}

fn damaged(id: &str) -> Failure {
    Failure::internal(format!(
        "the plan {id} is damaged, or was sealed with another key, so nothing of it is sent"
    ))
    .because(Cause::PlanDamaged)
    .hint(format!(
        "Check its records, and plan what is left again. `tenon changes discard {id}` removes it."
    ))
}
