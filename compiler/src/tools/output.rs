//! What becomes of a reply: its envelope, its pages, its mapping and its declared schema.

use serde_json::{Map, Value, json};
use tenon_bundle::{
    Field, Mapping, PageStyle, Paging, ResponseRules, Shape, ShapeId, Shapes, Type,
};

use super::{Builder, infer::Scope};
use crate::{
    config::keys::{InputMapping, Paginate, Response, ToolConfig},
    diagnostics::{Code, Trail},
    ir::{AddShape, Operation},
};

impl Builder<'_> {
    /// The rules for an operation's replies, and the shape of their data. Each rule that `own`
    /// gives replaces the connector's, and each of those the protocol's.
    pub(super) fn envelope(
        &mut self,
        operation: &Operation,
        own: Option<&Response>,
        at: Trail<'_>,
    ) -> (Option<ResponseRules>, Option<ShapeId>) {
        let own = own.map(|rules| self.syntax.response(rules, at.key("response")));
        let layers = [
            operation.response.clone(),
            self.manifest.response.clone(),
            own,
        ];
        let rules = layers.into_iter().flatten().reduce(|mut under, over| {
            under.errors.extend(over.errors);
            ResponseRules {
                ok: over.ok.or(under.ok),
                errors: under.errors,
                message: over.message.or(under.message),
                data: over.data.or(under.data),
                xml: over.xml || under.xml,
            }
        });
        // Many specs describe the data and leave the envelope out.
        let data = rules.as_ref().and_then(|rules| rules.data.as_ref());
        let shape = data
            .and_then(|data| self.infer_quietly(data, operation.reply))
            .or(operation.reply);
        (rules, shape)
    }

    /// The protocol's own paging, unless the connector moves its data or has a use for its cursor.
    pub(super) fn protocol_paging<'o>(
        &self,
        operation: &'o Operation,
        config: &ToolConfig,
    ) -> Option<&'o Paginate> {
        let paginate = operation.paginate.as_ref()?;
        let mapped = config.input_mapping.values().map(|mapping| match mapping {
            InputMapping::Target(to) => to,
            InputMapping::Detailed(details) => &details.to,
        });
        let mut targets = mapped
            .chain(config.fixed.keys())
            .chain(config.with.keys())
            .chain(&config.hide);
        let is_taken = targets.any(|target| paginate.param.as_deref() == Some(target.trim()))
            || config.input_mapping.contains_key("cursor")
            || config.inputs.contains_key("cursor");
        let moves_data = config
            .response
            .iter()
            .chain(&self.config.response)
            .any(|rules| rules.data.is_some());
        (!is_taken && !moves_data).then_some(paginate)
    }

    /// The paging plan, and the shape of one item.
    pub(super) fn paging(
        &mut self,
        operation: &Operation,
        config: &Paginate,
        data: Option<ShapeId>,
        at: Trail<'_>,
    ) -> Option<(Paging, Option<ShapeId>)> {
        let needs = [
            (
                "param",
                config.param.is_none() && config.style != PageStyle::Link,
            ),
            (
                "next",
                config.next.is_none() && config.style == PageStyle::Cursor,
            ),
        ];
        for (key, _) in needs.iter().filter(|(_, missing)| *missing) {
            self.syntax.diagnostics.push(
                Code::InvalidValue
                    .at(at, format!("this style of paging needs `{key}`"))
                    .hint(format!("add `{key}:`")),
            );
        }
        let param = config
            .param
            .as_ref()
            .and_then(|text| self.input(operation, text, at.key("param")));
        let mut checked = |text: Option<&str>, key| {
            let expr = self.syntax.expr(text?, at.key(key))?;
            Some((self.infer(&expr, &data.into(), at.key(key)), expr))
        };
        let total = checked(config.total.as_deref(), "total").map(|(_, expr)| expr);
        let next = checked(config.next.as_deref(), "next").map(|(_, expr)| expr);
        let (list, items) = checked(Some(config.items.as_deref().unwrap_or("@")), "items")?;
        let shape = param
            .as_ref()
            .map(|input| self.shapes.shape(input.shape))
            .unwrap_or_default();
        let counts_from_zero =
            config.style != PageStyle::Page || shape.keywords.get("default") == Some(&json!(0));
        let paging = Paging {
            style: config.style,
            numeric: shape.is(Type::Integer)
                || shape.is(Type::Number)
                || (shape.types.is_empty() && config.style != PageStyle::Cursor),
            param: param.map(|input| input.target),
            start: config.start.unwrap_or(u64::from(!counts_from_zero)),
            max_pages: config.max_pages.unwrap_or(1),
            items,
            total,
            next,
        };
        Some((paging, list.and_then(|list| self.shapes.shape(list).items)))
    }

    /// An `output_mapping`, and the shape that it gives.
    pub(super) fn mapping(
        &mut self,
        written: &Value,
        scope: &Scope,
        at: Trail<'_>,
    ) -> Option<(Mapping, Option<ShapeId>)> {
        match written {
            Value::String(text) => {
                let expr = self.syntax.expr(text, at)?;
                Some((Mapping::Whole(expr.clone()), self.infer(&expr, scope, at)))
            }
            Value::Object(keys) => {
                let (mut mappings, mut fields) = (indexmap::IndexMap::new(), Vec::new());
                for (name, written) in keys {
                    let Some((mapping, shape)) = self.mapping(written, scope, at.key(name)) else {
                        continue;
                    };
                    let shape = self
                        .shapes
                        .derive(shape.unwrap_or(ShapeId::ANYTHING), |shape| {
                            shape.write_only = false
                        });
                    fields.push(Field {
                        name: name.clone(),
                        shape,
                        required: false,
                    });
                    mappings.insert(name.clone(), mapping);
                }
                Some((
                    Mapping::Fields(mappings),
                    Some(self.shapes.add(Shape::object(fields))),
                ))
            }
            _ => {
                let fault = Code::InvalidValue.at(
                    at,
                    "expected a JMESPath expression, or keys that each have one",
                );
                self.syntax.diagnostics.push(
                    fault.hint("put quotes around an expression that starts with `[` or `{`"),
                );
                None
            }
        }
    }

    pub(super) fn page_shape(&mut self, item: Option<ShapeId>) -> ShapeId {
        let parts = [
            ("items", Shape::array(item)),
            (
                "total",
                Shape::of_type(Type::Integer)
                    .described("How many there are in all, where the API says."),
            ),
            (
                "next_cursor",
                Shape::of_type(Type::String)
                    .described("Pass it as `cursor` for more. Null at the end."),
            ),
        ];
        let fields = parts.map(|(name, shape)| Field {
            name: name.to_owned(),
            shape: self.shapes.add(shape),
            required: false,
        });
        self.shapes.add(Shape::object(fields.into()))
    }

    /// Keys and their meanings, with no types: a declared schema binds, and APIs depart from their
    /// specs. A result that may not be an object travels as `result`.
    pub(super) fn output_schema(&self, object: Option<ShapeId>) -> Map<String, Value> {
        let described = |field: &Field| {
            let shape = self.shapes.shape(field.shape);
            let words = [
                shape.description.as_str(),
                &shape
                    .types
                    .first()
                    .map(|kind| format!("Usually of type {}.", kind.as_str()))
                    .unwrap_or_default(),
            ];
            (
                field.name.clone(),
                json!({"description": crate::prose::sentences(words)}),
            )
        };
        let properties: Map<_, _> = match object {
            Some(object) => self
                .shapes
                .shape(object)
                .fields
                .iter()
                .map(described)
                .collect(),
            None => Map::from_iter([(
                "result".to_owned(),
                json!({"description": "The API's answer."}),
            )]),
        };
        Map::from_iter([
            ("type".to_owned(), "object".into()),
            ("properties".to_owned(), properties.into()),
        ])
    }
}
