//! An input whose format nothing tells.

use jet_formats::{InputFormat, ReadOptions, Rows};

use crate::support::{OpenStream, as_states, said};

fn piped() -> ReadOptions {
    ReadOptions {
        may_be_table: true,
        is_stream: true,
        is_verbatim: true,
        ..as_states(InputFormat::Lines)
    }
}

/// Whether it is read as a table, and whether the flag is named.
fn reading(text: &str) -> (bool, bool) {
    let mut is_table = false;
    let notes =
        said(|| is_table = Rows::open(text.as_bytes(), piped()).unwrap().heading().is_some());
    (is_table, notes.contains("`input_format = csv`"))
}

#[test]
fn a_plain_table_is_read_as_one() {
    for text in [
        "id,text\n1,Hello\n",
        "\u{FEFF}Ticket;Message\r\n1;\"a;\nb\"\r\n",
        "nr\tnote\n1\tHello, you\n2\tBye\n",
        ",text\n0,Hello\n",
        "id, text\n1, Hello\n",
        "ticket, customer, message\n1, C-17, Hello\n",
        "sep=;\nwhat;where\nlate;home\n",
    ] {
        assert_eq!(reading(text), (true, false), "{text}");
    }
}

#[test]
fn so_is_one_that_has_the_columns_that_are_named() {
    let mut options = piped();
    options.columns.state.push("what".into());
    assert!(
        Rows::open(&b"A title\nwhat,where\nlate,home\n"[..], options).unwrap().heading().is_some()
    );
}

#[test]
fn what_may_be_one_gets_the_flag_named() {
    for text in
        ["apple,pear\nplum,fig\n", "text\nHello\n", "Tickets of March\nid,text\n1,Hello\n2,Bye\n"]
    {
        assert_eq!(reading(text), (false, true), "{text}");
    }
}

#[test]
fn other_text_stays_lines_with_nothing_said() {
    for text in [
        "Hello, you\nBye, then\n",
        "2026-03-02 09:00:01,123 INFO up\n2026-03-02 09:00:02,456 INFO down\n",
        "{\"id\":1,\"text\":\"a\"}\n{\"id\":2,\"text\":\"b\"}\n",
        "1,Hello\n2,Bye\n",
        "",
    ] {
        assert_eq!(reading(text), (false, false), "{text}");
    }
}

#[test]
fn a_line_that_is_no_header_is_not_kept_waiting() {
    let mut rows = Rows::open(OpenStream(b"Hello, you\n", 0), piped()).unwrap();
    assert_eq!(rows.next().unwrap().unwrap().cells, ["Hello, you\n"]);
}
