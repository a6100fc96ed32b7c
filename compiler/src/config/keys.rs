//! connector.yaml as it is written. The doc comments here become the editor's help.

use std::num::NonZeroU32;

use indexmap::IndexMap;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use tenon_bundle::{Effect, ErrorCode, Limits, PageStyle, Var};

use super::auth::AuthConfig;
use crate::source::json;

/// Turns an API description into MCP tools.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(title = "Tenon connector")]
pub struct Config {
    /// This file's format. Only 1 exists.
    pub version: Option<u32>,
    /// A short name, for the bundle and for the tools of several connectors.
    pub name: Option<String>,
    /// What the API is for. The model reads it.
    pub description: Option<String>,
    /// The API description or the database: a path from this file's folder, or a URL. Without one, each
    /// `operation` declares itself.
    pub spec: Option<Spec>,
    /// Changes to the spec, applied in order.
    pub overlays: Vec<Overlay>,
    /// Replaces the spec's servers. A template over `vars`.
    pub base_url: Option<String>,
    /// Values that each profile sets with `--set NAME=VALUE`. Not for secrets.
    pub vars: IndexMap<String, Var>,
    /// Set on every request, logins included, and hidden from the model.
    pub fixed: IndexMap<String, Value>,
    /// Login methods by name. The default is what the spec describes.
    pub auth: IndexMap<String, AuthConfig>,
    /// The profile that this connector expects, or a login method for each profile.
    pub auth_profile: Option<AuthProfile>,
    /// Operations to serve besides `tools`: `all`, or globs.
    pub include: Option<Include>,
    /// Operations never to serve as they are.
    pub exclude: Option<Filter>,
    /// Sets the effects of many operations at once.
    pub effects: Effects,
    /// How to read an API that reports failure inside HTTP 200.
    pub response: Option<Response>,
    /// Tools of your own, by name.
    pub tools: IndexMap<String, ToolConfig>,
    /// Codes of warnings to accept anywhere.
    pub allow: Vec<String>,
    /// Where requests may go, such as `GET /orders/*`. The default is anywhere under the servers.
    pub endpoints: Vec<String>,
    /// How hard the API may be called.
    pub limits: Limits,
    /// `loose` for a spec that refuses arguments which its API takes.
    pub validation: Option<Validation>,
    /// Send header names as `X-Api-Key`, for a server that reads no other case.
    pub title_case_headers: bool,
    /// The version of JSON-RPC that `RPC` operations speak: 1, or by default 2.
    #[schemars(range(min = 1, max = 2))]
    pub json_rpc_version: Option<u8>,
    /// A harmless read that `tenon login` and `tenon doctor` make.
    pub check: Option<Check>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged, deny_unknown_fields)]
pub enum Spec {
    Name(String),
    Pinned { url: String, sha256: Option<String> },
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Overlay {
    /// The path or URL of an OpenAPI Overlay document.
    Document(String),
    /// One action of such a document: a `target`, and `update`, `copy` or `remove`.
    Action(
        #[expect(
            dead_code,
            reason = "it is read from the document, which knows its lines"
        )]
        Map<String, Value>,
    ),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum AuthProfile {
    Expected(String),
    Methods(IndexMap<String, String>),
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum Include {
    All(Everything),
    Some(Filter),
}

#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Everything {
    All,
}

/// How closely arguments are held to the spec.
#[derive(Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Validation {
    /// An argument that departs from its schema is refused.
    Strict,
    /// The API is the judge of an argument's value.
    Loose,
}

/// Globs. Tags, operations and paths add up. Methods narrow an `include`, and add to an `exclude`.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Filter {
    /// Globs over tags.
    pub tags: Vec<String>,
    /// An operationId, a tool name, or `GET /path`.
    pub operations: Vec<String>,
    /// Globs over paths.
    pub paths: Vec<String>,
    /// HTTP methods.
    pub methods: Vec<String>,
}

/// Globs over an operationId, a tool name, or `POST /path`. Of several, the strongest holds.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Effects {
    /// Operations that change nothing.
    pub read: Vec<String>,
    /// Operations that add or change data.
    pub write: Vec<String>,
    /// Operations that may lose data.
    pub destructive: Vec<String>,
}

/// JMESPath expressions over the whole reply body.
#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Response {
    /// True when the call succeeded.
    pub ok: Option<String>,
    /// For each error code, when it applies.
    #[schemars(schema_with = "errors_schema")]
    pub errors: IndexMap<ErrorCode, String>,
    /// The API's reason for a failure.
    pub message: Option<String>,
    /// The part of the reply that matters. The default is all of it.
    pub data: Option<String>,
    /// Turn an XML reply into JSON, so that it can be mapped.
    pub xml: Option<bool>,
}

/// The codes as known keys, which schemars does not make of an enum whose variants have comments.
fn errors_schema(generator: &mut SchemaGenerator) -> Schema {
    let codes = ErrorCode::json_schema(generator).to_value();
    let mut properties = Map::new();
    for code in json::items(&codes["oneOf"]) {
        let rule = json!({"type": "string", "description": code["description"]});
        properties.insert(json::text(&code["const"]).into_owned(), rule);
    }
    json_schema!({"type": "object", "properties": properties, "additionalProperties": false})
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct ToolConfig {
    /// `GET /orders/{id}`, an operationId, or `RPC order.read` for JSON-RPC.
    pub operation: Option<String>,
    /// The spec lacks this tool's operations, and they declare themselves.
    pub declared: bool,
    /// The real method, where one endpoint serves them all. `{name}` takes that argument's value.
    pub identity: Option<String>,
    /// A GraphQL query or mutation, in place of `operation`. Its variables are the inputs.
    pub document: Option<String>,
    /// One SQL statement, in place of `operation`. Each `:name` takes the input of that name.
    pub sql: Option<String>,
    /// When a model should use the tool. It replaces the spec's.
    pub description: Option<String>,
    /// What the tool does, where the guess is wrong.
    pub effect: Option<Effect>,
    /// What the model sees, and where it goes.
    pub input_mapping: IndexMap<String, InputMapping>,
    /// Targets with a set value. Templates over `vars`.
    pub fixed: IndexMap<String, Value>,
    /// Targets that the model cannot set.
    pub hide: Vec<String>,
    /// Offer nothing but the inputs named here.
    pub only_mapped: bool,
    /// Extra arguments as JSON Schema, required unless they have a default.
    pub inputs: IndexMap<String, Map<String, Value>>,
    /// Targets computed by JMESPath from `args`, `vars` and `session`.
    pub with: IndexMap<String, String>,
    /// A read that comes before `operation`. If it gives nothing, the call is `RESOURCE_NOT_FOUND`.
    pub must_find: Option<StepConfig>,
    /// Several calls as one tool.
    pub steps: Vec<StepConfig>,
    /// JavaScript, in place of `operation` or `steps`: the body of an async function over `args`.
    pub script: Option<String>,
    /// All that `script` can call, as `api.NAME`: operations, or other tools of this file.
    pub uses: IndexMap<String, String>,
    /// The tool is not served. It is a part of each script that `uses` it.
    pub private: bool,
    /// Each rule here replaces the connector's.
    pub response: Option<Response>,
    /// How a change set reads the record that this tool changes. The default is the GET on its path.
    pub before: Option<BeforeConfig>,
    /// The call by which a change set reverses this tool, such as the delete for a create.
    pub undo: Option<UndoConfig>,
    /// How to walk through the pages of a list.
    pub paginate: Option<Paginate>,
    /// What the model sees, and the JMESPath that it comes from; or one expression.
    #[schemars(extend("type" = ["string", "object"]))]
    pub output_mapping: Value,
    /// Handlebars over the mapped output. The result is then text.
    pub output_template: Option<String>,
    /// Declare an `outputSchema` and send `structuredContent`.
    pub output_schema: bool,
    /// Advice that travels with each result.
    pub guidance: String,
    /// Seconds that one call may take, in place of the usual deadline.
    #[schemars(range(min = 1, max = 86_400))]
    pub timeout: Option<NonZeroU32>,
    /// Replaces the connector's `validation`.
    pub validation: Option<Validation>,
    /// Codes of warnings to accept for this tool.
    pub allow: Vec<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(untagged)]
pub enum InputMapping {
    Target(String),
    Detailed(Box<InputDetails>),
}

#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct InputDetails {
    /// `path.`, `query.`, `header.`, `cookie.` or `body.` and a name.
    pub to: String,
    /// Sent when the model gives no value.
    pub default: Option<Value>,
    /// Replaces the spec's description.
    pub description: Option<String>,
    /// Makes an optional input required.
    pub required: Option<bool>,
    /// Replaces the spec's schema, or declares a target that the spec omits.
    pub schema: Option<Map<String, Value>>,
    /// A path value may hold slashes.
    #[serde(default)]
    pub multi_segment: bool,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct StepConfig {
    /// Later steps read this one's data as `steps.ID`.
    pub id: String,
    /// `GET /orders/{id}`, an operationId, or `RPC order.read` for JSON-RPC.
    pub operation: String,
    /// The spec lacks this operation, and it declares itself.
    #[serde(default)]
    pub declared: bool,
    /// The real method, where one endpoint serves them all. `{name}` takes that argument's value.
    pub identity: Option<String>,
    /// Targets computed by JMESPath from `args`, `vars`, `session` and `steps`.
    #[serde(default)]
    pub with: IndexMap<String, String>,
    /// Targets with a set value. Templates over `vars`.
    #[serde(default)]
    pub fixed: IndexMap<String, Value>,
    /// What the step does, where the guess is wrong.
    pub effect: Option<Effect>,
    /// Replaces the tool's.
    pub response: Option<Response>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct BeforeConfig {
    /// A tool or an operation that reads the record.
    pub tool: String,
    /// Its arguments, as JMESPath over `args`. A required one takes the argument of its name.
    #[serde(default)]
    pub with: IndexMap<String, String>,
    /// JMESPath to the record in its result. The default is all of it.
    pub record: Option<String>,
    /// The argument that holds the new values. Without one, each argument is the field of its name.
    pub values: Option<String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct UndoConfig {
    /// A tool that writes.
    pub tool: String,
    /// Its arguments, as JMESPath over `args` and `result`. A required one takes the argument of its name.
    #[serde(default)]
    pub with: IndexMap<String, String>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Paginate {
    /// What names the next page.
    pub style: PageStyle,
    /// The target that takes the page number, offset or cursor.
    pub param: Option<String>,
    /// The target that holds the page's size, for an API that honours it. A shorter page is then the last.
    pub size: Option<String>,
    /// The first page's number or offset.
    pub start: Option<u64>,
    /// JMESPath to the list. The default is the data itself.
    pub items: Option<String>,
    /// JMESPath to the count of all items.
    pub total: Option<String>,
    /// JMESPath to the next cursor or link. Links default to the `Link` header.
    pub next: Option<String>,
    /// How many pages one call gathers.
    #[schemars(range(min = 1, max = 100))]
    pub max_pages: Option<u32>,
}

#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Check {
    /// A tool that reads.
    pub tool: String,
    /// Its arguments.
    #[serde(default)]
    pub arguments: Map<String, Value>,
}
