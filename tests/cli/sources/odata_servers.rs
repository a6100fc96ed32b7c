//! What OData servers, and SAP's above all, expect beyond what their metadata says.

use crate::support::*;

/// Installs a service with one set, `Items`, from its metadata's URL with `query`.
fn service(version: &str, query: &str, reply: Value) -> Machine {
    let metadata = format!(
        r#"<Edmx Version="{version}"><DataServices><Schema Namespace="Shop">
          <EntityType Name="Item">
            <Key><PropertyRef Name="Id"/></Key>
            <Property Name="Id" Type="Edm.Int32"/>
            <Property Name="Price" Type="Edm.Decimal"/>
            <Property Name="Due" Type="Edm.DateTime"/>
          </EntityType>
          <EntityContainer Name="C"><EntitySet Name="Items" EntityType="Shop.Item"/></EntityContainer>
        </Schema></DataServices></Edmx>"#
    );
    let machine = Machine::with(Api::start(move |request| match request.index {
        0 => Reply::bytes("application/xml", metadata.clone()),
        _ => Reply::json(reply.clone()),
    }));
    let url = format!("{}/svc/$metadata{query}", machine.api.url);
    machine
        .run(&["connector", "add", "api", "--spec", &url])
        .ok();
    machine
}

#[test]
fn version_2_takes_iso_dates_and_numbers_and_keeps_its_client() {
    let machine = service("1.0", "?sap-client=200", json!({"d": {}}));
    let given = json!({"Id": 1, "Price": 10.5, "Due": "2017-04-13"});
    machine.call("api", "update_items", given).ok();
    let request = machine.api.last();
    assert_eq!(request.target, "/svc/Items(1)?sap-client=200");
    assert_eq!(
        request.json(),
        json!({"Price": "10.5", "Due": "/Date(1492041600000)/"})
    );
}

#[test]
fn an_update_in_version_4_cannot_become_an_insert() {
    let machine = service("4.0", "", json!({}));
    machine
        .call("api", "update_items", json!({"Id": 1, "Price": 2}))
        .ok();
    assert_eq!(machine.api.last().header("if-match"), "*");
    machine
        .call(
            "api",
            "update_items",
            json!({"Id": 1, "If-Match": "W/\"3\""}),
        )
        .ok();
    assert_eq!(machine.api.last().header("if-match"), "W/\"3\"");
}

#[test]
fn version_4_01_pages_without_the_odata_prefix() {
    let page = json!({"@count": 3, "value": [{"Id": 1}], "@nextLink": "Items?$skiptoken=1"});
    let machine = service("4.01", "", page);
    let listed = machine.call("api", "list_items", json!({})).ok().json();
    assert_eq!(listed["total"], 3);
    assert!(listed["next_cursor"].is_string(), "{listed}");
}
