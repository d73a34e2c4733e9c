//! The rows of a Parquet file, a few at a time. A list or a struct is a cell of JSON.

use std::fs::File;
use std::io;
use std::iter;
use std::sync::Arc;

use base64::Engine as _;
use base64::prelude::BASE64_STANDARD;
use chrono::{DateTime, SecondsFormat};
use parquet::basic::{ConvertedType, LogicalType, TimeUnit, Type as PhysicalType};
use parquet::file::reader::{FileReader, SerializedFileReader};
use parquet::record::Field;
use parquet::record::reader::RowIter;
use parquet::schema::types::Type;
use serde_json::Value;

use super::cell::{ColumnType, number_text, timestamp_text};
use super::{Schema, TypedTable};
use crate::faults::{damaged, refuse};
use crate::names::{as_text, list};
use crate::panics::contain;
use crate::table::TableRow;
use crate::unpacking::check_ratio;

const WHAT: &str = "Parquet file";
/// A cell may be a whole image.
const ROWS_AT_A_TIME: usize = 64;

pub fn read(file: File) -> io::Result<TypedTable> {
    let reader =
        contain(WHAT, || SerializedFileReader::new(file.try_clone()?).map_err(damaged(WHAT)))?;
    for chunk in reader.metadata().row_groups().iter().flat_map(|group| group.columns()) {
        check_ratio(chunk.compressed_size() as u64, chunk.uncompressed_size().max(0) as u64)?;
    }
    let about = reader.metadata().file_metadata();
    let (columns, last_row) =
        (about.schema().get_fields().to_vec(), about.num_rows().max(0) as u64 + 1);
    if let Some(column) = about
        .schema_descr()
        .columns()
        .iter()
        .find(|it| it.converted_type() == ConvertedType::INTERVAL)
    {
        refuse!(
            "Jet cannot read the intervals in its column ",
            list(&[column.name()]),
            "; save them as text"
        );
    }
    let names = TableRow::numbered(1, columns.iter().map(|it| it.name().to_owned()).collect());
    let is_text =
        |it: &Type| it.is_primitive() && it.get_physical_type() == PhysicalType::BYTE_ARRAY;
    let types = columns.iter().map(|it| is_text(it).then_some(ColumnType::Text)).collect();

    let mut records = RowIter::from_file_into(Box::new(reader)).with_batch_size(ROWS_AT_A_TIME);
    let rows = (2..).map_while(move |number| {
        let row = contain(WHAT, || {
            let Some(record) = records.next().transpose().map_err(damaged(WHAT))? else {
                return Ok(None);
            };
            let cell = |((_, field), column): ((_, _), &Arc<Type>)| cell_text(field, column);
            let cells = record.get_column_iter().zip(&columns).map(cell).collect();
            Ok(Some(TableRow::numbered(number, cells)))
        });
        row.transpose()
    });
    let schema = Schema { types, parquet: Some(Arc::new(file)) };
    Ok(TypedTable { rows: Box::new(iter::once(Ok(names)).chain(rows)), last_row, schema })
}

fn cell_text(field: &Field, column: &Type) -> String {
    let logical = column.get_basic_info().logical_type_ref();
    let time = |nanoseconds: i128| {
        let (seconds, rest) =
            (nanoseconds.div_euclid(1_000_000_000), nanoseconds.rem_euclid(1_000_000_000));
        DateTime::from_timestamp(seconds.try_into().ok()?, rest as u32)
    };
    let timestamp = |nanoseconds| match logical {
        Some(LogicalType::Timestamp(it)) if it.is_adjusted_to_u_t_c => {
            Some(time(nanoseconds)?.to_rfc3339_opts(SecondsFormat::AutoSi, true))
        }
        _ => Some(timestamp_text(time(nanoseconds)?.naive_utc())),
    };
    let clock = |nanoseconds| Some(time(nanoseconds)?.time().to_string());
    let nanoseconds = |count: i64, unit: &TimeUnit| match unit {
        TimeUnit::MILLIS => i128::from(count) * 1_000_000,
        TimeUnit::MICROS => i128::from(count) * 1_000,
        TimeUnit::NANOS => i128::from(count),
    };
    let text = match (field, logical) {
        (Field::Null, _) => Some(String::new()),
        (Field::Str(text), _) => Some(text.clone()),
        (Field::Double(number), _) => Some(number_text(*number)),
        // Its own shortest digits, which widening would lengthen.
        (Field::Float(_) | Field::Float16(_), _) => field.to_string().parse().ok().map(number_text),
        (Field::Decimal(_), _) => Some(field.to_string().trim_end_matches('.').to_owned()),
        (Field::Date(days), _) => timestamp(i128::from(*days) * 86_400_000_000_000),
        (Field::TimestampMillis(count), _) => timestamp(nanoseconds(*count, &TimeUnit::MILLIS)),
        (Field::TimestampMicros(count), _) => timestamp(nanoseconds(*count, &TimeUnit::MICROS)),
        (Field::Long(count), Some(LogicalType::Timestamp(it))) => {
            timestamp(nanoseconds(*count, &it.unit))
        }
        (Field::TimeMillis(count) | Field::Int(count), Some(LogicalType::Time(it))) => {
            clock(nanoseconds((*count).into(), &it.unit))
        }
        (Field::TimeMicros(count) | Field::Long(count), Some(LogicalType::Time(it))) => {
            clock(nanoseconds(*count, &it.unit))
        }
        (Field::Bytes(bytes), Some(LogicalType::Uuid)) => {
            uuid::Uuid::from_slice(bytes.data()).ok().map(|it| it.to_string())
        }
        // Older writers do not mark text. As a data URL, an image can be named as one.
        (Field::Bytes(bytes), _) => Some(match bytes.as_utf8() {
            Ok(text) => text.to_owned(),
            Err(_) => format!("data:;base64,{}", BASE64_STANDARD.encode(bytes)),
        }),
        (Field::Group(_) | Field::ListInternal(_) | Field::MapInternal(_), _) => {
            Some(json(field, column).to_string())
        }
        _ => None,
    };
    text.unwrap_or_else(|| field.to_string())
}

fn json(field: &Field, column: &Type) -> Value {
    match field {
        Field::Null => Value::Null,
        Field::Group(fields) => {
            let named = |(index, (name, field)): (_, (&String, _))| {
                (name.clone(), json(field, child(column, index)))
            };
            fields.get_column_iter().enumerate().map(named).collect()
        }
        // The type of a list's items is two levels down, and so are those of a map's.
        Field::ListInternal(items) => {
            items.elements().iter().map(|item| json(item, child(child(column, 0), 0))).collect()
        }
        Field::MapInternal(map) => {
            let [keys, values] = [0, 1].map(|index| child(child(column, 0), index));
            map.entries()
                .iter()
                .map(|(key, it)| (as_text(&json(key, keys)), json(it, values)))
                .collect()
        }
        Field::Str(_) | Field::Bytes(_) => cell_text(field, column).into(),
        _ => {
            let text = cell_text(field, column);
            let otherwise = || if text.is_empty() { Value::Null } else { text.as_str().into() };
            text.parse().unwrap_or_else(|_| otherwise())
        }
    }
}

/// Old files leave levels out.
fn child(column: &Type, index: usize) -> &Type {
    column.is_group().then(|| column.get_fields().get(index)).flatten().map_or(column, |it| it)
}
