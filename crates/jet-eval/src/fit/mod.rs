//! Sorts decisions into the groups that a profile has entries for, and fits each.

mod group;
mod logistic;
mod minimise;
mod selection;
mod summary;

use std::collections::BTreeSet;

use indexmap::IndexMap;
use jet_core::profile::{Entry, Profile, Scope};
use jet_core::{Error, Scoring};

use crate::Judged;
use crate::error::invalid;
use crate::judged::unexplained;
use group::{Group, labels};
use logistic::Row;
use selection::{Choice, MIN_ROWS, choose, mean};
use summary::Summary;

/// How to fit.
#[derive(Debug, Clone, Copy, Default)]
pub struct FitOptions {
    /// Let questions that are too rare for an entry of their own share one, if only their
    /// instructions differ.
    pub pool: bool,
}

/// A profile, and an account of it for the person who asked.
#[derive(Debug)]
pub struct Fitted {
    pub profile: Profile,
    pub summary: String,
    /// How many more decisions [`FitOptions::pool`] would have given offsets.
    pub could_pool: usize,
}

/// Fits a profile. A question with too few labels is fitted without them.
pub fn fit(judged: &Judged, options: FitOptions) -> Result<Fitted, Error> {
    let run = judged.provenance()?;
    let mut profile = Profile::new(judged.model.as_deref().unwrap_or_default(), run);
    let mut summary = Summary::default();
    let with_scores = judged.decisions.iter().map(|d| Some((d, d.raw.as_ref()?)));
    let all: Group = with_scores.collect::<Option<_>>().ok_or_else(unexplained)?;

    let (questions, rare) = frequent(all.clone(), Scope::Question);
    let (mut pools, _) = frequent(rare.clone(), Scope::Pool);
    let could_pool = if options.pool { 0 } else { pools.drain(..).map(|pool| pool.len()).sum() };
    for (scope, groups) in [(Scope::Question, questions), (Scope::Pool, pools)] {
        for group in groups {
            let first = group[0].0;
            let choice = fit_group(&group, Some(&first.keys), run.scoring);
            let offsets = first.keys.iter().cloned().zip(choice.adjustment.offsets.clone());
            let entry = Entry {
                name: first.id.clone(),
                temperature: choice.adjustment.temperature,
                offsets: offsets.collect(),
            };
            profile.insert(scope, &first.question, entry)?;
            let pooled = if scope == Scope::Pool { " (pooled)" } else { "" };
            summary.add(&format!("{}{pooled}", first.id), &group, &choice);
        }
    }

    for kind in all.iter().map(|(d, _)| d.question.kind()).collect::<BTreeSet<_>>() {
        // The rare questions are the better guide to unseen ones, if there are enough of them.
        let groups = [&rare, &all].map(|group| -> Group {
            group.iter().copied().filter(|(d, _)| d.question.kind() == kind).collect()
        });
        let group = (groups.iter().find(|group| labels(group) >= MIN_ROWS))
            .or_else(|| groups.iter().find(|group| group.len() >= MIN_ROWS));
        let Some(group) = group else { continue };
        let choice = fit_group(group, None, run.scoring);
        profile.set_temperature(kind, choice.adjustment.temperature)?;
        summary.add(&format!("any other {kind}"), group, &choice);
    }

    if summary.is_empty() {
        return Err(invalid(format!(
            "too few rows: a profile needs {MIN_ROWS} answers of one type, and 50 or more do better"
        )));
    }
    Ok(Fitted { profile, summary: summary.to_string(), could_pool })
}

/// The groups that are large enough for an entry, and the decisions left over.
fn frequent(decisions: Group, scope: Scope) -> (Vec<Group>, Group) {
    let mut groups = IndexMap::<String, Group>::new();
    for member in decisions {
        groups.entry(scope.fingerprint(&member.0.question)).or_default().push(member);
    }
    let (large, small): (Vec<_>, Vec<_>) = groups.into_values().partition(|g| g.len() >= MIN_ROWS);
    (large, small.concat())
}

/// With `shared_keys`, offsets are fitted, in that order.
fn fit_group(group: &Group, shared_keys: Option<&[String]>, scoring: Scoring) -> Choice {
    let rows: Vec<_> = group
        .iter()
        .map(|(decision, raw)| {
            let scores: IndexMap<_, _> = decision.keys.iter().zip(&raw.scores).collect();
            let keys = shared_keys.unwrap_or(&decision.keys);
            let label = decision.label.map(|label| &decision.keys[label]);
            Row {
                scores: keys.iter().map(|key| *scores[key]).collect(),
                label: keys.iter().position(|key| Some(key) == label),
            }
        })
        .collect();
    choose(&rows, shared_keys.is_some(), usual_temperature(group, scoring))
}

/// The temperature to use without labels. A mean divides the model's own log-odds by the number
/// of tokens, which is what makes its weights so flat; this undoes that for the typical candidate.
fn usual_temperature(group: &Group, scoring: Scoring) -> f64 {
    let tokens: Vec<_> = group.iter().map(|(_, raw)| raw.tokens_per_candidate).collect();
    if scoring == Scoring::Mean { mean(&tokens).recip() } else { 1.0 }
}
