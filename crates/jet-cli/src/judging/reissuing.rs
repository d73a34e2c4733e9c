//! `jet judge --answers`: the outcomes of an input's rows, from a file and not from a model.

use std::path::Path;

use anyhow::{Context, ensure};
use jet_core::wire::Rejected;
use jet_core::{Error, Response, Reworded, failure};
use jet_engine::EngineConfig;
use jet_eval::{Example, Rescoring};
use jet_formats::{ImageLoader, Input, Row, Saved, Subject, Wording, leave_out_unseen_images};

use crate::messages::as_flag;
use crate::profiles::{plain_run, read_profile};

/// A row's cells, its subject and its outcome.
pub type Reissued = (Vec<String>, Subject, Result<Response, Rejected>);

/// All at once, so that a file which does not fit is refused before any output is overwritten.
pub fn reissue(
    path: &Path,
    input: &mut Input,
    loader: &ImageLoader,
    config: &EngineConfig,
) -> anyhow::Result<Vec<Reissued>> {
    let profile = config.calibration.as_deref().map(read_profile).transpose()?;
    leave_out_unseen_images(path, input);
    let rows = input.collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !rows.is_empty(),
        "--answers needs the rows that were judged; give them with --input FILE"
    );
    let read = || {
        let saved = Saved::read(path, &rows, input, loader, Wording::Same)?;
        ensure!(
            !saved.is_table(),
            "a table holds only some of the weights; give the JSON lines that `jet judge` writes"
        );
        let (profile, keeps_explanations) = (profile.as_ref(), config.explain);
        let plain_run = profile.and_then(|profile| plain_run(&saved, profile));
        outcomes(&saved, rows, loader, &Rescoring { profile, plain_run, keeps_explanations })
    };
    read().with_context(|| format!("cannot use --answers {}", path.display()))
}

fn outcomes(
    saved: &Saved,
    rows: Vec<Row>,
    loader: &ImageLoader,
    reissue: &Rescoring,
) -> anyhow::Result<Vec<Reissued>> {
    let (mut all, mut reworded, mut has_match) = (Vec::new(), Reworded::default(), false);
    for (index, row) in rows.into_iter().enumerate() {
        let (place, request_id, response) = (row.place(), row.request_id(), saved.of_row(index));
        has_match |= response.is_some() && row.content.is_ok();
        let subject = Subject::of_row(&row, loader);
        let outcome = match (row.content, response) {
            (Err(rejected), _) => Err(rejected.error.spelled(as_flag)),
            (Ok(_), None) => Err(failure!(InvalidRequest, saved.lack()).at(place).spelled(as_flag)),
            (Ok(_), Some((_, response))) if response.get("error").is_some() => {
                Err(serde_json::from_value::<Error>(response["error"].clone())?)
            }
            (Ok(envelope), Some((number, response))) => {
                let warnings = reissue.profile.map(|it| reworded.warnings(it, &envelope.request));
                warnings.iter().flatten().for_each(|warning| tracing::warn!("{warning}"));
                let response =
                    reissue.response(&Example::new(row.line, envelope.request, None)?, &response);
                Ok(response.with_context(|| {
                    format!("answer {number} does not fit {place} of the input")
                })?)
            }
        };
        all.push((row.cells, subject, outcome.map_err(|error| Rejected { request_id, error })));
    }
    ensure!(has_match, "it answers none of the rows; {}", saved.lack().spelled(as_flag));
    Ok(all)
}
