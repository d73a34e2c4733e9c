//! Jet's workflows as tools of the Model Context Protocol. This crate is internal: people use `jet mcp`.
//!
//! `tools` names the tools, `arguments` reads what an agent sends, and `results` words what it gets back.
//! `calls` runs each call on a thread of its own, with progress and cancelling.

mod arguments;
mod calls;
mod results;
mod tools;

use std::io;
use std::sync::Arc;

use jet_core::prompt::TOKENISING_STACK_BYTES;
use jet_formats::Confinement;
use jet_workflows::EngineConfig;
use rmcp::ServiceExt;
use rmcp::service::ServerInitializeError;

use crate::calls::Model;
use crate::tools::Tools;

/// Serves standard input and output until the input ends. The model may then still be loading.
pub fn serve(config: EngineConfig, folders: Confinement) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .thread_stack_size(TOKENISING_STACK_BYTES)
        .enable_all()
        .build()?;
    let model = Arc::new(Model::new(config));
    // Clients wait only seconds for the handshake, and a download takes minutes.
    let loading = model.clone();
    runtime
        .spawn_blocking(move || loading.engine().inspect_err(|error| tracing::error!("{error}")));
    let ended = runtime.block_on(async {
        match (Tools { model, folders }).serve(rmcp::transport::stdio()).await {
            Ok(service) => service.waiting().await.map(drop).map_err(io::Error::other),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(cause) => Err(io::Error::other(cause)),
        }
    });
    runtime.shutdown_background();
    ended
}
