//! Answers as Parquet. The columns of an input that is Parquet too are copied, whatever their types.

use std::fs::File;
use std::io;
use std::iter::Peekable;
use std::sync::Arc;

use jet_core::wire::Mode;
use parquet::basic::{Compression, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::column::reader::{ColumnReader, ColumnReaderImpl};
use parquet::data_type::{BoolType, ByteArrayType, DataType, DoubleType, Int32Type, Int64Type};
use parquet::errors::ParquetError;
use parquet::file::metadata::KeyValue;
use parquet::file::properties::WriterProperties;
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::file::writer::{SerializedColumnWriter, SerializedFileWriter};
use parquet::schema::types::Type;
use serde_json::{Map, json};

use super::table::Column;
use crate::options::{Header, ReadOptions};
use crate::table::Table;
use crate::typed::cell::{Cell, ColumnType};
use crate::typed::parquet::read;

/// A row group is held in memory, so it ends at either.
const GROUP_ROWS: usize = 16_384;
const GROUP_BYTES: usize = 32 << 20;

type Row = Vec<String>;
type Result<T> = std::result::Result<T, ParquetError>;

pub fn write(
    file: &mut File,
    columns: &[Column],
    input: Option<&File>,
    rows: impl Iterator<Item = io::Result<Row>>,
) -> Result<()> {
    let reader = input.map(|it| SerializedFileReader::new(it.try_clone()?)).transpose()?;
    let about = reader.as_ref().map(|it| it.metadata().file_metadata());
    let mut fields = about.map_or(Vec::new(), |it| it.schema().get_fields().to_vec());
    let copied = fields.len();
    for column in &columns[copied..] {
        fields.push(Arc::new(field(column)?));
    }
    // It has a data frame's index and time zones. Arrow's own entry would lack the new columns.
    let of_pandas = about.and_then(|about| {
        let entry = about.key_value_metadata()?.iter().find(|it| it.key == "pandas")?;
        let mut frame: Map<_, _> = serde_json::from_str(entry.value.as_ref()?).ok()?;
        // The names may have been numbers, which the new ones are not.
        frame.insert("column_indexes".into(), json!([]));
        Some(vec![KeyValue::new(entry.key.clone(), json!(frame).to_string())])
    });
    let properties = WriterProperties::builder()
        .set_compression(Compression::SNAPPY)
        .set_key_value_metadata(of_pandas);
    let schema = Type::group_type_builder("schema").with_fields(fields).build()?;
    let mut writer =
        SerializedFileWriter::new(file, Arc::new(schema), Arc::new(properties.build()))?;

    let mut write_groups =
        |sources: &mut [ColumnReader], rows: &mut dyn Iterator<Item = io::Result<Row>>| {
            while let rows = next_group(rows)?
                && !rows.is_empty()
            {
                let (mut group, mut sources, mut at) =
                    (writer.next_row_group()?, sources.iter_mut(), copied);
                while let Some(mut target) = group.next_column()? {
                    if let Some(source) = sources.next() {
                        copy(source, &mut target, rows.len())?;
                    } else {
                        fill(
                            &mut target,
                            &columns[at],
                            rows.iter().map(|row| row.get(at).map_or("", String::as_str)),
                        )?;
                        at += 1;
                    }
                    target.close()?;
                }
                group.close()?;
            }
            Result::Ok(())
        };
    if let Some((reader, input)) = reader.as_ref().zip(input) {
        let mut rows = with_skipped_rows(rows.peekable(), input)?;
        for index in 0..reader.num_row_groups() {
            let group = reader.get_row_group(index)?;
            let sources = (0..group.num_columns()).map(|at| group.get_column_reader(at));
            let count = group.metadata().num_rows() as usize;
            write_groups(
                &mut sources.collect::<Result<Vec<_>>>()?,
                &mut rows.by_ref().take(count),
            )?;
        }
    } else {
        write_groups(&mut [], &mut rows.fuse())?;
    }
    writer.close().map(drop)
}

fn next_group(rows: &mut dyn Iterator<Item = io::Result<Row>>) -> io::Result<Vec<Row>> {
    let (mut group, mut bytes) = (Vec::new(), 0);
    while group.len() < GROUP_ROWS
        && bytes < GROUP_BYTES
        && let Some(row) = rows.next().transpose()?
    {
        bytes += row.iter().map(|cell| size_of::<String>() + cell.len()).sum::<usize>();
        group.push(row);
    }
    Ok(group)
}

/// The input's empty rows were not judged. They stay, with no answers, so that it lines up with the output.
fn with_skipped_rows(
    mut judged: Peekable<impl Iterator<Item = io::Result<Row>>>,
    input: &File,
) -> io::Result<impl Iterator<Item = io::Result<Row>>> {
    let options = ReadOptions { header: Header::OnLine(1), ..ReadOptions::requests(Mode::Text) };
    let (mut table, mut rows) = Table::of_cells(read(input.try_clone()?)?.rows, &options)?;
    let mut next_judged = 1;
    Ok((2..).map_while(move |number| {
        if number > next_judged {
            match table.next(|| rows.next().transpose()) {
                Ok(record) => next_judged = record.map_or(u64::MAX, |it| it.line),
                Err(cause) => return Some(Err(cause)),
            }
        }
        let is_past_a_limit = next_judged < u64::MAX && judged.peek().is_none();
        if number == next_judged || is_past_a_limit { judged.next() } else { Some(Ok(Row::new())) }
    }))
}

fn field(Column { name, kind, .. }: &Column) -> Result<Type> {
    let (physical, logical) = match kind {
        Some(ColumnType::Boolean) => (Physical::BOOLEAN, None),
        Some(ColumnType::Integer) => (Physical::INT64, None),
        Some(ColumnType::Number) => (Physical::DOUBLE, None),
        Some(ColumnType::Date) => (Physical::INT32, Some(LogicalType::Date)),
        Some(ColumnType::Timestamp) => {
            (Physical::INT64, Some(LogicalType::timestamp(false, TimeUnit::MICROS)))
        }
        _ => (Physical::BYTE_ARRAY, Some(LogicalType::String)),
    };
    let field = Type::primitive_type_builder(name, physical).with_logical_type(logical);
    field.with_repetition(Repetition::OPTIONAL).build()
}

/// An empty cell is null.
fn fill<'a>(
    target: &mut SerializedColumnWriter,
    column: &Column,
    cells: impl Iterator<Item = &'a str> + Clone,
) -> Result<()> {
    fn put<T: DataType>(
        target: &mut SerializedColumnWriter,
        values: impl Iterator<Item = Option<T::T>>,
    ) -> Result<()> {
        let values: Vec<_> = values.collect();
        let levels: Vec<_> = values.iter().map(|value| i16::from(value.is_some())).collect();
        let present: Vec<_> = values.into_iter().flatten().collect();
        target.typed::<T>().write_batch(&present, Some(&levels), None).map(drop)
    }
    let times = cells.clone().map(|text| match Cell::parse(text) {
        Cell::Timestamp(timestamp) => Some(timestamp.and_utc()),
        _ => None,
    });
    match column.kind {
        Some(ColumnType::Boolean) => put::<BoolType>(target, cells.map(|it| it.parse().ok())),
        Some(ColumnType::Integer) => put::<Int64Type>(target, cells.map(|it| it.parse().ok())),
        Some(ColumnType::Number) => put::<DoubleType>(target, cells.map(|it| it.parse().ok())),
        Some(ColumnType::Date) => {
            put::<Int32Type>(target, times.map(|it| Some((it?.timestamp() / 86_400) as i32)))
        }
        Some(ColumnType::Timestamp) => {
            put::<Int64Type>(target, times.map(|it| Some(it?.timestamp_micros())))
        }
        _ => put::<ByteArrayType>(target, cells.map(|it| (!it.is_empty()).then(|| it.into()))),
    }
}

fn copy(source: &mut ColumnReader, target: &mut SerializedColumnWriter, rows: usize) -> Result<()> {
    fn typed<T: DataType>(
        source: &mut ColumnReaderImpl<T>,
        target: &mut SerializedColumnWriter,
        rows: usize,
    ) -> Result<()> {
        let (mut values, mut definitions, mut repetitions) = (Vec::new(), Vec::new(), Vec::new());
        source.read_records(rows, Some(&mut definitions), Some(&mut repetitions), &mut values)?;
        let [definitions, repetitions] =
            [&definitions, &repetitions].map(|it| (!it.is_empty()).then_some(&it[..]));
        target.typed::<T>().write_batch(&values, definitions, repetitions).map(drop)
    }
    match source {
        ColumnReader::BoolColumnReader(source) => typed(source, target, rows),
        ColumnReader::Int32ColumnReader(source) => typed(source, target, rows),
        ColumnReader::Int64ColumnReader(source) => typed(source, target, rows),
        ColumnReader::Int96ColumnReader(source) => typed(source, target, rows),
        ColumnReader::FloatColumnReader(source) => typed(source, target, rows),
        ColumnReader::DoubleColumnReader(source) => typed(source, target, rows),
        ColumnReader::ByteArrayColumnReader(source) => typed(source, target, rows),
        ColumnReader::FixedLenByteArrayColumnReader(source) => typed(source, target, rows),
    }
}
