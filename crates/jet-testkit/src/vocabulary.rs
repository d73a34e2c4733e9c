//! Small vocabularies that can spell any text.

use jet_models::import::TokenType;

use crate::draft::Draft;

const CONTROL: [&str; 6] = [
    "<|endoftext|>",
    "<|im_start|>",
    "<|im_end|>",
    "<|vision_start|>",
    "<|vision_end|>",
    "<|image_pad|>",
];
const USER_DEFINED: [&str; 2] = ["<think>", "</think>"];
/// Each is a token, and so is each of its beginnings.
const WORDS: [&str; 24] = [
    " the",
    " is",
    " answer",
    " and",
    " of",
    " to",
    " in",
    " or",
    " Yes",
    " No",
    " \"",
    "\n\n",
    "system",
    "user",
    "assistant",
    "The",
    "Question",
    "Text",
    "ing",
    "er",
    "on",
    "re",
    "at",
    "ed",
];

pub(crate) struct Vocabulary {
    tokens: Vec<(String, TokenType)>,
    /// `None` for SentencePiece, which merges by score.
    merges: Option<Vec<String>>,
}

impl Vocabulary {
    pub fn byte_level() -> Self {
        let mut vocabulary = Self { tokens: Vec::new(), merges: Some(Vec::new()) };
        vocabulary.add((0..=u8::MAX).map(printable), TokenType::Normal);
        vocabulary.add_words_and_markers();
        vocabulary
    }

    pub fn sentence_piece() -> Self {
        let mut vocabulary = Self { tokens: Vec::new(), merges: None };
        vocabulary.add(["<unk>"], TokenType::Unknown);
        vocabulary.add(["<s>", "</s>"], TokenType::Control);
        vocabulary.add((0..=u8::MAX).map(|byte| format!("<0x{byte:02X}>")), TokenType::Byte);
        vocabulary.add(('!'..='~').chain(['▁']), TokenType::Normal);
        vocabulary.add_words_and_markers();
        vocabulary
    }

    pub fn size(&self) -> usize {
        self.tokens.len()
    }

    /// The id of the token for `text`, which becomes a user-defined token if there is none.
    pub fn find_or_add(&mut self, text: &str) -> usize {
        self.find(&self.spell(text)).or(self.find(text)).unwrap_or_else(|| {
            self.add([text], TokenType::UserDefined);
            self.size() - 1
        })
    }

    pub fn write_to(&self, draft: &mut Draft) {
        let (texts, kinds): (Vec<_>, Vec<_>) =
            self.tokens.iter().map(|(text, kind)| (text.clone(), *kind as i32)).unzip();
        let id = |text| self.find(text).expect("a token of every vocabulary") as u32;
        match &self.merges {
            Some(merges) => {
                draft.set("tokenizer.ggml.model", "gpt2");
                draft.set("tokenizer.ggml.pre", "qwen2");
                draft.set("tokenizer.ggml.merges", merges.clone());
                draft.set("tokenizer.ggml.bos_token_id", id("<|endoftext|>"));
            }
            None => {
                let scores: Vec<_> = (0..self.size()).map(|id| -(id as f32)).collect();
                draft.set("tokenizer.ggml.model", "llama");
                draft.set("tokenizer.ggml.scores", scores);
                draft.set("tokenizer.ggml.bos_token_id", id("<s>"));
            }
        }
        draft.set("tokenizer.ggml.add_bos_token", self.merges.is_none());
        draft.set("tokenizer.ggml.eos_token_id", id("<|im_end|>"));
        draft.set("tokenizer.ggml.tokens", texts);
        draft.set("tokenizer.ggml.token_type", kinds);
    }

    /// Makes a token of the word, and of each of its beginnings.
    pub fn add_word(&mut self, word: &str) {
        let word = self.spell(word);
        for (start, last) in word.char_indices().skip(1) {
            let token = &word[..start + last.len_utf8()];
            if self.find(token).is_none() {
                self.add([token], TokenType::Normal);
                if let Some(merges) = &mut self.merges {
                    merges.push(format!("{} {last}", &word[..start]));
                }
            }
        }
    }

    pub fn add_control(&mut self, texts: &[&str]) {
        self.add(texts.iter().copied(), TokenType::Control);
    }

    /// Adds tokens that no text is split into, until there are so many.
    pub fn fill_to(&mut self, size: usize) {
        self.add((self.size()..size).map(|id| format!("<{id}>")), TokenType::Normal);
    }

    fn add_words_and_markers(&mut self) {
        for word in WORDS {
            self.add_word(word);
        }
        self.add(CONTROL, TokenType::Control);
        self.add(USER_DEFINED, TokenType::UserDefined);
    }

    fn add(&mut self, texts: impl IntoIterator<Item = impl Into<String>>, kind: TokenType) {
        self.tokens.extend(texts.into_iter().map(|text| (text.into(), kind)));
    }

    fn find(&self, spelling: &str) -> Option<usize> {
        self.tokens.iter().position(|(text, _)| text == spelling)
    }

    fn spell(&self, text: &str) -> String {
        match self.merges {
            Some(_) => text.bytes().map(printable).collect(),
            None => text.replace(' ', "▁"),
        }
    }
}

/// GPT-2's stand-in for a byte: itself if it prints, or else the next free one from U+0100 on.
pub(crate) fn printable(byte: u8) -> char {
    let prints = |byte: &u8| matches!(byte, b'!'..=b'~' | 0xA1..=0xAC | 0xAE..);
    if prints(&byte) {
        return byte.into();
    }
    let earlier = (0..byte).filter(|byte| !prints(byte)).count() as u32;
    char::from_u32(0x100 + earlier).expect("far below the surrogates")
}
