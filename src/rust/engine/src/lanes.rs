//! One number for each of a few persons, so that vector instructions work on them all at once.

use std::array::from_fn;
use std::ops::{Add, AddAssign, Div, Mul, MulAssign, Sub, SubAssign};

use crate::elementary::{exp, larger, ln};

pub const LANES: usize = 16;

#[derive(Clone, Copy, PartialEq, Default)]
#[repr(align(64))]
pub struct Lanes(pub [f64; LANES]);

impl Lanes {
    pub const ZERO: Self = Self::all(0.0);
    pub const ONE: Self = Self::all(1.0);

    #[inline(always)]
    pub const fn all(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn each(value: impl Fn(usize) -> f64) -> Self {
        let mut lanes = Self::ZERO;
        for (k, lane) in lanes.0.iter_mut().enumerate() {
            *lane = value(k);
        }
        lanes
    }

    /// The first of `values`, and 0 in any lanes beyond them.
    #[inline(always)]
    pub fn padded(values: &[f64]) -> Self {
        Self(from_fn(|k| values.get(k).copied().unwrap_or(0.0)))
    }

    #[inline(always)]
    fn with(mut self, other: Self, operation: impl Fn(f64, f64) -> f64) -> Self {
        for k in 0..LANES {
            self.0[k] = operation(self.0[k], other.0[k]);
        }
        self
    }

    #[inline(always)]
    pub fn max(self, other: Self) -> Self {
        self.with(other, larger)
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        self.0.iter().sum()
    }

    #[inline(always)]
    pub fn is_between(self, low: f64, high: f64) -> bool {
        (self.0.iter()).fold(true, |all, &x| all & (x > low) & (x < high))
    }

    #[inline(always)]
    pub fn ln(self) -> Self {
        Self::each(
            #[inline(always)]
            |k| ln(self.0[k]),
        )
    }

    #[inline(always)]
    pub fn exp(self) -> Self {
        Self::each(
            #[inline(always)]
            |k| exp(self.0[k]),
        )
    }

    #[inline(always)]
    pub fn abs(self) -> Self {
        self.max(self * -1.0)
    }

    #[inline(always)]
    pub fn sqrt(self) -> Self {
        Self::each(
            #[inline(always)]
            |k| self.0[k].sqrt(),
        )
    }

    /// These values where `mask` is above 0, and `other` elsewhere, even in the place of a NaN.
    #[inline(always)]
    pub fn only(self, mask: Self, other: f64) -> Self {
        self.with(mask, |value, mask| if mask > 0.0 { value } else { other })
    }

    #[inline(always)]
    pub fn dot(left: &[Self], right: &[Self]) -> Self {
        let mut sum = Self::ZERO;
        for (&left, &right) in left.iter().zip(right) {
            sum += left * right;
        }
        sum
    }

    /// The sum of `values`, each times its entry of `weights`.
    #[inline(always)]
    pub fn combine(weights: &[f64], values: &[Self]) -> Self {
        let mut sum = Self::ZERO;
        for (&weight, &value) in weights.iter().zip(values) {
            sum += value * weight;
        }
        sum
    }

    /// `target += scale * source`, in one instruction where the processor has it. In a sum over a
    /// slice, that freedom would make the compiler vectorise across the slice and not the lanes.
    #[inline(always)]
    pub fn add_scaled(target: &mut [Self], scale: Self, source: &[Self]) {
        for (target, &source) in target.iter_mut().zip(source) {
            *target = target.with(scale.with(source, f64::algebraic_mul), f64::algebraic_add);
        }
    }

    /// Replaces logarithms by their shares of the total. Returns the largest logarithm, and the
    /// total relative to that one.
    #[inline(always)]
    pub fn normalise(logs: &mut [Self]) -> (Self, Self) {
        let (mut top, mut total) = (logs[0], Self::ZERO);
        for &log in logs.iter() {
            top = top.max(log);
        }
        for log in logs.iter_mut() {
            *log = (*log - top).exp();
            total += *log;
        }
        let reciprocal = Self::ONE / total;
        for share in logs {
            *share *= reciprocal;
        }
        (top, total)
    }
}

/// An entry's place in a lower triangle that is held by rows.
#[inline(always)]
pub fn pair(i: usize, j: usize) -> usize {
    i.max(j) * (i.max(j) + 1) / 2 + i.min(j)
}

macro_rules! operator {
    ($name:ident, $method:ident, $sign:tt $(, $assign:ident, $assigning:ident)?) => {
        impl $name for Lanes {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                self.with(other, |a, b| a $sign b)
            }
        }

        $(impl $assign for Lanes {
            #[inline(always)]
            fn $assigning(&mut self, other: Self) {
                *self = self.$method(other);
            }
        })?
    };
}

operator!(Add, add, +, AddAssign, add_assign);
operator!(Sub, sub, -, SubAssign, sub_assign);
operator!(Mul, mul, *, MulAssign, mul_assign);
operator!(Div, div, /);

impl Mul<f64> for Lanes {
    type Output = Self;

    #[inline(always)]
    fn mul(self, scale: f64) -> Self {
        self * Self::all(scale)
    }
}

/// Runs `work` in the widest vector instructions that the processor has. It must be inlined, with
/// all that it calls.
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
