//! Draft models lie beside the model that they guess tokens for, and must not be taken for it.

use crate::{MAIN, Setup, assert_fails};

const MODEL: &str = "m-Q8_0.gguf";
/// In a precision that Jet prefers to the model's.
const DRAFTS: [&str; 5] = [
    "mtp-m-Q4_K_M.gguf",
    "eagle3-m-Q4_K_M.gguf",
    "dflash-m-Q4_K_M.gguf",
    "drafts/dspark-m-Q4_K_M.gguf",
    "m-DFlash-Q4_K_M.gguf",
];
/// Whole models have such names too.
const DOUBTFUL: [&str; 2] = ["m-mtp-Q4_K_M.gguf", "m-DSpark-Q4_K_M.gguf"];

fn named<'a>(paths: &[&'a str]) -> Vec<(&'a str, Vec<u8>)> {
    paths.iter().map(|path| (*path, path.as_bytes().to_vec())).collect()
}

/// `o/r` with these files: on the hub, in the Hugging Face cache and in LM Studio.
fn in_each_place(paths: &[&str]) -> [Setup; 3] {
    let [cached, studio] = [(); 2].map(|()| Setup::new([]));
    cached.others.add_to_hub_cache("o/r", MAIN, named(paths));
    for path in paths {
        studio.others.add_to_lm_studio(&format!("o/r/{path}"), path);
    }
    [Setup::new(named(paths)), cached, studio]
}

#[test]
fn a_draft_beside_its_model_is_neither_picked_nor_listed() {
    for draft in DRAFTS.into_iter().chain(DOUBTFUL) {
        let same_precision = draft.replace("Q4_K_M", "Q8_0");
        for setup in in_each_place(&[MODEL, draft, &same_precision]) {
            for name in ["o/r", "o/r:q8_0"] {
                assert_eq!(setup.contents(name), MODEL.as_bytes(), "{name} beside {draft}");
            }
            assert!(setup.resolve("o/r:q4_k_m").is_err(), "{draft}");
            let cached = setup.store().list().into_iter().filter(|it| it.cached.is_some());
            assert_eq!(cached.map(|it| it.name).collect::<Vec<_>>(), ["o/r:m-q8_0"], "{draft}");
        }
    }
}

#[test]
fn a_held_draft_does_not_stand_in_for_the_hubs_model() {
    let setup = Setup::new(named(&[MODEL]));
    setup.others.add_to_hub_cache("o/r", MAIN, named(&DRAFTS));
    assert!(setup.external_names().is_empty());
    assert_eq!(setup.contents("o/r"), MODEL.as_bytes());
}

#[test]
fn a_doubtful_file_that_is_held_alone_is_a_model_only_if_the_hub_has_no_other() {
    for path in DOUBTFUL {
        for (on_hub, wanted) in [([path, MODEL], MODEL), ([path, DRAFTS[0]], path)] {
            let setup = Setup::new(named(&on_hub));
            setup.others.add_to_hub_cache("o/r", MAIN, named(&[path]));
            assert_eq!(setup.contents("o/r"), wanted.as_bytes());
            assert_eq!(setup.hub.take_downloads().is_empty(), wanted == path);
        }
    }
}

#[test]
fn a_repository_of_drafts_is_refused_before_any_download() {
    let setup = Setup::new(named(&DRAFTS));
    assert_fails(setup.resolve("o/r"), "only draft models");
    assert!(setup.hub.take_downloads().is_empty());
}

#[test]
fn a_doubtful_file_is_a_model_if_it_is_alone_or_named() {
    for path in DOUBTFUL {
        for setup in in_each_place(&[path, DRAFTS[0]]) {
            assert_eq!(setup.contents("o/r"), path.as_bytes());
        }
        for setup in in_each_place(&[path, MODEL]) {
            assert_eq!(setup.contents(&format!("o/r:{}", &path[2..])), path.as_bytes());
        }
    }
}

#[test]
fn a_model_that_only_resembles_a_draft_is_picked() {
    for path in ["m-MTP-Q4_K_M.gguf", "smtp-m-Q4_K_M.gguf", "beagle3-Q4_K_M.gguf"] {
        assert_eq!(Setup::new(named(&[path, MODEL])).contents("o/r"), path.as_bytes());
    }
}
