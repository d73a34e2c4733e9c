//! PDF, Word, HTML and mail, as other programs save them.

use serde_json::{Value, json};

use crate::support::{
    by_name, fixture, fixtures, message, read_file, read_saved, state, states_of,
};

const SENTENCE: &str = "The kettle arrived cracked & I want my money back, schön.";

fn text(name: &str) -> String {
    let path = fixture(name);
    let rows = read_file(&path, by_name(&path)).unwrap();
    assert_eq!(rows.len(), 1, "{name}");
    state(&rows[0]).as_str().unwrap().into()
}

#[test]
fn each_is_one_row_with_its_sentence_once_and_little_else() {
    for path in fixtures("documents") {
        let text = text(path.to_str().unwrap());
        assert!(text.matches(SENTENCE).count() == 1 && text.len() < 240, "{path:?}: {text}");
    }
}

#[test]
fn each_format_gives_what_a_reader_sees() {
    let header = "From: Jörg Buyer <buyer@example.com>\nSubject: Bestellung für März\nDate: 2026-03-02T09:00:00+01:00";
    assert_eq!(text("documents/html.eml"), format!("{header}\n\n{SENTENCE}"));
    assert_eq!(
        text("documents/attachment.eml"),
        format!("{header}\nAttachments: bill.pdf\n\n{SENTENCE}")
    );
    assert_eq!(text("documents/utf-16.html"), format!("Contact\n\n{SENTENCE}"));
    assert_eq!(
        text("documents/python-docx.docx"),
        format!("Letterhead\n\n{SENTENCE}\n\na | b\nc | d\n\n☒")
    );
    assert_eq!(text("documents/in-japanese.pdf"), format!("{SENTENCE}\n返金してください"));
}

#[test]
fn a_forms_fields_come_with_their_names() {
    assert_eq!(
        text("documents/filled.pdf"),
        format!("Returns\n\nreason: {SENTENCE}\nrefund: Yes\nreplace: Off")
    );
}

fn saved(name: &str, bytes: impl AsRef<[u8]>) -> Value {
    states_of(read_saved(name, bytes, by_name(name.as_ref())))
}

#[test]
fn a_page_loses_nothing_that_is_shown_and_keeps_it_apart() {
    let deep = "<span>".repeat(20_000) + "deep";
    let cases: [(&[u8], _); 11] = [
        (
            b"<table><caption>Bill<tr><th>Paid<th>Due<tr><td><td><p>5</p><tfoot><td>Total",
            "Bill\nPaid | Due\n| 5\nTotal",
        ),
        (b"<table><td><table><td><p>a<p>b</table><td>c</table>", "a\n\nb\n\nc"),
        (
            b"<dl><div><dt>Status<dd>Paid</div></dl><ol><li>a</li><ol><li>b",
            "Status\nPaid\n\na\n\nb",
        ),
        (b"<section>one</section><button>two</button><button>thr<b>ee</b>", "one\n\ntwo three"),
        (b"Pay <del>50</del><ins>80</ins><p hidden>a<p style='display: none'>b", "Pay 80"),
        (
            b"<pre>a\nb</pre>c\nd<br>e <img alt=f> <input type=checkbox checked>",
            "a\nb\n\nc d\ne f ☒",
        ),
        (b"<html><head><script src='a.js'/></head><body>shown", "shown"),
        (b"<meta charset=iso-2022-jp>\x1B$BJV6b\x1B(B", "返金"),
        ("<meta charset=iso-8859-1>schön".as_bytes(), "schön"),
        (b"<noscript>Enable JavaScript</noscript><div id=root></div>", "!"),
        (deep.as_bytes(), "deep"),
    ];
    for (page, shown) in cases {
        assert_eq!(saved("a.html", page), json!([shown]));
    }
}

#[test]
fn an_untidy_mail_gives_its_body_or_fails() {
    let parts =
        |kind, rest| format!("Content-Type: multipart/{kind}; boundary=b\n\n{rest}").into_bytes();
    let russian = "Пожалуйста, верните мне деньги за этот чайник";
    let cases = [
        (parts("mixed", "--b\n\nnever closed"), "never closed"),
        (parts("mixed", "no boundary"), "!"),
        ("Content-Transfer-Encoding: quoted-printable\r\rsch=C3=B6n, Zoë".into(), "schön, Zoë"),
        (
            parts(
                "alternative",
                "--b\n\nSee HTML.\n--b\nContent-Type: text/html\n\n<p>The real text\n--b--",
            ),
            "The real text\n\nSee HTML.",
        ),
        (
            parts("mixed", "--b\n\nBill\n--b\nContent-Type: application/pkcs7-mime\n\nAA\n--b--"),
            "Bill",
        ),
        (
            b"Content-Transfer-Encoding: quoted-printable\n\n===== a\nsch=C3=B6n".into(),
            "===== a\nschön",
        ),
        ([b"To: a\n\n", &*encoding_rs::WINDOWS_1251.encode(russian).0].concat(), russian),
    ];
    for (mail, body) in cases {
        assert_eq!(saved("a.eml", mail), json!([body]));
    }
}

#[test]
fn text_that_only_begins_like_mail_stays_text() {
    for text in
        ["INFO: start\nReceived: 200 OK\n\ndone", "From the team\nNote: disk is full\nfix it"]
    {
        assert_eq!(
            saved("notes", text),
            text.lines().filter(|it| !it.is_empty()).collect::<Value>()
        );
    }
    let body = "Hello\nFrom your site:\nhttps://shop/refunds\nFrom now\nNote: more";
    let mailbox = format!(
        "From a@b Mon Mar  2 09:00:00 2026\nTo: c\n\n{body}\n\nFrom - Mon Mar 02 09:00:00 2026\nTo: c\n\nNext\n"
    );
    assert_eq!(saved("a.mbox", mailbox), json!([body, "Next"]));
}

#[test]
fn what_cannot_be_read_fails_with_its_name_and_the_cause() {
    let folder = fixture("unreadable");
    let rows = read_file(&folder, by_name(&folder)).unwrap();
    let causes = [
        ("locked.docx", "encrypted"),
        ("locked.eml", "encrypted"),
        ("locked.pdf", "encrypted"),
        ("locked.xlsx", "encrypted"),
        ("old.doc", "old Word"),
        ("photo.heic", "HEIC"),
        ("scan.pdf", "no text"),
        ("scripted.html", "no text"),
        ("stamped.pdf", "no text"),
        ("wordpad.rtf", "RTF"),
        ("writer.odt", "OpenDocument"),
    ];
    assert_eq!(rows.len(), causes.len());
    for (row, (name, cause)) in rows.iter().zip(causes) {
        assert!(message(row).split_once(name).unwrap().1.contains(cause), "{}", message(row));
    }
}

#[test]
fn each_message_of_a_mailbox_is_a_row_that_fails_alone() {
    let path = fixture("inbox.mbox");
    let (bytes, options) = (std::fs::read(&path).unwrap(), by_name(&path));
    let rows = states_of(read_file(&path, options.clone()));
    let eml = text("documents/base64.eml");
    assert_eq!(
        rows,
        json!([eml, eml.replace(SENTENCE, "Thanks.\nFrom now on, no more."), "!", eml])
    );

    let latin1: String = bytes.iter().copied().map(char::from).collect();
    for form in [latin1.replace('\n', "\r\n"), latin1.replace(">From", "From")] {
        let bytes: Vec<_> = form.chars().map(|c| c as u8).collect();
        assert_eq!(states_of(read_saved("Inbox", bytes, by_name("Inbox".as_ref()))), rows);
    }
}
