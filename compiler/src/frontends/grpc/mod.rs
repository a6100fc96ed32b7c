//! The front end for gRPC: `.proto` files, or what a server says of itself by reflection.

mod comments;
mod google;
mod imports;
mod link;
mod messages;
mod options;

use prost_reflect::{
    DescriptorPool, MethodDescriptor, ServiceDescriptor,
    prost::Message,
    prost_types::{FileDescriptorProto, FileDescriptorSet},
};
use tenon_bundle::{Field, GrpcRequest, Request, Shape, ShapeId, Type};

use self::{comments::Comments, imports::Sources, messages::Messages};
use crate::{
    diagnostics::{Code, Diagnostic, Diagnostics},
    effect::effect,
    ir::{Api, Input, Operation},
    names::snake_case,
    prose::{first_sentence, sentences},
    source::{Document, Documents, Language},
    type_graph::TypeGraph,
};

struct Reader<'d> {
    sources: Sources<'d>,
    comments: &'d Comments<'d>,
    messages: Messages<'d>,
}

pub fn read<'d>(
    spec: &'d Document,
    documents: &'d Documents<'d>,
    diagnostics: &Diagnostics,
) -> Result<Api, Diagnostic> {
    let mut sources = Sources::new(spec, documents);
    let (pool, served) = match &spec.language {
        Language::Reflection(reflection) => (
            link::reflected(reflection, &sources)?,
            Some(&reflection.services),
        ),
        _ => (sources.compile(diagnostics)?, None),
    };
    let is_served = |service: &ServiceDescriptor| match served {
        Some(names) => names.iter().any(|name| name == service.full_name()),
        // Google's own services come along with the files that define their types.
        None => {
            !service.full_name().starts_with("google.longrunning.")
                || sources.is_main(&service.parent_file())
        }
    };
    let services = pool
        .services()
        .filter(|service| !service.full_name().starts_with("grpc.reflection."));
    let services: Vec<_> = services.filter(is_served).collect();

    let comments = &Comments::of(&pool);
    let mut reader = Reader {
        sources,
        comments,
        messages: Messages::new(&pool, comments),
    };
    let mut api = Api {
        base_url: spec
            .origin
            .grpc_server()
            .map(|server| server.origin().ascii_serialization()),
        descriptors: descriptors(&pool),
        ..Api::default()
    };
    for method in services.iter().flat_map(ServiceDescriptor::methods) {
        api.add(label(&method), reader.operation(&method), diagnostics);
    }
    api.shapes = reader.messages.finish();
    Ok(api)
}

fn label(method: &MethodDescriptor) -> String {
    format!("{}/{}", method.parent_service().full_name(), method.name())
}

/// What the runtime needs to encode and decode messages: the files, less their comments.
fn descriptors(pool: &DescriptorPool) -> Vec<u8> {
    let bare = |file: &FileDescriptorProto| FileDescriptorProto {
        source_code_info: None,
        ..file.clone()
    };
    FileDescriptorSet {
        file: pool.file_descriptor_protos().map(bare).collect(),
    }
    .encode_to_vec()
}

impl Reader<'_> {
    fn operation(&mut self, method: &MethodDescriptor) -> Result<Operation, Diagnostic> {
        let (file, service) = (method.parent_file(), method.parent_service());
        let place = self
            .sources
            .place(file.name(), self.comments.position(&file, method.path()));
        if method.is_client_streaming() {
            let message = format!(
                "skipped `{}`: it streams its requests, and a call sends one",
                label(method)
            );
            return Err(Code::StreamingOperation
                .at(place, message)
                .hint("use the service's unary methods"));
        }
        let (label, verb) = (label(method), options::http_method(method));
        let streams = method.is_server_streaming();
        let comment = self.comments.text(&file, method.path(), 1000);
        let is_deprecated = method
            .method_descriptor_proto()
            .options
            .as_ref()
            .is_some_and(|all| all.deprecated());
        let message = self.messages.message(&method.output());
        let area = service
            .name()
            .strip_suffix("Service")
            .unwrap_or(service.name());
        let takes_nothing = method.input().fields().len() == 0;
        Ok(Operation {
            id: Some(method.name().to_owned()),
            name: snake_case(&format!("{area} {}", method.name())),
            method: verb.to_owned(),
            path: format!("/{label}"),
            summary: first_sentence(&comment),
            description: sentences([if is_deprecated { "Deprecated." } else { "" }, &comment]),
            tags: vec![service.name().to_owned()],
            effect: effect(Some(method.name()), verb, ""),
            request: Request::Grpc(GrpcRequest {
                method: label.clone(),
            }),
            inputs: (!takes_nothing)
                .then(|| Input::body(self.messages.message(&method.input())))
                .into_iter()
                .collect(),
            reply: Some(if streams {
                stream_of(message, &mut self.messages.graph)
            } else {
                message
            }),
            response: None,
            paginate: None,
            label,
            place,
        })
    }
}

/// The result of a server-streaming call.
fn stream_of(message: ShapeId, graph: &mut TypeGraph<String>) -> ShapeId {
    let complete = Shape::of_type(Type::Boolean)
        .described("False if the stream was still open when it was left.");
    let fields = [
        ("messages", graph.list_of(message)),
        ("complete", graph.add(complete)),
    ];
    graph.add(Shape::object(
        fields
            .map(|(name, shape)| Field::optional(name, shape))
            .into(),
    ))
}
