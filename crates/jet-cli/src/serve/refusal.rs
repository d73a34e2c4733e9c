//! Failures as HTTP responses.
//!
//! Each body has the failure twice: under `detail` for System One clients, and under `error` as
//! `jet judge` prints it.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use jet_core::{Error, ErrorCode};
use serde_json::{Value, json};

use super::routes::json_response;

const REQUEST_FIELDS: [&str; 5] = ["state", "questions", "request_id", "images", "assets"];

pub struct Refusal {
    status: StatusCode,
    code: Value,
    message: String,
    request_id: Option<Box<Value>>,
}

impl Refusal {
    pub fn new(status: StatusCode, code: &str, message: impl Into<String>) -> Self {
        Self { status, code: code.into(), message: message.into(), request_id: None }
    }

    pub fn of_request(error: Error, request_id: Option<Value>) -> Self {
        let status = match error.code() {
            ErrorCode::InvalidJson
            | ErrorCode::InvalidRequest
            | ErrorCode::InvalidImage
            | ErrorCode::Unsupported => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorCode::LimitExceeded | ErrorCode::ContextOverflow => StatusCode::PAYLOAD_TOO_LARGE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let request_id = request_id.map(Box::new);
        Self { status, code: json!(error.code()), message: error.message().into(), request_id }
    }

    /// The field that the message starts with, as far as its path is plain names.
    fn location(&self) -> Vec<&str> {
        let path = self.message.split([':', '[']).next().unwrap_or_default();
        let is_field = path.split('.').next().is_some_and(|name| REQUEST_FIELDS.contains(&name));
        ["body"].into_iter().chain(path.split('.').filter(|_| is_field)).collect()
    }
}

impl From<Error> for Refusal {
    fn from(error: Error) -> Self {
        Self::of_request(error, None)
    }
}

impl IntoResponse for Refusal {
    fn into_response(self) -> Response {
        let Self { status, code, message, request_id } = &self;
        if status.is_server_error() {
            tracing::error!("{message}");
        }
        let detail = if *status == StatusCode::UNPROCESSABLE_ENTITY {
            json!([{"loc": self.location(), "msg": message, "type": code}])
        } else {
            json!({"error_type": code, "message": message})
        };
        let mut body = json!({"detail": detail, "error": {"code": code, "message": message}});
        if let Some(id) = request_id {
            body["request_id"] = json!(id);
        }
        let mut response = (*status, json_response(&body)).into_response();
        let advice = match *status {
            StatusCode::TOO_MANY_REQUESTS => Some((header::RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            StatusCode::UNSUPPORTED_MEDIA_TYPE => Some((header::ACCEPT_ENCODING, "zstd, gzip")),
            _ => None,
        };
        if let Some((name, value)) = advice {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }
}
