//! What is known of a tool that writes, worked out once for all its writes in a plan: its kind, its
//! reader, and the call that reverses it.

use std::{collections::HashMap, sync::Arc};

use parking_lot::Mutex;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Argument, Before, Effect, ErrorCode, Expr, Location, Plan, StatedReader, Supply, Target, Used,
    text::{folded, is_among, mentions},
};

use super::{
    fields::{Layout, Slot},
    reverser::Reverser,
    routes,
    write::ChangeKind,
};
use crate::{Connector, Engine, Failure, arguments::ToolChecker, connector::Tool, exec::Arguments};

const CREATING_VERBS: &str = "create add new insert";
/// What such a tool writes to may have been there before, so no undo deletes it.
const UPSERTS: &str = "upsert orupdate orreplace orcreate orinsert 或更新 或修改";
/// The name of the argument that a tool is given for an ETag, if it has none.
const IF_MATCH: &str = "If-Match";

/// The trackers of one plan.
pub(super) struct Trackers<'a> {
    engine: &'a Engine,
    known: Mutex<HashMap<(String, String), Arc<Tracker>>>,
}

impl<'a> Trackers<'a> {
    pub fn new(engine: &'a Engine) -> Self {
        Self {
            engine,
            known: Mutex::default(),
        }
    }

    pub fn connector(&self, name: &str) -> Result<&'a Arc<Connector>, Failure> {
        let mut all = self.engine.connectors.iter();
        all.find(|it| it.name() == name).ok_or_else(|| {
            let message = format!("the plan writes to `{name}`, which is not served here");
            Failure::new(ErrorCode::ResourceNotFound, message)
                .hint("Use the plan where that connector is served.")
        })
    }

    pub fn of(&self, connector: &str, tool: &str) -> Result<Arc<Tracker>, Failure> {
        let key = (connector.to_owned(), tool.to_owned());
        if let Some(known) = self.known.lock().get(&key) {
            return Ok(known.clone());
        }
        let tracker = Arc::new(Tracker::new(self.connector(connector)?, tool)?);
        self.known.lock().insert(key, tracker.clone());
        Ok(tracker)
    }
}

/// The tool that reads a write's record.
pub(super) struct RecordReader {
    pub tool: Arc<Tool>,
    /// Without this, it is the GET on the write's own path.
    pub stated: Option<StatedReader>,
    /// The model could call it for the same result. Otherwise a plan shows only what it changes.
    pub shows_all: bool,
}

pub(super) struct Tracker {
    pub connector: Arc<Connector>,
    pub tool: Arc<Tool>,
    index: usize,
    pub kind: ChangeKind,
    pub layout: Layout,
    pub reader: Option<RecordReader>,
    pub reverser: Option<Reverser>,
    /// The tool with some of its arguments taken on trust, by their names.
    variants: Mutex<HashMap<Vec<String>, Arc<Tool>>>,
}

impl Tracker {
    fn new(connector: &Arc<Connector>, name: &str) -> Result<Self, Failure> {
        let index = index_of(connector, name)?;
        let tool = connector.tool(index)?;
        let plan = &tool.plan;
        let mut kind = routes::request_of(plan).map_or(ChangeKind::Action, routes::kind_of);
        let reader = match plan.before.clone() {
            Some(Before::Stated(stated)) => {
                kind = stated_kind(kind, &tool, &stated);
                Some(RecordReader {
                    tool: connector.used_tool(&stated.tool)?,
                    stated: Some(*stated),
                    shows_all: true,
                })
            }
            _ if kind == ChangeKind::Action => None,
            Some(Before::SamePath(operation)) => Some(RecordReader {
                tool: connector.used_tool(&Used::Operation(operation))?,
                stated: None,
                shows_all: false,
            }),
            None => served_reader(connector, plan)?,
        };
        let may_update = mentions(&folded(&format!("{name}{}", tool.entry.summary)), UPSERTS);
        let reverser = Reverser::of(connector, plan)?
            .filter(|it| !may_update || matches!(it, Reverser::Stated(_)));
        let is_a_post = routes::request_of(plan).is_some_and(|it| it.method == "POST");
        let creates = matches!(reverser, Some(Reverser::Remover(_)))
            || name.split('_').any(|word| is_among(CREATING_VERBS, word));
        if reader.is_none() && (is_a_post || kind == ChangeKind::Action) {
            kind = if creates {
                ChangeKind::Create
            } else {
                ChangeKind::Action
            };
        }
        let stated = reader.as_ref().and_then(|it| it.stated.as_ref());
        Ok(Self {
            layout: layout(connector, plan, stated),
            connector: connector.clone(),
            tool,
            index,
            kind,
            reader,
            reverser,
            variants: Mutex::default(),
        })
    }

    /// The tool, with no check of these arguments, and with an argument for an ETag.
    pub fn variant(&self, unchecked: Vec<String>) -> Result<Arc<Tool>, Failure> {
        if let Some(known) = self.variants.lock().get(&unchecked) {
            return Ok(known.clone());
        }
        let tool = adapted(&self.connector, self.index, |plan, schema| {
            if let Some(Value::Object(properties)) = schema.get_mut("properties") {
                properties.extend(unchecked.iter().map(|name| (name.clone(), json!({}))));
            }
            if self.etag_argument().is_none() {
                plan.arguments.push(Argument {
                    name: IF_MATCH.to_owned(),
                    to: Some(if_match()),
                    default: None,
                });
            }
        })?;
        self.variants.lock().insert(unchecked, tool.clone());
        Ok(tool)
    }

    /// The tool's own argument for an ETag.
    pub fn etag_argument(&self) -> Option<&str> {
        let mut all = self.tool.plan.arguments.iter();
        Some(&all.find(|it| it.to == Some(if_match()))?.name)
    }

    /// Gives the arguments of a [`Self::variant`] an ETag.
    pub fn set_etag(&self, arguments: &mut Arguments, etag: String) {
        let name = self.etag_argument().unwrap_or(IF_MATCH);
        arguments.insert(name.to_owned(), etag.into());
    }
}

fn if_match() -> Target {
    Target::Parameter(Location::Header, IF_MATCH.to_owned())
}

fn index_of(connector: &Connector, name: &str) -> Result<usize, Failure> {
    let mut entries = connector.entries()?.iter();
    entries.position(|entry| entry.name == name).ok_or_else(|| {
        let message = format!("`{}` no longer has the tool `{name}`", connector.name());
        Failure::new(ErrorCode::Conflict, message).hint("Plan the changes again.")
    })
}

/// A served tool with its plan and its input schema changed.
fn adapted(
    connector: &Connector,
    index: usize,
    change: impl FnOnce(&mut Plan, &mut Map<String, Value>),
) -> Result<Arc<Tool>, Failure> {
    let tool = connector.tool(index)?;
    let mut plan = tool.plan.clone();
    let mut schema = connector.bundle.definition(index)?.input_schema;
    change(&mut plan, &mut schema);
    Ok(Arc::new(Tool {
        entry: tool.entry.clone(),
        checker: ToolChecker::new(&tool.entry.name, &plan, schema)?,
        plan,
        output_schema: None,
    }))
}

fn stated_kind(by_route: ChangeKind, tool: &Tool, stated: &StatedReader) -> ChangeKind {
    let destroys = tool.entry.effect == Effect::Destructive && stated.values.is_none();
    match by_route {
        ChangeKind::Replace | ChangeKind::Delete => by_route,
        _ if destroys => ChangeKind::Delete,
        _ => ChangeKind::Update,
    }
}

/// A write's fields have the API's own names, so a reader's mapping is of no use here.
fn served_reader(connector: &Connector, write: &Plan) -> Result<Option<RecordReader>, Failure> {
    let Some(request) = routes::request_of(write) else {
        return Ok(None);
    };
    // Raw tools come last, and no mapping has narrowed what they read.
    for (index, entry) in connector.entries()?.iter().enumerate().rev() {
        if !routes::reads(entry, request) {
            continue;
        }
        let mut tool = connector.tool(index)?;
        if !routes::can_follow(&tool.plan, write) || tool.plan.paging().is_some() {
            continue;
        }
        let shows_all = tool.plan.mapping.is_none() && tool.plan.template.is_none();
        if !shows_all {
            tool = adapted(connector, index, |plan, _| {
                (plan.mapping, plan.template) = (None, None);
            })?;
        }
        return Ok(Some(RecordReader {
            tool,
            stated: None,
            shows_all,
        }));
    }
    Ok(None)
}

fn layout(connector: &Arc<Connector>, plan: &Plan, stated: Option<&StatedReader>) -> Layout {
    let mut slots = Vec::new();
    for Argument { name, to, .. } in &plan.arguments {
        let at = match (stated, to) {
            (
                Some(StatedReader {
                    values: Some(values),
                    ..
                }),
                _,
            ) => (name == values).then(Vec::new),
            (_, Some(to @ Target::Body(path))) if stated.is_none() || path.is_empty() => {
                to.body_keys()
            }
            (None, _) | (_, Some(Target::Parameter(Location::Path | Location::Header, _))) => None,
            (Some(stated), _) => {
                let mut read = stated.with.values().flat_map(Expr::field_names);
                (!read.any(|it| it == name)).then(|| vec![name.clone()])
            }
        };
        slots.extend(at.map(|at| Slot {
            argument: name.clone(),
            at,
        }));
    }
    let mut layout = Layout::new(connector.clone(), plan, slots);
    let mut assignments = plan.steps().flat_map(|step| &step.assignments);
    layout.has_computed_fields =
        assignments.any(|it| it.to.is_in_body() && matches!(it.value, Supply::With(_)));
    layout.is_stated = stated.is_some();
    layout
}
