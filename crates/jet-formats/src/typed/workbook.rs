//! The rows of an Excel or OpenDocument workbook.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Seek};

use calamine::{
    Data, Error, Ods, OdsError, Reader, SheetType, SheetVisible, Sheets, Xls, XlsError, XlsOptions,
    Xlsb, Xlsx,
};
use chrono::TimeDelta;
use jet_core::{Setting, phrase};
use zip::ZipArchive;

use super::cell::{Cell, ColumnType, number_text, timestamp_text};
use super::repeats::expanded_size;
use super::{Schema, TypedTable};
use crate::faults::{damaged, refuse, unusable};
use crate::kind::Workbook;
use crate::names::{list, position};
use crate::panics::contain;
use crate::table::{MAX_COLUMNS, TableRow};
use crate::unpacking::{MAX_BYTES, check_size, checked_archive};

const WHAT: &str = "workbook";

/// The sheet that is named or numbered so, or else the only one that has rows.
pub fn read(file: &File, format: Workbook, wanted: Option<&str>) -> io::Result<TypedTable> {
    let mut sheets = sheets(file, format, wanted)?;
    // A hidden sheet mostly holds the lists of drop-down cells.
    if sheets.iter().any(|(about, _)| about.visible == SheetVisible::Visible) {
        sheets.retain(|(about, _)| about.visible == SheetVisible::Visible);
    }
    if sheets.len() > 1 {
        let names: Vec<_> = sheets.iter().map(|(about, _)| about.name.as_str()).collect();
        refuse!("it has rows in the sheets ", list(&names), "; choose one with ", Setting::Sheet);
    }
    sheets
        .pop()
        .map(|(_, table)| table)
        .ok_or_else(|| unusable("it has no rows, not even a header"))
}

/// All the sheets that have rows, or just the one that is `wanted`.
pub fn sheets(
    file: &File,
    format: Workbook,
    wanted: Option<&str>,
) -> io::Result<Vec<(calamine::Sheet, TypedTable)>> {
    contain(WHAT, || {
        let archive = (format != Workbook::Xls).then(|| checked_archive(file, WHAT)).transpose()?;
        let mut is_uncalculated = false;
        if let Some(mut archive) = archive {
            is_uncalculated = asks_for_calculation(&mut archive);
            if let Ok(content) = archive.by_name("content.xml") {
                check_size(expanded_size(BufReader::new(content)).map_err(damaged(WHAT))?)?;
            }
        }
        let mut book = open(file, format).map_err(|cause| match cause {
            Error::Xls(XlsError::Password) | Error::Ods(OdsError::Password) => {
                unusable("it is an encrypted workbook; save a copy without the password")
            }
            cause => damaged(WHAT)(cause),
        })?;
        let all = book.sheets_metadata().to_vec();
        let names: Vec<_> = all.iter().map(|sheet| sheet.name.as_str()).collect();
        let wanted = wanted.map(|wanted| find(&names, wanted)).transpose()?;
        let (mut sheets, mut bytes) = (Vec::new(), 0);
        for (index, about) in all.iter().enumerate() {
            if about.typ == SheetType::WorkSheet && wanted.is_none_or(|it| it == index) {
                let mut sheet = Sheet { bytes, ..Sheet::default() };
                sheet.fill(&mut book, &about.name, is_uncalculated)?;
                bytes = sheet.bytes;
                sheets.extend(sheet.into_table().map(|table| (about.clone(), table)));
            }
        }
        Ok(sheets)
    })
}

fn open(mut file: &File, format: Workbook) -> Result<Sheets<BufReader<&File>>, Error> {
    file.rewind()?;
    let (reader, mut options) = (BufReader::new(file), XlsOptions::default());
    options.max_cells = MAX_BYTES as usize / size_of::<Data>();
    Ok(match format {
        Workbook::Xlsx => Sheets::Xlsx(Xlsx::new(reader)?),
        Workbook::Xlsb => Sheets::Xlsb(Xlsb::new(reader)?),
        Workbook::Xls => Sheets::Xls(Xls::new_with_options(reader, options)?),
        Workbook::Ods => Sheets::Ods(Ods::new(reader)?),
    })
}

/// A program that cannot calculate saves 0 for each formula, and asks the spreadsheet to do it.
fn asks_for_calculation(archive: &mut ZipArchive<&File>) -> bool {
    let settings =
        archive.by_name("xl/workbook.xml").ok().and_then(|it| io::read_to_string(it).ok());
    settings.is_some_and(|it| it.contains("fullCalcOnLoad=\"1\""))
}

fn find(names: &[&str], wanted: &str) -> io::Result<usize> {
    let by_number = || wanted.parse::<usize>().ok()?.checked_sub(1).filter(|&it| it < names.len());
    let lack = || unusable(phrase!(Setting::Sheet, ": there is no {wanted:?} among ", list(names)));
    position(names, wanted).or_else(by_number).ok_or_else(lack)
}

/// Only its filled cells, since one stray cell can make a sheet vast.
#[derive(Default)]
struct Sheet {
    /// Each cell's column, its text, and whether that is a formula in place of its result.
    rows: BTreeMap<u32, Vec<(u16, bool, Box<str>)>>,
    /// By column: the last row with a text that looks like a number or a date.
    numeric_texts: Vec<Option<u32>>,
    bytes: u64,
}

impl Sheet {
    fn fill(
        &mut self,
        book: &mut Sheets<BufReader<&File>>,
        name: &str,
        is_uncalculated: bool,
    ) -> io::Result<()> {
        let Sheets::Xlsx(book) = book else {
            let range = book.worksheet_range(name).map_err(damaged(WHAT))?;
            let (top, left) = range.start().unwrap_or_default();
            return range.used_cells().try_for_each(|(row, column, value)| {
                self.add((top + row as u32, left + column as u32), value, false)
            });
        };
        let mut cells = book.worksheet_cells_reader(name).map_err(damaged(WHAT))?;
        while let Some(cell) = cells.next_cell_with_formula().map_err(damaged(WHAT))? {
            let value = Data::from(cell.value);
            let lacks_result = value == Data::Empty || (is_uncalculated && value == 0.0);
            match cell.formula.filter(|_| lacks_result) {
                Some(formula) => self.add(cell.pos, &Data::String(format!("={formula}")), true)?,
                None => self.add(cell.pos, &value, false)?,
            }
        }
        Ok(())
    }

    fn add(&mut self, (row, column): (u32, u32), value: &Data, is_formula: bool) -> io::Result<()> {
        let (text, at) = (text(value), column as usize);
        if text.is_empty() {
            return Ok(());
        }
        if at >= MAX_COLUMNS {
            refuse!("it has more than {MAX_COLUMNS} columns");
        }
        // Many cells may share one long text.
        self.bytes += text.len() as u64;
        check_size(self.bytes)?;
        self.numeric_texts.resize(self.numeric_texts.len().max(at + 1), None);
        if matches!(value, Data::String(_)) && Cell::parse(&text) != Cell::Text(&text) {
            self.numeric_texts[at] = Some(row);
        }
        self.rows.entry(row).or_default().push((column as u16, is_formula, text.into()));
        Ok(())
    }

    /// None if it has no rows.
    fn into_table(self) -> Option<TypedTable> {
        let (first, last) = (*self.rows.first_key_value()?.0, *self.rows.last_key_value()?.0);
        // A header such as "2026" says nothing of the cells below it.
        let column_type = |numeric_text: &Option<u32>| {
            Some(if *numeric_text > Some(first) { ColumnType::Text } else { ColumnType::Mixed })
        };
        let types: Vec<_> = self.numeric_texts.iter().map(column_type).collect();
        let width = types.len();
        let rows = self.rows.into_iter().map(move |(index, filled)| {
            let mut row = TableRow::numbered(u64::from(index) + 1, vec![String::new(); width]);
            for (column, is_formula, text) in filled {
                row.cells[usize::from(column)] = text.into();
                row.formulas.extend(is_formula.then_some(usize::from(column)));
            }
            Ok(row)
        });
        let schema = Schema { types, parquet: None };
        Some(TypedTable { rows: Box::new(rows), last_row: u64::from(last) + 1, schema })
    }
}

fn text(value: &Data) -> String {
    let formatted = match value {
        Data::Float(number) => Some(number_text(*number)),
        Data::DateTime(time) if time.is_duration() || (0.0..1.0).contains(&time.as_f64()) => {
            time.as_duration().map(clock_text)
        }
        Data::DateTime(timestamp) => timestamp.as_datetime().map(timestamp_text),
        Data::DateTimeIso(text) => text.parse().ok().map(timestamp_text),
        // OpenDocument has a time of day as `PT09H30M00S`.
        Data::DurationIso(text) => text.strip_prefix("PT").and_then(|clock| {
            let parts: Vec<_> = clock.split_terminator(['H', 'M', 'S']).collect();
            (parts.len() == 3).then(|| parts.join(":"))
        }),
        _ => None,
    };
    formatted.unwrap_or_else(|| value.to_string())
}

fn clock_text(duration: TimeDelta) -> String {
    let (sign, seconds) =
        (if duration < TimeDelta::zero() { "-" } else { "" }, duration.num_seconds().abs());
    format!("{sign}{:02}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60)
}
