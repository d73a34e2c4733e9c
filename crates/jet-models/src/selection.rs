//! Picks a model and a projector from the GGUF files of a repository, by their names.

use std::collections::BTreeMap;

use crate::error::{ModelError, Result};
use crate::hub::{Listing, RemoteFile};

const MODEL_PREFERENCE: [&str; 5] = ["q4_k_m", "q8_0", "q4_0", "f16", "bf16"];
const PROJECTOR_PREFERENCE: [&str; 4] = ["f16", "q8_0", "bf16", "f32"];

/// One model: a single file, or the parts of a split one in order.
pub(crate) struct Build {
    /// The path in lower case, without the part number and the extension.
    pub stem: String,
    pub parts: Vec<RemoteFile>,
    expected_parts: usize,
}

impl Build {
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

    /// Importance matrices and draft heads are GGUF files too.
    fn is_model(&self) -> bool {
        let name = self.file_stem();
        let is_matrix = name.starts_with("imatrix") || name.ends_with(".imatrix");
        !(self.is_projector() || is_matrix || name.starts_with("mtp-"))
    }
}

pub(crate) fn models(listing: &Listing) -> Vec<Build> {
    builds(listing).filter(Build::is_model).collect()
}

pub(crate) fn pick_model(
    repository: &str,
    models: &[Build],
    quant: Option<&str>,
) -> Result<Vec<RemoteFile>> {
    let labels = match quant {
        Some("q4_k") => vec!["q4_k", "q4_k_m"],
        Some(quant) => vec![quant.trim_end_matches(".gguf")],
        None => MODEL_PREFERENCE.to_vec(),
    };
    let labelled = |label: &&str| -> Vec<&Build> {
        match models.iter().find(|model| model.stem == *label) {
            Some(exact) => vec![exact],
            None => models.iter().filter(|model| model.has_label(label)).collect(),
        }
    };
    let found = labels.iter().map(labelled).find(|found| !found.is_empty());
    let found = found.or_else(|| quant.is_none().then(|| models.iter().collect()));
    let refuse = |problem: String, choices: Vec<&Build>| {
        let names: Vec<_> = choices.iter().map(|model| model.stem.as_str()).collect();
        ModelError::InvalidSpec(format!(
            "{repository} {problem}. Write {repository}:QUANT with one of these, or with its \
             ending: {}",
            names.join(", ")
        ))
    };
    match found.as_deref() {
        Some([model]) if model.parts.len() == model.expected_parts => Ok(model.parts.clone()),
        Some([model]) => Err(ModelError::Corrupt(format!(
            "{repository} has {} of the {} parts of {}",
            model.parts.len(),
            model.expected_parts,
            model.stem
        ))),
        Some(several) => Err(refuse("has several models that fit".into(), several.to_vec())),
        None => Err(refuse(format!("has no {:?} file", labels[0]), models.iter().collect())),
    }
}

pub(crate) fn pick_projector(listing: &Listing) -> Option<RemoteFile> {
    let rank = |build: &Build| {
        PROJECTOR_PREFERENCE.iter().take_while(|label| !build.has_label(label)).count()
    };
    builds(listing).filter(Build::is_projector).min_by_key(rank)?.parts.into_iter().next()
}

fn builds(listing: &Listing) -> impl Iterator<Item = Build> {
    let mut files: Vec<_> = listing.files.iter().collect();
    files.sort_by_key(|file| &file.path);
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for file in files {
        if let Some(name) = file.path.to_lowercase().strip_suffix(".gguf") {
            let (stem, parts) = split_name(name).unwrap_or((name, 1));
            groups.entry((stem.to_owned(), parts)).or_default().push(file.clone());
        }
    }
    // Some repositories hold a model both whole and split. The map has the whole one first.
    let mut builds: Vec<_> = groups
        .into_iter()
        .map(|((stem, expected_parts), parts)| Build { stem, parts, expected_parts })
        .collect();
    builds.dedup_by(|a, b| a.stem == b.stem);
    builds.into_iter()
}

/// Reads `STEM-00001-of-00003` as the stem and the number of parts.
fn split_name(name: &str) -> Option<(&str, usize)> {
    let (rest, parts) = name.rsplit_once("-of-")?;
    let (stem, part) = rest.rsplit_once('-')?;
    part.parse::<usize>().ok()?;
    Some((stem, parts.parse().ok()?))
}
