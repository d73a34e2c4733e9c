//! No value of a flag crashes Jet, and the flags reach the engine.

use jet_testkit::{Tiny, tiny_model};

use crate::fixtures::{Folder, assert_quiet, judge, numbered_requests};
use crate::support::{Run, assert_contains, jet};

const NUMBER_FLAGS: [&str; 10] = [
    "--threads",
    "--gpu-layers",
    "--cpu-moe-layers",
    "--context-size",
    "--max-sequences",
    "--micro-batch",
    "--max-output-rows",
    "--batch-requests",
    "--thinking-tokens",
    "--seed",
];

#[test]
fn an_extreme_number_works_or_is_refused_by_its_flag() {
    let model = tiny_model(Tiny::Llama);
    for flag in NUMBER_FLAGS {
        for value in ["0", "1", "2", "-1", "65536", "4294967295", "18446744073709551615"] {
            let mut command = jet();
            command.args(["judge", &format!("{flag}={value}"), "--model-path"]).arg(&model);
            if flag != "--threads" {
                command.args(["--threads", "1"]);
            }
            let run = Run::from(command.write_stdin(numbered_requests(1)).output().unwrap());
            match run.status {
                Some(0) => assert!(run.lines()[0]["answers"].is_object()),
                Some(1) => assert_contains(&run.stdout, flag),
                Some(2) => assert_contains(&run.stderr, flag),
                _ => panic!("{flag} {value}: {run:?}"),
            }
        }
    }
}

#[test]
fn a_wrong_name_is_refused_with_the_value() {
    let flags = [
        "--scoring",
        "--thinking",
        "--backend",
        "--kv-cache-type",
        "--execution",
        "--template",
        "--calibration",
        "--mmproj-path",
        "--input-format",
        "--output-format",
        "--input-encoding",
    ];
    for flag in flags {
        let run = Run::expect(judge().args([flag, "bogus"]), 2);
        assert_contains(
            &run.stderr,
            if flag == "--mmproj-path" && !cfg!(feature = "vision") { "vision" } else { "bogus" },
        );
    }
}

#[test]
fn flags_reach_the_engine() {
    let folder = Folder::with(&[("in", &numbered_requests(2))]);
    let run = |flags| {
        let run = folder.run(judge(), &format!("--input in --stats stats {flags}"), 0);
        let stats = folder.json("stats");
        (run, stats["tokens_evaluated"].as_u64().unwrap())
    };
    let (plain, batched_tokens) = run("--no-mmap --backend cpu");
    let (changed, reference_tokens) =
        run("--model-id mine --explain --scoring sum --execution reference -v");
    let response = &changed.lines()[0];
    assert_eq!([&response["model"], &response["x_explain"]["scoring"]], ["mine", "sum"]);
    assert!(reference_tokens > 2 * batched_tokens);
    assert_quiet(&plain);
    assert_contains(&changed.stderr, "llama: ");
}
