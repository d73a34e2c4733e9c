//! Estimating: the share of each answer among the rows, from a sample of them.

use std::path::Path;
use std::sync::Arc;

use jet_core::{Error, Question, Request, Response, Setting};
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
        let (mut inputs, answerer) = Inputs::with_answerer(&job, paths, &adjust)?;
        let engine = answerer.engine()?;
        let mut left_out = LeftOut::new(&job.monitor);
        let Population { survey, spool, loaders } =
            Population::read(&job, question, &mut inputs, group_by.is_some(), &mut left_out)?;

        let (spool, asking) =
            (Arc::new(spool), Request::new("").question(QUESTION_ID, question.clone()));
        let input_of = |row: &usize| loaders.partition_point(|(_, end)| end <= row);
        let mut marks = Marks::default();
        let judge = |rows: &[usize]| {
            let mut answers = Vec::new();
            let mut take = |_, response: Result<Response>| {
                let response = response.map_err(|error| left_out.add(error)).ok();
                response.iter().for_each(|it| marks.add(it));
                answers.push(response.map(|it| it.answers[0].weights()));
                Ok(())
            };
            // Only images tie a row to its input, whose folder their paths start in.
            for rows in rows.chunk_by(|a, b| !inputs.has_images || input_of(a) == input_of(b)) {
                let (channel, loader) =
                    (engine.channel(Batching::full()), &loaders[input_of(&rows[0])].0);
                run_rows(
                    channel,
                    spool.rows(rows.to_vec(), &asking),
                    loader,
                    &job.monitor,
                    &mut take,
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

/// The rows that can be judged, which the survey and the spool number alike.
struct Population {
    survey: Survey,
    spool: Spool,
    /// One for each input, with the number of the row after its last.
    loaders: Vec<(ImageLoader, usize)>,
}

impl Population {
    fn read(
        job: &Job,
        question: &Question,
        inputs: &mut Inputs,
        is_grouped: bool,
        left_out: &mut LeftOut,
    ) -> Result<Self> {
        let (mut survey, mut spool, mut loaders) =
            (Survey::new(question, answer_names(question)), Spool::new()?, Vec::new());
        let (mut left, mut has_labels, mut sampled_from) =
            (job.limit.unwrap_or(u64::MAX), false, 0);
        for index in 0..inputs.paths.len() {
            let mut input = inputs.open(index)?;
            input.options.limit = Some(left);
            // A line's number alone would not tell where it is.
            let name =
                (inputs.paths.len() > 1 && input.skipper().is_none()).then(|| input.name.clone());
            for row in input.by_ref() {
                job.monitor.check_cancelled()?;
                let mut row = row?;
                left -= 1;
                if name.is_some() {
                    (row.file, row.line_in_file) = (name.clone(), Some(row.line));
                }
                let envelope = match &row.content {
                    Ok(envelope) => envelope,
                    Err(rejected) => {
                        left_out.add(name.iter().cloned().fold(rejected.error.clone(), Error::at));
                        continue;
                    }
                };
                // A subfolder's name is no label here, since a sorted folder is no random sample.
                let labels = envelope.expected.as_ref().filter(|_| !job.label_column.is_empty());
                // Without a mistyped label, the others would not be one either.
                let example = Example::new(row.line, envelope.request.clone(), labels)
                    .map_err(|it| it.at(row.place()))?;
                has_labels |= example.has_labels();
                survey.add(example, is_grouped.then(|| row.group.clone().unwrap_or_default()));
                ensure!(
                    survey.groups().len() <= MOST_GROUPS,
                    Setting::GroupBy,
                    " has more than {MOST_GROUPS} groups, each of which needs a sample of its own; name a \
                     column with fewer values"
                );
                spool.push(&row, envelope)?;
            }
            sampled_from += input.rows_sampled_from().unwrap_or(0);
            loaders.push((job.image_loader(&input), spool.len()));
        }
        ensure!(spool.len() > 0, "there is no row to estimate from");
        let has_groups = survey.groups().any(|name| !name.is_empty());
        ensure!(has_groups || !is_grouped, Setting::GroupBy, ": no row has a value in that column");
        ensure!(
            has_labels || job.label_column.is_empty(),
            Setting::LabelColumn,
            ": no row has a label in that column"
        );
        survey.weight = job.sample.map_or(1.0, |rows| (sampled_from as f64 / rows as f64).max(1.0));
        Ok(Self { survey, spool, loaders })
    }
}
