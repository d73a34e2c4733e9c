//! Reads the answers that a user names.

use jet_core::{Question, Setting, Wanted};

use crate::error::{Result, ensure};

/// The keys, or a scale's levels.
pub fn answer_names(question: &Question) -> Vec<String> {
    match question {
        Question::Noul { .. } => vec!["yes".into(), "no".into()],
        Question::Score { levels, .. } => levels.iter().map(jet_formats::as_text).collect(),
        _ => question.keys(),
    }
}

/// A threshold that no answer can reach would let everything past a guard.
pub(crate) fn check_threshold(threshold: Option<f64>) -> Result<()> {
    let is_probability = threshold.is_none_or(|it| (0.0..=1.0).contains(&it));
    ensure!(is_probability, Setting::Threshold, " must be from 0 to 1");
    Ok(())
}

/// `keys` are the values of `setting`.
pub(crate) fn wanted(
    question: &Question,
    (setting, keys): (Setting, &[String]),
    threshold: Option<f64>,
    needs_keys: bool,
) -> Result<Wanted> {
    check_threshold(threshold)?;
    let names = answer_names(question);
    let (example, all) = (setting.set_to(&names[0]), names.join(", "));
    ensure!(!needs_keys || !keys.is_empty(), "say which answer you want, as in ", example);
    let mut positions = Vec::new();
    for given in keys {
        // A key may itself have a comma.
        let is_whole = names.contains(given);
        for key in given.split(|c| c == ',' && !is_whole).map(str::trim) {
            let exact = names.iter().position(|name| name == key);
            let loose = names.iter().position(|name| name.eq_ignore_ascii_case(key));
            ensure!(loose.is_some(), setting, " {key:?} is none of the answers, which are {all}");
            positions.extend(exact.or(loose));
        }
    }
    Ok(Wanted { positions, threshold })
}
