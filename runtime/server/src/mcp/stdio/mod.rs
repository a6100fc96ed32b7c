//! MCP over standard input and output.

mod lines;
mod transport;

use std::{io, sync::Arc, time::Duration};

use lines::{Inbox, Outbox};
use tenon_engine::Failure;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::watch,
};
use tokio_util::sync::CancellationToken;
use transport::LineTransport;
pub(super) use transport::MAX_BATCH;

use super::{Server, connection::Connection, review_page, signal::hang_up, stop_signal};
use crate::review::Opener;

/// How long a server that was told to stop waits for its client to read the last answers.
const LAST_WRITE_PATIENCE: Duration = Duration::from_secs(1);

/// Serves one client with the newest of `servers`, until its input ends and each of its calls has
/// been answered. The client is told when its tools change.
///
/// SIGTERM, which is how clients stop a server, cancels the calls instead. Either way they are on
/// record, and a login that is being renewed is saved, before this returns.
pub async fn serve(servers: watch::Receiver<Server>, opener: Opener) -> Result<(), Failure> {
    let told_to_stop = stop_signal()?;
    let hung_up = hang_up()?;
    let stop = CancellationToken::new();
    let stopper = stop.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = told_to_stop => {}
            () = hung_up => {}
        }
        stopper.cancel();
    });
    let review = Arc::new(review_page(servers.clone(), opener));
    let mut connection = Connection::new(servers);
    connection.review = Some(review.clone());
    let (input, output) = rmcp::transport::io::stdio_pipes();
    let outcome = converse(&connection, input, output, false, &stop).await;
    review.finish().await;
    connection.server().engine.finish().await;
    outcome
}

/// Answers the lines of `input`. The client `takes_batches` if its protocol is known to have them.
pub(super) async fn converse(
    connection: &Connection,
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
    takes_batches: bool,
    stop: &CancellationToken,
) -> Result<(), Failure> {
    let (outbox, writer) = Outbox::new(output, connection.client_gone.clone());
    let input_ended = connection.input_ended.clone();
    let _ends_with_this = input_ended.clone().drop_guard();
    let transport = LineTransport::new(Inbox::new(input), outbox, input_ended, takes_batches);
    let service = rmcp::service::serve_directly_with_ct(
        connection.clone(),
        transport,
        None,
        stop.child_token(),
    );
    tokio::spawn(connection.clone().announce_changes(service.peer().clone()));
    service.waiting().await.map_err(Failure::internal)?;
    connection.all_requests_ended().await;

    let patience = async {
        stop.cancelled().await;
        tokio::time::sleep(LAST_WRITE_PATIENCE).await;
    };
    let written = tokio::select! {
        written = writer => written.map_err(Failure::internal)?,
        () = patience => Ok(()),
    };
    match written {
        // A client that has closed its end has no use for an error.
        Err(fault) if !has_hung_up(&fault) => Err(Failure::internal(format!(
            "cannot write the output: {fault}"
        ))),
        _ => Ok(()),
    }
}

fn has_hung_up(fault: &io::Error) -> bool {
    use io::ErrorKind::{BrokenPipe, ConnectionReset};
    matches!(fault.kind(), BrokenPipe | ConnectionReset)
}
