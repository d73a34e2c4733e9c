//! Sorts decisions into the groups that a profile has entries for, and fits each.

mod group;
mod logistic;
mod mistakes;
mod selection;
mod summary;
mod tags;

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;
use jet_core::profile::{Entry, Profile, Scope};
use jet_core::{Error, Provenance, Scoring, Templates};

use crate::decision::Decision;
use crate::error::invalid;
use crate::folds::MIN_ROWS;
use crate::held_out::mean;
use crate::run::unexplained;
use crate::{Run, copies};
use group::{Group, GroupOf, answers, labels};
use logistic::Row;
pub(crate) use selection::{Basis, Choice};
use selection::{Terms, choose};
use summary::Summary;

/// How to fit.
#[derive(Debug, Clone, Copy, Default)]
pub struct CalibrationOptions {
    /// Let questions that are too rare for an entry of their own share one, if only their
    /// instructions differ.
    pub pool: bool,
    /// Whether the labels are the model's own answers, which a person has corrected.
    pub corrected: bool,
    /// Remove each candidate's prior, which takes the answers to be about equally common.
    pub label_free: bool,
}

/// A profile, and an account of it for the person who asked.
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

/// Fits a profile.
pub fn calibrate(judged: &Run, options: CalibrationOptions) -> Result<Calibration, Error> {
    let run = judged.provenance()?;
    let mut profile = Profile::new(judged.model.as_deref().unwrap_or_default(), run);
    let mut summary = Summary::default();
    let with_scores = judged.decisions.iter().map(|d| Some((d, d.raw.as_ref()?)));
    let all: Group = with_scores.collect::<Option<_>>().ok_or_else(unexplained)?;
    let copies =
        copies::groups(&judged.states.iter().map(|state| (state, None)).collect::<Vec<_>>());
    let group_of =
        |decision: &Decision| copies.get(decision.group).copied().unwrap_or(decision.group);
    let fit_group = |group: &Group, shared_keys: Option<&[String]>| {
        let terms = Terms {
            shared_keys: shared_keys.is_some(),
            kind: group[0].0.question.kind(),
            usual_temperature: usual_temperature(group, run),
            is_label_free: options.label_free,
            are_corrections: options.corrected,
        };
        choose(&rows(group, shared_keys, &group_of), terms)
    };
    let (mut choices, mut warnings) = (HashMap::new(), Vec::new());

    let (questions, rare) = frequent(all.clone(), Scope::Question);
    let (mut pools, _) = frequent(rare.clone(), Scope::Pool);
    let could_pool =
        if options.pool { 0 } else { pools.drain(..).map(|pool| answers(&pool)).sum() };
    for (scope, groups) in [(Scope::Question, questions), (Scope::Pool, pools)] {
        for group in groups {
            let first = group[0].0;
            let keys = first.question.keys();
            let choice = match first.tag {
                Some(_) => tags::choose(&group, &keys, &group_of),
                None => fit_group(&group, Some(&keys)),
            };
            let offsets = keys.into_iter().zip(choice.adjustment.offsets.clone());
            let entry = Entry {
                name: first.id.clone(),
                temperature: choice.adjustment.temperature,
                offsets: offsets.collect(),
            };
            profile.insert(scope, &first.question, entry)?;
            let pooled = if scope == Scope::Pool { " (pooled)" } else { "" };
            let name = format!("{}{pooled}", first.id);
            summary.add(&name, &group, &choice);
            if first.tag.is_none() {
                summary.note_rare_labels(&name, &first.question.keys(), &choice);
            }
            if matches!(choice.basis, Basis::OnlyMistakes) {
                let id = &first.id;
                warnings.push(mistakes::warning(&format!(
                    "the model's answer to {id:?} is wrong in nearly every labelled row"
                )));
            }
            choices.insert(scope.fingerprint(&first.question), choice);
        }
    }

    for kind in all.iter().map(|(d, _)| d.question.kind()).collect::<BTreeSet<_>>() {
        // The rare questions are the better guide to unseen ones, if there are enough of them.
        let groups = [&rare, &all].map(|group| -> Group {
            group.iter().copied().filter(|(d, _)| d.question.kind() == kind).collect()
        });
        let group = (groups.iter().find(|group| labels(group) >= MIN_ROWS))
            .or_else(|| groups.iter().find(|group| answers(group) >= MIN_ROWS));
        let Some(group) = group else { continue };
        let choice = fit_group(group, None);
        profile.set_temperature(kind, choice.adjustment.temperature)?;
        summary.add(&format!("any other {kind}"), group, &choice);
    }

    if summary.is_empty() {
        return Err(too_few_rows());
    }
    if options.corrected && warnings.is_empty() && mistakes::is_in_every_row(&all) {
        warnings.push(mistakes::warning("the model has a wrong answer in nearly every row"));
    }
    Ok(Calibration { profile, summary: summary.to_string(), could_pool, warnings, choices })
}

pub(crate) fn too_few_rows() -> Error {
    invalid(format!(
        "too few rows: a profile needs {MIN_ROWS} answers of one type, and 50 or more do better"
    ))
}

/// The groups that are large enough for an entry, and the decisions left over.
fn frequent(decisions: Group, scope: Scope) -> (Vec<Group>, Group) {
    let mut groups = IndexMap::<String, Group>::new();
    for member in decisions {
        groups.entry(scope.fingerprint(&member.0.question)).or_default().push(member);
    }
    let (large, small): (Vec<_>, Vec<_>) =
        groups.into_values().partition(|g| answers(g) >= MIN_ROWS);
    (large, small.concat())
}

/// With `shared_keys`, each row's scores are in that order.
fn rows(group: &Group, shared_keys: Option<&[String]>, group_of: GroupOf) -> Vec<Row> {
    group
        .iter()
        .map(|(decision, raw)| {
            let scores: IndexMap<_, _> = decision.keys.iter().zip(&raw.scores).collect();
            let keys = shared_keys.unwrap_or(&decision.keys);
            let label = decision.label.map(|label| &decision.keys[label]);
            Row {
                scores: keys.iter().map(|key| *scores[key]).collect(),
                label: keys.iter().position(|key| Some(key) == label),
                group: group_of(decision),
            }
        })
        .collect()
}

/// The temperature to use without labels. A mean divides the model's own log-odds by the number
/// of tokens, which is what makes its weights so flat; this undoes that for the typical candidate.
/// A model that was trained on its means has no such flatness.
fn usual_temperature(group: &Group, run: &Provenance) -> f64 {
    let tokens = group.iter().map(|(_, raw)| raw.tokens_per_candidate);
    let rule = run.scoring_setting().rule(group[0].0.question.is_long_list());
    let is_flat = rule == Scoring::Mean && run.templates != Templates::trained();
    if is_flat { mean(tokens).recip() } else { 1.0 }
}
