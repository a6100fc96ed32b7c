//! The rules' meaning, one case at a time.

use serde_json::{Value, json};
use tenon_bundle::Entry;

use super::{Decision, Policy};
use crate::PolicyFault;

fn tool(name: &str, effect: &str, more: Value) -> Entry {
    let mut entry = json!({"name": name, "operation": "", "summary": "", "effect": effect});
    for (key, value) in more.as_object().unwrap() {
        entry[key] = value.clone();
    }
    serde_json::from_value(entry).unwrap()
}

fn policy(rules: &str) -> Result<Policy, PolicyFault> {
    Policy::parse(format!("roles:\n  r: {rules}"))
}

fn decide(rules: &str, tool: &Entry) -> Decision {
    let role = policy(rules).unwrap().role("r").unwrap();
    role.judge("erp", tool).decision
}

#[test]
fn the_strongest_rule_wins_and_the_rest_is_denied() {
    let cancel = tool("cancel_order", "write", json!({}));
    for (rules, expected) in [
        ("{}", Decision::Deny),
        ("{allow: 'crm:*'}", Decision::Deny),
        ("{allow: 'ERP:Cancel_*'}", Decision::Allow),
        ("{allow: '*', approve: 'cancel_*'}", Decision::Approve),
        ("{approve: '*', deny: 'e*:cancel_order'}", Decision::Deny),
    ] {
        assert_eq!(decide(rules, &cancel), expected, "{rules}");
    }
}

#[test]
fn restricting_writes_covers_deletions_but_allowing_them_does_not() {
    let delete = tool("delete_order", "destructive", json!({}));
    for (rules, expected) in [
        ("{allow: 'effect=write'}", Decision::Deny),
        ("{allow: 'effect=destructive'}", Decision::Allow),
        ("{allow: '*', approve: 'effect=write'}", Decision::Approve),
        ("{allow: '*', deny: 'erp: Effect = Write'}", Decision::Deny),
    ] {
        assert_eq!(decide(rules, &delete), expected, "{rules}");
    }
}

#[test]
fn each_step_needs_a_rule_under_any_of_its_names() {
    let steps = json!({"steps": [{"names": ["post_refund", "pay_back"], "effect": "write"}]});
    let refund = tool("refund", "write", steps);
    for (rules, expected) in [
        ("{allow: refund}", Decision::Deny),
        ("{allow: [refund, pay_back]}", Decision::Allow),
        ("{allow: '*', approve: post_refund}", Decision::Approve),
    ] {
        assert_eq!(decide(rules, &refund), expected, "{rules}");
    }
}

#[test]
fn a_raw_tool_shares_its_twins_restrictions_but_not_its_permission() {
    let mut raw = tool("post_refund", "write", json!({}));
    raw.mapped_as.push("pay_back".to_owned());
    for (rules, expected) in [
        ("{allow: '*', deny: pay_back}", Decision::Deny),
        ("{allow: '*', approve: pay_back}", Decision::Approve),
        ("{allow: pay_back}", Decision::Deny),
        ("{approve: pay_back}", Decision::Deny),
        ("{allow: post_refund}", Decision::Allow),
    ] {
        assert_eq!(decide(rules, &raw), expected, "{rules}");
    }
}

#[test]
fn a_rule_that_cannot_be_read_is_an_error_at_its_place() {
    for rule in ["erp:", "a:b:c", "effect=wirte", "tag=read"] {
        let fault = policy(&format!("{{deny: ['{rule}']}}"))
            .err()
            .unwrap()
            .to_string();
        assert!(fault.starts_with(":2:") && fault.contains(rule), "{fault}");
    }
}

#[test]
fn a_redacted_field_may_have_a_colon_in_its_name() {
    let policy = policy("{redact: ['erp:cbc:Phone', 'crm:name']}").unwrap();
    let globs = policy.role("r").unwrap().redactions("erp");
    assert_eq!(globs.len(), 1);
    assert!(globs[0].matches("cbc:phone"));
}

#[test]
fn a_file_that_sets_nothing_is_refused() {
    for (text, expected) in [
        ("", true),
        ("# to do\nversion: 1\nroles: {}", true),
        ("audit: {arguments: true}", false),
        ("bulk_limit: 100", false),
        ("roles: {r: {}}", false),
    ] {
        let is_blank = matches!(Policy::parse(text.to_owned()), Err(PolicyFault::Blank));
        assert_eq!(is_blank, expected, "{text}");
    }
}
