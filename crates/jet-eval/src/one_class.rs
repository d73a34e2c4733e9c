//! Refuses labels that are all the same. A fit on those learns to give that answer whatever the row.

use itertools::Itertools;
use jet_core::profile::Scope;
use jet_core::{Error, Question};

use crate::Example;
use crate::groups::frequent;
use crate::target::Label;
use crate::text::{excerpt, invalid};

/// A question's id, the question and its label.
type Labelled<'a> = ((&'a String, &'a Question), &'a mut Option<Label>);

/// Takes such labels away, and returns a warning for each question or pool that had them. It is an
/// error if no others are left.
pub fn drop_labels_of_one_class(examples: &mut [&mut Example]) -> Result<Vec<String>, Error> {
    let all = examples.iter_mut().flat_map(|it| it.request.questions.iter().zip(&mut it.labels));
    let (mut rest, mut faults) =
        (all.filter(|(_, label)| label.is_some()).collect_vec(), Vec::new());
    for scope in Scope::ALL {
        let groups;
        (groups, rest) = frequent(rest, |((_, question), _)| scope.fingerprint(question));
        for group in groups {
            let Some(fault) = fault(&group) else { continue };
            faults.push(fault);
            group.into_iter().for_each(|(_, label)| *label = None);
        }
    }
    if !faults.is_empty() && !examples.iter().any(|example| example.has_labels()) {
        return Err(invalid(faults.join(". ")));
    }
    Ok(faults.into_iter().map(|it| it + ". The profile leaves that question as it is").collect())
}

fn fault(group: &[Labelled]) -> Option<String> {
    // By name, because rows may list the options in different orders.
    let names = |((_, question), label): &Labelled| {
        let keys = question.keys();
        label.iter().flatten().map(|&key| keys[key].clone()).sorted().collect_vec()
    };
    let (label, (id, question)) = (group.iter().map(names).all_equal_value().ok()?, group[0].0);
    let (only, needed) = match question {
        Question::Noul { .. } if label == ["true"] => ("yes".to_owned(), "a no"),
        Question::Noul { .. } => ("no".to_owned(), "a yes"),
        Question::Tags { .. } => (format!("{label:?}"), "other tags"),
        _ if question.keys().len() == 1 => return None,
        Question::Score { .. } => (format!("level {}", label[0]), "another level"),
        _ => (format!("{:?}", label[0]), "another answer"),
    };
    let (count, only) = (group.len(), excerpt(&only, 80));
    Some(format!(
        "all {count} labels of {id:?} are {only}, which teaches nothing; rows with {needed} are needed"
    ))
}
