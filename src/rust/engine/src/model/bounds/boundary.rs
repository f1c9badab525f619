//! Which blocks are on their boundary at a solution, and which parameters that holds.

use faer::{Mat, MatRef};

use super::{Bounds, CovarianceBlock};
use crate::linalg::{Cholesky, eigen, rescale};

/// A block is on its boundary when an eigenvalue, in the data's units, is below this.
const ON_BOUNDARY: f64 = 1e-5;

/// Correlations are close to singular if they have an eigenvalue below this.
const FLAT: f64 = 1e-3;

/// A variance below this fraction of its standard error is on its boundary.
const ERROR_FRACTION: f64 = 3e-3;

/// A block that is singular or, in an unbounded fit, has a negative eigenvalue.
#[derive(Debug, Clone, PartialEq)]
pub struct Boundary {
    pub group: usize,
    /// The nodes in the dependence.
    pub nodes: Vec<usize>,
    /// The parameters that the boundary holds.
    pub parameters: Vec<usize>,
    pub crossed: bool,
}

impl Bounds {
    /// Whether a block of the nodes from `first` on is close to singular, even for its own variances.
    pub fn has_flat_block(&self, theta: &[f64], visibility: &[Vec<f64>], first: usize) -> bool {
        let is_flat = |block: &CovarianceBlock| {
            let (mut matrix, own) = (block.at(theta), visibility.get(block.group));
            for (i, &node) in block.nodes.iter().enumerate() {
                let unit = own
                    .map(|own| own[node].recip())
                    .filter(|unit| unit.is_finite());
                matrix[(i, i)] -= FLAT * matrix[(i, i)] + ON_BOUNDARY * unit.unwrap_or(0.0);
            }
            Cholesky::new(matrix.as_ref()).is_none()
        };
        self.distinct_blocks()
            .any(|block| block.nodes[0] >= first && is_flat(block))
    }

    /// `theta` with 0 for each small variance that is below [`ERROR_FRACTION`] of its standard error.
    /// Where the loss is flat at a bound, the barrier stops that far short of it. `get_variances`
    /// gives the estimates' sampling variances, and is called only if some variance is small.
    pub fn round_to_boundary(
        &self,
        theta: &[f64],
        visibility: &[Vec<f64>],
        get_variances: impl FnOnce() -> Option<Vec<f64>>,
    ) -> Vec<f64> {
        let select_small = |block: &CovarianceBlock| match block.terms[..] {
            [term] if block.size() == 1 && block.constant[(0, 0)] == 0.0 => {
                let value = block.variance(theta)? * visibility.get(block.group)?[block.nodes[0]];
                (ON_BOUNDARY..FLAT)
                    .contains(&value)
                    .then_some(term.parameter)
            }
            _ => None,
        };
        let small: Vec<usize> = self.blocks.iter().filter_map(select_small).collect();
        let mut rounded = theta.to_vec();
        if let Some(variances) = (!small.is_empty()).then(get_variances).flatten() {
            (small.into_iter())
                .filter(|&k| theta[k].abs() < ERROR_FRACTION * variances[k].sqrt())
                .for_each(|k| rounded[k] = 0.0);
        }
        rounded
    }

    /// The blocks that are on or past their boundary. `visibility` holds, for each group's
    /// nodes, the reciprocal of the variance at which a node would fill the outcomes' variance.
    pub fn boundaries(&self, theta: &[f64], visibility: &[Vec<f64>]) -> Vec<Boundary> {
        let boundary = |block: &CovarianceBlock| {
            let matrix = block.at(theta);
            // A fixed variance sets its node's scale even when the outcomes hardly see the node.
            let scale: Vec<f64> = (block.nodes.iter().enumerate())
                .map(|(i, &node)| match block.constant[(i, i)] {
                    fixed if fixed > 0.0 && !block.widened => fixed.sqrt().recip(),
                    _ => visibility[block.group][node].sqrt(),
                })
                .collect();
            let mut shifted = rescale(matrix.as_ref(), &scale);
            (0..block.size()).for_each(|i| shifted[(i, i)] -= ON_BOUNDARY);
            Cholesky::new(shifted.as_ref()).is_none().then_some(())?;
            let (values, vectors) = eigen(shifted.as_ref())?;
            let null = vectors.subcols(0, values.partition_point(|&value| value <= 0.0));
            let parameters = held_parameters(block, &scale, null);
            (!parameters.is_empty()).then(|| Boundary {
                group: block.group,
                nodes: (block.nodes.iter().zip(null.row_iter()))
                    .filter(|(_, row)| row.norm_l2() > 0.02)
                    .map(|(&node, _)| node)
                    .collect(),
                parameters,
                crossed: values[0] < -2.0 * ON_BOUNDARY,
            })
        };
        self.blocks.iter().filter_map(boundary).collect()
    }
}

/// The parameters that cannot move freely without pushing the block out along `null`.
fn held_parameters(block: &CovarianceBlock, scale: &[f64], null: MatRef<f64>) -> Vec<usize> {
    let mut parameters: Vec<usize> = block.terms.iter().map(|term| term.parameter).collect();
    parameters.dedup();
    // In a block that is singular by design, any move that disturbs the null space is held.
    let projector = null * null.transpose();
    let right = match block.widened {
        true => Mat::identity(block.size(), block.size()),
        false => projector.clone(),
    };
    let push_of = |&parameter: &usize| {
        let mut push = Mat::<f64>::zeros(block.size(), block.size());
        let mut size: f64 = 0.0;
        for term in block
            .terms
            .iter()
            .filter(|term| term.parameter == parameter)
        {
            let slope = term.factor * scale[term.u] * scale[term.v];
            size = size.max(slope.abs());
            push += slope * (projector.col(term.u) * right.row(term.v));
            push += slope * (projector.col(term.v) * right.row(term.u));
        }
        push.norm_l2() / size
    };
    let pushes: Vec<f64> = parameters.iter().map(push_of).collect();
    // A large variance beside a vanishing one hardly pushes, and keeps its standard error.
    let least = pushes
        .iter()
        .fold(1e-3, |least: f64, push| least.max(0.1 * push));
    let held = parameters
        .into_iter()
        .zip(pushes)
        .filter(|&(_, push)| push > least);
    held.map(|(parameter, _)| parameter).collect()
}
