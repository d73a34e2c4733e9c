use std::collections::BTreeSet;

use crate::support::{Run, assert_contains, jet};

fn script(shell: &str) -> String {
    Run::expect(jet().args(["completions", shell]), 0).stdout
}

/// What bash offers on Tab at the end of `line`, from the function that the script registers.
#[cfg(unix)]
fn offered(line: &str) -> Vec<String> {
    const PRESS_TAB: &str = r#"
        eval "$(cat)"
        [[ $(complete -p jet) =~ -F\ ([^ ]+) ]]
        COMP_WORDS=("$@") COMP_CWORD=$(($# - 1))
        "${BASH_REMATCH[1]}" jet "${COMP_WORDS[COMP_CWORD]}" "${COMP_WORDS[COMP_CWORD - 1]}"
        printf '%s\n' "${COMPREPLY[@]}""#;
    let mut bash = assert_cmd::Command::new("bash");
    bash.args(["-c", PRESS_TAB, "bash"]).args(line.split(' ')).write_stdin(script("bash"));
    let run = Run::expect(&mut bash, 0);
    let mut words: Vec<_> = run.stdout.split_whitespace().map(str::to_owned).collect();
    words.sort();
    words
}

#[test]
#[cfg(unix)]
fn bash_completes_commands_their_own_flags_and_values() {
    assert_eq!(offered("jet ju"), ["judge", "judge-multimodal"]);
    assert_eq!(offered("jet judge --resu"), ["--resume"]);
    assert_eq!(offered("jet ask --resu"), [""; 0]);
    assert_eq!(offered("jet ask --thr"), ["--threads", "--threshold"]);
    assert_eq!(offered("jet judge --scoring "), ["auto", "constrained", "mean", "sum"]);
    assert_eq!(offered("jet completions f"), ["fish"]);
}

#[test]
fn every_shell_s_script_has_every_flag_of_the_help() {
    let help = ["ask", "filter", "rank", "judge", "eval", "learn"]
        .map(|command| crate::reference::help(&[command]))
        .concat();
    let words = |text: &str| -> BTreeSet<String> {
        text.split(|c: char| !c.is_alphanumeric() && c != '-').map(str::to_owned).collect()
    };
    let flags: Vec<_> = words(&help).into_iter().filter(|word| word.starts_with("--")).collect();
    assert!(flags.contains(&"--teacher".to_owned()), "{flags:?}");
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        // Fish declares a long flag as `-l NAME`.
        let known = words(&script(shell).replace(" -l ", " --"));
        let missing: Vec<_> = flags.iter().filter(|flag| !known.contains(*flag)).collect();
        assert!(missing.is_empty(), "{shell} lacks {missing:?}");
    }
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    assert_contains(&Run::expect(jet().args(["completions", "dos"]), 2).stderr, "bash");
}
