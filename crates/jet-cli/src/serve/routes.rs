//! The routes and their handlers.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::SystemTime;

use axum::Router;
use axum::body::Body;
use axum::extract::{Request, State};
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::{self, Next};
use axum::response::{IntoResponse, Response};
use axum::routing::{get, post};
use jet_core::{Error, ErrorCode};
use serde::Serialize;
use serde_json::json;
use tokio::sync::oneshot;

use super::access::Access;
use super::body;
use super::queue::{Client, Job, Queue};
use super::refusal::Refusal;
use super::request::RequestReader;

const HEALTH_PATH: &str = "/health";
const ROUTES: &str = "the routes are POST /v1/systemone, GET /v1/models and GET /health";
/// Clients require a date, and a GGUF file records none.
const UNKNOWN_DATE: &str = "1970-01-01";

pub struct Server {
    pub queue: Arc<Queue>,
    access: Access,
    reader: RequestReader,
    model_id: String,
    /// Counts up from the start time in nanoseconds, so ids do not repeat after a restart.
    next_id: AtomicU64,
}

impl Server {
    pub fn new(access: Access, reader: RequestReader, queue: Arc<Queue>, model_id: &str) -> Self {
        let start = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos() as u64;
        Self { queue, access, reader, model_id: model_id.into(), next_id: start.into() }
    }
}

pub fn router(server: Server) -> Router {
    let server = Arc::new(server);
    Router::new()
        .route("/v1/systemone", post(decide))
        .route("/v1/models", get(models))
        .route(HEALTH_PATH, get(health))
        .fallback(|body| no_route(body, StatusCode::NOT_FOUND))
        .method_not_allowed_fallback(|body| no_route(body, StatusCode::METHOD_NOT_ALLOWED))
        .layer(middleware::from_fn_with_state(Arc::clone(&server), guard_and_number))
        .with_state(server)
}

async fn guard_and_number(
    State(server): State<Arc<Server>>,
    request: Request,
    next: Next,
) -> Response {
    let id = server.next_id.fetch_add(1, Ordering::Relaxed);
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let allowed = server.access.check_site(request.headers()).and_then(|()| match uri.path() {
        HEALTH_PATH => Ok(()),
        _ => server.access.check_key(request.headers()),
    });
    let mut response = match allowed {
        Ok(()) => next.run(request).await,
        Err(refusal) => refuse(request.into_body(), refusal).await.into_response(),
    };
    tracing::debug!("request {id}: {method} {} {}", uri.path(), response.status());
    response.headers_mut().insert("x-typesafe-request-id", HeaderValue::from(id));
    response
}

/// hyper drops this future when the client leaves, which closes the reply channel.
async fn decide(
    State(server): State<Arc<Server>>,
    headers: HeaderMap,
    body: Body,
) -> Result<Response, Refusal> {
    let place = match server.queue.take_place() {
        Ok(place) => place,
        Err(refusal) => return Err(refuse(body, refusal).await),
    };
    let bytes = body::receive(body).await?;
    let (reply, answer) = oneshot::channel();
    tokio::task::spawn_blocking(move || {
        if reply.is_closed() {
            return;
        }
        match server.reader.read(&headers, bytes) {
            Ok((prepared, request_id)) => {
                server.queue.push(Job { prepared, client: Client { request_id, reply, place } });
            }
            Err(refusal) => {
                drop(place);
                let _ = reply.send(Err(refusal));
            }
        }
    });
    let lost = |_| Error::new(ErrorCode::InferenceFailed, "the request was lost to a fault in Jet");
    Ok(json_response(&answer.await.map_err(lost)??))
}

async fn models(State(server): State<Arc<Server>>) -> Response {
    let description = "The model that this Jet server runs, whichever a request names";
    let model =
        json!({"name": server.model_id, "description": description, "release_date": UNKNOWN_DATE});
    json_response(&json!({"models": [model]}))
}

async fn health(State(server): State<Arc<Server>>) -> Response {
    json_response(&json!({"status": "ok", "requests": server.queue.counts()}))
}

async fn no_route(body: Body, status: StatusCode) -> Refusal {
    refuse(body, Refusal::new(status, "not_found_error", ROUTES)).await
}

async fn refuse(body: Body, refusal: Refusal) -> Refusal {
    body::discard(body).await;
    refusal
}

pub fn json_response(body: &impl Serialize) -> Response {
    let json = serde_json::to_vec(body).expect("responses have only string keys");
    ([(header::CONTENT_TYPE, "application/json")], json).into_response()
}
