//! Runs a script until it waits, sends out the calls that it has queued, and wakes it with answers.
//!
//! Calls leave only while the script waits. So a script that queues too many is refused before
//! the first of them is sent, and one that never waits sends nothing.

use std::{collections::HashMap, rc::Rc, sync::mpsc::RecvTimeoutError, time::Instant};

use rquickjs::{Ctx, Function, Object, Promise, Value, promise::PromiseState};

use super::{
    Ending, FromScript, ThreadWork, ToScript, compile,
    driver::{Driver, Timers},
    exceptions,
};
use crate::{
    CallForm, FileAction, FileCall, ScriptCall, ScriptError, ScriptFault,
    helpers::{
        floats::GivenFloats,
        json::{count_values, depth, needs_reviving},
    },
    limits::{
        BYTES_PER_VALUE, MAX_ARGUMENT_VALUES, MAX_CODE_BYTES, MAX_OUTPUT_BYTES, MAX_RESULT_DEPTH,
        MAX_SAVED_BYTES,
    },
    tools::HostCall,
};

pub(super) fn run(ctx: &Ctx<'_>, job: &ThreadWork) -> Ending {
    let timers = Rc::new(Timers::default());
    let floats = Rc::new(GivenFloats::default());
    floats.note(&job.code);
    let driver = Driver::load(ctx, timers.clone(), floats.clone(), job.monitor.clone())
        .map_err(ScriptError::internal)?;
    let mut event_loop = EventLoop {
        ctx: ctx.clone(),
        job,
        driver,
        timers,
        floats,
        started: Instant::now(),
        calls_sent: 0,
        in_flight: HashMap::new(),
    };
    event_loop.run()
}

struct EventLoop<'js, 'j> {
    ctx: Ctx<'js>,
    job: &'j ThreadWork,
    driver: Driver<'js>,
    timers: Rc<Timers>,
    floats: Rc<GivenFloats>,
    started: Instant,
    calls_sent: usize,
    /// For each call that is out, about how many bytes its arguments take there.
    in_flight: HashMap<u32, usize>,
}

impl<'js> EventLoop<'js, '_> {
    fn run(&mut self) -> Ending {
        let function = compile(&self.ctx, "", &self.job.code)?;
        let main = self.caught(self.start(function))?;
        loop {
            self.run_jobs()?;
            if main.state() == PromiseState::Rejected {
                break;
            }
            self.send_calls()?;
            // Calls that were never awaited still run to their end, as they would in Node.
            if self.in_flight.is_empty() && main.state() == PromiseState::Resolved {
                break;
            }
            self.wait()?;
        }
        let returned = main.result().unwrap_or(Err(rquickjs::Error::WouldBlock));
        let returned: Value<'js> = self.caught(returned)?;
        self.caught(self.driver.call::<()>("throwUnhandled", ()))?;
        if self.timers.earliest().is_some() {
            self.job
                .monitor
                .log("[the script returned during a sleep; what follows that sleep did not run]");
        }
        self.write_result(returned)
    }

    fn start(&self, function: Value<'js>) -> rquickjs::Result<Promise<'js>> {
        for (name, json) in &self.job.globals {
            self.floats.note(json);
            let value: Value<'js> = self.driver.call("parse", (json, needs_reviving(json)))?;
            self.ctx.globals().set(*name, value)?;
        }
        Function::from_value(function)?.call(())
    }

    fn run_jobs(&self) -> Result<(), ScriptError> {
        match self.ctx.drain_jobs() {
            Ok(()) => Ok(()),
            Err(failed) => Err(self.explain(self.caught(failed.into_value(&self.ctx))?)),
        }
    }

    fn send_calls(&mut self) -> Result<(), ScriptError> {
        let limits = &self.job.limits;
        let queued: usize = self.caught(self.driver.call("queued", ()))?;
        if self.calls_sent.saturating_add(queued) > limits.calls {
            return Err(limits.out_of_calls());
        }
        let room = limits.concurrency.max(1) - self.in_flight.len();
        for _ in 0..queued.min(room) {
            // Arguments leave the script's memory limit behind, so big ones take turns.
            if self.in_flight.values().sum::<usize>() > MAX_OUTPUT_BYTES {
                break;
            }
            let id = self.timers.new_id();
            let next = self.caught(self.driver.call("nextCall", (id,)))?;
            let (call, bytes) = self.read_call(&next)?;
            _ = self.job.events.send(FromScript::Call { id, call });
            self.calls_sent += 1;
            self.in_flight.insert(id, bytes);
        }
        Ok(())
    }

    /// The call, and about how many bytes it takes.
    fn read_call(&self, queued: &Object<'js>) -> Result<(HostCall, usize), ScriptError> {
        match self.caught(queued.get::<_, String>("form"))?.as_str() {
            "list" => self.read_file_call(queued, FileAction::List),
            "text" => self.read_file_call(queued, FileAction::Text),
            "rows" => self.read_file_call(queued, FileAction::Rows),
            "save" => self.read_file_call(queued, FileAction::Save),
            "all" => self.read_tool_call(queued, CallForm::All),
            "raw" => self.read_tool_call(queued, CallForm::Raw),
            _ => self.read_tool_call(queued, CallForm::Result),
        }
    }

    fn read_file_call(
        &self,
        queued: &Object<'js>,
        action: FileAction,
    ) -> Result<(HostCall, usize), ScriptError> {
        let name: String = self.caught(queued.get("tool"))?;
        let json: String = self.caught(queued.get("json"))?;
        let bytes = name.len() + json.len();
        let most = if action == FileAction::Save {
            MAX_SAVED_BYTES
        } else {
            MAX_CODE_BYTES
        };
        if bytes > most {
            let message = format!(
                "the arguments of `files` would be more than {} MiB of JSON",
                most >> 20
            );
            return Err(ScriptError::new(ScriptFault::Limit, message));
        }
        Ok((HostCall::Files(FileCall { action, name, json }), bytes))
    }

    fn read_tool_call(
        &self,
        queued: &Object<'js>,
        form: CallForm,
    ) -> Result<(HostCall, usize), ScriptError> {
        let tool: String = self.caught(queued.get("tool"))?;
        let json: String = self.caught(queued.get("json"))?;
        let undefined: String = self.caught(queued.get("undefinedKeys"))?;
        if json.len() + undefined.len() + tool.len() > MAX_OUTPUT_BYTES {
            return Err(too_big(ScriptFault::Limit, "a call's arguments"));
        }
        let values = count_values(&json) + count_values(&undefined);
        if values > MAX_ARGUMENT_VALUES {
            let message = format!(
                "a call's arguments may hold {MAX_ARGUMENT_VALUES} values, and these hold {values}"
            );
            return Err(ScriptError::new(ScriptFault::Limit, message));
        }
        match serde_json::from_str(&json) {
            Ok(arguments) => {
                let call = ScriptCall {
                    tool,
                    form,
                    arguments,
                    undefined: serde_json::from_str(&undefined).unwrap_or_default(),
                };
                Ok((HostCall::Tool(call), json.len() + values * BYTES_PER_VALUE))
            }
            Err(error) => {
                let message = format!("a call's arguments cannot be sent: {error}");
                Err(ScriptError::new(ScriptFault::Thrown, message))
            }
        }
    }

    /// Waits for one answer or the end of one sleep, and hands it to the script.
    fn wait(&mut self) -> Result<(), ScriptError> {
        let wake_at = self.timers.earliest();
        if self.in_flight.is_empty() {
            let Some(wake_at) = wake_at else {
                let message = "the script waits for a promise that nothing will settle";
                return Err(ScriptError::new(ScriptFault::Stuck, message));
            };
            if wake_at.duration_since(self.started) > self.job.limits.time {
                return Err(self.job.limits.out_of_time());
            }
        }
        self.job.monitor.start_waiting();
        let answers = &self.job.answers;
        let answer = match wake_at {
            Some(wake_at) => answers.recv_timeout(wake_at.duration_since(Instant::now())),
            None => answers.recv().map_err(RecvTimeoutError::from),
        };
        self.job.monitor.start_computing();
        let handed = match answer {
            Ok(ToScript::Call {
                id,
                outcome: Ok(json),
            }) => {
                self.in_flight.remove(&id);
                self.floats.note(&json);
                let is_revived = needs_reviving(&json);
                self.driver.call("succeed", (id, json, is_revived))
            }
            Ok(ToScript::Call {
                id,
                outcome: Err(error),
            }) => {
                self.in_flight.remove(&id);
                let json = serde_json::to_string(&error).map_err(ScriptError::internal)?;
                self.driver.call("fail", (id, json))
            }
            Err(RecvTimeoutError::Timeout) => self.driver.call("wake", (self.timers.pop(),)),
            Ok(ToScript::Stop) | Err(RecvTimeoutError::Disconnected) => {
                return Err(ScriptError::new(
                    ScriptFault::Cancelled,
                    "the script was stopped",
                ));
            }
        };
        self.caught(handed)
    }

    fn write_result(&self, returned: Value<'js>) -> Ending {
        match self.caught(self.driver.call::<Option<String>>("write", (returned,))) {
            Ok(Some(json)) if json.len() > MAX_OUTPUT_BYTES => {
                Err(too_big(ScriptFault::Result, "the result"))
            }
            Ok(Some(json)) if depth(&json) > MAX_RESULT_DEPTH => {
                let message = format!("the result is nested more than {MAX_RESULT_DEPTH} deep");
                Err(ScriptError::new(ScriptFault::Result, message))
            }
            Ok(json) => Ok(json),
            Err(error) => {
                let message = format!("the result cannot be written as JSON: {error}");
                Err(ScriptError::new(ScriptFault::Result, message))
            }
        }
    }

    fn caught<T>(&self, outcome: rquickjs::Result<T>) -> Result<T, ScriptError> {
        match outcome {
            Ok(value) => Ok(value),
            Err(rquickjs::Error::Exception) => Err(self.explain(self.ctx.catch())),
            // The script has replaced something that the prelude relies on.
            Err(other) => Err(ScriptError::new(ScriptFault::Thrown, other.to_string())),
        }
    }

    fn explain(&self, thrown: Value<'js>) -> ScriptError {
        exceptions::of_running(&self.ctx, &self.driver, thrown, self.job)
    }
}

fn too_big(fault: ScriptFault, what: &str) -> ScriptError {
    let message = format!(
        "{what} would be more than {} MiB of JSON",
        MAX_OUTPUT_BYTES >> 20
    );
    ScriptError::new(fault, message)
}
