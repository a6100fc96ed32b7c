//! The open connections to one database.
//!
//! A statement runs in a task of its own. A deadline drops the call's future, and the task is then
//! still there to stop the statement in the database. It also cleans the session after the caller
//! has its answer.

use std::{sync::Arc, time::Duration};

use parking_lot::Mutex;
use tokio::{
    sync::{OwnedSemaphorePermit, Semaphore, oneshot},
    time::{Instant, timeout},
};
use tokio_util::task::TaskTracker;

use crate::{
    account::Account,
    bind::BoundStatement,
    drivers::{DatabaseSession, Dialer, StatementMode, StatementOutcome},
    fault::{Fault, FaultKind},
};

/// For a ping, a reset or a cancellation.
const PATIENCE: Duration = Duration::from_secs(3);
/// A session that has rested longer than this is tested before it is used.
const TRUSTED_FOR: Duration = Duration::from_secs(1);
const KEPT_FOR: Duration = Duration::from_secs(300);
/// Trying a wrong password on each call would lock the account.
const REST_AFTER_A_REFUSAL: Duration = Duration::from_secs(30);

pub struct SessionPool {
    pub dialer: Dialer,
    places: Arc<Semaphore>,
    /// The oldest first.
    idle: Mutex<Vec<Idle>>,
    refused: Mutex<Vec<(Account, Fault, Instant)>>,
    tasks: TaskTracker,
}

struct Idle {
    account: Account,
    session: Box<dyn DatabaseSession>,
    since: Instant,
}

/// A session that one statement may use.
pub struct SessionLease {
    pool: Arc<SessionPool>,
    account: Account,
    session: Box<dyn DatabaseSession>,
    _place: OwnedSemaphorePermit,
}

impl SessionPool {
    /// It holds at most `size` connections, whoever's they are.
    pub fn new(dialer: Dialer, size: usize) -> Self {
        Self {
            dialer,
            places: Arc::new(Semaphore::new(size)),
            idle: Mutex::default(),
            refused: Mutex::default(),
            tasks: TaskTracker::new(),
        }
    }

    pub async fn lease(
        self: &Arc<Self>,
        account: &Account,
        mode: StatementMode,
    ) -> Result<SessionLease, Fault> {
        let place = self.places.clone().acquire_owned().await;
        let place = place.map_err(|cause| FaultKind::Other.saying(cause))?;
        let session = loop {
            let Some(mut idle) = self.take_idle(account) else {
                break self.open(account).await?;
            };
            // A read that finds its connection closed is sent again, and a write cannot be.
            let thorough = mode == StatementMode::Write || idle.since.elapsed() > TRUSTED_FOR;
            if timeout(PATIENCE, idle.session.is_usable(thorough)).await == Ok(true) {
                break idle.session;
            }
        };
        Ok(SessionLease {
            pool: self.clone(),
            account: account.clone(),
            session,
            _place: place,
        })
    }

    /// With none of this account's, it makes room for a new one.
    fn take_idle(&self, account: &Account) -> Option<Idle> {
        let mut idle = self.idle.lock();
        idle.retain(|it| it.since.elapsed() < KEPT_FOR);
        if let Some(position) = idle.iter().rposition(|it| it.account == *account) {
            return Some(idle.remove(position));
        }
        let surplus = idle.len().saturating_sub(self.places.available_permits());
        idle.drain(..surplus);
        None
    }

    async fn open(&self, account: &Account) -> Result<Box<dyn DatabaseSession>, Fault> {
        {
            let mut refused = self.refused.lock();
            refused.retain(|(.., at)| at.elapsed() < REST_AFTER_A_REFUSAL);
            if let Some((_, fault, _)) = refused.iter().find(|(known, ..)| known == account) {
                return Err(fault.clone());
            }
        }
        let opened = self.dialer.open(account).await;
        if let Err(fault) = &opened
            && fault.kind == FaultKind::Login
        {
            let refusal = (account.clone(), fault.clone(), Instant::now());
            self.refused.lock().push(refusal);
        }
        opened
    }

    /// Waits until each statement that was given up has been stopped.
    pub async fn finish(&self) {
        self.tasks.close();
        timeout(PATIENCE, self.tasks.wait()).await.ok();
    }
}

type SessionReply = oneshot::Sender<Result<StatementOutcome, Fault>>;

impl SessionLease {
    /// Dropping the future stops the statement.
    pub async fn run(
        self,
        bound: BoundStatement,
        mode: StatementMode,
        deadline: Instant,
    ) -> Result<StatementOutcome, Fault> {
        let (reply, answer) = oneshot::channel();
        let tasks = self.pool.tasks.clone();
        tasks.spawn(self.serve(bound, mode, deadline, reply));
        let broken = |_| FaultKind::Connection.saying("the database's driver failed");
        answer.await.map_err(broken)?
    }

    async fn serve(
        mut self,
        bound: BoundStatement,
        mode: StatementMode,
        deadline: Instant,
        mut reply: SessionReply,
    ) {
        let stopper = self.session.stopper();
        let outcome = tokio::select! {
            biased;
            () = reply.closed() => None,
            outcome = self.session.run(&bound, mode, deadline) => Some(outcome),
        };
        let Some(outcome) = outcome else {
            timeout(PATIENCE, stopper).await.ok();
            return;
        };
        let fault = outcome.as_ref().err().map(|fault| fault.kind);
        if fault == Some(FaultKind::Connection) {
            // Whatever closed this one has probably closed them all.
            self.pool.idle.lock().clear();
        }
        reply.send(outcome).ok();
        match fault {
            Some(FaultKind::Connection) => {}
            Some(FaultKind::TooLarge) => _ = timeout(PATIENCE, stopper).await,
            _ => self.give_back().await,
        }
    }

    async fn give_back(mut self) {
        if let Ok(Ok(())) = timeout(PATIENCE, self.session.clean()).await {
            self.pool.idle.lock().push(Idle {
                account: self.account,
                session: self.session,
                since: Instant::now(),
            });
        }
    }
}
