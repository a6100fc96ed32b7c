//! Keeps a running server in step with its profile.
//!
//! The files are polled. A watcher would cost a dependency and a thread, and would miss a change on
//! a network drive or in a mounted ConfigMap.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, SystemTime},
};

use anyhow::{Result, bail};
use tenon_engine::{Backend, Caller, Connector, Engine};
use tenon_profiles::{Policy, Profile};
use tenon_server::{mcp::Server, team};
use tokio::sync::watch;

use crate::{
    app::{
        engine::Backends,
        policy::{self, Roles},
        run_flags::RunFlags,
        source::is_source,
    },
    context::Context,
    ui,
};

const POLL_EVERY: Duration = Duration::from_millis(400);

/// Tells one version of the profile's settings and policy from the next.
#[derive(Clone, PartialEq)]
pub struct ProfileVersion(Vec<Option<(SystemTime, u64)>>);

impl ProfileVersion {
    pub fn of(profile: &Profile) -> Self {
        let mut paths = vec![profile.settings_path()];
        paths.extend(Policy::paths(profile));
        let mut stamps = Vec::new();
        for path in paths {
            stamps.push(match path.metadata() {
                Ok(file) => file.modified().ok().map(|time| (time, file.len())),
                Err(_) => None,
            });
        }
        Self(stamps)
    }
}

pub struct Reloader<'a> {
    pub context: &'a Context,
    pub flags: &'a RunFlags,
    pub targets: &'a [String],
    pub roles: Roles<'a>,
    /// Callers are not this machine's user, so none may be left without a role.
    pub is_shared: bool,
    pub servers: watch::Sender<Server>,
    /// Engines that were replaced, and may still be in a call or renewing a login.
    pub retired: Vec<Arc<Engine>>,
}

impl Reloader<'_> {
    /// Applies each change since the files were `loaded`.
    pub async fn follow(&mut self, mut loaded: ProfileVersion) -> Infallible {
        let mut last_seen = loaded.clone();
        loop {
            tokio::time::sleep(POLL_EVERY).await;
            let stamp = ProfileVersion::of(&self.context.profile);
            // Half of a policy can be a valid one without its `deny`, so a file must hold still.
            if stamp != loaded && stamp == last_seen {
                loaded = stamp.clone();
                self.reload();
            }
            last_seen = stamp;
            self.release_idle_engines().await;
        }
    }

    /// Waits for what the replaced engines must not leave undone.
    pub async fn finish(self) {
        for engine in self.retired {
            engine.finish().await;
        }
    }

    async fn release_idle_engines(&mut self) {
        while let Some(oldest) = self.retired.first()
            && Arc::strong_count(oldest) == 1
        {
            oldest.finish().await;
            self.retired.remove(0);
        }
    }

    fn reload(&mut self) {
        let old = self.servers.borrow().clone();
        let maker = Backends::new(old.engine.store.clone());
        let options = &old.engine.options;
        let mut backends = self.read_connectors(&old.engine.backends, &maker);
        let mut engine =
            maker.engine_over(backends.clone(), options.clone(), old.engine.policy.clone());
        // A connector that is unfit must not hold back a policy that came with it.
        if let Err(unfit) = team::check_logins(&engine) {
            ui::warn(format_args!("the server keeps its connectors: {unfit}"));
            backends = old.engine.backends.clone();
            engine = maker.engine_over(backends.clone(), options.clone(), engine.policy);
        }
        let mut caller = Caller::clone(&old.caller);
        match self.read_policy(&engine) {
            Ok(read) => (engine.policy, caller) = read,
            Err(error) => {
                ui::warn(format_args!(
                    "the server keeps its policy, and refuses writes: {error:#}"
                ));
                engine.policy_fault = Some(format!("{error:#}"));
            }
        }
        if engine.policy.source == old.engine.policy.source
            && engine.policy_fault == old.engine.policy_fault
            && are_same(&backends, &old.engine.backends)
        {
            return;
        }
        let engine = Arc::new(engine);
        old.engine.hand_over(engine.clone());
        self.servers.send_replace(Server::new(engine, caller));
        self.retired.push(old.engine);
        tracing::info!("reloaded");
    }

    /// The policy on disk, unless it would leave the callers of `engine` less guarded by accident.
    fn read_policy(&self, engine: &Engine) -> Result<(Policy, Caller)> {
        let policy = Policy::load(&self.context.profile)?;
        if policy.source.is_none() && engine.policy.source.is_some() {
            bail!("the file is missing; restart the server to do without one");
        }
        if policy.roles.is_empty() && !engine.policy.roles.is_empty() {
            bail!("the file has no roles any more; restart the server to do without them");
        }
        // Being held to every role is no guard if the strict role went with the default.
        if let Roles::Given(role) = self.roles
            && (self.is_shared || engine.policy.default_role.is_some())
            && policy.leaves_without_a_role(role)
        {
            bail!("the file has no `default_role`, so callers would have no role; name one");
        }
        let caller = self.flags.caller(&policy)?;
        policy::check(self.context, &policy, self.roles, &engine.connectors)?;
        Ok((policy, caller))
    }

    /// The targets as the profile has them now. One that is unchanged keeps its logins, its
    /// connections and its rate limit, and one that cannot be read stays as it was.
    fn read_connectors(&self, old: &[Arc<dyn Backend>], maker: &Backends) -> Vec<Arc<dyn Backend>> {
        let settings = match self.context.profile.settings() {
            Ok(settings) => settings,
            Err(error) => {
                ui::warn(format_args!("the server keeps its connectors: {error}"));
                return old.to_vec();
            }
        };
        let mut names: Vec<_> = match self.targets {
            [] => settings.connectors.keys().collect(),
            targets => targets.iter().collect(),
        };
        let is_alone = names.len() == 1;
        names.retain(|name| !is_source(name) && settings.connectors.contains_key(*name));

        // A source was compiled when the server started, and is not read again.
        let mut connectors = old.to_vec();
        connectors.retain(|backend| {
            let connector = backend.connector();
            !connector.mount.installed || settings.connectors.contains_key(connector.name())
        });
        for name in names {
            let new = match self
                .flags
                .connector(self.context, &settings, name, is_alone)
            {
                Ok(new) => new,
                Err(error) => {
                    ui::warn(format_args!("`{name}` is not reloaded. {error:#}"));
                    continue;
                }
            };
            match connectors
                .iter_mut()
                .find(|served| served.connector().name() == name)
            {
                Some(served) if is_mounted_alike(served.connector(), &new) => {}
                Some(served) => *served = maker.backend(new),
                None => connectors.push(maker.backend(new)),
            }
        }
        connectors
    }
}

/// The settings name the bundle's file, and that is named after its contents.
fn is_mounted_alike(one: &Connector, other: &Connector) -> bool {
    one.mount.settings == other.mount.settings && one.mount.preference == other.mount.preference
}

fn are_same(some: &[Arc<dyn Backend>], others: &[Arc<dyn Backend>]) -> bool {
    let mut pairs = some.iter().zip(others);
    some.len() == others.len() && pairs.all(|(one, other)| Arc::ptr_eq(one, other))
}
