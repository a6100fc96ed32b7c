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

struct GrpcReader<'d> {
    sources: Sources<'d>,
    comments: &'d Comments<'d>,
    messages: Messages<'d>,
}

/// The API of the services that a `.proto` file defines, or that a server lists.
pub fn read<'d>(
    spec: &'d Document,
    documents: &'d Documents<'d>,
    diagnostics: &Diagnostics,
) -> Result<Api, Diagnostic> {
    let mut sources = Sources::new(spec, documents);
    let pool = match &spec.language {
        Language::Reflection(reflection) => link::reflected(reflection, &sources)?,
        _ => sources.compile(diagnostics)?,
    };
    let mut services: Vec<_> = pool.services().collect();
    services.retain(|service| is_served(service, spec, &sources));

    let comments = &Comments::of(&pool);
    let mut reader = GrpcReader {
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

fn is_served(service: &ServiceDescriptor, spec: &Document, sources: &Sources<'_>) -> bool {
    let name = service.full_name();
    if name.starts_with("grpc.reflection.") {
        return false;
    }
    match &spec.language {
        Language::Reflection(reflection) => reflection.services.iter().any(|one| one == name),
        // Google's own services come along with the files that define their types.
        _ => !name.starts_with("google.longrunning.") || sources.is_main(&service.parent_file()),
    }
}

fn label(method: &MethodDescriptor) -> String {
    format!("{}/{}", method.parent_service().full_name(), method.name())
}

/// What the runtime needs to encode and decode messages: the files, less their comments.
fn descriptors(pool: &DescriptorPool) -> Vec<u8> {
    let mut set = FileDescriptorSet::default();
    for file in pool.file_descriptor_protos() {
        set.file.push(FileDescriptorProto {
            source_code_info: None,
            ..file.clone()
        });
    }
    set.encode_to_vec()
}

impl GrpcReader<'_> {
    fn operation(&mut self, method: &MethodDescriptor) -> Result<Operation, Diagnostic> {
        let label = label(method);
        let file = method.parent_file();
        let position = self.comments.position(&file, method.path());
        let place = self.sources.place(file.name(), position);
        if method.is_client_streaming() {
            let message =
                format!("skipped `{label}`: it streams its requests, and a call sends one");
            let fault = Code::StreamingOperation.at(place, message);
            return Err(fault.hint("use the service's unary methods"));
        }
        let mut reply = self.messages.message(&method.output());
        if method.is_server_streaming() {
            reply = stream_of(reply, &mut self.messages.graph);
        }
        let mut inputs = Vec::new();
        if method.input().fields().len() > 0 {
            inputs.push(Input::body(self.messages.message(&method.input())));
        }
        let comment = self.comments.text(&file, method.path(), 1000);
        let warning = match &method.method_descriptor_proto().options {
            Some(options) if options.deprecated() => "Deprecated.",
            _ => "",
        };
        let verb = options::http_method(method);
        let service = method.parent_service();
        let area = service
            .name()
            .strip_suffix("Service")
            .unwrap_or(service.name());
        Ok(Operation {
            id: Some(method.name().to_owned()),
            name: snake_case(&format!("{area} {}", method.name())),
            method: verb.to_owned(),
            path: format!("/{label}"),
            summary: first_sentence(&comment),
            description: sentences([warning, &comment]),
            tags: vec![service.name().to_owned()],
            effect: effect(Some(method.name()), verb, ""),
            request: Request::Grpc(GrpcRequest {
                method: label.clone(),
            }),
            inputs,
            reply: Some(reply),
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
    let fields = vec![
        Field::optional("messages", graph.list_of(message)),
        Field::optional("complete", graph.add(complete)),
    ];
    graph.add(Shape::object(fields))
}
