//! One class of one group: its cells, sorted by their part in the likelihood.

use std::sync::OnceLock;

use super::schedule::Schedule;
use super::{Basis, Cell, Kind, Nodes, Value};
use crate::family::{Family, Item, Residual};

/// The cells of one class in one group.
pub(crate) struct Component {
    pub nodes: Nodes,
    /// Paths and covariances.
    pub cells: Vec<Cell>,
    /// The items' own values, by item and label, and their scales.
    pub scaling: Vec<Cell>,
    pub membership: Vec<Cell>,
    pub settings: Vec<Cell>,
    /// The paths, each after every path into its origin. `None` if they form a loop.
    pub(super) causal_order: Option<Vec<Cell>>,
    pub basis: Basis,
    pub(super) folded: Option<Box<Component>>,
    schedule: OnceLock<Option<Schedule>>,
}

impl Component {
    pub fn all_cells(&self) -> impl Iterator<Item = &Cell> {
        (self.cells.iter().chain(&self.scaling))
            .chain(&self.membership)
            .chain(&self.settings)
    }

    pub fn schedule(&self) -> Option<&Schedule> {
        self.schedule.get_or_init(|| Schedule::new(self)).as_ref()
    }

    /// One outcome's thresholds, or its dispersion and inflation, in rising order of their labels.
    pub fn own_cells(&self, outcome: usize) -> impl Iterator<Item = &Cell> {
        let first = self.scaling.partition_point(|cell| cell.to < outcome);
        (self.scaling[first..].iter())
            .take_while(move |cell| cell.to == outcome)
            .filter(|cell| cell.kind != Kind::Scale)
    }

    pub fn items(&self, families: &[Family], theta: &[f64]) -> Vec<Item> {
        let item = |(outcome, &family): (usize, &Family)| {
            let cells: Vec<&Cell> = self.own_cells(outcome).collect();
            let alike = cells.chunk_by(|a, b| a.from == b.from);
            let sum = |cells: &[&Cell]| {
                (
                    cells.iter().map(|cell| cell.at(theta)).sum::<f64>(),
                    cells[0].from,
                )
            };
            let (values, labels) = alike.map(sum).unzip();
            Item {
                family,
                variance: 0.0,
                values,
                labels,
            }
        };
        let mut items: Vec<Item> = families.iter().enumerate().map(item).collect();
        for cell in self.cells.iter().filter(|cell| cell.is_variance()) {
            (items.get_mut(cell.to).into_iter()).for_each(|item| item.variance += cell.at(theta));
        }
        items
    }

    /// The same distribution of the outcomes, in which a latent variable that only adds to one normal
    /// residual is a part of it. That spares an integral a dimension. `None` if there is no such one.
    pub(super) fn fold(&self, families: &[Family]) -> Option<Self> {
        let mut cells: Vec<Cell> = self
            .cells
            .iter()
            .copied()
            .filter(|cell| !cell.is_zero())
            .collect();
        let count = cells.len();
        for node in self.nodes.observed()..self.nodes.count() {
            let (own, mut rest): (Vec<Cell>, Vec<Cell>) = cells
                .iter()
                .partition(|cell| cell.to == node || cell.from == node);
            let [path, variance] = own[..] else {
                continue;
            };
            let [path, variance] = if path.is_variance() {
                [variance, path]
            } else {
                [path, variance]
            };
            let is_normal = families
                .get(path.to)
                .is_some_and(|family| family.residual() == Residual::Normal);
            if let (Value::Fixed(weight), Value::Free { parameter, factor }, true) = (
                path.value,
                variance.value,
                is_normal && path.is_path() && variance.is_variance(),
            ) {
                let value = Value::Free {
                    parameter,
                    factor: factor * weight * weight,
                };
                rest.push(Cell {
                    to: path.to,
                    from: path.to,
                    value,
                    ..variance
                });
                cells = rest;
            }
        }
        (cells.len() < count).then(|| Self::new(self.nodes, [cells, self.scaling.clone()].concat()))
    }

    /// The component that a grid integrates.
    pub fn for_grid(&self) -> &Self {
        self.folded.as_deref().unwrap_or(self)
    }

    /// The latent variables that have a variance of their own, if the items are independent given those.
    pub fn common_factors(&self, families: &[Family]) -> Option<Vec<usize>> {
        let (p, mut varies) = (self.nodes.outcomes, vec![false; self.nodes.count()]);
        for cell in self.cells.iter().filter(|cell| !cell.is_zero()) {
            let links = cell.from < p || !cell.is_path() && cell.to < p;
            varies[cell.to] |= cell.is_variance();
            (cell.is_variance() || !links).then_some(())?;
        }
        let is_plain =
            |(family, &varies): (&Family, &bool)| varies != (family.residual() == Residual::Added);
        (families.iter().zip(&varies).all(is_plain)).then(|| {
            (self.nodes.observed()..varies.len())
                .filter(|&node| varies[node])
                .collect()
        })
    }

    pub(super) fn new(nodes: Nodes, mut cells: Vec<Cell>) -> Self {
        let (mut scaling, mut membership, mut settings) = (Vec::new(), Vec::new(), Vec::new());
        cells.retain(|cell| {
            match cell.kind {
                Kind::Membership => membership.push(*cell),
                Kind::Setting => settings.push(*cell),
                _ if cell.is_scaling() => scaling.push(*cell),
                _ => return true,
            }
            false
        });
        scaling.sort_by_key(|cell| (cell.to, cell.from));
        Self {
            scaling,
            membership,
            settings,
            schedule: OnceLock::new(),
            nodes,
            causal_order: causal_order(nodes, &cells),
            basis: Basis::new(nodes, &cells),
            folded: None,
            cells,
        }
    }
}

fn causal_order(nodes: Nodes, cells: &[Cell]) -> Option<Vec<Cell>> {
    let mut paths: Vec<Cell> = (cells.iter().copied())
        .filter(|cell| cell.is_path() && !cell.is_zero())
        .collect();
    // A node's depth is the longest chain of paths into it, which only a loop keeps raising.
    let mut depth = vec![0; nodes.count()];
    for _ in 0..=nodes.count() {
        let mut settled = true;
        for path in &paths {
            if depth[path.to] <= depth[path.from] {
                depth[path.to] = depth[path.from] + 1;
                settled = false;
            }
        }
        if settled {
            paths.sort_by_key(|path| depth[path.to]);
            return Some(paths);
        }
    }
    None
}
