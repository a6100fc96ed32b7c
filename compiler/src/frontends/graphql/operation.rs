//! One field of the query or mutation root, as an operation with a document of its own.

use apollo_compiler::{
    Node,
    ast::{self, FieldDefinition, InputValueDefinition, OperationType},
};
use tenon_bundle::{
    Extra, Field, GraphqlRequest, PageStyle, Request, ResponseRules, Shape, ShapeId,
    graphql::FieldChoice,
};

use super::{GraphqlReader, selection::type_of, types};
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
pub struct GraphqlCall {
    pub kind: OperationType,
    pub request: GraphqlRequest,
    pub variables: Vec<Field>,
    pub data: ShapeId,
    /// The root fields that it selects.
    pub roots: Vec<String>,
}

impl<'s> GraphqlReader<'s> {
    pub(super) fn operation(
        &mut self,
        kind: OperationType,
        field: &'s FieldDefinition,
    ) -> Result<Operation, Diagnostic> {
        let name = &field.name;
        let place = self.source.place(name.location());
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
        let paginate = match kind {
            OperationType::Query => self.relay_paging(field),
            _ => None,
        };
        let arguments = match paginate {
            Some(_) => forward_arguments(field),
            None => field.arguments.clone(),
        };
        let selection = self.selections.of_result(type_of(field), &mut self.types);
        let result = self.types.selected(name, field, selection.shape);
        let mut variables = Vec::new();
        for argument in &arguments {
            variables.push(self.types.argument(argument));
        }
        let start = document_start(kind, name, &arguments);
        let document = format!("{start}{} }}", selection.text);
        let choice = (!self.selections.is_leaf(field)).then(|| FieldChoice {
            start,
            result: type_of(field).to_string(),
            left_out: self.selections.left_out(type_of(field), &mut self.types),
        });
        let call = GraphqlCall {
            kind,
            request: GraphqlRequest {
                document,
                path: String::new(),
                choice,
            },
            variables,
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
        call: GraphqlCall,
        data_path: &str,
        description: String,
        place: Place,
    ) -> Operation {
        let GraphqlCall {
            kind,
            request,
            variables,
            data,
            roots,
        } = call;
        let method = if kind.is_query() { "GET" } else { "POST" };
        let mut strongest = effect(None, method, "");
        for root in &roots {
            strongest = strongest.max(effect(Some(root), method, ""));
        }
        let graph = &mut self.types.graph;
        let mut inputs = Vec::new();
        if !variables.is_empty() {
            inputs.push(Input::body(graph.add(Shape {
                extra: Extra::Refused,
                ..Shape::object(variables)
            })));
        }
        let reply = Shape::object(vec![Field::optional("data", data)]);
        let id = roots.join("+");
        Operation {
            label: format!("{kind}.{id}"),
            name: snake_case(&id),
            method: method.to_owned(),
            path: String::new(),
            summary: first_sentence(&description),
            tags: vec![kind.to_string()],
            effect: strongest,
            request: Request::Graphql(request),
            inputs,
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
        let connection = self.selections.connection(type_of(field))?;
        let first = field.argument_by_name("first")?;
        let after = field.argument_by_name("after")?;
        if field.ty.is_list() || first.ty.inner_named_type() != "Int" || after.is_required() {
            return None;
        }
        Some(Paginate {
            size: None,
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
    for argument in &mut arguments {
        if argument.name == "first" && argument.default_value.is_none() {
            argument.make_mut().default_value = Some(ast::Value::from(PAGE_SIZE).into());
        }
    }
    arguments
}

/// `query name($a: Int) { name(a: $a)`
fn document_start(
    kind: OperationType,
    name: &str,
    arguments: &[Node<InputValueDefinition>],
) -> String {
    if arguments.is_empty() {
        return format!("{kind} {name} {{ {name}");
    }
    let mut declared = Vec::new();
    let mut passed = Vec::new();
    for argument in arguments {
        declared.push(declaration(argument));
        passed.push(format!("{0}: ${0}", argument.name));
    }
    let declared = declared.join(", ");
    let passed = passed.join(", ");
    format!("{kind} {name}({declared}) {{ {name}({passed})")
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
