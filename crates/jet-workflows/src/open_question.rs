//! Tells an English question that plainly asks for something other than yes or no.
//!
//! To refuse a real yes-or-no question is the worse mistake, so whatever is in doubt passes.

const QUESTION_WORDS: &str = "what which who whom whose when where why how";
const PREPOSITIONS: &str = "in on at to for from by of with about";
const AUXILIARIES: &str = "am is are was were do does did has have had can could will would shall \
    should may might must isn aren wasn weren don doesn didn hasn haven hadn couldn won wouldn shouldn";
const DETERMINERS: &str =
    "the a an this that these those my your his her its our their all each every";
const PRONOUNS: &str = "i you he she it we they there someone anyone people";
const COMMANDS: &str = "summarise summarize extract list name describe explain translate classify \
    categorise categorize rate score count identify rewrite tell give";
/// After these, and after any word in -ed, "what" starts a subject: "What follows is a mail".
const VERBS: &str = "follows went comes came matters remains";
/// These turn a statement into a question, or say what the answer is to be.
const TAGS: &str = "right correct true false yes no whether";

/// Whether it wants another answer than yes or no.
pub fn is_open(question: &str) -> bool {
    // The organisation, unless all is in capitals.
    if question.starts_with("WHO ") && question.contains(char::is_lowercase) {
        return false;
    }
    let text = question.to_lowercase().replace(" - ", ";").replace(" -- ", ";");
    let (mut is_open, mut is_quoting, mut starts_sentence) = (false, false, true);
    for clause in text.split_inclusive([',', ';', ':', '.', '!', '?', '\n', '—', '–', '(']) {
        let words: Vec<_> =
            clause.split(|c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty()).collect();
        if words.is_empty() {
            continue;
        }
        // "Do not guess." asks nothing.
        let is_command = clause.ends_with('.') && words.starts_with(&["do", "not"]);
        let asks = clause.ends_with('?');
        if (!is_command && is_polar(&words, is_open))
            || (asks && starts_sentence && !asks_openly(&words, asks))
        {
            return false;
        }
        // Inside a sentence, `which` and `who` start relative clauses.
        let ends_question = asks && is_in("what how why", words[0]);
        is_open |= !is_quoting && (starts_sentence || ends_question) && asks_openly(&words, asks);
        // A question that is quoted is a topic.
        is_quoting |= clause.contains(['"', '“', ':']);
        starts_sentence = clause.ends_with(['.', '!', '?', '\n']);
    }
    is_open
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|it| it == word)
}

fn starts_subject(word: &str) -> bool {
    is_in(DETERMINERS, word) || is_in(PRONOUNS, word)
}

/// Whether a clause asks for a yes or a no.
fn is_polar(words: &[&str], follows_open_clause: bool) -> bool {
    match words {
        ["and" | "but" | "so" | "then" | "also", rest @ ..] => is_polar(rest, follows_open_clause),
        // "Which team, if any, should handle this?" goes on after its comma.
        ["should" | "would" | "could" | "can" | "will" | "must", next, ..]
            if follows_open_clause =>
        {
            starts_subject(next)
        }
        [first, ..] if is_in(AUXILIARIES, first) => true,
        [only] => is_in(TAGS, only),
        _ => {
            let has = |phrase: &[&str]| words.windows(phrase.len()).any(|it| it == phrase);
            has(&["whether"])
                || has(&["yes"])
                || has(&["true", "or", "false"])
                || has(&["answer", "true"])
        }
    }
}

/// `asks` is whether the clause ends in a question mark.
fn asks_openly(words: &[&str], asks: bool) -> bool {
    match words {
        [first, second, ..]
            if is_in(PREPOSITIONS, first) && is_in("what which whom whose how", second) =>
        {
            asks_openly(&words[1..], asks)
        }
        // With a question mark, a command is a proposal: "Count this as a refund?"
        [first, rest @ ..] if is_in(COMMANDS, first) => {
            let object = rest.strip_prefix(&["me"]).unwrap_or(rest).first();
            !asks
                && !rest.contains(&"if")
                && object.is_some_and(|it| starts_subject(it) || is_in(QUESTION_WORDS, it))
        }
        [only] => asks && is_in(QUESTION_WORDS, only),
        // A question puts its verb first, where "When it rains…" has its subject.
        ["when" | "where" | "why", "s" | "exactly" | "else", ..]
        | ["where", "in", "the" | "this", ..] => true,
        ["when" | "where" | "why", second, ..] => is_in(AUXILIARIES, second) && *second != "may",
        ["what", verb, rest @ ..] if verb.ends_with("ed") || is_in(VERBS, verb) => {
            !rest.iter().any(|word| is_in("is was", word))
        }
        [first, second, ..] => {
            is_in(QUESTION_WORDS, first)
                && !starts_subject(second)
                && !is_in("about if to and or", second)
        }
        [] => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn questions_that_want_another_answer_are_open() {
        for question in [
            "What is the order number?",
            "what's the total",
            "WHO SENT THIS?",
            "Which team should handle this?",
            "Which team, if any, should handle this?",
            "How urgent is this?",
            "How many items are there?",
            "When did the parcel arrive?",
            "Where's my parcel?",
            "Why?",
            "What happened?",
            "What is the order number? Do not guess.",
            "When exactly did it arrive?",
            "Where in the text is the address?",
            "Tell me the order number.",
            "Whose fault is it?",
            "In which language is this written?",
            "In this mail, what is the order number?",
            "Read the ticket. Who wrote it?",
            "Summarise this message",
            "Rate the urgency from 1 to 5.",
        ] {
            assert!(is_open(question), "{question}");
        }
    }

    #[test]
    fn no_question_for_yes_or_no_is() {
        for question in [
            "When it rains, does the roof leak?",
            "When it rains does the roof leak?",
            "When asked, should staff refund it?",
            "Where possible, is HTTPS used?",
            "Whatever the cause, is the site down?",
            "However it ends is it a complaint?",
            "Does it say what the order number is?",
            "Is it clear who wrote it, and why?",
            "What the customer wants is a refund?",
            "What customers want is a refund, right?",
            "What happened was an accident?",
            "What is described here: is it a bug?",
            "What is wrong? Is it the battery?",
            "What about refunds, are they mentioned?",
            "What a mess! Spam?",
            "Who is to blame is made clear? Yes or no.",
            "How-to guide?",
            "WHO guidance is cited?",
            "The parcel, which is late, was refunded?",
            "The user asks \"Hello. What is my order?\"",
            "List price above ten?",
            "Classify this as whether it is spam",
            "Rate this: is it good?",
            "Does it delete or overwrite files?",
            "Spam?",
            "What's this - is it spam?",
            "Identify the sentiment. Answer yes if it is positive, no otherwise.",
            "Rate the review. Answer true if positive.",
            "What follows is a customer email. Spam?",
            "Count this as a refund request?",
            "Tell me if this is spam.",
            "What went wrong is explained in the ticket?",
            "Who, what and when are all stated?",
            "When May ends will the lease expire?",
            "The customer wants a refund.",
            "Was ist das, eine Rechnung?",
            "",
        ] {
            assert!(!is_open(question), "{question}");
        }
    }
}
