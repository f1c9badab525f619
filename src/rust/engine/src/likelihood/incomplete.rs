//! The saturated model's scores and information with missing data.
//!
//! No test depends on the coordinates, so the covariances change by `S A S` and the
//! slopes by `S C`, with `S` the covariances. For a person with imputed residuals and predictors
//! `z`, the information in `M = [A C]` is then `tr(M' G M (zz' - G/2))`, where `G` is `S` less the
//! conditional covariances of what is missing. So a pattern costs only its few missing pairs.

use faer::{Mat, MatRef};

use crate::control::Control;
use crate::data::{Roster, Sample, ScoreProducts};
use crate::error::{Error, Result};
use crate::inference::Covariance;
use crate::linalg::{add_product, add_scaled, product, square_root, trace};
use crate::model::gaps::{clear, set_aside};
use crate::normal::{Density, Information};

/// The information is formed up to this many outcomes.
const MOST_OUTCOMES: usize = 100;

/// The entries of `M` on and below the diagonal, column by column, for `p` outcomes.
#[derive(Clone, Copy)]
struct Places(usize);

impl Places {
    fn of(self, i: usize, j: usize) -> usize {
        let (p, low) = (self.0, i.min(j));
        match j < p {
            true => low * p - low * (low + 1) / 2 + i.max(j),
            false => p * (p + 1) / 2 + (j - p) * p + i,
        }
    }

    /// One person's weighted scores.
    fn write_scores(self, scores: &mut [f64], z: &[f64], seen: &Mat<f64>, weight: f64) {
        for (j, &own) in z.iter().enumerate() {
            let first = if j < self.0 { j } else { 0 };
            let column = &mut scores[self.of(first, j)..];
            let entries = z[first..self.0].iter().zip(&seen.col_as_slice(j)[first..]);
            for (score, (other, expected)) in column.iter_mut().zip(entries) {
                *score = weight * (own * other - expected);
            }
            column[0] *= if j < self.0 { 0.5 } else { 1.0 };
        }
    }
}

/// The entries of `M` that belong to an outcome that nobody has. Their scores repeat the others, or
/// are rounding error if that outcome is unrelated to them.
fn list_unobserved_moments(roster: &Roster, [p, width]: [usize; 2]) -> Vec<usize> {
    let patterns = || roster.pieces.iter().flat_map(|piece| &piece.block.patterns);
    ((0..p).filter(|i| patterns().all(|pattern| pattern.missing.contains(i))))
        .flat_map(|i| (0..width).map(move |j| Places(p).of(i, j)))
        .collect()
}

pub struct SaturatedScores {
    pub products: ScoreProducts,
    pub information: Mat<f64>,
}

impl SaturatedScores {
    pub fn suits(sample: &Sample) -> bool {
        sample.outcomes <= MOST_OUTCOMES
    }

    /// The number of parameters, for `p` outcomes among `width` outcomes and predictors.
    pub fn count(p: usize, width: usize) -> usize {
        Places(p).of(p - 1, width - 1) + 1
    }

    /// The traces of the sandwich times the information, and times the information that complete
    /// data would have, at the saturated model's estimates `state`.
    pub fn compute_traces(
        state: MatRef<f64>,
        (sample, roster): (&Sample, &Roster),
        control: Control,
    ) -> Result<[f64; 2]> {
        let (p, width) = state.shape();
        // `roots` times its transpose is the sum of the scores' products.
        let has_clusters = !roster.clusters(None).is_empty();
        let (roots, mut information) = if has_clusters || roster.persons > Self::count(p, width) {
            let scores = Self::new(state, roster, Information::Observed, control)?;
            let roots = match has_clusters {
                true => Some(scores.products.cluster_roots()),
                false => square_root(scores.products.finish(control)?.as_ref()),
            };
            (roots.ok_or(Error::Singular)?, scores.information)
        } else {
            Self::collect(state, roster, Information::Observed, control)?
        };
        set_aside(
            &mut information,
            &list_unobserved_moments(roster, [p, width]),
        );
        let inverse = Covariance::new(&information).matrix;
        let steps = product(inverse.as_ref(), roots.as_ref(), control)?;
        let predictor_products = sample.predictor_products();
        let complete_norms = control.map(steps.ncols(), |k| {
            let step = Mat::from_fn(p, width, |i, j| steps[(Places(p).of(i, j), k)]);
            let moved = state.get(.., ..p) * &step;
            let covariances = moved.get(.., ..p).to_owned();
            let slopes = step.get(.., p..) * &predictor_products;
            Ok(
                0.5 * sample.persons * trace(&covariances, &covariances.transpose().to_owned())
                    + trace(&slopes, &moved.get(.., p..).to_owned()),
            )
        })?;
        Ok([trace(&steps, &roots), complete_norms.iter().sum()])
    }

    /// The weighted scores, as moments by cases, and the information.
    pub fn collect(
        state: MatRef<f64>,
        roster: &Roster,
        kind: Information,
        control: Control,
    ) -> Result<(Mat<f64>, Mat<f64>)> {
        let count = Self::count(state.nrows(), state.ncols());
        let (mut scores, mut offset) = (Mat::zeros(count, roster.persons), 0);
        let information = Self::visit((state, roster), kind, control, |columns, _| {
            (scores.subcols_mut(offset, columns.ncols())).copy_from(columns);
            offset += columns.ncols();
            Ok(())
        })?;
        Ok((scores, information))
    }

    /// `state` holds the outcomes' covariances beside their slopes.
    pub fn new(
        state: MatRef<f64>,
        roster: &Roster,
        kind: Information,
        control: Control,
    ) -> Result<Self> {
        let mut products = ScoreProducts::new(
            Self::count(state.nrows(), state.ncols()),
            roster.pieces.iter().map(|piece| &piece.clusters),
        );
        let information = Self::visit((state, roster), kind, control, |scores, clusters| {
            products.add(scores, clusters, control)
        })?;
        Ok(Self {
            products,
            information,
        })
    }

    /// Passes each block's weighted scores and clusters to `visit`, and returns the information.
    fn visit(
        (state, roster): (MatRef<f64>, &Roster),
        kind: Information,
        control: Control,
        mut visit: impl FnMut(MatRef<f64>, Option<&[u32]>) -> Result<()>,
    ) -> Result<Mat<f64>> {
        let (p, width) = state.shape();
        let (sigma, places) = (state.get(.., ..p), Places(p));
        let density = Density::new(sigma, state.get(.., p..)).ok_or(Error::Singular)?;
        let count = Self::count(p, width);
        let unobserved = list_unobserved_moments(roster, [p, width]);
        // Sums of `zz' - G/2`: in all, and for each missing pair times its conditional covariance.
        let mut total = vec![0.0; width * width];
        let mut missed = Mat::<f64>::zeros(width * width, places.of(0, p));
        let (mut own, mut seen) = (total.clone(), Mat::<f64>::zeros(width, width));
        for piece in &roster.pieces {
            let solved = density.solve(&piece.block);
            let mut rows = solved.weighted.clone();
            (rows.get_mut(..p, ..)).copy_from(sigma * solved.weighted.get(..p, ..));
            let weighted = &rows * faer::ColRef::from_slice(&piece.weights).as_diagonal();
            let mut scores = Mat::<f64>::zeros(count, rows.ncols());
            for (pattern, inverse) in piece
                .block
                .patterns
                .iter()
                .zip(solved.inverses(&piece.block))
            {
                let pairs = || {
                    (pattern.missing.iter().zip(inverse.clone())).flat_map(|(&j, entries)| {
                        pattern
                            .missing
                            .iter()
                            .zip(entries)
                            .map(move |(&i, &entry)| (i, j, entry))
                    })
                };
                seen.get_mut(..p, ..p).copy_from(sigma);
                pairs().for_each(|(i, j, entry)| seen[(i, j)] -= entry);
                for r in pattern.rows.clone() {
                    places.write_scores(
                        scores.col_as_slice_mut(r),
                        rows.col_as_slice(r),
                        &seen,
                        piece.weights[r],
                    );
                }
                let weight: f64 = piece.weights[pattern.rows.clone()].iter().sum();
                // The residuals' products are expected to be `G`, and those with the predictors 0.
                let (first, half) = match kind {
                    Information::Observed => (0, -0.5),
                    Information::Expected => (p, 0.5),
                };
                own.fill(0.0);
                for (j, column) in own.chunks_mut(width).enumerate() {
                    add_scaled(column, half * weight, seen.col_as_slice(j));
                }
                add_product(
                    faer::MatMut::from_column_major_slice_mut(&mut own, width, width)
                        .get_mut(first.., first..),
                    1.0,
                    weighted.get(first.., pattern.rows.clone()),
                    rows.get(first.., pattern.rows.clone()).transpose(),
                );
                add_scaled(&mut total, 1.0, &own);
                for (i, j, entry) in pairs().filter(|(i, j, _)| i >= j) {
                    add_scaled(missed.col_as_slice_mut(places.of(i, j)), entry, &own);
                }
            }
            control.check()?;
            (unobserved.iter()).for_each(|&k| scores.row_mut(k).fill(0.0));
            visit(scores.as_ref(), piece.clusters.as_deref())?;
        }
        let mut information = Mat::<f64>::zeros(count, count);
        let table: Vec<usize> = (0..p * width)
            .map(|k| places.of(k / width, k % width))
            .collect();
        for (k, l) in (0..p).flat_map(|k| (0..width).map(move |l| (k, l))) {
            control.check()?;
            let column = information.col_as_slice_mut(places.of(k, l));
            for (i, targets) in table.chunks(width).enumerate() {
                let lost = &missed.col_as_slice(places.of(i, k))[l * width..];
                let covariance = sigma[(i, k)];
                for ((&target, all), lost) in targets.iter().zip(&total[l * width..]).zip(lost) {
                    column[target] += covariance * all - lost;
                }
            }
        }
        clear(&mut information, &unobserved);
        Ok(information)
    }
}
