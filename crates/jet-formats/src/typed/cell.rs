//! Numbers and dates as the text that the model sees, and the way back.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, Timelike};

/// A spreadsheet keeps so many digits.
const DIGITS: usize = 15;

/// Without the noise of binary fractions, so that 0.1 + 0.2 is 0.3. NaN is how a data frame has a gap.
pub fn number_text(number: f64) -> String {
    let is_exact = number.fract() == 0.0 && number.abs() <= 2f64.powi(53);
    let rounded = format!("{number:.*e}", DIGITS - 1).parse().unwrap_or(number);
    match if is_exact { number + 0.0 } else { rounded } {
        _ if number.is_nan() => String::new(),
        number if is_exact || (1e-9..1e15).contains(&number.abs()) => number.to_string(),
        number => format!("{number:e}"),
    }
}

/// As ISO 8601 has it. A workbook or a data frame stores a plain date as its midnight.
pub fn timestamp_text(timestamp: NaiveDateTime) -> String {
    match timestamp.time() {
        NaiveTime::MIN => timestamp.date().to_string(),
        _ => format!("{timestamp:?}"),
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cell<'a> {
    Empty,
    Boolean(bool),
    Number(f64),
    Timestamp(NaiveDateTime),
    Text(&'a str),
}

impl<'a> Cell<'a> {
    /// It has a type only if reading that gives the same text again, so `007` and `1.10` stay text.
    pub fn parse(text: &'a str) -> Self {
        if text.is_empty() {
            return Self::Empty;
        }
        let number = || {
            let number = text.parse().ok().filter(|it: &f64| it.abs() < 1e15)?;
            (number_text(number) == text).then_some(Self::Number(number))
        };
        let timestamp = || {
            let date = || Some(text.parse::<NaiveDate>().ok()?.into());
            let timestamp: NaiveDateTime = text.parse().ok().or_else(date)?;
            // Excel counts milliseconds, and is a day out in 1900.
            let fits = timestamp.nanosecond().is_multiple_of(1_000_000)
                && (1901..=9999).contains(&timestamp.year());
            (fits && timestamp_text(timestamp) == text).then_some(Self::Timestamp(timestamp))
        };
        text.parse()
            .ok()
            .map(Self::Boolean)
            .or_else(number)
            .or_else(timestamp)
            .unwrap_or(Self::Text(text))
    }
}

/// What all the filled cells of a column are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Boolean,
    Integer,
    Number,
    Date,
    Timestamp,
    Text,
    /// Each cell has its own, as in a workbook.
    Mixed,
}

impl ColumnType {
    /// That of a column once it has this cell too. It has none while all its cells are empty.
    pub fn with(so_far: Option<Self>, cell: Cell) -> Option<Self> {
        use ColumnType::{Date, Integer, Number, Timestamp};
        let own = match cell {
            Cell::Empty => return so_far,
            Cell::Boolean(_) => Self::Boolean,
            Cell::Number(number) if number.fract() == 0.0 => Integer,
            Cell::Number(_) => Number,
            Cell::Timestamp(timestamp) if timestamp.time() == NaiveTime::MIN => Date,
            Cell::Timestamp(_) => Timestamp,
            Cell::Text(_) => Self::Text,
        };
        Some(so_far.unwrap_or(own).with_type(own))
    }

    pub fn with_type(self, other: Self) -> Self {
        use ColumnType::{Date, Integer, Mixed, Number, Timestamp};
        match (self, other) {
            _ if self == other => self,
            (Integer | Number, Integer | Number) => Number,
            (Date | Timestamp, Date | Timestamp) => Timestamp,
            _ => Mixed,
        }
    }

    pub fn read(self, text: &str) -> Cell<'_> {
        if self == Self::Text && !text.is_empty() { Cell::Text(text) } else { Cell::parse(text) }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn numbers_lose_their_noise_and_nothing_else() {
        let numbers =
            [0.1 + 0.2, 1.1 * 3.0, 4.35 * 100.0, -0.0, 1234567890123456.0, 1e300, 2.5e-12];
        let texts = ["0.3", "3.3", "435", "0", "1234567890123456", "1e300", "2.5e-12"];
        assert_eq!(numbers.map(number_text), texts);
    }

    #[test]
    fn text_that_a_type_would_change_stays_text() {
        for text in
            ["007", "1.10", "+44", "1e5", "NaN", "inf", "4111111111111111", "TRUE", "1850-01-01"]
        {
            assert_eq!(Cell::parse(text), Cell::Text(text));
        }
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(7), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_decimal_of_fifteen_digits_comes_back_as_it_was_typed(text in "-?[1-9][0-9]{0,6}\\.[0-9]{0,7}[1-9]") {
            prop_assert_eq!(Cell::parse(&text), Cell::Number(text.parse().unwrap()));
        }

        #[test]
        fn a_timestamp_comes_back_from_its_text(milliseconds in 0..4_000_000_000_000_i64, is_date: bool) {
            let milliseconds = milliseconds - i64::from(is_date) * (milliseconds % 86_400_000);
            let timestamp = chrono::DateTime::from_timestamp_millis(milliseconds).unwrap().naive_utc();
            let text = timestamp_text(timestamp);
            prop_assert_eq!(Cell::parse(&text), Cell::Timestamp(timestamp));
        }
    }
}
