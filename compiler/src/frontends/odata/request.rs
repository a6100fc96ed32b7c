//! One OData request while it is put together, and the operation that it becomes.

use tenon_bundle::{
    Body, BodyFormat, HttpRequest, Location, PageStyle, Parameter, Request, ResponseRules, Shape,
    ShapeId, Target,
};

use super::{
    OdataReader,
    model::{OdataVersion, TypeName, XmlNode},
    primitives::text,
    shapes::{Literal, PropertyView},
};
use crate::{
    config::keys::Paginate,
    diagnostics::Code,
    effect::effect,
    ir::{Input, Operation},
    names::snake_case,
    prose::sentences,
};

/// A path, and what it takes.
#[derive(Clone, Default)]
pub struct RequestDraft {
    pub path: String,
    pub parameters: Vec<Parameter>,
    pub inputs: Vec<Input>,
    pub body: Option<ShapeId>,
    /// The type of the result.
    pub gives: Option<TypeName>,
}

/// What an operation is called, and where it is defined.
pub struct Naming<'a> {
    /// The words of the tool's name.
    pub name: String,
    /// An action's or a function's own name, which may give away its effect.
    pub id: Option<&'a str>,
    pub tag: &'a str,
    pub summary: String,
    pub details: String,
    pub node: XmlNode<'a>,
}

impl RequestDraft {
    pub fn take(&mut self, parameter: Parameter, shape: ShapeId, required: bool) {
        let target = Target::Parameter(parameter.location, parameter.name.clone());
        self.parameters.push(parameter);
        self.inputs.push(Input {
            target,
            shape,
            required,
        });
    }

    /// Adds a path variable, and gives its literal. An outer key of the same name keeps that name.
    pub fn take_in_path(&mut self, name: &str, owner: &str, literal: Literal) -> String {
        let is_taken = self.parameters.iter().any(|other| other.name == name);
        let variable = if is_taken {
            format!("{owner}_{name}")
        } else {
            name.to_owned()
        };
        self.take(
            Parameter::new(Location::Path, &variable),
            literal.shape,
            true,
        );
        literal.form.replace("{}", &format!("{{{variable}}}"))
    }
}

impl OdataReader<'_> {
    pub(super) fn offer(
        &mut self,
        draft: &mut RequestDraft,
        parameter: Parameter,
        shape: Shape,
        required: bool,
    ) {
        draft.take(parameter, self.shapes.graph.add(shape), required);
    }

    /// Offers `If-Match`. Without a value from the model, `default` is sent.
    pub(super) fn offer_etag(
        &mut self,
        draft: &mut RequestDraft,
        required: bool,
        default: Option<&str>,
    ) {
        let source = match self.model.version {
            OdataVersion::V4 => "@odata.etag",
            _ => "__metadata.etag",
        };
        let words = format!(
            "The entity's `{source}` as last read, so that nobody's change is overwritten."
        );
        let header = Parameter {
            default: default.map(str::to_owned),
            ..Parameter::new(Location::Header, "If-Match")
        };
        self.offer(draft, header, text(&words), required);
    }

    pub(super) fn add(&mut self, method: &str, draft: RequestDraft, naming: Naming<'_>) {
        let label = format!("{method} {}", draft.path);
        // A derived type's overload comes first, and hides its base type's.
        if !self.labels.insert(label.clone()) {
            return;
        }
        let is_v4 = self.model.version == OdataVersion::V4;
        let pages = method == "GET" && draft.gives.as_ref().is_some_and(|kind| kind.is_list);
        let reply = draft.gives.map(|kind| self.reply(&kind));
        let json = match self.model.version {
            OdataVersion::V3 => "application/json;odata=verbose",
            _ => "application/json",
        };
        let mut request = HttpRequest {
            method: method.to_owned(),
            path: draft.path.clone(),
            accept: Some(json.to_owned()),
            parameters: [draft.parameters, self.session_parameters.clone()].concat(),
            ..HttpRequest::default()
        };
        let mut inputs = draft.inputs;
        if let Some(shape) = draft.body {
            request.body = Some(Body {
                media_type: json.to_owned(),
                format: BodyFormat::Json,
                required: true,
            });
            // An action with no parameters still posts an empty object.
            if shape != ShapeId::ANYTHING {
                inputs.push(Input::body(shape));
            }
        }
        self.api.operations.push(Operation {
            id: naming.id.map(str::to_owned),
            name: snake_case(&naming.name),
            method: method.to_owned(),
            path: draft.path,
            description: sentences([naming.summary.as_str(), &naming.details]),
            summary: naming.summary,
            tags: vec![naming.tag.to_owned()],
            effect: effect(naming.id, method, ""),
            request: Request::Http(request),
            response: (!is_v4).then(|| ResponseRules {
                data: "d".parse().ok(),
                ..ResponseRules::default()
            }),
            paginate: pages.then(|| next_links(is_v4)),
            place: self.model.place(naming.node),
            label,
            inputs,
            reply,
        });
    }

    pub(super) fn skip(&mut self, label: String, node: XmlNode<'_>, cause: &str) {
        let message = format!("skipped `{label}`: {cause}");
        let fault = Code::UnsupportedOperation.at(self.model.place(node), message);
        let fault = fault.hint("the rest of the service is unaffected");
        self.api.add(label, Err(fault), self.diagnostics);
    }

    /// The whole body of a reply that holds `kind`.
    fn reply(&mut self, kind: &TypeName) -> ShapeId {
        let value = self.shapes.of(kind, PropertyView::Reply);
        let is_object = !kind.is_list && self.model.structure(&kind.name).is_some();
        match self.model.version {
            OdataVersion::V4 if is_object => value,
            OdataVersion::V4 => {
                let annotations = ["@odata.count", "@odata.nextLink", "@count", "@nextLink"];
                self.shapes.wrapper("value", value, &annotations)
            }
            _ if kind.is_list => {
                let page = self
                    .shapes
                    .wrapper("results", value, &["__count", "__next"]);
                self.shapes.wrapper("d", page, &[])
            }
            _ => self.shapes.wrapper("d", value, &[]),
        }
    }
}

fn next_links(is_v4: bool) -> Paginate {
    let (items, total, next) = match is_v4 {
        // Version 4.01 leaves out the `odata.` prefix.
        true => (
            "value",
            r#"not_null("@odata.count", "@count")"#,
            r#"not_null("@odata.nextLink", "@nextLink")"#,
        ),
        // A server that needs nothing of version 2 may answer with version 1's bare list.
        false => ("not_null(results, @)", "to_number(__count)", "__next"),
    };
    Paginate {
        size: None,
        style: PageStyle::Link,
        items: Some(items.to_owned()),
        total: Some(total.to_owned()),
        next: Some(next.to_owned()),
        param: None,
        start: None,
        max_pages: None,
    }
}

/// Whether a name is safe to write into a path as it is.
pub fn is_identifier(name: &str) -> bool {
    name.split('.')
        .all(|part| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_'))
}
