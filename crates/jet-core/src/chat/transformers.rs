//! What chat templates expect from Python's Jinja and from `transformers`, and minijinja lacks.

use minijinja::value::{Kwargs, ValueKind};
use minijinja::{AutoEscape, Environment, Error, ErrorKind, Value};

/// `strftime` fields of the one day on which every prompt is written, Wednesday 15 January 2025.
/// With the real date, answers would change from day to day.
const TODAY: [(&str, &str); 15] = [
    ("%Y", "2025"),
    ("%y", "25"),
    ("%m", "01"),
    ("%-m", "1"),
    ("%B", "January"),
    ("%b", "Jan"),
    ("%d", "15"),
    ("%-d", "15"),
    ("%e", "15"),
    ("%A", "Wednesday"),
    ("%a", "Wed"),
    ("%F", "2025-01-15"),
    ("%H", "12"),
    ("%M", "00"),
    ("%S", "00"),
];
const WIDEST_INDENT: usize = 16;

pub(super) fn configure(environment: &mut Environment<'static>) {
    environment.set_trim_blocks(true);
    environment.set_lstrip_blocks(true);
    environment.set_auto_escape_callback(|_| AutoEscape::None);
    environment.set_unknown_method_callback(minijinja_contrib::pycompat::unknown_method_callback);
    environment.add_global("tools", ());
    environment.add_global("documents", ());
    environment.add_function("raise_exception", |message: String| -> Result<(), Error> {
        Err(Error::new(ErrorKind::InvalidOperation, message))
    });
    environment.add_function("strftime_now", |format: String| {
        TODAY.iter().fold(format, |text, (field, value)| text.replace(field, value))
    });
    environment.add_filter("tojson", to_json);
    environment.add_filter("string", |value: &Value| to_str(value));
    environment.add_filter("length", |value: &Value| {
        if value.is_undefined() { Ok(0) } else { minijinja::filters::length(value) }
    });
    environment.add_test("iterable", |value: &Value| !value.is_none() && value.try_iter().is_ok());
    environment.add_test("sequence", |value: &Value| value.len().is_some());
}

/// Python's `str`.
pub(super) fn to_str(value: &Value) -> String {
    match value.kind() {
        ValueKind::None => "None".into(),
        ValueKind::Bool => if value.is_true() { "True" } else { "False" }.into(),
        _ => value.to_string(),
    }
}

/// Python's `json.dumps`, which puts spaces after separators and does not escape HTML.
fn to_json(value: &Value, options: Kwargs) -> Result<String, Error> {
    let indent: Option<usize> = options.get("indent")?;
    let mut value = serde_json::to_value(value)
        .map_err(|error| Error::new(ErrorKind::InvalidOperation, error.to_string()))?;
    if options.get::<Option<bool>>("sort_keys")? == Some(true) {
        value.sort_all_objects();
    }
    if options.get::<Option<Vec<String>>>("separators")?.is_some_and(|it| it == [",", ":"]) {
        return Ok(value.to_string());
    }
    let pretty = format!("{value:#}");
    // JSON strings hold no raw line breaks, so the layout can be changed line by line.
    let lines = pretty.lines().map(|line| {
        let text = line.trim_start_matches(' ');
        match indent {
            Some(width) => {
                let depth = (line.len() - text.len()) / 2;
                format!("{}{text}\n", " ".repeat(depth * width.min(WIDEST_INDENT)))
            }
            None if text.ends_with(',') => format!("{text} "),
            None => text.into(),
        }
    });
    Ok(lines.collect::<String>().trim_end().into())
}
