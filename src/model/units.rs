//! Amounts of CPU and memory. Their arithmetic saturates, so no input can wrap around.

use std::{
    fmt,
    iter::Sum,
    ops::{Add, AddAssign, Sub},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use super::quantity::{self, QuantityError};

/// A whole number of one resource's unit.
pub trait Amount: Copy + Default + Ord + Add<Output = Self> + Sub<Output = Self> {
    fn new(units: i64) -> Self;
    fn get(self) -> i64;
}

macro_rules! amount {
    ($(#[$doc:meta])* $name:ident, decimals: $decimals:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl $name {
            pub const ZERO: Self = Self(0);
        }

        impl Amount for $name {
            fn new(units: i64) -> Self {
                Self(units)
            }

            fn get(self) -> i64 {
                self.0
            }
        }

        impl Add for $name {
            type Output = Self;

            fn add(self, other: Self) -> Self {
                Self(self.0.saturating_add(other.0))
            }
        }

        impl AddAssign for $name {
            fn add_assign(&mut self, other: Self) {
                *self = *self + other;
            }
        }

        impl Sub for $name {
            type Output = Self;

            fn sub(self, other: Self) -> Self {
                Self(self.0.saturating_sub(other.0))
            }
        }

        impl Sum for $name {
            fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
                amounts.fold(Self::ZERO, Add::add)
            }
        }

        impl FromStr for $name {
            type Err = QuantityError;

            /// Reads a Kubernetes quantity, rounding up as Kubernetes does.
            fn from_str(text: &str) -> Result<Self, QuantityError> {
                quantity::parse(text, $decimals).map(Self)
            }
        }
    };
}

amount!(
    /// Thousandths of a core. Parsed from a quantity of cores, such as `250m` or `2`.
    Millicores, decimals: 3
);
amount!(Bytes, decimals: 0);

impl Millicores {
    /// Reads a `be-cpu` quantity, whose unit is already the millicore: `57k` is 57 cores.
    pub fn from_be_quantity(text: &str) -> Result<Self, QuantityError> {
        quantity::parse(text, 0).map(Self)
    }

    pub fn cores(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl Bytes {
    pub const fn mebibytes(count: i64) -> Self {
        Self(count.saturating_mul(1 << 20))
    }
}

/// An exact Kubernetes quantity.
impl fmt::Display for Millicores {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}m", self.0)
    }
}

/// Rounded for people to read, such as `1.5Gi`.
impl fmt::Display for Bytes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let units = [("Ti", 40), ("Gi", 30), ("Mi", 20), ("Ki", 10)];
        match units
            .iter()
            .find(|(_, bits)| self.0.unsigned_abs() >> bits > 0)
        {
            Some((suffix, bits)) => write!(f, "{:.1}{suffix}", self.0 as f64 / 2f64.powi(*bits)),
            None => write!(f, "{}", self.0),
        }
    }
}

/// CPU and memory together. Every operation works on each resource by itself.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Resources {
    pub cpu: Millicores,
    pub memory: Bytes,
}

impl Resources {
    pub const ZERO: Self = Self::new(Millicores::ZERO, Bytes::ZERO);
    pub const NAMES: [&str; 2] = ["cpu", "memory"];

    pub const fn new(cpu: Millicores, memory: Bytes) -> Self {
        Self { cpu, memory }
    }

    pub fn max(self, other: Self) -> Self {
        Self::new(self.cpu.max(other.cpu), self.memory.max(other.memory))
    }

    pub fn min(self, other: Self) -> Self {
        Self::new(self.cpu.min(other.cpu), self.memory.min(other.memory))
    }

    /// How far `self` is above `other`; never negative.
    pub fn saturating_sub(self, other: Self) -> Self {
        Self::new(self.cpu - other.cpu, self.memory - other.memory).max(Self::ZERO)
    }

    pub fn any_above(self, other: Self) -> bool {
        self.cpu > other.cpu || self.memory > other.memory
    }
}

impl Add for Resources {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self::new(self.cpu + other.cpu, self.memory + other.memory)
    }
}

impl AddAssign for Resources {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Resources {
    fn sum<I: Iterator<Item = Self>>(amounts: I) -> Self {
        amounts.fold(Self::ZERO, Add::add)
    }
}

/// A number from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Share(f64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a number from 0 to 1")]
pub struct NotAShare;

impl Share {
    /// For constants and computed values; input goes through `parse` or `try_from`.
    pub const fn clamped(value: f64) -> Self {
        Self(value.max(0.0).min(1.0))
    }

    pub const fn get(self) -> f64 {
        self.0
    }

    /// Rounded up, in integers: a tenth of 3000 is 300, which floats would make 301.
    pub fn of<A: Amount>(self, amount: A) -> A {
        const BILLION: u128 = 1_000_000_000;
        let billionths = (self.0 * 1e9).round() as u128;
        let whole = u128::try_from(amount.get()).unwrap_or(0);
        A::new((whole * billionths).div_ceil(BILLION) as i64)
    }
}

impl TryFrom<f64> for Share {
    type Error = NotAShare;

    fn try_from(value: f64) -> Result<Self, NotAShare> {
        (0.0..=1.0)
            .contains(&value)
            .then_some(Self(value))
            .ok_or(NotAShare)
    }
}

impl From<Share> for f64 {
    fn from(share: Share) -> Self {
        share.0
    }
}

impl FromStr for Share {
    type Err = NotAShare;

    fn from_str(text: &str) -> Result<Self, NotAShare> {
        text.parse::<f64>().map_err(|_| NotAShare)?.try_into()
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A chance of an overrun that may be asked for. A certainty of none can't be had.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Serialize, Deserialize)]
#[serde(try_from = "f64", into = "f64")]
pub struct Risk(f64);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected a chance from {} to {}, such as 0.01 for 1%",
    Risk::LEAST,
    Risk::MOST
)]
pub struct NotARisk;

impl Risk {
    const LEAST: f64 = 0.000_001;
    pub const MOST: f64 = 0.5;

    /// For constants and computed values; input goes through `parse` or `try_from`.
    pub const fn clamped(value: f64) -> Self {
        Self(value.max(Self::LEAST).min(Self::MOST))
    }

    pub const fn get(self) -> f64 {
        self.0
    }
}

impl TryFrom<f64> for Risk {
    type Error = NotARisk;

    fn try_from(value: f64) -> Result<Self, NotARisk> {
        Some(Self::clamped(value))
            .filter(|risk| risk.0 == value)
            .ok_or(NotARisk)
    }
}

impl From<Risk> for f64 {
    fn from(risk: Risk) -> Self {
        risk.0
    }
}

impl FromStr for Risk {
    type Err = NotARisk;

    fn from_str(text: &str) -> Result<Self, NotARisk> {
        text.parse::<f64>().map_err(|_| NotARisk)?.try_into()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_of_an_amount_is_exact_and_rounds_up() {
        for (share, whole, part) in [
            (0.1, 3000, 300),
            (0.1, 3001, 301),
            (1.0, i64::MAX, i64::MAX),
        ] {
            assert_eq!(Share::clamped(share).of(Bytes(whole)), Bytes(part));
        }
    }

    #[test]
    fn only_zero_to_one_is_a_share() {
        for text in ["-0.1", "1.01", "NaN", "inf", "ten", ""] {
            assert_eq!(text.parse::<Share>(), Err(NotAShare), "{text}");
        }
    }

    #[test]
    fn bytes_print_in_the_largest_unit_that_fits() {
        for (bytes, text) in [
            (0, "0"),
            (1023, "1023"),
            (1536, "1.5Ki"),
            (3 << 29, "1.5Gi"),
        ] {
            assert_eq!(Bytes(bytes).to_string(), text);
        }
    }
}
