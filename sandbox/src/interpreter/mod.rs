//! The script's own thread: a QuickJS runtime, and the loop that feeds it answers.

mod driver;
mod event_loop;
mod exceptions;
mod interrupt;

use std::{
    sync::{Arc, mpsc},
    thread,
};

use rquickjs::{Context, Ctx, Runtime, Value, context::EvalOptions};
use tokio::sync::mpsc::UnboundedSender;

use crate::{
    CallError, ScriptError, ScriptFault, ScriptLimits,
    limits::{MAX_CODE_BYTES, Monitor},
    tools::HostCall,
};
use interrupt::Interrupter;

/// Only the pages that a script touches are ever real memory.
const THREAD_STACK_BYTES: usize = 16 << 20;
/// The engine throws at this depth, which leaves room for the native frames that it does not count.
const SCRIPT_STACK_BYTES: usize = 4 << 20;
/// The name of the code in stack traces.
const FILE_NAME: &str = "script";

/// The return value as JSON text, if there was one.
pub(crate) type Ending = Result<Option<String>, ScriptError>;

/// All that the thread needs.
pub(crate) struct ThreadWork {
    pub code: String,
    pub globals: Vec<(&'static str, String)>,
    pub limits: ScriptLimits,
    pub monitor: Arc<Monitor>,
    pub events: UnboundedSender<FromScript>,
    pub answers: mpsc::Receiver<ToScript>,
}

/// From the thread to its supervisor.
pub(crate) enum FromScript {
    Call { id: u32, call: HostCall },
    Ended(Ending),
}

/// From the supervisor to the thread.
pub(crate) enum ToScript {
    Call {
        id: u32,
        outcome: Result<String, CallError>,
    },
    Stop,
}

/// Starts the script's thread, which holds `permit` until its runtime is freed.
pub(crate) fn start(job: ThreadWork, permit: Box<dyn Send>) -> Result<(), ScriptError> {
    let work = move || {
        let outcome = interpret(&job);
        drop(permit);
        _ = job.events.send(FromScript::Ended(outcome));
    };
    new_thread().spawn(work).map_err(ScriptError::internal)?;
    Ok(())
}

fn interpret(job: &ThreadWork) -> Ending {
    job.monitor.start_computing();
    let runtime = new_runtime(&job.limits)?;
    let interrupter = Interrupter::install(&runtime, job.monitor.clone());
    let context = Context::full(&runtime).map_err(ScriptError::internal)?;
    let outcome = context.with(|ctx| {
        interrupter.prepare(&ctx).map_err(ScriptError::internal)?;
        event_loop::run(&ctx, job)
    });
    interrupter.release();
    job.monitor.start_waiting();
    outcome
}

/// Checks that `code` is the body of an async function, and runs none of it.
pub fn check_syntax(code: &str) -> Result<(), ScriptError> {
    let check = || {
        let runtime = new_runtime(&ScriptLimits::default())?;
        let context = Context::full(&runtime).map_err(ScriptError::internal)?;
        // The whole text is compiled before `throw` ends the run. Code that closes the function
        // early would otherwise be running in the compiler.
        context.with(|ctx| match compile(&ctx, "throw 0;", code) {
            Err(error) if error.fault != ScriptFault::Thrown => Err(error),
            _ => Ok(()),
        })
    };
    thread::scope(|scope| {
        let thread = new_thread().spawn_scoped(scope, check);
        let joined = thread.map_err(ScriptError::internal)?.join();
        joined.map_err(|_| ScriptError::internal("its thread ended"))?
    })
}

/// Evaluates `lead`, then gives `code` as an async function. Its line numbers are kept.
fn compile<'js>(ctx: &Ctx<'js>, lead: &str, code: &str) -> Result<Value<'js>, ScriptError> {
    if code.len() > MAX_CODE_BYTES {
        let message = format!("a script may be {} MiB long", MAX_CODE_BYTES >> 20);
        return Err(ScriptError::new(ScriptFault::Limit, message));
    }
    // Models also send one expression, or one function for the host to call.
    let expression = code.trim_end().trim_end_matches(';');
    let calls_it = "return typeof value === 'function' ? value() : value";
    let as_expression = format!("const value = await ({expression}\n); {calls_it}");
    if let Ok(function) = evaluate_function(ctx, lead, &as_expression) {
        return Ok(function);
    }
    ctx.catch();
    evaluate_function(ctx, lead, code).map_err(|_| exceptions::of_compiling(&ctx.catch(), code))
}

fn evaluate_function<'js>(ctx: &Ctx<'js>, lead: &str, body: &str) -> rquickjs::Result<Value<'js>> {
    let mut options = EvalOptions::default();
    options.filename = Some(FILE_NAME.to_owned());
    // Strict mode reserves `private`, `package` and `interface`, which APIs use as field names.
    options.strict = false;
    ctx.eval_with_options(format!("{lead}(async function () {{{body}\n}})"), options)
}

fn new_thread() -> thread::Builder {
    thread::Builder::new()
        .name("script".to_owned())
        .stack_size(THREAD_STACK_BYTES)
}

fn new_runtime(limits: &ScriptLimits) -> Result<Runtime, ScriptError> {
    let runtime = Runtime::new().map_err(ScriptError::internal)?;
    runtime.set_memory_limit(limits.memory_bytes);
    runtime.set_max_stack_size(SCRIPT_STACK_BYTES);
    Ok(runtime)
}
