//! Fits a temperature and offsets to the scores of each question that is asked often enough.
//!
//! This file sorts cases into the groups that a profile has entries for. `selection.rs` chooses how to
//! fit each group, and `adjustment.rs` fits it.

mod adjustment;
mod mistakes;
mod selection;
mod summary;

use std::collections::HashMap;

use itertools::Itertools;
use jet_core::profile::{Entry, Profile, Scope};
use jet_core::{Error, Provenance, Scoring, Templates};

use crate::case::Case;
use crate::groups::{MIN_ROWS, frequent};
use crate::prediction::mean;
use crate::run::{Decision, Scored, unexplained};
use crate::target::{Target, reordered};
use crate::text::invalid;
use crate::{Run, copies};
use adjustment::{Adjustment, Row};
pub use selection::CalibrationOptions;
use selection::Group;
pub(crate) use selection::{Basis, Choice};
use summary::{Summary, labels};

/// A profile, and a summary of it for the person who asked.
#[derive(Debug)]
pub struct Calibration {
    pub profile: Profile,
    pub summary: String,
    /// How many more decisions [`CalibrationOptions::pool`] would have given offsets.
    pub could_pool: usize,
    pub warnings: Vec<String>,
    /// By the fingerprint of each question or pool with an entry.
    pub(crate) choices: HashMap<String, Choice>,
}

/// Fits a profile to a run whose answers were explained.
pub fn calibrate(run: &Run, options: CalibrationOptions) -> Result<Calibration, Error> {
    let provenance = run.provenance()?;
    let groups = copies::groups(&run.rows.iter().map(|row| row.content()).collect_vec());
    let scored = |Decision { case, answer, .. }: &Decision| {
        Some((Case { group: groups[case.row.index], ..case.clone() }, answer.raw.clone()?))
    };
    let all: Vec<_> =
        run.decisions.iter().map(scored).collect::<Option<_>>().ok_or_else(unexplained)?;
    let fitted = fit(&all, run.model.as_deref().unwrap_or_default(), provenance, options)?;
    if fitted.summary.is_empty() { Err(too_few_rows()) } else { Ok(fitted) }
}

/// The same for cases whose groups have been found. With too few, the summary is empty.
pub(crate) fn fit(
    all: &[Scored],
    model: &str,
    run: &Provenance,
    options: CalibrationOptions,
) -> Result<Calibration, Error> {
    let (mut profile, mut summary) = (Profile::new(model, run), Summary::default());
    let (mut choices, mut warnings) = (HashMap::new(), Vec::new());
    let (questions, rare) = frequent(all.iter().collect(), |it| it.0.asked.fingerprint.clone());
    let (mut pools, _) = frequent(rare.clone(), |it| Scope::Pool.fingerprint(&it.0.asked.question));
    let could_pool = if options.pool { 0 } else { pools.drain(..).map(|pool| pool.len()).sum() };
    for (scope, groups) in [(Scope::Question, questions), (Scope::Pool, pools)] {
        for cases in groups {
            let (asked, choice) = (&cases[0].0.asked, group(&cases, true, run).choose(options));
            let Adjustment { temperature, offsets } = choice.adjustment.clone();
            let offsets = asked.keys.iter().cloned().zip(offsets).collect();
            let entry = Entry { name: asked.id.clone(), temperature, offsets };
            profile.insert(scope, &asked.question, entry)?;
            let name = asked.id.clone() + if scope == Scope::Pool { " (pooled)" } else { "" };
            let classes = if asked.target == Target::Multiclass { &asked.keys[..] } else { &[] };
            summary.add(&name, &cases, &choice, classes);
            if matches!(choice.basis, Basis::OnlyMistakes) {
                warnings.push(mistakes::warning(Some(&asked.id)));
            }
            choices.insert(scope.fingerprint(&asked.question), choice);
        }
    }

    for kind in all.iter().map(|(case, _)| case.asked.kind).sorted().dedup() {
        // The rare questions are the better guide to unseen ones, if there are enough of them.
        let mut groups = [rare.clone(), all.iter().collect()];
        groups.iter_mut().for_each(|it| it.retain(|(case, _)| case.asked.kind == kind));
        let cases = (groups.iter().find(|cases| labels(cases) >= MIN_ROWS))
            .or_else(|| groups.iter().find(|cases| cases.len() >= MIN_ROWS));
        let Some(cases) = cases else { continue };
        let choice = group(cases, false, run).choose(options);
        profile.set_temperature(kind, choice.adjustment.temperature)?;
        summary.add(&format!("any other {kind}"), cases, &choice, &[]);
    }

    if options.corrected && warnings.is_empty() && mistakes::is_in_every_row(all) {
        warnings.push(mistakes::warning(None));
    }
    Ok(Calibration { profile, summary: summary.finish(), could_pool, warnings, choices })
}

pub(crate) fn too_few_rows() -> Error {
    invalid(format!(
        "too few rows: a profile needs {MIN_ROWS} answers of one type, and 50 or more do better"
    ))
}

/// Cases that share their keys get the first one's order of them. Otherwise only a temperature can be
/// fitted, and each tag is a row of its own.
fn group(cases: &[&Scored], shares_keys: bool, run: &Provenance) -> Group {
    let (first, mut rows, mut tokens) = (&cases[0].0.asked, Vec::new(), Vec::new());
    for (Case { asked, label, group, .. }, raw) in cases {
        let row = |scores, label| Row { scores, label, group: *group };
        if shares_keys {
            let own = |key: usize| asked.question.options()?.get_index_of(&first.keys[key]);
            let order = (0..first.keys.len()).map(|key| own(key).unwrap_or(key)).collect_vec();
            let label = label.as_ref().map(|it| reordered(it, &order));
            rows.push(row(order.iter().map(|&key| raw.scores[key]).collect(), label));
        } else {
            let problems = asked.target.split(&raw.scores, label.as_ref(), |_| 0.0).into_iter();
            rows.extend(problems.map(|it| row(it.values, it.class.map(|class| vec![class]))));
        }
        tokens.resize(rows.len(), raw.tokens_per_candidate);
    }
    // A mean divides the model's log-odds by the number of tokens, which makes its probabilities too
    // flat, unless the model was trained on its means.
    let rule = run.scoring_setting().rule(first.question.is_long_list());
    let is_flat = rule == Scoring::Mean && run.templates != Templates::trained();
    Group {
        rows,
        shares_keys,
        kind: first.kind,
        target: if shares_keys { first.target } else { Target::Multiclass },
        usual_temperature: if is_flat { mean(tokens.into_iter()).recip() } else { 1.0 },
    }
}
