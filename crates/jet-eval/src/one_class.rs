//! Refuses labels that are all the same. A fit on those learns to give that answer whatever the row.

use indexmap::IndexMap;
use jet_core::profile::Scope;
use jet_core::{Error, Question};

use crate::Example;
use crate::decision::excerpt;
use crate::error::invalid;
use crate::folds::MIN_ROWS;

/// Takes such labels away, and returns a warning for each question or pool that had them. It is an
/// error if no others are left.
pub fn drop_labels_of_one_class(examples: &mut [&mut Example]) -> Result<Vec<String>, Error> {
    let mut rest: Vec<_> = (0..examples.len())
        .flat_map(|row| (0..examples[row].labels.len()).map(move |place| (row, place)))
        .filter(|&(row, place)| examples[row].labels[place].is_some())
        .collect();
    let mut faults = Vec::new();
    for scope in Scope::ALL {
        let mut groups = IndexMap::<_, Vec<_>>::new();
        for (row, place) in rest.drain(..) {
            let question = &examples[row].request.questions[place];
            groups.entry(scope.fingerprint(question)).or_default().push((row, place));
        }
        for group in groups.into_values() {
            if group.len() < MIN_ROWS {
                rest.extend(group);
            } else if let Some(fault) = fault(examples, &group) {
                faults.push(fault);
                group.into_iter().for_each(|(row, place)| examples[row].labels[place] = None);
            }
        }
    }
    if !faults.is_empty() && !examples.iter().any(|example| example.has_labels()) {
        return Err(invalid(faults.join(". ")));
    }
    Ok(faults
        .into_iter()
        .map(|fault| fault + ". The profile leaves that question as it is")
        .collect())
}

/// `group` holds the places of rows and of their questions.
fn fault(examples: &[&mut Example], group: &[(usize, usize)]) -> Option<String> {
    let keys_of = |&(row, place): &(usize, usize)| {
        let (keys, label) =
            (examples[row].request.questions[place].keys(), &examples[row].labels[place]);
        let right =
            keys.into_iter().enumerate().filter(|(key, _)| label.iter().any(|it| it.has(*key)));
        let mut right: Vec<_> = right.map(|(_, key)| key).collect();
        right.sort_unstable();
        right
    };
    let first = keys_of(&group[0]);
    let (id, question) = examples[group[0].0].request.questions.get_index(group[0].1)?;
    let (only, needed) = match question {
        Question::Noul { .. } if first == ["true"] => ("yes".to_owned(), "a no"),
        Question::Noul { .. } => ("no".to_owned(), "a yes"),
        Question::Tags { .. } => (format!("{first:?}"), "other tags"),
        _ if question.keys().len() == 1 => return None,
        Question::Score { .. } => (format!("level {}", first[0]), "another level"),
        _ => (format!("{:?}", first[0]), "another answer"),
    };
    let (count, only) = (group.len(), excerpt(&only, 80));
    group.iter().all(|member| keys_of(member) == first).then(|| {
        format!("all {count} labels of {id:?} are {only}, which teaches nothing; rows with {needed} are needed")
    })
}
