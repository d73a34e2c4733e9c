//! Finds rows that are copies or near copies of each other. A fit that has seen one has seen them all.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::iter::zip;

use indexmap::IndexMap;
use itertools::Itertools;
use serde_json::Value;

use crate::groups::{MIN_ROWS, members};

/// Near copies share this much of the words that either has.
const LEAST_SHARED: f64 = 0.7;
/// Among so many other words, a number is a date or a reference. With fewer it is the content.
const WORDS_THAT_MAKE_A_TEXT: usize = 3;
/// From here on lie the scripts that put no space between words.
const FIRST_UNSPACED: char = '\u{0E00}';

/// A row's state, and a hash of its images if it has any.
pub(crate) type Content<'a> = (&'a Value, Option<[u8; 32]>);

type Fields<'a> = IndexMap<&'a str, Vec<String>>;

/// For each row, the place of the first row of its group.
pub(crate) fn groups(rows: &[Content]) -> Vec<usize> {
    let fields: Vec<_> = rows.iter().map(|(state, _)| fields(state)).collect();
    let mut texts = text_fields(&fields).into_iter();
    let first = by_field(rows, &fields, texts.next());
    texts.fold(first, |groups, field| {
        let joined = joined(&groups, &by_field(rows, &fields, Some(field)));
        // A field that cuts across the others would chain most rows together.
        let largest = members(&joined).iter().map(Vec::len).max().unwrap_or(0);
        if largest * MIN_ROWS <= 2 * rows.len() { joined } else { groups }
    })
}

/// By the words of one `field`, or else of all.
fn by_field(rows: &[Content], fields: &[Fields], field: Option<&str>) -> Vec<usize> {
    let texts = fields.iter().map(|fields| {
        let own = field.and_then(|name| fields.get(name)).filter(|words| !words.is_empty());
        own.map_or_else(|| fields.values().flatten().collect_vec(), |own| own.iter().collect())
    });
    let whole =
        texts.map(|words| words.into_iter().map(String::as_str).collect_vec()).collect_vec();
    let texts: Vec<_> = whole.iter().map(|words| (without_numbers(words), words)).collect();
    let counts = texts.iter().map(|(plain, _)| plain).counts();
    let mut copies = BTreeMap::<_, Vec<_>>::new();
    for (row, ((plain, whole), (_, images))) in texts.iter().zip(rows).enumerate() {
        // If most rows have the same words, they fill in one form, and their numbers are the content.
        let is_text = plain.len() >= WORDS_THAT_MAKE_A_TEXT && 2 * counts[plain] <= rows.len();
        let words = if is_text { plain } else { whole };
        // Nothing is known of a row with neither words nor images.
        let apart = (words.is_empty() && images.is_none()).then_some(row);
        // The shortest come first, and so lead those that add to them.
        copies.entry((words.len(), words, *images, apart)).or_default().push(row);
    }
    let texts = copies.keys().map(|(_, words, images, _)| images.map_or(&words[..], |_| &[]));
    let texts = texts.collect_vec();
    let groups = |only_additions| {
        let mut groups = vec![0; rows.len()];
        for alike in zip(leaders(&texts, only_additions), copies.values()).into_group_map().values()
        {
            let is_form = 2 * alike.len() > copies.len();
            for group in alike.chunks(if is_form { 1 } else { alike.len() }) {
                let first = group.iter().map(|rows| rows[0]).min().unwrap_or(0);
                group.iter().copied().flatten().for_each(|&row| groups[row] = first);
            }
        }
        groups
    };
    // Very few groups suggest forms with a word filled in, and those rows are no copies.
    Some(groups(false)).filter(|it| members(it).len() >= MIN_ROWS).unwrap_or_else(|| groups(true))
}

/// The groups in which rows are together if they are in either of these.
fn joined(one: &[usize], other: &[usize]) -> Vec<usize> {
    let mut first = one.to_vec();
    let root = |first: &[usize], mut row: usize| {
        while first[row] != row {
            row = first[row];
        }
        row
    };
    for (row, &with) in other.iter().enumerate() {
        let [a, b] = [row, with].map(|row| root(&first, row));
        first[a.max(b)] = a.min(b);
    }
    (0..first.len()).map(|row| root(&first, row)).collect()
}

/// The words of each field. A state that is no object is one field.
fn fields(state: &Value) -> Fields<'_> {
    match state {
        Value::Object(fields) => {
            fields.iter().map(|(name, it)| (name.as_str(), words(it))).collect()
        }
        other => [("", words(other))].into(),
    }
}

fn words(value: &Value) -> Vec<String> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(items) => items.iter().flat_map(words).collect(),
        Value::Object(fields) => fields.values().flat_map(words).collect(),
        Value::String(text) => {
            let text = text.to_lowercase();
            let runs = text.split(|c: char| !c.is_alphanumeric());
            runs.flat_map(|run| run.split_inclusive(|c| c >= FIRST_UNSPACED))
                .map(str::to_owned)
                .collect()
        }
        other => vec![other.to_string()],
    }
}

fn without_numbers(words: &[impl AsRef<str>]) -> Vec<&str> {
    words.iter().map(AsRef::as_ref).filter(|word| !word.contains(char::is_numeric)).collect()
}

/// The fields that hold texts, beside ids, dates and categories, with the longest texts first.
fn text_fields<'a>(rows: &[Fields<'a>]) -> Vec<&'a str> {
    let mut distinct = BTreeMap::<_, HashSet<_>>::new();
    for (&name, words) in rows.iter().flatten() {
        let text = Some(without_numbers(words)).filter(|it| !it.is_empty());
        distinct.entry(name).or_default().extend(text);
    }
    let rank = |texts: &HashSet<Vec<&str>>| {
        let length = texts.iter().map(Vec::len).sum::<usize>().div_ceil(texts.len().max(1));
        let (is_long, is_varied) = (length >= WORDS_THAT_MAKE_A_TEXT, texts.len() >= MIN_ROWS);
        (is_varied || (is_long && texts.len() > 1)).then_some((is_long && is_varied, length))
    };
    let ranked = distinct.iter().filter_map(|(&name, it)| Some((rank(it)?, name))).sorted().rev();
    let best = ranked.enumerate().filter(|(place, ((is_both, _), _))| *place == 0 || *is_both);
    best.map(|(_, (_, name))| name).collect()
}

/// Each text joins the first leader that it is near, or leads. A chain of near texts so does not join
/// its two ends. With `only_additions`, a text must have all of its leader's words.
fn leaders(texts: &[&[&str]], only_additions: bool) -> Vec<usize> {
    let sets: Vec<BTreeSet<&str>> =
        texts.iter().map(|words| words.iter().copied().collect()).collect();
    let counts = sets.iter().flatten().copied().counts();
    let mut leaders_with = HashMap::<&str, Vec<usize>>::new();
    let leader = |(own, set): (usize, &BTreeSet<_>)| {
        // Two near texts always share one of these, their rarest words, which spares comparing all.
        let mut rarest: Vec<&str> = set.iter().copied().collect();
        rarest.sort_by_key(|word| counts[word]);
        rarest.truncate(set.len() + 1 - (LEAST_SHARED * set.len() as f64) as usize);
        let is_near = |&other: &usize| {
            let shared = set.intersection(&sets[other]).count();
            (!only_additions || shared == sets[other].len())
                && shared as f64 >= LEAST_SHARED * (set.len() + sets[other].len() - shared) as f64
        };
        let candidates: BTreeSet<_> =
            rarest.iter().filter_map(|it| leaders_with.get(it)).flatten().copied().collect();
        candidates.into_iter().find(is_near).unwrap_or_else(|| {
            rarest.into_iter().for_each(|word| leaders_with.entry(word).or_default().push(own));
            own
        })
    };
    sets.iter().enumerate().map(leader).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// Whether two states are one group, among other rows of the first one's form.
    fn are_copies(one: Value, other: Value) -> bool {
        let text = |row: usize| ["a", "b", "c"].map(|word| word.repeat(1 + row)).join(" ");
        let others: Vec<_> = (0..10)
            .map(|row| if one.is_object() { json!({"text": text(row)}) } else { json!(text(row)) })
            .collect();
        let rows: Vec<_> = [&one, &other].into_iter().chain(&others).map(|it| (it, None)).collect();
        let groups = groups(&rows);
        assert_eq!(groups[2..], (2..12).collect::<Vec<_>>());
        groups[1] == 0
    }

    #[test]
    fn a_text_is_known_again_through_the_changes_that_copies_get() {
        let text = "The kettle came on Monday with a cracked lid.";
        for copy in [
            text.to_uppercase().replace('.', "!!"),
            format!("Fwd: {text} Thanks"),
            format!("{text} Order A-17, 2026-03-01"),
            text.replace("cracked", "craked"),
        ] {
            assert!(are_copies(text.into(), copy.clone().into()), "{copy}");
        }
        let row = |id, name| json!({"id": id, "from": name, "text": text});
        assert!(are_copies(row("a", "Ann Lee"), row("b", "Bo Chen")));
        assert!(are_copies(
            "水壶星期一到了，盖子裂了".into(),
            "转发：水壶星期一到了，盖子裂了".into()
        ));
    }

    #[test]
    fn other_texts_and_bare_figures_stay_apart() {
        assert!(!are_copies(
            "The kettle came on Monday.".into(),
            "The lamp came on Friday.".into()
        ));
        assert!(!are_copies(json!({"total": 120, "tax": 7}), json!({"total": 900, "tax": 7})));
        assert!(!are_copies("total 120".into(), "total 900".into()));
        assert!(!are_copies(Value::Null, Value::Null));
        let picture = |hash| (&Value::Null, Some([hash; 32]));
        assert_eq!(groups(&[picture(1), picture(2), picture(1)]), [0, 1, 0]);
    }

    #[test]
    fn a_few_forms_are_no_few_texts_but_additions_to_those_are() {
        let count = |forms: [&str; 3], fillings: [&str; 4]| {
            let states = forms.map(|form| fillings.map(|it| json!(format!("{form} {it}"))));
            let rows: Vec<_> = states.as_flattened().iter().map(|it| (it, None)).collect();
            members(&groups(&rows)).len()
        };
        let forms =
            ["it was sent to me in the", "we never got any of your", "how do I clean this old"];
        assert_eq!(count(forms, ["box", "bag", "van", "tin"]), 12);
        assert_eq!(count(forms, ["", "thanks", "regards", "please"]), 3);
    }

    #[test]
    fn copies_are_found_beside_whatever_else_differs() {
        let words = |count: usize, number: usize| {
            let word = |place: usize| {
                (number * 7 + place)
                    .to_string()
                    .bytes()
                    .map(|it| char::from(it + 49))
                    .collect::<String>()
            };
            (0..count).map(word).collect::<Vec<_>>().join(" ")
        };
        for (text_words, note_words, notes) in
            [(2, 0, 1), (5, 4, 120), (3, 7, 120), (5, 4, 11), (3, 7, 2)]
        {
            let state = |row: usize| json!({"id": format!("T{row}"), "note": words(note_words, 100 + row % notes), "text": words(text_words, row % 30)});
            let states: Vec<_> = (0..120).map(state).collect();
            let found = groups(&states.iter().map(|it| (it, None)).collect::<Vec<_>>());
            assert_eq!(found, (0..120).map(|row| row % 30).collect::<Vec<_>>(), "{}", states[0]);
        }
    }

    #[test]
    fn a_form_that_all_rows_fill_in_makes_no_copies() {
        let form = "Dear team, this is an automatic notice from the depot about a parcel that is";
        let states = ["late", "lost", "wet", "late"].map(|word| json!(format!("{form} {word}")));
        assert_eq!(groups(&states.each_ref().map(|it| (it, None))), [0, 1, 2, 0]);
        let states =
            [5, 60, 700, 5].map(|it| json!(format!("The total of the invoice is {it} dollars")));
        assert_eq!(groups(&states.each_ref().map(|it| (it, None))), [0, 1, 2, 0]);
    }
}
