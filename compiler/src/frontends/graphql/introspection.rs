//! The result of introspection, as the definitions that SDL would have given.

use apollo_compiler::{
    Name, Node,
    ast::{self, Definition, DirectiveList, OperationType},
    name,
};
use serde::Deserialize;
use serde_json::Value;

use crate::{
    diagnostics::{Code, Diagnostic},
    source::Document,
};

/// Asks for nothing newer than the 2015 specification, so that every server can answer.
pub const QUERY: &str = "query IntrospectionQuery { __schema { \
    queryType { name } mutationType { name } subscriptionType { name } \
    types { kind name description \
      fields(includeDeprecated: true) { name description isDeprecated args { ...Input } type { ...Type } } \
      inputFields { ...Input } interfaces { name } possibleTypes { name } \
      enumValues(includeDeprecated: true) { name description } } \
    directives { name locations args { ...Input } } } } \
    fragment Input on __InputValue { name description defaultValue type { ...Type } } \
    fragment Type on __Type { kind name ofType { kind name ofType { kind name ofType { kind name \
      ofType { kind name ofType { kind name ofType { kind name ofType { kind name } } } } } } } }";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IntrospectedSchema {
    query_type: Option<NameOnly>,
    mutation_type: Option<NameOnly>,
    subscription_type: Option<NameOnly>,
    types: Vec<TypeDefinition>,
    directives: Option<Vec<Directive>>,
}

#[derive(Deserialize)]
struct NameOnly {
    name: Name,
    description: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TypeDefinition {
    kind: String,
    name: Name,
    description: Option<String>,
    fields: Option<Vec<IntrospectedField>>,
    input_fields: Option<Vec<IntrospectedField>>,
    interfaces: Option<Vec<NameOnly>>,
    possible_types: Option<Vec<NameOnly>>,
    enum_values: Option<Vec<NameOnly>>,
}

/// A field, an argument or an input field.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct IntrospectedField {
    name: Name,
    description: Option<String>,
    #[serde(rename = "type", deserialize_with = "type_reference")]
    kind: ast::Type,
    args: Option<Vec<IntrospectedField>>,
    default_value: Option<String>,
    is_deprecated: Option<bool>,
}

#[derive(Deserialize)]
struct Directive {
    name: Name,
    locations: Option<Vec<String>>,
    args: Option<Vec<IntrospectedField>>,
}

/// Whether a JSON document is a server's answer to introspection.
pub fn is_result(root: &Value) -> bool {
    schema_in(root).is_object()
}

fn schema_in(root: &Value) -> &Value {
    root.get("__schema").unwrap_or(&root["data"]["__schema"])
}

pub fn definitions(spec: &Document) -> Result<ast::Document, Diagnostic> {
    let node = schema_in(&spec.root);
    if !node.is_object() {
        let reason = spec.root["errors"][0]["message"]
            .as_str()
            .unwrap_or("its answer holds no schema");
        let fault = Code::NotASpec.at(
            spec.start(),
            format!("the server refused introspection: {reason}"),
        );
        return Err(fault.hint(
            "pass its login with --spec-header, or export the schema as SDL and name that file",
        ));
    }
    let schema: IntrospectedSchema = serde_path_to_error::deserialize(node).map_err(|error| {
        let fault = Code::Syntax.at(node, format!("not a valid introspection result: {error}"));
        fault.hint("run the introspection again, or export the schema as SDL")
    })?;
    let roots = [
        (OperationType::Query, schema.query_type),
        (OperationType::Mutation, schema.mutation_type),
        (OperationType::Subscription, schema.subscription_type),
    ];
    let mut root_operations = Vec::new();
    for (kind, root) in roots {
        if let Some(root) = root {
            root_operations.push(Node::new((kind, root.name)));
        }
    }
    let head = ast::SchemaDefinition {
        description: None,
        directives: DirectiveList::new(),
        root_operations,
    };
    let mut document = ast::Document::new();
    let definitions = &mut document.definitions;
    definitions.push(Definition::SchemaDefinition(head.into()));
    for kind in schema.types {
        if !kind.name.starts_with("__") {
            definitions.push(kind.lower());
        }
    }
    for directive in schema.directives.unwrap_or_default() {
        definitions.push(directive.lower());
    }
    Ok(document)
}

impl TypeDefinition {
    fn lower(self) -> Definition {
        let name = self.name;
        let description = self.description.map(Node::from);
        let directives = DirectiveList::new();
        let implements_interfaces = names(self.interfaces);
        let members = self.fields.unwrap_or_default();
        let fields = members
            .into_iter()
            .map(IntrospectedField::into_field)
            .collect();
        match self.kind.as_str() {
            "OBJECT" => ast::ObjectTypeDefinition {
                description,
                name,
                implements_interfaces,
                directives,
                fields,
            }
            .into(),
            "INTERFACE" => ast::InterfaceTypeDefinition {
                description,
                name,
                implements_interfaces,
                directives,
                fields,
            }
            .into(),
            "UNION" => {
                let members = names(self.possible_types);
                ast::UnionTypeDefinition {
                    description,
                    name,
                    directives,
                    members,
                }
                .into()
            }
            "ENUM" => {
                let mut values = Vec::new();
                for value in self.enum_values.unwrap_or_default() {
                    values.push(Node::new(ast::EnumValueDefinition {
                        description: value.description.map(Node::from),
                        value: value.name,
                        directives: DirectiveList::new(),
                    }));
                }
                ast::EnumTypeDefinition {
                    description,
                    name,
                    directives,
                    values,
                }
                .into()
            }
            "INPUT_OBJECT" => ast::InputObjectTypeDefinition {
                description,
                name,
                directives,
                fields: inputs(self.input_fields),
            }
            .into(),
            _ => ast::ScalarTypeDefinition {
                description,
                name,
                directives,
            }
            .into(),
        }
    }
}

fn names(list: Option<Vec<NameOnly>>) -> Vec<Name> {
    list.into_iter().flatten().map(|named| named.name).collect()
}

impl Directive {
    /// Written documents may use the server's own directives, so their places in a document are kept.
    fn lower(self) -> Definition {
        use ast::DirectiveLocation::{Field, FragmentSpread, InlineFragment, Mutation, Query};
        let named = self.locations.unwrap_or_default();
        let mut locations = vec![Query, Mutation, Field, FragmentSpread, InlineFragment];
        locations.retain(|location| named.iter().any(|name| name == location.name()));
        ast::DirectiveDefinition {
            description: None,
            name: self.name,
            arguments: inputs(self.args),
            repeatable: false,
            locations,
        }
        .into()
    }
}

impl IntrospectedField {
    fn directives(&self) -> DirectiveList {
        let mut directives = DirectiveList::new();
        if self.is_deprecated == Some(true) {
            directives.push(ast::Directive {
                name: name!("deprecated"),
                arguments: Vec::new(),
            });
        }
        directives
    }

    fn into_field(self) -> Node<ast::FieldDefinition> {
        Node::new(ast::FieldDefinition {
            directives: self.directives(),
            description: self.description.map(Node::from),
            name: self.name,
            arguments: inputs(self.args),
            ty: self.kind,
        })
    }
}

fn inputs(members: Option<Vec<IntrospectedField>>) -> Vec<Node<ast::InputValueDefinition>> {
    let mut inputs = Vec::new();
    for member in members.unwrap_or_default() {
        // A default that cannot be read still makes the input optional.
        let default = |text: &str| value(text).unwrap_or(ast::Value::Null.into());
        inputs.push(Node::new(ast::InputValueDefinition {
            directives: member.directives(),
            default_value: member.default_value.as_deref().map(default),
            description: member.description.map(Node::from),
            name: member.name,
            ty: member.kind.into(),
        }));
    }
    inputs
}

/// The parser reads a value only as part of a document.
fn value(text: &str) -> Option<Node<ast::Value>> {
    let document = super::parser()
        .parse_ast(format!("{{ f(a: {text}) }}"), "")
        .ok()?;
    let field = document
        .definitions
        .first()?
        .as_operation_definition()?
        .selection_set
        .first()?
        .as_field()?;
    Some(field.arguments.first()?.value.clone())
}

fn type_reference<'de, D: serde::Deserializer<'de>>(input: D) -> Result<ast::Type, D::Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Reference {
        kind: String,
        name: Option<Name>,
        of_type: Option<Box<Reference>>,
    }
    fn lower(reference: Reference) -> Option<ast::Type> {
        Some(match reference.kind.as_str() {
            "NON_NULL" => lower(*reference.of_type?)?.non_null(),
            "LIST" => lower(*reference.of_type?)?.list(),
            _ => ast::Type::Named(reference.name?),
        })
    }
    lower(Reference::deserialize(input)?)
        .ok_or_else(|| serde::de::Error::custom("the type has no name"))
}
