//! GraphQL, gRPC and OData: what reaches the API, and what comes back.

mod graphql;
mod graphql_fields;
mod grpc;
mod grpc_server;
mod odata;
mod odata_servers;

use crate::support::*;

/// Adds the connector `api`, for a spec with this text.
fn add(machine: &Machine, spec: &str, base_url: &str, more: &str) {
    machine.write("spec", spec);
    machine.write(
        "connector.yaml",
        format!("name: api\nspec: spec\nbase_url: {base_url}\n{more}"),
    );
    machine
        .run(&["connector", "add", "api", "--from", "connector.yaml"])
        .ok();
}
