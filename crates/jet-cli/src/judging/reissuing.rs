//! `jet judge --answers`: the outcomes of an input's rows, from a file and not from a model.

use std::path::Path;

use anyhow::{Context, ensure};
use jet_core::wire::Rejected;
use jet_core::{Error, Response, Reworded, failure};
use jet_engine::EngineConfig;
use jet_eval::{Example, Reissue};
use jet_formats::{Input, Row};

use crate::messages::as_flag;
use crate::saved::{self, Saved};

/// A row's cells and its outcome.
pub type Reissued = (Vec<String>, Result<Response, Rejected>);

/// All at once, so that a file which does not fit is refused before any output is overwritten.
pub fn reissue(
    path: &Path,
    input: &mut Input,
    config: &EngineConfig,
) -> anyhow::Result<Vec<Reissued>> {
    let read = |profile: &Path| {
        saved::profile_for(path, profile)
            .with_context(|| format!("cannot use --calibration {}", profile.display()))
    };
    let (profile, plain_run) = config.calibration.as_deref().map(read).transpose()?.unzip();
    let (profile, plain_run) = (profile.as_ref(), plain_run.flatten());
    let reissue = Reissue { profile, plain_run, keeps_explanations: config.explain };
    saved::leave_out_unseen_images(path, input);
    let rows = input.collect::<Result<Vec<_>, _>>()?;
    ensure!(
        !rows.is_empty(),
        "--answers needs the rows that were judged; give them with --input FILE"
    );
    outcomes(path, rows, input, &reissue)
        .with_context(|| format!("cannot use --answers {}", path.display()))
}

fn outcomes(
    path: &Path,
    rows: Vec<Row>,
    input: &Input,
    reissue: &Reissue,
) -> anyhow::Result<Vec<Reissued>> {
    let saved =
        Saved::read_own(path, &rows.iter().map(Row::request_id).collect::<Vec<_>>(), input)?;
    let (mut all, mut reworded, mut has_match) = (Vec::new(), Reworded::default(), false);
    for (index, row) in rows.into_iter().enumerate() {
        let (place, request_id, response) = (row.place(), row.request_id(), saved.of_row(index));
        has_match |= response.is_some();
        let outcome = match (row.content, response) {
            (Err(rejected), _) => Err(rejected.error.spelled(as_flag)),
            (Ok(_), None) => Err(failure!(InvalidRequest, saved.lack()).at(place)),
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
        all.push((row.cells, outcome.map_err(|error| Rejected { request_id, error })));
    }
    ensure!(has_match, "none of its answers has the request_id of a row");
    Ok(all)
}
