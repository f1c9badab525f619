//! The information of plain propagation: the normal one at fixed sites, less what the sites give way.
//! The correction's own curvature, which is about a hundredth of it, is left out.

use std::f64::consts::{FRAC_1_SQRT_2, SQRT_2};

use faer::linalg::solvers::Solve;
use faer::{Col, Mat};

use super::kernel::{Kernel, Solved};
use crate::lanes::vectorised;
use crate::linalg::{add_lower_product, add_product, add_scaled};
use crate::model::Implied;
use crate::pairs::{add_traces, fill_lane};

/// The normal part is added for this many persons at once.
const SIDE_BY_SIDE: usize = 4;

/// Sums over persons, in a kernel's own parameters.
pub struct Sums {
    information: Mat<f64>,
    /// The two matrices of [`add_traces`], for the persons who are not yet added.
    waiting: [Vec<[f64; SIDE_BY_SIDE]>; 2],
    count: usize,
    /// The loss's derivatives along pairs of basis vectors, for persons who share their moments.
    slope: Mat<f64>,
}

impl Sums {
    pub fn new(parameters: usize, vectors: usize) -> Self {
        let lanes = vec![[0.0; SIDE_BY_SIDE]; vectors * vectors];
        Self {
            information: Mat::zeros(parameters, parameters),
            waiting: [lanes.clone(), lanes],
            count: 0,
            slope: Mat::zeros(vectors, vectors),
        }
    }

    /// Adds the person in `lane`, who has these `predictors`.
    pub fn add(
        &mut self,
        kernel: &Kernel,
        (solved, lane): (&Solved, usize),
        predictors: &[f64],
        weight: f64,
    ) {
        let Some((posterior, shapes, derivatives)) = &solved.more.detail else {
            return;
        };
        let (sites, whole, all) = (
            &posterior.sites,
            &solved.more.scene.person(lane).1,
            shapes.len(),
        );
        let is_open = |a: &usize| sites[*a].is_open.0[lane] > 0.0;
        let is_exact = |a: &usize| !is_open(a) && sites[*a].tau.0[lane] != 0.0;
        let mut seen: Vec<usize> = (0..all).filter(is_open).collect();
        let open = seen.len();
        seen.extend((0..all).filter(is_exact));
        let (n, size) = (seen.len(), whole.ncols());
        let among = |matrix: &[crate::lanes::Lanes]| {
            Mat::from_fn(n, n, |a, b| matrix[seen[a] * all + seen[b]].0[lane])
        };
        let (covariance, tau) = (
            among(&posterior.covariance),
            Col::from_fn(n, |a| sites[seen[a]].tau.0[lane]),
        );
        let basis = Mat::from_fn(n, size, |a, k| whole[(sites[seen[a]].item, k)]);
        let slopes = whole
            .get(whole.nrows() - predictors.len().., ..)
            .transpose()
            * faer::ColRef::from_slice(predictors);
        let rows =
            &slopes + basis.transpose() * Col::from_fn(n, |a| posterior.pull(seen[a]).0[lane]);
        // How a change in the prior shows in the posterior.
        let carried = &basis - &covariance * (tau.as_diagonal() * &basis);
        let products = basis.transpose() * (tau.as_diagonal() * &carried);
        let outer = Mat::from_fn(size, size, |i, j| {
            weight * (rows[i] * rows[j] - 0.5 * products[(i, j)])
        });
        fill_lane(&mut self.waiting[0], self.count, &products);
        fill_lane(&mut self.waiting[1], self.count, &outer);
        self.count += 1;
        if self.count == SIDE_BY_SIDE {
            self.flush(kernel);
        }
        let mut pulled = among(&derivatives.in_covariances) * &basis;
        pulled += Col::from_fn(n, |a| derivatives.in_means[seen[a]].0[lane]) * slopes.transpose();
        add_product(
            self.slope.as_mut(),
            -weight,
            basis.transpose(),
            pulled.as_ref(),
        );

        // Each open site has two statistics, z and z^2 over the root of 2, in rows a and open + a.
        let scales: Vec<f64> = (0..open)
            .map(|a| covariance[(a, a)].sqrt().recip())
            .collect();
        let carried = Mat::from_fn(open, size, |a, k| scales[a] * carried[(a, k)]);
        let mut moves = Mat::<f64>::zeros(2 * open, kernel.parameters.len());
        for term in &kernel.terms {
            let (u, v) = (carried.col_as_slice(term.u), carried.col_as_slice(term.v));
            let (means, variances) = moves.col_as_slice_mut(term.parameter).split_at_mut(open);
            add_scaled(means, term.factor * rows[term.v], u);
            add_scaled(means, term.factor * rows[term.u], v);
            (variances.iter_mut().zip(u).zip(v))
                .for_each(|((sum, u), v)| *sum += SQRT_2 * term.factor * u * v);
        }
        let links = Mat::from_fn(2 * open, 2 * open, |i, j| {
            let (a, b) = (i % open, j % open);
            let rho = f64::from(a != b && (i < open) == (j < open))
                * covariance[(a, b)]
                * scales[a]
                * scales[b];
            if i < open { rho } else { rho * rho }
        });
        let cumulants: Vec<[f64; 2]> = (seen[..open].iter().map(|&a| &shapes[a].powers))
            .map(|powers| {
                [
                    FRAC_1_SQRT_2 * powers[0].0[lane],
                    0.5 * (powers[1].0[lane] - 3.0),
                ]
            })
            .collect();
        let excess = |matrix: &Mat<f64>| {
            let mut found = matrix.clone();
            for j in 0..found.ncols() {
                let (first, second) = found.col_as_slice_mut(j).split_at_mut(open);
                for ((first, second), [skew, excess]) in
                    first.iter_mut().zip(second).zip(&cumulants)
                {
                    (*first, *second) = (skew * *second, skew * *first + excess * *second);
                }
            }
            found
        };
        let (mut left, mut right) = (moves.clone(), excess(&moves));
        for (a, &site) in seen[..open].iter().enumerate() {
            let (shape, places) = (
                &shapes[site],
                posterior.places(site).map(|place| place.0[lane]),
            );
            let own = kernel.own[sites[site].item]
                .iter()
                .map(|term| (term.parameter, term.rates(places)));
            let own: Vec<_> = own.filter(|each| each.1 != [0.0; 3]).collect();
            for &(k, rates) in &own {
                let along =
                    |of: &dyn Fn(usize) -> f64| (0..3).map(|i| rates[i] * of(i)).sum::<f64>();
                for (row, power, unit) in [(a, 1, 1.0), (open + a, 2, FRAC_1_SQRT_2)] {
                    let change = unit * along(&|i| shape.own[i][power].0[lane]);
                    right[(row, k)] += change;
                    add_scaled(left.col_as_slice_mut(k), change, links.col_as_slice(row));
                    let later = self.information.col_as_slice_mut(k)[k..].iter_mut();
                    (later.zip(moves.get(row, k..).iter()))
                        .for_each(|(sum, own)| *sum -= weight * change * own);
                }
                for &(other, more) in &own {
                    let bend = |i: usize| (0..3).map(|j| more[j] * shape.curve[i][j].0[lane]).sum();
                    self.information[(other, k)] -= weight * along(&bend);
                }
            }
        }
        let system = Mat::<f64>::identity(2 * open, 2 * open) - excess(&links);
        system.partial_piv_lu().solve_in_place(&mut right);
        add_lower_product(
            self.information.as_mut(),
            -weight,
            right.transpose(),
            left.as_ref(),
        );
    }

    fn flush(&mut self, kernel: &Kernel) {
        let ([products, outer], count) = (&mut self.waiting, std::mem::take(&mut self.count));
        outer.iter_mut().for_each(|lanes| lanes[count..].fill(0.0));
        let (target, size) = (&mut self.information, self.slope.nrows());
        vectorised(
            #[inline(always)]
            || add_traces(target, &kernel.terms, products, outer, size),
        );
    }

    /// Adds the moments' own second derivatives, for the persons since the last call.
    pub fn add_second_derivatives(
        &mut self,
        kernel: &Kernel,
        implied: &Implied,
        target: &mut Mat<f64>,
    ) {
        (kernel.component.basis).add_second_derivatives(target, implied, &self.slope);
        self.slope.fill(0.0);
    }

    pub fn finish(mut self, kernel: &Kernel, target: &mut Mat<f64>) {
        self.flush(kernel);
        for (j, &column) in kernel.parameters.iter().enumerate() {
            for (i, &row) in kernel.parameters.iter().enumerate().skip(j) {
                target[(row, column)] += self.information[(i, j)];
            }
        }
    }
}
