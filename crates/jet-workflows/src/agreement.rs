//! Teaching heads to answer most of a job's rows as the model would. `jet_eval`'s `distil` has the method.

use std::collections::HashMap;
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use jet_core::hidden::{Feature, Observation, Observing};
use jet_core::profile::{Profile, StateColumns};
use jet_core::{Request, Setting, Wanted, phrase};
use jet_engine::Engine;
use jet_eval::{
    Certified, Distillation, FeatureStore, Key, Obstacle, Promise, Teacher, question_key,
    response_of,
};
use jet_formats::{AtomicFile, FileKind, ImageLoader, Input, Outputs, questions_digest};

use crate::error::{Context, Result, ensure};
use crate::heads::{Heads, Known};
use crate::inputs::can_be_reread;
use crate::job::Job;
use crate::learn::Cache;
use crate::rows::run_rows;
use crate::spool::Spool;

/// Has heads, which are fitted to the model's answers for a sample, answer the rows that they are sure of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Agreement {
    /// With 95% confidence, at least this share of the rows get the answers of a full run. For a filter,
    /// those that are missed or added number at most the rest, as a share of those that it would keep.
    pub share: f64,
    /// A file for the heads, as a profile.
    pub save_profile: Option<PathBuf>,
}

impl Agreement {
    /// One that saves no profile.
    pub fn new(share: f64) -> Self {
        Self { share, save_profile: None }
    }
}

/// An agreement whose files are checked.
pub(crate) struct Teaching {
    promise: Promise,
    profile_file: Option<AtomicFile>,
    /// What is to go there, once there are heads.
    profile: Option<Profile>,
}

impl Teaching {
    /// Refuses what cannot work, before a model is loaded. A `filter` says if it keeps the other rows.
    pub fn claim(
        job: &Job,
        agreement: &Agreement,
        filter: Option<(&Wanted, bool)>,
        paths: &[&Path],
        outputs: &mut Outputs,
    ) -> Result<Self> {
        let (setting, share) = (Setting::Agreement, agreement.share);
        ensure!(
            share > 0.0 && share <= 1.0,
            setting,
            " must be above 0 and at most 1, such as 0.95"
        );
        ensure!(
            paths.iter().all(|path| can_be_reread(path)),
            setting,
            " samples all the rows before it answers the first, so it needs a file or a folder"
        );
        ensure!(
            job.engine.windows.is_none(),
            "a head reads whole rows, so ",
            setting,
            " cannot go with ",
            Setting::Windows
        );
        ensure!(
            !job.engine.profile.as_ref().is_some_and(|it| it.has_heads()),
            "the profile has heads already; leave out ",
            setting,
            " or ",
            Setting::Calibration
        );
        let profile_file = outputs.claim_atomic(
            Setting::SaveProfile,
            &agreement.save_profile,
            FileKind::Profile,
        )?;
        let (wanted, invert) = (filter.map(|it| it.0.clone()), filter.is_some_and(|it| it.1));
        Ok(Self {
            promise: Promise { agreement: share, wanted, invert },
            profile_file,
            profile: None,
        })
    }

    pub fn saves_profile(&self) -> bool {
        self.profile_file.is_some()
    }

    /// Samples the rows of the `inputs`. What the model makes of them is kept in the `cache`, or else in
    /// a temporary file.
    pub fn run(
        &mut self,
        job: &Job,
        engine: &Engine,
        inputs: impl Iterator<Item = Input>,
        cache: Option<File>,
    ) -> Result<Heads> {
        let mut heads = Heads::default();
        let Some(TextRows { spool, asking, columns }) = TextRows::read(job, inputs)? else {
            self.judge_in_full(job, "The rows ask different questions");
            return Ok(heads);
        };
        let (rows, questions) = (spool.len(), &asking.questions);
        let salt = format!("{}{}", engine.fingerprint()?, questions_digest(questions));
        let cache = Cache::open(cache).context(|| "cannot keep the hidden states on disk")?;
        let (spool, known) = (Arc::new(spool), Known { salt, responses: HashMap::new() });
        let mut model = Model { job, engine, spool, asking: &asking, cache, known };
        let distillation =
            Distillation { questions, rows, layers: engine.layers(), promise: &self.promise };
        let certified = match distillation.train(&mut model, job.engine.seed)? {
            Ok(trained) => trained.certify(&mut model, job.engine.seed)?,
            Err(obstacle) => Err(obstacle),
        };
        heads.known = Arc::new(model.known);
        let Certified { cascade, share } = match certified {
            Ok(certified) => certified,
            Err(obstacle) => {
                self.judge_in_full(job, &match obstacle {
                    Obstacle::TooFewRows => format!("{rows} rows of text are too few to check a head on"),
                    Obstacle::RareAnswer => "Nearly all of the sample got one answer, and a head could lose the others".into(),
                    Obstacle::NoGoodHead => "No head agrees with the model well enough to save time".into(),
                });
                return Ok(heads);
            }
        };
        job.monitor
            .note(format!("A head will answer about {:.0}% of the {rows} rows", 100.0 * share));
        let cascade = heads.cascade.insert(Arc::new(cascade)).clone();
        if self.saves_profile() {
            let base = match &job.engine.profile {
                Some(profile) => Profile::clone(profile),
                None => Profile::new(engine.model_id(), &engine.provenance()?),
            };
            let (columns, mut profile) =
                (base.columns.clone().or(columns), base.with_cascade(cascade));
            profile.set_rows(rows as u64, columns);
            profile.set_asked(Some(questions));
            self.profile = Some(profile);
        }
        Ok(heads)
    }

    /// Once the run has ended, with so many `failed` rows.
    pub fn save(self, job: &Job, failed: u64) -> Result<()> {
        self.profile.map_or(Ok(()), |it| job.write_profile(&it, self.profile_file, failed as usize))
    }

    fn judge_in_full(&self, job: &Job, reason: &str) {
        job.monitor.note(format!("{reason}, so every row is judged in full"));
        if self.saves_profile() {
            job.monitor.warn(phrase!(
                "there is no head, so ",
                Setting::SaveProfile,
                " writes nothing"
            ));
        }
    }
}

/// The rows that heads could answer. The others have images, or fail in their turn.
struct TextRows {
    spool: Spool,
    /// What they are all asked.
    asking: Request,
    columns: Option<StateColumns>,
}

impl TextRows {
    /// None if they are asked different things.
    fn read(job: &Job, inputs: impl Iterator<Item = Input>) -> Result<Option<Self>> {
        let (mut spool, mut asking, mut columns) = (Spool::new()?, Request::new(""), None);
        let (mut left, mut first_digest) = (job.limit.unwrap_or(u64::MAX), None);
        for mut input in inputs {
            input.options.limit = Some(left);
            for row in input.by_ref().flatten() {
                job.monitor.check_cancelled()?;
                left -= 1;
                let Some(envelope) = row.content.as_ref().ok().filter(|it| it.images.is_empty())
                else {
                    continue;
                };
                let questions = &envelope.request.questions;
                let digest = questions_digest(questions);
                if *first_digest.get_or_insert_with(|| digest.clone()) != digest {
                    return Ok(None);
                }
                if spool.len() == 0 {
                    asking.questions.clone_from(questions);
                }
                spool.push(&row, envelope)?;
            }
            columns = columns.or(input.state_columns());
        }
        Ok(Some(Self { spool, asking, columns }))
    }
}

/// The teacher.
struct Model<'a> {
    job: &'a Job,
    engine: &'a Engine,
    spool: Arc<Spool>,
    asking: &'a Request,
    cache: Cache,
    known: Known,
}

impl Teacher for Model<'_> {
    fn observe(
        &mut self,
        rows: &[usize],
        features: &Arc<[Feature]>,
        with_answers: bool,
    ) -> Result<Vec<Key>> {
        let Self { job, engine, spool, asking, cache, known } = self;
        let is_held = |key: &Key| {
            let first = cache.get(&question_key(key, 0));
            first.is_some_and(|it| features.iter().all(|feature| it.features.contains(feature)))
                && (!with_answers || response_of(key, cache).is_some())
        };
        let (mut keys, mut missing) = (Vec::new(), indexmap::IndexMap::new());
        for &row in rows {
            let envelope = spool.get(row, asking)?.content.map_err(|it| it.error)?;
            let key = known.key(&envelope.request);
            missing.extend((!is_held(&key)).then_some((key, row)));
            keys.push(key);
        }
        if let count @ 1.. = missing.len() {
            job.monitor.note(match with_answers {
                true => format!("Judging {count} rows in full, to teach or check a head"),
                false => format!("Looking among {count} rows for those that the head has to learn"),
            });
        }
        let channel = match with_answers {
            true => engine.observe_answering(features.clone()),
            false => engine
                .observe(Observing { needs_zero_shot: false, features: Some(features.clone()) }),
        };
        let unread = spool.rows(missing.values().copied().collect(), asking);
        let loader = ImageLoader::inline_only(job.engine.image_limits());
        let mut missing = missing.into_keys();
        run_rows(channel, unread, &loader, &job.monitor, |_, observations| {
            // A row that fails will do so again in its turn.
            let Some((key, all)) = missing.next().zip(observations.ok()) else { return Ok(()) };
            keep(cache, &key, all).context(|| "cannot keep the hidden states on disk")
        })?;
        let answered = keys.iter().filter(|_| with_answers);
        known
            .responses
            .extend(answered.filter_map(|key| Some((*key, response_of(key, cache)?.clone()))));
        Ok(keys)
    }

    fn store(&self) -> &dyn FeatureStore {
        &self.cache
    }
}

fn keep(cache: &mut Cache, row: &Key, observations: Vec<Observation>) -> io::Result<()> {
    // The first question goes last, so that an interruption leaves no row that seems whole.
    for (question, mut new) in observations.into_iter().enumerate().rev() {
        let key = question_key(row, question);
        // Another pass may round otherwise, and a resumed run must choose the rows that this one did.
        if cache.get(&key).is_some_and(|held| held.features == new.features) {
            new.vectors =
                new.features.iter().map(|&it| cache.vector(&key, it)).collect::<io::Result<_>>()?;
        }
        cache.put(&key, new)?;
    }
    Ok(())
}
