//! Validating: what reading an input finds, with no model.

use std::path::Path;

use jet_core::Setting;
use jet_core::wire::{Envelope, Rejected};
use jet_eval::Example;
use jet_formats::{FileKind, ImageLoader, Row};
use serde_json::{Value, json};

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
        let mut outputs = self.outputs_apart_from([input.as_ref()]);
        let mut input = self.for_input(input.as_ref())?.open(input.as_ref(), |_| {})?;
        let (loader, mut summary) = (self.image_loader(&input), Summary::default());
        let mut output =
            outputs.claim_stream(Setting::Output, output.as_ref(), FileKind::Errors)?;
        output.refuse_emptying(&mut input)?;
        output.start_after(0)?;
        for row in &mut input {
            summary.rows += 1;
            match check(row?, &loader) {
                Ok(envelope) if options.show_rows => output.append(show(envelope).as_bytes())?,
                Ok(_) => {}
                Err(mut rejected) => {
                    rejected.error = rejected.error.spelled(self.monitor.spelling);
                    summary.failed += 1;
                    output.append(format!("{}\n", json!(rejected)).as_bytes())?;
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
    if let Err(error) = labels.and_then(|_| loader.load(&envelope.images)) {
        return Err(Rejected { request_id: envelope.request.request_id, error: error.at(place) });
    }
    Ok(envelope)
}

fn show(Envelope { request, expected, .. }: Envelope) -> String {
    let values = [request.request_id, Some(request.state), expected];
    let fields = ["request_id", "state", "expected"].into_iter().zip(values);
    let present: Value = fields.filter_map(|(name, value)| Some((name, value?))).collect();
    format!("{present}\n")
}
