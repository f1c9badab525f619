//! The two kinds of number that the filter runs on, each for a batch of persons at once.

use crate::lanes::Lanes;

/// Every method must be inlined.
pub trait Number: Clone + Default {
    /// 0, with room for this many parameters.
    fn new(parameters: usize) -> Self;
    fn value(&self) -> Lanes;
    /// The derivatives in the first parameters. The later ones do not move it.
    fn slopes(&self) -> &[Lanes];
    fn clear(&mut self);
    /// Adds a value that has this slope in one parameter.
    fn add_simple(&mut self, parameter: Option<usize>, value: Lanes, slope: Lanes);
    /// Adds a function of `inner`, given by its value and its slope.
    fn add_function(&mut self, inner: &Self, value: Lanes, slope: Lanes);

    #[inline(always)]
    fn add_product(&mut self, scale: f64, a: &Self, b: &Self) {
        let (left, right) = (a.value() * scale, b.value() * scale);
        self.add_function(a, left * b.value(), right);
        self.add_derivatives(b, left);
    }

    fn add_derivatives(&mut self, other: &Self, scale: Lanes);

    #[inline(always)]
    fn set(&mut self, scale: f64, other: &Self) {
        self.clear();
        self.add_function(other, other.value() * scale, Lanes::all(scale));
    }
}

impl Number for Lanes {
    fn new(_: usize) -> Self {
        Self::ZERO
    }

    #[inline(always)]
    fn value(&self) -> Lanes {
        *self
    }

    #[inline(always)]
    fn slopes(&self) -> &[Lanes] {
        &[]
    }

    #[inline(always)]
    fn clear(&mut self) {
        *self = Self::ZERO;
    }

    #[inline(always)]
    fn add_simple(&mut self, _: Option<usize>, value: Lanes, _: Lanes) {
        *self += value;
    }

    #[inline(always)]
    fn add_function(&mut self, _: &Self, value: Lanes, _: Lanes) {
        *self += value;
    }

    #[inline(always)]
    fn add_derivatives(&mut self, _: &Self, _: Lanes) {}
}

/// A value, and then its slopes in the first `count` parameters.
#[derive(Clone, Default)]
pub struct Dual {
    count: usize,
    terms: Vec<Lanes>,
}

impl Dual {
    #[inline(always)]
    fn widen(&mut self, count: usize) {
        while self.count < count {
            self.count += 1;
            self.terms[self.count] = Lanes::ZERO;
        }
    }
}

impl Number for Dual {
    fn new(parameters: usize) -> Self {
        Self {
            count: 0,
            terms: vec![Lanes::ZERO; parameters + 1],
        }
    }

    #[inline(always)]
    fn value(&self) -> Lanes {
        self.terms[0]
    }

    #[inline(always)]
    fn slopes(&self) -> &[Lanes] {
        &self.terms[1..=self.count]
    }

    #[inline(always)]
    fn clear(&mut self) {
        (self.count, self.terms[0]) = (0, Lanes::ZERO);
    }

    #[inline(always)]
    fn add_simple(&mut self, parameter: Option<usize>, value: Lanes, slope: Lanes) {
        self.terms[0] += value;
        if let Some(k) = parameter {
            self.widen(k + 1);
            self.terms[k + 1] += slope;
        }
    }

    #[inline(always)]
    fn add_function(&mut self, inner: &Self, value: Lanes, slope: Lanes) {
        self.terms[0] += value;
        self.add_derivatives(inner, slope);
    }

    #[inline(always)]
    fn add_derivatives(&mut self, other: &Self, scale: Lanes) {
        let (known, new) = other.slopes().split_at(self.count.min(other.count));
        Lanes::add_scaled(&mut self.terms[1..], scale, known);
        for (term, &slope) in self.terms[1 + known.len()..].iter_mut().zip(new) {
            *term = scale * slope;
        }
        self.count = self.count.max(other.count);
    }
}
