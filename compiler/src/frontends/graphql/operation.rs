//! One field of the query or mutation root, as an operation with a document of its own.

use apollo_compiler::{
    Node,
    ast::{self, FieldDefinition, InputValueDefinition, OperationType},
};
use tenon_bundle::{
    Extra, Field, GraphqlRequest, PageStyle, Request, ResponseRules, Shape, ShapeId,
};

use super::{Reader, selection::type_of, types};
use crate::{
    config::keys::Paginate,
    diagnostics::{Code, Diagnostic, Place},
    effect::effect,
    ir::{Input, Operation},
    names::snake_case,
    prose::first_sentence,
};

/// Servers refuse a connection that is given no size, or send all of it.
const PAGE_SIZE: i32 = 20;

/// Errors fail a call only if no root field has a value; otherwise the data is partial.
const HAS_DATA: &str = "data && (!errors || values(data)[?@ != `null`])";

/// A document, and what is known of its two ends.
pub struct Call {
    pub kind: OperationType,
    pub document: String,
    pub variables: Vec<Field>,
    pub data: ShapeId,
    /// The root fields that it selects.
    pub roots: Vec<String>,
}

impl<'s> Reader<'s> {
    pub(super) fn operation(
        &mut self,
        kind: OperationType,
        field: &'s FieldDefinition,
    ) -> Result<Operation, Diagnostic> {
        let (name, place) = (&field.name, self.source.place(field.name.location()));
        if kind.is_subscription() {
            let fault = Code::StreamingOperation
                .at(place, "a subscription is not a tool: it has no one answer");
            return Err(fault.hint("poll a query instead"));
        }
        if !self.source.schema.is_output_type(&field.ty) {
            let cause = format!(
                "skipped `{kind}.{name}`: `{}` is not defined as a result",
                type_of(field)
            );
            return Err(Code::UnknownType
                .at(place, cause)
                .hint("add its definition to the schema"));
        }
        let paginate = self.relay_paging(field).filter(|_| kind.is_query());
        let arguments = if paginate.is_some() {
            forward_arguments(field)
        } else {
            field.arguments.clone()
        };
        let selection = self.selections.of_result(type_of(field), &mut self.types);
        let list = |item: fn(&InputValueDefinition) -> String| {
            let items: Vec<_> = arguments.iter().map(|argument| item(argument)).collect();
            if items.is_empty() {
                String::new()
            } else {
                format!("({})", items.join(", "))
            }
        };
        let (declared, passed) = (
            list(declaration),
            list(|argument| format!("{0}: ${0}", argument.name)),
        );
        let result = self.types.selected(name, field, selection.shape);
        let call = Call {
            kind,
            document: format!(
                "{kind} {name}{declared} {{ {name}{passed}{} }}",
                selection.text
            ),
            variables: arguments
                .iter()
                .map(|argument| self.types.argument(argument))
                .collect(),
            data: self.types.graph.add(Shape::object(vec![result])),
            roots: vec![name.to_string()],
        };
        let description = types::description(&field.description, &field.directives, 1000);
        Ok(Operation {
            paginate,
            ..self.lower(call, &format!("data.{name}"), description, place)
        })
    }

    /// The operation whose result is at `data_path` in the reply.
    pub(super) fn lower(
        &mut self,
        call: Call,
        data_path: &str,
        description: String,
        place: Place,
    ) -> Operation {
        let Call {
            kind,
            document,
            variables,
            data,
            roots,
        } = call;
        let method = if kind.is_query() { "GET" } else { "POST" };
        let effects = roots.iter().map(|root| effect(Some(root), method, ""));
        let graph = &mut self.types.graph;
        let variables = (!variables.is_empty()).then(|| Shape {
            extra: Extra::Refused,
            ..Shape::object(variables)
        });
        let reply = Shape::object(vec![Field {
            name: "data".to_owned(),
            shape: data,
            required: false,
        }]);
        let id = roots.join("+");
        Operation {
            label: format!("{kind}.{id}"),
            name: snake_case(&id),
            method: method.to_owned(),
            path: String::new(),
            summary: first_sentence(&description),
            tags: vec![kind.to_string()],
            effect: effects.fold(effect(None, method, ""), Ord::max),
            request: Request::Graphql(GraphqlRequest { document }),
            inputs: variables
                .map(|shape| Input::body(graph.add(shape)))
                .into_iter()
                .collect(),
            reply: Some(graph.add(reply)),
            response: Some(ResponseRules {
                ok: HAS_DATA.parse().ok(),
                data: data_path.parse().ok(),
                ..ResponseRules::default()
            }),
            paginate: None,
            id: Some(id),
            description,
            place,
        }
    }

    fn relay_paging(&self, field: &FieldDefinition) -> Option<Paginate> {
        let connection = self
            .selections
            .connection(type_of(field))
            .filter(|_| !field.ty.is_list())?;
        field
            .argument_by_name("first")
            .filter(|first| first.ty.inner_named_type() == "Int")?;
        field
            .argument_by_name("after")
            .filter(|after| !after.is_required())?;
        Some(Paginate {
            style: PageStyle::Cursor,
            param: Some("body.after".to_owned()),
            items: Some(connection.items().to_owned()),
            total: connection.has_total.then(|| "totalCount".to_owned()),
            next: Some("pageInfo.hasNextPage && pageInfo.endCursor || `null`".to_owned()),
            start: None,
            max_pages: None,
        })
    }
}

/// A connection's arguments for paging forwards. Servers refuse `last` beside `first`.
fn forward_arguments(field: &FieldDefinition) -> Vec<Node<InputValueDefinition>> {
    let mut arguments = field.arguments.clone();
    arguments.retain(|argument| {
        argument.is_required() || !matches!(argument.name.as_str(), "last" | "before")
    });
    for first in arguments
        .iter_mut()
        .filter(|argument| argument.name == "first")
    {
        first
            .make_mut()
            .default_value
            .get_or_insert(ast::Value::from(PAGE_SIZE).into());
    }
    arguments
}

/// A variable that is left out takes the argument's own default, so only ours is written.
fn declaration(argument: &InputValueDefinition) -> String {
    let name = &argument.name;
    match argument.default_value.as_deref() {
        Some(ast::Value::Int(number)) if name == "first" => {
            format!("${name}: {} = {number}", argument.ty)
        }
        Some(_) => format!("${name}: {}", (*argument.ty).clone().nullable()),
        None => format!("${name}: {}", argument.ty),
    }
}
