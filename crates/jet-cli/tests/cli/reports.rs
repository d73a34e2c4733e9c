//! The files after public reports on similar tools.

use jet_testkit::{real_model, shared_dir};

use crate::support::{Run, assert_contains, jet};

#[test]
#[ignore = "needs the folder ../shared, and downloads 5 GB"]
fn the_shared_cases_are_read_as_people_mean_them() {
    real_model("granite-3.3-2b");
    let run = |words: &[&str], flags: &str, input: Vec<u8>| {
        let mut command = jet();
        command.current_dir(shared_dir().join("cases/reports")).env_remove("JET_MODEL");
        Run::expect(command.args(words).args(flags.split_whitespace()).write_stdin(input), 0)
    };
    let refund =
        |verb, flags| run(&[verb, "Does the customer ask for a refund?"], flags, Vec::new());
    let rows =
        |flags| run(&["validate", "--questions", "refund.json", "--show-rows"], flags, Vec::new());

    assert_eq!(refund("ask", "base64.eml").stdout, "yes\n");
    assert!(
        refund("ask", "page.html --json").lines()[0]["usage"]["input_tokens"].as_u64() < Some(200)
    );
    assert_eq!(rows("inbox.mbox").lines().len(), 3);
    let kept = refund("filter", "inbox.mbox --json").lines();
    assert!(kept.len() == 1 && kept[0]["text"].as_str().unwrap().contains("Order 13"), "{kept:?}");

    let packed = std::fs::read(shared_dir().join("cases/reports/rows.csv.gz")).unwrap();
    let piped = run(&["filter", "Does the customer ask for a refund?"], "", packed).stdout;
    assert_eq!(
        [&piped, &refund("filter", "rows.csv.gz").stdout],
        ["id,text\n1,Please refund my order.\n"; 2]
    );

    assert_eq!(rows(r"trace.log --records ^\d{4}-").lines().len(), 3);
    assert_eq!(rows("nul.log").lines().len(), 3);
    assert_eq!(
        run(&["filter", "Is a disk full?"], "nul.log -n", Vec::new()).stdout,
        "3:disk is full\n"
    );

    let labelled = rows(
        "export.json --state-columns data.text --label-column annotations.0.result.0.value.choices",
    );
    assert_contains(
        &labelled.stdout,
        r#"{"state":"Where is my parcel?","expected":{"refund":false}}"#,
    );
    let unaided = rows("export.json");
    assert!(!unaided.stdout.contains("choices") && unaided.stderr.contains("\"annotations\""));
}
