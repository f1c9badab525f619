//! Patterns packed into blocks of rows.

use std::ops::Range;

use faer::Mat;

use super::Moments;
use crate::linalg::add_product;

/// A block is closed at this many rows: it fits in cache, and is one unit of parallel work.
pub const BLOCK_ROWS: usize = 128;

#[derive(Clone)]
pub struct Pattern {
    pub missing: Vec<usize>,
    /// The number of persons, or the sum of their weights.
    pub weight: f64,
    pub rows: Range<usize>,
}

/// Whole patterns. A row of data is a column of `rows`, with 0 for each missing outcome.
#[derive(Clone)]
pub struct Block {
    pub rows: Mat<f64>,
    pub patterns: Vec<Pattern>,
}

/// Packs patterns, each given as its missing outcomes, weight and rows, into blocks of `size` rows.
pub fn pack<'a>(
    mut pieces: impl Iterator<Item = (&'a Vec<usize>, f64, Mat<f64>)>,
    size: usize,
) -> impl Iterator<Item = Block> {
    std::iter::from_fn(move || {
        let (mut patterns, mut parts, mut count) = (Vec::new(), Vec::new(), 0);
        for (missing, weight, rows) in pieces.by_ref() {
            patterns.push(Pattern {
                missing: missing.clone(),
                weight,
                rows: count..count + rows.ncols(),
            });
            count += rows.ncols();
            parts.push(rows);
            if count >= size {
                break;
            }
        }
        let mut rows = Mat::zeros(parts.first()?.nrows(), count);
        for (pattern, part) in patterns.iter().zip(&parts) {
            rows.get_mut(.., pattern.rows.clone()).copy_from(part);
        }
        Some(Block { rows, patterns })
    })
}

/// The moments that [`super::Sample::summary`] describes.
pub fn available_moments(blocks: &[Block], outcomes: usize, width: usize) -> Moments {
    // The constant's entry says how many times a row counts towards a mean.
    let (mut mean, mut count) = (vec![0.0; width], vec![0.0; width]);
    for block in blocks {
        for pattern in &block.patterns {
            count.iter_mut().for_each(|n| *n += pattern.weight);
            (pattern.missing.iter()).for_each(|&i| count[i] -= pattern.weight);
        }
        for row in (0..block.rows.ncols()).map(|r| block.rows.col_as_slice(r)) {
            crate::linalg::add_scaled(&mut mean, row[outcomes], row);
        }
    }
    mean.iter_mut().zip(&count).for_each(|(sum, n)| *sum /= n);
    mean[outcomes] = 1.0;

    let products = centred_products(blocks, outcomes, &mean);
    let complete = count.iter().all(|&n| n == count[outcomes]);
    let covariance = Mat::from_fn(width, width, |i, j| {
        match complete || i == j || i.min(j) > outcomes {
            true => products[(i, j)] / count[i],
            false => 0.0,
        }
    });
    Moments { mean, covariance }
}

/// Sums of products about `mean`, to which a missing score adds nothing.
pub fn centred_products(blocks: &[Block], outcomes: usize, mean: &[f64]) -> Mat<f64> {
    let width = mean.len();
    let mut products = Mat::<f64>::zeros(width, width);
    for block in blocks {
        let rows = &block.rows;
        let mut centred = Mat::from_fn(width, rows.ncols(), |i, r| {
            rows[(i, r)] - mean[i] * rows[(outcomes, r)]
        });
        for pattern in &block.patterns {
            for &i in &pattern.missing {
                centred.get_mut(i, pattern.rows.clone()).fill(0.0);
            }
        }
        add_product(
            products.as_mut(),
            1.0,
            centred.as_ref(),
            centred.transpose(),
        );
    }
    products
}
