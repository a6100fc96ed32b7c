//! Checks each link from the home folder to the client, in the order that a call needs them.

mod connector;
mod drift;
mod handshake;
mod registration;
mod report;

use std::sync::Arc;

use anyhow::Result;
use registration::Registrations;
pub use report::{CheckStatus, ReportLine};
use report::{Diagnosis, Findings};
use tenon_bundle::text::counted;
use tenon_engine::{Cause, store::Store};
use tenon_profiles::{GapKind, Policy, Settings};

use crate::{
    app::{
        policy::{self, Roles},
        run_flags::RunFlags,
        store::StoreFlag,
        targets,
    },
    context::Context,
};

/// What is to be checked.
pub struct Checkup {
    /// One connector, or else all in the profile.
    pub name: Option<String>,
    pub role: Option<String>,
    pub store: StoreFlag,
}

/// What every later check stands on.
struct Foundation {
    settings: Settings,
    policy: Policy,
    store: Arc<dyn Store>,
}

impl Checkup {
    /// Every finding. `watch` sees each as it is made, since some wait on the network.
    pub async fn run(self, context: &Context, watch: fn(&ReportLine)) -> Vec<ReportLine> {
        let mut report = Findings::new(watch);
        let policy = match Policy::load(&context.profile) {
            Ok(policy) => policy,
            Err(error) => {
                let fix = "mend the policy; no tool is served until then";
                report.add("policy", Diagnosis::failed(error.to_string(), fix));
                return report.lines;
            }
        };
        match self.open_home(context, policy) {
            Ok(home) => self.examine(context, &home, &mut report).await,
            Err(error) => {
                let fix = "mend that file or folder, or set TENON_HOME to one that is yours";
                report.add("home", Diagnosis::of_error(&error, fix));
            }
        }
        report.lines
    }

    fn open_home(&self, context: &Context, policy: Policy) -> Result<Foundation> {
        let settings = context.existing_settings()?;
        // Each call writes to the audit log, unless that is in a database.
        if context.profile.exists() && self.store.url().is_none() {
            tempfile::NamedTempFile::new_in(&context.profile.folder)?;
        }
        let store = self.store.open(context, &policy)?;
        Ok(Foundation {
            settings,
            policy,
            store,
        })
    }

    async fn examine(self, context: &Context, home: &Foundation, report: &mut Findings) {
        let folder = context.home.path().display();
        let profile = &context.profile.name;
        let found = Diagnosis::ok(format!("{folder}, profile `{profile}`"));
        report.add("home", found);
        report.add("keyring", key(context, home.store.as_ref()).await);
        if let Some(role) = &self.role
            && let Err(unknown) = home.policy.role(role)
        {
            report.add(
                "policy",
                Diagnosis::failed(unknown.to_string(), "correct --role"),
            );
            return;
        }
        for finding in self.policy_findings(context, home) {
            report.add("policy", finding);
        }

        let names = match self.name {
            Some(name) => Ok(vec![name]),
            None => context.all_installed(&home.settings),
        };
        let names = match names {
            Ok(names) => names,
            Err(error) => {
                report.add("bundle", Diagnosis::of_error(&error, ""));
                return;
            }
        };
        let flags = RunFlags {
            role: self.role,
            store: self.store,
            ..RunFlags::default()
        };
        let registrations = Registrations::find(context);
        for name in &names {
            report.connector = Some(name.clone());
            let declared = registrations.variables(name);
            connector::examine(context, &flags, name, &declared, report).await;
        }
        report.connector = None;
        for finding in registrations.findings(context, &home.settings, &names) {
            report.add("clients", finding);
        }
    }

    /// About every role, since any of them may be in use. Nothing, where no policy was meant.
    fn policy_findings(&self, context: &Context, home: &Foundation) -> Vec<Diagnosis> {
        let policy = &home.policy;
        let mut connectors = Vec::new();
        if !policy.roles.is_empty() {
            connectors = targets::all_readable(context, &home.settings);
        }
        let mut findings = Vec::new();
        if policy.leaves_without_a_role(self.role.as_deref()) {
            findings.push(Diagnosis::warning(
                "the policy has no `default_role`, so a caller who names no role is held to every role",
                "add `default_role: ROLE`; if every caller has a role, check with `--role ROLE`",
            ));
        }
        for gap in policy::gaps(context, policy, Roles::Claimed, &connectors) {
            findings.push(if gap.kind != GapKind::Closed {
                Diagnosis::failed(gap.problem, gap.fix)
            } else {
                Diagnosis::warning(gap.problem, gap.fix)
            });
        }
        if findings.is_empty() && policy.source.is_some() {
            findings.push(Diagnosis::ok(counted(policy.roles.len(), "role")));
        }
        findings
    }
}

async fn key(context: &Context, store: &dyn Store) -> Diagnosis {
    match store.key().await {
        Ok(None) => Diagnosis::ok("no key yet; the first login makes one"),
        Ok(Some(key)) => Diagnosis::ok(format!("the key is from {}", key.label())),
        Err(failure) if failure.cause == Cause::KeyUnavailable => {
            let forget = context.command("logout --forget-key");
            let fix = format!("if the key is lost, run `{forget}`");
            Diagnosis::failed(failure.to_string(), fix)
        }
        Err(failure) => Diagnosis::of_error(&failure.into(), ""),
    }
}
