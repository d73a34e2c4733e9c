//! Makes requests of a table's cells, whatever kind of file they came from.

use std::collections::HashSet;

use jet_core::wire::{self, Envelope, Rejected};
use jet_core::{Error, Phrase, failure, phrase};
use serde_json::Value;

use crate::added_columns::{self, INPUT};
use crate::columns::{Roles, Source, what_the_model_sees};
use crate::guard;
use crate::names::list;
use crate::nested::NestedField;
use crate::request_maker::RequestMaker;
use crate::row::Row;

#[derive(Default)]
pub struct TableColumns {
    /// As in the file, so a name may be empty or repeated.
    pub header: Vec<String>,
    /// They count as columns after the header's.
    nested: Vec<NestedField>,
    roles: Roles,
    /// Whether Jet wrote the table, and so has guarded its cells.
    is_guarded: bool,
    /// Whether each first cell is a row of JSON, as Jet writes those to a table.
    holds_json: bool,
    /// The column by which people know a row.
    id_column: Option<usize>,
}

impl TableColumns {
    /// The `sample` is some of the table's first rows. Only in text can a cell be taken for a formula.
    pub fn new(
        header: &[String],
        sample: &[Vec<String>],
        is_text: bool,
        maker: &mut RequestMaker,
    ) -> Result<Self, Phrase> {
        let names: Vec<_> = header.iter().map(|name| guard::remove(name).trim()).collect();
        let ids = &maker.columns.question_ids;
        let added = added_columns::find(&names, ids);
        let is_guarded = !added.is_empty()
            || ids.iter().any(|id| !added_columns::answers(&names, id).is_empty());
        let mut table = Self { is_guarded: is_guarded && is_text, ..Self::default() };
        table.header =
            table.unguarded(header.iter().map(|name| with_plain_line_ends(name)).collect());
        let mut names: Vec<_> = table.header.iter().map(|name| name.trim()).collect();
        let mut sample: Vec<_> =
            sample.iter().map(|row| values(&table.unguarded(row.clone()), names.len())).collect();
        table.id_column = names.iter().position(|name| is_an_id(name));
        // A user who asks for the column itself gets its text.
        let is_row = |row: Value| row.get(INPUT).is_some() || !maker.columns.shows_first(INPUT);
        table.holds_json = names[0] == INPUT
            && (names.len() == 1 || added.contains(&1))
            && sample.iter().filter_map(|row| json_row(&row[0])).any(is_row);
        if table.holds_json {
            return Ok(table);
        }
        let nested = maker.columns.nested_fields(&names);
        let is_absent = |it: &&NestedField| {
            !sample.is_empty() && sample.iter().all(|row| it.get(row).is_none())
        };
        // Labels may well begin further down.
        if let Some(field) =
            nested.iter().filter(|it| !maker.columns.hides(&it.name)).find(is_absent)
        {
            let [name, column] = [&field.name, names[field.column]].map(|it| list(&[it]));
            return Err(phrase!(
                "there is no {name}: the first rows have no such field in {column}"
            ));
        }
        names.extend(nested.iter().map(|field| field.name.as_str()));
        let emptied: Vec<_> = sample.iter_mut().map(|row| maker.add_nested(&nested, row)).collect();
        let mut roles = maker.columns.assign(&names, Source::Table)?;
        roles.state.retain(|at| emptied.is_empty() || !emptied.iter().all(|it| it.contains(at)));
        if maker.columns.leaves_state_open() && roles.state.len() > 1 {
            roles.state.retain(|&column| !counts_rows(column, names[column], &sample));
        }
        maker.settle(&mut roles, &names, &sample)?;
        if maker.columns.chosen_for_state() == 0 {
            let seen: Vec<_> = roles.state.iter().map(|&column| names[column]).collect();
            maker.notices.notify.note(what_the_model_sees("columns", &seen));
        }
        Ok(Self { roles, nested, ..table })
    }

    pub fn row(
        &self,
        maker: &mut RequestMaker,
        line: u64,
        cells: Vec<String>,
        are_shifted: bool,
        formulas: &[usize],
        fault: Option<Error>,
    ) -> Row {
        let cells = self.unguarded(cells);
        let is_read = |at: &&usize| {
            self.roles.state.contains(at)
                || self.roles.labels.iter().any(|(_, it)| it == *at)
                || self.roles.corrected.iter().any(|(_, it)| it.answer == **at)
        };
        let fault =
            fault.or_else(|| formulas.iter().find(is_read).map(|&at| no_result(&self.header[at])));
        let filled =
            |at: usize| Some(cells.get(at)?.trim().to_owned()).filter(|cell| !cell.is_empty());
        let content = match fault {
            None => self.request(maker, line, values(&cells, cells.len())),
            Some(error) => {
                let id = self.roles.id.filter(|&at| at == 0 || !are_shifted).and_then(filled);
                Err(Rejected { request_id: id.map(Value::from), error })
            }
        };
        Row { id: self.id_column.and_then(filled), ..Row::on_line(line, content, cells) }
    }

    fn request(
        &self,
        maker: &mut RequestMaker,
        line: u64,
        mut values: Vec<Value>,
    ) -> Result<Envelope, Rejected> {
        if self.holds_json {
            let own = match json_row(&values[0]).unwrap_or_else(|| values[0].clone()) {
                Value::Object(fields) => fields.into_iter().collect(),
                other => vec![("state".to_owned(), other)],
            };
            let added = self.header.iter().map(|name| name.trim().to_owned()).zip(values).skip(1);
            return maker.of_fields(line, own.into_iter().chain(added));
        }
        maker.add_nested(&self.nested, &mut values);
        let is_padding = |at: usize| {
            values[at] == "" && self.header.get(at).is_some_and(|it| it.trim().is_empty())
        };
        let shown = self.roles.state.iter().copied().filter(|&at| !is_padding(at));
        maker.of_columns(line, &self.roles, shown, &values, Source::Table)
    }

    fn unguarded(&self, mut cells: Vec<String>) -> Vec<String> {
        for cell in cells.iter_mut().filter(|_| self.is_guarded) {
            cell.drain(..cell.len() - guard::remove(cell).len());
        }
        cells
    }
}

fn no_result(column: &str) -> Error {
    failure!(
        InvalidRequest,
        "its cell in {column:?} is a formula whose result was not saved; open the workbook in a \
         spreadsheet, recalculate it and save it"
    )
}

/// What the model is given does not depend on the file's line ends.
fn with_plain_line_ends(cell: &str) -> String {
    cell.replace("\r\n", "\n").replace('\r', "\n")
}

fn values(cells: &[String], width: usize) -> Vec<Value> {
    let plain = |cell: &String| with_plain_line_ends(cell.trim());
    (0..width).map(|column| cells.get(column).map(plain).unwrap_or_default().into()).collect()
}

/// An object or an array, if the cell is just as Jet writes one.
fn json_row(cell: &Value) -> Option<Value> {
    let cell = cell.as_str().filter(|cell| cell.starts_with(['{', '[']))?;
    let value = wire::parse_state(cell.as_bytes()).ok()?.value;
    (serde_json::to_string(&value).ok()? == cell).then_some(value)
}

fn is_an_id(name: &str) -> bool {
    name.rsplit([' ', '_', '-']).next().is_some_and(|word| word.eq_ignore_ascii_case("id"))
}

/// The row numbers that pandas and R write first. Read and saved again, pandas gives them a name.
fn counts_rows(column: usize, name: &str, sample: &[Vec<Value>]) -> bool {
    let is_unnamed = (column == 0 && name.is_empty())
        || name.starts_with("Unnamed: 0")
        || name == "__index_level_0__";
    let number = |row: &Vec<Value>| row[column].as_str()?.parse::<u64>().ok();
    let numbers: Vec<_> = sample.iter().map(number).collect::<Option<_>>().unwrap_or_default();
    // A shuffled frame keeps its numbers, and frames that were joined each start again.
    let are_distinct = numbers.iter().collect::<HashSet<_>>().len() == numbers.len();
    let count_up = numbers.windows(2).all(|pair| pair[1] == 0 || pair[1] - 1 == pair[0]);
    is_unnamed && !numbers.is_empty() && (are_distinct || count_up)
}
