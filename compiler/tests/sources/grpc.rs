use prost_reflect::{DescriptorPool, prost::Message};
use serde_json::json;
use tenon_bundle::Effect;
use tenon_compiler::{Code, LoadError, Loaded, Loader, Origin, Reflection};
use url::Url;

use crate::{Built, build, build_from};

pub const SHOP: &str = include_str!("shop.proto");

const ITEM: &str = "syntax = 'proto3';\npackage acme;\nmessage Item { string sku = 1; }";

fn shop() -> Built {
    build(&[("shop.proto", SHOP)])
}

/// A service whose third line is `lines`.
fn service(lines: &str) -> String {
    format!(
        "syntax = 'proto3';\npackage acme;\n{lines}\nservice Stock {{ rpc Put(Item) returns (Item); }}"
    )
}

#[test]
fn each_method_is_a_tool_or_a_skip() {
    let built = shop();
    assert_eq!((built.report.operations, built.report.tools), (5, 4));
    assert_eq!(
        built.report.skipped[0].operation,
        "shop.v1.OrderService/Upload"
    );
    assert_eq!(built.finding(Code::StreamingOperation).line, Some(18));
    let tool = built.tool("order_get_order");
    assert_eq!(
        (tool.entry.operation.as_str(), &*tool.description),
        ("shop.v1.OrderService/GetOrder", "Gets one order.")
    );
}

#[test]
fn only_an_option_makes_a_method_a_read() {
    let effects: Vec<_> = shop().entries().iter().map(|entry| entry.effect).collect();
    assert_eq!(
        effects,
        [
            Effect::Read,
            Effect::Read,
            Effect::Write,
            Effect::Destructive
        ]
    );
}

#[test]
fn arguments_follow_the_json_mapping() {
    let built = shop();
    let id = built.tool("order_get_order").schema;
    assert_eq!(
        id["properties"],
        json!({"orderId": {"type": ["integer", "string"], "description": "Its number."}})
    );
    assert_eq!(id["required"], json!(["orderId"]));
    let tool = built.tool("order_get_or_create_order");
    assert_eq!(
        tool.arguments(),
        ["state", "counts", "parts", "dueAt", "card", "voucher"]
    );
    let fields = &tool.schema["properties"];
    assert_eq!(
        fields["state"]["enum"],
        json!(["STATE_UNSPECIFIED", "OPEN"])
    );
    assert_eq!(
        fields["counts"]["additionalProperties"],
        json!({"type": "integer"})
    );
    assert_eq!(
        fields["voucher"]["description"],
        "Set only one of: card, voucher. Base64."
    );
    assert!(fields["parts"].to_string().contains("[cut: repeats"));
    assert!(built.tool("order_watch_orders").arguments().is_empty());
}

#[test]
fn the_bundle_holds_the_descriptors() {
    let built = shop();
    built.bundle().verify().unwrap();
    let pool = DescriptorPool::decode(built.bundle().descriptors().unwrap().as_slice()).unwrap();
    assert!(pool.get_service_by_name("shop.v1.OrderService").is_some());
}

#[test]
fn imports_are_found_from_any_parent() {
    for import in [
        "acme/types/item.proto",
        "types/item.proto",
        "example.test/repo/types/item.proto",
    ] {
        let main = service(&format!("import '{import}';"));
        let built = build(&[
            ("acme/stock/v1/stock.proto", &main),
            ("acme/types/item.proto", ITEM),
        ]);
        assert_eq!(built.tool("stock_put").arguments(), ["sku"], "{import}");
    }
}

#[test]
fn a_file_under_two_names_and_in_a_cycle_is_read_once() {
    let built = build(&[
        (
            "acme/stock.proto",
            &service("import 'a.proto'; import 'acme/a.proto';"),
        ),
        ("acme/a.proto", "import public 'b.proto';"),
        (
            "acme/b.proto",
            "import public 'a.proto'; import public 'item.proto';",
        ),
        ("acme/item.proto", ITEM),
    ]);
    assert_eq!(built.operations(), ["acme.Stock/Put"]);
}

#[test]
fn a_missing_import_is_named_with_its_line() {
    for lines in [
        "import 'gone.proto';",
        "import 'gone.proto'; message Item {}",
        "import 'gone.proto'; option (x) = 1;",
    ] {
        let built = build(&[("stock.proto", &service(lines))]);
        assert_eq!(built.failure(Code::MissingImport), ("stock.proto", 3));
        assert!(
            built
                .finding(Code::MissingImport)
                .message
                .contains("gone.proto")
        );
    }
}

#[test]
fn an_import_of_options_alone_may_be_missing() {
    let built = build(&[(
        "stock.proto",
        &service("import 'lint.proto'; message Item { int32 n = 1 [(lint.min) = 1]; }"),
    )]);
    assert_eq!(built.tool("stock_put").arguments(), ["n"]);
    assert!(
        built
            .finding(Code::MissingOptionImport)
            .message
            .contains("lint.proto")
    );
}

#[test]
fn an_import_reads_nothing_but_proto_files() {
    let built = build(&[
        ("api/stock.proto", &service("import 'notes.txt';")),
        ("notes.txt", ITEM),
    ]);
    assert_eq!(built.failure(Code::MissingImport), ("stock.proto", 3));
}

#[test]
fn errors_name_the_file_that_has_them() {
    let main = service("import 'item.proto';");
    for broken in [
        "message Item { string sku 1; }",
        "message Item { Colour colour = 1; }",
    ] {
        let item = format!("syntax = 'proto3';\npackage acme;\n\n{broken}");
        assert_eq!(
            build(&[("stock.proto", &main), ("item.proto", &item)]).failure(Code::Syntax),
            ("item.proto", 4)
        );
    }
}

#[test]
fn a_false_map_entry_is_refused() {
    let built = build(&[(
        "stock.proto",
        &service("message Item { option map_entry = true; double key = 1; }"),
    )]);
    assert!(built.bundle.is_none() && built.finding(Code::Syntax).message.contains("acme.Item"));
}

/// Reflects the shop's files, and serves only its one service.
struct Server;

impl Loader for Server {
    fn fetch(&self, _: &Url) -> Result<Loaded, LoadError> {
        Err(LoadError::Status(415))
    }

    fn built_in(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn reflect(&self, server: &Url) -> Result<Reflection, LoadError> {
        assert_eq!(server.as_str(), "https://shop.test:7233/");
        let unserved = format!("{SHOP}\nservice Unserved {{ rpc Get(OrderId) returns (Order); }}");
        let descriptors = build(&[("shop.proto", &unserved)])
            .bundle()
            .descriptors()
            .unwrap();
        let pool = DescriptorPool::decode(descriptors.as_slice()).unwrap();
        let files = pool
            .file_descriptor_protos()
            .map(Message::encode_to_vec)
            .collect();
        Ok(Reflection {
            services: vec!["shop.v1.OrderService".to_owned()],
            files,
        })
    }
}

#[test]
fn reflection_gives_the_served_methods() {
    let built = build_from(&Origin::parse("grpcs://shop.test:7233"), &Server);
    assert_eq!(built.operations(), shop().operations());
    assert_eq!(
        built.bundle().manifest.base_url.as_ref().unwrap().as_str(),
        "https://shop.test:7233"
    );
}
