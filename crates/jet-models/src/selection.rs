//! Picks a model and a projector from the files of a repository, by their names.

use std::collections::BTreeMap;

use crate::error::{ModelError, Result};

const MODEL_PREFERENCE: [&str; 5] = ["q4_k_m", "q8_0", "q4_0", "f16", "bf16"];
const PROJECTOR_PREFERENCE: [&str; 4] = ["f16", "q8_0", "bf16", "f32"];
/// Kinds of draft model, which only guess tokens for another model. These have their own files.
const SEPARATE_DRAFTS: [&str; 2] = ["eagle3", "dflash"];
/// These may also lie inside a whole model, which is then often named for them.
const BUILT_IN_DRAFTS: [&str; 2] = ["mtp", "dspark"];

/// One model: a single file, or the parts of a split one in order.
pub(crate) struct Variant {
    /// The path in lower case, without the part number and the extension.
    pub stem: String,
    pub parts: Vec<String>,
    expected_parts: usize,
}

impl Variant {
    pub fn is_whole(&self) -> bool {
        self.parts.len() == self.expected_parts
    }

    /// Whether `label` is a whole word of the name: `f16` is not in `bf16`, nor `q6_k` in `q6_k_l`.
    fn has_label(&self, label: &str) -> bool {
        self.stem.match_indices(label).any(|(start, _)| {
            let (before, after) = (&self.stem[..start], &self.stem[start + label.len()..]);
            (before.is_empty() || before.ends_with(['-', '.', '_', '/']))
                && (after.is_empty() || after.starts_with(['-', '.']))
        })
    }

    fn file_stem(&self) -> &str {
        self.stem.rsplit('/').next().unwrap_or_default()
    }

    fn is_projector(&self) -> bool {
        self.file_stem().contains("mmproj")
    }

    fn has_word(&self, word: &str) -> bool {
        words(self.file_stem()).any(|it| it == word)
    }

    fn is_draft(&self) -> bool {
        let first_word = words(self.file_stem()).next().unwrap_or_default();
        BUILT_IN_DRAFTS.contains(&first_word) || SEPARATE_DRAFTS.iter().any(|it| self.has_word(it))
    }

    /// llama.cpp takes `m-mtp-Q8_0` for a draft, and `m-MTP-Q8_0` for a model with one built in.
    pub fn may_be_draft(&self) -> bool {
        let is_lower_case = |path: &String| path.contains("mtp-");
        self.has_word("dspark") || (self.has_word("mtp") && self.parts.iter().any(is_lower_case))
    }

    /// Importance matrices and drafts are GGUF files too.
    fn is_model(&self) -> bool {
        let name = self.file_stem();
        let is_matrix = name.starts_with("imatrix") || name.ends_with(".imatrix");
        !(self.is_projector() || is_matrix || self.is_draft())
    }
}

fn words(name: &str) -> impl Iterator<Item = &str> {
    name.split(['-', '.', '_', ' ', '/'])
}

pub(crate) fn models<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<Variant> {
    variants(paths).filter(Variant::is_model).collect()
}

pub(crate) fn has_draft<'a>(paths: impl Iterator<Item = &'a str>) -> bool {
    variants(paths).any(|variant| variant.is_draft())
}

/// Leaves out what may be a draft for one of the others, unless `quant` names its kind.
pub(crate) fn without_likely_drafts<'m>(
    models: &'m [Variant],
    quant: Option<&str>,
) -> Vec<&'m Variant> {
    let is_asked_for = words(quant.unwrap_or_default()).any(|it| BUILT_IN_DRAFTS.contains(&it));
    let keeps_all = is_asked_for || models.iter().all(Variant::may_be_draft);
    models.iter().filter(|model| keeps_all || !model.may_be_draft()).collect()
}

/// The models that `quant` may mean. Without it, those of the best usual precision, or else all.
pub(crate) fn fitting<'m>(models: &'m [Variant], quant: Option<&str>) -> Vec<&'m Variant> {
    let models = without_likely_drafts(models, quant);
    let labels = match quant {
        Some("q4_k") => vec!["q4_k", "q4_k_m"],
        Some(quant) => vec![quant.trim_end_matches(".gguf")],
        None => MODEL_PREFERENCE.to_vec(),
    };
    let labelled = |label: &&str| -> Vec<&Variant> {
        match models.iter().find(|model| model.stem == *label) {
            Some(exact) => vec![*exact],
            None => models.iter().copied().filter(|model| model.has_label(label)).collect(),
        }
    };
    let found = labels.iter().map(labelled).find(|found| !found.is_empty());
    found.or_else(|| quant.is_none().then_some(models)).unwrap_or_default()
}

pub(crate) fn pick_model<'m>(
    repository: &str,
    models: &'m [Variant],
    quant: Option<&str>,
) -> Result<&'m Variant> {
    let refuse = |problem: String, choices: Vec<&Variant>| {
        let names: Vec<_> = choices.iter().map(|model| model.stem.as_str()).collect();
        ModelError::InvalidSpec(format!(
            "{repository} {problem}. Write {repository}:QUANT with one of these, or with its \
             ending: {}",
            names.join(", ")
        ))
    };
    match fitting(models, quant)[..] {
        [model] if model.is_whole() => Ok(model),
        [model] => Err(ModelError::Corrupt(format!(
            "{repository} has {} of the {} parts of {}",
            model.parts.len(),
            model.expected_parts,
            model.stem
        ))),
        [] => {
            let problem = format!("has no {:?} file", quant.unwrap_or_default());
            Err(refuse(problem, models.iter().collect()))
        }
        ref several => Err(refuse("has several models that fit".into(), several.to_vec())),
    }
}

pub(crate) fn pick_projector<'a>(paths: impl Iterator<Item = &'a str>) -> Option<String> {
    let rank = |variant: &Variant| {
        PROJECTOR_PREFERENCE.iter().take_while(|label| !variant.has_label(label)).count()
    };
    variants(paths).filter(Variant::is_projector).min_by_key(rank)?.parts.into_iter().next()
}

fn variants<'a>(paths: impl Iterator<Item = &'a str>) -> impl Iterator<Item = Variant> {
    let mut paths: Vec<_> = paths.collect();
    paths.sort_unstable();
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for path in paths {
        if let Some(name) = path.to_lowercase().strip_suffix(".gguf") {
            let (stem, parts) = split_name(name).unwrap_or((name, 1));
            groups.entry((stem.to_owned(), parts)).or_default().push(path.to_owned());
        }
    }
    // Some repositories hold a model both whole and split. The map has the whole one first.
    let mut variants: Vec<_> = groups
        .into_iter()
        .map(|((stem, expected_parts), parts)| Variant { stem, parts, expected_parts })
        .collect();
    variants.dedup_by(|a, b| a.stem == b.stem);
    variants.into_iter()
}

/// Reads `STEM-00001-of-00003` as the stem and the number of parts.
fn split_name(name: &str) -> Option<(&str, usize)> {
    let (rest, parts) = name.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    part.parse::<usize>().ok()?;
    Some((stem, parts.parse().ok()?))
}

/// The safetensors files of a checkpoint: the one, or its shards.
pub(crate) fn weights<'a>(paths: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    const WHOLE: &str = "model.safetensors";
    let is_shard = |path: &str| path.starts_with("model-") && path.ends_with(".safetensors");
    let found: Vec<_> = paths.filter(|path| *path == WHOLE || is_shard(path)).collect();
    if found.contains(&WHOLE) { vec![WHOLE] } else { found }
}

/// Whether there are as many of these [`weights`] as their names announce.
pub(crate) fn are_all_shards(weights: &[&str]) -> bool {
    let announced =
        |path: &str| split_name(path.trim_end_matches(".safetensors")).map_or(1, |it| it.1);
    !weights.is_empty() && weights.iter().all(|path| announced(path) == weights.len())
}
