//! Gathers rows with their answers for `jet eval` and `jet calibrate`, from a model or a file.

use std::path::{Path, PathBuf};

use anyhow::{Context, bail, ensure};
use jet_core::Reworded;
use jet_core::profile::{Profile, StateColumns};
use jet_eval::{Answers, Example, Run, drop_labels_of_one_class};
use jet_formats::{Saved, Wording, leave_out_unseen_images};

use crate::flags::{LabelledFlags, MODEL_RUN_FLAGS, how_to_label, read_example};
use crate::judging::{judge_rows, load_engine};
use crate::left_out::LeftOut;
use crate::messages::as_flag;
use crate::profiles::{cannot_use, plain_run, read_profile};
use crate::rivals::{Rivals, Wanted, misfit};

#[derive(clap::Args)]
pub struct MeasuringFlags {
    #[command(flatten)]
    pub labelled: LabelledFlags,

    /// What `jet judge` wrote for the same rows, as JSON lines or, for eval, a table; then no model is
    /// loaded
    #[arg(long, value_name = "FILE", help_heading = "Input")]
    #[arg(conflicts_with_all = MODEL_RUN_FLAGS)]
    answers: Option<PathBuf>,
}

/// What a command needs of the rows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Need {
    Labels,
    ScoresAndLabels,
    ScoresOnly,
}

/// The answers, and what a profile records of their rows.
pub struct Gathered {
    pub judged: Run,
    pub rows: u64,
    pub columns: Option<StateColumns>,
}

impl MeasuringFlags {
    /// What no output may overwrite.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let answers = self.answers.iter().cloned().collect();
        [self.labelled.files_read(), answers].concat()
    }

    /// Reads the whole input first, so that wrong labels show before the model's slow work. The
    /// answers get their rivals from the file `against`.
    pub fn gather(&self, need: Need, against: Option<&Path>) -> anyhow::Result<Gathered> {
        let mut input = self.labelled.open()?;
        self.answers.iter().for_each(|path| leave_out_unseen_images(path, &mut input));
        let (files, loader) = (input.texts_and_images(), self.labelled.loader(&input));
        let config = self.labelled.config(files).explain(need != Need::Labels);
        let (mut judged, mut left_out) = (Run::default(), LeftOut::default());
        let (rows, mut wanted) = (input.read_labelled()?, Vec::new());
        for (place, row) in rows.iter().enumerate() {
            match read_example(row, need != Need::ScoresOnly) {
                Ok(example) if need == Need::Labels && !example.has_labels() => {}
                Ok(example) => wanted.push((place, example)),
                Err(error) => left_out.add_row(error.spelled(as_flag), row),
            }
        }
        let (name, remedy) = (&input.name, how_to_label(&input));
        match need {
            Need::ScoresOnly => ensure!(!wanted.is_empty(), "{name} has no usable row"),
            _ if wanted.iter().any(|(_, example)| example.has_labels()) => {}
            Need::Labels => bail!("{name} has no usable labelled row; {remedy}"),
            Need::ScoresAndLabels => bail!(
                "{name} has no usable labelled row; {remedy}. If you know the answers to be about \
                 equally common, --label-free needs no labels"
            ),
        }
        if need == Need::ScoresAndLabels {
            let mut examples: Vec<_> = wanted.iter_mut().map(|(_, example)| example).collect();
            drop_labels_of_one_class(&mut examples)?.iter().for_each(|it| tracing::warn!("{it}"));
        }
        let open = |path, wording| Saved::read(path, &rows, &input, &loader, wording);
        let rivals = against
            .map(|path| Rivals::check(path, open(path, Wording::Any), &wanted))
            .transpose()?;
        let count = rows.len() as u64;
        let add = |judged: &mut Run, (place, example): &Wanted, response: &Answers| {
            judged.add(example, response)?;
            rivals.iter().try_for_each(|rivals| rivals.add(judged, *place, example))
        };

        if let Some(path) = &self.answers {
            let mut add_all = || {
                let saved = open(path, Wording::Same)?;
                for row @ (place, Example { line, .. }) in &wanted {
                    let lack =
                        || format!("line {line} of the input: {}", saved.lack().spelled(as_flag));
                    let (number, response) = saved.of_row(*place).with_context(lack)?;
                    match response["error"]["message"].as_str() {
                        Some(message) => left_out.add_row(message, &rows[*place]),
                        None => (Answers::from_json(&response).map_err(anyhow::Error::from))
                            .and_then(|answers| add(&mut judged, row, &answers))
                            .with_context(|| misfit(number, *line))?,
                    }
                }
                anyhow::Ok(saved)
            };
            let saved =
                add_all().with_context(|| format!("cannot use --answers {}", path.display()))?;
            if let Some(path) = &config.calibration {
                apply_profile(&mut judged, &wanted, &saved, &read_profile(path)?)
                    .with_context(|| cannot_use(path))?;
            }
        } else {
            let is_wanted = |place: &usize| wanted.binary_search_by_key(place, |it| it.0).is_ok();
            let rows = rows.into_iter().enumerate().filter(|(place, _)| is_wanted(place));
            let rows: Vec<_> = rows.map(|(_, row)| row).collect();
            let engine = load_engine(config, files)?;
            let outcomes = judge_rows(&engine, rows.into_iter(), loader, None)?;
            for (row, outcome) in wanted.iter().zip(outcomes) {
                match outcome? {
                    Ok(response) => add(&mut judged, row, &Answers::from(&response))?,
                    Err(rejected) => left_out.add(rejected.error),
                }
            }
        }
        judged.failed = left_out.finish();
        Ok(Gathered { judged, rows: count, columns: input.state_columns() })
    }
}

fn apply_profile(
    judged: &mut Run,
    wanted: &[Wanted],
    saved: &Saved,
    profile: &Profile,
) -> anyhow::Result<()> {
    plain_run(saved, profile).iter().for_each(|run| judged.assume_provenance(run));
    judged.apply(profile)?;
    let mut reworded = Reworded::default();
    for (_, example) in wanted {
        reworded.warnings(profile, &example.request).iter().for_each(|it| tracing::warn!("{it}"));
    }
    Ok(())
}
