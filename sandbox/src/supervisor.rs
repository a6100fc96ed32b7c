//! The asynchronous side of a script: it makes the calls, and keeps the clocks.
//!
//! The engine looks for an interrupt only now and then, so a script can be slow to stop. The
//! supervisor therefore answers on its own, and leaves the thread to end when it can.

use std::{
    pin::pin,
    sync::{Arc, mpsc},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tokio::{
    sync::mpsc::{UnboundedReceiver, unbounded_channel},
    time::{Instant, sleep, timeout},
};

use crate::{
    ScriptError, ScriptFault, ScriptLimits, Tools,
    interpreter::{self, FromScript, ThreadWork, ToScript},
    limits::Monitor,
    tools::HostCall,
};

/// How long a stopped script has to say which line it was on.
const GRACE: Duration = Duration::from_millis(250);

/// A script, ready to run.
pub struct ScriptJob {
    /// The body of an async function.
    pub code: String,
    /// Further global variables, each with its value as JSON text.
    pub globals: Vec<(&'static str, String)>,
    /// What it may use.
    pub limits: ScriptLimits,
    /// Dropped once the script's thread and memory are gone, which can be after [`run`] returns.
    pub permit: Box<dyn Send>,
}

impl ScriptJob {
    /// A script with the default limits.
    pub fn new(code: impl Into<String>) -> Self {
        Self {
            code: code.into(),
            globals: Vec::new(),
            limits: ScriptLimits::default(),
            permit: Box::new(()),
        }
    }
}

/// What came of a script.
#[derive(Debug)]
pub struct Finished {
    /// The return value as JSON text, or `None` if it returned nothing.
    pub result: Result<Option<String>, ScriptError>,
    /// What it wrote with `console.log`.
    pub log: String,
}

/// Runs `script` once, or until `cancelled` completes. No call is in flight when this returns.
pub async fn run(
    script: ScriptJob,
    tools: &impl Tools,
    cancelled: impl Future<Output = ()>,
) -> Finished {
    let limits = script.limits;
    let (events, mut from_script) = unbounded_channel();
    let (to_script, answers) = mpsc::channel();
    let link = Leash {
        monitor: Arc::default(),
        to_script,
    };
    let job = ThreadWork {
        code: script.code,
        globals: script.globals,
        limits,
        monitor: link.monitor.clone(),
        events,
        answers,
    };
    if let Err(error) = interpreter::start(job, script.permit) {
        return Finished {
            result: Err(error),
            log: String::new(),
        };
    }

    let mut calls = FuturesUnordered::new();
    let mut cancelled = pin!(cancelled);
    let mut deadline = pin!(sleep(limits.time));
    let mut cpu_check = pin!(sleep(limits.cpu));
    let result = loop {
        let reason = tokio::select! {
            biased;
            () = &mut cancelled => ScriptError::new(ScriptFault::Cancelled, "the script was cancelled"),
            () = &mut deadline => limits.out_of_time(),
            () = &mut cpu_check => {
                let left = limits.cpu.saturating_sub(link.monitor.computed_for());
                if !left.is_zero() {
                    cpu_check.as_mut().reset(Instant::now() + left);
                    continue;
                }
                limits.out_of_cpu()
            }
            Some(answer) = calls.next() => {
                link.send(answer);
                continue;
            }
            event = from_script.recv() => match event {
                Some(FromScript::Call { id, call }) => {
                    calls.push(answer(tools, id, call));
                    continue;
                }
                Some(FromScript::Ended(result)) => break result,
                None => ScriptError::internal("its thread ended"),
            },
        };
        link.stop();
        let line = timeout(GRACE, last_line(&mut from_script)).await;
        break Err(ScriptError {
            line: line.ok().flatten(),
            ..reason
        });
    };
    tools.script_ended();
    while calls.next().await.is_some() {}
    Finished {
        result,
        log: link.monitor.take_log(),
    }
}

async fn answer(tools: &impl Tools, id: u32, call: HostCall) -> ToScript {
    ToScript::Call {
        id,
        outcome: match call {
            HostCall::Tool(call) => tools.call(call).await,
            HostCall::Files(call) => tools.use_files(call).await,
        },
    }
}

/// The line at which a stopped script ends. Calls that it asked for meanwhile are never made.
async fn last_line(events: &mut UnboundedReceiver<FromScript>) -> Option<usize> {
    loop {
        if let FromScript::Ended(result) = events.recv().await? {
            return result.err()?.line;
        }
    }
}

/// The supervisor's hold on the thread. Dropping it stops the script.
struct Leash {
    monitor: Arc<Monitor>,
    to_script: mpsc::Sender<ToScript>,
}

impl Leash {
    /// A script that has already ended needs no answer.
    fn send(&self, answer: ToScript) {
        _ = self.to_script.send(answer);
    }

    fn stop(&self) {
        self.monitor.stop();
        self.send(ToScript::Stop);
    }
}

impl Drop for Leash {
    fn drop(&mut self) {
        self.stop();
    }
}
