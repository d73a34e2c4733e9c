//! An input file or standard input, opened as rows.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use crate::added_columns;
use crate::faults::{During, unusable};
use crate::options::ReadOptions;
use crate::row::Row;
use crate::rows::Rows;
use crate::stream::Stream;

/// An opened input. As an iterator it gives its rows, and its errors name it.
pub struct Input {
    pub rows: Rows<Box<dyn Read + Send>>,
    pub options: ReadOptions,
    /// What messages call it.
    pub name: String,
    /// Its length, if it is a regular file and not a stream.
    pub length: Option<u64>,
    /// Its path, if that names a regular file. `<(command)` and /dev/stdin may not.
    pub(crate) file: Option<PathBuf>,
}

impl Input {
    /// With no path, it is standard input.
    pub fn open(path: Option<&Path>, options: ReadOptions) -> io::Result<Self> {
        let name = path.map_or("standard input".into(), |path| path.display().to_string());
        let cannot_read = || format!("cannot read {name}");
        let (source, length) = open_source(path).during(cannot_read)?;
        let options = ReadOptions { is_stream: length.is_none(), ..options };
        let rows = Rows::open(source, options.clone()).during(cannot_read)?;
        let file = path.filter(|_| length.is_some()).map(Path::to_owned);
        let mut input = Self { rows, options, name, length, file };
        if length.is_some() {
            input.check_start()?;
        }
        Ok(input)
    }

    /// Refuses an input that is not text. On a stream this waits for the first bytes.
    pub fn check_start(&mut self) -> io::Result<()> {
        self.rows.check_start().during(|| self.cannot_read())
    }

    /// Whether it is a table with Jet's answers to its questions, which are not taken as labels.
    pub fn has_unused_answers(&self) -> bool {
        let names: Vec<_> = self.rows.header().iter().map(|name| name.trim()).collect();
        let mut ids = self.options.questions.iter().flat_map(|questions| questions.keys());
        !self.options.columns.corrected
            && ids.any(|id| !added_columns::answers(&names, id).is_empty())
    }

    /// Where its images' relative paths start.
    pub fn folder(&self) -> &Path {
        self.file.as_deref().and_then(Path::parent).unwrap_or(Path::new(""))
    }

    pub(crate) fn cannot_read(&self) -> String {
        format!("cannot read {}", self.name)
    }
}

impl Iterator for Input {
    type Item = io::Result<Row>;

    fn next(&mut self) -> Option<Self::Item> {
        Some(self.rows.next()?.during(|| self.cannot_read()))
    }
}

fn open_source(path: Option<&Path>) -> io::Result<(Box<dyn Read + Send>, Option<u64>)> {
    let (source, metadata): (Box<dyn Read + Send>, _) = match path {
        Some(path) if path.is_dir() => return Err(unusable("it is a folder")),
        Some(path) => {
            let file = File::open(path)?;
            let metadata = file.metadata();
            (Box::new(file), metadata)
        }
        None => {
            let handle = same_file::Handle::stdin();
            (Box::new(io::stdin()), handle.and_then(|handle| handle.as_file().metadata()))
        }
    };
    Ok(match metadata {
        Ok(metadata) if metadata.is_file() => (source, Some(metadata.len())),
        _ => (Box::new(Stream::new(source)?), None),
    })
}

/// `-` stands for standard input or output.
pub fn unless_dash(path: &Path) -> Option<&Path> {
    (path != Path::new("-")).then_some(path)
}
