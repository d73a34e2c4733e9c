//! Runs a call of a tool: away from the protocol's thread, with progress, and until it is cancelled.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use jet_core::{Mention, Setting};
use jet_formats::Confinement;
use jet_workflows::{Engine, EngineConfig, Error, Job, Monitor, Notice};
use rmcp::RoleServer;
use rmcp::model::{CallToolResult, ContentBlock, ProgressNotificationParam};
use rmcp::service::RequestContext;
use serde_json::Value;

const TICK: Duration = Duration::from_millis(500);
/// The protocol wants each report higher than the last, and clients give up on a call that is silent.
const LEAST_STEP: f64 = 1e-6;
const MOST_NOTES: usize = 20;

/// The one engine that all calls share.
pub struct Model {
    config: EngineConfig,
    engine: Mutex<Option<Arc<Engine>>>,
}

/// What a tool has found. If not all could be judged, the agent gets it as an error.
pub struct Reply {
    pub content: Value,
    pub is_complete: bool,
}

impl Model {
    pub fn new(config: EngineConfig) -> Self {
        Self { config, engine: Mutex::default() }
    }

    /// Waits for any loading. After a failure, the next call tries again.
    pub fn engine(&self) -> Result<Arc<Engine>, Error> {
        let mut engine = self.engine.lock().unwrap_or_else(PoisonError::into_inner);
        let loaded =
            engine.clone().map_or_else(|| Engine::load(self.config.clone()).map(Arc::new), Ok);
        Ok(engine.insert(loaded?).clone())
    }
}

/// An agent can change a tool's arguments, and only its user the rest.
pub fn spelling(mention: &Mention) -> String {
    match mention.setting {
        Setting::Keep | Setting::By | Setting::Threshold | Setting::StateColumns => {
            mention.as_field()
        }
        _ => format!("the command line's {}", mention.as_flag()),
    }
}

pub async fn run(
    (model, folders): (Arc<Model>, Confinement),
    context: RequestContext<RoleServer>,
    work: impl FnOnce(Job, &Confinement) -> Result<Reply, Error> + Send + 'static,
) -> CallToolResult {
    // They say what was skipped or cut, which an agent must not take for a no.
    let (note, notes) = std::sync::mpsc::sync_channel(MOST_NOTES);
    let monitor = Monitor::new(move |(Notice::Note(text) | Notice::Warning(text))| {
        let _ = note.try_send(text.spelled(spelling));
    });
    let _ends_work = scopeguard::guard(monitor.clone(), |monitor| _ = monitor.cancel());
    let own_monitor = monitor.clone();
    let working = tokio::task::spawn_blocking(move || {
        let mut job = Job::on_engine(model.engine()?);
        (job.monitor, job.confinement) = (own_monitor, Some(folders.clone()));
        work(job, &folders)
    });
    let failure = |message: String| CallToolResult::error(vec![ContentBlock::text(message)]);
    let Reply { mut content, is_complete } = tokio::select! {
        ended = working => match ended {
            Ok(Ok(reply)) => reply,
            Ok(Err(error)) => return failure(error.spelled(spelling).to_string()),
            Err(panic) => return failure(panic.to_string()),
        },
        () = context.ct.cancelled() => return failure("cancelled".into()),
        never = report_progress(&monitor, &context) => never,
    };
    let notes: Vec<_> = notes.try_iter().collect();
    if !notes.is_empty() {
        content["notes"] = notes.into();
    }
    if is_complete {
        CallToolResult::structured(content)
    } else {
        CallToolResult::structured_error(content)
    }
}

/// As a share of the work, if the client has asked for it.
async fn report_progress(monitor: &Monitor, context: &RequestContext<RoleServer>) -> Reply {
    let Some(token) = context.meta.get_progress_token() else {
        return std::future::pending().await;
    };
    let mut share = 0.0_f64;
    loop {
        tokio::time::sleep(TICK).await;
        let now = monitor.progress();
        share = now.and_then(|it| it.share).unwrap_or(0.0).max(share + LEAST_STEP);
        let message = now.map_or("Loading".into(), |it| format!("{} rows judged", it.rows));
        let report = ProgressNotificationParam::new(token.clone(), share);
        let report = report.with_total(share.max(1.0)).with_message(message);
        // A client that has gone ends the call by other means.
        let _ = context.peer.notify_progress(report).await;
    }
}
