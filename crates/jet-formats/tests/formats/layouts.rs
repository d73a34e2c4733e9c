//! The choice of a table's delimiter and header.

use jet_formats::InputFormat::{Csv, Tsv};
use jet_formats::{Header, ReadOptions, Rows};
use serde_json::json;

use crate::support::*;

fn lines_read(table: &str) -> Vec<u64> {
    read(table.as_bytes(), as_states(Csv)).iter().map(|row| row.line).collect()
}

#[test]
fn a_remark_in_a_spare_column_costs_no_row_wherever_it_is() {
    for (header, row) in [("text,", "Box N is dented,"), ("Sender,Remark,", "Ann,Box N is dented,")]
    {
        for remarked in 2..=60 {
            let line = |n: u64| {
                row.replace('N', &n.to_string()) + if n == remarked { "ask Bo" } else { "" }
            };
            let rows: Vec<_> = (2..=60).map(line).collect();
            let table = format!("{header}\n{}\n", rows.join("\n"));
            assert_eq!(lines_read(&table), Vec::from_iter(2..=60), "{header} {remarked}");
        }
    }
}

#[test]
fn punctuation_in_one_column_is_no_delimiter() {
    for mark in [";)", ", ok", "| x", ";-) ;-)"] {
        for marked in 1..=4 {
            let row = |n| format!("Row {n} {}", if n <= marked { mark } else { "ends" });
            let rows: Vec<_> = (1..=4).map(row).collect();
            assert_eq!(states(format!("text\n{}\n", rows.join("\n")), as_states(Csv)), json!(rows));
        }
    }
}

#[test]
fn an_odd_header_keeps_its_place() {
    for header in
        ["id,text,", "Name:,Comment,State", "Name:,Comment:,", ",,text", "# id,text,state"]
    {
        let table = format!("{header}\nAnn,Lid broke,open\nBo,Works well,done\nCy,Slow,open\n");
        assert_eq!(lines_read(&table), [2, 3, 4], "{header}");
    }
    assert_eq!(lines_read("How was your stay\n\nCalm\nToo cold\nNoisy\n"), [3, 4, 5]);
}

#[test]
fn a_title_is_skipped_or_gets_a_word_however_sparse_the_rows_are() {
    assert_eq!(lines_read("Report\n\nNotiz,Stand\nKaputt,\nGut,\nNass,offen\n"), [4, 5, 6]);
    for top in
        ["Report,\nNotiz,Stand", "Report,\n,\nNotiz,Stand", "Report\n\nNotiz", "Report\ntext"]
    {
        let end = if top.contains(',') { ",\n" } else { "\n" };
        let said = said(|| drop(lines_read(&format!("{top}\nKaputt{end}Gut{end}"))));
        assert!(said.contains("`header_line`"), "{top}: {said}");
    }
}

#[test]
fn names_show_by_their_style_below_a_title() {
    for header in ["Kunde,Notiz", "kunde,was fehlt?"] {
        assert_eq!(lines_read(&format!("Tickets\n{header}\nAnn,der Deckel\nBo,nichts\n")), [3, 4]);
    }
}

#[test]
fn rows_above_a_summary_are_not_taken_for_its_title() {
    let table = "Message\nLid broke\nThanks\n\nName,Count\nAnn,2\nBo,3\nCy,4\n";
    assert!(refusal(table, as_states(Csv)).contains("`header_line"));
}

#[test]
fn a_table_with_no_header_gets_a_word() {
    for table in ["The lid broke at once.\nThanks\n", "ham\tSee you\nspam\tWin\nham\tOk\n"] {
        let said = said(|| drop(lines_read(table)));
        assert!(said.contains("looks like a row"), "{table}: {said}");
    }
}

#[test]
fn a_header_that_lacks_a_name_is_named_and_costs_no_row() {
    for table in ["name,text\nAnn,Lid broke,open\nBo,Fine,done\n", "id\ttext\n1\ta\tb\n2\tc\td\n"] {
        let said = said(|| assert_eq!(lines_read(table), [2, 3]));
        assert!(said.contains("add the names that it lacks"), "{said}");
    }
}

#[test]
fn a_delimiter_inside_a_name_does_not_win() {
    let table = "Town, country;Remark\nGraz, AT;Lid broke\nBern, CH;Works\n";
    assert_eq!(
        states(table, as_states(Csv))[1],
        json!({"Town, country": "Bern, CH", "Remark": "Works"})
    );
}

#[test]
fn two_plausible_readings_stop_at_the_flag_that_settles_them() {
    let table = "a,b;c\nd,e;f\n";
    assert!(refusal(table, as_states(Csv)).contains("`delimiter`"));
    let split = ReadOptions { delimiter: ";".parse().ok(), ..as_states(Csv) };
    assert_eq!(states(table, split), json!([{"a,b": "d,e", "c": "f"}]));

    let table = "Stock\nbolts,few\nnuts,many\nnails,none\n";
    assert!(refusal(table, as_states(Csv)).contains("`header_line"));
    let placed = ReadOptions { header: Header::OnLine(2), ..as_states(Csv) };
    assert_eq!(read(table.as_bytes(), placed).len(), 2);
}

#[test]
fn any_ascii_mark_can_be_the_delimiter() {
    for (flag, mark) in [("tab", '\t'), ("\\t", '\t'), ("^", '^'), (" ", ' '), ("\x1F", '\x1F')] {
        let options = ReadOptions { delimiter: Some(flag.parse().unwrap()), ..as_states(Csv) };
        assert_eq!(
            states(format!("a{mark}b\nx,y{mark}z\n"), options),
            json!([{"a": "x,y", "b": "z"}])
        );
    }
    for flag in ["", "\"", "::", "§", "\n"] {
        assert!(flag.parse::<jet_formats::Delimiter>().is_err(), "{flag:?}");
    }
}

#[test]
fn skipped_lines_are_counted_and_reported() {
    let table = "Weekly list of mail\n\nid\ttext\n1\ta\n\t\nid\ttext\n2\tb\n";
    let mut rows = Rows::open(table.as_bytes(), as_states(Tsv)).unwrap();
    assert_eq!((rows.by_ref().count(), rows.skipped().total()), (2, 4));
    let said = said(|| drop(read(table.as_bytes(), as_states(Tsv))));
    assert!(said.contains("2 above the header, 1 empty, 1 repeating the header"), "{said}");
}

#[test]
fn a_data_frames_row_numbers_are_not_shown() {
    for table in [
        ",text\n0,hi\n8,ho\n",
        "\"\",\"text\"\n\"1\",\"hi\"\n\"2\",\"ho\"\n",
        ",Unnamed: 0,text\n0,4,hi\n1,5,ho\n",
        ",0\n0,hi\n1,ho\n",
        ",Was gefiel Ihnen\n0,hi\n0,ho\n",
    ] {
        let said = said(|| assert_eq!(states(table, as_states(Csv)), json!(["hi", "ho"])));
        assert!(!said.contains("warning"), "{table}: {said}");
    }
    assert_eq!(states(",text\n5,hi\n5,ho\n1,ha\n", as_states(Csv))[0]["(column 1)"], "5");
    assert_eq!(
        states(",text\nAnn,hi\n", as_states(Csv)),
        json!([{"(column 1)": "Ann", "text": "hi"}])
    );
}

#[test]
fn a_header_that_looks_like_a_title_or_caption_costs_no_row() {
    for table in [
        "Describe your issue:,Priority\nIt broke,high\nIt is late,low\nNo reply,low\n",
        "# of visits\n3\n4\n5\n",
        "tweet\nI love it,really,a lot\nBad,very,bad\nFine,I,guess\n",
        "Category\nfeedback\nbug\nquestion\n",
    ] {
        let rows = read(table.as_bytes(), as_states(Csv));
        assert_eq!(Vec::from_iter(rows.iter().map(|row| row.line)), [2, 3, 4], "{table}");
    }
}

#[test]
fn a_title_of_any_shape_is_skipped_above_usual_names() {
    for top in ["Report,Q3,\nid,text,status", "Feedback\nid,text,status", "Report,Q3\nid,text,n"] {
        assert_eq!(lines_read(&format!("{top}\n1,good,a\n2,bad,b\n")), [3, 4], "{top}");
    }
}

#[test]
fn what_may_be_a_title_above_one_column_gets_a_warning() {
    for name in ["text", "id", "name", "Subject", "content", "tweet"] {
        let table = format!("Tickets\n{name}\nIt broke\nIt is late\n");
        let said = said(|| assert_eq!(read(table.as_bytes(), as_states(Csv)).len(), 3));
        assert!(said.contains("if it is a title") && said.contains("`header_line`"), "{said}");
    }
}

#[test]
fn a_repeated_header_is_no_sign_of_data_whatever_its_line_ends() {
    for end in ["\n", "\r\n"] {
        let table = "\"first\nname\",text\na,b\n\"first\nname\",text\nc,d\n".replace('\n', end);
        let said = said(|| assert_eq!(lines_read(&table), [3, 6]));
        assert!(!said.contains("looks like a row"), "{said}");
    }
}
