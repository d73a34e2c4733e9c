use jet_formats::InputFormat::{Csv, Tsv};
use jet_formats::{Columns, Header, Quotes, ReadOptions, Rows};
use proptest::prelude::*;
use serde_json::{Value, json};

use crate::support::*;

fn seeing(names: &[&str]) -> ReadOptions {
    let state = names.iter().map(|&name| name.to_owned()).collect();
    ReadOptions { columns: Columns { state, ..Columns::default() }, ..as_states(Csv) }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn what_the_csv_crate_writes_is_read_back(
        table in prop::collection::vec(prop::array::uniform3(r#"[a",;|\n é=]{0,6}"#), 0..6),
        delimiter in prop::sample::select(&b",;\t"[..]),
        quote_all: bool,
        step in 1_usize..40,
    ) {
        let style = if quote_all { csv::QuoteStyle::Always } else { csv::QuoteStyle::Necessary };
        let mut writer = csv::WriterBuilder::new().delimiter(delimiter).quote_style(style).from_writer(vec![]);
        writer.write_record(["one", "two", "three"]).unwrap();
        table.iter().for_each(|row| writer.write_record(row).unwrap());
        let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
        let filled = table.iter().filter(|row| row.iter().any(|cell| !cell.trim().is_empty()));
        let wanted: Vec<Vec<String>> = filled.map(|row| row.to_vec()).collect();
        for bytes in saved_forms(&text) {
            let rows = read(Trickle(&bytes, step), as_states(Csv));
            prop_assert!(rows.iter().all(|row| row.content.is_ok()));
            prop_assert_eq!(&rows.iter().map(plain_cells).collect::<Vec<_>>(), &wanted);
        }
    }
}

#[test]
fn untidy_tables_give_the_states_of_a_clean_one() {
    let wanted =
        json!([{"item": "tea, green", "price": "1,50"}, {"item": "café", "price": "2,25"}]);
    let table = "item;price\ntea, green;1,50\ncafé;2,25\n";
    let untidy = [
        table.to_owned(),
        table.replace(';', "\t"),
        table.replace(';', " ; "),
        table.replace('\n', ";\n"),
        table.replace('\n', "\n;\n\n"),
        table.replace("\nc", "\n\u{FEFF}item;price\nc"),
        format!("sep=;\n{table}"),
        format!("Price list\n{table}"),
        format!("Price list\n\n{table}"),
        format!("Prices, spring;\n;\n{table}"),
        format!("# made by a script\nExported:;today\n{table}"),
        format!("```csv\n{table}```\n"),
        "item, price\n\"tea, green\", \"1,50\"\ncafé, \"2,25\"\n".to_owned(),
    ];
    for text in untidy {
        assert_eq!(states(&text, as_states(Csv)), wanted, "{text}");
    }
    assert_eq!(states(b"item;price\ntea, green;1,50\ncaf\xE9;2,25", as_states(Csv)), wanted);
}

#[test]
fn a_row_with_nothing_to_judge_is_told_from_other_failures() {
    let rows = read(&b"request_id,text\nr1,\nr2,a,b\nr3,hi\n"[..], as_states(Csv));
    assert_eq!(rows.iter().map(|row| row.is_blank).collect::<Vec<_>>(), [true, false, false]);
}

#[test]
fn one_column_keeps_its_commas_and_its_first_row() {
    let wanted = json!(["Hello, world", "Fine, thanks", "Bye, then"]);
    for above in ["text\n", "text\n\n", "Weekly export\n\ntext\n", "# Source: mail\ntext\n"] {
        let table = format!("{above}Hello, world\nFine, thanks\nBye, then\n");
        assert_eq!(states(&table, as_states(Csv)), wanted, "{table}");
    }
}

#[test]
fn a_header_that_looks_a_little_like_a_remark_loses_no_row() {
    for header in ["Name:,Comment:", "# id,text"] {
        let table = format!("{header}\nAnn,Great\nBob,Bad\nCy,Fine\n");
        assert_eq!(read(table.as_bytes(), as_states(Csv)).len(), 3, "{header}");
    }
}

#[test]
fn a_broken_row_keeps_an_id_that_is_surely_its_own() {
    let id = |table: &str| {
        read(table.as_bytes(), as_states(Csv)).remove(0).content.unwrap_err().request_id
    };
    assert_eq!(id("request_id,text\nr1,too,many\nr2,a\nr3,b\n"), Some(json!("r1")));
    assert_eq!(id("text,request_id\ntoo,many,r1\na,r2\nb,r3\n"), None);
}

#[test]
fn the_header_can_be_named_by_its_columns_its_line_or_its_absence() {
    let table = "made by,a script\nkey,text\n1,hello\n";
    assert_eq!(states(table, seeing(&["Text"])), json!(["hello"]));
    let on_line = ReadOptions { header: Header::OnLine(2), ..seeing(&["2"]) };
    assert_eq!(states(table, on_line), json!(["hello"]));
    let absent = ReadOptions { header: Header::Absent, ..seeing(&["2"]) };
    assert_eq!(states(table, absent), json!(["a script", "text", "hello"]));
}

#[test]
fn a_broken_row_fails_alone_and_keeps_its_text() {
    let table = "a,b\n1,\"never closed\n2,\"two\nlines\"\n3,too,many\n4\n5,\"So\" he said\n6,\"cut";
    let rows = read(table.as_bytes(), seeing(&["b"]));
    let found: Value = rows.iter().map(|row| json!([row.line, state(row)])).collect();
    let wanted =
        json!([[2, "!"], [3, "two\nlines"], [5, "!"], [6, "!"], [7, "\"So\" he said"], [8, "!"]]);
    assert_eq!(found, wanted);
    assert!(message(&rows[0]).starts_with("line 2: a cell opens a quote"));
    assert_eq!(rows[0].cells, ["1", "\"never closed"]);
    assert_eq!(rows[2].cells, ["3", "too,many"]);
}

#[test]
fn tab_separated_text_may_have_stray_quotes() {
    let table = "spam\ttext\nno\t\"Open\nno\tand closed\"\nno\t\"two\nlines\"\n";
    assert_eq!(states(table, as_states(Tsv)), json!(["\"Open", "and closed\"", "two\nlines"]));
    for table in [
        "request_id\ttext\nT9\t\"Open\nT10\t5\" wide\nT11\tand closed\"\n",
        "request_id\ttext\n1\t\"Open\n2\tstill\n3\tand closed\"\n",
        "spam\ttext\nno\t5\" wide\nyes\t\"Open\nno\tand closed\"\n",
    ] {
        assert_eq!(states(table, as_states(Tsv))[2], "and closed\"", "{table}");
    }
}

#[test]
fn lines_that_may_be_one_row_or_several_are_settled_by_a_flag() {
    let table = "spam\ttext\nyes\t\"Open\nno\tand closed\"\n";
    assert!(message(&read(table.as_bytes(), as_states(Tsv))[0]).contains("`quotes"));
    let with = |quotes| states(table, ReadOptions { quotes, ..as_states(Tsv) });
    assert_eq!(with(Quotes::None), json!(["\"Open", "and closed\""]));
    assert_eq!(with(Quotes::Doubled), json!(["Open\nno\tand closed"]));
}

#[test]
fn a_quoted_cell_may_hold_lines_with_tabs() {
    let trace = "It fell over:\n\tin start\n\tin main";
    let table = format!("request_id\ttext\nr1\t\"{trace}\"\nr2\tfine\n");
    assert_eq!(states(table, as_states(Tsv)), json!([trace, "fine"]));
    let rows = read(&b"a\tb\n\"x\t\ny\"\t\n"[..], as_states(Tsv));
    assert_eq!((rows.len(), rows[0].cells[0].as_str()), (1, "x\t\ny"));
}

#[test]
fn quotes_may_be_escaped_with_a_backslash() {
    let table = r#"a,b,c
1,"The \"big\" box, please",x
2,"Ends with \"",y
3,"C:\\",z
"#;
    assert_eq!(
        states(table, seeing(&["b"])),
        json!(["The \"big\" box, please", "Ends with \"", "C:\\"])
    );
    assert_eq!(states("a,b\n\"C:\\\",\"x\"\n", seeing(&["a"])), json!(["C:\\"]));
}

#[test]
fn a_row_with_nothing_to_judge_fails() {
    for table in [
        "request_id,text\nr1, \nr2,hi\n",
        "id,subject,text\n1,,\n2,,hi\n",
        "spam,text\nyes\nno,hi\n",
    ] {
        let rows = read(table.as_bytes(), as_states(Csv));
        assert!(
            message(&rows[0]).contains("neither text nor") && rows[1].content.is_ok(),
            "{table}"
        );
    }
}

#[test]
fn an_overlong_or_overwide_row_fails_alone() {
    let long = "x".repeat(50);
    let options = ReadOptions { max_line_bytes: 20, ..seeing(&["b"]) };
    let table = format!("a,b\n1,{long}\n2,\"{long}\"\n3,ok\n");
    assert_eq!(states(table, options), json!(["!", "!", "ok"]));
    let table = format!("a,b\n{}\n3,ok\n", ",".repeat(20_000));
    assert_eq!(states(table, seeing(&["b"])), json!(["!", "ok"]));
}

#[test]
fn columns_with_one_name_or_none_are_all_seen() {
    let wanted = json!([{"note": "a", "note (column 2)": "b", "(column 3)": "c"}]);
    assert_eq!(
        states("note,note,\na,b,c\n", ReadOptions { header: Header::OnLine(1), ..as_states(Csv) }),
        wanted
    );
}

#[test]
fn a_row_on_an_open_stream_is_answered() {
    let mut rows = Rows::open(OpenStream(b"a,b\n1,2\n", 1), seeing(&["b"])).unwrap();
    assert_eq!(state(&rows.next().unwrap().unwrap()), "2");
}

#[test]
fn rows_that_stray_quotes_may_have_joined_get_a_warning_whatever_their_ids() {
    for ids in [["10", "20", "30"], ["a7", "k2", "z9"], ["1", "2", "3"]] {
        let [a, b, c] = ids;
        let first = format!("id,text\n{a},\"Great product\n{b},Bad service\n{c},Buy the 55\"\n");
        let last = format!("text,id\n\"Great product,{a}\nBad service,{b}\nBuy the 55\",{c}\n");
        for table in [first, last] {
            let said = said(|| drop(read(table.as_bytes(), as_states(Csv))));
            assert!(said.contains("lines 2 to 4 are read as one row"), "{table}{said}");
        }
    }
}

#[test]
fn an_escaped_quote_before_a_delimiter_is_text_however_late_it_comes() {
    for plain_rows in [0, 1, 60] {
        let table = format!("id,text,n\n{}2,\"5\\\", wide\",3\n", "1,plain,2\n".repeat(plain_rows));
        let states = states(table.as_bytes(), as_states(Csv));
        assert_eq!(states[plain_rows]["text"], "5\", wide");
    }
}
