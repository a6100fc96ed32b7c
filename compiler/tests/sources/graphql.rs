use apollo_compiler::{ExecutableDocument, Schema, introspection, request::coerce_variable_values};
use serde_json::{Value, json};
use tenon_bundle::{Effect, Request};
use tenon_compiler::{Code, LoadError, Loaded, Loader, Origin};
use url::Url;

use crate::{Built, Tool, build, build_from};

pub const SHOP: &str = include_str!("shop.graphql");

fn shop() -> Built {
    build(&[("shop.graphql", SHOP)])
}

fn with_tools(tools: &str) -> Built {
    build(&[
        (
            "connector.yaml",
            &format!("spec: shop.graphql\ntools:\n{tools}"),
        ),
        ("shop.graphql", SHOP),
    ])
}

fn document(tool: &Tool) -> &str {
    let Request::Graphql(request) = &tool.plan.steps().next().unwrap().request else {
        panic!("not GraphQL")
    };
    &request.document
}

#[test]
fn each_root_field_is_a_tool_or_a_skip() {
    let built = shop();
    let effects =
        ["order", "create_order", "delete_order"].map(|name| built.tool(name).entry.effect);
    assert_eq!(effects, Effect::ALL);
    assert_eq!((built.report.operations, built.report.tools), (8, 7));
    assert_eq!(
        built.report.skipped[0].operation,
        "subscription.orderChanged"
    );
    assert_eq!(built.tool("order").description, "One order by its id.");
}

#[test]
fn every_generated_document_is_valid() {
    let (built, schema) = (shop(), Schema::parse_and_validate(SHOP, "").unwrap());
    for entry in built.entries() {
        let validated =
            ExecutableDocument::parse_and_validate(&schema, document(&built.tool(&entry.name)), "");
        assert_eq!(
            validated.err().map(|faulty| faulty.errors.to_string()),
            None
        );
    }
}

#[test]
fn a_record_comes_whole_and_its_neighbours_by_name() {
    assert_eq!(
        document(&shop().tool("order")),
        "query order($id: ID!) { order(id: $id) { id code placed total { gross { amount currency } } \
         customer { id code name } lines { id quantity order { id code } } } }"
    );
}

#[test]
fn a_payload_brings_its_errors_and_not_the_query_root() {
    let tool = shop().tool("create_order");
    assert!(document(&tool).contains("{ errors { message field } order { id code placed"));
    assert!(!document(&tool).contains("query"));
}

#[test]
fn union_members_whose_fields_clash_get_aliases() {
    assert!(
        document(&shop().tool("search")).contains("... on Customer { id code_Customer: code name")
    );
}

#[test]
fn a_connection_pages_forwards() {
    let tool = shop().tool("orders");
    assert_eq!(
        tool.arguments(),
        ["cursor", "first", "where", "sort", "fields"]
    );
    assert!(
        document(&tool)
            .contains("$first: Int = 20, $after: String, $where: OrderFilter, $sort: Sort)")
    );
    assert_eq!(tool.schema.get("required"), None);
    assert_eq!(
        tool.plan.paging().unwrap().items.to_string(),
        "edges[].node"
    );
}

#[test]
fn a_connector_that_maps_the_cursor_takes_paging_over() {
    let tool = with_tools("  raw: {operation: query.orders, input_mapping: {from: body.after}}")
        .tool("raw");
    assert!(tool.plan.paging().is_none());
    assert_eq!(
        tool.arguments(),
        ["from", "first", "where", "sort", "fields"]
    );
}

#[test]
fn a_recursive_input_is_cut() {
    let filter = &shop().tool("orders").schema["properties"]["where"];
    assert!(
        filter["properties"]["and"]["items"]["description"]
            .as_str()
            .unwrap()
            .contains("[cut:")
    );
}

#[test]
fn a_custom_scalar_takes_anything_and_says_what_it_is() {
    let due = &shop().tool("create_order").schema["properties"]["input"]["properties"]["due"];
    assert_eq!(
        *due,
        json!({"description": "Type: DateTime. An instant in RFC 3339."})
    );
}

#[test]
fn a_written_document_gives_the_inputs_and_the_result() {
    let built = with_tools(
        "  buyer:
    document: 'query($id: ID!) { order(id: $id) { who: customer { ...C } } } fragment C on Customer { email }'
    output_mapping: {email: order.who.email, name: order.who.name}",
    );
    let tool = built.tool("buyer");
    assert_eq!(
        tool.schema["properties"],
        json!({"id": {"type": ["string", "integer"], "description": "The order's id."}})
    );
    assert_eq!((tool.entry.effect, built.report.tools), (Effect::Read, 1));
    assert!(
        built
            .finding(Code::UnknownOutputField)
            .message
            .contains("`name`")
    );
}

#[test]
fn a_written_document_has_its_strongest_fields_effect() {
    let built = with_tools("  tidy: {document: 'mutation { harmless: deleteOrder(id: 1) }'}");
    assert_eq!(built.tool("tidy").entry.effect, Effect::Destructive);
}

#[test]
fn a_written_document_must_fit_the_schema() {
    let built =
        with_tools("  bad:\n    document: |\n      { version\n        order(id: 1) { colour } }");
    assert_eq!(built.failure(Code::InvalidDocument), ("connector.yaml", 4));
    let message = &built.finding(Code::InvalidDocument).message;
    assert!(
        message.contains("line 2") && message.contains("colour"),
        "{message}"
    );
    for document in [
        "subscription { orderChanged { id } }",
        "query a { version } query b { version }",
    ] {
        with_tools(&format!("  bad: {{document: '{document}'}}")).failure(Code::InvalidDocument);
    }
    with_tools("  bad: {document: '{ version }', operation: query.version}")
        .failure(Code::InvalidValue);
}

#[test]
fn a_syntax_error_has_its_line() {
    let built = build(&[("a.graphql", "type Query {\n  a: Int\n  b Int\n}")]);
    assert_eq!(built.failure(Code::Syntax), ("a.graphql", 3));
    let deep = format!("type Query {{ a: {}Int }}", "[".repeat(100_000));
    assert_eq!(
        build(&[("a.graphql", &deep)]).failure(Code::Syntax),
        ("a.graphql", 1)
    );
}

#[test]
fn an_undefined_type_costs_only_its_fields() {
    let built = build(&[(
        "a.gql",
        "type Query { a: A @auth\n b: Gone }\ntype A { id: ID lost: Lost }",
    )]);
    assert_eq!(document(&built.tool("a")), "query a { a { id } }");
    assert_eq!(built.report.skipped[0].operation, "query.b");
    assert_eq!(built.finding(Code::UnknownType).line, Some(2));
}

#[test]
fn a_placeholder_field_still_gets_a_name() {
    assert_eq!(
        build(&[("a.gql", "type Query { _: Int }")]).entries()[0]
            .name
            .len(),
        "_digest".len()
    );
}

/// Answers introspection at one endpoint.
struct Server(&'static str);

impl Loader for Server {
    fn fetch(&self, _: &Url) -> Result<Loaded, LoadError> {
        Err(LoadError::Status(405))
    }

    fn built_in(&self, _: &str) -> Option<Vec<u8>> {
        None
    }

    fn post(&self, url: &Url, body: &Value) -> Result<Vec<u8>, LoadError> {
        if url.as_str() != self.0 {
            return Ok(json!({"errors": [{"message": "introspection is off"}]})
                .to_string()
                .into());
        }
        let schema = Schema::parse_and_validate(SHOP, "").unwrap();
        let query =
            ExecutableDocument::parse_and_validate(&schema, body["query"].as_str().unwrap(), "")
                .unwrap();
        let operation = query.operations.get(None).unwrap();
        let variables = coerce_variable_values(&schema, operation, &Default::default()).unwrap();
        let answer = introspection::partial_execute(
            &schema,
            &schema.implementers_map(),
            &query,
            operation,
            &variables,
        );
        Ok(serde_json::to_vec(&answer.unwrap()).unwrap())
    }
}

#[test]
fn introspection_gives_the_same_tools_as_sdl() {
    let from_sdl = shop();
    for (source, endpoint) in [
        ("https://shop.test/graphql/", "https://shop.test/graphql/"),
        ("graphql+https://shop.test/api", "https://shop.test/api"),
    ] {
        let built = build_from(&Origin::parse(source), &Server(endpoint));
        assert_eq!(built.entries(), from_sdl.entries());
        assert_eq!(
            built.bundle().manifest.base_url.as_ref().unwrap().as_str(),
            endpoint
        );
        for entry in built.entries() {
            let (tool, twin) = (built.tool(&entry.name), from_sdl.tool(&entry.name));
            assert_eq!(
                (document(&tool), &tool.schema),
                (document(&twin), &twin.schema)
            );
        }
    }
}

#[test]
fn a_refused_introspection_gives_the_servers_reason() {
    let built = build_from(&Origin::parse("https://other.test/graphql"), &Server(""));
    assert!(
        built
            .finding(Code::NotASpec)
            .message
            .contains("introspection is off")
    );
}
