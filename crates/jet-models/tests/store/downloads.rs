use std::cell::RefCell;
use std::sync::Barrier;
use std::{fs, thread};

use jet_models::{ModelSpec, Store};
use jet_testkit::{Fault, MockHub};

use crate::{Setup, TOKEN, assert_fails};

const SPEC: &str = "owner/repo";
const FILE: &str = "model-Q8_0.gguf";
const SIZE: usize = 300_000;

fn model() -> Vec<u8> {
    (0..SIZE).map(|index| (index % 251) as u8).collect()
}

fn setup(faults: impl IntoIterator<Item = Fault>) -> Setup {
    let setup = Setup::new([(FILE, model())]);
    setup.hub.misbehave(faults);
    setup
}

fn range_starts(setup: &Setup) -> Vec<usize> {
    setup.hub.take_downloads().iter().map(|seen| seen.range_start.unwrap_or(0)).collect()
}

/// A cache in which an earlier run left the first 1000 bytes.
fn interrupted() -> Setup {
    let setup = setup([Fault::CutAfter(1000), Fault::Status(403)]);
    assert_fails(setup.resolve(SPEC), "HF_TOKEN");
    assert!(setup.files_ending(".gguf").is_empty());
    setup.hub.take_requests();
    setup
}

#[test]
fn a_download_is_pinned_to_a_revision_and_reports_progress() {
    let setup = setup([]);
    let reports = RefCell::new(Vec::new());
    let spec = ModelSpec::parse(SPEC).unwrap();
    let files = setup.store().resolve(&spec, false, &|it| reports.borrow_mut().push(it)).unwrap();

    assert!(fs::read(files.model).unwrap() == model());
    let path = &setup.hub.take_downloads()[0].path;
    assert_eq!(*path, format!("/{SPEC}/resolve/{}/{FILE}", MockHub::REVISION));
    let mut reports = reports.into_inner();
    reports.retain(|report| report.task.starts_with("Downloading"));
    assert!(reports.len() > 1 && reports.is_sorted_by_key(|report| report.done));
    let last = reports.last().unwrap();
    assert_eq!((last.done, last.total), (SIZE as u64, Some(SIZE as u64)));
}

#[test]
fn a_cached_model_makes_no_request() {
    let setup = setup([]);
    let first = setup.resolve(SPEC).unwrap();
    setup.hub.take_requests();
    assert_eq!(setup.resolve(SPEC).unwrap(), first);
    assert_eq!(setup.resolve("owner/repo:Q8_0").unwrap().model, first.model);
    assert!(setup.hub.take_requests().is_empty());
}

#[test]
fn a_broken_connection_resumes_for_as_long_as_it_gets_further() {
    let setup = setup(vec![Fault::CutAfter(100); 9]);
    assert!(setup.contents(SPEC) == model());
    assert_eq!(range_starts(&setup), (0..1000).step_by(100).collect::<Vec<_>>());
}

#[test]
fn a_connection_that_gets_nowhere_is_given_up() {
    let setup = setup(vec![Fault::CutAfter(0); 3]);
    assert_fails(setup.resolve(SPEC), "run again to resume");
}

#[test]
fn the_next_run_resumes() {
    let setup = interrupted();
    assert!(setup.contents(SPEC) == model());
    assert_eq!(range_starts(&setup), [1000]);
    assert!(setup.files_ending(".part").is_empty());
}

/// Only here is a file that has been lengthened sure to take no space.
#[cfg(target_os = "linux")]
#[test]
fn only_a_file_of_over_50_gb_is_asked_for_by_closed_ranges() {
    for (size, last) in [(50_000_000_000, None), (50_000_000_001, Some(50_000_000_000))] {
        let setup = interrupted();
        let listing = &setup.files_ending("listing.json")[0];
        let [old, new] = [SIZE, size].map(|bytes| format!("\"bytes\": {bytes}"));
        fs::write(listing, fs::read_to_string(listing).unwrap().replace(&old, &new)).unwrap();
        let partial = fs::File::create(&setup.files_ending(".part")[0]).unwrap();
        partial.set_len(size as u64 - 1000).unwrap();

        setup.hub.misbehave([Fault::Status(400)]);
        assert_fails(setup.resolve(SPEC), "`hf download`");
        let [seen] = &setup.hub.take_downloads()[..] else { panic!("one request") };
        assert_eq!((seen.range_start, seen.range_last), (Some(size - 1000), last));
    }
}

#[test]
fn a_server_may_ignore_the_range() {
    let setup = interrupted();
    setup.hub.misbehave([Fault::IgnoreRange]);
    assert!(setup.contents(SPEC) == model());
    assert_eq!(range_starts(&setup), [1000]);
}

#[test]
fn a_damaged_partial_file_of_any_length_is_fetched_afresh() {
    for length in [1000, SIZE, SIZE + 1] {
        let setup = interrupted();
        fs::write(&setup.files_ending(".part")[0], vec![7; length]).unwrap();
        assert!(setup.contents(SPEC) == model(), "{length}");
    }
}

#[test]
fn a_wrong_hash_leaves_nothing_behind() {
    let setup = setup([Fault::FlipLastByte]);
    assert_fails(setup.resolve(SPEC), "wrong hash");
    assert!(setup.files_ending(".gguf").is_empty() && setup.files_ending(".part").is_empty());
    assert!(setup.contents(SPEC) == model());
}

#[test]
fn a_busy_server_is_retried_but_not_for_ever() {
    let recovering = setup([429, 500, 502, 503, 504].map(Fault::Status));
    assert!(recovering.contents(SPEC) == model());

    let failing = setup(vec![Fault::Status(503); 20]);
    assert_fails(failing.resolve(SPEC), "503");
    assert_eq!(failing.hub.take_downloads().len(), 6);
}

#[test]
fn a_refusal_is_not_retried_and_does_not_show_the_token() {
    for status in [400, 401, 403, 404] {
        let setup = setup([Fault::Status(status)]);
        let message = setup.resolve(SPEC).unwrap_err().to_string();
        assert!(message.contains(&format!("answered {status}")), "{message}");
        assert!(!message.contains(TOKEN), "{message}");
    }
}

#[test]
fn the_token_goes_to_the_hub_and_the_range_goes_everywhere() {
    let setup = interrupted();
    let mirror = MockHub::serving([(FILE, model())]);
    setup.hub.misbehave([Fault::Redirect(String::new()), Fault::Redirect(mirror.url())]);
    mirror.misbehave([Fault::Redirect(String::new())]);
    assert!(setup.contents(SPEC) == model());

    let headers = |hub: &MockHub| -> Vec<_> {
        hub.take_requests().into_iter().map(|seen| (seen.authorization, seen.range_start)).collect()
    };
    assert_eq!(headers(&setup.hub), vec![(Some(format!("Bearer {TOKEN}")), Some(1000)); 2]);
    assert_eq!(headers(&mirror), vec![(None, Some(1000)); 2]);
}

#[test]
fn a_redirect_loop_ends() {
    assert_fails(setup(vec![Fault::Redirect(String::new()); 30]).resolve(SPEC), "redirects");
}

#[test]
fn runs_at_the_same_time_download_once() {
    let setup = setup([]);
    let start = Barrier::new(4);
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| {
                start.wait();
                assert!(setup.contents(SPEC) == model());
            });
        }
    });
    assert_eq!(setup.hub.take_downloads().len(), 1);
}

#[test]
fn a_cut_cached_file_is_fetched_again() {
    let setup = setup([]);
    let is_cached = || setup.store().is_cached(&ModelSpec::parse(SPEC).unwrap(), true).unwrap();
    assert!(!is_cached() && setup.hub.take_requests().is_empty());
    fs::write(setup.resolve(SPEC).unwrap().model, "GGUF").unwrap();
    assert!(!is_cached());
    assert!(setup.contents(SPEC) == model());
    assert!(is_cached());
}

#[test]
fn an_endpoint_that_is_no_url_is_named() {
    let setup = setup([]);
    let store = Store::at(setup.home.path()).with_hub("not a url", None);
    assert_fails(store.resolve(&ModelSpec::parse(SPEC).unwrap(), false, &drop), "HF_ENDPOINT");
}

#[test]
fn named_ggufs_come_from_their_pinned_address_and_refuse_other_bytes() {
    for (name, repository, file) in [
        ("qwen3-0.6b", "Qwen/Qwen3-0.6B-GGUF/resolve/23749fef", "Qwen3-0.6B-Q8_0.gguf"),
        ("qwen3.5-4b", "unsloth/Qwen3.5-4B-GGUF/resolve/e87f1764", "Qwen3.5-4B-Q4_K_M.gguf"),
        (
            "qwen3.6-35b-a3b",
            "ggml-org/Qwen3.6-35B-A3B-GGUF/resolve/baec3ebe",
            "Qwen3.6-35B-A3B-Q4_K_M.gguf",
        ),
    ] {
        let setup = Setup::new([(file, model())]);
        assert_fails(setup.resolve(name), "has 300000 bytes, not");
        let [seen] = &setup.hub.take_requests()[..] else { panic!("one request for {name}") };
        assert!(seen.path.starts_with(&format!("/{repository}")), "{seen:?}");
        assert!(setup.files_ending(".gguf").is_empty());
    }
}

#[test]
fn a_redirect_may_leave_out_the_scheme() {
    let mirror = MockHub::serving([(FILE, model())]);
    let setup = setup([Fault::Redirect(mirror.url().replace("http:", ""))]);
    assert!(setup.contents(SPEC) == model());
    assert_eq!(mirror.take_downloads()[0].authorization, None);
}
