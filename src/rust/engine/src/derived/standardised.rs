//! The completely standardised solution, with its derivatives.

use faer::Mat;

use super::explained::{Covariates, Explained};
use super::{Derived, Solution};
use crate::error::{Error, Result};
use crate::expression::Expression;
use crate::linalg::{add_product, add_scaled};
use crate::model::{Cell, Component, Implied, Kind, Value};

pub struct Standardised {
    /// The estimates are the parameters, and then the variances in `explained`.
    pub derived: Derived,
    pub explained: Explained,
    /// Each component's covariances of all its nodes, with what the covariates explain.
    pub totals: Vec<Mat<f64>>,
}

impl Solution<'_> {
    /// The `wanted` terms, and then the `definitions` in them. `covariates` are each component's.
    pub fn standardise(
        self,
        covariates: &[Covariates],
        wanted: &[usize],
        definitions: &[Expression],
    ) -> Result<Standardised> {
        let reported = self.rotated.map(|_| self.as_reported()).transpose()?;
        let (model, theta) =
            (reported.as_ref()).map_or((self.model, self.theta), |own| (&own.0, &own.1));
        let implied = model.implied(theta).ok_or(Error::Singular)?;
        let explained = Explained::new(model, &implied, covariates);
        let estimates = theta.len() + explained.count;
        let (mut totals, mut variances) = (Vec::new(), Vec::new());
        for (k, part) in explained.components.iter().enumerate() {
            let (component, slopes) = (&model.components[k], implied[k].node_slopes().get(.., 1..));
            totals.push(
                &implied[k].covariance + slopes * covariates[k].covariance * slopes.transpose(),
            );
            let mut total =
                Variances::total(component, (&implied[k], theta), &totals[k], estimates);
            for (place, &node) in part.nodes.iter().enumerate() {
                total.jacobian[(theta.len() + part.first + place, node)] = 1.0;
            }
            variances.push([total, Variances::residual(component, theta, estimates)]);
        }
        let (mut values, mut jacobian) = (Vec::new(), Mat::zeros(estimates, wanted.len()));
        for &(k, mut cell) in wanted.iter().map(|&term| &model.terms[term]) {
            // A threshold scales as an intercept does.
            if cell.kind == Kind::Threshold {
                cell.from = model.nodes.constant();
            }
            let column = jacobian.col_as_slice_mut(values.len());
            values.push(standardised_cell(&cell, theta, &variances[k], column));
        }
        if let Some(rotated) = self.rotated {
            let (q, count) = (self.theta.len(), rotated.terms.len());
            let (own, turned) = jacobian.split_at_row_mut(q);
            add_product(
                own,
                1.0,
                rotated.jacobian.as_ref(),
                turned.as_ref().subrows(0, count),
            );
            jacobian = faer::concat![[jacobian.get(..q, ..)], [jacobian.get(q + count.., ..)]];
        }
        let mut terms = vec![f64::NAN; model.terms.len()];
        (wanted.iter().zip(&values)).for_each(|(&term, &value)| terms[term] = value);
        let defined = Derived::of_expressions(
            definitions,
            &terms,
            jacobian.nrows(),
            |target, scale, term| {
                let column = wanted.iter().position(|&other| other == term);
                column
                    .iter()
                    .for_each(|&k| add_scaled(target, scale, jacobian.col_as_slice(k)));
            },
        );
        values.extend(defined.values);
        jacobian.resize_with(jacobian.nrows(), values.len(), |i, k| {
            defined.jacobian[(i, k - wanted.len())]
        });
        Ok(Standardised {
            derived: Derived { values, jacobian },
            explained,
            totals,
        })
    }
}

/// Its derivatives are added to `slopes`.
fn standardised_cell(
    cell: &Cell,
    theta: &[f64],
    [total, residual]: &[Variances; 2],
    slopes: &mut [f64],
) -> f64 {
    // The cell is multiplied by these powers of its nodes' variances.
    let (variances, powers) = match cell.kind {
        // A scale is 1 once it has been applied, and log odds have no variance.
        Kind::Scale => return 1.0,
        Kind::Membership | Kind::Setting | Kind::Dispersion | Kind::Inflation => return f64::NAN,
        Kind::Covariance if cell.is_variance() => (total, [-1.0, 0.0]),
        Kind::Covariance => (residual, [-0.5, -0.5]),
        _ => (total, [-0.5, 0.5]),
    };
    let nodes = [cell.to, cell.from].into_iter().zip(powers);
    let scale: f64 = (nodes.clone())
        .map(|(node, power)| variances.values[node].powf(power))
        .product();
    let value = scale * cell.at(theta);
    for (node, power) in nodes {
        let slope = value * power / variances.values[node];
        add_scaled(slopes, slope, variances.jacobian.col_as_slice(node));
    }
    if let Some((parameter, factor)) = cell.rate(theta, &[]) {
        slopes[parameter] += scale * factor;
    }
    value
}

/// A variance for each node, with its derivatives in that node's column.
struct Variances {
    values: Vec<f64>,
    jacobian: Mat<f64>,
}

impl Variances {
    fn total(
        component: &Component,
        (implied, theta): (&Implied, &[f64]),
        total: &Mat<f64>,
        estimates: usize,
    ) -> Self {
        let mut jacobian = Mat::zeros(estimates, total.nrows());
        for cell in &component.cells {
            if let Some((parameter, factor)) = cell.rate(theta, &[]) {
                let other = if cell.is_path() {
                    total
                } else {
                    &implied.effects
                };
                let weight = factor * if cell.is_variance() { 1.0 } else { 2.0 };
                for node in 0..total.nrows() {
                    jacobian[(parameter, node)] +=
                        weight * implied.effects[(node, cell.to)] * other[(node, cell.from)];
                }
            }
        }
        let mut values = crate::linalg::diagonal(total.as_ref());
        values[component.nodes.constant()] = 1.0;
        Self { values, jacobian }
    }

    fn residual(component: &Component, theta: &[f64], estimates: usize) -> Self {
        let mut values = vec![0.0; component.nodes.count()];
        let mut jacobian = Mat::zeros(estimates, values.len());
        for cell in component
            .cells
            .iter()
            .filter(|cell: &&Cell| cell.is_variance())
        {
            values[cell.to] += cell.at(theta);
            if let Value::Free { parameter, factor } = cell.value {
                jacobian[(parameter, cell.to)] += factor;
            }
        }
        Self { values, jacobian }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::expression::Step;
    use crate::model::Model;
    use crate::testing::{assert_derivative, random_problem};

    fn solution(model: &Model, theta: &[f64], covariance: &Mat<f64>) -> Standardised {
        let covariates = Covariates {
            mean: &[0.0; 2],
            covariance: covariance.as_ref(),
        };
        let (rotated, all): (_, Vec<usize>) = (None, (0..model.terms.len()).collect());
        let ratio = [Step::Variable(0), Step::Variable(9), Step::Divide].to_vec();
        (Solution {
            model,
            theta,
            rotated,
        })
        .standardise(&[covariates; 2], &all, &[ratio.try_into().unwrap()])
        .unwrap()
    }

    #[test]
    fn jacobian_matches_finite_differences() {
        let covariance = faer::mat![[1.3, 0.4], [0.4, 0.8]];
        for seed in 0..6 {
            let (model, theta, _) = random_problem(seed);
            let jacobian = solution(&model, &theta, &covariance).derived.jacobian;
            assert_derivative(
                &theta,
                |theta| solution(&model, theta, &covariance).derived.values,
                |cell, k| jacobian[(k, cell)],
            );
        }
    }

    #[test]
    fn explained_variances_carry_all_of_a_change_in_the_covariates() {
        let covariance = |at: &[f64]| faer::mat![[at[0], at[1]], [at[1], at[2]]];
        let entries = [1.3, 0.4, 0.8];
        for seed in 0..6 {
            let (model, theta, _) = random_problem(seed);
            let (found, implied) = (
                solution(&model, &theta, &covariance(&entries)),
                model.implied(&theta).unwrap(),
            );
            let through_explained = |cell: usize, entry: usize| {
                let mut sum = 0.0;
                for (part, implied) in found.explained.components.iter().zip(&implied) {
                    for (place, &node) in part.nodes.iter().enumerate() {
                        let [a, b] = [1, 2].map(|j| implied.node_slopes()[(node, j)]);
                        sum += [a * a, 2.0 * a * b, b * b][entry]
                            * found.derived.jacobian[(theta.len() + part.first + place, cell)];
                    }
                }
                sum
            };
            assert_derivative(
                &entries,
                |at| solution(&model, &theta, &covariance(at)).derived.values,
                through_explained,
            );
        }
    }
}
