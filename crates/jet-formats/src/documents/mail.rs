//! An e-mail's sender, subject, date and decoded body.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::io;

use chrono::DateTime;
use encoding_rs::Encoding;
use itertools::Itertools;
use mailparse::body::Body;
use mailparse::{DispositionType, MailHeaderMap, MailParseError, ParsedMail, parse_mail};

use super::html;
use super::plain::{decoded, tidy};
use crate::decoding::UTF8_MARK;
use crate::faults::{damaged, refuse, unusable};
use crate::options::ReadOptions;
use crate::panics::contain;

const WHAT: &str = "e-mail";
/// How deep the messages that are forwarded as attachments are read.
const MAX_DEPTH: usize = 8;

pub fn text(bytes: &[u8], options: &ReadOptions) -> io::Result<String> {
    let bytes = bytes.strip_prefix(UTF8_MARK).unwrap_or(bytes).trim_ascii_start();
    // Old Macs ended a line with a carriage return alone.
    let line_end = if bytes.contains(&b'\n') { b'\r' } else { b'\n' };
    let bytes: Vec<_> =
        bytes.iter().map(|&byte| if byte == b'\r' { line_end } else { byte }).collect();
    let text = tidy(&contain(WHAT, || of_message(&bytes, 0, options))?);
    if text.is_empty() {
        refuse!("it is no e-mail, or one with neither a subject nor a body");
    }
    Ok(text)
}

fn of_message(bytes: &[u8], depth: usize, options: &ReadOptions) -> io::Result<String> {
    let message = parse_mail(bytes).map_err(damaged(WHAT))?;
    // With S/MIME, which also hides a text that it only signs.
    if message.ctype.mimetype.ends_with("pkcs7-mime") {
        return Err(encrypted());
    }
    let mut attachments = Vec::new();
    let body = body(&message, &mut attachments, depth, options)?;
    let field = |name| message.headers.get_first_value(name);
    let date = field("Date")
        .map(|date| DateTime::parse_from_rfc2822(date.trim()).map_or(date, |it| it.to_rfc3339()));
    let fields = [
        ("From", field("From")),
        ("Subject", field("Subject")),
        ("Date", date),
        ("Attachments", Some(attachments.join(", "))),
    ];
    let line = |(name, value): (_, Option<String>)| {
        Some(format!("{name}: {}\n", value.filter(|it| !it.is_empty())?))
    };
    Ok(fields.into_iter().filter_map(line).collect::<String>() + "\n" + &body)
}

fn body(
    part: &ParsedMail,
    attachments: &mut Vec<String>,
    depth: usize,
    options: &ReadOptions,
) -> io::Result<String> {
    let (media_type, disposition) = (part.ctype.mimetype.as_str(), part.get_content_disposition());
    let name = disposition.params.get("filename").or(part.ctype.params.get("name"));
    let bytes = || content(part).map_err(damaged(WHAT));
    // Mail programs write us-ascii where they do not know.
    let charset = Some(&part.ctype.charset).filter(|it| !it.eq_ignore_ascii_case("us-ascii"));
    let declared = charset.and_then(|it| Encoding::for_label_no_replacement(it.as_bytes()));
    let text = match media_type {
        "multipart/encrypted" => return Err(encrypted()),
        _ if !part.subparts.is_empty() => {
            let texts = part
                .subparts
                .iter()
                .map(|part| Ok(tidy(&body(part, attachments, depth, options)?)));
            let texts = texts.collect::<io::Result<Vec<_>>>()?;
            match media_type {
                "multipart/alternative" => without_repeats(texts),
                _ => texts.join("\n\n"),
            }
        }
        _ if media_type.starts_with("multipart/") => {
            refuse!("it is a damaged e-mail: its parts are missing")
        }
        "message/rfc822" if depth < MAX_DEPTH => of_message(&bytes()?, depth + 1, options)?,
        "text/html" if disposition.disposition != DispositionType::Attachment => {
            html::text(&bytes()?, declared, options)?
        }
        "text/plain" if disposition.disposition != DispositionType::Attachment => {
            decoded(&bytes()?, declared, options)?
        }
        _ => {
            attachments.extend(name.cloned());
            String::new()
        }
    };
    if text.trim_start().starts_with("-----BEGIN PGP MESSAGE") {
        Err(encrypted())
    } else {
        Ok(text)
    }
}

/// Many programs leave bytes unescaped in quoted-printable, which its decoder would drop.
fn content(part: &ParsedMail) -> Result<Vec<u8>, MailParseError> {
    let Body::QuotedPrintable(body) = part.get_body_encoded() else { return part.get_body_raw() };
    let mut escaped = Vec::new();
    for &byte in body.get_raw() {
        if byte.is_ascii() {
            escaped.push(byte)
        } else {
            escaped.extend(format!("={byte:02X}").bytes())
        }
    }
    Ok(quoted_printable::decode(escaped, quoted_printable::ParseMode::Robust)?)
}

/// The plain and the HTML form mostly say the same, but one may only point to the other.
fn without_repeats(mut forms: Vec<String>) -> String {
    forms.sort_by_key(|form| Reverse(form.len()));
    let words =
        |form| <str>::split(form, |c: char| !c.is_alphanumeric()).filter(|it| !it.is_empty());
    let known: HashSet<_> = words(&forms[0]).collect();
    let is_new =
        |form| 2 * words(form).filter(|it| known.contains(it)).count() < words(form).count();
    let others = forms[1..].iter().map(String::as_str).filter(|form| is_new(form));
    [forms[0].as_str()].into_iter().chain(others).join("\n\n")
}

fn encrypted() -> io::Error {
    unusable("it is an encrypted e-mail; save a decrypted copy")
}
