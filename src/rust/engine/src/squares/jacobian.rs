//! The derivatives of the statistics in the parameters. Each statistic has few that are not 0.

use faer::Mat;

use crate::lanes::vectorised;
use crate::linalg::add_scaled;

pub struct Jacobian {
    /// Each statistic's parameters with their derivatives.
    entries: Vec<(usize, f64)>,
    /// Where each statistic's entries begin, and where the last one's end.
    starts: Vec<usize>,
    /// Where each parameter last had an entry.
    latest: Vec<Option<usize>>,
}

impl Jacobian {
    pub fn new(parameters: usize) -> Self {
        Self {
            entries: Vec::new(),
            starts: vec![0],
            latest: vec![None; parameters],
        }
    }

    /// Adds to the row that is being written.
    pub fn add(&mut self, parameter: usize, slope: f64) {
        let first = self.starts[self.starts.len() - 1];
        match self.latest[parameter] {
            _ if slope == 0.0 => {}
            Some(k) if k >= first => self.entries[k].1 += slope,
            _ => {
                self.latest[parameter] = Some(self.entries.len());
                self.entries.push((parameter, slope));
            }
        }
    }

    pub fn end_row(&mut self) {
        self.starts.push(self.entries.len());
    }

    pub fn rows(&self) -> impl Iterator<Item = &[(usize, f64)]> {
        (self.starts.array_windows()).map(|&[first, end]| &self.entries[first..end])
    }

    /// Appends the rows of `other`, with `map_parameter` applied to their parameters' indices.
    pub fn append(&mut self, other: &Self, map_parameter: impl Fn(usize) -> usize) {
        for row in other.rows() {
            (row.iter()).for_each(|&(k, derivative)| self.add(map_parameter(k), derivative));
            self.end_row();
        }
    }

    /// Adds `J'W K` to `target`, where `K` is the `other` and `W` is diagonal.
    pub fn add_product(&self, target: &mut Mat<f64>, weights: &[f64], other: &Self) {
        for ((own, others), weight) in self.rows().zip(other.rows()).zip(weights) {
            for &(j, slope) in others {
                let (column, scale) = (target.col_as_slice_mut(j), weight * slope);
                own.iter().for_each(|&(i, own)| column[i] += scale * own);
            }
        }
    }

    /// `left W J`.
    pub fn after(&self, left: &Mat<f64>, weights: &[f64]) -> Mat<f64> {
        let mut product = Mat::zeros(left.nrows(), self.latest.len());
        vectorised(
            #[inline(always)]
            || {
                for (k, (row, weight)) in self.rows().zip(weights).enumerate() {
                    for &(j, slope) in row {
                        add_scaled(
                            product.col_as_slice_mut(j),
                            weight * slope,
                            left.col_as_slice(k),
                        );
                    }
                }
            },
        );
        product
    }
}
