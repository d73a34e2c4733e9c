//! The files that Jet reads and writes.
//!
//! [`Rows`] reads requests, or states to ask fixed questions about, from any `Read`. It holds one
//! row at a time, and a bad row fails alone. A [`Destination`] writes their answers, and continues an
//! output that an earlier run left.
//!
//! Reading has three steps. `opened` unpacks a file and tells its kind. `records` divides it into
//! records, and knows its format but no question. `rows` makes a request of each record, and knows the
//! questions but no format.

mod added_columns;
mod answer_columns;
mod columns;
mod confinement;
mod decoding;
mod destination;
mod documents;
mod faults;
mod folder;
mod framing;
mod guard;
mod images;
mod input;
mod kind;
mod label_columns;
mod labels;
mod leaks;
mod names;
mod nested;
mod notices;
mod opened;
mod options;
mod output;
mod panics;
mod record;
mod records;
mod request_maker;
mod resume;
mod row;
mod rows;
mod sample;
mod saved;
mod stream;
mod table;
mod table_columns;
mod text;
mod text_rows;
mod typed;
mod unpacking;
mod whole;

pub use confinement::Confinement;
pub use destination::Destination;
pub use folder::{Skipper, files_of};
pub use images::ImageLoader;
pub use input::{Input, first_requests, has_files_as_rows, is_dash, unless_dash};
pub use names::as_text;
pub use notices::{Notice, Notify};
pub use options::{
    Columns, Delimiter, Encoding, Header, InputFormat, LabelColumn, Pattern, Questions, Quotes,
    ReadOptions, Split,
};
pub use output::{
    AtomicFile, ExtraColumns, FileKind, OutputFile, OutputFormat, Outputs, Replacing, Review,
    RowEncoder, WriteOptions,
};
pub use resume::{
    Finished, Record, RowLog, Subject, match_finished, questions_digest, reads_documents,
};
pub use row::Row;
pub use rows::Rows;
pub use sample::Sample;
pub use saved::{Saved, Wording, leave_out_unseen_images};
pub use table::{Heading, Skipped};
pub use whole::{read_questions, read_whole};
