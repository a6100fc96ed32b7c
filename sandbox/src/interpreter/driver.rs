//! Loads prelude.js, and calls the driver that it gives back.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use rquickjs::{Ctx, Exception, FromJs, Function, Object, Result, Value, function::IntoArgs};

use crate::{helpers, limits::Monitor};

const PRELUDE: &str = include_str!("../prelude.js");
/// Longer than any script may run, and short enough to add to an `Instant`.
const MAX_SLEEP_SECONDS: f64 = 1e9;

/// The sleeps that are under way, and the numbers by which the driver knows all that it waits for.
#[derive(Default)]
pub(super) struct Timers {
    last_id: Cell<u32>,
    due: RefCell<BTreeSet<(Instant, u32)>>,
}

impl Timers {
    pub fn new_id(&self) -> u32 {
        self.last_id.set(self.last_id.get().wrapping_add(1));
        self.last_id.get()
    }

    pub fn earliest(&self) -> Option<Instant> {
        self.due.borrow().first().map(|(due, _)| *due)
    }

    pub fn pop(&self) -> Option<u32> {
        self.due.borrow_mut().pop_first().map(|(_, id)| id)
    }

    fn start(&self, milliseconds: f64) -> u32 {
        let seconds = (milliseconds / 1000.0).clamp(0.0, MAX_SLEEP_SECONDS);
        let wait = Duration::try_from_secs_f64(seconds).unwrap_or_default();
        let id = self.new_id();
        self.due.borrow_mut().insert((Instant::now() + wait, id));
        id
    }
}

/// The object that prelude.js returns.
pub(super) struct Driver<'js>(Object<'js>);

impl<'js> Driver<'js> {
    /// Sets up the script's globals.
    pub fn load(ctx: &Ctx<'js>, timers: Rc<Timers>, monitor: Arc<Monitor>) -> Result<Self> {
        let native = Object::new(ctx.clone())?;
        let start_timer = move |milliseconds: f64| timers.start(milliseconds);
        let log = move |line: String| monitor.log(&line);
        let sum = |ctx: Ctx<'js>, numbers: String| or_throw(&ctx, helpers::sum(&numbers));
        let text = |ctx: Ctx<'js>, encoded: String| or_throw(&ctx, helpers::text(&encoded));
        let base64 = |text: String| helpers::base64(&text);
        let fits_a_float = |number: String| helpers::fits_a_float(&number);
        let has_long_number = |json: String| helpers::has_long_number(&json);
        native.set("startTimer", Function::new(ctx.clone(), start_timer)?)?;
        native.set("log", Function::new(ctx.clone(), log)?)?;
        native.set("sum", Function::new(ctx.clone(), sum)?)?;
        native.set("text", Function::new(ctx.clone(), text)?)?;
        native.set("base64", Function::new(ctx.clone(), base64)?)?;
        native.set("fitsAFloat", Function::new(ctx.clone(), fits_a_float)?)?;
        native.set(
            "hasLongNumber",
            Function::new(ctx.clone(), has_long_number)?,
        )?;

        let prelude: Function<'js> = ctx.eval(PRELUDE)?;
        let driver: Object<'js> = prelude.call((native,))?;
        // The runtime frees its user data before itself, which it could not do for a closure's.
        let on_rejection: Function<'js> = driver.get("noteRejection")?;
        ctx.store_userdata(on_rejection)
            .map_err(|_| rquickjs::Error::Unknown)?;
        Ok(Self(driver))
    }

    pub fn call<R: FromJs<'js>>(&self, method: &str, arguments: impl IntoArgs<'js>) -> Result<R> {
        self.0.get::<_, Function<'js>>(method)?.call(arguments)
    }
}

/// Keeps track of failures that nothing has caught yet, such as a call that was never awaited.
pub(super) fn note_rejection<'js>(
    ctx: &Ctx<'js>,
    promise: Value<'js>,
    reason: Value<'js>,
    is_handled: bool,
) {
    let Some(note) = ctx.userdata::<Function<'js>>() else {
        return;
    };
    if note.call::<_, ()>((promise, reason, is_handled)).is_err() {
        ctx.catch();
    }
}

fn or_throw(ctx: &Ctx<'_>, outcome: std::result::Result<String, String>) -> Result<String> {
    outcome.map_err(|message| Exception::throw_type(ctx, &message))
}
