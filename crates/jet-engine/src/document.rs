//! A request whose state is judged a window at a time, each in a turn of its own. When one is
//! answered, the model's thread joins that answer to the earlier ones and prepares the next.

use jet_core::judge::ShouldStop;
use jet_core::windows::{self, Cutter, Window};
use jet_core::{Error, Image, Request, Response, trained, wire};
use serde_json::Value;

use crate::pipeline::Pipeline;
use crate::prepare::Prepared;
use crate::route::Route;

/// Only one window is ever tokens, and only the strongest answers so far are kept.
pub(crate) struct Document {
    tokens: usize,
    text: String,
    /// The request about the current window.
    request: Request,
    /// The JSON pointer to where a window stands in that request's state.
    field: String,
    images: Vec<Image>,
    window: Window,
    /// None if the model is not calibrated, since no fixed amount would suit it.
    prior_of_yes: Option<f64>,
    so_far: Option<Response>,
}

impl Document {
    /// None if the state fits one window, or the engine has none.
    pub fn open(
        pipeline: &Pipeline,
        request: &Request,
        images: &[Image],
    ) -> Result<Option<Self>, Error> {
        let Some(tokens) = pipeline.setup.config.windows else { return Ok(None) };
        let is_long = |text: &str| pipeline.tokenizer.exceeds(text, tokens);
        let (state, field, text) = match &request.state {
            Value::String(text) if is_long(text) => (Value::Null, String::new(), text.clone()),
            Value::String(_) => return Ok(None),
            state => {
                // A window of a text is checked like any request, so only a text may pass the limits.
                wire::validate(request)?;
                let json = state.to_string();
                if !is_long(&json) {
                    return Ok(None);
                }
                let beside_text = without_longest_string(state);
                let beside_text = beside_text.filter(|(rest, ..)| !is_long(&rest.to_string()));
                beside_text.unwrap_or((Value::Null, String::new(), json))
            }
        };
        let fits = |most| !pipeline.tokenizer.exceeds(&text, most);
        Ok(Some(Self {
            prior_of_yes: pipeline.is_trained.then(|| trained::prior_of_window(tokens, fits)),
            window: cutter(pipeline, tokens).first(&text),
            tokens,
            text,
            request: request.about(state),
            field,
            images: images.to_vec(),
            so_far: None,
        }))
    }

    /// The request about the current window.
    pub fn prepare(&mut self, pipeline: &Pipeline, stop: ShouldStop) -> Result<Prepared, Error> {
        if let Some(place) = self.request.state.pointer_mut(&self.field) {
            *place = self.text[self.window.bytes.clone()].into();
        }
        let mut prepared = pipeline.prepare(&self.request, &self.images, &Route::Model, stop)?;
        for asked in &mut prepared.questions {
            if let Some(prior) = self.prior_of_yes
                && asked.question.kind().is_yes_or_no()
            {
                *asked.prior_of_yes.get_or_insert(0.0) += prior;
            }
        }
        Ok(prepared)
    }

    /// Takes the current window's response. After the last it gives the whole text's, and otherwise
    /// it moves on.
    pub fn absorb(&mut self, pipeline: &Pipeline, response: Response) -> Option<Response> {
        let mut all = windows::join(self.so_far.take(), response, self.window.span);
        let Some(next) = cutter(pipeline, self.tokens).after(&self.text, &self.window) else {
            all.span_field = Some(self.field.clone()).filter(|field| !field.is_empty());
            return Some(all);
        };
        (self.window, self.so_far) = (next, Some(all));
        None
    }

    /// How much of the text lies before the current window.
    pub fn bytes_read(&self) -> usize {
        self.window.bytes.start
    }
}

fn cutter(pipeline: &Pipeline, tokens: usize) -> Cutter<impl Fn(&str, usize) -> bool> {
    Cutter { tokens, fits: |piece: &str, most| !pipeline.tokenizer.exceeds(piece, most) }
}

/// The rest of the state, the string's JSON pointer, and the string.
fn without_longest_string(state: &Value) -> Option<(Value, String, String)> {
    let (field, text) = longest_string(state)?;
    let mut rest = state.clone();
    rest.pointer_mut(&field)?.take();
    Some((rest, field, text.to_owned()))
}

fn longest_string(value: &Value) -> Option<(String, &str)> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => (0_usize..).map(|index| index.to_string()).zip(items).collect(),
        Value::Object(fields) => {
            fields.iter().map(|(key, it)| (key.replace('~', "~0").replace('/', "~1"), it)).collect()
        }
        other => return Some((String::new(), other.as_str()?)),
    };
    let inside = |(step, child): (String, _)| {
        longest_string(child).map(|(path, text)| (format!("/{step}{path}"), text))
    };
    children.into_iter().filter_map(inside).max_by_key(|(_, text)| text.len())
}
