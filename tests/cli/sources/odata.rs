use super::add;
use crate::support::*;

const V2: &str = include_str!("../../../compiler/tests/sources/sales-v2.xml");
const V4: &str = include_str!("../../../compiler/tests/sources/sales-v4.xml");
const GUID: &str = "01234567-89ab-cdef-0123-456789abcdef";

fn service(metadata: &str, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Machine {
    let machine = Machine::with(Api::start(answer));
    add(
        &machine,
        metadata,
        &format!("{}/odata/", machine.api.url),
        "",
    );
    machine
}

#[test]
fn keys_and_parameters_are_written_as_literals() {
    let machine = service(V2, |_| Reply::json(json!({"d": {"No": "1"}})));
    assert_eq!(
        machine
            .call("api", "get_orders", json!({"No": "O'Neil/1"}))
            .json(),
        json!({"No": "1"})
    );
    machine.call(
        "api",
        "get_lines",
        json!({"Id": GUID, "Day": "2030-01-31T00:00:00", "Row": "9007199254740993", "Plant": ""}),
    )
    .ok();
    assert_eq!(
        machine.api.targets(),
        [
            "/odata/Orders('O%27%27Neil%2F1')".to_owned(),
            format!(
                "/odata/Lines(Id=guid'{GUID}',Day=datetime'2030-01-31T00%3A00%3A00',Row=9007199254740993L,Plant='')"
            ),
        ]
    );
    machine
        .call("api", "release", json!({"No": "a'&b", "Limit": 2.5}))
        .ok();
    assert_eq!(
        (&*machine.api.last().method, machine.api.last().query()),
        ("POST", json!({"No": "'a''&b'", "Limit": "2.5M"}))
    );
}

#[test]
fn a_bare_key_cannot_go_on_past_itself() {
    let machine = service(V4, |_| Reply::empty(204));
    machine
        .call(
            "api",
            "get_orders",
            json!({"Id": format!("{GUID})/Lines(1")}),
        )
        .error("VALIDATION_ERROR");
    assert!(machine.api.requests().is_empty());
}

#[test]
fn a_function_defines_every_alias() {
    let machine = service(V4, |_| Reply::json(json!({"value": []})));
    machine
        .call("api", "find", json!({"State": "Open", "Ids": [1, 2]}))
        .ok();
    let path = "/odata/Find(State=Acme.Sales.State'Open',Text=@Text,Ids=@Ids)";
    assert_eq!(
        machine.api.only().target,
        format!("{path}?@Ids=%5B1%2C2%5D&@Text=null")
    );
}

#[test]
fn an_update_carries_its_etag_and_only_what_changes() {
    let machine = service(V4, |request| {
        Reply::empty(if request.header("if-match") == "W/\"2\"" {
            204
        } else {
            412
        })
    });
    machine
        .call(
            "api",
            "update_orders",
            json!({"Id": GUID, "If-Match": "W/\"1\"", "State": null}),
        )
        .error("CONFLICT");
    machine
        .call(
            "api",
            "update_orders",
            json!({"Id": GUID, "If-Match": "W/\"2\"", "State": null}),
        )
        .ok();
    let sent = machine.api.last();
    assert_eq!(
        (&*sent.method, sent.path(), sent.json()),
        (
            "PATCH",
            &*format!("/odata/Orders({GUID})"),
            json!({"State": null})
        )
    );
}

#[test]
fn lists_follow_next_links_in_both_versions() {
    let pages = [
        (
            V2,
            json!({"d": {"results": [1], "__count": "2", "__next": "Orders?$skiptoken=1"}}),
            json!({"d": [2]}),
        ),
        (
            V4,
            json!({"value": [1], "@odata.count": 2, "@odata.nextLink": "Orders?$skiptoken=1"}),
            json!({"value": [2]}),
        ),
    ];
    for (metadata, first, last) in pages {
        let machine = service(metadata, move |request| {
            Reply::json(if request.index == 0 { &first } else { &last }.clone())
        });
        let page = machine
            .call(
                "api",
                "list_orders",
                json!({"filter": "No eq '1+1'", "select": "No"}),
            )
            .json();
        assert_eq!((&page["items"], &page["total"]), (&json!([1]), &json!(2)));
        let page = machine
            .call("api", "list_orders", json!({"cursor": page["next_cursor"]}))
            .json();
        assert_eq!(
            page,
            json!({"items": [2], "total": null, "next_cursor": null})
        );
        let filtered = "/odata/Orders?$filter=No%20eq%20%271%2B1%27&$select=No";
        assert_eq!(
            machine.api.targets(),
            [filtered, "/odata/Orders?$skiptoken=1"]
        );
    }
}

#[test]
fn sap_gets_its_csrf_token_and_a_new_one_when_it_expires() {
    let machine = Machine::with(Api::start(|request| {
        match (request.path(), request.header("x-csrf-token")) {
            ("/sap/$metadata", _) => Reply::bytes("application/xml", V2),
            ("/sap/", "Fetch") => Reply::empty(200)
                .header("x-csrf-token", &format!("csrf-{}", request.index))
                .header("Set-Cookie", "SAP_SESSIONID=abc; Path=/"),
            (_, "csrf-1") => Reply::empty(403).header("x-csrf-token", "Required"),
            _ => Reply::json(json!({"d": {"No": "7"}})).status(201),
        }
    }));
    let machine = machine
        .env("TENON_SECRET_API_USERNAME", "ann")
        .env("TENON_SECRET_API_PASSWORD", "sesame");
    machine
        .run(&[
            "connector",
            "add",
            "api",
            "--spec",
            &format!("{}/sap/$metadata", machine.api.url),
        ])
        .ok();
    assert_eq!(
        machine
            .call("api", "create_orders", json!({"Total": "1.50"}))
            .json(),
        json!({"No": "7"})
    );
    let sent = machine.api.last();
    assert_eq!(
        (sent.header("x-csrf-token"), sent.header("cookie")),
        ("csrf-3", "SAP_SESSIONID=abc")
    );
    assert_eq!(
        (sent.header("authorization"), sent.json()),
        ("Basic YW5uOnNlc2FtZQ==", json!({"Total": "1.50"}))
    );
}

#[test]
fn a_key_that_a_subtype_repeats_counts_once() {
    let order = r#"<EntityType Name="Order" BaseType="s.Record">"#;
    let metadata = V4.replace(
        order,
        &format!(r#"{order}<Key><PropertyRef Name="Id"/></Key>"#),
    );
    let machine = service(&metadata, |_| Reply::json(json!({"Id": GUID})));
    machine.call("api", "get_orders", json!({"Id": GUID})).ok();
    assert_eq!(machine.api.targets(), [format!("/odata/Orders({GUID})")]);
}
