//! docs/cli.md is the program's own help.

use std::collections::HashMap;

use crate::fixtures::repository;
use crate::support::{Run, jet};

const INTRODUCTION: &str = "\
# Command-line reference

This page is generated from `jet --help`. To renew it, run
`JET_UPDATE_DOCS=1 cargo test --release --test cli reference`.

Results go to standard output; notes and progress go to standard error.

| exit status | meaning |
| --- | --- |
| 0 | Every row succeeded, or the reader of the output closed its pipe. |
| 1 | Some row failed. Its error is in the output, and the other rows ran. |
| 2 | Jet could not start (flags, model, files), or could no longer read or write. |
| 130 | Ctrl-C stopped a run. |

[Files](files.md) covers input forms, tables and `--resume`.
";

pub fn help(command: &[&str]) -> String {
    Run::expect(jet().env_remove("COLUMNS").args(command).arg("--help"), 0).stdout
}

fn is_heading(line: &str) -> bool {
    line.ends_with(':') && !line.contains(' ')
}

/// The text before the first heading, and then each heading with its lines.
fn sections(help: &str) -> Vec<String> {
    let mut sections = vec![String::new()];
    for line in help.lines() {
        sections.extend(is_heading(line).then(String::new));
        *sections.last_mut().unwrap() += &format!("{}\n", line.trim_end());
    }
    sections.iter().map(|section| section.trim_end().to_owned()).collect()
}

fn page() -> String {
    let top = help(&[]);
    let listed = sections(&top).into_iter().find(|s| s.starts_with("Commands:")).unwrap();
    let names = listed.lines().filter_map(|line| line.strip_prefix("  ")?.split(' ').next());
    let mut page =
        format!("{INTRODUCTION}\n## jet\n\n```text\n{}\n```\n", sections(&top).join("\n\n"));
    // Most groups of flags are shared, and are shown under the first command that has them.
    let mut first_use = HashMap::new();
    for name in names.filter(|name| !["", "help"].contains(name)) {
        let (mut own, mut shared) = (Vec::new(), Vec::<(&str, Vec<String>)>::new());
        for section in sections(&help(&[name])) {
            let heading = section.split(':').next().unwrap().to_owned();
            let words = section.split_whitespace().collect::<Vec<_>>().join(" ");
            match *first_use.entry(words).or_insert(name) {
                first if first == name || heading == "Options" => own.push(section),
                first => match shared.iter_mut().find(|(command, _)| *command == first) {
                    Some((_, headings)) => headings.push(heading),
                    None => shared.push((first, vec![heading])),
                },
            }
        }
        page += &format!("\n## jet {name}\n\n```text\n{}\n```\n", own.join("\n\n"));
        for (first, headings) in shared {
            page +=
                &format!("\nAlso, as in [jet {first}](#jet-{first}): {}.\n", headings.join(", "));
        }
    }
    page
}

#[test]
#[cfg_attr(not(feature = "serve"), ignore = "the page describes the default features")]
fn the_reference_page_is_current() {
    let (path, page) = (repository().join("docs/cli.md"), page());
    if std::env::var_os("JET_UPDATE_DOCS").is_some() {
        std::fs::write(&path, &page).unwrap();
    }
    assert!(
        std::fs::read_to_string(&path).unwrap().replace("\r\n", "\n") == page,
        "docs/cli.md is stale; run `JET_UPDATE_DOCS=1 cargo test --release --test cli reference`"
    );
}
