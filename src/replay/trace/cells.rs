//! Reads single cells. What could mean two things is refused.

use std::str::FromStr;

use anyhow::{Context, bail, ensure};
use jiff::{Timestamp, civil};

use crate::model::{
    qos::{Class, QosLevel},
    quantity::{self, QuantityError},
    time::Moment,
    units::{Amount, Bytes, Millicores},
};

/// As seconds this is the year 5138; as milliseconds, 1973.
const LATEST_UNIX_SECONDS: i64 = 100_000_000_000;
const SHOWN_CHARACTERS: usize = 64;

#[derive(Clone, Copy)]
pub struct Numbers {
    pub may_have_decimal_comma: bool,
}

impl Numbers {
    pub fn cores(self, text: &str) -> anyhow::Result<Millicores> {
        self.amount(text)
    }

    pub fn bytes(self, text: &str) -> anyhow::Result<Bytes> {
        let bytes: Bytes = self.amount(text)?;
        ensure!(
            !text.ends_with('m') || !(1..1 << 10).contains(&bytes.0),
            "{text:?} means thousandths of a byte. Write Mi for mebibytes"
        );
        Ok(bytes)
    }

    fn amount<A: Amount + FromStr<Err = QuantityError>>(self, text: &str) -> anyhow::Result<A> {
        let amount = match text.parse() {
            Ok(amount) => amount,
            Err(error) => self.with_point(text)?.parse().map_err(|_| error)?,
        };
        ensure!(amount >= A::default(), "{text:?} is negative");
        Ok(amount)
    }

    fn with_point(self, text: &str) -> anyhow::Result<String> {
        let Some((whole, rest)) = text.split_once(',') else {
            return Ok(text.into());
        };
        let decimals = rest.bytes().take_while(u8::is_ascii_digit).count();
        let may_be_thousands = decimals == 3 && (1..=3).contains(&whole.len()) && whole != "0";
        ensure!(
            self.may_have_decimal_comma && !may_be_thousands,
            "the comma in {:?} could mark decimals or thousands. Use a point, or no comma",
            shown(text)
        );
        Ok(format!("{whole}.{rest}"))
    }
}

pub fn above_zero<A: Amount>(amount: A) -> anyhow::Result<A> {
    ensure!(amount > A::default(), "a node's size must be above 0");
    Ok(amount)
}

/// Unix seconds or milliseconds, or RFC 3339.
pub fn time(text: &str) -> anyhow::Result<Moment> {
    if text
        .bytes()
        .all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b','))
        && let Ok(millis) = quantity::parse(&text.replacen(',', ".", 1), 3)
    {
        let millis = [millis, millis / 1000]
            .into_iter()
            .find(|millis| *millis < LATEST_UNIX_SECONDS * 1000);
        return millis
            .map(Moment::from_unix_millis)
            .with_context(|| format!("{text:?} is too large for Unix seconds or milliseconds"));
    }
    match text.parse::<Timestamp>() {
        Ok(timestamp) => Ok(timestamp.into()),
        Err(_) if text.parse::<civil::DateTime>().is_ok() => {
            bail!(
                "{:?} has no time zone. Add Z for UTC, or an offset such as +02:00",
                shown(text)
            )
        }
        Err(_) => bail!(
            "{:?} is neither Unix seconds nor an RFC 3339 time such as 2025-01-31T12:00:00Z",
            shown(text)
        ),
    }
}

/// Refuses an earliest time that is neither recent nor counted from a trace's own start, but looks
/// like a date in another notation.
pub fn check_start(start: Moment) -> anyhow::Result<()> {
    let notation = match start.unix_millis() / 1000 {
        25_569..73_051 => "a spreadsheet's count of days",
        19_000_101..21_001_232 | 100_000_000..900_000_000 | 4_102_444_800.. => {
            "a date's digits without separators"
        }
        _ => return Ok(()),
    };
    bail!(
        "the earliest time is read as {start}, and looks like {notation}. Write Unix seconds, or RFC 3339 such as 2025-01-31T12:00:00Z"
    )
}

pub fn class(text: &str) -> anyhow::Result<Class> {
    Ok(text.parse::<QosLevel>()?.into())
}

fn shown(text: &str) -> String {
    text.chars().take(SHOWN_CHARACTERS).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn times_are_read_in_every_spelling_that_has_one_meaning() {
        for text in [
            "1700000000",
            "1700000000.000",
            "1700000000,0",
            "1700000000000",
            "2023-11-14T22:13:20Z",
            "2023-11-15 00:13:20+02:00",
        ] {
            assert_eq!(
                time(text).unwrap(),
                Moment::from_unix_seconds(1_700_000_000),
                "{text}"
            );
        }
        for text in [
            "1.7E+09",
            "01/02/2024",
            "2023-11-14 22:13:20",
            "1700000000000000",
            ".",
        ] {
            assert!(time(text).is_err(), "{text}");
        }
    }

    #[test]
    fn a_comma_marks_decimals_only_where_it_cannot_mark_thousands() {
        let numbers = Numbers {
            may_have_decimal_comma: true,
        };
        for (text, millicores) in [
            ("0,5", Some(500)),
            ("0,125", Some(125)),
            ("1,25", Some(1250)),
            ("1,250", None),
            ("1,250m", None),
            ("1.250,5", None),
        ] {
            assert_eq!(
                numbers.cores(text).ok(),
                millicores.map(Millicores),
                "{text}"
            );
        }
    }
}
