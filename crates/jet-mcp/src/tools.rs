//! The tools. Each one's comment is its description for an agent.

use std::sync::Arc;

use jet_core::{ensure, failure};
use jet_formats::{Confinement, ImageLoader};
use jet_workflows::{Error, FilterOptions, Job, RankOptions};
use rmcp::handler::server::wrapper::Parameters;
use rmcp::model::{CallToolResult, Implementation, ServerCapabilities, ServerConfig};
use rmcp::service::RequestContext;
use rmcp::{RoleServer, ServerHandler, tool, tool_handler, tool_router};
use serde_json::json;

use crate::arguments::{Ask, Filter, Judge, Rank};
use crate::calls::{self, Model, Reply};
use crate::results::{Findings, verdict};

type Context = RequestContext<RoleServer>;

pub struct Tools {
    pub model: Arc<Model>,
    pub folders: Confinement,
}

#[tool_router]
impl Tools {
    /// Ask one question about a text, or about a file that you need not read. Returns the answer and each candidate's probability.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn ask(&self, Parameters(call): Parameters<Ask>, context: Context) -> CallToolResult {
        self.run(context, move |job, folders| {
            let question = call.asked.question()?;
            let asked = match (call.text.filter(|text| !text.trim().is_empty()), call.path) {
                (Some(text), None) => job.ask(&question, &text, None)?,
                (None, Some(path)) => {
                    let path = folders.find(&path)?;
                    ensure!(
                        !path.is_dir(),
                        "that is a folder; `filter` asks about each of its files"
                    );
                    job.ask_about_file(&question, path, None)?
                }
                _ => return Err(failure!(InvalidRequest, "give either a `text` or a `path`")),
            };
            Ok(Reply { content: verdict(&question, &asked.response.answers[0]), is_complete: true })
        })
        .await
    }

    /// Find the files, rows, paragraphs, lines or texts for which a question gets a yes, as a grep that understands. Returns how many there are, and the places of the first ones.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn filter(
        &self,
        Parameters(call): Parameters<Filter>,
        context: Context,
    ) -> CallToolResult {
        self.run(context, move |mut job, folders| {
            let (question, inputs) =
                (call.asked.question()?, call.search.inputs(&mut job, folders)?);
            let mut findings = Findings::new(&question, inputs.texts.is_some(), call.search.limit);
            let mut options = FilterOptions::default();
            (options.keep, options.threshold) = (call.keep.unwrap_or_default(), call.threshold);
            let summary = job.filter(&question, &inputs.paths, &options, |it| findings.add(it))?;
            Ok(findings.reply(summary))
        })
        .await
    }

    /// Order files, rows, paragraphs, lines or texts by the probability of yes, or by their level on a scale. Returns the places of the best ones, best first.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn rank(&self, Parameters(call): Parameters<Rank>, context: Context) -> CallToolResult {
        self.run(context, move |mut job, folders| {
            let (question, inputs) =
                (call.asked.question()?, call.search.inputs(&mut job, folders)?);
            let mut findings = Findings::new(&question, inputs.texts.is_some(), call.search.limit);
            let mut options = RankOptions::default();
            (options.by, options.top) = (call.by.unwrap_or_default(), Some(findings.limit));
            let summary = job.rank(&question, &inputs.paths, &options, |it| findings.add(it))?;
            Ok(findings.reply(summary))
        })
        .await
    }

    /// Ask several typed questions about one state at once, which is faster than one by one. Takes a request in Jet's JSON format, and returns its response.
    #[tool(annotations(read_only_hint = true, open_world_hint = false))]
    async fn judge(&self, Parameters(call): Parameters<Judge>, context: Context) -> CallToolResult {
        self.run(context, move |job, folders| {
            let envelope = call.envelope()?;
            let loader = ImageLoader::with_folder("", job.engine.image_limits());
            let images = loader.confined(Some(folders.clone())).load(&envelope.images)?;
            Ok(Reply {
                content: json!(job.respond(envelope.request, images, None)?),
                is_complete: true,
            })
        })
        .await
    }
}

impl Tools {
    async fn run(
        &self,
        context: Context,
        work: impl FnOnce(Job, &Confinement) -> Result<Reply, Error> + Send + 'static,
    ) -> CallToolResult {
        calls::run((self.model.clone(), self.folders.clone()), context, work).await
    }
}

#[tool_handler]
impl ServerHandler for Tools {
    fn get_info(&self) -> ServerConfig {
        let instructions = format!(
            "A small local model answers yes-or-no, multiple-choice and rating questions, with \
             probabilities. Use it to sift files and texts without reading them. It writes no text, \
             and can be wrong. It reads only below {}.",
            self.folders
        );
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("jet", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }
}
