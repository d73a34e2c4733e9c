use crate::support::{Run, assert_contains, jet};

#[test]
fn every_shell_gets_a_script_that_knows_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let run = Run::expect(jet().args(["completions", shell]), 0);
        assert_contains(&run.stdout, "verbose");
    }
}

#[test]
fn an_unknown_shell_is_refused_with_the_known_ones() {
    assert_contains(&Run::expect(jet().args(["completions", "dos"]), 2).stderr, "bash");
}
