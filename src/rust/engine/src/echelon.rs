//! Linear independence of sparse rows, by Gaussian elimination modulo a prime.
//!
//! Every `f64` is a dyadic rational and so has a residue. The arithmetic is exact, and needs no
//! tolerance. An independent row is misjudged only if the prime divides a minor.

use std::collections::{BTreeMap, HashMap};

const PRIME_BITS: u32 = 61;
const PRIME: u64 = (1 << PRIME_BITS) - 1;

/// Nonzero residues by column.
type Row = BTreeMap<usize, u64>;

fn multiply(left: u64, right: u64) -> u64 {
    (u128::from(left) * u128::from(right) % u128::from(PRIME)) as u64
}

/// The multiplicative inverse, by Fermat's little theorem.
fn invert(value: u64) -> u64 {
    (0..PRIME_BITS).rev().fold(1, |power, bit| {
        let factor = if ((PRIME - 2) >> bit) & 1 == 1 {
            value
        } else {
            1
        };
        multiply(multiply(power, power), factor)
    })
}

fn to_residue(value: f64) -> u64 {
    let (fraction, biased) = (
        value.to_bits() & ((1 << 52) - 1),
        (value.to_bits() >> 52) & 0x7ff,
    );
    let mantissa = fraction | (u64::from(biased > 0) << 52);
    // 2 has order `PRIME_BITS` modulo the prime.
    let exponent = (biased.max(1) as i64 - 1075).rem_euclid(PRIME_BITS.into());
    let magnitude = multiply(mantissa, 1 << exponent);
    if value < 0.0 {
        PRIME - magnitude
    } else {
        magnitude
    }
}

fn add_entry(row: &mut Row, column: usize, value: u64) {
    let sum = (row.remove(&column).unwrap_or(0) + value) % PRIME;
    row.extend((sum != 0).then_some((column, sum)));
}

/// Rows in echelon form, keyed by their last column, in which each has a 1.
#[derive(Default)]
pub struct Echelon(HashMap<usize, Row>);

impl Echelon {
    /// What remains of a row after elimination. Entries in the same column are summed.
    fn reduce(&self, entries: &[(usize, f64)]) -> Row {
        let mut row = Row::new();
        for &(column, value) in entries {
            add_entry(&mut row, column, to_residue(value));
        }
        while let Some((column, &value)) = row.last_key_value()
            && let Some(pivot) = self.0.get(column)
        {
            for (&column, &entry) in pivot {
                add_entry(&mut row, column, multiply(PRIME - value, entry));
            }
        }
        row
    }

    /// Whether a row is outside the span of those inserted so far.
    pub fn is_independent(&self, entries: &[(usize, f64)]) -> bool {
        !self.reduce(entries).is_empty()
    }

    /// Adds a row, and returns whether the rank increased.
    pub fn insert(&mut self, entries: &[(usize, f64)]) -> bool {
        let mut row = self.reduce(entries);
        let Some((&column, &value)) = row.last_key_value() else {
            return false;
        };
        let inverse = invert(value);
        (row.values_mut()).for_each(|entry| *entry = multiply(*entry, inverse));
        self.0.insert(column, row);
        true
    }
}

#[cfg(test)]
mod tests {
    use super::Echelon;

    #[test]
    fn detects_exact_linear_combinations() {
        let mut echelon = Echelon::default();
        assert!(echelon.insert(&[(0, 1.5), (2, -0.25)]));
        assert!(echelon.insert(&[(1, 3.0), (2, 1024.0)]));
        // 4096 times the first row, plus the second.
        assert!(!echelon.insert(&[(0, 6144.0), (1, 1.0), (1, 2.0)]));
        assert!(!echelon.insert(&[(5, 0.1), (5, -0.1), (3, 0.0), (4, -0.0)]));
        let perturbed = [(0, 6144.0), (1, 3.0f64.next_up())];
        assert!(echelon.is_independent(&perturbed));
        assert!(echelon.insert(&perturbed));
        assert!(!echelon.is_independent(&[(2, 1e-300)]));
    }
}
