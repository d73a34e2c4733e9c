use jet_core::wire::Rejected;
use jet_core::{Error, ErrorCode, Response};
use jet_formats::{Finished, RowEncoder, count_finished};
use serde_json::json;

use crate::support::questions;

fn answered() -> Result<Response, Rejected> {
    let score = json!({"type": "score", "score": 0.5, "legend": {}, "probabilities": {}, "confidence": 0.0});
    let answers = json!({
        "spam": {"type": "noul", "noul": 0.25},
        "team": {"type": "choice", "choice": "=ops", "probabilities": {}, "confidence": 1.0},
        "stars": score,
        "mood": score,
    });
    let usage = json!({"input_tokens": 1, "output_tokens": 0});
    Ok(serde_json::from_value(json!({"model": "m", "answers": answers, "usage": usage})).unwrap())
}

fn failed() -> Result<Response, Rejected> {
    let error = Error::new(ErrorCode::InvalidRequest, "line 2: \"no\"");
    Err(Rejected { request_id: Some(7.into()), error })
}

fn csv() -> RowEncoder {
    RowEncoder::csv(&["error".to_owned()], &questions())
}

fn text(bytes: Vec<u8>) -> String {
    String::from_utf8(bytes).unwrap()
}

#[test]
fn csv_has_the_input_then_answers_then_the_error() {
    let header = text(csv().header());
    assert!(header.starts_with("error,spam_answer,spam_confidence,team_answer,"), "{header}");
    assert!(header.ends_with(",mood_confidence,jet_error\n"), "{header}");
    let row = |outcome| text(csv().row(&["a".into()], &outcome));
    assert_eq!(row(answered()), "a,false,0.5000,'=ops,1.0000,0.5000,0.0000,0.5000,0.0000,\n");
    assert_eq!(row(failed()), "a,,,,,,,,,\"invalid_request: line 2: \"\"no\"\"\"\n");
}

#[test]
fn formulas_stay_text_and_numbers_stay_numbers() {
    let written = |cell: &str| text(csv().row(&[cell.into()], &answered()));
    for cell in ["=1+1", "+49 30", "-1+1", "-inf", "@SUM(A1)", " =1", "\tx"] {
        assert!(written(cell).starts_with(&format!("'{cell},")), "{cell}");
    }
    for cell in ["-1.5", "a=b", ""] {
        assert!(written(cell).starts_with(&format!("{cell},")), "{cell}");
    }
}

#[test]
fn an_output_cut_at_any_byte_counts_its_whole_rows() {
    for encoder in [csv(), RowEncoder::json_lines()] {
        let mut output = encoder.header();
        let mut whole =
            vec![Finished::default(), Finished { bytes: output.len() as u64, rows: 0, failed: 0 }];
        for (outcome, rows, failed) in [(answered(), 1, 0), (failed(), 2, 1), (answered(), 3, 1)] {
            output.extend(encoder.row(&["two\n\"lines\"\n".into()], &outcome));
            whole.push(Finished { rows, failed, bytes: output.len() as u64 });
        }
        for cut in 0..=output.len() {
            let wanted = whole.iter().rfind(|finished| finished.bytes <= cut as u64).unwrap();
            assert_eq!(&count_finished(&output[..cut], &encoder).unwrap(), wanted);
        }
    }
}

#[test]
fn a_file_that_jet_did_not_write_is_not_counted() {
    for encoder in [csv(), RowEncoder::json_lines()] {
        assert!(count_finished(&b"{\"notes\":1}\n"[..], &encoder).is_err());
        let edited = [encoder.header(), b"notes\n".into()].concat();
        assert!(count_finished(&edited[..], &encoder).is_err());
    }
}
