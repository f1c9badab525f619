//! The rotation of exploratory factors in any model, with its derivatives in the parameters.

mod axes;
mod criterion;
mod tiles;
mod turn;

use faer::{Mat, MatRef};

use crate::control::Control;
use crate::error::{Error, Result};
use crate::linalg::add_scaled;
use crate::model::{Kind, Model};
use axes::DIFFERENCE;
pub use criterion::Criterion;
use tiles::{Places, Tile, Turn};
use turn::Choice;
pub use turn::Rotation;

/// Blocks of factors that share their loadings, and so turn together.
pub struct Set {
    pub rotation: Rotation,
    /// Each block's component and nodes. The first has uncorrelated residuals of variance 1.
    pub blocks: Vec<(usize, Vec<usize>)>,
    /// The first block's items.
    pub items: Vec<usize>,
}

impl Set {
    fn is_oblique(&self) -> bool {
        self.rotation.oblique || self.rotation.promax
    }

    /// The terms of each item's loadings and residual variance.
    fn cells(&self, places: &Places) -> Mat<Option<usize>> {
        let (component, factors) = &self.blocks[0];
        Mat::from_fn(self.items.len(), factors.len() + 1, |i, j| {
            let item = self.items[i];
            match factors.get(j) {
                Some(&factor) => places.find(*component, Kind::Regression, item, factor),
                None => places.find(*component, Kind::Covariance, item, item),
            }
        })
    }
}

pub struct Rotated {
    pub terms: Vec<usize>,
    pub values: Vec<f64>,
    /// Parameters by those terms; NaN if it was not wanted.
    pub jacobian: Mat<f64>,
}

impl Rotated {
    fn place(&self, term: usize) -> Option<usize> {
        self.terms.iter().position(|&other| other == term)
    }

    pub(super) fn slopes(&self, term: usize) -> Option<&[f64]> {
        self.place(term).map(|k| self.jacobian.col_as_slice(k))
    }
}

/// The criterion's least value in a set, and how many starts reached it.
pub type Optimum = (f64, usize);

/// A model's sets at some parameters.
#[derive(Clone, Copy)]
pub struct Rotator<'a> {
    pub sets: &'a [Set],
    pub model: &'a Model,
    pub theta: &'a [f64],
    /// Whether the Jacobian is wanted.
    pub slopes: bool,
}

impl Rotator<'_> {
    /// The best rotation from random starts.
    pub fn best(self, control: Control) -> Result<(Rotated, Vec<Optimum>)> {
        let mut optima = Vec::new();
        let rotated = self.each(|set, _, cells| {
            let (choice, optimum) = set.rotation.best(cells, control)?;
            optima.push(optimum);
            Ok(choice)
        })?;
        Ok((rotated, optima))
    }

    /// The rotation next to `reference`, with its factors in the same order and direction.
    pub fn near(self, reference: &Rotated) -> Result<Rotated> {
        self.each(|set, terms, cells| {
            let aim = Mat::from_fn(cells.nrows(), cells.ncols() - 1, |i, j| {
                let place = terms[(i, j)].and_then(|term| reference.place(term));
                place.map_or(0.0, |k| reference.values[k])
            });
            (set.rotation.near(cells, aim.as_ref())).ok_or(Error::Unrotatable)
        })
    }

    /// `choose` takes a set with the terms and the values of its cells.
    fn each(
        self,
        mut choose: impl FnMut(&Set, &Mat<Option<usize>>, MatRef<f64>) -> Result<Choice>,
    ) -> Result<Rotated> {
        let (model, theta, places) = (self.model, self.theta, Places::new(self.model));
        let (mut turns, mut turn_slopes) = (Vec::new(), Vec::new());
        for set in self.sets {
            let terms = set.cells(&places);
            let (cells, m) = (tiles::values(&terms, model, theta), terms.ncols() - 1);
            let free: Vec<_> = tiles::free(&terms, model).filter(|_| self.slopes).collect();
            let choice = choose(set, &terms, cells.as_ref())?;
            let (turn, by_cell) = (set.rotation)
                .settle(cells.as_ref(), choice, free.iter().map(|own| own.0))
                .ok_or(Error::Unrotatable)?;
            let mut by_parameter = Mat::<f64>::zeros(theta.len(), m * m);
            for (&(_, parameter, factor), slope) in free.iter().zip(by_cell) {
                (0..m * m)
                    .for_each(|k| by_parameter[(parameter, k)] += factor * slope[(k % m, k / m)]);
            }
            turns.push(Turn::new(turn));
            turn_slopes.push(by_parameter);
        }
        Ok(self.apply(&Tile::all(model, &places, self.sets), turns, &turn_slopes))
    }

    /// `turn_slopes` has each set's parameters by the entries of its turn.
    fn apply(self, tiles: &[Tile], mut turns: Vec<Turn>, turn_slopes: &[Mat<f64>]) -> Rotated {
        let count = tiles.iter().map(|tile| tile.turned.len()).sum();
        let unknown = if self.slopes { 0.0 } else { f64::NAN };
        let mut found = Rotated {
            terms: Vec::new(),
            values: Vec::new(),
            jacobian: Mat::full(self.theta.len(), count, unknown),
        };
        let mut placed = Vec::new();
        for tile in tiles {
            let (own, [left, right]) = (
                tiles::values(&tile.terms, self.model, self.theta),
                tile.sides(&turns),
            );
            let (turned, first) = (&left * &own * &right, found.terms.len());
            for (k, &(i, j)) in tile.turned.iter().enumerate() {
                found.terms.extend(tile.terms[(i, j)]);
                found.values.push(turned[(i, j)]);
                for ((a, b), parameter, factor) in tiles::free(&tile.terms, self.model) {
                    found.jacobian[(parameter, first + k)] += factor * left[(i, a)] * right[(b, j)];
                }
            }
            placed.push((tile, own, first));
        }
        for (s, slopes) in turn_slopes.iter().enumerate().filter(|_| self.slopes) {
            let (here, m) = (turns[s].clone(), turns[s].matrix.nrows());
            for entry in 0..m * m {
                let mut moved = here.matrix.clone();
                moved[(entry % m, entry / m)] += DIFFERENCE;
                turns[s] = Turn::new(moved);
                for (tile, own, first) in placed.iter().filter(|own| own.0.sets.contains(&Some(s)))
                {
                    let [left, right] = tile.sides(&turns);
                    let turned = left * own * right;
                    for (k, &at) in (*first..).zip(&tile.turned) {
                        let change = (turned[at] - found.values[k]) / DIFFERENCE;
                        let column = found.jacobian.col_as_slice_mut(k);
                        add_scaled(column, change, slopes.col_as_slice(entry));
                    }
                }
            }
            turns[s] = here;
        }
        found
    }
}
