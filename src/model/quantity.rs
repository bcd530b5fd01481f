//! Kubernetes quantities, read exactly: no floats, and every spelling that the API accepts.

/// Far longer than any quantity that the API server prints.
const MAX_LENGTH: usize = 64;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum QuantityError {
    #[error("{0:?} is not a Kubernetes quantity, such as 250m, 2 or 512Mi")]
    Malformed(String),
    #[error("the quantity {0:?} is too large")]
    TooLarge(String),
}

/// The quantity times 10^`decimals`, rounded away from zero.
pub fn parse(text: &str, decimals: i32) -> Result<i64, QuantityError> {
    if let Some(amount) = parse_usual(text, decimals) {
        return Ok(amount);
    }
    let shown = || text.chars().take(MAX_LENGTH).collect();
    let parts = Parts::split(text).ok_or_else(|| QuantityError::Malformed(shown()))?;
    parts
        .scaled(decimals)
        .ok_or_else(|| QuantityError::TooLarge(shown()))
}

/// A shortcut for the spellings of nearly every row of a trace. `None` leaves it to [`Parts`].
fn parse_usual(text: &str, decimals: i32) -> Option<i64> {
    let (digits, suffix) = split_digits(text);
    let factor = match (suffix, decimals) {
        ("", 0) | ("m", 3) => 1,
        ("", 3) => 1000,
        ("Mi", 0) => 1 << 20,
        _ => return None,
    };
    // Eighteen digits always fit.
    if !(1..=18).contains(&digits.len()) {
        return None;
    }
    let whole = (digits.iter()).fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'));
    whole.checked_mul(factor)
}

/// `whole.fraction × 10^power_of_ten × 2^power_of_two`
struct Parts<'a> {
    negative: bool,
    whole: &'a [u8],
    fraction: &'a [u8],
    power_of_ten: i32,
    power_of_two: u32,
}

impl<'a> Parts<'a> {
    fn split(text: &'a str) -> Option<Self> {
        let unsigned = text.strip_prefix(['-', '+']).unwrap_or(text);
        let (whole, rest) = split_digits(unsigned);
        let (fraction, suffix) = rest.strip_prefix('.').map_or((&[][..], rest), split_digits);
        if text.len() > MAX_LENGTH || (whole.is_empty() && fraction.is_empty()) {
            return None;
        }
        let (power_of_ten, power_of_two) = match suffix {
            "" => (0, 0),
            "n" => (-9, 0),
            "u" => (-6, 0),
            "m" => (-3, 0),
            "k" => (3, 0),
            "M" => (6, 0),
            "G" => (9, 0),
            "T" => (12, 0),
            "P" => (15, 0),
            "E" => (18, 0),
            "Ki" => (0, 10),
            "Mi" => (0, 20),
            "Gi" => (0, 30),
            "Ti" => (0, 40),
            "Pi" => (0, 50),
            "Ei" => (0, 60),
            _ => (
                suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into(),
                0,
            ),
        };
        let negative = text.starts_with('-');
        Some(Self {
            negative,
            whole,
            fraction,
            power_of_ten,
            power_of_two,
        })
    }

    fn scaled(&self, decimals: i32) -> Option<i64> {
        let digits = self
            .whole
            .iter()
            .chain(self.fraction)
            .map(|digit| digit - b'0');
        let count = self.whole.len() + self.fraction.len();
        // Where the decimal point falls among the digits once the power of ten is applied.
        let point = self.whole.len() as i32 + self.power_of_ten + decimals;
        let before_point = (point.max(0) as usize).min(count);

        let mut integer = digits
            .clone()
            .take(before_point)
            .try_fold(0u64, |sum, digit| {
                sum.checked_mul(10)?.checked_add(digit.into())
            })?;
        if integer != 0 {
            integer =
                integer.checked_mul(10u64.checked_pow(point as u32 - before_point as u32)?)?;
        }

        // Long multiplication of the digits after the point, last first, by the power of two.
        let factor = 1u64 << self.power_of_two;
        let leading_zeros = std::iter::repeat_n(0, (-point).clamp(0, 20) as usize);
        let (mut carry, mut inexact) = (0, false);
        for digit in digits.rev().take(count - before_point).chain(leading_zeros) {
            let product = u64::from(digit) * factor + carry;
            inexact |= !product.is_multiple_of(10);
            carry = product / 10;
        }

        let magnitude = integer
            .checked_mul(factor)?
            .checked_add(carry + u64::from(inexact))?;
        let magnitude = i64::try_from(magnitude).ok()?;
        Some(if self.negative { -magnitude } else { magnitude })
    }
}

fn split_digits(text: &str) -> (&[u8], &str) {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    (digits.as_bytes(), rest)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::model::testing::seeded;

    #[test]
    fn reads_what_kubernetes_reads() {
        for (text, decimals, expected) in [
            ("57k", 0, 57_000),
            ("0.1Gi", 0, 107_374_183),
            ("107374182400m", 0, 107_374_183),
            ("1E", 0, 1_000_000_000_000_000_000),
            ("1E3", 0, 1000),
            ("129e6", 0, 129_000_000),
            ("7Ei", 0, 7 << 60),
            (".5", 3, 500),
            ("5.", 3, 5000),
            ("+2", 3, 2000),
            ("-1500u", 3, -2),
            ("1n", 3, 1),
            ("1e-999", 3, 1),
            ("0e999", 3, 0),
            ("1.0000000000000000000000000000000000000001", 0, 2),
        ] {
            assert_eq!(parse(text, decimals), Ok(expected), "{text}");
        }
    }

    #[test]
    fn refuses_the_rest() {
        for text in [
            "", ".", "m", "-", "1K", "1 Gi", " 1", "1e", "1e1.5", "1Mib", "1.2.3", "--1", "٣",
        ] {
            assert_eq!(parse(text, 0), Err(QuantityError::Malformed(text.into())));
        }
        for text in ["8Ei", "10E", "1e19", "9223372036854775808"] {
            assert_eq!(parse(text, 0), Err(QuantityError::TooLarge(text.into())));
        }
    }

    /// Each suffix, with its value as a fraction.
    fn suffixes() -> Vec<(String, u128, u128)> {
        let decimal = |suffix: String, power: i32| {
            let scale = 10u128.pow(power.unsigned_abs());
            if power < 0 {
                (suffix, 1, scale)
            } else {
                (suffix, scale, 1)
            }
        };
        let named = ["n", "u", "m", "", "k", "M", "G", "T", "P", "E"]
            .into_iter()
            .zip(-3..);
        let binary = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"].into_iter().zip(1..);
        let exponents = (-9..=9)
            .flat_map(|power| [(format!("e{power}"), power), (format!("E{power:+}"), power)]);
        named
            .map(|(suffix, step)| decimal(suffix.into(), 3 * step))
            .chain(binary.map(|(suffix, step)| (suffix.into(), 1024u128.pow(step), 1)))
            .chain(exponents.map(|(suffix, power)| decimal(suffix, power)))
            .collect()
    }

    proptest! {
        #![proptest_config(seeded(2000))]

        #[test]
        fn every_spelling_equals_its_exact_value(
            sign in prop::sample::select(vec!["", "+", "-"]),
            whole in 0..100_000u128,
            millionths in prop::option::of(0..1_000_000u128),
            (suffix, numerator, denominator) in prop::sample::select(suffixes()),
            decimals in prop::sample::select(vec![0u32, 3]),
        ) {
            let fraction = millionths.map(|digits| format!(".{digits:06}")).unwrap_or_default();
            let value = (whole * 1_000_000 + millionths.unwrap_or(0)) * numerator * 10u128.pow(decimals);
            let magnitude = i64::try_from(value.div_ceil(denominator * 1_000_000)).ok();
            let expected = magnitude.map(|amount| if sign == "-" { -amount } else { amount });
            let text = format!("{sign}{whole}{fraction}{suffix}");
            prop_assert_eq!(parse(&text, decimals as i32).ok(), expected, "{}", text);
        }

        #[test]
        fn more_decimals_never_contradict_fewer(text in "[-+.0-9eEinumkKMG]{0,12}") {
            if let Ok(milli) = parse(&text, 3) {
                let units = milli.signum() * milli.unsigned_abs().div_ceil(1000) as i64;
                prop_assert_eq!(parse(&text, 0), Ok(units));
            }
        }
    }

    #[test]
    fn fuzzed_quantities_keep_their_sign() {
        for sample in ["-12.345Gi", "+987.6e-7", "100000000000000000m"] {
            support::fuzz::fuzz(sample, 3000, |input| {
                let parsed = parse(&String::from_utf8_lossy(input), 0);
                parsed
                    .inspect(|amount| {
                        assert!(*amount == 0 || (*amount < 0) == input.starts_with(b"-"))
                    })
                    .is_ok()
            });
        }
    }
}
