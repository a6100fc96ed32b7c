//! Finding tools by phrasings, and reading their signatures.

use super::searching;
use crate::support::*;

#[test]
fn the_results_of_several_phrasings_take_turns() {
    let machine = Machine::new();
    let mut server = searching(&machine, &shop(), "");
    let search = json!({"queries": ["cancel an order", "查询发货单"], "limit": 2});
    let found = server.ask("search_tools", search)["tools"].take();
    assert_eq!(found[0]["name"], "cancel_order");
    assert_eq!(found[1]["name"], "get_shipment");
}

#[test]
fn the_guide_is_searched_and_an_empty_result_names_the_tags() {
    let machine = Machine::new();
    let mut api = shop();
    api["info"]["description"] = "# Amounts\nEvery amount is in cents.".into();
    let mut server = searching(&machine, &api, "");
    let found = server.ask("search_tools", json!({"query": "amounts in cents"}));
    assert_eq!(found["guide"][0]["text"], "Every amount is in cents.");
    let nothing = server.ask("search_tools", json!({"query": "zebra"}));
    assert_eq!(nothing["tools"], json!([]));
    assert_eq!(nothing["tags"], json!(["orders", "shipments"]));
}

#[test]
fn signatures_come_several_to_a_call() {
    let machine = Machine::new();
    let mut server = searching(&machine, &shop(), "");
    let names = json!({"names": ["get_order", "cancel_order"]});
    let signatures = server.ask("describe_tool", names);
    insta::assert_snapshot!(signatures.as_str().unwrap());
}

#[test]
fn a_few_wide_tools_are_searched_and_the_list_stays_small() {
    let mut fields = json!({});
    for index in 0..150 {
        fields[format!("field{index}")] =
            json!({"type": "string", "description": "Words. ".repeat(10)});
    }
    let mut paths = json!({});
    for index in 0..20 {
        let form = body("application/json", object(fields.clone()));
        paths[format!("/records{index}")] = json!({"post": {"requestBody": form}});
    }
    let machine = Machine::new();
    let mut server = machine.serve(&[machine.connector(&spec(paths), "")]);
    let tools = server.tools();
    assert_eq!(tools[0]["name"], "search_tools");
    assert!(json!(tools).to_string().len() < 6500);
}
