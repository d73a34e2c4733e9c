//! What has been released keeps working. Add to tests/frozen, and change nothing that is there.

use serde_json::Value;

use crate::fixtures::{Folder, judge, repository};
use crate::reference::help;
use crate::support::assert_contains;

fn frozen(name: &str) -> String {
    std::fs::read_to_string(repository().join("tests/frozen").join(name)).unwrap()
}

#[test]
fn every_released_command_and_flag_still_exists() {
    for line in frozen("cli-flags.txt").lines().filter(|line| !line.starts_with('#')) {
        let (command, flags) = line.split_once(':').unwrap();
        if command == "serve" && !cfg!(feature = "serve") {
            continue;
        }
        let help = help(&[command]);
        // A flag that some other flag's description mentions does not count.
        let entries =
            help.lines().filter(|line| line.starts_with("  -") || line.starts_with("      --"));
        let names = entries
            .flat_map(|line| line.split_whitespace().take_while(|word| word.starts_with('-')));
        let names: Vec<_> = names.map(|name| name.trim_end_matches(',')).collect();
        for flag in flags.split_whitespace() {
            assert!(names.contains(&flag), "`jet {command} {flag}` is gone");
        }
    }
}

#[test]
fn a_saved_half_finished_output_can_still_be_resumed() {
    let saved = |name| frozen(&format!("resume/{name}"));
    let folder = Folder::with(&[("in.csv", &saved("in.csv")), ("q.json", &saved("q.json"))]);
    let flags = "--input in.csv --questions q.json --label-column late=gold --output out.csv";

    // The generated model and the default prompt may change, and Jet is right to refuse then. So
    // their hashes are today's, and all else in the sidecar is as it was saved.
    folder.run(judge(), flags, 1);
    let today: Value = serde_json::from_str(&folder.read("out.csv.jet-resume")).unwrap();
    let mut sidecar: Value = serde_json::from_str(&saved("out.csv.jet-resume")).unwrap();
    for (name, value) in sidecar["engine"].as_object_mut().unwrap() {
        if value.as_str().is_some_and(|text| text.len() == 64) {
            *value = today["engine"][name].clone();
        }
    }
    folder.write("out.csv.jet-resume", sidecar.to_string());
    folder.write("out.csv", saved("out.csv"));

    let run = folder.run(judge(), &format!("{flags} --resume"), 1);
    assert_contains(&run.stderr, "Continuing after 2 finished rows");
    let whole_rows = saved("out.csv").split_once("r3,").unwrap().0.to_owned();
    let output = folder.read("out.csv");
    let added: Vec<_> =
        output.strip_prefix(&whole_rows).unwrap().lines().map(|row| &row[..3]).collect();
    assert_eq!(added, ["r3,", "r4,"]);
}
