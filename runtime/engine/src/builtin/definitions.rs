//! What the model is told of the built-in tools. It reads this in every conversation, so the ten
//! together stay under 6,500 bytes as a list.

use serde_json::{Map, Value, json};
use tenon_bundle::{Definition, Effect};

use super::{Builtin, Listed};

const RUN_READ: &str = "\
Run JavaScript (an async function body, no TypeScript) that calls read tools: one step for a join, total or filter. \
Get types from describe_tool first; return only the answer.
await api.TOOL(args): its result; a failure throws {code, message, status}
api.TOOL.all(args): array of every page's items
api.TOOL.raw(args): {status, headers, body}
await files.rows(name, {columns: {Header: 'text'|'number'|'date'}, sheet}): rows of a CSV or Excel file
await files.save('x.xlsx'|'x.csv', rows); files.list(), files.text(name)
Also sum(values), product(a, b), round(x, places) (exact decimals), localDate(time, zone), text(base64), base64(text), sleep(ms), console.log. \
Integers past 2^53 are BigInt. No fetch or import.
Example: const rows = await api.list_invoices.all({state: 'open'}); return sum(rows.map(r => r.amount))";

const RUN_WRITE: &str = "\
Like run_read, and may call tools that write, at once. For more than a few records use plan_changes. \
After a failure, do not repeat its completed_writes.";

const PLAN_CHANGES: &str = "\
Plan any edit of more than a few records: code as for run_write, whose writes are kept and not sent. \
Gives old and new values: show them to the user, then call apply_changes. \
A write's result is unknown until then, but a field of it (made.id) can be passed whole to a later write.";

impl Builtin {
    /// `subject` names the APIs, and `languages` what their references are written in.
    pub(super) fn listed(self, subject: &str, languages: &str) -> Listed {
        let description = match self {
            Self::SearchTools => &search_description(subject, languages),
            Self::DescribeTool => "Show tools' arguments and results.",
            Self::CallRead => "Call a tool whose effect is read.",
            Self::CallWrite => "Call a tool whose effect is write or destructive.",
            Self::RunRead => RUN_READ,
            Self::RunWrite => RUN_WRITE,
            Self::PlanChanges => PLAN_CHANGES,
            Self::ApplyChanges => {
                "Send a plan's writes, once the user agrees. None is ever sent twice."
            }
            Self::ListChanges => "List the plans, or every change of one.",
            Self::ReadResult => "Read more of a shortened result, by its handle.",
        };
        Listed {
            name: self.name().to_owned(),
            effect: if self.writes() {
                Effect::Destructive
            } else {
                Effect::Read
            },
            idempotent: !self.writes() || self == Self::ApplyChanges,
            definition: Definition {
                description: description.to_owned(),
                input_schema: self.schema(),
                output_schema: None,
            },
        }
    }

    pub(super) fn schema(self) -> Map<String, Value> {
        let mut schema = Map::new();
        schema.insert("type".into(), "object".into());
        schema.insert("properties".into(), self.properties());
        if let Some(required) = self.required() {
            schema.insert("required".into(), json!([required]));
        }
        schema.insert("additionalProperties".into(), false.into());
        schema
    }

    /// Some take either of two arguments, which no portable schema can say.
    pub(super) fn required(self) -> Option<&'static str> {
        match self {
            Self::SearchTools | Self::DescribeTool | Self::PlanChanges | Self::ListChanges => None,
            Self::ApplyChanges => Some("plan"),
            Self::CallRead | Self::CallWrite => Some("name"),
            Self::RunRead | Self::RunWrite => Some("code"),
            Self::ReadResult => Some("handle"),
        }
    }

    pub(super) fn properties(self) -> Value {
        let string = json!({"type": "string"});
        let arguments = json!({"type": "object", "additionalProperties": true});
        match self {
            Self::SearchTools => json!({
                "queries": {"type": "array", "items": string, "maxItems": 4},
                "query": string,
                "limit": {"type": "integer", "minimum": 1, "maximum": 50},
            }),
            Self::DescribeTool => json!({
                "names": {"type": "array", "items": string, "maxItems": 20, "description": "As short TypeScript signatures. Prefer this."},
                "name": text("One tool, as JSON Schema."),
                "part": text("With name: opens a cut part, such as arguments.address or result.lines."),
            }),
            Self::CallRead => json!({
                "name": string,
                "arguments": arguments,
                "select": text("JMESPath to keep only what you need: [].{id: id} on a list, items[].{id: id} on {items}."),
                "all_pages": {"type": "boolean", "description": "Get every page as {items, total}, before select."},
                "save_as": text("Save the rows of every page as this .xlsx, .csv or .json file."),
            }),
            Self::CallWrite => {
                json!({"name": string, "arguments": arguments, "select": text("JMESPath.")})
            }
            Self::RunRead | Self::RunWrite => json!({"code": string}),
            Self::PlanChanges => json!({
                "title": text("For the user."),
                "code": string,
                "undo": text("In place of code: an applied plan, to plan its reversal."),
            }),
            Self::ApplyChanges => json!({
                "plan": string,
                "skip_failed": {"type": "boolean", "description": "Go on past failed or unknown writes."},
            }),
            Self::ListChanges => json!({"plan": string}),
            Self::ReadResult => json!({
                "handle": string,
                "select": text("JMESPath, such as [].name on a list."),
                "grep": text("Keep the lines or items that hold this text."),
                "offset": {"type": "integer", "minimum": 0, "description": "Items, characters or matches to skip."},
                "limit": {"type": "integer", "minimum": 1},
                "save_as": text("Save the rows as this .xlsx or .csv file."),
            }),
        }
    }
}

fn text(description: &str) -> Value {
    json!({"type": "string", "description": description})
}

fn search_description(subject: &str, languages: &str) -> String {
    let language = match languages {
        "" => "its language",
        named => named,
    };
    format!(
        "Find tools in {subject}. Start here, then use describe_tool. Give 2 to 4 short queries, \
         each as the API's reference might title the operation, in {language}."
    )
}
