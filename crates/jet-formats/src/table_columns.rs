//! Makes requests of a table's cells, whatever kind of file they came from.

use std::collections::HashSet;

use jet_core::wire::{self, Envelope, Rejected};
use jet_core::{Error, Phrase};
use serde_json::Value;

use crate::added_columns::{self, INPUT};
use crate::columns::{Roles, Source, what_the_model_sees};
use crate::guard;
use crate::request_maker::RequestMaker;
use crate::row::Row;

#[derive(Default)]
pub struct TableColumns {
    /// As in the file, so a name may be empty or repeated.
    pub header: Vec<String>,
    roles: Roles,
    /// Whether Jet wrote the table, and so has guarded its cells.
    is_guarded: bool,
    /// Whether each first cell is a row of JSON, as Jet writes those to a table.
    holds_json: bool,
    /// The column by which people know a row.
    id_column: Option<usize>,
}

impl TableColumns {
    /// The `sample` is some of the table's first rows.
    pub fn new(
        header: &[String],
        sample: &[Vec<String>],
        maker: &mut RequestMaker,
    ) -> Result<Self, Phrase> {
        let names: Vec<_> = header.iter().map(|name| guard::remove(name).trim()).collect();
        let ids = &maker.columns.question_ids;
        let added = added_columns::find(&names, ids);
        let is_guarded = !added.is_empty()
            || ids.iter().any(|id| !added_columns::answers(&names, id).is_empty());
        let mut table = Self { is_guarded, ..Self::default() };
        table.header =
            table.unguarded(header.iter().map(|name| with_plain_line_ends(name)).collect());
        let names: Vec<_> = table.header.iter().map(|name| name.trim()).collect();
        let sample: Vec<_> =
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
        let mut roles = maker.columns.assign(&names, Source::Table)?;
        if maker.columns.leaves_state_open() && roles.state.len() > 1 {
            roles.state.retain(|&column| !counts_rows(column, names[column], &sample));
        }
        maker.settle(&mut roles, &names, &sample)?;
        if maker.columns.chosen_for_state() == 0 {
            let seen: Vec<_> = roles.state.iter().map(|&column| names[column]).collect();
            maker.notices.notify.note(what_the_model_sees("columns", &seen));
        }
        Ok(Self { roles, ..table })
    }

    pub fn row(
        &self,
        maker: &mut RequestMaker,
        line: u64,
        cells: Vec<String>,
        are_shifted: bool,
        fault: Option<Error>,
    ) -> Row {
        let cells = self.unguarded(cells);
        let filled = |at: usize| Some(cells[at].trim().to_owned()).filter(|cell| !cell.is_empty());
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
        values: Vec<Value>,
    ) -> Result<Envelope, Rejected> {
        if self.holds_json {
            let own = match json_row(&values[0]).unwrap_or_else(|| values[0].clone()) {
                Value::Object(fields) => fields.into_iter().collect(),
                other => vec![("state".to_owned(), other)],
            };
            let added = self.header.iter().map(|name| name.trim().to_owned()).zip(values).skip(1);
            return maker.of_fields(line, own.into_iter().chain(added));
        }
        let is_padding = |at: usize| self.header[at].trim().is_empty() && values[at] == "";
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
    let is_unnamed = (column == 0 && name.is_empty()) || name.starts_with("Unnamed: 0");
    let number = |row: &Vec<Value>| row[column].as_str()?.parse::<u64>().ok();
    let numbers: Vec<_> = sample.iter().map(number).collect::<Option<_>>().unwrap_or_default();
    // A shuffled frame keeps its numbers, and frames that were joined each start again.
    let are_distinct = numbers.iter().collect::<HashSet<_>>().len() == numbers.len();
    let count_up = numbers.windows(2).all(|pair| pair[1] == 0 || pair[1] - 1 == pair[0]);
    is_unnamed && !numbers.is_empty() && (are_distinct || count_up)
}
