//! The pairwise correction of Opper, Paquet and Winther (2013), and the corrected derivatives.
//! `docs/engine.md` gives the equations, in the same letters.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use super::sites::Posterior;
use crate::family::Shape;
use crate::lanes::Lanes;

/// A log-likelihood's derivatives in the sites' moments and own arguments.
pub struct Derivatives {
    pub in_means: Vec<Lanes>,
    /// Twice those in the covariances, row by row.
    pub in_covariances: Vec<Lanes>,
    pub in_own: Vec<[Lanes; 3]>,
}

/// The correction and the derivatives of the whole. With a `share` of 0 they are the plain ones.
#[inline(always)]
pub fn correct(posterior: &Posterior, shapes: &[Shape], share: f64) -> (Lanes, Derivatives) {
    let (n, v) = (shapes.len(), &posterior.covariance);
    let zeros = |count: usize| vec![Lanes::ZERO; count];
    let (mut scales, mut cumulants) = (zeros(n), vec![[Lanes::ZERO; 2]; n]);
    for (a, shape) in shapes.iter().enumerate() {
        scales[a] = posterior.scale(a);
        cumulants[a] = [
            shape.powers[0],
            shape.powers[1] - posterior.sites[a].is_open * 3.0,
        ];
    }
    // The correlations without their diagonal, and the derivatives in the cumulants and in V.
    let (mut r, mut w, mut in_cumulants) = (zeros(n * n), zeros(n * n), vec![[Lanes::ZERO; 2]; n]);
    for a in 0..n {
        for b in 0..a {
            let both = scales[a] * scales[b];
            let rho = v[a * n + b] * both;
            let square = rho * rho * share;
            let powers = [
                square * rho * (1.0 / 6.0),
                square * rho * rho * (1.0 / 24.0),
            ];
            for k in 0..2 {
                in_cumulants[a][k] += cumulants[b][k] * powers[k];
                in_cumulants[b][k] += cumulants[a][k] * powers[k];
            }
            let half = cumulants[a][0] * cumulants[b][0] * square * 0.25
                + cumulants[a][1] * cumulants[b][1] * powers[0] * 0.5;
            (r[a * n + b], r[b * n + a], w[a * n + b], w[b * n + a]) =
                (rho, rho, half * both, half * both);
            w[a * (n + 1)] -= half * rho * scales[a] * scales[a];
            w[b * (n + 1)] -= half * rho * scales[b] * scales[b];
        }
    }
    // Row b holds column b of WV.
    let mut wv = zeros(n * n);
    for (target, own) in wv.chunks_exact_mut(n).zip(v.chunks_exact(n)) {
        for (entry, row) in target.iter_mut().zip(w.chunks_exact(n)) {
            *entry = Lanes::dot(row, own);
        }
    }
    let (mut value, mut weights) = (Lanes::ZERO, vec![[Lanes::ZERO; 4]; n]);
    let (mut in_site, mut in_cavity) = (zeros(n), vec![[Lanes::ZERO; 2]; n]);
    for (a, shape) in shapes.iter().enumerate() {
        let ([skew, excess], [first, second]) = (cumulants[a], in_cumulants[a]);
        value += (skew * first + excess * second) * 0.5;
        let [third, fourth, fifth, sixth] = shape.powers;
        // The derivatives in the means of z to z^4.
        let own = [
            first * -3.0 - skew * second * 4.0,
            skew * first * -1.5 - fourth * second * 2.0,
            first,
            second,
        ];
        in_cavity[a] = [
            Lanes::dot(&own, &[Lanes::ONE, third, fourth, fifth]),
            Lanes::dot(
                &own,
                &[third, fourth - Lanes::ONE, fifth - third, sixth - fourth],
            ) * FRAC_1_SQRT_2,
        ];
        in_site[a] =
            Lanes::dot(&wv[a * n..][..n], &v[a * n..][..n]) * scales[a] * scales[a] * SQRT_2;
        weights[a] = own;
    }
    // The adjoint of the sweeps, which settles as fast as they did.
    let (mut x, mut y) = ([zeros(n), zeros(n)], vec![[Lanes::ZERO; 2]; n]);
    for _ in 0..posterior.sweeps {
        for a in (0..n).rev() {
            let (mut first, mut second) = (Lanes::ZERO, in_site[a]);
            for ((&rho, &one), &other) in r[a * n..][..n].iter().zip(&x[0]).zip(&x[1]) {
                first += rho * one;
                second += rho * rho * other;
            }
            let skew = cumulants[a][0] * FRAC_1_SQRT_2;
            x[0][a] = in_cavity[a][0] + skew * second;
            x[1][a] = in_cavity[a][1] + skew * first + cumulants[a][1] * second * 0.5;
            y[a] = [first, second * FRAC_1_SQRT_2];
        }
    }
    let mut found = Derivatives {
        in_means: zeros(n),
        in_covariances: r,
        in_own: vec![[Lanes::ZERO; 3]; n],
    };
    for a in 0..n {
        for (total, own) in found.in_own[a].iter_mut().zip(&shapes[a].own) {
            *total = own[0] + Lanes::dot(&weights[a], &own[1..]) + Lanes::dot(&y[a], &own[1..]);
        }
        x[0][a] *= scales[a];
        let diagonal = x[1][a] * scales[a] * scales[a] * FRAC_1_SQRT_2;
        w[a * (n + 1)] += diagonal;
        for b in 0..n {
            wv[b * n + a] += diagonal * v[a * n + b];
        }
    }
    let mut pulls = zeros(n);
    for (a, pull) in pulls.iter_mut().enumerate() {
        *pull = posterior.pull(a);
    }
    for (a, site) in posterior.sites.iter().enumerate() {
        let row = &v[a * n..][..n];
        let shift = x[0][a] - site.tau * Lanes::dot(row, &x[0]);
        found.in_means[a] = pulls[a] + shift;
        for (b, other) in posterior.sites[..=a].iter().enumerate() {
            let inner = row[b] + Lanes::dot(row, &wv[b * n..][..n]) * 2.0;
            let entry = pulls[a] * found.in_means[b]
                + shift * pulls[b]
                + site.tau * other.tau * inner
                + (w[a * n + b] - site.tau * wv[a * n + b] - other.tau * wv[b * n + a]) * 2.0;
            (
                found.in_covariances[a * n + b],
                found.in_covariances[b * n + a],
            ) = (entry, entry);
        }
        found.in_covariances[a * (n + 1)] -= site.tau;
    }
    (value, found)
}
