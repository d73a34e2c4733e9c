//! `jet estimate`.

use jet_testkit::{Tiny, real_model, tiny_model};
use serde_json::{Value, json};

use crate::fixtures::Folder;
use crate::support::{assert_contains, jet_with_model};

const ROWS: usize = 2000;

/// Sorted: the first 30% are about a parcel. Those that `is_labelled` say so.
fn table(is_labelled: impl Fn(usize) -> bool) -> Folder {
    let row = |row: usize| {
        let kinds = [
            ("Where is my parcel? The parcel is late.", "parcel"),
            ("Wrong password again!", "password"),
        ];
        let (text, label) = kinds[usize::from(row >= 600)];
        let shop = if row < 900 { "north" } else { "south" };
        format!("{text},{},{shop}\n", if is_labelled(row) { label } else { "" })
    };
    Folder::with(&[(
        "rows.csv",
        &format!("text,truth,shop\n{}", (0..ROWS).map(row).collect::<String>()),
    )])
}

fn estimate() -> assert_cmd::Command {
    let mut command = jet_with_model("estimate", &real_model("smollm2-135m").model);
    command.args(["What is this about?", "--options", "parcel,password"]);
    command
}

#[track_caller]
fn assert_covers(shares: &Value, truth: f64, margin: f64) {
    let [low, share, high] =
        ["low", "share", "high"].map(|it| shares["shares"]["parcel"][it].as_f64().unwrap());
    assert!((low..=high).contains(&truth) && (share - low).max(high - share) <= margin, "{shares}");
}

#[test]
fn the_sample_grows_to_the_margin_and_is_called_an_opinion() {
    let (folder, flags) = (table(|_| false), "--state-columns text --json");
    let mut count = jet_with_model("filter", &real_model("smollm2-135m").model);
    count.args(estimate().get_args().skip(5));
    let kept = folder.run(count, "rows.csv --state-columns text --keep parcel -c", 0).stdout;
    let said = kept.trim().parse::<f64>().unwrap() / ROWS as f64;
    let run = folder.run(estimate(), &format!("rows.csv {flags}"), 0);
    let shares = &run.lines()[0];
    assert_eq!(
        shares.as_object().unwrap().keys().collect::<Vec<_>>(),
        ["rows", "judged", "labelled", "shares"]
    );
    assert_eq!((&shares["rows"], &shares["labelled"]), (&json!(ROWS), &json!(0)));
    assert!(shares["judged"].as_u64() < Some(400));
    assert_covers(shares, said, 0.05);
    assert_contains(&run.stderr, "the model's opinion");

    let mut piped = estimate();
    piped.write_stdin(folder.read("rows.csv"));
    assert_eq!(folder.run(piped, flags, 0).stdout, run.stdout);
    let close = folder.run(estimate(), &format!("rows.csv {flags} --margin 0.02"), 0);
    assert_covers(&close.lines()[0], said, 0.02);
    // The rows of a sample are not all that there are.
    let few = &folder.run(estimate(), &format!("rows.csv {flags} --sample 40"), 0).lines()[0];
    assert_eq!((&few["rows"], &few["judged"]), (&json!(ROWS), &json!(40)));
    assert_covers(few, said, 0.2);
    let bars = folder.run(estimate(), "rows.csv --state-columns text", 0).stdout;
    assert!(
        bars.lines().any(|it| it.starts_with("password") && it.contains('█') && it.contains('░')),
        "{bars}"
    );
}

#[test]
fn labels_correct_the_model_in_each_group_and_too_few_are_counted() {
    let (folder, flags) =
        (table(|row| row % 20 == 7), "rows.csv --label-column truth --group-by shop");
    let shares = &folder.run(estimate(), &format!("{flags} --json"), 0).lines()[0];
    assert_eq!(
        (&shares["labelled"], &shares["groups"]["north"]["rows"]),
        (&json!(100), &json!(900))
    );
    assert_covers(shares, 0.3, 0.05);
    assert_covers(&shares["groups"]["north"], 2.0 / 3.0, 0.08);
    assert_covers(&shares["groups"]["south"], 0.0, 0.07);
    let strict = folder.run(estimate(), &format!("{flags} --margin 0.01"), 0);
    for part in ["\"south\": 1100 rows", "random sample", "more random rows"] {
        assert_contains(&strict.stdout, part);
    }
    assert!(!strict.stdout.contains("do not look like"));

    let first = table(|row| row < 100).run(
        estimate(),
        "rows.csv --label-column truth --state-columns text",
        0,
    );
    assert_contains(&first.stdout, "do not look like one");
    let all =
        &table(|_| true).run(estimate(), "rows.csv --label-column truth --json", 0).lines()[0];
    assert_eq!(
        (&all["judged"], &all["shares"]["parcel"]),
        (&json!(0), &json!({"share": 0.3, "low": 0.3, "high": 0.3}))
    );
}

#[test]
fn a_mistake_in_the_flags_or_labels_stops_it_and_a_bad_row_is_left_out() {
    let many: String = (0..300).map(|row| format!("Parcel {row},{row},\n")).collect();
    let folder = Folder::with(&[
        ("rows.csv", &format!("text,order,late\n{many}")),
        ("typo.csv", "text,late\nLost,yes\nFine,maybe\n"),
        ("rows.jsonl", "{\"text\": \"Lost\"}\n{\"text\": \n{\"text\": \"Fine\"}\n"),
        ("empty.txt", ""),
    ]);
    let tiny = || jet_with_model("estimate", &tiny_model(Tiny::Llama));
    for (flags, cause) in [
        ("rows.csv --margin 5", "--margin"),
        ("rows.csv --group-by shop", "there is no \"shop\""),
        ("rows.csv --group-by order", "more than 200 groups"),
        ("rows.jsonl --group-by shop", "no row has a value"),
        ("rows.csv --label-column late", "no row has a label"),
        ("typo.csv --label-column late", "line 3"),
        ("empty.txt", "no row"),
    ] {
        assert_contains(&folder.run(tiny(), &format!("Late? {flags}"), 2).stderr, cause);
    }
    let run = folder.run(tiny(), "Late? rows.jsonl --json", 1);
    assert_contains(&run.stderr, "Left out line 2");
    assert!(run.lines()[0]["shares"]["yes"].is_object());
}
