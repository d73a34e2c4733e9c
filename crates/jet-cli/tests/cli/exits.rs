//! However `jet` ends, no model is loaded when the process's globals are destroyed, since Metal's
//! then abort. A library that does the same on seeing a mapped model stands in for Metal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command, Stdio};

use jet_testkit::{Tiny, tiny_model};

use crate::fixtures::{Folder, Session, request};
use crate::support::JET;

const LIKE_METAL: &str = r#"
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

__attribute__((destructor)) static void abort_if_a_model_is_loaded(void) {
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");
    while (fgets(line, sizeof line, maps)) {
        if (strstr(line, ".gguf")) abort();
    }
}
"#;

struct LikeMetal(Folder);

impl LikeMetal {
    fn build() -> Self {
        let folder = Folder::with(&[("metal.c", LIKE_METAL)]);
        let mut compiler = Command::new("cc");
        compiler
            .args(["-shared", "-fPIC", "-o", "metal.so", "metal.c"])
            .current_dir(folder.path(""));
        assert!(compiler.status().unwrap().success());
        Self(folder)
    }

    fn jet(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(JET);
        command.args(arguments).args(["--backend", "cpu", "--threads", "1", "--model-path"]);
        command.arg(tiny_model(Tiny::Llama)).env("LD_PRELOAD", self.0.path("metal.so"));
        command
    }
}

fn status_after(signal: &str, jet: &mut Child) -> Option<i32> {
    let kill = format!("kill -s {signal} {}", jet.id());
    assert!(Command::new("sh").args(["-c", &kill]).status().unwrap().success());
    // Waiting would close it.
    let _input = jet.stdin.take();
    jet.wait().unwrap().code()
}

#[test]
fn a_signal_ends_a_run_that_waits_for_input() {
    let metal = LikeMetal::build();
    let mut jet = Session::start(&mut metal.jet(&["judge"]));
    assert!(jet.ask(request(1, "a"))["answers"].is_object());
    assert_eq!(status_after("INT", &mut jet.child), Some(130));
}

#[test]
fn a_signal_ends_a_run_that_cannot_end_by_itself() {
    let metal = LikeMetal::build();
    let mut jet =
        metal.jet(&["judge"]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    // The answer is more than a pipe holds, so its write never ends.
    writeln!(jet.stdin.as_mut().unwrap(), "{}", request("i".repeat(2 << 20), "a")).unwrap();
    jet.stdout.as_mut().unwrap().read_exact(&mut [0]).unwrap();
    assert_eq!(status_after("TERM", &mut jet), Some(130));
}

#[test]
fn a_closed_or_full_output_ends_a_run_whose_input_is_still_open() {
    let metal = LikeMetal::build();
    for arguments in [&["judge"][..], &["filter", "Is it late?", "--threshold", "0"]] {
        let (closed, full) = (std::io::pipe().unwrap().1, File::create("/dev/full").unwrap());
        for (output, status) in [(Stdio::from(closed), 0), (full.into(), 2)] {
            let mut jet =
                metal.jet(arguments).stdin(Stdio::piped()).stdout(output).spawn().unwrap();
            let mut input = jet.stdin.take().unwrap();
            writeln!(input, "{}", request(1, "a")).unwrap();
            assert_eq!(jet.wait().unwrap().code(), Some(status), "{arguments:?}");
        }
    }
}

#[test]
fn ask_ends_with_its_answer_or_its_failure() {
    let metal = LikeMetal::build();
    for (flag, value, status) in [("--threshold", "0", 0), ("--context-size", "8", 2)] {
        let run = metal.jet(&["ask", "Is it late?", "--text", "a", flag, value]).output().unwrap();
        assert_eq!(run.status.code(), Some(status), "{run:?}");
    }
}

#[cfg(feature = "serve")]
#[test]
fn a_signal_ends_the_server() {
    use std::io::{BufRead, BufReader};

    let metal = LikeMetal::build();
    let mut server = metal.jet(&["serve", "--port", "0"]).stderr(Stdio::piped()).spawn().unwrap();
    let mut log = BufReader::new(server.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().starts_with("listening")));
    assert_eq!(status_after("TERM", &mut server), Some(0));
}
