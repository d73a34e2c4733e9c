//! docs/cli.md is the program's own help, and the links between the docs resolve.

use std::path::Path;

use crate::fixtures::repository;
use crate::support::{Run, jet};

const INTRODUCTION: &str = "\
# Command-line reference

This page is generated from `jet --help` by `JET_UPDATE_DOCS=1 scripts/test --test cli reference`.
Results go to standard output, and notes and progress go to standard error.

| exit status | meaning |
| --- | --- |
| 0 | Every row succeeded, or the reader of the output closed its pipe. |
| 1 | Some row failed. Its error is in the output, and the other rows ran. |
| 2 | Jet could not start (flags, model, files), or could no longer read or write. |
| 130 | Ctrl-C or SIGTERM stopped a run. |

[`ask`, `filter` and `rank`](guide.md#exit-status) keep 1 for a no, and end with 2 on any failure.
";

pub fn help(command: &[&str]) -> String {
    Run::expect(jet().env_remove("COLUMNS").args(command).arg("--help"), 0).stdout
}

/// A flag, an argument or a command, as the help lists it under a heading.
#[derive(PartialEq)]
struct Entry {
    heading: String,
    name: String,
    meaning: String,
}

fn entries(help: &str) -> Vec<Entry> {
    let (mut heading, mut entries) = ("", Vec::<Entry>::new());
    for line in help.lines() {
        let text = line.trim();
        match line.len() - line.trim_start().len() {
            0 => heading = text.strip_suffix(':').unwrap_or(heading),
            // A flag with no short form is indented by six, and a continued meaning by more.
            1..=6 => {
                let (name, meaning) = text.split_once("  ").unwrap_or((text, ""));
                let (name, meaning) = (name.into(), meaning.trim().into());
                entries.push(Entry { heading: heading.into(), name, meaning });
            }
            _ => {
                let entry = entries.last_mut().unwrap();
                entry.meaning = format!("{} {text}", entry.meaning).trim().into();
            }
        }
    }
    entries.retain(|entry| !["help", "-h, --help"].contains(&entry.name.as_str()));
    entries.retain(|entry| entry.heading != "Examples");
    entries
}

fn row(left: &str, right: &str) -> String {
    format!("| {} | {} |\n", left.replace('|', "\\|"), right.replace('|', "\\|"))
}

fn page() -> String {
    let commands: Vec<_> =
        entries(&help(&[])).into_iter().filter(|entry| entry.heading == "Commands").collect();
    let mut page = format!("{INTRODUCTION}\n## Commands\n\n| command | job |\n| --- | --- |\n");
    let mut flags = Vec::<(Entry, Vec<&str>)>::new();
    for command in &commands {
        page += &row(&format!("`jet {}`", command.name), &command.meaning);
        for entry in entries(&help(&[&command.name])) {
            match flags.iter_mut().find(|(known, _)| *known == entry) {
                Some((_, users)) => users.push(&command.name),
                None => flags.push((entry, vec![&command.name])),
            }
        }
    }
    // Each flag is shown once, among those with the same heading and the same commands.
    let mut groups = Vec::<(String, String)>::new();
    for (flag, users) in &flags {
        let users = match users.len() == commands.len() {
            true => "every command".to_owned(),
            false => format!("`{}`", users.join("`, `")),
        };
        let heading = flag.heading.replace("Arguments", "Options");
        let title = row(&format!("**{heading}**"), &format!("**For {users}**"));
        let line =
            row(&format!("`{}`", flag.name), &flag.meaning.replace("possible values", "values"));
        match groups.iter_mut().find(|(known, _)| *known == title) {
            Some((_, lines)) => *lines += &line,
            None => groups.push((title, line)),
        }
    }
    page +=
        "\n## Flags\n\nEvery command takes `--help`, and `jet --version` prints the version.\n\n";
    page += "| flag | meaning |\n| --- | --- |\n";
    page.extend(groups.into_iter().map(|(title, lines)| title + &lines));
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
        "docs/cli.md is stale; run `JET_UPDATE_DOCS=1 scripts/test --test cli reference`"
    );
}

/// A Markdown file's lines, without its code blocks.
fn prose(path: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(path).unwrap();
    text.split("```").step_by(2).flat_map(str::lines).map(str::to_owned).collect()
}

/// The anchor that GitHub gives a line, if it is a heading.
fn anchor(line: &str) -> Option<String> {
    let title = line.strip_prefix('#')?.trim_start_matches('#').trim().to_lowercase();
    Some(title.replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-"))
}

#[test]
fn every_link_in_the_docs_resolves() {
    let docs = std::fs::read_dir(repository().join("docs")).unwrap().map(|it| it.unwrap().path());
    let readmes = ["", "fuzz", "vendor"].map(|folder| repository().join(folder).join("README.md"));
    let mut broken = Vec::new();
    for page in docs.chain(readmes).filter(|path| path.extension() == Some("md".as_ref())) {
        let text = prose(&page).join("\n");
        let links = text.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { page.clone() } else { page.with_file_name(file) };
            let is_wanted = |line: &String| anchor(line).as_deref() == Some(wanted);
            if !target.exists() || !(wanted.is_empty() || prose(&target).iter().any(is_wanted)) {
                broken.push(format!("{}: {link}", page.display()));
            }
        }
    }
    assert!(broken.is_empty(), "these links lead nowhere: {broken:#?}");
}
