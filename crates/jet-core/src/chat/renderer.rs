//! Runs a chat template as `transformers` would, within limits: it comes from a downloaded file.

use std::io;

use minijinja::value::ValueKind;
use minijinja::{Environment, ErrorKind, State, Value, context};
use serde::Serialize;

use super::{instrument, transformers};
use crate::wire::{MAX_NESTING, MAX_TEXT_BYTES};

const NAME: &str = "chat template";
/// Instructions for one rendering. Real templates need fewer than a thousand.
const FUEL: u64 = 100_000;
const RECURSION_LIMIT: usize = 64;
/// A `set` block collects the template's own text before its size is checked, and each instruction
/// may add the longest such text. The fuel is lowered to keep that within this many bytes.
const MOST_CAPTURED_BYTES: u64 = 256 << 20;

#[derive(Clone, Copy)]
struct Limits {
    /// Bytes or items in a variable, a printed value or the whole prompt.
    size: usize,
    /// The same, over all the variables and printed values of one rendering.
    total: usize,
    nesting: usize,
}

const FOR_PLACEHOLDERS: Limits = Limits { size: 64 << 10, total: 16 << 20, nesting: 16 };
/// Escaping can make six bytes of one.
const FOR_REQUESTS: Limits =
    Limits { size: 8 * MAX_TEXT_BYTES, total: 64 * MAX_TEXT_BYTES, nesting: 16 + MAX_NESTING };

pub(crate) struct Renderer(Environment<'static>, Limits);

impl Renderer {
    pub(super) fn new(template: &str, bos: &str, eos: &str) -> Result<Self, String> {
        Self::within(FOR_PLACEHOLDERS, template, [bos, eos])
    }

    /// For a template that is given a request's own values.
    pub fn for_requests(template: &str) -> Result<Self, String> {
        Self::within(FOR_REQUESTS, template, ["", ""])
    }

    fn within(limits: Limits, template: &str, [bos, eos]: [&str; 2]) -> Result<Self, String> {
        let mut environment = Environment::new();
        transformers::configure(&mut environment);
        environment.add_global("bos_token", bos);
        environment.add_global("eos_token", eos);
        let (template, longest_text) = instrument::add_size_checks(template)?;
        environment.set_fuel(Some(FUEL.min(MOST_CAPTURED_BYTES / longest_text.max(1) as u64)));
        environment.set_recursion_limit(RECURSION_LIMIT);
        let check = move |state: &State, value| within_size_limit(state, value, limits);
        environment.add_filter(instrument::SIZE_FILTER, check);
        environment.set_formatter(move |output, state, value| {
            Ok(output.write_str(&transformers::to_str(&check(state, value.clone())?))?)
        });
        environment.add_template_owned(NAME, template).map_err(|it| describe(it, limits))?;
        Ok(Self(environment, limits))
    }

    pub(super) fn render(
        &self,
        messages: &[serde_json::Value],
        add_generation_prompt: bool,
        thinking: bool,
    ) -> Result<String, String> {
        // Makers have given the switch for reasoning two names.
        self.render_with(
            context! { messages, add_generation_prompt, thinking, enable_thinking => thinking },
        )
    }

    pub fn render_with(&self, variables: impl Serialize) -> Result<String, String> {
        let mut output = Bounded(Vec::new(), self.1.size);
        let template = self.0.get_template(NAME);
        let rendered =
            template.and_then(|it| it.render_captured_to(variables, &mut output).map(drop));
        rendered.map_err(|error| describe(error, self.1))?;
        Ok(String::from_utf8_lossy(&output.0).into_owned())
    }
}

/// Bytes, and the most that it takes.
struct Bounded(Vec<u8>, usize);

impl io::Write for Bounded {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let room = self.1 - self.0.len();
        self.0.write(&bytes[..bytes.len().min(room)])
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

fn within_size_limit(
    state: &State,
    value: Value,
    limits: Limits,
) -> Result<Value, minijinja::Error> {
    let too_large = |what| minijinja::Error::new(ErrorKind::InvalidOperation, what);
    let room = room_after(&value, limits.size, limits.nesting)
        .ok_or_else(|| too_large("a value grows too large"))?;
    let earlier = state.get_temp(instrument::SIZE_FILTER).and_then(|it| it.as_usize()).unwrap_or(0);
    let total = earlier + limits.size - room;
    state.set_temp(instrument::SIZE_FILTER, total.into());
    if total > limits.total {
        Err(too_large("its values are too large together"))
    } else {
        Ok(value)
    }
}

/// What is left of `room` after a value's items and bytes, if they fit and nest no deeper.
fn room_after(value: &Value, room: usize, depth: usize) -> Option<usize> {
    let room = room.checked_sub(1 + value.as_str().map_or(0, str::len))?;
    let Some(mut items) = value.as_object().and_then(|object| object.try_iter()) else {
        return Some(room);
    };
    let depth = depth.checked_sub(1)?;
    items.try_fold(room, |room, item| {
        let entry = if value.kind() == ValueKind::Map { value.get_item(&item).ok() } else { None };
        entry.iter().chain([&item]).try_fold(room, |room, it| room_after(it, room, depth))
    })
}

fn describe(error: minijinja::Error, limits: Limits) -> String {
    match error.kind() {
        ErrorKind::OutOfFuel => "it takes too many steps".into(),
        ErrorKind::WriteFailure => format!("it prints more than {} bytes", limits.size),
        _ => error.to_string(),
    }
}
