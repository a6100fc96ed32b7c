//! Imports that need no file: protobuf's well-known types, and the least of `google.api` that reads.

use prost_reflect::prost_types::FileDescriptorProto;
use protox::file::{File, FileResolver, GoogleFileResolver};

const HTTP: &str = "package google.api;
message HttpRule {
  string selector = 1;
  oneof pattern {
    string get = 2; string put = 3; string post = 4; string delete = 5; string patch = 6;
    CustomHttpPattern custom = 8;
  }
  string body = 7;
  repeated HttpRule additional_bindings = 11;
  string response_body = 12;
}
message CustomHttpPattern { string kind = 1; string path = 2; }";

const ANNOTATIONS: &str = r#"package google.api;
import "google/api/http.proto";
import "google/protobuf/descriptor.proto";
extend google.protobuf.MethodOptions { HttpRule http = 72295728; }"#;

const FIELD_BEHAVIOR: &str = r#"package google.api;
import "google/protobuf/descriptor.proto";
enum FieldBehavior {
  FIELD_BEHAVIOR_UNSPECIFIED = 0; OPTIONAL = 1; REQUIRED = 2; OUTPUT_ONLY = 3; INPUT_ONLY = 4;
  IMMUTABLE = 5; UNORDERED_LIST = 6; NON_EMPTY_DEFAULT = 7; IDENTIFIER = 8;
}
extend google.protobuf.FieldOptions { repeated FieldBehavior field_behavior = 1052; }"#;

const HTTP_BODY: &str = r#"package google.api;
import "google/protobuf/any.proto";
message HttpBody { string content_type = 1; bytes data = 2; repeated google.protobuf.Any extensions = 3; }"#;

const STATUS: &str = r#"package google.rpc;
import "google/protobuf/any.proto";
message Status { int32 code = 1; string message = 2; repeated google.protobuf.Any details = 3; }"#;

pub fn well_known(import: &str) -> Option<FileDescriptorProto> {
    GoogleFileResolver::new()
        .open_file(import)
        .ok()
        .map(Into::into)
}

/// Stands in for a file of Google's that the user has no copy of.
pub fn stand_in(import: &str) -> Option<FileDescriptorProto> {
    let source = match import {
        "google/api/http.proto" => HTTP,
        "google/api/annotations.proto" => ANNOTATIONS,
        "google/api/field_behavior.proto" => FIELD_BEHAVIOR,
        "google/api/httpbody.proto" => HTTP_BODY,
        "google/rpc/status.proto" => STATUS,
        // These declare only options that are dropped unread.
        "google/api/client.proto"
        | "google/api/field_info.proto"
        | "google/api/resource.proto"
        | "google/api/routing.proto"
        | "google/api/visibility.proto" => "",
        _ => return None,
    };
    File::from_source(import, &format!("syntax = \"proto3\";\n{source}"))
        .ok()
        .map(Into::into)
}
