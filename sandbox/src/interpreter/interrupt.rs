//! Ends a script that has been told to stop, even one that resists.
//!
//! The engine asks for an interrupt every few thousand steps, and throws an error that `catch`
//! does not see. That is not enough in two cases:
//!
//! - With its memory full it cannot make the error, and throws a null that can be caught. So some
//!   memory is held back until the script must stop.
//! - A promise turns the error into a rejection, so `for (;;) new Promise(spin)` is only ever
//!   interrupted inside `spin`. So once a promise is involved, the very next step is interrupted.
//!
//! A script that survives both is parked for good: it keeps its permit, but uses no more CPU.

use std::{cell::Cell, rc::Rc, sync::Arc, thread};

use rquickjs::{Ctx, Function, Persistent, Result, Runtime, Value, promise::PromiseHookType};

use super::driver;
use crate::limits::Monitor;

const RESERVE_BYTES: usize = 64 << 10;
const MAX_IGNORED_INTERRUPTS: usize = 5000;

/// Stops one runtime's script. [`Self::release`] must be called before the runtime is dropped.
pub(super) struct Interrupter {
    monitor: Arc<Monitor>,
    reserve: Cell<Option<Persistent<rquickjs::String<'static>>>>,
    /// A function that does nothing, so that a call of it is exactly one step.
    one_step: Cell<Option<Persistent<Function<'static>>>>,
    interrupts: Cell<usize>,
}

impl Interrupter {
    pub fn install(runtime: &Runtime, monitor: Arc<Monitor>) -> Rc<Self> {
        let interrupter = Rc::new(Self {
            monitor,
            reserve: Cell::new(None),
            one_step: Cell::new(None),
            interrupts: Cell::new(0),
        });
        let asked = interrupter.clone();
        runtime.set_interrupt_handler(Some(Box::new(move || asked.should_interrupt())));
        let hooked = interrupter.clone();
        runtime.set_promise_hook(Some(Box::new(move |ctx, event, _, _| {
            if event == PromiseHookType::Init {
                hooked.interrupt_next_step(&ctx);
            }
        })));
        let tracked = interrupter.clone();
        runtime.set_host_promise_rejection_tracker(Some(Box::new(
            move |ctx, promise, reason, is_handled| {
                driver::note_rejection(&ctx, promise, reason, is_handled);
                tracked.interrupt_next_step(&ctx);
            },
        )));
        interrupter
    }

    pub fn prepare(&self, ctx: &Ctx<'_>) -> Result<()> {
        let reserve = rquickjs::String::from_str(ctx.clone(), &" ".repeat(RESERVE_BYTES))?;
        self.reserve.set(Some(Persistent::save(ctx, reserve)));
        let one_step = Function::new(ctx.clone(), || {})?;
        self.one_step.set(Some(Persistent::save(ctx, one_step)));
        Ok(())
    }

    pub fn release(&self) {
        self.reserve.take();
        self.one_step.take();
    }

    fn should_interrupt(&self) -> bool {
        if !self.monitor.is_stopped() {
            return false;
        }
        self.reserve.take();
        self.interrupts.set(self.interrupts.get() + 1);
        while self.interrupts.get() > MAX_IGNORED_INTERRUPTS {
            thread::park();
        }
        true
    }

    /// Counts the steps between two interrupts, then takes one step fewer.
    fn interrupt_next_step(&self, ctx: &Ctx<'_>) {
        if !self.monitor.is_stopped() {
            return;
        }
        let Some(saved) = self.one_step.take() else {
            return;
        };
        if let Ok(one_step) = saved.clone().restore(ctx) {
            take_steps(&one_step, usize::MAX);
            let between_interrupts = take_steps(&one_step, usize::MAX);
            take_steps(&one_step, between_interrupts);
        }
        self.one_step.set(Some(saved));
    }
}

/// Gives how many steps were taken before one was interrupted.
fn take_steps(one_step: &Function<'_>, most: usize) -> usize {
    for taken in 0..most {
        if one_step.call::<_, Value<'_>>(()).is_err() {
            one_step.ctx().catch();
            return taken;
        }
    }
    most
}
