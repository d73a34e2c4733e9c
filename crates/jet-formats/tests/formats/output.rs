use jet_core::wire::Rejected;
use jet_core::{Error, ErrorCode, ImageLimits, Response};
use jet_formats::{
    Finished, ImageLoader, InputFormat, OutputFormat, Record, Row, RowEncoder, RowLog, Subject,
    match_finished,
};
use serde_json::json;

use crate::support::{as_states, questions, read};

type Records = Vec<Vec<u8>>;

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
    RowEncoder::new(OutputFormat::Csv, &["error".to_owned()], &questions(), Default::default())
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
fn tsv_and_the_byte_order_mark_change_nothing_else() {
    let tsv =
        RowEncoder::new(OutputFormat::Tsv, &["error".to_owned()], &questions(), Default::default());
    let row = text(tsv.row(&["a, b\tc".into()], &answered()));
    assert!(row.starts_with("\"a, b\tc\"\tfalse\t0.5000\t"), "{row}");
    assert_eq!(
        text(tsv.with_mark(true).header()),
        format!("\u{FEFF}{}", text(csv().header()).replace(',', "\t"))
    );
}

/// Rows that are answered, fail as they are read, and fail in the engine, as each format writes them.
fn written() -> (Vec<Row>, [(RowEncoder, Records); 3]) {
    let table = "a,b\n\"two\n\"\"lines\"\"\",=1\n1,2,3\nlong,4\nx,5\ny,6\n";
    let rows = read(table.as_bytes(), as_states(InputFormat::Csv));
    let outcome = |row: &Row| {
        row.content.clone()?;
        let error = Error::new(ErrorCode::ContextOverflow, format!("line {}: no", row.line));
        let mut response = answered()?;
        response.usage.input_tokens = row.line as _;
        if row.cells[0] == "long" {
            Err(Rejected { request_id: None, error })
        } else {
            Ok(response)
        }
    };
    let outputs = [OutputFormat::Csv, OutputFormat::Tsv, OutputFormat::Jsonl].map(|format| {
        let encoder =
            RowEncoder::new(format, &["a".into(), "b".into()], &questions(), Default::default());
        let lines = rows.iter().map(|row| encoder.row(&row.cells, &outcome(row))).collect();
        (encoder.with_mark(format == OutputFormat::Tsv), lines)
    });
    (rows, outputs)
}

fn finished(
    output: &[u8],
    encoder: &RowEncoder,
    rows: &[Row],
    lines: &[Vec<u8>],
) -> std::io::Result<Finished> {
    let loader = ImageLoader::inline_only(ImageLimits { max_images: 0, max_bytes: 0 });
    let mut log = RowLog::default();
    for (line, row) in lines.iter().zip(rows) {
        log.add(Record::new(line, encoder, Subject::of_row(row, &loader)));
    }
    match_finished(output, encoder, rows.iter().cloned().map(Ok), &loader, &mut log)
}

#[test]
fn an_output_cut_at_any_byte_counts_its_whole_rows() {
    let (rows, outputs) = written();
    for (encoder, lines) in outputs {
        let mut output = encoder.header();
        let mut whole = vec![
            Finished::default(),
            Finished { bytes: output.len() as u64, ..Finished::default() },
        ];
        for ((line, rows), failed) in lines.iter().zip(1..).zip([0, 1, 2, 2, 2]) {
            output.extend(line);
            whole.push(Finished {
                rows,
                failed,
                unchecked: 0,
                edited: 0,
                bytes: output.len() as u64,
            });
        }
        for cut in 0..=output.len() {
            let wanted = whole.iter().rfind(|finished| finished.bytes <= cut as u64).unwrap();
            assert_eq!(&finished(&output[..cut], &encoder, &rows, &lines).unwrap(), wanted);
        }
    }
}

#[test]
fn a_deleted_doubled_or_moved_row_is_found() {
    let (rows, outputs) = written();
    let edits: [fn(&mut Records, usize); 3] = [
        |lines, at| drop(lines.remove(at)),
        |lines, at| lines.insert(at, lines[at + 1].clone()),
        |lines, at| lines.swap(at, at + 1),
    ];
    for (encoder, lines) in outputs {
        for (edit, at) in edits.iter().flat_map(|edit| (0..4).map(move |at| (edit, at))) {
            let mut edited = lines.clone();
            edit(&mut edited, at);
            let output = [encoder.header(), edited.concat()].concat();
            let refusal = finished(&output, &encoder, &rows, &lines).unwrap_err().to_string();
            let wanted =
                format!("row {} is not what was written for line {}", at + 1, rows[at].line);
            assert!(refusal.contains(&wanted), "{refusal}");
        }
    }
}

#[test]
fn a_file_that_jet_did_not_write_is_not_counted() {
    let (rows, outputs) = written();
    for (encoder, lines) in outputs {
        for edited in [b"{\"notes\":1}\n".into(), [encoder.header(), b"notes\n".into()].concat()] {
            assert!(finished(&edited, &encoder, &rows, &lines).is_err());
        }
    }
}
