//! Failures as HTTP responses.
//!
//! Each body has the failure twice: under `detail` for System One clients, and under `error` as
//! `jet judge` prints it.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use jet_core::wire::Rejected;
use jet_core::{Error, ErrorCode, Phrase, Spelling};
use serde_json::{Value, json};

pub struct HttpError(Box<Details>);

struct Details {
    status: StatusCode,
    code: Value,
    message: Phrase,
    /// The path to the faulty part of the body.
    field: Vec<Value>,
    request_id: Option<Value>,
}

impl HttpError {
    pub fn new(status: StatusCode, code: impl Into<Value>, message: impl Into<Phrase>) -> Self {
        let (code, message) = (code.into(), message.into());
        Self(Box::new(Details { status, code, message, field: Vec::new(), request_id: None }))
    }

    /// The server has no room now, and the client may try again.
    pub fn busy(message: impl Into<Phrase>) -> Self {
        Self::new(StatusCode::TOO_MANY_REQUESTS, "rate_limit_error", message)
    }

    pub fn into_response(self, spelling: Spelling) -> Response {
        let Details { status, code, message, field, request_id } = *self.0;
        let message = message.spelled(spelling);
        if status.is_server_error() {
            tracing::error!("{message}");
        }
        let detail = if status == StatusCode::UNPROCESSABLE_ENTITY {
            // Clients may join these as text, so the path ends before any index.
            let keys = field.iter().map_while(Value::as_str);
            let location: Vec<_> = ["body"].into_iter().chain(keys).collect();
            json!([{"loc": location, "msg": message, "type": code}])
        } else {
            json!({"error_type": code, "message": message})
        };
        let mut body = json!({"detail": detail, "error": {"code": code, "message": message}});
        if let Some(id) = request_id {
            body["request_id"] = id;
        }
        let mut response = (status, axum::Json(body)).into_response();
        let advice = match status {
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

impl From<Rejected> for HttpError {
    fn from(Rejected { request_id, error }: Rejected) -> Self {
        let status = match error.code() {
            ErrorCode::InvalidJson
            | ErrorCode::InvalidRequest
            | ErrorCode::InvalidImage
            | ErrorCode::Unsupported => StatusCode::UNPROCESSABLE_ENTITY,
            ErrorCode::LimitExceeded | ErrorCode::ContextOverflow => StatusCode::PAYLOAD_TOO_LARGE,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        let (code, field) = (json!(error.code()), error.field().to_vec());
        Self(Box::new(Details { status, code, message: error.into(), field, request_id }))
    }
}

impl From<Error> for HttpError {
    fn from(error: Error) -> Self {
        Rejected { request_id: None, error }.into()
    }
}
