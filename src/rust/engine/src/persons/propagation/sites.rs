//! Expectation propagation: each answer's density is replaced by the normal *site*
//! `exp(nu a - tau a^2 / 2)` that gives its latent response `a` the same mean and variance.

use std::f64::consts::TAU;

use super::scene::Scene;
use crate::family::{Answers, Item, Normal, Shape};
use crate::lanes::Lanes;

const MOST_SWEEPS: usize = 60;

/// An item that somebody in the batch has answered. Its response is counted from `expected`.
pub struct Site {
    pub item: usize,
    answers: Answers,
    expected: Lanes,
    /// 1 for the persons whose answer leaves the response in doubt, and 0 for the others.
    pub is_open: Lanes,
    pub tau: Lanes,
    nu: Lanes,
}

/// The normal posterior that the sites give.
pub struct Posterior {
    pub sites: Vec<Site>,
    mean: Vec<Lanes>,
    /// Row by row. Until the sites are settled, only the lower triangle holds.
    pub covariance: Vec<Lanes>,
    /// What the log-likelihood has from the changes in volume, and from exact scores.
    log: Lanes,
    column: Vec<Lanes>,
    pub sweeps: usize,
}

impl Site {
    /// `is_seen` is 1 for those who have answered.
    #[inline(always)]
    pub fn new(item: usize, answers: Answers, expected: Lanes, is_seen: Lanes) -> Self {
        let is_open = Lanes::each(
            #[inline(always)]
            |k| f64::from(answers.precision.0[k] < f64::INFINITY),
        );
        // Until the posterior takes it up, `tau` says who has answered.
        Self {
            item,
            answers,
            expected,
            is_open: is_open * is_seen,
            tau: is_seen,
            nu: Lanes::ZERO,
        }
    }
}

impl Posterior {
    #[inline(always)]
    pub fn new(sites: Vec<Site>, scene: &Scene) -> Self {
        let (n, p) = (sites.len(), scene.slopes.len());
        let mut covariance = Vec::with_capacity(n * n);
        for row in &sites {
            covariance.extend(
                sites
                    .iter()
                    .map(|column| scene.covariance[row.item * p + column.item]),
            );
        }
        let zeros = vec![Lanes::ZERO; n];
        let mut found = Self {
            sites,
            mean: zeros.clone(),
            covariance,
            log: Lanes::ZERO,
            column: zeros,
            sweeps: 0,
        };
        for a in 0..n {
            let site = &mut found.sites[a];
            let is_exact = std::mem::take(&mut site.tau) - site.is_open;
            // An exact score is a normal site of any variance that is taken from its response's.
            let variance = scene.covariance[site.item * (p + 1)].only(is_exact, 1.0);
            let tau = site.answers.precision.only(site.is_open, 0.0) + is_exact / variance;
            if tau != Lanes::ZERO {
                let gap = site.answers.centre - site.expected;
                found.covariance[a * (n + 1)] -= is_exact * variance;
                found.log -= is_exact * ((variance * TAU).ln() + gap * gap * tau) * 0.5;
                found.change(a, tau, tau * gap);
            }
        }
        found
    }

    /// Adds to one site's parameters.
    #[inline(always)]
    fn change(&mut self, a: usize, tau: Lanes, nu: Lanes) {
        let n = self.sites.len();
        self.sites[a].tau += tau;
        self.sites[a].nu += nu;
        for (b, entry) in self.column.iter_mut().enumerate() {
            *entry = self.covariance[a.max(b) * n + a.min(b)];
        }
        let share = Lanes::ONE / (Lanes::ONE + tau * self.column[a]);
        self.log += share.ln() * 0.5;
        let shift = (nu - tau * self.mean[a]) * share;
        Lanes::add_scaled(&mut self.mean, shift, &self.column);
        let rate = tau * share * -1.0;
        for (b, &entry) in self.column.iter().enumerate() {
            Lanes::add_scaled(
                &mut self.covariance[b * n..][..=b],
                entry * rate,
                &self.column,
            );
        }
    }

    /// One response's distribution without its own site, and with it. The sites of densities that
    /// are not log-concave may have negative precisions, and give this cavity a negative variance.
    #[inline(always)]
    fn cavity(&self, a: usize) -> [Normal; 2] {
        let site = &self.sites[a];
        let variance = self.covariance[a * (self.sites.len() + 1)].only(site.is_open, 1.0);
        let (mean, tau, nu) = (
            self.mean[a] * site.is_open,
            site.tau * site.is_open,
            site.nu * site.is_open,
        );
        let share = Lanes::ONE / (Lanes::ONE - tau * variance);
        [
            Normal {
                mean: site.expected + (mean - nu * variance) * share,
                variance: variance * share,
            },
            Normal {
                mean: site.expected + mean,
                variance,
            },
        ]
    }

    /// Sweeps over the sites until none moves its response by `tolerance` standard deviations.
    #[inline(always)]
    pub fn settle(&mut self, items: &[Item], tolerance: f64) {
        let (n, mut largest) = (self.sites.len(), Lanes::ONE);
        while self.sweeps < MOST_SWEEPS && !largest.is_between(-1.0, tolerance * tolerance) {
            (self.sweeps, largest) = (self.sweeps + 1, Lanes::ZERO);
            for a in 0..n {
                let site = &self.sites[a];
                if site.is_open == Lanes::ZERO {
                    continue;
                }
                let [cavity, now] = self.cavity(a);
                let found = items[site.item]
                    .response()
                    .tilt(&site.answers, &cavity, &now)
                    .moments;
                // An interval has no moments under an improper cavity, and its site then stays.
                let moves = site.is_open.only(found.variance, 0.0);
                let (after, before) = (Lanes::ONE / found.variance, Lanes::ONE / now.variance);
                let (tau, gap) = (
                    (after - before).only(moves, 0.0),
                    (found.mean - now.mean).only(moves, 0.0),
                );
                let nu = (gap * after + tau * (now.mean - site.expected)).only(moves, 0.0);
                largest = largest
                    .max(gap * gap * before)
                    .max(tau * tau * now.variance * now.variance);
                self.change(a, tau, nu);
            }
        }
        for a in 0..n {
            for b in 0..a {
                self.covariance[b * n + a] = self.covariance[a * n + b];
            }
        }
    }

    /// The log-likelihood before its correction, and each site's tilted distribution.
    #[inline(always)]
    pub fn finish(&self, items: &[Item], curved: bool) -> (Lanes, Vec<Shape>) {
        let (mut log, mut shapes) = (self.log, Vec::with_capacity(self.sites.len()));
        for (a, site) in self.sites.iter().enumerate() {
            log += site.nu * self.mean[a] * 0.5;
            if site.is_open == Lanes::ZERO {
                shapes.push(Shape::default());
                continue;
            }
            let ([cavity, now], response) = (self.cavity(a), items[site.item].response());
            let mut shape = response.shape(&site.answers, &cavity, &now, curved);
            // The answer's mass under the cavity takes the place of the site's.
            let (centre, widening) = (cavity.mean - site.expected, cavity.variance / now.variance);
            let exponent =
                site.nu * (site.nu * cavity.variance + centre * 2.0) - site.tau * centre * centre;
            log += (shape.log + (widening.abs().ln() - exponent / widening) * 0.5)
                .only(site.is_open, 0.0);
            if site.is_open != Lanes::ONE {
                shape.keep(site.is_open);
            }
            shapes.push(shape);
        }
        (log, shapes)
    }

    /// The derivative in a site's expected response, before the correction.
    #[inline(always)]
    pub fn pull(&self, a: usize) -> Lanes {
        self.sites[a].nu - self.sites[a].tau * self.mean[a]
    }

    /// The reciprocal of an open site's standard deviation, and 0 for any other.
    #[inline(always)]
    pub fn scale(&self, a: usize) -> Lanes {
        let variance = self.covariance[a * (self.sites.len() + 1)];
        (Lanes::ONE / variance.sqrt()).only(self.sites[a].is_open, 0.0)
    }

    pub fn places(&self, a: usize) -> [Lanes; 2] {
        self.sites[a].answers.places
    }
}
