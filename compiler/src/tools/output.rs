//! What becomes of a reply: its envelope, its pages, its mapping and its declared schema.

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use tenon_bundle::{
    Expr, Field, Mapping, PageStyle, Paging, Plan, ResponseRules, Shape, ShapeId, Shapes, Type,
};

use super::{ToolBuilder, infer::ShapeScope};
use crate::{
    config::keys::{InputMapping, Paginate, Response, ToolConfig},
    diagnostics::{Code, Trail},
    ir::{AddShape, Operation},
    prose::sentences,
};

/// How an operation's replies are read.
pub struct ReplyLayout {
    pub rules: Option<ResponseRules>,
    /// The shape of what the rules leave.
    pub data: Option<ShapeId>,
}

impl ToolBuilder<'_> {
    /// Each rule that `own` gives replaces the connector's, and each of those the protocol's.
    pub(super) fn envelope(
        &mut self,
        operation: &Operation,
        own: Option<&Response>,
        at: Trail<'_>,
    ) -> ReplyLayout {
        let mut rules = operation.response.clone();
        if let Some(connectors) = &self.manifest.response {
            overlay(rules.get_or_insert_default(), connectors.clone());
        }
        if let Some(own) = own {
            let rules = rules.get_or_insert_default();
            overlay(rules, self.syntax.response(own, at.key("response")));
            rules.xml = own.xml.unwrap_or(rules.xml);
        }
        let mut data = operation.reply;
        if let Some(rules) = &rules {
            // A spec's schema leaves out the root element, and cannot say what repeats.
            if rules.xml {
                data = None;
            }
            // Many specs describe the data and leave the envelope out.
            if let Some(expr) = &rules.data {
                data = self.infer_quietly(expr, data).or(data);
            }
        }
        ReplyLayout { rules, data }
    }

    /// The protocol's own paging, unless the connector moves its data or has a use for its cursor.
    pub(super) fn protocol_paging<'o>(
        &self,
        operation: &'o Operation,
        config: &ToolConfig,
    ) -> Option<&'o Paginate> {
        let paginate = operation.paginate.as_ref()?;
        for rules in config.response.iter().chain(&self.config.response) {
            if rules.data.is_some() {
                return None;
            }
        }
        for target in named_targets(config) {
            if paginate.param.as_deref() == Some(target.trim()) {
                return None;
            }
        }
        let has_cursor =
            config.input_mapping.contains_key("cursor") || config.inputs.contains_key("cursor");
        (!has_cursor).then_some(paginate)
    }

    /// The paging plan, and the shape of one item.
    pub(super) fn paging(
        &mut self,
        operation: &Operation,
        config: &Paginate,
        data: Option<ShapeId>,
        at: Trail<'_>,
    ) -> Option<(Paging, Option<ShapeId>)> {
        if config.param.is_none() && config.style != PageStyle::Link {
            self.report_missing_paging_key("param", at);
        }
        if config.next.is_none() && config.style == PageStyle::Cursor {
            self.report_missing_paging_key("next", at);
        }
        let mut param = None;
        let mut shape = Shape::default();
        if let Some(text) = &config.param
            && let Some(input) = self.input(operation, text, at.key("param"))
        {
            shape = self.shapes.shape(input.shape).into_owned();
            param = Some(input.target);
        }
        let mut size = None;
        if let Some(text) = &config.size {
            size = self.input(operation, text, at.key("size"));
        }
        let page = ShapeScope::from(data);
        let total = self.checked_expr(config.total.as_deref(), &page, at.key("total"));
        let next = self.checked_expr(config.next.as_deref(), &page, at.key("next"));
        let items = config.items.as_deref().unwrap_or("@");
        let items = self.syntax.expr(items, at.key("items"))?;
        let list = self.infer(&items, &page, at.key("items"));

        let counts_from_one =
            config.style == PageStyle::Page && shape.keywords.get("default") != Some(&json!(0));
        let is_described = !shape.types.is_empty() && !self.is_declared(operation);
        let numeric = if is_described {
            shape.is(Type::Integer) || shape.is(Type::Number)
        } else {
            config.style != PageStyle::Cursor
        };
        let paging = Paging {
            style: config.style,
            param,
            size: size.map(|input| input.target),
            numeric,
            start: config.start.unwrap_or(counts_from_one.into()),
            items,
            total,
            next,
            max_pages: config.max_pages.unwrap_or(1),
        };
        Some((paging, list.and_then(|list| self.shapes.shape(list).items)))
    }

    fn report_missing_paging_key(&self, key: &str, at: Trail<'_>) {
        let message = format!("this style of paging needs `{key}`");
        self.report(Code::InvalidValue, at, message, format!("add `{key}:`"));
    }

    fn checked_expr(
        &mut self,
        text: Option<&str>,
        scope: &ShapeScope,
        at: Trail<'_>,
    ) -> Option<Expr> {
        let expr = self.syntax.expr(text?, at)?;
        self.infer(&expr, scope, at);
        Some(expr)
    }

    /// An `output_mapping`, and the shape that it gives.
    pub(super) fn mapping(
        &mut self,
        written: &Value,
        scope: &ShapeScope,
        at: Trail<'_>,
    ) -> Option<(Mapping, Option<ShapeId>)> {
        if let Value::String(text) = written {
            let expr = self.syntax.expr(text, at)?;
            let shape = self.infer(&expr, scope, at);
            return Some((Mapping::Whole(expr), shape));
        }
        let Value::Object(keys) = written else {
            let message = "expected a JMESPath expression, or keys that each have one";
            let hint = "put quotes around an expression that starts with `[` or `{`";
            self.report(Code::InvalidValue, at, message, hint);
            return None;
        };
        let mut mappings = IndexMap::new();
        let mut fields = Vec::new();
        for (name, written) in keys {
            let Some((mapping, shape)) = self.mapping(written, scope, at.key(name)) else {
                continue;
            };
            let shape = shape.unwrap_or(ShapeId::ANYTHING);
            let shape = self.shapes.derive(shape, |shape| shape.write_only = false);
            fields.push(Field::optional(name, shape));
            mappings.insert(name.clone(), mapping);
        }
        let shape = self.shapes.add(Shape::object(fields));
        Some((Mapping::Fields(mappings), Some(shape)))
    }

    /// The shape of a paged tool's result.
    pub(super) fn page_shape(&mut self, item: Option<ShapeId>) -> ShapeId {
        let total = Shape::of_type(Type::Integer)
            .described("How many there are in all, where the API says.");
        let next_cursor = Shape::of_type(Type::String)
            .described("Pass it as `cursor` for more. Null at the end.");
        let fields = vec![
            Field::optional("items", self.shapes.add(Shape::array(item))),
            Field::optional("total", self.shapes.add(total)),
            Field::optional("next_cursor", self.shapes.add(next_cursor)),
        ];
        self.shapes.add(Shape::object(fields))
    }

    /// Keys and their meanings, with no types: a declared schema binds, and APIs depart from their
    /// specs. A result that may not be an object travels as `result`.
    pub(super) fn output_schema(&self, plan: &Plan) -> Map<String, Value> {
        let is_object = plan.paging().is_some() || matches!(plan.mapping, Some(Mapping::Fields(_)));
        let mut properties = Map::new();
        if is_object && let Some(object) = plan.result {
            for field in &self.shapes.shape(object).fields {
                let description = with_usual_type(&self.shapes.shape(field.shape));
                properties.insert(field.name.clone(), json!({"description": description}));
            }
        } else {
            let result = json!({"description": "The API's answer."});
            properties.insert("result".to_owned(), result);
        }
        Map::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), properties.into()),
        ])
    }
}

/// Lays each rule that `over` gives on `rules`.
fn overlay(rules: &mut ResponseRules, over: ResponseRules) {
    rules.ok = over.ok.or(rules.ok.take());
    rules.errors.extend(over.errors);
    rules.message = over.message.or(rules.message.take());
    rules.data = over.data.or(rules.data.take());
    rules.xml |= over.xml;
}

/// Every target that the tool maps, sets or hides, as it is written.
fn named_targets(config: &ToolConfig) -> Vec<&String> {
    let mut targets = Vec::new();
    for mapping in config.input_mapping.values() {
        targets.push(match mapping {
            InputMapping::Target(to) => to,
            InputMapping::Detailed(details) => &details.to,
        });
    }
    targets.extend(config.fixed.keys());
    targets.extend(config.with.keys());
    targets.extend(&config.hide);
    targets
}

fn with_usual_type(shape: &Shape) -> String {
    let Some(kind) = shape.types.first() else {
        return shape.description.clone();
    };
    let usual = format!("Usually of type {}.", kind.as_str());
    sentences([shape.description.as_str(), &usual])
}
