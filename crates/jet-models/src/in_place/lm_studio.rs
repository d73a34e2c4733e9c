//! LM Studio's models, which lie at `OWNER/REPO/FILE` and have no hashes on record.
//!
//! An unfinished download ends in `.part`, so it is no GGUF file by its name.

use std::fs;
use std::path::{Path, PathBuf};

use super::held::Program;
use super::repository::HeldRepository;
use crate::environment::{self, in_home};
use crate::local::{children, name_of, read_json};

pub(super) fn folder_from_env() -> Option<PathBuf> {
    let pointed_to = || {
        let pointer = fs::read_to_string(in_home(".lmstudio-home-pointer")?).ok()?;
        Some(PathBuf::from(pointer.trim())).filter(|path| path.is_absolute())
    };
    let home = environment::path("LMSTUDIO_HOME")
        .or_else(pointed_to)
        .or_else(|| in_home(".cache/lm-studio").filter(|former| former.is_dir()))
        .or_else(|| in_home(".lmstudio"))?;
    let settings = read_json(&home.join("settings.json"));
    let moved = settings["downloadsFolder"].as_str().map(PathBuf::from);
    Some(moved.filter(|path| path.is_absolute()).unwrap_or_else(|| home.join("models")))
}

pub(super) fn repositories(folder: &Path, is_wanted: &dyn Fn(&str) -> bool) -> Vec<HeldRepository> {
    let mut found = Vec::new();
    for owner in children(folder) {
        for repository in children(&owner) {
            let name = format!("{}/{}", name_of(&owner), name_of(&repository));
            if is_wanted(&name) {
                found.push(HeldRepository::read(Program::LmStudio, &name, repository, |_| None));
            }
        }
    }
    found
}
