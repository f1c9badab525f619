//! The matrices that turn scores at several times into derivatives, and back.

use faer::Mat;
use faer::linalg::solvers::SolveLstsq;

use crate::error::{Error, Result};
use crate::linalg::{add_scaled, dot};

#[derive(Debug, Clone, Copy, PartialEq, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Method {
    /// Monic orthogonal polynomials in time.
    Gold,
    /// Taylor terms about the mean time.
    Glla,
    /// Powers of the time since the first occasion.
    Focus,
}

/// The loadings of occasions (rows) on orders `0..orders` (columns).
pub fn loadings(times: &[f64], orders: usize, method: Method) -> Result<Mat<f64>> {
    if orders == 0 || orders > times.len() {
        return Err(Error::Invalid("more orders than times".into()));
    }
    let origin = match method {
        Method::Focus => times.iter().copied().fold(f64::INFINITY, f64::min),
        _ => times.iter().sum::<f64>() / times.len() as f64,
    };
    let mut columns = vec![vec![1.0; times.len()]];
    for order in 1..orders {
        let divisor = match method {
            Method::Glla => order as f64,
            _ => 1.0,
        };
        let mut next: Vec<f64> = (times.iter().zip(&columns[order - 1]))
            .map(|(time, previous)| (time - origin) * previous / divisor)
            .collect();
        if method == Method::Gold {
            // A second sweep removes what rounding left of the lower orders.
            for lower in columns.iter().chain(&columns) {
                let overlap = dot(&next, lower) / dot(lower, lower);
                add_scaled(&mut next, -overlap, lower);
            }
        }
        if !(1e-200..1e200).contains(&dot(&next, &next)) {
            return Err(Error::Overflow(order));
        }
        columns.push(next);
    }
    Ok(Mat::from_fn(times.len(), orders, |i, j| columns[j][i]))
}

/// The least-squares weights `L (L'L)^-1`: scores times weights are derivatives.
pub fn weights(loadings: &Mat<f64>) -> Mat<f64> {
    let identity = Mat::<f64>::identity(loadings.nrows(), loadings.nrows());
    loadings.qr().solve_lstsq(identity).transpose().to_owned()
}

/// The orthogonal matrix whose columns take `items` variables at each of `times`, listed wave by
/// wave, to their GOLD derivatives, each up to a constant.
pub(crate) fn gold_rotation(times: &[f64], items: usize) -> Result<Mat<f64>> {
    let gold = loadings(times, times.len(), Method::Gold)?;
    let mut rotation = Mat::zeros(times.len() * items, times.len() * items);
    for (order, column) in gold.col_iter().enumerate() {
        let length = column.norm_l2();
        for (wave, weight) in column.iter().enumerate() {
            for item in 0..items {
                rotation[(wave * items + item, order * items + item)] = weight / length;
            }
        }
    }
    Ok(rotation)
}

#[cfg(test)]
mod tests {
    use super::*;
    use faer::mat;

    #[test]
    fn gold_weights_are_estabrooks_equation_9() {
        let gold = loadings(&[1.0, 2.0, 3.0], 3, Method::Gold).unwrap();
        let third = 1.0 / 3.0;
        let expected = mat![[third, -0.5, 0.5], [third, 0.0, -1.0], [third, 0.5, 0.5]];
        assert!((weights(&gold) - expected).norm_max() < 1e-14);
    }

    #[test]
    fn gold_stays_orthogonal_over_many_calendar_years() {
        let times: Vec<f64> = (0..25).map(|i| 1990.0 + f64::from(i).powf(1.3)).collect();
        let rotation = gold_rotation(&times, 1).unwrap();
        let gram = rotation.transpose() * &rotation;
        assert!((gram - Mat::<f64>::identity(25, 25)).norm_max() < 1e-12);
    }
}
