//! Loads prelude.js, and calls the driver that it gives back.

use std::{
    cell::{Cell, RefCell},
    collections::BTreeSet,
    rc::Rc,
    sync::Arc,
    time::{Duration, Instant},
};

use rquickjs::{Ctx, Exception, FromJs, Function, Object, Result, Value, function::IntoArgs};

use crate::{
    helpers::{self, Misuse, decimals, floats::GivenFloats, json},
    limits::Monitor,
};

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
    pub fn load(
        ctx: &Ctx<'js>,
        timers: Rc<Timers>,
        floats: Rc<GivenFloats>,
        monitor: Arc<Monitor>,
    ) -> Result<Self> {
        let native = helper_functions(ctx)?;
        add_float_functions(&native, floats)?;
        let start_timer = move |milliseconds: f64| timers.start(milliseconds);
        let log = move |line: String| monitor.log(&line);
        native.set("startTimer", Function::new(ctx.clone(), start_timer)?)?;
        native.set("log", Function::new(ctx.clone(), log)?)?;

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

fn helper_functions<'js>(ctx: &Ctx<'js>) -> Result<Object<'js>> {
    let sum = |ctx: Ctx<'js>, numbers: String| or_throw(&ctx, decimals::sum(&numbers));
    let product = |ctx: Ctx<'js>, numbers: String| or_throw(&ctx, decimals::product(&numbers));
    let round = |ctx: Ctx<'js>, number: String, places: i32| {
        or_throw(&ctx, decimals::round(&number, places))
    };
    let local_time = |ctx: Ctx<'js>, milliseconds: f64, zone: String| {
        or_throw(&ctx, helpers::local_time(milliseconds, &zone))
    };
    let text = |ctx: Ctx<'js>, encoded: String| or_throw(&ctx, helpers::text(&encoded));
    let base64 = |text: String| helpers::base64(&text);
    let fits_a_float = |number: String| decimals::fits_a_float(&number);
    let needs_reviving = |text: String| json::needs_reviving(&text);
    let native = Object::new(ctx.clone())?;
    for (name, function) in [
        ("sum", Function::new(ctx.clone(), sum)?),
        ("product", Function::new(ctx.clone(), product)?),
        ("round", Function::new(ctx.clone(), round)?),
        ("localTime", Function::new(ctx.clone(), local_time)?),
        ("text", Function::new(ctx.clone(), text)?),
        ("base64", Function::new(ctx.clone(), base64)?),
        ("fitsAFloat", Function::new(ctx.clone(), fits_a_float)?),
        ("needsReviving", Function::new(ctx.clone(), needs_reviving)?),
    ] {
        native.set(name, function)?;
    }
    Ok(native)
}

fn add_float_functions(native: &Object<'_>, floats: Rc<GivenFloats>) -> Result<()> {
    let ctx = native.ctx();
    let (noted, known) = (floats.clone(), floats.clone());
    let note = move |text: String| noted.note(&text);
    let is_given = move |float: f64| known.has(float);
    let settled = move |float: f64| floats.settled(float);
    native.set("noteGiven", Function::new(ctx.clone(), note)?)?;
    native.set("isGiven", Function::new(ctx.clone(), is_given)?)?;
    native.set("settled", Function::new(ctx.clone(), settled)?)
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

fn or_throw(ctx: &Ctx<'_>, outcome: std::result::Result<String, Misuse>) -> Result<String> {
    outcome.map_err(|misuse| Exception::throw_type(ctx, &misuse.to_string()))
}
