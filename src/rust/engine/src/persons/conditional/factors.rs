//! One class's factors, and what a person's outcomes say of them.
//!
//! With `Z` a person's loadings, `K` their precision given the factors and `r` their residuals, the
//! outcomes enter only through `M = Z'KZ`, `b = Z'Kr` and `r'Kr`. Matrices are square, by rows.

use faer::Mat;

use crate::lanes::Lanes;
use crate::linalg::{Cholesky, select};
use crate::model::Cell;

/// Where outcomes shrink a factor's variance by more than this, too many digits are lost.
const SHARPEST: f64 = 2e5;

/// The factors' covariances. Classes in which they are equal share one.
pub struct Spread {
    /// It has a column for each factor that varies.
    root: Mat<f64>,
    /// The factors' covariances given the outcomes, `V`.
    posterior: Vec<Lanes>,
    /// `M - MVM`.
    pub information: Vec<Lanes>,
    /// What the factors add to the log determinant of the outcomes' covariances.
    log_determinant: Lanes,
    spare: Vec<Lanes>,
}

impl Spread {
    /// `None` unless the covariances are positive definite, apart from rows of 0.
    pub fn root(size: usize, cells: &[Cell], theta: &[f64]) -> Option<Mat<f64>> {
        let mut matrix = Mat::<f64>::zeros(size, size);
        for cell in cells.iter().filter(|cell| !cell.is_path()) {
            matrix[(cell.to, cell.from)] += cell.at(theta);
            matrix[(cell.from, cell.to)] = matrix[(cell.to, cell.from)];
        }
        let varies = |&k: &usize| matrix.col_as_slice(k).iter().any(|&entry| entry != 0.0);
        let kept: Vec<usize> = (0..size).filter(varies).collect();
        let factor = Cholesky::new(select(matrix.as_ref(), &kept).as_ref())?;
        let mut root = Mat::zeros(size, kept.len());
        for (k, &i) in kept.iter().enumerate() {
            root.row_mut(i).copy_from(factor.lower().row(k));
        }
        Some(root)
    }

    pub fn new(root: &Mat<f64>) -> Self {
        let size = root.nrows();
        Self {
            root: root.clone(),
            posterior: vec![Lanes::ZERO; size * size],
            information: vec![Lanes::ZERO; size * size],
            log_determinant: Lanes::ZERO,
            spare: vec![Lanes::ZERO; 3 * size],
        }
    }

    /// Adds the root's columns one at a time, which needs no inverse and so holds on a boundary.
    #[inline(always)]
    pub fn fill(&mut self, m: &[Lanes]) -> Option<()> {
        let size = self.root.nrows();
        self.information.copy_from_slice(m);
        self.posterior.fill(Lanes::ZERO);
        let (seen, rest) = self.spare.split_at_mut(size);
        let (left, unseen) = rest.split_at_mut(size);
        let mut product = Lanes::ONE;
        for j in 0..self.root.ncols() {
            let column = self.root.col_as_slice(j);
            for i in 0..size {
                seen[i] = Lanes::combine(column, &m[i * size..]);
                left[i] = Lanes::combine(column, &self.information[i * size..]);
            }
            for i in 0..size {
                unseen[i] = Lanes::all(column[i]) - Lanes::dot(seen, &self.posterior[i * size..]);
            }
            let pivot = Lanes::ONE + Lanes::combine(column, left);
            pivot.is_between(0.0, SHARPEST).then_some(())?;
            let reciprocal = Lanes::ONE / pivot;
            for i in 0..size {
                let (lost, gained) = (left[i] * reciprocal * -1.0, unseen[i] * reciprocal);
                Lanes::add_scaled(&mut self.information[i * size..], lost, left);
                Lanes::add_scaled(&mut self.posterior[i * size..], gained, unseen);
            }
            product *= pivot;
        }
        if self.root.ncols() > 0 {
            product.is_between(0.0, f64::INFINITY).then_some(())?;
            self.log_determinant = product.ln();
        }
        Some(())
    }
}

pub struct Class<'a> {
    pub number: usize,
    cells: &'a [Cell],
    pub spread: usize,
    /// The factors' slopes on the predictors, factor by factor.
    slopes: Vec<f64>,
    /// This batch's means of the factors given the outcomes, counted from some origin.
    pub expected: Vec<Lanes>,
    /// The log density's derivatives in their prior means.
    pulls: Vec<Lanes>,
    /// The sums of twice the loss's derivatives in the covariances, and of those in the slopes.
    in_covariances: Vec<Lanes>,
    in_slopes: Vec<Lanes>,
    spare: Vec<Lanes>,
}

impl<'a> Class<'a> {
    pub fn new(
        (number, cells): &'a (usize, Vec<Cell>),
        spread: usize,
        [size, predictors]: [usize; 2],
        theta: &[f64],
    ) -> Self {
        let mut slopes = vec![0.0; size * predictors];
        for cell in cells.iter().filter(|cell| cell.is_path()) {
            slopes[cell.to * predictors + cell.from] += cell.at(theta);
        }
        let zeros = |count: usize| vec![Lanes::ZERO; count];
        Self {
            number: *number,
            cells,
            spread,
            slopes,
            expected: zeros(size),
            pulls: zeros(size),
            in_covariances: zeros(size * size),
            in_slopes: zeros(size * predictors),
            spare: zeros(size),
        }
    }

    #[inline(always)]
    pub fn mean(&self, factor: usize, predictors: &[Lanes]) -> Lanes {
        Lanes::combine(&self.slopes[factor * predictors.len()..], predictors)
    }

    /// What the factors add to minus twice the log density, where `b` is for factors at `origin`.
    #[inline(always)]
    pub fn see(
        &mut self,
        spread: &Spread,
        [m, b, origin]: [&[Lanes]; 3],
        predictors: &[Lanes],
    ) -> Lanes {
        let (size, mut added) = (b.len(), spread.log_determinant);
        for i in 0..size {
            self.expected[i] = self.mean(i, predictors) - origin[i];
        }
        for i in 0..size {
            self.pulls[i] = b[i] - Lanes::dot(&self.expected, &m[i * size..]);
            added -= self.expected[i] * (b[i] + self.pulls[i]);
        }
        for i in 0..size {
            self.spare[i] = Lanes::dot(&self.pulls, &spread.posterior[i * size..]);
            added -= self.spare[i] * self.pulls[i];
        }
        for i in 0..size {
            self.expected[i] += self.spare[i];
            self.pulls[i] -= Lanes::dot(&self.spare, &m[i * size..]);
        }
        added
    }

    /// Adds the batch that it has just seen, and to `scatter` the factors' products about `centre`.
    #[inline(always)]
    pub fn add(
        &mut self,
        spread: &Spread,
        weights: Lanes,
        [centre, predictors]: [&[Lanes]; 2],
        scatter: &mut [Lanes],
    ) {
        let size = centre.len();
        for i in 0..size {
            self.spare[i] = self.expected[i] - centre[i];
            let (pull, gap) = (self.pulls[i] * weights, self.spare[i] * weights);
            for j in 0..=i {
                let at = i * size + j;
                self.in_covariances[at] += spread.information[at] * weights - pull * self.pulls[j];
                scatter[at] += spread.posterior[at] * weights + gap * self.spare[j];
            }
            let sums = &mut self.in_slopes[i * predictors.len()..];
            Lanes::add_scaled(sums, pull * -1.0, predictors);
        }
    }

    pub fn add_gradient(&self, theta: &[f64], gradient: &mut [f64]) {
        let size = self.pulls.len();
        for cell in self.cells {
            let Some((parameter, rate)) = cell.rate(theta, &[]) else {
                continue;
            };
            let (i, j) = (cell.to, cell.from);
            gradient[parameter] += match cell.is_path() {
                true => rate * self.in_slopes[i * self.slopes.len() / size + j].sum(),
                false if i == j => 0.5 * rate * self.in_covariances[i * size + i].sum(),
                false => rate * self.in_covariances[i.max(j) * size + i.min(j)].sum(),
            };
        }
    }
}
