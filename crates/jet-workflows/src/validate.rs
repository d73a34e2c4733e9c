//! Validating: what reading an input finds, with no model.

use std::path::Path;

use jet_core::Setting;
use jet_core::wire::{Envelope, Rejected};
use jet_eval::Example;
use jet_formats::{FileKind, ImageLoader, Row, RowEncoder};
use serde_json::{Map, Value};

use crate::error::Result;
use crate::job::Job;
use crate::monitor::Summary;

/// What [`Job::validate`] writes.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct ValidateOptions {
    /// Whether to write each good row's id, state and labels too.
    pub show_rows: bool,
}

impl Job {
    /// Writes an error line for each row that could not be judged.
    pub fn validate(
        &self,
        input: impl AsRef<Path>,
        output: impl AsRef<Path>,
        options: &ValidateOptions,
    ) -> Result<Summary> {
        let mut outputs = self.outputs([input.as_ref()]);
        let mut input = self.open(input.as_ref(), |_| {})?;
        let (loader, mut summary) = (self.image_loader(&input), Summary::default());
        let mut output = outputs.stream(Setting::Output, output.as_ref(), FileKind::Errors)?;
        output.refuse_emptying(&mut input)?;
        output.keep(0)?;
        for row in &mut input {
            summary.rows += 1;
            match check(row?, &loader) {
                Ok(envelope) if options.show_rows => output.append(show(envelope).as_bytes())?,
                Ok(_) => {}
                Err(mut rejected) => {
                    rejected.error = rejected.error.spelled(self.monitor.spelling);
                    summary.failed += 1;
                    output.append(&RowEncoder::json_lines().row(&[], &Err(rejected)))?;
                }
            }
        }
        let Summary { rows, failed, .. } = summary;
        self.monitor.note(format!("{}: {} valid, {failed} invalid", input.name, rows - failed));
        Ok(summary)
    }
}

fn check(row: Row, loader: &ImageLoader) -> std::result::Result<Envelope, Rejected> {
    let place = row.place();
    let envelope = row.content?;
    let check_labels = |labels| Example::new(row.line, envelope.request.clone(), Some(labels));
    let labels = envelope.expected.as_ref().map(check_labels).transpose();
    match labels.and_then(|_| loader.load(&envelope.images)) {
        Ok(_) => Ok(envelope),
        Err(error) => {
            Err(Rejected { request_id: envelope.request.request_id, error: error.at(place) })
        }
    }
}

fn show(Envelope { request, expected, .. }: Envelope) -> String {
    let fields = [
        ("request_id", request.request_id),
        ("state", Some(request.state)),
        ("expected", expected),
    ];
    let present = fields.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
    format!("{}\n", Value::Object(Map::from_iter(present)))
}
