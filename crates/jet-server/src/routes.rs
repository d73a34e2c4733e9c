//! The routes and their handlers.

use std::num::NonZeroU16;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use axum::{Json, Router};
use jet_core::wire::Rejected;
use jet_core::{ImageLimits, Spelling};
use jet_engine::{Batching, Engine, Settings};
use serde_json::{Value, json};

use crate::access::Access;
use crate::error::HttpError;
use crate::parser_pool::{ParserPool, internal_error};
use crate::queue::Queue;
use crate::request::{self, Received};
use crate::uploads::Uploads;

const HEALTH_PATH: &str = "/health";
const OPENAPI_PATH: &str = "/openapi.json";
const OPENAPI: &str = include_str!("openapi.json");
const ROUTES: &str =
    "requests go to POST /v1/systemone, and GET /openapi.json describes every route";
/// Clients require a date, and a GGUF file records none.
const UNKNOWN_DATE: &str = "1970-01-01";

/// A server's settings.
pub struct Options {
    pub access: Access,
    /// The most requests in progress at once.
    pub max_queue: NonZeroU16,
    pub image_limits: ImageLimits,
    /// How refusals name the settings that would have let a request through.
    pub spelling: Spelling,
}

pub struct Server {
    pub uploads: Uploads,
    pub queue: Queue,
    engine: Engine,
    settings: Settings,
    options: Options,
    parsers: ParserPool,
    /// Counts up from the start time in nanoseconds, so ids do not repeat after a restart.
    next_id: AtomicU64,
}

type Shared = State<Arc<Server>>;

impl Server {
    pub fn new(engine: Engine, options: Options) -> Self {
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        let (uploads, queue) = (Uploads::new(options.max_queue), Queue::new(options.max_queue));
        let (settings, parsers) = (engine.settings(), ParserPool::new());
        Self { uploads, queue, engine, settings, options, parsers, next_id: start.into() }
    }

    /// hyper drops this future when the client leaves, which cancels the request wherever it is.
    async fn answer(
        &self,
        headers: HeaderMap,
        body: Body,
    ) -> Result<jet_engine::Response, HttpError> {
        let bytes = self.uploads.receive(body).await?;
        if headers.get("x-jet-settings").is_some_and(|known| *known != self.settings.digest) {
            let message = "it has been started again with other settings";
            return Err(HttpError::new(StatusCode::CONFLICT, "conflict_error", message));
        }
        let place = self.queue.admit()?;
        let (mut submitter, mut responses) = match headers.get("x-jet-heads") {
            // Only the client knows whether the heads were checked for its threshold or filter.
            Some(wanted) => {
                let cascade = self.engine.cascade().filter(|_| wanted == "true");
                self.engine.channel_through(Batching::eager(), cascade)
            }
            None => self.engine.channel(Batching::eager()),
        };
        let limits = self.options.image_limits;
        // The parser holds the place in the queue, since it runs on if the client leaves.
        let submit = move |headers: &HeaderMap, bytes| {
            let Received { request, images, original } = request::read(headers, bytes, limits)?;
            submitter.submit_multimodal(&request, &images);
            Ok::<_, HttpError>((place, request.request_id, original))
        };
        let (_place, request_id, original) = self.parsers.run(headers, bytes, submit).await??;
        let result =
            async { responses.next_async().await.unwrap_or_else(|| Err(internal_error())) };
        let response = self.queue.count(result).await;
        Ok(original.restore(response.map_err(|error| Rejected { request_id, error })?))
    }

    async fn refuse(&self, body: Body, error: HttpError) -> Response {
        self.uploads.discard(body).await;
        error.into_response(self.options.spelling)
    }
}

pub fn router(server: Arc<Server>) -> Router {
    Router::new()
        .route("/v1/systemone", post(decide))
        .route("/v1/models", get(models))
        .route("/v1/settings", get(settings))
        .route("/v1/fingerprint", get(fingerprint))
        .route(HEALTH_PATH, get(health))
        .route(OPENAPI_PATH, get(([(header::CONTENT_TYPE, "application/json")], OPENAPI)))
        .fallback(|server, body| no_route(server, body, StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(|server, body| {
            no_route(server, body, StatusCode::METHOD_NOT_ALLOWED)
        })
        .layer(middleware::from_fn_with_state(Arc::clone(&server), check_access_and_add_id))
        .with_state(server)
}

async fn check_access_and_add_id(State(server): Shared, request: Request, next: Next) -> Response {
    let id = server.next_id.fetch_add(1, Ordering::Relaxed);
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let access = &server.options.access;
    let allowed = access.check_origin(request.headers()).and_then(|()| match uri.path() {
        HEALTH_PATH | OPENAPI_PATH => Ok(()),
        _ => access.check_key(request.headers()),
    });
    let mut response = match allowed {
        Ok(()) => next.run(request).await,
        Err(error) => server.refuse(request.into_body(), error).await,
    };
    tracing::debug!("request {id}: {method} {} {}", uri.path(), response.status());
    response.headers_mut().insert("x-typesafe-request-id", HeaderValue::from(id));
    response
}

async fn decide(State(server): Shared, headers: HeaderMap, body: Body) -> Response {
    match server.answer(headers, body).await {
        Ok(response) => Json(response).into_response(),
        Err(error) => error.into_response(server.options.spelling),
    }
}

async fn models(State(server): Shared) -> Json<Value> {
    let description = "The model that this Jet server runs, whichever a request names";
    let name = server.engine.model_id();
    let model = json!({"name": name, "description": description, "release_date": UNKNOWN_DATE});
    Json(json!({"models": [model]}))
}

async fn settings(State(server): Shared) -> Response {
    Json(&server.settings).into_response()
}

async fn fingerprint(State(server): Shared) -> Response {
    let spelling = server.options.spelling;
    // The first time, it may hash the model's files.
    let made = tokio::task::spawn_blocking(move || server.engine.typed_fingerprint()).await;
    match made.unwrap_or_else(|_| Err(internal_error())) {
        Ok(fingerprint) => Json(fingerprint).into_response(),
        Err(error) => HttpError::from(error).into_response(spelling),
    }
}

async fn health(State(server): Shared) -> Json<Value> {
    let (queue, stats) = (&server.queue, server.engine.stats());
    let requests = json!({
        "in_progress": queue.in_progress(),
        "waiting": stats.requests_waiting,
        "batches": stats.batches,
        "answered": queue.answered,
        "abandoned": queue.abandoned,
    });
    Json(json!({"status": "ok", "requests": requests, "scoring_seconds": stats.scoring_seconds}))
}

async fn no_route(State(server): Shared, body: Body, status: StatusCode) -> Response {
    server.refuse(body, HttpError::new(status, "not_found_error", ROUTES)).await
}
