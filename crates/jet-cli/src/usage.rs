//! Examples of each command's form, for its help and for when it is mistyped.

use std::io::{self, Write};

use crate::outcome::Outcome;

pub const JET: &str = r#"Examples:
  jet ask "Is this spam?" --text "You have won a prize"
  jet filter "Is this a complaint?" messages.txt
  jet judge tickets.xlsx --question "Is a refund wanted?" --output answers.xlsx"#;

pub const ASK: &str = r#"Examples:
  jet ask "Could this delete data?" --text "DROP TABLE users"
  jet ask "Which team should handle this?" --options billing,tech,sales ticket.txt
  jet ask "Does it mention a penalty?" contract.txt --windows 128
  jet ask "Is this spam?" message.txt --server http://127.0.0.1:8080"#;

pub const FILTER: &str = r#"Examples:
  jet filter "Is this a complaint?" messages.txt
  jet filter "Which team should handle this?" --options billing,tech --keep tech tickets.csv
  jet filter "Did a database call fail?" app.log.gz --records "^[0-9]{4}-" -n
  jet filter "Is this about a penalty?" contracts/ --paragraphs
  jet filter "Is this a receipt?" scans/ --model smolvlm-500m"#;

pub const RANK: &str = r#"Examples:
  jet rank "Is this a complaint?" messages.txt --top 10
  jet rank "How urgent is this?" --levels low,medium,high tickets.csv --show-weights"#;

pub const ESTIMATE: &str = r#"Examples:
  jet estimate "Is this a complaint?" messages.txt
  jet estimate "Is this a bug report?" issues.csv --label-column is_bug --group-by product"#;

pub const JUDGE: &str = r#"Examples:
  jet judge requests.jsonl
  jet judge tickets.xlsx --question "Is a refund wanted?" --review --output answers.xlsx
  jet judge messages.csv --question "Is this spam?" --agreement 0.95 --output answers.csv
  jet judge tickets.parquet --profile profile.json --output answers.parquet
  jet judge tickets.csv --questions questions.json --answers saved.jsonl --review"#;

pub const EVAL: &str = r#"Examples:
  jet eval labelled.csv --question "Is a refund wanted?" --label-column refund
  jet eval labelled.csv --questions reworded.json --against saved.jsonl
  jet eval labelled.csv --questions questions.json --min-accuracy 0.9"#;

pub const CALIBRATE: &str = r#"Examples:
  jet calibrate labelled.csv --questions questions.json --output profile.json"#;

pub const LEARN: &str = r#"Examples:
  jet learn labelled.csv --questions questions.json --output profile.json
  jet learn answers.xlsx --question "Is a refund wanted?" --corrected --output profile.json"#;

/// Prints clap's help or error, and after an error the examples of the command that was meant.
pub fn report(error: &clap::Error, jet: &clap::Command) -> Outcome {
    let _ = error.print();
    let name = std::env::args_os().skip(1).find(|word| !word.as_encoded_bytes().starts_with(b"-"));
    // A text that holds `-h` and has lost its quotes must not pass for a yes.
    let may_pass_for_an_answer =
        name.as_ref().is_some_and(|name| name == "ask") && std::env::args_os().len() > 3;
    let examples = name.and_then(|name| jet.find_subcommand(name).unwrap_or(jet).get_after_help());
    if let Some(examples) = examples.filter(|_| error.use_stderr()) {
        let _ = writeln!(io::stderr(), "\n{examples}");
    }
    if error.use_stderr() || may_pass_for_an_answer { Outcome::Failure } else { Outcome::Success }
}
