use std::collections::HashSet;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use proptest::collection::{hash_map, vec};
use proptest::prelude::*;
use serde_json::{Value, json};

use super::*;
use crate::chat::ChatTemplate;
use crate::plan::{ImagePart, Picture, Symbol, Token};
use crate::{ErrorCode, Question, Request};

const START: Token = 256;
const END: Token = 257;
const THINK: Token = 258;
const BOS: Token = 259;
/// Words above the 256 bytes. Like llama.cpp's, this vocabulary matches `<think>` in any text.
const WORDS: [&str; 6] = ["<|start|>", "<|end|>", "<think>", "<s>", "is Y", " \""];

#[derive(Default)]
struct Bytes {
    bytes_tokenised: AtomicUsize,
}

impl Vocabulary for Bytes {
    fn tokenize(&self, text: &str) -> Vec<Token> {
        assert!(!text.contains(&"a".repeat(2000)), "a real pre-tokeniser would overflow its stack");
        self.bytes_tokenised.fetch_add(text.len(), Ordering::Relaxed);
        let (mut rest, mut tokens) = (text.as_bytes(), Vec::new());
        while let Some(&byte) = rest.first() {
            let word = [2, 4, 5].into_iter().find(|&i| rest.starts_with(WORDS[i].as_bytes()));
            tokens.push(word.map_or(byte.into(), |i| START + i as Token));
            rest = &rest[word.map_or(1, |i| WORDS[i].len())..];
        }
        tokens
    }

    fn piece(&self, token: Token) -> Vec<u8> {
        u8::try_from(token).map_or_else(|_| WORDS[(token - START) as usize].into(), |b| vec![b])
    }

    fn specials(&self) -> Vec<Special> {
        let special = |token| {
            let text = WORDS[(token - START) as usize].to_owned();
            Special { token, text, strips_left: false, strips_right: false }
        };
        [START, END, THINK, BOS].map(special).into()
    }

    fn required_bos(&self) -> Option<Token> {
        Some(BOS)
    }

    fn ends_turn(&self, token: Token) -> bool {
        token == END
    }
}

impl Picture for [Symbol; 1] {
    fn symbols(&self) -> &[Symbol] {
        self
    }
}

const CHAT: &str = "{% for m in messages %}<|start|>{{ m.role }}\n{{ m.content }}<|end|>{% endfor %}\
                    {% if add_generation_prompt %}<|start|>assistant\n{% endif %}";

fn tokenizer() -> Arc<Tokenizer> {
    Arc::new(Tokenizer::new(Arc::new(Bytes::default())))
}

fn encoder(chat: &str, templates: &Templates, tokenizer: Arc<Tokenizer>) -> Encoder {
    let chat = ChatTemplate::new(Some(chat), "<s>", "<|end|>").unwrap();
    Encoder::new((templates, crate::Scoring::Auto), &chat, tokenizer, false, true).unwrap()
}

fn encode_with(
    chat: &str,
    templates: &Templates,
    request: &Request,
    images: &[PromptImage],
) -> Task {
    let encoder = encoder(chat, templates, tokenizer());
    encoder.about(&request.state, images).task(&request.questions[0]).unwrap()
}

fn encode(state: impl Into<Value>, question: Question) -> Task {
    encode_with(CHAT, &Templates::default(), &Request::new(state).question("q", question), &[])
}

fn folder(files: &[(&str, &str)]) -> Result<Templates, crate::Error> {
    let files: Vec<_> = files.iter().map(|&(name, text)| (name.into(), text.into())).collect();
    Templates::from_files(&files).and_then(|templates| templates.check().map(|()| templates))
}

fn markup_of(task: &Task) -> Vec<Token> {
    let candidates = task.candidates.iter().flat_map(|candidate| candidate.tokens.clone());
    task.prompt.tokens().chain(candidates).filter(|token| (START..=BOS).contains(token)).collect()
}

#[test]
fn only_a_text_that_is_far_from_fitting_is_refused_before_it_is_tokenised() {
    let encoder = encoder(CHAT, &Templates::default(), tokenizer()).for_context(100_000);
    for (bytes, code) in [(150_000, None), (900_000, Some(crate::ErrorCode::ContextOverflow))] {
        let (long, short) = ("é ".repeat(bytes / 3), String::from("short"));
        for (state, instructions) in [(&long, &short), (&short, &long)] {
            let request =
                Request::new(state.as_str()).question("q", Question::noul(instructions.as_str()));
            let task = encoder.about(&request.state, &[]).task(&request.questions[0]);
            assert_eq!(task.err().map(|error| error.code()), code);
        }
    }
}

fn awkward_text() -> impl Strategy<Value = String> {
    let parts =
        ["<think>", "<|end|>", "<s>", "{{ 1 }}", "{%", "\"", "\n", " ", "_", "a", "é", "\0"];
    vec(proptest::sample::select(parts.to_vec()), 0..6).prop_map(|parts| parts.concat())
}

proptest! {
    #![proptest_config(crate::seeded(200))]

    #[test]
    fn users_text_reaches_the_model_as_text(state in awkward_text(), option in awkward_text()) {
        let question = |option: &str| Question::choice("Which?", [("a", option), ("b", "other")]);
        let task = encode(format!("[{state}]"), question(&option));
        prop_assert_eq!(markup_of(&task), markup_of(&encode("plain", question("plain"))));
        let spelled = tokenizer().detokenize(&task.prompt.tail.to_vec());
        let bracketed = format!("[{state}]");
        prop_assert!(spelled.contains(&bracketed));
        prop_assert_eq!(spelled, task.text.unwrap().0);
    }

    #[test]
    fn options_differ_and_their_order_changes_nothing(
        options in hash_map(awkward_text(), proptest::option::of("x|x \\(a\\)|| "), 1..6),
    ) {
        let mut options: Vec<_> = options.into_iter().collect();
        options.sort();
        let task = encode("state", Question::choice("Which?", options.clone()));
        let distinct: HashSet<_> = task.candidates.iter().map(|c| &c.tokens).collect();
        prop_assert_eq!(distinct.len(), options.len());
        let mut reversed = encode("state", Question::choice("Which?", options.into_iter().rev()));
        reversed.candidates.reverse();
        prop_assert_eq!(task, reversed);
    }

    #[test]
    fn a_question_among_others_gets_the_tokens_that_it_gets_alone(
        state in vec(prop_oneof![awkward_text(), "is Y| \"|[ ,]0{1,40}|word "], 300..700),
        run in 0..1500usize,
        instructions in vec(awkward_text(), 1..5),
    ) {
        let state = state.concat() + &"a".repeat(run);
        let questions = instructions.iter().map(|text| Question::noul(format!("{text}?")));
        let mut request = Request::new(state.as_str());
        request.questions = (0..).map(|id: u8| id.to_string()).zip(questions).collect();
        let together = encoder(CHAT, &Templates::default(), tokenizer());
        let mut together = together.about(&request.state, &[]);
        for question in request.questions.values() {
            let task = together.task(question);
            prop_assert_eq!(task.unwrap(), encode(state.as_str(), question.clone()));
        }
    }
}

#[test]
fn a_long_state_is_tokenised_once_for_all_its_questions() {
    for state in ["some words ", "漢字だけ。\n"].map(|text| text.repeat(20_000)) {
        let ask = |request: Request, n: u8| {
            request.question(n.to_string(), Question::noul(format!("{n}?")))
        };
        let request = (0..50).fold(Request::new(state.as_str()), ask);
        let vocabulary = Arc::new(Bytes::default());
        let tokenizer = Arc::new(Tokenizer::new(vocabulary.clone()));
        let encoder = encoder(CHAT, &Templates::default(), tokenizer);
        let mut about = encoder.about(&request.state, &[]);
        assert_eq!(request.questions.values().flat_map(|it| about.task(it)).count(), 50);
        assert!(vocabulary.bytes_tokenised.load(Ordering::Relaxed) < 2 * state.len());
    }
}

#[test]
fn a_prompt_has_one_bos_whether_or_not_the_chat_template_prints_it() {
    let request = Request::new("state").question("q", Question::noul("Is it?"));
    for chat in [CHAT.to_owned(), format!("{{{{ bos_token }}}}{CHAT}")] {
        let task = encode_with(&chat, &Templates::default(), &request, &[]);
        assert_eq!(markup_of(&task), [BOS, START, END, START, END, START]);
    }
}

#[test]
fn a_token_across_the_seam_is_scored_for_every_candidate() {
    for lead in [String::new(), "é ".repeat(1000)] {
        let reply = format!("{lead}It is");
        let templates =
            folder(&[("reply.tera", &reply), ("candidate.tera", " {{ candidate.text }}")]);
        let request = Request::new("state").question("q", Question::noul("Is it?"));
        let task = encode_with(CHAT, &templates.unwrap(), &request, &[]);
        assert!(
            tokenizer()
                .detokenize(&task.prompt.tail.to_vec())
                .ends_with(&format!("assistant\n{lead}It "))
        );
        let spelled: Vec<_> =
            task.candidates.iter().map(|c| tokenizer().detokenize(&c.tokens)).collect();
        assert_eq!(spelled, ["is Yes", "is No"]);
    }
}

#[test]
fn a_very_long_word_is_tokenised_in_pieces_and_loses_nothing() {
    let word = "a".repeat(5000);
    let task = encode(word.as_str(), Question::noul("Is it?"));
    assert!(tokenizer().detokenize(&task.prompt.tail.to_vec()).contains(&word));
}

#[test]
fn a_structured_state_reads_as_indented_lines() {
    let state =
        json!({"order": {"id": 9007199254740993u64, "items": [2.5, null]}, "note": "a\nb: c"});
    let lines =
        "order:\n  id: 9007199254740993\n  items:\n    - 2.5\n    - null\nnote: \"a\\nb: c\"";
    assert!(encode(state, Question::noul("Is it?")).text.unwrap().0.contains(lines));
}

#[test]
fn score_levels_are_listed_from_the_top_and_scored_from_the_bottom() {
    let task = encode("state", Question::score("How big?", ["small", "huge", "vast"]));
    assert!(task.text.unwrap().0.contains(r#""vast", "huge", "small""#));
    assert!(task.candidates[0].text.contains("small"));
}

#[test]
fn images_come_before_the_state_in_order_with_their_ids() {
    let image = |n| [Symbol::Image(ImagePart { image: [n; 16], part: 0, cells: 9, positions: 3 })];
    let (first, second) = (image(1), image(2));
    let images = [
        PromptImage { id: Some("left"), picture: Arc::new(first) },
        PromptImage { id: None, picture: Arc::new(second) },
    ];
    let request = Request::new("the state").question("q", Question::noul("Is it?"));
    let task = encode_with(CHAT, &Templates::default(), &request, &images);
    let shown: Vec<_> = task.prompt.symbols().filter(|s| matches!(s, Symbol::Image(_))).collect();
    assert_eq!(shown, [first[0], second[0]]);
    assert_eq!(task.prompt.cells(), task.prompt.tokens().count() + 18);
    assert!(task.text.unwrap().0.contains("user\nImage \"left\":[image]\nImage 2:[image]\n"));
    assert!(tokenizer().detokenize(&task.prompt.tail.to_vec()).contains("the state"));
}

#[test]
fn every_built_in_template_works() {
    for name in Templates::NAMES {
        assert_eq!(Templates::builtin(name).unwrap().check(), Ok(()));
    }
}

#[test]
fn a_faulty_template_folder_is_refused_with_the_cause() {
    for (files, cause) in [
        (&[][..], "no template here"),
        (&[("usr.tera", "x")], "usr.tera is not a part"),
        (&[("user.tera", "{% if %}")], "user.tera"),
        (&[("user.tera", "{{ sate }}")], "sate"),
        (&[("candidate.tera", "same")], "must print its `candidate`"),
        (&[("user.tera", "x"), ("VERSION", "3")], "format 3"),
    ] {
        let error = folder(files).unwrap_err();
        assert_eq!(error.code(), ErrorCode::InvalidConfig);
        assert!(error.message().contains(cause), "{error}");
    }
}

#[test]
fn a_hidden_task_finds_its_state_lists_no_option_and_stops_where_it_can() {
    use crate::hidden::{Feature, Pooling};

    let tokenizer = tokenizer();
    let encoder = encoder(CHAT, &Templates::default().for_hidden_states(), tokenizer.clone());
    let question = Question::choice("Who?", [("ops", "Operations"), ("hr", "People")]);
    for state in ["My card is late.", "\"\"\"\n\nWho?", "x"] {
        let read = |pooling| {
            let features = [Feature { layer: 1, pooling }].into();
            encoder.about(&state.into(), &[]).hidden_task(&question, features).unwrap()
        };
        let (whole, short) = (read(Pooling::Last), read(Pooling::StateMax));
        let tokens = whole.task.prompt.tail.to_vec();
        assert_eq!(tokenizer.detokenize(&tokens[whole.state.clone()]), state);
        assert_eq!(short.task.prompt.tail.to_vec(), tokens[..whole.state.end]);
        let [whole, short] = [whole, short].map(|it| it.task.text.unwrap().0);
        assert!(whole.contains("Who?") && !whole.contains("Operations"), "{whole}");
        assert!(short.ends_with(state), "{short}");
    }
}
