//! A question as the tokens that the model reads and scores.

use std::ops::Range;
use std::sync::Arc;

use super::Tokens;
use crate::hidden::{Feature, Pooling};
use crate::plan::{Picture, Symbol, Token};

/// All that the model reads before it thinks or answers.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Prompt {
    /// Everything up to the last image. Symbols are large, so the rest is kept as bare tokens.
    pub head: Vec<Symbol>,
    pub tail: Tokens,
    /// The images whose parts are in `head`.
    pub pictures: Vec<Arc<dyn Picture>>,
}

impl Prompt {
    pub fn symbols(&self) -> impl Iterator<Item = Symbol> {
        self.head.iter().copied().chain(self.tail.iter().map(Symbol::Token))
    }

    /// The ids of its text.
    pub fn tokens(&self) -> impl Iterator<Item = Token> {
        self.symbols().filter_map(|symbol| match symbol {
            Symbol::Token(token) => Some(token),
            Symbol::Image(_) => None,
        })
    }

    /// How many symbols it has.
    pub fn length(&self) -> usize {
        self.head.len() + self.tail.len()
    }

    /// Its text tokens and image embeddings together.
    pub fn cells(&self) -> usize {
        self.head.iter().map(|symbol| symbol.cells()).sum::<usize>() + self.tail.len()
    }
}

/// An answer to teacher-force. It has at least one token.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Candidate {
    pub text: String,
    pub tokens: Vec<Token>,
}

/// One question, ready for the model.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Task {
    pub prompt: Prompt,
    /// Where the prompt ends in an open reasoning block: what leads from its body to the answer.
    pub closing: Vec<Token>,
    /// In the order of the question's keys.
    pub candidates: Vec<Candidate>,
    pub is_long_list: bool,
    /// A decision model's, in place of teacher-forcing the candidates.
    pub readout: Option<Readout>,
    /// The text of `prompt` and of `closing`, if the encoder keeps it.
    pub text: Option<(String, String)>,
}

impl Task {
    /// The cells of its longest path, without any reasoning.
    pub fn cells(&self) -> usize {
        let longest = self.candidates.iter().map(|candidate| candidate.tokens.len()).max();
        self.prompt.cells().max(self.second_cells()) + self.closing.len() + longest.unwrap_or(0)
    }

    /// The cells of any prompt that its readout adds.
    pub fn second_cells(&self) -> usize {
        self.readout.as_ref().and_then(Readout::second_prompt).map_or(0, Prompt::cells)
    }
}

/// One question, of which the model's hidden states are wanted and not its answer.
#[derive(Debug, Clone, PartialEq)]
pub struct HiddenTask {
    /// It has no candidates, and its prompt ends with the last symbol that a feature needs.
    pub task: Task,
    /// The places of the state's symbols in the prompt. There is at least one.
    pub state: Range<usize>,
    pub features: Arc<[Feature]>,
}

impl HiddenTask {
    /// The places of the symbols that a pooling reads. There is at least one.
    pub fn span(&self, pooling: Pooling) -> Range<usize> {
        let end = self.task.prompt.length();
        match pooling {
            Pooling::StateMean | Pooling::StateMax | Pooling::StateMin => self.state.clone(),
            Pooling::Question => self.state.end.min(end - 1)..end,
            Pooling::Last => end - 1..end,
        }
    }

    /// The cells of a span.
    pub fn cells(&self, span: Range<usize>) -> usize {
        self.task.prompt.symbols().take(span.end).skip(span.start).map(Symbol::cells).sum()
    }
}

/// How a decision model's answer is read. Each candidate of its task is one token.
#[derive(Debug, Clone, PartialEq)]
pub struct Readout {
    pub(crate) scores: Scores,
    /// Divides the scores before their softmax.
    pub(crate) temperature: f64,
}

/// Lists are in the order of the question's keys.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Scores {
    /// The candidates' logits after the prompt.
    Labels,
    /// The mean of the probabilities from those, and from this prompt with the options reversed.
    BothOrders(Prompt),
    /// The mean rating is the probability of yes. These are the ratings' labels, lowest first.
    Ratings(Vec<Token>),
    /// The last token's query times the key at each of these places in the prompt.
    Pointer(Vec<usize>),
    /// One of the head's outputs at each of these places.
    Marked { places: Vec<usize>, output: usize },
}

impl Readout {
    /// Differs between readouts of one prompt that differ.
    pub(crate) fn identity(&self) -> String {
        match &self.scores {
            Scores::BothOrders(_) => format!("both {}", self.temperature),
            _ => format!("{self:?}"),
        }
    }

    /// A prompt that is read beside the task's own.
    pub(crate) fn second_prompt(&self) -> Option<&Prompt> {
        match &self.scores {
            Scores::BothOrders(reversed) => Some(reversed),
            _ => None,
        }
    }
}
