//! A workbook or a Parquet file can only be written whole. So its rows go to a journal as they come, which
//! is a CSV table that can be resumed like any other, and the file is made of that at the end.

use std::fs::{self, File};
use std::io::{self, BufWriter, IsTerminal, Read, Seek, Write};
use std::path::{Path, PathBuf};

use itertools::Itertools;
use jet_core::hash::sha256_hex_of_reader;
use jet_core::wire::Mode;
use jet_core::{Setting, phrase};

use super::draft::{draft, resolved};
use super::table::{self, Column};
use super::{
    FileKind, OutputFile, OutputFormat, Outputs, RowEncoder, holds_something, parquet, workbook,
};
use crate::columns::{Source, unique_keys};
use crate::faults::{During, refuse};
use crate::guard;
use crate::input::is_dash;
use crate::kind::Kind;
use crate::names::JOURNAL_EXTENSION;
use crate::opened::Opened;
use crate::options::ReadOptions;
use crate::resume::Pending;
use crate::typed::cell::ColumnType;
use crate::typed::{self, Schema, TypedTable};

pub struct Journal {
    path: PathBuf,
    rows: File,
    /// The output, if it is a device, a pipe or a standard stream.
    stream: Option<OutputFile>,
    pub pending: Pending,
    /// The rows of an output that is continued, as the journal had them.
    restored: Option<File>,
    schema: Schema,
}

impl Journal {
    pub fn path(output: &Path) -> PathBuf {
        resolved(output).with_added_extension(JOURNAL_EXTENSION)
    }

    /// With the file that takes the rows in place of the `output`.
    pub fn claim(
        output: OutputFile,
        kind: FileKind,
        schema: Schema,
        outputs: &mut Outputs,
    ) -> io::Result<(Self, OutputFile)> {
        let path = output.path.clone();
        if is_dash(&path) && io::stdout().is_terminal() {
            refuse!(
                "a workbook or Parquet is not for a terminal; give ",
                Setting::Output.set_to("FILE")
            );
        }
        let stream = Some(output).filter(|it| it.regular_file().is_none());
        let (rows, file) = if stream.is_some() {
            let rows = tempfile::tempfile()?;
            (rows.try_clone()?, OutputFile::of_stream(&path, Some(rows)))
        } else {
            let file = outputs
                .claim(&Self::path(&path), kind)
                .during(|| Setting::Output.cannot_use(&path))?;
            let Some(rows) = file.regular_file() else { refuse!("its journal is no regular file") };
            (rows.try_clone()?, file)
        };
        let pending = Pending { replaces: hash_of(&path)?, continues: false };
        Ok((Self { path, rows, stream, pending, restored: None, schema }, file))
    }

    /// The rows that an earlier run finished. They are in the journal if that run was `pending`, and
    /// otherwise in the output, where a person may have corrected them.
    pub fn finished_rows(
        &mut self,
        pending: Option<&Pending>,
        encoder: &RowEncoder,
    ) -> io::Result<&File> {
        self.pending.continues = pending.is_none_or(|then| then.continues);
        // If the journal has been deleted, an output that it continued still has its rows.
        if let Some(then) = pending
            && (holds_something(&Self::path(&self.path)) || !then.continues)
        {
            if self.pending.replaces.is_some() && self.pending.replaces != then.replaces {
                refuse!(
                    "it has been changed since the unfinished run began; rename it",
                    if then.continues {
                        ", or delete its .jet-rows file to continue it as it is"
                    } else {
                        ""
                    }
                );
            }
            return Ok(&self.rows);
        }
        let mut restored = tempfile::tempfile()?;
        if holds_something(&self.path) {
            restore(&self.path, encoder, BufWriter::new(&restored))?;
        }
        restored.rewind()?;
        Ok(self.restored.insert(restored))
    }

    /// Whether its finished rows came from the output.
    pub fn is_restored(&self) -> bool {
        self.restored.is_some()
    }

    /// Gives the journal's `file` the first `bytes` of the finished rows.
    pub fn start(&self, file: &mut OutputFile, bytes: u64) -> io::Result<()> {
        if let Some(mut restored) = self.restored.as_ref() {
            file.start_after(0)?;
            restored.rewind()?;
            io::copy(&mut restored.take(bytes), &mut &self.rows)?;
            self.rows.sync_all()?;
        }
        file.start_after(bytes)
    }

    /// Writes the output. One that gains no row is left as it is, with whatever a person has done to it.
    pub fn write_output(&mut self, encoder: &RowEncoder, has_new_rows: bool) -> io::Result<()> {
        if self.stream.is_some() {
            let (mut whole, mut chunk) = (tempfile::tempfile()?, vec![0; 1 << 16]);
            self.convert(&mut whole, encoder)?;
            whole.rewind()?;
            while let length @ 1.. = whole.read(&mut chunk)? {
                self.stream.iter_mut().try_for_each(|stream| stream.append(&chunk[..length]))?;
            }
        } else if has_new_rows || !self.is_restored() || !holds_something(&self.path) {
            let write = || {
                let mut draft = draft(&self.path, ".", ".new", "")?;
                self.convert(draft.as_file_mut(), encoder)?;
                draft.as_file().sync_all()?;
                if hash_of(&self.path)?.is_some_and(|now| Some(now) != self.pending.replaces) {
                    refuse!("it was changed during the run; rename it");
                }
                draft.persist(resolved(&self.path)).map(drop).map_err(io::Error::from)
            };
            let (name, journal) = (self.path.display(), Self::path(&self.path));
            write().during(|| {
                phrase!(
                    format!("the answers are kept as CSV in {}, and ", journal.display()),
                    Setting::Resume,
                    " tries again, but {name} cannot be written"
                )
            })?;
        }
        Ok(())
    }

    /// The same while the input may still be being read, so that its columns cannot be copied.
    pub fn write_early(&mut self, encoder: &RowEncoder) -> io::Result<()> {
        self.schema.parquet = None;
        self.write_output(encoder, true).map(|()| self.remove())
    }

    /// Once the output is written, and its sidecar says so.
    pub fn remove(&self) {
        if self.stream.is_none() {
            let _ = fs::remove_file(Self::path(&self.path));
        }
    }

    fn convert(&self, file: &mut File, encoder: &RowEncoder) -> io::Result<()> {
        let columns = self.columns(encoder)?;
        match encoder.format {
            OutputFormat::Xlsx => {
                let check = encoder.extra.review.map(|_| columns.len() - 2);
                workbook::write(file, &columns, check, self.read()?)
            }
            _ => Ok(parquet::write(file, &columns, self.schema.parquet.as_deref(), self.read()?)?),
        }
    }

    /// Those of the input take the type that all their cells have.
    fn columns(&self, encoder: &RowEncoder) -> io::Result<Vec<Column>> {
        let mut columns = encoder.columns.clone();
        let mut found = vec![None; columns.len()];
        for row in self.read()? {
            for ((column, found), text) in columns.iter_mut().zip(&mut found).zip(row?) {
                *found = ColumnType::with(*found, ColumnType::Mixed.read(&text));
                column.width = column.width.max(text.chars().count());
            }
        }
        for (at, (column, name)) in columns.iter_mut().zip(names(encoder)).enumerate() {
            let (own, found) =
                (column.kind.or(self.schema.types.get(at).copied().flatten()), found[at]);
            column.name = name;
            column.kind = match (own, found) {
                (Some(ColumnType::Mixed), _) if encoder.format == OutputFormat::Xlsx => own,
                (None | Some(ColumnType::Mixed), Some(ColumnType::Mixed)) => Some(ColumnType::Text),
                (None | Some(ColumnType::Mixed), _) => found,
                // A person has typed something else in place of an answer.
                (Some(own), Some(found))
                    if own.with_type(found) != own && encoder.format == OutputFormat::Parquet =>
                {
                    Some(ColumnType::Text)
                }
                _ => own,
            };
        }
        Ok(columns)
    }

    fn read(&self) -> io::Result<impl Iterator<Item = io::Result<Vec<String>>>> {
        (&self.rows).rewind()?;
        let unguarded = |row: csv::StringRecord| {
            row.iter().map(|cell| guard::remove(cell).to_owned()).collect()
        };
        Ok(csv::Reader::from_reader(&self.rows).into_records().map(move |row| Ok(unguarded(row?))))
    }
}

fn hash_of(output: &Path) -> io::Result<Option<String>> {
    holds_something(output).then(|| sha256_hex_of_reader(File::open(output)?)).transpose()
}

/// Parquet's must all differ.
fn names(encoder: &RowEncoder) -> Vec<String> {
    let names: Vec<_> = encoder.columns.iter().map(|column| column.name.as_str()).collect();
    match encoder.format {
        OutputFormat::Parquet => unique_keys(&names, Source::Table),
        _ => names.into_iter().map(String::from).collect(),
    }
}

/// Makes the journal of an output again.
fn restore(output: &Path, encoder: &RowEncoder, mut journal: impl Write) -> io::Result<()> {
    let file = Opened::new(Some(output), &ReadOptions::requests(Mode::Text))?;
    let table = match file.kind {
        Kind::Workbook(format) => typed::workbook::sheets(&file.into_file()?, format, None)?
            .into_iter()
            .map(|(_, it)| it)
            .exactly_one()
            .ok(),
        Kind::Parquet => Some(typed::parquet::read(file.into_file()?)?),
        _ => None,
    };
    let Some(TypedTable { mut rows, .. }) = table else {
        refuse!(
            "it is no longer the one table that Jet wrote; move any other sheets to another file"
        );
    };
    let wanted = names(encoder);
    if rows.next().transpose()?.is_none_or(|header| header.cells != wanted) {
        refuse!("its header is not the one that this run writes; restore the file");
    }
    journal.write_all(&encoder.header())?;
    for row in rows {
        let row = row?;
        // Those of a Parquet input that were skipped have neither an answer nor an error.
        if row.cells[encoder.input_width..].iter().any(|cell| !cell.is_empty())
            || (encoder.format == OutputFormat::Xlsx && !row.is_filler())
        {
            journal.write_all(&table::encode(&row.cells, b','))?;
        }
    }
    journal.flush()
}
