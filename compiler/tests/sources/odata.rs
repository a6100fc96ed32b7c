use serde_json::json;
use tenon_compiler::Code;

use crate::{Built, build};

pub const V2: &str = include_str!("sales-v2.xml");
const V4: &str = include_str!("sales-v4.xml");

fn service(metadata: &str) -> Built {
    build(&[("sales.edmx", metadata)])
}

#[test]
fn version_2_follows_saps_attributes_and_writes_typed_keys() {
    let expected = [
        "GET /Orders",
        "POST /Orders",
        "GET /Orders('{No}')",
        "PATCH /Orders('{No}')",
        "GET /Lines",
        "GET /Lines(Id=guid'{Id}',Day=datetime'{Day}',Row={Row}L,Plant='{Plant}')",
        "POST /Release",
    ];
    assert_eq!(service(V2).operations(), expected);
}

#[test]
fn version_2_without_sap_merges() {
    let built = service(&V2.replace("www.sap.com/Protocols", "example.test"));
    assert_eq!(
        built.tool("update_orders").entry.operation.as_str(),
        "MERGE /Orders('{No}')"
    );
}

#[test]
fn version_4_follows_annotations_containment_and_bindings() {
    let expected = [
        "GET /Orders",
        "POST /Orders",
        "GET /Orders({Id})",
        "PATCH /Orders({Id})",
        "POST /Orders({Id})/Acme.Sales.Ship",
        "POST /Orders({Id})/Acme.Sales.Note",
        "GET /Orders({Id})/Lines",
        "POST /Orders({Id})/Lines",
        "GET /Orders({Id})/Lines({Lines_Id})",
        "PATCH /Orders({Id})/Lines({Lines_Id})",
        "DELETE /Orders({Id})/Lines({Lines_Id})",
        "POST /Orders({Id})/Lines({Lines_Id})/Acme.Sales.Note",
        "GET /Find(State=Acme.Sales.State'{State}',Text=@Text,Ids=@Ids)",
    ];
    let built = service(V4);
    assert_eq!(built.operations(), expected);
    assert_eq!(built.report.skipped[0].operation, "Acme.Sales.Adopt");
    let options = [
        "cursor", "filter", "orderby", "skip", "count", "search", "select", "expand",
    ];
    assert_eq!(built.tool("list_orders").arguments(), options);
}

#[test]
fn a_body_offers_what_may_be_written() {
    let (v2, v4) = (service(V2), service(V4));
    assert_eq!(
        v2.tool("create_orders").arguments(),
        ["No", "Total", "Kind", "to_Line"]
    );
    assert_eq!(
        v2.tool("update_orders").arguments(),
        ["No", "If-Match", "Total"]
    );
    assert_eq!(
        v4.tool("create_orders").arguments(),
        ["Title", "State", "Parent_odata.bind", "Lines"]
    );
    assert_eq!(
        v4.tool("orders_ship").arguments(),
        ["Id", "If-Match", "Carrier"]
    );
}

#[test]
fn what_the_service_insists_on_is_required() {
    let required = |metadata, tool| service(metadata).tool(tool).schema["required"].clone();
    assert_eq!(required(V2, "update_orders"), json!(["No", "If-Match"]));
    assert_eq!(required(V4, "update_orders"), json!(["Id", "If-Match"]));
    assert_eq!(required(V2, "list_lines"), json!(["filter"]));
    assert_eq!(required(V2, "release"), json!(["No"]));
    assert_eq!(required(V4, "create_orders"), json!(["Title"]));
    assert_eq!(required(V2, "create_orders"), json!(null));
}

#[test]
fn labels_become_descriptions() {
    let tool = service(V2).tool("get_orders");
    assert_eq!(tool.description, "Get an entity in Sales Order (Orders)");
    assert_eq!(
        tool.schema["properties"]["No"]["description"],
        "Document. Number of the order"
    );
    assert_eq!(
        service(V4).tool("create_orders").schema["properties"]["Title"]["description"],
        "Heading"
    );
}

#[test]
fn a_sap_service_knows_its_path_and_its_login() {
    let built = service(V2);
    let manifest = &built.bundle().manifest;
    assert_eq!(
        (manifest.base_url.is_none(), &*manifest.base_path),
        (true, "/sap/opu/odata/sap/SALES")
    );
    assert!(manifest.auth[0].cookies && manifest.auth[0].capture.contains_key("csrf"));
}

#[test]
fn mappings_are_checked_against_each_item() {
    for metadata in [V2, V4] {
        let connector =
            "spec: m.xml\ntools: {orders: {operation: GET /Orders, output_mapping: {a: Colour}}}";
        let built = build(&[("connector.yaml", connector), ("m.xml", metadata)]);
        assert!(
            built
                .finding(Code::UnknownOutputField)
                .message
                .contains("Colour")
        );
    }
}

#[test]
fn a_name_cannot_add_to_a_path() {
    let built = service(&V2.replace(r#"Name="Lines""#, r#"Name="../Admin""#));
    assert!(
        built
            .operations()
            .iter()
            .all(|operation| !operation.contains("Admin"))
    );
    assert_eq!(built.report.skipped.len(), 1);
}

#[test]
fn a_service_that_multiplies_is_refused() {
    let many = |element: &str| {
        (0..300)
            .map(|index| element.replace('#', &index.to_string()))
            .collect::<String>()
    };
    let inside =
        many(r#"<NavigationProperty Name="N#" Type="Collection(s.Line)" ContainsTarget="true"/>"#);
    let sets = many(r#"<EntitySet Name="S#" EntityType="s.Order"/>"#);
    let metadata = V4.replace(
        r#"<NavigationProperty Name="Parent" Type="s.Order"/>"#,
        &inside,
    );
    service(&metadata.replace("<FunctionImport", &format!("{sets}<FunctionImport")))
        .failure(Code::LimitExceeded);
}

#[test]
fn entities_are_never_expanded() {
    let built = service(&V2.replacen("?>\n", "?>\n<!DOCTYPE a [<!ENTITY e 'text'>]>\n", 1));
    assert_eq!(built.failure(Code::Syntax), ("sales.edmx", 2));
}

#[test]
fn bad_xml_has_its_line() {
    assert_eq!(
        service(&V4.replace("</EnumType>", "</Enum>")).failure(Code::Syntax),
        ("sales.edmx", 4)
    );
    let wsdl = service("<definitions/>");
    assert!(wsdl.finding(Code::NotASpec).hint.contains("WSDL"));
}
