//! Small templates that each have one habit of the real ones.

use super::super::renderer::Renderer;
use super::{ChatTemplate, direct, reasoned, template};
use crate::ErrorCode;

const TURNS: &str = "{% for m in messages %}<{{ m.role }}>{{ m.content }}</>{% endfor %}";

fn with_generation_prompt(prompt: &str) -> ChatTemplate {
    template(&format!("{TURNS}{{% if add_generation_prompt %}}<assistant>{prompt}{{% endif %}}"))
}

/// A template that prints a reply's reasoning between `open` and `close`.
fn printing_reasoning(open: &str, close: &str, prompt: &str) -> ChatTemplate {
    template(&format!(
        "{{% for m in messages %}}<{{{{ m.role }}}}>\
         {{% if m.thinking %}}{open}{{{{ m.thinking + '{close}' }}}}{{% endif %}}\
         {{{{ m.content }}}}</>{{% endfor %}}\
         {{% if add_generation_prompt %}}<assistant>{prompt}{{% endif %}}"
    ))
}

fn refusal(source: &str) -> String {
    let error = ChatTemplate::new(Some(source), "", "").unwrap_err();
    assert_eq!(error.code(), ErrorCode::Unsupported);
    error.message().into()
}

#[test]
fn cuts_the_prompt_into_markup_and_slots() {
    let frame = template(&format!("{{{{ bos_token }}}}{TURNS}")).frame(false, true).unwrap();
    assert_eq!(frame.markup(), ["<s><system>", "</><user>", "</><assistant>"]);
}

#[test]
fn no_template_gives_a_plain_prompt_that_cannot_reason() {
    let plain = ChatTemplate::new(None, "<s>", "</s>").unwrap();
    assert_eq!(direct(&plain, true), "SYS\n\nUSR\n\n");
    assert_eq!(plain.frame(false, false).unwrap().markup(), ["", "", "\n\n"]);
    assert_eq!(plain.frame(true, false).unwrap_err().code(), ErrorCode::Unsupported);
}

#[test]
fn a_refused_dropped_or_repeated_system_text_heads_the_user_turn() {
    for system in ["{{ raise_exception('no') }}", "", "{{ m.content }}{{ m.content }}"] {
        let source = format!(
            "{{% for m in messages %}}{{% if m.role == 'system' %}}{system}\
             {{% else %}}[{{{{ m.content }}}}]{{% endif %}}{{% endfor %}}"
        );
        assert_eq!(direct(&template(&source), true), "[SYS\n\nUSR][", "{system}");
    }
}

#[test]
fn content_may_be_a_list_of_parts() {
    let parts = template(
        "{% for m in messages %}{{ m.role | capitalize }}:\
         {% if m['content'][0]['type'] != 'image' %} {% endif %}\
         {% for part in m.content %}{{ part.text }}{% endfor %};{% endfor %}\
         {% if add_generation_prompt %}Assistant:{% endif %}",
    );
    assert_eq!(direct(&parts, true), "System: SYS;User: USR;Assistant: ");
}

#[test]
fn a_block_that_the_template_opens_is_closed_for_a_direct_answer() {
    let always = with_generation_prompt("<think>\n");
    assert_eq!(direct(&always, false), "<user>USR</><assistant><think>\n</think>\n\n");
    assert_eq!(reasoned(&always, false).unwrap(), "<user>USR</><assistant><think>\n…</think>¦\n\n");
}

#[test]
fn either_switch_selects_the_direct_path() {
    for switch in ["enable_thinking", "thinking"] {
        let prompt = format!("{{% if not {switch} %}}[Reason][/Reason] {{% endif %}}");
        let switched = with_generation_prompt(&prompt);
        assert_eq!(direct(&switched, false), "<user>USR</><assistant>[Reason][/Reason] ");
        assert_eq!(
            reasoned(&switched, false).unwrap(),
            "<user>USR</><assistant>[Reason]…[/Reason]¦ "
        );
    }
}

#[test]
fn markers_of_any_name_are_learnt_from_a_finished_turn() {
    let tags = printing_reasoning("<a>", "\n<z><final>", "");
    assert_eq!(reasoned(&tags, false).unwrap(), "<user>USR</><assistant><a>…<z>¦<final>");
    assert_eq!(direct(&tags, false), "<user>USR</><assistant>");

    let words = printing_reasoning("Notes: ", "\nMy final answer:\n", "Notes: ");
    assert_eq!(
        reasoned(&words, false).unwrap(),
        "<user>USR</><assistant>Notes: …My final answer:¦\n"
    );
    assert_eq!(direct(&words, false), "<user>USR</><assistant>Notes: My final answer:\n");
}

#[test]
fn a_default_system_text_that_asks_for_reasoning_is_kept() {
    let asks = template(&format!(
        "{{% if messages[0].role != 'system' %}}Use <think></think>, <response>.{{% endif %}}{TURNS}"
    ));
    let request = "Use <think></think>, <response>.";
    assert!(reasoned(&asks, true).unwrap().starts_with(&format!("{request}<user>SYS\n\nUSR")));
    assert!(reasoned(&asks, true).unwrap().ends_with("<think>…</think>¦<response>"));
    assert!(direct(&asks, false).ends_with("<think></think><response>"));
    assert_eq!(direct(&asks, true), "<system>SYS</><user>USR</><assistant>");
}

#[test]
fn reasoning_needs_a_block_that_can_be_opened_and_ended() {
    for cannot in [
        with_generation_prompt(""),
        with_generation_prompt("{# strips </think> from history #}"),
        with_generation_prompt("<think></think>"),
        printing_reasoning("", "\n", ""),
    ] {
        assert_eq!(reasoned(&cannot, true), None, "{cannot:?}");
    }
}

#[test]
fn templates_get_what_python_gives_them() {
    for (source, expected) in [
        ("{{ strftime_now('%d %b %Y') }}", "15 Jan 2025"),
        ("{{ {'a': [1, '<é>, '], 'b': {}} | tojson }}", r#"{"a": [1, "<é>, "], "b": {}}"#),
        ("{{ [[1]] | tojson(indent=1, ensure_ascii=False) }}", "[\n [\n  1\n ]\n]"),
        ("{{ tools }} {{ tools is iterable }} {{ missing | length }}", "None False 0"),
        ("{{ 'a' is sequence }} {{ ' a '.strip().upper() }}", "True A"),
        ("  {% if true %}\r\na\r\n  {% endif %}\r\n", "a\n"),
        ("a {%- generation -%} b {%- endgeneration %}", "ab"),
        ("{% set a, b = 'x', '%}' -%} {% set c = a if b else 1 %}{{ c }}{{ b }}", "x%}"),
        ("{{ '{% set a = 1 %}' }}{# {{ ' #}", "{% set a = 1 %}"),
        ("{% macro f(a, b=[1, 2] | max) -%} {{ a }}{{ b }} {%+ endmacro %}{{ f('é') }}", "é2 "),
        ("{%set a={'b':{'c':1}}%}{%for k in a if k=='b'%}{{a[k].c}}{%endfor%}", "1"),
        ("{% raw %}{% set a = ' %}{% endraw %}", "{% set a = ' %}"),
    ] {
        let rendered = Renderer::new(source, "", "").and_then(|it| it.render(&[], true, false));
        assert_eq!(rendered.as_deref(), Ok(expected), "{source}");
    }
}

#[test]
fn a_broken_template_is_refused_with_the_cause() {
    assert!(refusal("{% for m in messages %}").contains("syntax error"));
    assert!(refusal("{{ 'é\\").contains("syntax error"));
    assert!(refusal("{{ raise_exception('needs tools') }}").contains("needs tools"));
    assert!(refusal("chatml").contains("user's message"));
    assert!(refusal(&TURNS.repeat(2)).contains("exactly once"));
}

#[test]
fn a_hostile_template_is_stopped() {
    let repeat = |body: &str| format!("{{% for i in range(99999) %}}{body}{{% endfor %}}");
    let start = "{% set ns = namespace(text='x', list=[1]) %}{% set a = 'x' %}";
    let nest = |open: &str, close: &str| open.repeat(45) + &close.repeat(45);
    let calls_back = "{% macro f(a) %}{{ caller(a * 70000) }}{% endmacro %}";
    let capture = |body: &str| format!("{{% set t %}}{}{{% endset %}}", repeat(body));
    for (source, cause) in [
        (repeat(&repeat("")), "steps"),
        (repeat(&"x".repeat(100)), "prints more"),
        (repeat("{% set ns.text = ns.text ~ ns.text %}"), "too large"),
        (repeat("{% set ns.list = ns.list + ns.list %}"), "too large"),
        (repeat("{% set ns.list = {'a': [ns.list]} %}"), "too large"),
        (repeat("{% set t %}{{ ns.text }}{{ ns.text }}{% endset %}{% set ns.text = t %}"), "large"),
        (nest("{% with a = a ~ a %}", "{% endwith %}"), "too large"),
        (format!("{{% with b = ','{} %}}{{% endwith %}}", ", a = a ~ a".repeat(45)), "too large"),
        (nest("{% for a in [a ~ a] %}", "{% endfor %}"), "too large"),
        (nest("{% for (b, a) in [(1, a ~ a)] if a %}", "{% endfor %}"), "too large"),
        ("{% for a in [a] recursive %}{{ loop([a ~ a ~ a]) }}{% endfor %}".into(), "too large"),
        ("{% macro f(a, b=1) %}{{ f(a ~ a ~ a ~ a) }}{% endmacro %}{{ f(a) }}".into(), "too large"),
        (format!("{calls_back}{{% call(b) f(a) %}}{{% endcall %}}"), "too large"),
        (format!("{{% set a = a * 60000 %}}{}", capture("{{ a }}")), "too large together"),
        (capture(&"x".repeat(200_000)), "steps"),
        ("{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}".into(), "recursion"),
        (format!("{{{{ a{} }}}}", "+a".repeat(100_000)), "too long"),
        (format!("{{% if a %}}{}{{% endif %}}", "{%elif a%}".repeat(25_000)), "branches"),
        (" ".repeat(300_000), "longer than"),
    ] {
        let message = refusal(&format!("{start}{source}"));
        assert!(message.contains(cause), "{message}");
    }
}
