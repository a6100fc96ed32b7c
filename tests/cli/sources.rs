//! GraphQL, gRPC and OData: what reaches the API, and what comes back.

mod graphql;
mod grpc;
mod grpc_server;
mod odata;

use crate::support::*;

/// Adds the connector `api`, for a spec with this text.
fn add(desk: &Desk, spec: &str, base_url: &str, more: &str) {
    desk.write("spec", spec);
    desk.write(
        "connector.yaml",
        format!("name: api\nspec: spec\nbase_url: {base_url}\n{more}"),
    );
    desk.run(&["connector", "add", "api", "--from", "connector.yaml"])
        .ok();
}
