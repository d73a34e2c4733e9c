//! The outcomes of an input's rows, from a file of saved responses and not from a model.

use std::path::Path;

use jet_core::wire::Rejected;
use jet_core::{Error, Reworded, Setting, failure};
use jet_eval::{Example, Rescoring};
use jet_formats::{ImageLoader, Input, Saved, Subject, Wording, leave_out_unseen_images};
use serde::Deserialize;

use crate::error::{Context, Result, ensure};
use crate::job::Job;
use crate::rows::{JudgedRow, Place};

/// All at once, so that a file which does not fit is refused before any output is overwritten.
pub fn rows(
    job: &Job,
    path: &Path,
    input: &mut Input,
    loader: &ImageLoader,
) -> Result<Vec<JudgedRow>> {
    leave_out_unseen_images(path, input);
    let rows = input.collect::<std::io::Result<Vec<_>>>()?;
    ensure!(
        !rows.is_empty(),
        Setting::Answers,
        " needs the rows that were judged; give them with ",
        Setting::Input.set_to("FILE"),
    );
    let read = || {
        let saved = Saved::read(path, &rows, input, loader, Wording::Same)?;
        ensure!(
            !saved.is_table,
            "a table holds only some of the probabilities; give the JSON lines that `jet judge` writes"
        );
        let (profile, keeps_explanations) = (job.engine.profile.as_deref(), job.engine.explain);
        let plain_run = saved.engine.as_ref().zip(profile).and_then(|(run, it)| run.provenance(it));
        let rescoring = Rescoring { profile, plain_run, keeps_explanations };
        let (mut all, mut reworded, mut has_match) = (Vec::new(), Reworded::default(), false);
        for (index, row) in rows.into_iter().enumerate() {
            let (place, request_id, response) =
                (row.place(), row.request_id(), saved.of_row(index));
            has_match |= response.is_some() && row.content.is_ok();
            let subject = Subject::of_row(&row, loader);
            let outcome = match (row.content, response) {
                (Err(rejected), _) => Err(rejected.error),
                (Ok(_), None) => Err(failure!(InvalidRequest, saved.lack()).at(place)),
                (Ok(_), Some((_, response))) if response.get("error").is_some() => {
                    Err(Error::deserialize(&response["error"]).map_err(std::io::Error::from)?)
                }
                (Ok(envelope), Some((number, response))) => {
                    let warnings = profile.map(|it| reworded.warnings(it, &envelope.request));
                    warnings.into_iter().flatten().for_each(|it| job.monitor.warn(it));
                    let example = Example::new(row.line, envelope.request, None)?;
                    let misfit = || format!("answer {number} does not fit {place} of the input");
                    Ok(rescoring.response(&example, &response).context(misfit)?)
                }
            };
            let outcome = outcome.map_err(|error| Rejected { request_id, error });
            all.push(JudgedRow { outcome, cells: row.cells, subject, place: Place::default() });
        }
        ensure!(has_match, "it answers none of the rows; ", saved.lack());
        Ok(all)
    };
    read().context(|| Setting::Answers.cannot_use(path))
}
