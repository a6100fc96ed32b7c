//! What every store promises, tried on each.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use tenon_bundle::text::sha256_hex;
use tenon_engine::store::{FileStore, Keep, LockedPlan, PlanStore, Store};
use tenon_profiles::{
    KeyStore, Login, Policy, Profile, SealedSummary,
    audit::{Record, snapshot_names},
    random_id,
};

use super::Postgres;

#[tokio::test]
async fn files_keep_the_contract() {
    let home = tempfile::tempdir().unwrap();
    let profile = Profile {
        name: "default".to_owned(),
        folder: home.path().join("default"),
    };
    keeps_the_contract(&FileStore::new(&profile, &Policy::default())).await;
}

#[tokio::test]
#[ignore = "needs TENON_STORE and TENON_KEY; tests/interop/test_store.py runs it"]
async fn postgres_keeps_the_contract() {
    let url = std::env::var("TENON_STORE").unwrap();
    let profile = Profile {
        name: random_id().unwrap(),
        folder: "unused".into(),
    };
    keeps_the_contract(&Postgres::new(&url, &profile, &Policy::default()).unwrap()).await;
}

async fn keeps_the_contract(store: &dyn Store) {
    store.check().await.unwrap();
    let key = store.prepare_key(Some(KeyStore::File)).await.unwrap();
    assert_eq!(store.key().await.unwrap(), Some(key));

    logins_are_kept_apart_and_removed_together(store).await;
    a_lock_makes_others_wait_and_the_wait_can_be_dropped(store).await;
    items_expire_and_are_taken_once(store).await;
    the_log_is_a_chain_that_names_its_snapshots(store).await;

    approvals_are_listed(store).await;
    plans_expire_and_keep_their_log_in_order(store.plans()).await;
    a_plan_has_one_holder_at_a_time(store.plans()).await;

    log_in(store, "erp", "local", "sso").await;
    store.forget_key().await.unwrap();
    assert_eq!(store.plans().plan_summary("a1").await.unwrap(), None);
    assert_eq!(method_of(store, "erp", "local").await, None);
}

async fn log_in(store: &dyn Store, connector: &str, subject: &str, method: &str) {
    let login = Login {
        method: method.to_owned(),
        ..Login::default()
    };
    let locked = store.lock_login(connector, subject).await.unwrap();
    locked.save(Arc::new(login)).await.unwrap();
}

async fn method_of(store: &dyn Store, connector: &str, subject: &str) -> Option<String> {
    let login = store.login(connector, subject).await.unwrap();
    let summary = store.login_summary(connector, subject).await.unwrap();
    let method = summary.map(|summary| summary.method);
    assert_eq!(login.map(|login| login.method.clone()), method);
    method
}

async fn logins_are_kept_apart_and_removed_together(store: &dyn Store) {
    log_in(store, "erp", "local", "old").await;
    log_in(store, "erp", "local", "token").await;
    log_in(store, "erp", "user:ann", "sso").await;
    log_in(store, "erp2", "local", "basic").await;
    assert_eq!(method_of(store, "erp", "local").await.unwrap(), "token");
    assert_eq!(method_of(store, "erp", "user:ann").await.unwrap(), "sso");
    assert_eq!(method_of(store, "erp", "user:bob").await, None);

    assert!(store.remove_logins("erp").await.unwrap());
    assert!(!store.remove_logins("erp").await.unwrap());
    assert_eq!(method_of(store, "erp", "local").await, None);
    assert_eq!(method_of(store, "erp", "user:ann").await, None);

    for was_there in [true, false] {
        let locked = store.lock_login("erp2", "local").await.unwrap();
        assert_eq!(locked.remove().await.unwrap(), was_there);
    }
}

async fn a_lock_makes_others_wait_and_the_wait_can_be_dropped(store: &dyn Store) {
    let held = store.lock_login("erp", "local").await.unwrap();
    let second = store.lock_login("erp", "local");
    let waited = tokio::time::timeout(Duration::from_millis(50), second).await;
    assert!(waited.is_err());
    log_in(store, "erp", "user:ann", "sso").await;

    held.save(Arc::default()).await.unwrap();
    let mut next = store.lock_login("erp", "local").await.unwrap();
    assert!(next.current().await.unwrap().is_some());
}

async fn items_expire_and_are_taken_once(store: &dyn Store) {
    let id = "../any text";
    for kind in [Keep::Result, Keep::Approval] {
        store.keep(kind, id, kind.item("ann", "一")).await.unwrap();
        assert!(store.kept(Keep::Link, id).await.unwrap().is_none());
        assert_eq!(store.kept(kind, id).await.unwrap().unwrap().owner, "ann");
        assert_eq!(&*store.take(kind, id).await.unwrap().unwrap().text, "一");
        assert!(store.take(kind, id).await.unwrap().is_none());

        let mut expired = kind.item("ann", "old");
        expired.expires_at = Timestamp::UNIX_EPOCH;
        store.keep(kind, id, expired).await.unwrap();
        assert!(store.kept(kind, id).await.unwrap().is_none());
    }
}

async fn approvals_are_listed(store: &dyn Store) {
    let text = r#"{"id": "7", "question": "May I?", "nonce": "", "binding": "", "granted": false, "record": {}}"#;
    for (kind, text) in [(Keep::Approval, text), (Keep::Link, "/next")] {
        store.keep(kind, "7", kind.item("ann", text)).await.unwrap();
    }
    let approvals = store.approvals().await.unwrap();
    assert_eq!(
        Vec::from_iter(approvals.iter().map(|it| &it.question)),
        ["May I?"]
    );
}

fn summary(text: &str, expires_at: Timestamp) -> SealedSummary {
    let sealed = text.into();
    SealedSummary { expires_at, sealed }
}

/// A database frees a lock only once it notices that its holder has gone.
async fn hold(plans: &dyn PlanStore, id: &str) -> Box<dyn LockedPlan> {
    loop {
        match plans.try_lock_plan(id).await.unwrap() {
            Some(lock) => return lock,
            None => tokio::time::sleep(Duration::from_millis(5)).await,
        }
    }
}

async fn plans_expire_and_keep_their_log_in_order(plans: &dyn PlanStore) {
    let later = Timestamp::now() + Duration::from_hours(1);
    for (id, expires_at) in [("a1", later), ("b2", Timestamp::UNIX_EPOCH)] {
        let added = plans.add_plan(id, "ann", summary("first", expires_at), b"\0\n".to_vec());
        added.await.unwrap();
    }
    assert_eq!(plans.plan_summary("b2").await.unwrap(), None);
    for (length, entry) in [b"\n", b"b", b"a"].into_iter().enumerate() {
        let mut lock = hold(plans, "a1").await;
        lock.append(length, entry.to_vec()).await.unwrap();
        lock.flush().await.unwrap();
        lock.save_summary(summary("newer", later)).await.unwrap();
    }
    let listed = plans.plan_summaries("ann").await.unwrap();
    assert_eq!(listed, [("a1".to_owned(), b"newer".to_vec())]);
    let contents = plans.plan_contents("a1").await.unwrap().unwrap();
    assert_eq!(contents.writes, b"\0\n");
    assert_eq!(contents.log, [b"\n", b"b", b"a"]);
}

async fn a_plan_has_one_holder_at_a_time(plans: &dyn PlanStore) {
    let later = Timestamp::now() + Duration::from_hours(1);
    plans
        .add_plan("c3", "ann", summary("", later), Vec::new())
        .await
        .unwrap();
    let held = hold(plans, "c3").await;
    assert!(plans.try_lock_plan("c3").await.unwrap().is_none());
    drop(hold(plans, "a1").await);
    held.remove().await.unwrap();
    assert_eq!(plans.plan_summary("c3").await.unwrap(), None);
    assert!(plans.plan_contents("c3").await.unwrap().is_none());
}

async fn the_log_is_a_chain_that_names_its_snapshots(store: &dyn Store) {
    let mut record = Record {
        bundle: sha256_hex("{}"),
        ..Record::default()
    };
    let (manifest, _) = snapshot_names(&record.bundle, None);
    store.keep_snapshot(&manifest, "{}").await.unwrap();
    store.keep_snapshot(&manifest, "later").await.unwrap();
    assert_eq!(store.snapshot(&manifest).await.unwrap().unwrap(), "{}");
    for (tool, durable) in [("first", true), ("second", false)] {
        record.tool = tool.to_owned();
        store.record(&mut record, durable).await.unwrap();
    }
    let mut tools = Vec::new();
    store
        .audit_lines(&mut |_, line| tools.push(serde_json::from_str::<Record>(line).unwrap().tool))
        .await
        .unwrap();
    assert_eq!(tools, ["first", "second"]);
    let verified = store.verify_audit().await.unwrap();
    assert_eq!(verified.records, 2);
    assert_eq!(verified.faults, [""; 0]);

    record.policy = Some(sha256_hex("roles: {}"));
    let (_, policy) = snapshot_names(&record.bundle, record.policy.as_deref());
    let policy = policy.unwrap();
    store.keep_snapshot(&policy, "another").await.unwrap();
    store.record(&mut record, true).await.unwrap();
    let faults = store.verify_audit().await.unwrap().faults;
    assert_eq!(faults, [format!("{policy}: this copy was changed")]);
}
