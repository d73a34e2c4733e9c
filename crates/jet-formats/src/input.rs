//! An input file, a folder or standard input, opened as rows.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use jet_core::hash::sha256_hex_of_reader;
use jet_core::profile::StateColumns;
use jet_core::wire::Mode;
use same_file::Handle;

use crate::added_columns;
use crate::faults::During;
use crate::folder::{Files, Skipper};
use crate::kind::Kind;
use crate::opened::Opened;
use crate::options::{InputFormat, ReadOptions};
use crate::records::Records;
use crate::request_maker::Hidden;
use crate::row::Row;
use crate::rows::Rows;
use crate::stream::Stream;
use crate::table::{Heading, Skipped};
use crate::typed::Schema;
use crate::unpacking::Reader;

/// An opened input. As an iterator it gives its rows, and its errors name it.
pub struct Input {
    source: Source,
    pub options: ReadOptions,
    /// What messages call it.
    pub name: String,
    /// Its length, unless it is a stream.
    length: Option<u64>,
    /// How many of its bytes stand for one that is consumed, or for one row of a workbook or Parquet.
    scale: f64,
    /// Its path, if that names a regular file. `<(command)` and /dev/stdin may not.
    file: Option<PathBuf>,
    rows_taken: u64,
    /// A row that has been read to see whether there is one.
    peeked: Option<Row>,
    /// The rest of a sample once that is drawn, and how many rows it was drawn from.
    drawn: Option<(std::vec::IntoIter<Row>, u64)>,
}

enum Source {
    Rows(Box<Rows<Reader>>),
    Files(Box<Files>),
}

impl Input {
    /// With no path, it is standard input.
    pub fn open(path: Option<&Path>, mut options: ReadOptions) -> io::Result<Self> {
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        let cannot_read = || format!("cannot read {name}");
        let (source, length, scale) = match path.filter(|path| has_files_as_rows(path, &options)) {
            Some(path) => {
                (Source::Files(Files::open(path, &options).during(cannot_read)?.into()), None, 1.0)
            }
            None => open_rows(path, &mut options).during(cannot_read)?,
        };
        let file = path.filter(|_| length.is_some()).map(Path::to_owned);
        Ok(Self {
            source,
            options,
            name,
            length,
            scale,
            file,
            rows_taken: 0,
            peeked: None,
            drawn: None,
        })
    }

    /// The names of the rows' cells. A file's path is its id, and must not come back as its text.
    pub fn header(&self) -> Vec<String> {
        match &self.source {
            Source::Rows(rows) => rows.header().to_vec(),
            Source::Files(files) => files.header(),
        }
    }

    /// The header as it was written, if the input is a table that is read verbatim.
    pub fn heading(&self) -> Option<&Heading> {
        self.rows()?.heading()
    }

    /// None for a stream.
    pub fn length(&self) -> Option<u64> {
        self.files().map(Files::length).or(self.length)
    }

    /// How much of its length the rows so far took up. Those of a sample stand for equal parts.
    pub fn bytes_consumed(&self) -> u64 {
        if let Some((rest, _)) = &self.drawn {
            let share =
                self.rows_taken as f64 / (self.rows_taken + rest.len() as u64).max(1) as f64;
            return (share * self.length().unwrap_or(0) as f64) as u64;
        }
        match &self.source {
            Source::Rows(rows) => (rows.records.consumed() as f64 * self.scale) as u64,
            Source::Files(files) => files.bytes_consumed(),
        }
    }

    pub fn skipped_lines(&self) -> Skipped {
        self.rows().map(Rows::skipped).unwrap_or_default()
    }

    /// None unless its rows are files.
    pub fn skipped_files(&self) -> Option<u64> {
        self.files().map(|files| files.skipped)
    }

    /// How many of the skipped files are documents, archives or images that could not be read.
    pub fn unread_files(&self) -> u64 {
        self.files().map_or(0, |files| files.unread)
    }

    /// What the model has seen of the rows so far, unless they are whole requests or files.
    pub fn state_columns(&self) -> Option<StateColumns> {
        self.rows()?.maker.state_columns()
    }

    pub(crate) fn hidden_labels(&self) -> Hidden {
        self.rows().map(|rows| rows.maker.hidden).unwrap_or_default()
    }

    /// All the rows. A column that repeats their labels is hidden from the model, unless the user or a
    /// profile has named it.
    pub fn read_labelled(&mut self) -> io::Result<Vec<Row>> {
        let mut rows = self.collect::<io::Result<Vec<_>>>()?;
        if let Source::Rows(source) = &mut self.source {
            source.maker.hide_label_copies(&mut rows);
        }
        Ok(rows)
    }

    /// Whether it has given no row, and will give none. On a stream this waits for the first.
    pub fn is_empty(&mut self) -> io::Result<bool> {
        if self.files().is_some() && (self.options.split.is_none() || self.options.sample.is_some())
        {
            return Ok(self.rows_taken == 0 && self.texts_and_images() == (0, 0));
        }
        Ok(self.rows_taken == 0 && !self.has_more()?)
    }

    /// Whether it has another row, whatever the limit.
    pub fn has_more(&mut self) -> io::Result<bool> {
        self.peeked = self.read_row().transpose()?;
        self.rows_taken -= u64::from(self.peeked.is_some());
        Ok(self.peeked.is_some())
    }

    pub(crate) fn is_file(&self, path: &Path) -> bool {
        self.file.as_ref().is_some_and(|own| same_file::is_same_file(own, path).unwrap_or(false))
    }

    /// How many of a folder's files are in no subfolder that names an answer.
    pub fn unlabelled_files(&self) -> usize {
        self.files().map_or(0, Files::unlabelled)
    }

    /// How many files of each kind are still to come, or all that a sample is drawn from.
    pub fn texts_and_images(&self) -> (usize, usize) {
        self.files().map_or((0, 0), Files::texts_and_images)
    }

    /// For a model that cannot see them, a folder's images are binary files like any other.
    pub fn leave_out_images(&mut self) {
        if let Source::Files(files) = &mut self.source {
            files.leave_out_images();
        }
    }

    pub fn is_folder(&self) -> bool {
        self.files().is_some_and(|files| files.root.is_dir())
    }

    /// None unless its rows are files.
    pub fn skipper(&self) -> Option<Skipper> {
        self.files().map(|files| files.skipper.clone())
    }

    pub(crate) fn schema(&self) -> Schema {
        let mut schema =
            self.rows().and_then(|rows| rows.records.schema()).cloned().unwrap_or_default();
        // Parquet's columns are copied from their start, and would not line up with a sample.
        schema.parquet.take_if(|_| self.options.sample.is_some());
        schema
    }

    /// Whether the limit is what has ended its rows.
    pub fn is_at_limit(&self) -> bool {
        self.options.limit.is_some_and(|limit| self.rows_taken >= limit)
    }

    /// Whether it is a table with Jet's answers to its questions, which are not taken as labels.
    pub fn has_unused_answers(&self) -> bool {
        let header = self.header();
        let names: Vec<_> = header.iter().map(|name| name.trim()).collect();
        let mut ids = self.options.questions.iter().flat_map(|questions| questions.keys());
        !self.options.columns.corrected
            && ids.any(|id| !added_columns::answers(&names, id).is_empty())
    }

    /// Where its images' relative paths start.
    pub fn folder(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    pub(crate) fn has_mark(&self) -> bool {
        self.rows().and_then(|rows| rows.records.text()).is_some_and(|text| text.source.has_mark)
    }

    /// A hash of all that it holds, unless it could not be read again.
    pub(crate) fn digest(&self) -> io::Result<Option<String>> {
        let of_file = self.file.as_ref().map(|path| sha256_hex_of_reader(File::open(path)?));
        Ok(of_file.transpose()?.or_else(|| self.files().map(Files::digest)))
    }

    /// The next row, whatever the limit.
    pub(crate) fn read_row(&mut self) -> Option<io::Result<Row>> {
        let row = self.peeked.take().map(Ok).or_else(|| self.next_of_source())?;
        self.rows_taken += 1;
        Some(row.during(|| self.cannot_read()))
    }

    fn next_of_source(&mut self) -> Option<io::Result<Row>> {
        let mut rows = std::iter::from_fn(|| match &mut self.source {
            Source::Rows(rows) => rows.next(),
            Source::Files(files) => files.next().map(Ok),
        });
        let Some(sample) = self.options.sample else { return rows.next() };
        if self.drawn.is_none() {
            match sample.draw(rows) {
                Ok((rows, count)) => self.drawn = Some((rows.into_iter(), count)),
                Err(cause) => return Some(Err(cause)),
            }
        }
        self.drawn.as_mut()?.0.next().map(Ok)
    }

    /// How many rows its sample was drawn from, once it has been.
    pub fn rows_sampled_from(&self) -> Option<u64> {
        self.drawn.as_ref().map(|(_, count)| *count)
    }

    pub(crate) fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name)
    }

    fn rows(&self) -> Option<&Rows<Reader>> {
        if let Source::Rows(rows) = &self.source { Some(rows) } else { None }
    }

    fn files(&self) -> Option<&Files> {
        if let Source::Files(files) = &self.source { Some(files) } else { None }
    }
}

impl Iterator for Input {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        if self.is_at_limit() { None } else { self.read_row() }
    }
}

/// Whether it is a folder, or a file that is one row, as an image or a document is.
pub fn has_files_as_rows(path: &Path, options: &ReadOptions) -> bool {
    let is_one_row = |file: Opened| match file.kind {
        _ if options.whole_files => true,
        Kind::Document(_) => options.split.is_none() && !options.is_format_given,
        kind => kind == Kind::Image,
    };
    // To look into a pipe would take its first bytes.
    let may_be_one = options.questions.is_some() && path.is_file();
    path.is_dir() || (may_be_one && Opened::new(Some(path), options).is_ok_and(is_one_row))
}

/// The text of a file's first few rows, when it is read as requests. None if it cannot be.
pub fn first_requests(path: &Path) -> Option<String> {
    let options = ReadOptions { is_verbatim: true, ..ReadOptions::requests(Mode::Multimodal) };
    // To look into a pipe would take its first bytes.
    let input = path.is_file().then(|| Input::open(Some(path), options).ok())??;
    Some(input.take(10).flatten().flat_map(|row| row.cells).collect())
}

/// With its length, unless it is a stream, and its scale. The `options` get the format that it has.
fn open_rows(
    path: Option<&Path>,
    options: &mut ReadOptions,
) -> io::Result<(Source, Option<u64>, f64)> {
    let metadata = match path {
        Some(path) => Some(path.metadata()?),
        None => Handle::stdin().and_then(|it| it.as_file().metadata()).ok(),
    };
    let mut length = metadata.filter(|it| it.is_file()).map(|it| it.len());
    options.is_stream = length.is_none();
    options.may_be_table &= path.is_none() || options.is_stream;
    let mut extent = length;
    let records = if options.is_stream && options.questions.is_none() {
        // Requests can only be text, so the model loads while their writer prepares the first.
        let (path, own) = (path.map(Path::to_owned), options.clone());
        let stream = Stream::new(move || Opened::new(path.as_deref(), &own)?.into_text_reader())?;
        options.may_be_table = false;
        Records::of_text(Box::new(stream) as Reader, options)?
    } else {
        let file = Opened::new(path, options)?;
        if let Some(compression) = file.compression {
            length = length.filter(|_| path.is_some());
            extent = path
                .zip(length)
                .map(|(path, it)| compression.unpacked_length(path, it))
                .transpose()?;
        }
        let is_json =
            file.start().trim_ascii_start().starts_with(b"{") || file.start().starts_with(b"[");
        options.may_be_table &= !(is_json && options.format == InputFormat::Jsonl);
        let (records, own_extent) = Records::of_file(file, options)?;
        extent = own_extent.or(extent);
        records
    };
    let scale =
        length.zip(extent).map_or(1.0, |(length, extent)| length as f64 / extent.max(1) as f64);
    Ok((Source::Rows(Rows::of_records(records, options)?.into()), length, scale))
}

/// `-` stands for standard input or output.
pub fn is_dash(path: &Path) -> bool {
    path == Path::new("-")
}

pub fn unless_dash(path: &Path) -> Option<&Path> {
    (!is_dash(path)).then_some(path)
}
