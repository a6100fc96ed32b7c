//! Actions and functions: imported by the container, or bound to entities.

use tenon_bundle::{Field, Location, Parameter, Shape, ShapeId, Style};

use super::{
    Reader,
    model::{Node, Property, TypeName, Version, attribute, children, full_name, name_of},
    request::{Draft, Naming, is_identifier},
    resources::Resource,
};

impl<'x> Reader<'x> {
    pub(super) fn import(&mut self, node: Node<'x>) {
        let (name, model) = (name_of(node), self.model);
        let draft = Draft {
            path: format!("/{name}"),
            ..Draft::default()
        };
        if model.version < Version::V4 {
            return self.service_operation(node, draft);
        }
        let overloads = model.imported_by(node);
        if overloads.is_empty() {
            self.skip(draft.path.clone(), node, "what it imports is not defined");
        }
        for definition in overloads {
            self.call(
                *definition,
                draft.clone(),
                self.naming(name, &[node, *definition]),
            );
        }
    }

    /// The calls that are bound to the resource's collection, or to one entity of it.
    pub(super) fn bound_calls(&mut self, resource: &Resource<'x>, address: &Draft, is_list: bool) {
        let bound = |name: &String| {
            self.model.bound.get(&TypeName {
                name: name.clone(),
                is_list,
            })
        };
        let definitions: Vec<_> = resource
            .structure
            .lineage
            .iter()
            .filter_map(bound)
            .flatten()
            .collect();
        for definition in definitions {
            let mut draft = Draft {
                path: format!("{}/{}", address.path, full_name(*definition)),
                ..address.clone()
            };
            if definition.has_tag_name("Action") && !is_list && resource.has_etag() {
                self.offer_etag(&mut draft, false);
            }
            let own = self.naming(name_of(*definition), &[*definition]);
            let naming = Naming {
                name: format!("{} {}", resource.name, own.name),
                summary: format!("{}, on {}", own.summary, resource.name),
                tag: resource.tag,
                ..own
            };
            self.call(*definition, draft, naming);
            self.reached.insert(definition.id());
        }
    }

    pub(super) fn report_unreached_calls(&mut self) {
        for (binding, definitions) in &self.model.bound {
            for definition in definitions {
                if !self.reached.contains(&definition.id()) {
                    let cause = format!(
                        "it is bound to `{}`, which no entity set holds",
                        binding.name
                    );
                    self.skip(full_name(*definition), *definition, &cause);
                }
            }
        }
    }

    fn naming(&self, name: &'x str, nodes: &[Node<'x>]) -> Naming<'x> {
        let words = nodes
            .iter()
            .map(|node| self.model.annotations(*node).description(600));
        Naming {
            name: name.to_owned(),
            id: Some(name),
            tag: "operations",
            summary: format!("Call {name}"),
            details: words.max_by_key(String::len).unwrap_or_default(),
            node: nodes.first().copied().unwrap_or(self.model.root),
        }
    }

    /// An action or a function of version 4.
    fn call(&mut self, definition: Node<'x>, mut draft: Draft, naming: Naming<'_>) {
        let is_bound = definition.attribute("IsBound") == Some("true");
        let parameters = self
            .model
            .properties(children(definition, "Parameter").skip(usize::from(is_bound)));
        let result = children(definition, "ReturnType").find_map(|result| result.attribute("Type"));
        draft.gives = result.map(|written| self.model.type_name(written));
        if !has_valid_names(&draft, &parameters) {
            return self.skip(draft.path, definition, "a name in it is not valid");
        }
        if definition.has_tag_name("Action") {
            draft.body = Some(self.parameters_as_body(&parameters));
            return self.add("POST", draft, naming);
        }
        let owner = name_of(definition);
        let arguments = parameters
            .iter()
            .map(|parameter| match self.shapes.literal(parameter) {
                Some(literal) if is_required(parameter) => {
                    format!(
                        "{}={}",
                        parameter.name,
                        draft.take_in_path(parameter.name, owner, literal)
                    )
                }
                // An alias can hold JSON, and is null when the argument is left out.
                _ => {
                    self.offer_in_query(
                        &mut draft,
                        &format!("@{}", parameter.name),
                        parameter,
                        is_required(parameter),
                    );
                    format!("{0}=@{0}", parameter.name)
                }
            });
        let arguments = arguments.collect::<Vec<_>>().join(",");
        draft.path += &format!("({arguments})");
        self.add("GET", draft, naming);
    }

    /// A function import from before version 4.
    fn service_operation(&mut self, node: Node<'x>, mut draft: Draft) {
        let inputs = children(node, "Parameter")
            .filter(|parameter| parameter.attribute("Mode") != Some("Out"));
        let parameters = self.model.properties(inputs);
        let stated = attribute(node, "HttpMethod");
        let is_action = stated.is_none()
            && self.model.version == Version::V3
            && node.attribute("IsSideEffecting") != Some("false");
        let method = stated.unwrap_or(if is_action { "POST" } else { "GET" });
        let label = format!("{method} {}", draft.path);
        if node.attribute("IsBindable") == Some("true") {
            return self.skip(label, node, "bound actions are read only from OData 4");
        }
        if !has_valid_names(&draft, &parameters)
            || !["GET", "POST", "PUT", "PATCH", "MERGE", "DELETE"].contains(&method)
        {
            return self.skip(label, node, "its method or a name in it is not valid");
        }
        // Any other result comes wrapped in the function's name by some servers, and bare by others.
        let result = node
            .attribute("ReturnType")
            .map(|written| self.model.type_name(written));
        draft.gives = result.filter(|_| node.has_attribute("EntitySet"));
        if is_action {
            draft.body = Some(self.parameters_as_body(&parameters));
        }
        for parameter in parameters.iter().filter(|_| !is_action) {
            // SAP marks the optional ones, and others the required ones.
            let required = parameter
                .node
                .attribute("Nullable")
                .map_or(self.model.is_sap, |nullable| nullable == "false");
            self.offer_in_query(&mut draft, parameter.name, parameter, required);
        }
        self.add(method, draft, self.naming(name_of(node), &[node]));
    }

    fn offer_in_query(
        &mut self,
        draft: &mut Draft,
        name: &str,
        parameter: &Property<'_>,
        required: bool,
    ) {
        let plain = Parameter::new(Location::Query, name);
        match self.shapes.literal(parameter) {
            Some((shape, literal)) => draft.take(
                Parameter {
                    literal: Some(literal),
                    ..plain
                },
                shape,
                required,
            ),
            None => draft.take(
                Parameter {
                    style: Style::Json,
                    ..plain
                },
                self.shapes.parameter(parameter),
                required,
            ),
        }
    }

    fn parameters_as_body(&mut self, parameters: &[Property<'_>]) -> ShapeId {
        if parameters.is_empty() {
            return ShapeId::ANYTHING;
        }
        let field = |parameter: &Property<'_>| Field {
            required: is_required(parameter) && !parameter.kind.is_list,
            ..Field::optional(parameter.name, self.shapes.parameter(parameter))
        };
        let body = Shape::object(parameters.iter().map(field).collect());
        self.shapes.graph.add(body)
    }
}

fn is_required(parameter: &Property<'_>) -> bool {
    !parameter.is_nullable() && parameter.annotations.term("OptionalParameter").is_none()
}

fn has_valid_names(draft: &Draft, parameters: &[Property<'_>]) -> bool {
    let own = draft.path.rsplit('/').next();
    own.into_iter()
        .chain(parameters.iter().map(|parameter| parameter.name))
        .all(is_identifier)
}
