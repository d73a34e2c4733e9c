//! Estimating: the share of each answer among the rows, from a sample of them.

use std::path::Path;
use std::sync::Arc;

use jet_core::{Question, Request, Setting};
use jet_engine::Batching;
use jet_eval::{Example, MOST_GROUPS, Shares, Survey};
use jet_formats::{ImageLoader, ReadOptions};

use crate::error::{Result, ensure};
use crate::inputs::Inputs;
use crate::job::Job;
use crate::labelled::LeftOut;
use crate::rows::{Marks, run_rows};
use crate::search::QUESTION_ID;
use crate::spool::Spool;
use crate::wanted::answer_names;

/// How [`Job::estimate`] samples. The job's `label_column` has any labels.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct EstimateOptions {
    /// The sample grows until each interval reaches no further than this from its share.
    pub margin: f64,
    /// A column whose every value gets shares of its own. The model does not see it unless the job says so.
    pub group_by: Option<String>,
}

impl Default for EstimateOptions {
    fn default() -> Self {
        Self { margin: 0.05, group_by: None }
    }
}

impl Job {
    /// Estimates how common each answer is. Any labels correct for the model's mistakes, and must be
    /// those of a random sample.
    pub fn estimate(
        &self,
        question: &Question,
        paths: &[impl AsRef<Path>],
        EstimateOptions { margin, group_by }: &EstimateOptions,
    ) -> Result<Shares> {
        ensure!(
            *margin > 0.0 && *margin < 0.5,
            Setting::Margin,
            " must be above 0 and below 0.5, such as 0.05"
        );
        let job = self.asking(question)?;
        let adjust = |options: &mut ReadOptions| options.columns.group.clone_from(group_by);
        let (mut inputs, engine) = Inputs::with_engine(&job, paths, &adjust)?;
        let (mut survey, mut spool) =
            (Survey::new(question, answer_names(question)), Spool::new()?);
        let (mut left_out, mut left) = (LeftOut::new(&job.monitor), job.limit.unwrap_or(u64::MAX));
        // With the number of the row after each input's last.
        let mut loaders: Vec<(ImageLoader, usize)> = Vec::new();
        let (mut has_labels, mut sampled_from) = (false, 0);
        for index in 0..paths.len() {
            let mut input = inputs.open(index)?;
            input.options.limit = Some(left);
            let name = (paths.len() > 1 && input.skipper().is_none()).then(|| input.name.clone());
            let named = |error| name.iter().cloned().fold(error, jet_core::Error::at);
            for row in input.by_ref() {
                job.monitor.check_cancelled()?;
                let mut row = row?;
                left -= 1;
                row.file = row
                    .file
                    .or_else(|| name.clone().inspect(|_| row.line_in_file = Some(row.line)));
                let envelope = match &row.content {
                    Ok(envelope) => envelope,
                    Err(rejected) => {
                        left_out.add(named(rejected.error.clone()));
                        continue;
                    }
                };
                // A folder's names are labels only to `eval` and `learn`, which are given them on purpose.
                let labels = envelope.expected.as_ref().filter(|_| !job.label_column.is_empty());
                // Without a mistyped label, the others would no longer be a random sample.
                let example = Example::new(row.line, envelope.request.clone(), labels)
                    .map_err(|it| it.at(row.place()))?;
                has_labels |= example.has_labels();
                survey
                    .add(example, group_by.as_ref().map(|_| row.group.clone().unwrap_or_default()));
                ensure!(
                    survey.groups().len() <= MOST_GROUPS,
                    Setting::GroupBy,
                    " has more than {MOST_GROUPS} groups, each of which needs a sample of its own; name a column with fewer values"
                );
                spool.push(&row, envelope)?;
            }
            sampled_from += input.rows_sampled_from().unwrap_or(0);
            loaders.push((job.image_loader(&input), spool.len()));
        }
        ensure!(spool.len() > 0, "there is no row to estimate from");
        if let Some(rows) = job.sample {
            survey.weight = (sampled_from as f64 / rows as f64).max(1.0);
        }
        let is_grouped = group_by.is_none() || survey.groups().any(|name| !name.is_empty());
        ensure!(is_grouped, Setting::GroupBy, ": no row has a value in that column");
        ensure!(
            has_labels || job.label_column.is_empty(),
            Setting::LabelColumn,
            ": no row has a label in that column"
        );

        let (spool, asking) =
            (Arc::new(spool), Request::new("").question(QUESTION_ID, question.clone()));
        let mut marks = Marks::default();
        let judge = |rows: &[usize]| {
            let mut answers = Vec::new();
            let input_of = |row: &usize| loaders.partition_point(|(_, end)| end <= row);
            // Only images tie a row to its input, whose folder their paths start in.
            for rows in rows.chunk_by(|a, b| !inputs.has_images || input_of(a) == input_of(b)) {
                let (spool, asking, loader) =
                    (spool.clone(), asking.clone(), &loaders[input_of(&rows[0])].0);
                let rows = Vec::from(rows).into_iter().map(move |row| spool.get(row, &asking));
                run_rows(
                    engine.channel(Batching::full()),
                    rows,
                    loader,
                    &job.monitor,
                    |_, response| {
                        let response = response.map_err(|error| left_out.add(error)).ok();
                        response.iter().for_each(|it| marks.add(it));
                        answers.push(response.map(|it| it.answers[0].weights()));
                        Ok(())
                    },
                )?;
            }
            Ok(answers)
        };
        let mut shares = survey.estimate(*margin, job.engine.seed, judge)?;
        marks.sum_up(&job.monitor);
        shares.failed = left_out.finish() + inputs.unread_files as usize;
        Ok(shares)
    }
}
