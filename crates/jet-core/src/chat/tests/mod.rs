mod jinja2;
mod published;
mod small;

use super::{ChatTemplate, Frame, SYSTEM};

fn template(source: &str) -> ChatTemplate {
    ChatTemplate::new(Some(source), "<s>", "</s>").unwrap()
}

/// The frame as text, with `SYS` and `USR` in its slots.
fn filled(frame: &Frame) -> String {
    format!("{}USR{}", frame.head.replace(SYSTEM, "SYS"), frame.tail)
}

fn direct(template: &ChatTemplate, with_system: bool) -> String {
    let frame = template.frame(false, with_system).unwrap();
    assert_eq!(frame.close_reasoning, None);
    filled(&frame)
}

/// The whole turn up to the answer, with `…` for the reasoning and `¦` after its end marker.
fn reasoned(template: &ChatTemplate, with_system: bool) -> Option<String> {
    let frame = template.frame(true, with_system).ok()?;
    let close = frame.close_reasoning.as_ref().unwrap();
    Some(format!("{}…{}¦{}", filled(&frame), close.end_marker, close.continuation))
}
