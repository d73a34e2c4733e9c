//! Runs a chat template as `transformers` would, within limits: it comes from a downloaded file.

use std::io;

use minijinja::value::ValueKind;
use minijinja::{Environment, ErrorKind, State, Value, context};

use super::{instrument, transformers};

const NAME: &str = "chat template";
/// Instructions for one rendering. Real templates need fewer than a thousand.
const FUEL: u64 = 100_000;
const RECURSION_LIMIT: usize = 64;
/// Bytes or items in a variable, a printed value or the whole prompt.
const SIZE_LIMIT: usize = 64 * 1024;
/// The same, over all the variables and printed values of one rendering.
const TOTAL_LIMIT: usize = 16 << 20;
/// A `set` block collects the template's own text before its size is checked, and each instruction
/// may add the longest such text. The fuel is lowered to keep that within this many bytes.
const MOST_CAPTURED_BYTES: u64 = 256 << 20;
const NESTING_LIMIT: usize = 16;

pub(super) struct Renderer(Environment<'static>);

impl Renderer {
    pub fn new(template: &str, bos: &str, eos: &str) -> Result<Self, String> {
        let mut environment = Environment::new();
        transformers::configure(&mut environment);
        environment.add_global("bos_token", bos);
        environment.add_global("eos_token", eos);
        let (template, longest_text) = instrument::add_size_checks(template)?;
        environment.set_fuel(Some(FUEL.min(MOST_CAPTURED_BYTES / longest_text.max(1) as u64)));
        environment.set_recursion_limit(RECURSION_LIMIT);
        environment.add_filter(instrument::SIZE_FILTER, within_size_limit);
        environment.set_formatter(|output, state, value| {
            Ok(output
                .write_str(&transformers::to_str(&within_size_limit(state, value.clone())?))?)
        });
        environment.add_template_owned(NAME, template).map_err(describe)?;
        Ok(Self(environment))
    }

    pub fn render(
        &self,
        messages: &[serde_json::Value],
        add_generation_prompt: bool,
        thinking: bool,
    ) -> Result<String, String> {
        // Makers have given the switch for reasoning two names.
        let variables =
            context! { messages, add_generation_prompt, thinking, enable_thinking => thinking };
        let mut output = io::Cursor::new(vec![0; SIZE_LIMIT].into_boxed_slice());
        let template = self.0.get_template(NAME).map_err(describe)?;
        template.render_captured_to(variables, &mut output).map_err(describe)?;
        Ok(String::from_utf8_lossy(&output.get_ref()[..output.position() as usize]).into_owned())
    }
}

fn within_size_limit(state: &State, value: Value) -> Result<Value, minijinja::Error> {
    let too_large = |what| minijinja::Error::new(ErrorKind::InvalidOperation, what);
    let room = room_after(&value, SIZE_LIMIT, NESTING_LIMIT)
        .ok_or_else(|| too_large("a value grows too large"))?;
    let earlier = state.get_temp(instrument::SIZE_FILTER).and_then(|it| it.as_usize()).unwrap_or(0);
    let total = earlier + SIZE_LIMIT - room;
    state.set_temp(instrument::SIZE_FILTER, total.into());
    if total > TOTAL_LIMIT {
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

fn describe(error: minijinja::Error) -> String {
    match error.kind() {
        ErrorKind::OutOfFuel => "it takes too many steps".into(),
        ErrorKind::WriteFailure => format!("it prints more than {SIZE_LIMIT} bytes"),
        _ => error.to_string(),
    }
}
