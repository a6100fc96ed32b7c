//! Tenon's own tools: a way into a big API, and to the rest of a long result.

mod listing;

pub use listing::Listed;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Definition, Direction, Effect, Entry, ErrorCode, Expr, ShapeId, Shapes, json_schema,
    text::suggest,
};

use crate::{
    Caller, Engine, Failure, Output,
    arguments::Checker,
    gate::{Gate, ToolRequest},
    present::{ReadRequest, Wishes},
    reply::Data,
};

const DEFAULT_HITS: usize = 10;

#[derive(Clone, Copy, PartialEq)]
pub enum Meta {
    SearchTools,
    DescribeTool,
    CallRead,
    CallWrite,
    ReadResult,
}

impl Meta {
    pub const ALL: [Self; 5] = [
        Self::SearchTools,
        Self::DescribeTool,
        Self::CallRead,
        Self::CallWrite,
        Self::ReadResult,
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|meta| meta.name() == name)
    }

    fn name(self) -> &'static str {
        match self {
            Self::SearchTools => "search_tools",
            Self::DescribeTool => "describe_tool",
            Self::CallRead => "call_read",
            Self::CallWrite => "call_write",
            Self::ReadResult => "read_result",
        }
    }

    fn schema(self) -> Value {
        let text = |description: &str| json!({"type": "string", "description": description});
        let (name, select) = (
            text("The tool's name, from search_tools."),
            text("JMESPath that keeps only what you need, such as items[].{id: id, name: name}."),
        );
        let (required, properties) = match self {
            Self::SearchTools => (
                "query",
                json!({"query": text("What you want to do, in a few words."), "limit": {"type": "integer", "minimum": 1, "maximum": 50}}),
            ),
            Self::DescribeTool => (
                "name",
                json!({"name": name, "part": text("Opens a part marked [cut], such as arguments.address or result.lines.")}),
            ),
            Self::CallRead | Self::CallWrite => (
                "name",
                json!({"name": name, "arguments": {"type": "object", "additionalProperties": true}, "select": select, "all_pages": {"type": "boolean"}}),
            ),
            Self::ReadResult => {
                let offset = json!({"type": "integer", "minimum": 0, "description": "Items or characters of the selection to skip."});
                (
                    "handle",
                    json!({"handle": {"type": "string"}, "select": select, "offset": offset, "grep": {"type": "string"}, "limit": {"type": "integer", "minimum": 1}}),
                )
            }
        };
        json!({"type": "object", "properties": properties, "required": [required], "additionalProperties": false})
    }

    pub fn listed(self, apis: &str) -> Listed {
        let description = match self {
            Self::SearchTools => {
                &format!("Find tools in {apis}. Start here, then use describe_tool.")
            }
            Self::DescribeTool => "Show a tool's arguments and the shape of its result.",
            Self::CallRead => "Call a tool whose effect is read.",
            Self::CallWrite => "Call a tool whose effect is write or destructive.",
            Self::ReadResult => "Read more of a result that was shortened, by its handle.",
        };
        let input_schema = if let Value::Object(schema) = self.schema() {
            schema
        } else {
            Map::new()
        };
        let effect = if self == Self::CallWrite {
            Effect::Destructive
        } else {
            Effect::Read
        };
        let definition = Definition {
            description: description.to_owned(),
            input_schema,
            output_schema: None,
        };
        Listed {
            name: self.name().to_owned(),
            effect,
            idempotent: effect == Effect::Read,
            definition,
        }
    }
}

impl Meta {
    /// `call_read` and `call_write` only lead to another tool, whose call is the one on record.
    pub async fn call(
        self,
        gate: Gate<'_>,
        arguments: Map<String, Value>,
    ) -> Result<Output, Failure> {
        let mut given = self.checked(arguments);
        let outcome = if let Self::CallRead | Self::CallWrite = self
            && let Ok(given) = &mut given
            && let Ok(select) = select_in(given)
        {
            self.call_named_tool(gate, given, select).await
        } else {
            let time_limit = gate.engine.options.timeout;
            let work = |_| async { self.answer(gate, &given?).await };
            gate.call_builtin(self.name(), time_limit, work).await
        };
        // A wrong name inside an argument is the model's to mend, not a fault of the protocol.
        outcome.map_err(|mut failure| {
            failure.is_unknown_tool = false;
            failure
        })
    }

    fn checked(self, mut arguments: Map<String, Value>) -> Result<Value, Failure> {
        static CHECKERS: [std::sync::OnceLock<Result<Checker, Failure>>; 5] =
            [const { std::sync::OnceLock::new() }; 5];
        arguments.retain(|_, value| !value.is_null());
        let checker = CHECKERS[self as usize].get_or_init(|| Checker::new(self.schema()));
        Ok(checker
            .as_ref()
            .map_err(Clone::clone)?
            .check(arguments)?
            .into())
    }

    async fn call_named_tool(
        self,
        gate: Gate<'_>,
        given: &mut Value,
        select: Option<Expr>,
    ) -> Result<Output, Failure> {
        let mut request = ToolRequest {
            select,
            all_pages: given["all_pages"] == true,
            only_reads: (self == Self::CallRead).then_some(self.name()),
            ..ToolRequest::default()
        };
        if let Value::Object(arguments) = given["arguments"].take() {
            request.arguments = arguments;
        }
        let name = given["name"].as_str().unwrap_or_default();
        let output = gate.call_tool(name, request).await?;
        Ok(Output {
            structured: None,
            ..output
        })
    }

    async fn answer(self, gate: Gate<'_>, given: &Value) -> Result<Output, Failure> {
        let text = |key: &str| given[key].as_str().unwrap_or_default();
        let number = |key: &str| given[key].as_u64().map(|number| number as usize);
        let select = select_in(given)?;
        let answer = match self {
            Self::SearchTools => {
                let limit = number("limit").unwrap_or(DEFAULT_HITS);
                let mut hits = Vec::new();
                for (name, tool) in gate.engine.search(gate.caller, text("query"), limit) {
                    hits.push(json!({"name": name, "operation": tool.operation, "summary": tool.summary, "effect": tool.effect}));
                }
                json!({"tools": hits})
            }
            Self::DescribeTool => gate
                .engine
                .describe(gate.caller, text("name"), text("part"))?,
            Self::ReadResult | Self::CallRead | Self::CallWrite => {
                let request = ReadRequest {
                    handle: text("handle"),
                    select: select.as_ref(),
                    grep: given["grep"].as_str().filter(|wanted| !wanted.is_empty()),
                    offset: number("offset").unwrap_or(0),
                    limit: number("limit"),
                };
                return gate.presenter().read_result(request).await;
            }
        };
        gate.presenter()
            .present(Data::Json(answer).into(), Wishes::default())
            .await
    }
}

fn select_in(given: &Value) -> Result<Option<Expr>, Failure> {
    let source = given["select"].as_str().unwrap_or_default();
    if source.trim().is_empty() {
        return Ok(None);
    }
    match source.parse() {
        Ok(expr) => Ok(Some(expr)),
        Err(cause) => Err(Failure::invalid(format!("`select`: {cause}"))),
    }
}

impl Engine {
    /// The best tools that the caller may use, with their names.
    pub fn search(&self, caller: &Caller, query: &str, limit: usize) -> Vec<(String, &Entry)> {
        let mut hits = Vec::new();
        for connector in &self.connectors {
            let (Ok(index), Ok(entries)) = (connector.search_index(), connector.entries()) else {
                continue;
            };
            let scored = index
                .search(query)
                .into_iter()
                .filter_map(|(tool, score)| Some((entries.get(tool)?, score)));
            let exact = entries.iter().find(|entry| {
                query.trim().ends_with(&entry.name)
                    && self.public_name(connector, &entry.name) == query.trim()
            });
            let ranked = exact
                .map(|entry| (entry, f32::MAX))
                .into_iter()
                .chain(scored.filter(|(entry, _)| Some(*entry) != exact));
            let allowed = ranked
                .filter(|(entry, _)| self.allows(caller, connector, entry))
                .take(limit);
            hits.extend(
                allowed
                    .map(|(entry, score)| (score, self.public_name(connector, &entry.name), entry)),
            );
        }
        hits.sort_by(|a, b| b.0.total_cmp(&a.0));
        hits.into_iter()
            .take(limit)
            .map(|(_, name, entry)| (name, entry))
            .collect()
    }

    fn describe(&self, caller: &Caller, name: &str, part: &str) -> Result<Value, Failure> {
        let (connector, index) = self.find(caller, name)?;
        let (tool, shapes) = (connector.tool(index)?, connector.bundle.shapes());
        let verdict = self.judge(caller, connector, &tool.entry);
        if verdict.decision == tenon_profiles::Decision::Deny {
            return Err(Failure::new(
                ErrorCode::PermissionDenied,
                format!("`{name}` is denied ({})", verdict.rule.unwrap_or_default()),
            ));
        }
        if !part.is_empty() {
            let mut keys = part
                .split(['.', '[', ']'])
                .filter(|key| !key.is_empty())
                .peekable();
            let (root, direction) =
                match keys.next_if(|root| matches!(*root, "arguments" | "result")) {
                    Some("result") => (
                        tool.plan.result.unwrap_or(ShapeId::ANYTHING),
                        Direction::Reply,
                    ),
                    _ => (tool.plan.input, Direction::Request),
                };
            let shape = keys.try_fold(root, |shape, key| field(&shapes, shape, key))?;
            return Ok(
                json!({"name": name, "part": part, "schema": json_schema(&shapes, shape, direction)}),
            );
        }
        let Definition {
            description,
            input_schema,
            ..
        } = connector.bundle.definition(index)?;
        let mut described = json!({"name": name, "description": description, "operation": tool.entry.operation, "effect": tool.entry.effect, "inputSchema": input_schema});
        if let Some(result) = tool.plan.result {
            described["result"] = json_schema(&shapes, result, Direction::Reply).into();
        }
        if !tool.plan.guidance.is_empty() {
            described["guidance"] = tool.plan.guidance.as_str().into();
        }
        Ok(described)
    }
}

/// The field `key` of an object, looking through lists, maps and unions.
fn field(shapes: &dyn Shapes, object: ShapeId, key: &str) -> Result<ShapeId, Failure> {
    const MOST_VISITED: usize = 256;
    let (mut pending, mut names) = (std::collections::VecDeque::from([object]), Vec::new());
    for _ in 0..MOST_VISITED {
        let Some(shape) = pending.pop_front().map(|id| shapes.shape(id)) else {
            break;
        };
        if let Some(found) = shape.field(key) {
            return Ok(found.shape);
        }
        names.extend(shape.fields.iter().map(|field| field.name.clone()));
        let values = if let tenon_bundle::Extra::Allowed(values) = shape.extra {
            Some(values)
        } else {
            None
        };
        pending.extend(
            shape
                .items
                .into_iter()
                .chain(values)
                .chain(shape.variants.iter().copied()),
        );
    }
    Err(Failure::invalid(format!(
        "there is no part `{key}`; {}",
        suggest(key, names.iter().map(String::as_str))
    )))
}
