//! Jet's rendering of chat templates against that of Python's jinja2.

use std::path::Path;
use std::process::Command;

use serde::Deserialize;

use super::super::renderer::Renderer;
use super::{direct, template};

pub(super) fn read(folder: &Path, name: &str) -> String {
    std::fs::read_to_string(folder.join(format!("{name}.jinja"))).unwrap()
}

#[derive(Deserialize)]
struct Rendering {
    name: String,
    messages: Vec<serde_json::Value>,
    generate: bool,
    thinking: bool,
    /// Absent where the template raised an exception.
    text: Option<String>,
}

/// Compares every template in `folder`, which must include those named.
pub(super) fn assert_render_as_in_jinja2(folder: &Path, names: &[&str]) {
    let python = std::env::var_os("JINJA2_PYTHON").expect("JINJA2_PYTHON is not set");
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/jinja2/render.py");
    let output = Command::new(python).arg(script).arg(folder).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let renderings: Vec<Rendering> = serde_json::from_slice(&output.stdout).unwrap();
    for &name in names {
        assert!(renderings.iter().any(|it| it.name == name && it.text.is_some()), "{name}");
    }

    for Rendering { name, messages, generate, thinking, text } in renderings {
        let source = read(folder, &name);
        let ours = Renderer::new(&source, "<s>", "</s>").unwrap();
        let ours = ours.render(&messages, generate, thinking);
        assert_eq!(ours.as_ref().ok(), text.as_ref(), "{name} {messages:?}: {ours:?}");

        // The frame is the same prompt, with at most the answer's opening added.
        if let Some(text) = text.filter(|_| generate && !thinking) {
            let prompt = direct(&template(&source), messages.len() == 2);
            assert!(prompt.starts_with(&text), "{name}: {prompt:?} is not {text:?}");
        }
    }
}

#[test]
#[ignore = "needs JINJA2_PYTHON, the path of a Python that has jinja2"]
fn our_own_templates_render_as_in_jinja2() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/chat-templates");
    assert_render_as_in_jinja2(&folder, &["dated", "no-system", "reasoning"]);
}
