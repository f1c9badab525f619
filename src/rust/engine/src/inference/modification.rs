//! Score tests of freeing some cells: modification indices, and tests of equality constraints.

use std::ops::Range;

use faer::{Col, ColRef, Mat, MatRef};

use super::{SINGULAR, releases};
use crate::error::{Error, Result};
use crate::linalg::{Cholesky, add_product, dot, eigen, mirror, rescale, select, unit_scale};
use crate::model::{Cell, Model, Normals, Term, Value};

/// A loss's derivatives at one point.
pub struct ScoreParts {
    pub gradient: Vec<f64>,
    /// The lower triangle of the information: the expected one, unless there are `products`.
    pub information: Mat<f64>,
    /// The gradient's sampling covariances, where the information is not those.
    pub products: Option<Mat<f64>>,
}

/// Tests join the model this many at a time, which bounds the information's size.
const BATCH: usize = 256;

/// A change that keeps less than this share of its information would not be identified.
const LEAST_INFORMATION: f64 = 1e-8;

pub struct Modification {
    /// NaN without degrees of freedom.
    pub index: f64,
    /// The changes that the model could not make by itself.
    pub df: usize,
    /// That of the test's first cell.
    pub expected_change: f64,
}

impl Modification {
    const NONE: Self = Self {
        index: f64::NAN,
        df: 0,
        expected_change: f64::NAN,
    };
}

pub struct ScoreTests<'a, P> {
    pub model: &'a Model,
    pub theta: &'a [f64],
    /// The parameters that sit on a boundary, and stay there.
    pub held: &'a [usize],
    /// Gives the derivatives of a model at some values.
    pub parts: P,
}

impl<P: Fn(&Model, &[f64]) -> Result<ScoreParts>> ScoreTests<'_, P> {
    /// Each of `tests` frees some cells together. Cells of a test that name one parameter change
    /// as one.
    pub fn freeing(&self, tests: &[&[Term]]) -> Result<Vec<Modification>> {
        let mut found = Vec::new();
        for batch in tests.chunks(BATCH) {
            let (mut terms, mut extended) = (self.model.terms.clone(), self.theta.to_vec());
            let mut ranges: Vec<Range<usize>> = Vec::new();
            for test in batch {
                let (first, mut named) = (extended.len(), Vec::new());
                for &(component, cell) in *test {
                    let Value::Free { parameter, factor } = cell.value else {
                        return Err(Error::Invalid("a fixed candidate".to_owned()));
                    };
                    let place = named.iter().position(|&other| other == parameter);
                    let value = Value::Free {
                        parameter: first + place.unwrap_or(named.len()),
                        factor,
                    };
                    named.extend(place.is_none().then_some(parameter));
                    terms.push((component, Cell { value, ..cell }));
                }
                extended.resize(first + named.len(), 0.0);
                ranges.push(first - self.theta.len()..extended.len() - self.theta.len());
            }
            let model = self.model.with_terms(terms)?;
            let parts = (self.parts)(&model, &extended)?;
            let normals = Normals::new(&model, &extended, &parts.information);
            found.extend(self.test(parts, normals, ranges)?);
        }
        Ok(found)
    }

    /// Releases each of the user's constraints in turn. A release is one more parameter, which only
    /// that constraint has.
    pub fn releasing(&self) -> Result<Vec<Modification>> {
        let (q, count) = (self.theta.len(), self.model.constraints.len());
        let mut parts = (self.parts)(self.model, self.theta)?;
        let mut normals = Normals::new(self.model, self.theta, &parts.information);
        let sources = &normals.sources;
        (normals.columns).resize_with(q + count, sources.len(), |i, k| {
            -f64::from(sources[k].0 == i - q) * sources[k].1
        });
        parts.gradient.resize(q + count, 0.0);
        for matrix in [Some(&mut parts.information), parts.products.as_mut()]
            .into_iter()
            .flatten()
        {
            matrix.resize_with(q + count, q + count, |_, _| 0.0);
        }
        self.test(parts, normals, (0..count).map(|k| k..k + 1).collect())
    }

    /// The parameters past the model's own are tested, those of each range together.
    fn test(
        &self,
        mut parts: ScoreParts,
        normals: Normals,
        ranges: Vec<Range<usize>>,
    ) -> Result<Vec<Modification>> {
        let (q, all) = (self.theta.len(), parts.gradient.len());
        let free: Vec<usize> = (0..q).filter(|k| !self.held.contains(k)).collect();
        mirror(&mut parts.information);
        let stiff = normals.stiffen(&parts.information, 1.0);
        let own = Cholesky::with_ridge(select((*stiff).as_ref(), &free).as_ref(), SINGULAR);
        let own = own.ok_or(Error::Singular)?;
        // Each column frees one parameter, and lets the model's own make way within the constraints.
        let mut way =
            own.solve(Mat::from_fn(free.len(), all - q, |i, k| stiff[(free[i], q + k)]).as_ref());
        let across = Mat::from_fn(free.len(), normals.sources.len(), |i, k| {
            normals.columns[(free[i], k)]
        });
        let excess = across.transpose() * &way - normals.columns.get(q.., ..).transpose();
        let release = releases(&across, &own.solve(across.as_ref()))?;
        add_product(way.as_mut(), -1.0, release.as_ref(), excess.as_ref());
        let mut slopes = Col::from_fn(all - q, |k| parts.gradient[q + k]);
        slopes -= way.transpose() * Col::from_fn(free.len(), |i| parts.gradient[free[i]]);
        // A matrix along those moves. Only its blocks on the diagonal are needed.
        let along = |matrix: &Mat<f64>| {
            let across = Mat::from_fn(free.len(), all - q, |i, k| matrix[(free[i], q + k)]);
            let rest = &across - select(matrix.as_ref(), &free) * &way;
            let block = |range: &Range<usize>| {
                let own = |of: &Mat<f64>| of.get(.., range.clone()).to_owned();
                matrix.get(q.., q..).get(range.clone(), range.clone())
                    - own(&way).transpose() * own(&rest)
                    - own(&across).transpose() * own(&way)
            };
            ranges.iter().map(block).collect::<Vec<_>>()
        };
        let left = along(&parts.information);
        let spread = parts.products.as_ref().map(along);
        // What the changes would have if nothing made way for them.
        let whole = (parts.products.as_ref()).map(|products| normals.stiffen(products, 1.0));
        let whole = whole.as_ref().unwrap_or(&stiff).get(q.., q..);
        let test = |(k, range): (usize, &Range<usize>)| {
            let slope: Vec<f64> = range.clone().map(|k| slopes[k]).collect();
            let blocks = [
                whole.get(range.clone(), range.clone()),
                left[k].as_ref(),
                spread.as_ref().unwrap_or(&left)[k].as_ref(),
            ];
            score_test(&slope, blocks).unwrap_or(Modification::NONE)
        };
        Ok(ranges.iter().enumerate().map(test).collect())
    }
}

/// `spread` is the sampling covariances of `slope`, and `whole` what they would be if the model's
/// own parameters were known. The test is in the directions that keep some of that. `left` is the
/// information that the model's own parameters leave.
fn score_test(slope: &[f64], [whole, left, spread]: [MatRef<f64>; 3]) -> Option<Modification> {
    let scale = unit_scale(whole);
    let (values, vectors) = eigen(rescale(spread, &scale).as_ref())?;
    let lost = values.partition_point(|&value| value <= LEAST_INFORMATION);
    let (values, df) = (&values[lost..], values.len() - lost);
    (df > 0).then_some(())?;
    let directions = Mat::from_fn(scale.len(), df, |i, k| scale[i] * vectors[(i, lost + k)]);
    let along: Vec<f64> = (directions.transpose() * ColRef::from_slice(slope))
        .iter()
        .copied()
        .collect();
    let weighted: Vec<f64> = along.iter().zip(values).map(|(a, b)| a / b).collect();
    // An observed information may curve the wrong way, and then says nothing about the change.
    let step = Cholesky::new((directions.transpose() * left * &directions).as_ref())
        .map_or(weighted.clone(), |factor| factor.solve_vector(&along));
    Some(Modification {
        index: dot(&along, &weighted),
        df,
        expected_change: -(0..df).map(|k| directions[(0, k)] * step[k]).sum::<f64>(),
    })
}
