//! Actions and functions: imported by the container, or bound to entities.

use tenon_bundle::{Field, Location, Parameter, Shape, ShapeId, Style};

use super::{
    OdataReader,
    model::{OdataVersion, Property, XmlNode, attribute, children, full_name, name_of},
    request::{Naming, RequestDraft, is_identifier},
    resources::Resource,
};

impl<'x> OdataReader<'x> {
    pub(super) fn import(&mut self, node: XmlNode<'x>) {
        let name = name_of(node);
        let model = self.model;
        let draft = RequestDraft {
            path: format!("/{name}"),
            ..RequestDraft::default()
        };
        if model.version < OdataVersion::V4 {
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
    pub(super) fn bound_calls(
        &mut self,
        resource: &Resource<'x>,
        address: &RequestDraft,
        is_list: bool,
    ) {
        for definition in self.model.bound_to(&resource.structure, is_list) {
            let mut draft = RequestDraft {
                path: format!("{}/{}", address.path, full_name(definition)),
                ..address.clone()
            };
            if definition.has_tag_name("Action") && !is_list && resource.has_etag() {
                self.offer_etag(&mut draft, false, None);
            }
            let own = self.naming(name_of(definition), &[definition]);
            let naming = Naming {
                name: format!("{} {}", resource.name, own.name),
                summary: format!("{}, on {}", own.summary, resource.name),
                tag: resource.tag,
                ..own
            };
            self.call(definition, draft, naming);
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

    fn naming(&self, name: &'x str, nodes: &[XmlNode<'x>]) -> Naming<'x> {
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
    fn call(&mut self, definition: XmlNode<'x>, mut draft: RequestDraft, naming: Naming<'_>) {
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
        let mut arguments = Vec::new();
        for parameter in &parameters {
            let value = self.offer_to_function(&mut draft, name_of(definition), parameter);
            arguments.push(format!("{}={value}", parameter.name));
        }
        draft.path += &format!("({})", arguments.join(","));
        self.add("GET", draft, naming);
    }

    /// Gives what stands for the parameter in the path: its literal, or an alias.
    fn offer_to_function(
        &mut self,
        draft: &mut RequestDraft,
        function: &str,
        parameter: &Property<'_>,
    ) -> String {
        if is_required(parameter)
            && let Some(literal) = self.shapes.literal(parameter)
        {
            return draft.take_in_path(parameter.name, function, literal);
        }
        // An alias can hold JSON, and is null when the argument is left out.
        let alias = format!("@{}", parameter.name);
        self.offer_in_query(draft, &alias, parameter, is_required(parameter));
        alias
    }

    /// A function import from before version 4.
    fn service_operation(&mut self, node: XmlNode<'x>, mut draft: RequestDraft) {
        let inputs = children(node, "Parameter")
            .filter(|parameter| parameter.attribute("Mode") != Some("Out"));
        let parameters = self.model.properties(inputs);
        let stated = attribute(node, "HttpMethod");
        let is_action = stated.is_none()
            && self.model.version == OdataVersion::V3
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
        if let Some(written) = node.attribute("ReturnType")
            && node.has_attribute("EntitySet")
        {
            draft.gives = Some(self.model.type_name(written));
        }
        if is_action {
            draft.body = Some(self.parameters_as_body(&parameters));
        } else {
            for parameter in &parameters {
                // SAP marks the optional ones, and others the required ones.
                let required = match parameter.node.attribute("Nullable") {
                    Some(nullable) => nullable == "false",
                    None => self.model.is_sap,
                };
                self.offer_in_query(&mut draft, parameter.name, parameter, required);
            }
        }
        self.add(method, draft, self.naming(name_of(node), &[node]));
    }

    fn offer_in_query(
        &mut self,
        draft: &mut RequestDraft,
        name: &str,
        parameter: &Property<'_>,
        required: bool,
    ) {
        let mut planned = Parameter::new(Location::Query, name);
        let shape = match self.shapes.literal(parameter) {
            Some(literal) => {
                planned.literal = Some(literal.form);
                literal.shape
            }
            None => {
                planned.style = Style::Json;
                self.shapes.parameter(parameter)
            }
        };
        draft.take(planned, shape, required);
    }

    fn parameters_as_body(&mut self, parameters: &[Property<'_>]) -> ShapeId {
        if parameters.is_empty() {
            return ShapeId::ANYTHING;
        }
        let mut fields = Vec::new();
        for parameter in parameters {
            fields.push(Field {
                name: parameter.name.to_owned(),
                shape: self.shapes.parameter(parameter),
                required: is_required(parameter) && !parameter.kind.is_list,
            });
        }
        self.shapes.graph.add(Shape::object(fields))
    }
}

fn is_required(parameter: &Property<'_>) -> bool {
    !parameter.is_nullable() && parameter.annotations.term("OptionalParameter").is_none()
}

fn has_valid_names(draft: &RequestDraft, parameters: &[Property<'_>]) -> bool {
    let own = draft.path.rsplit('/').next().unwrap_or_default();
    is_identifier(own) && parameters.iter().all(|one| is_identifier(one.name))
}
