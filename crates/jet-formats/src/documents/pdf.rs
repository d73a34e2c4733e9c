//! The text of a PDF, in the order in which it is drawn, with the invisible text that OCR lays over a
//! scan. The fields of a form follow each page.

use std::io::{self, Read};
use std::sync::LazyLock;

use encoding_rs::WINDOWS_1252;
use flate2::read::ZlibDecoder;
use hayro_interpret::font::{Glyph, GlyphRun};
use hayro_interpret::hayro_cmap::{BfString, WritingMode};
use hayro_interpret::hayro_syntax::object::{Array, Dict, Object};
use hayro_interpret::hayro_syntax::{LoadPdfError, Pdf};
use hayro_interpret::kurbo::{Affine, BezPath, Point, Rect, Vec2};
use hayro_interpret::{
    BlendMode, ClipPath, Context, Device, DrawMode, DrawProps, Image, ImageDrawProps,
    InterpreterCache, InterpreterSettings, RenderContent, SoftMask, interpret_page,
};
use itertools::Itertools;
use jet_core::phrase;
use regex::bytes::Regex;

use crate::faults::refuse;
use crate::options::ReadOptions;
use crate::unpacking::{MAX_BYTES, check_size};

/// A glyph's own units to the font's size.
const EM: f64 = 1000.0;
/// In sizes of the font: the least gap between words, lines and paragraphs.
const WORD_GAP: f64 = 0.15;
const LINE_GAP: f64 = 0.6;
const PARAGRAPH_GAP: f64 = 1.7;
/// In letters, as in "Scanned with CamScanner".
const LONGEST_STAMP: usize = 40;
/// Unicode's, from U+FB00 on. Models know the words better by their letters.
const LIGATURES: [&str; 5] = ["ff", "fi", "fl", "ffi", "ffl"];

pub fn text(bytes: Vec<u8>, options: &ReadOptions) -> io::Result<String> {
    check_streams(&bytes)?;
    // The parser would give the pages that are left.
    let last = |word: &[u8]| bytes.windows(word.len()).rposition(|it| it == word);
    if last(b"%%EOF") <= last(b"endobj") {
        refuse!("it is a damaged PDF, which is cut off or is none at all");
    }
    let pdf = match Pdf::new(bytes) {
        Ok(pdf) => pdf,
        Err(LoadPdfError::Decryption(_)) => {
            refuse!("it is an encrypted PDF; save a copy without the password")
        }
        Err(LoadPdfError::Invalid) => refuse!("it is a damaged PDF"),
    };
    let (cache, mut text, mut scans) = (InterpreterCache::new(), String::new(), Vec::new());
    let (mut glyphs, mut unknown, mut has_text) = (0, 0, false);
    for (page, number) in pdf.pages().iter().zip(1..) {
        let settings =
            InterpreterSettings { render_content: RenderContent::PAGE, ..Default::default() };
        let mut read = PageText::default();
        let everywhere = Rect::new(-1e9, -1e9, 1e9, 1e9);
        let mut context = Context::new(Affine::IDENTITY, everywhere, &cache, pdf.xref(), settings);
        interpret_page(page, &mut context, &mut read);
        let (width, height) = page.base_dimensions();
        if read.is_scan(f64::from(width * height)) {
            scans.push(number);
        } else {
            has_text |= !read.text.trim().is_empty();
        }
        let annotations = page.raw().get::<Array>("Annots").unwrap_or_default();
        let filled =
            annotations.filter_iter::<Dict>().filter_map(|it| filled_in(&it)).unique().join("\n");
        (glyphs, unknown) = (glyphs + read.glyphs, unknown + read.unknown);
        text = text + &read.text + "\n\n" + &filled + "\n\n";
        check_size(text.len() as u64)?;
    }
    let remedy = "; add the text with an OCR program, or judge its pages as images";
    if 2 * unknown > glyphs {
        refuse!("it is a PDF whose fonts do not say which letters they draw", remedy);
    }
    if text.trim().is_empty() || (!has_text && !scans.is_empty()) {
        refuse!("it is a PDF with no text, as a scan is", remedy);
    }
    if !scans.is_empty() {
        let (name, pages) =
            (options.name.as_deref().unwrap_or("the input"), scans.iter().join(", "));
        let warning = phrase!("these pages of {name} have pictures but no text to judge: {pages}");
        options.notify.warn(warning);
    }
    Ok(text)
}

/// A form's field as `name: value`, or a text that was typed onto the page.
fn filled_in(annotation: &Dict) -> Option<String> {
    let parent = annotation.get::<Dict>("Parent");
    let entry = |key: &str| {
        let text = |value| match value {
            // With a byte-order mark, it is Unicode.
            Object::String(text) => Some(WINDOWS_1252.decode(text.as_bytes()).0.into_owned()),
            Object::Name(state) => Some(state.as_str().to_owned()),
            _ => None,
        };
        match annotation.get::<Object>(key).or_else(|| parent.as_ref()?.get(key))? {
            Object::Array(choices) => {
                Some(choices.filter_iter::<Object>().filter_map(text).join(", "))
            }
            value => text(value),
        }
    };
    match entry("Subtype")?.as_str() {
        "FreeText" => entry("Contents"),
        "Widget" => Some(format!(
            "{}: {}",
            entry("TU").or_else(|| entry("T"))?,
            entry("V").filter(|it| !it.is_empty())?
        )),
        _ => None,
    }
}

/// The parser has no limit on what it unpacks, and some of that as it opens the file. Images are never
/// unpacked.
fn check_streams(bytes: &[u8]) -> io::Result<()> {
    static STREAM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(/Subtype\s*/Image)|(/FlateDecode)|endobj|>>\s*(stream\r?\n?)")
            .expect("the pattern is a constant")
    });
    let (mut is_image, mut filters, mut total) = (false, 0, 0);
    for found in STREAM.captures_iter(bytes) {
        is_image |= found.get(1).is_some();
        filters += usize::from(found.get(2).is_some());
        if let Some(keyword) = found.get(3).filter(|_| !is_image && filters > 0) {
            let packed: Box<dyn Read> = Box::new(&bytes[keyword.end()..]);
            let unpacked = (0..filters.min(4)).fold(packed, |it, _| Box::new(ZlibDecoder::new(it)));
            let mut unpacked = unpacked.take(MAX_BYTES + 1);
            // The parser makes what it can of a damaged stream.
            let _ = io::copy(&mut unpacked, &mut io::sink());
            total += MAX_BYTES + 1 - unpacked.limit();
            check_size(total)?;
        }
        if found.get(1).or(found.get(2)).is_none() {
            (is_image, filters) = (false, 0);
        }
    }
    Ok(())
}

#[derive(Default)]
struct PageText {
    text: String,
    /// Where the last glyph ended.
    pen: Option<Point>,
    /// Where the last run began. Text that is filled and then outlined is drawn twice.
    last_run: Option<(Point, u32)>,
    glyphs: usize,
    unknown: usize,
    has_ocr: bool,
    /// The area of its images.
    pictured: f64,
}

impl PageText {
    /// Whether pictures are all that it has, apart from a scanner's stamp or a page number.
    fn is_scan(&self, area: f64) -> bool {
        let is_stamped = self.pictured > area / 2.0 && self.glyphs < LONGEST_STAMP && !self.has_ocr;
        is_stamped || (self.pictured > 0.0 && self.text.trim().is_empty())
    }

    fn add(&mut self, glyph: &Glyph, transform: Affine, is_vertical: bool) {
        let width = match glyph {
            Glyph::Outline(glyph) => glyph.advance_width(),
            Glyph::Type3(glyph) => glyph.advance_width(),
        };
        // In the glyph's own space, the gap is the same however the page is turned or scaled.
        let gap = self.pen.map_or(Vec2::ZERO, |pen| -(transform.inverse() * pen).to_vec2() / EM);
        let (along, across) = if is_vertical { (-gap.y, gap.x) } else { (gap.x, gap.y) };
        self.text += match across.abs() {
            down if down > PARAGRAPH_GAP => "\n\n",
            down if down > LINE_GAP => "\n",
            // A step back is more than kerning if it passes a whole letter.
            _ if !(-1.0..=WORD_GAP).contains(&along) => " ",
            _ => "",
        };
        let end = if is_vertical { (0.0, -EM) } else { (width.map_or(EM / 2.0, f64::from), 0.0) };
        self.pen = Some(transform * Point::from(end));
        self.glyphs += 1;
        match glyph.as_unicode() {
            Some(BfString::Char(c @ '\u{FB00}'..='\u{FB04}')) => {
                self.text += LIGATURES[c as usize - 0xFB00];
            }
            Some(BfString::Char(c)) => self.text.push(c),
            Some(BfString::String(letters)) => self.text += &letters,
            None => self.unknown += 1,
        }
    }
}

impl Device<'_> for PageText {
    fn draw_glyph_run(&mut self, run: &GlyphRun<'_, '_>, props: DrawProps<'_>, mode: &DrawMode) {
        self.has_ocr |= matches!(mode, DrawMode::Invisible);
        let Some(first) = run.glyphs().first() else { return };
        let start = (props.transform * first.transform() * Point::ZERO, first.char_code());
        if self.last_run.replace(start) != Some(start) && self.text.len() as u64 <= MAX_BYTES {
            let is_vertical = run.writing_mode() == WritingMode::Vertical;
            for glyph in run.glyphs() {
                self.add(glyph, props.transform * glyph.transform(), is_vertical);
            }
        }
    }

    fn draw_image(&mut self, image: Image<'_, '_>, props: ImageDrawProps<'_>) {
        let pixels = f64::from(image.width()) * f64::from(image.height());
        self.pictured += pixels * props.transform.determinant().abs();
    }

    fn draw_path(&mut self, _: &BezPath, _: DrawProps<'_>, _: &DrawMode) {}
    fn push_clip_path(&mut self, _: &ClipPath) {}
    fn pop_clip(&mut self) {}
    fn push_transparency_group(
        &mut self,
        _: f32,
        _: Option<SoftMask<'_>>,
        _: BlendMode,
        _: bool,
        _: bool,
    ) {
    }
    fn pop_transparency_group(&mut self) {}
}
