//! The outcomes given some factors, such as those of growth.
//!
//! Classes mostly differ only in such factors, and persons' own values only weigh them. Given the
//! factors, everyone in those classes has the same covariances.

use super::{Cell, Component, Nodes, Value};

/// Classes of one group that are alike given the `factors`.
pub struct Given {
    pub factors: Vec<usize>,
    /// Without the factors' own means and covariances.
    pub component: Component,
    /// Each class's number in the group, with those cells. They count the factors from 0, and a
    /// mean's predictor too.
    pub classes: Vec<(usize, Vec<Cell>)>,
}

impl Given {
    /// Whether the factors are all that the outcomes share.
    pub fn is_independent(&self) -> bool {
        let outcomes = self.component.nodes.outcomes;
        (self.component.cells.iter()).all(|cell| match cell.is_path() {
            true => cell.from >= outcomes,
            false => cell.is_variance() && cell.to < outcomes,
        })
    }
}

/// One group's classes, each in one [`Given`].
pub type Division = Vec<Given>;

/// The ways to divide a group's classes, the cheapest first. There is none if an own value weighs
/// a factor that covaries with anything but other such factors.
pub fn divisions(classes: &[Component]) -> Vec<Division> {
    let cells = || (classes.iter().flat_map(|class| &class.cells)).filter(|cell| !cell.is_zero());
    let nodes = classes[0].nodes;
    let mut is_caused: Vec<bool> = (0..nodes.count()).map(|k| k < nodes.observed()).collect();
    for cell in cells().filter(|cell| cell.is_path()) {
        is_caused[cell.to] |= !(nodes.outcomes..nodes.observed()).contains(&cell.from);
    }
    let with_partners = |mut marked: Vec<bool>| {
        let links = || cells().filter(|cell| !cell.is_path());
        while let Some(link) = links().find(|link| marked[link.to] != marked[link.from]) {
            (marked[link.to], marked[link.from]) = (true, true);
        }
        marked
    };
    let (is_caused, mut is_factor) = (with_partners(is_caused), vec![false; nodes.count()]);
    for cell in cells().filter(|cell| cell.is_own()) {
        if is_caused[cell.from] || !matches!(cell.value, Value::Own { .. }) {
            return Vec::new();
        }
        is_factor[cell.from] = true;
    }
    let plain = divide(classes, nodes, &with_partners(is_factor.clone()));
    let is_shared = |cell: &Cell| classes.iter().all(|class| class.cells.contains(cell));
    for cell in cells().filter(|cell| !is_caused[cell.to]) {
        is_factor[cell.to] |= !is_shared(cell);
    }
    let shared = divide(classes, nodes, &with_partners(is_factor));
    match shared.len() < plain.len() {
        true => vec![shared, plain],
        false => vec![plain],
    }
}

fn divide(classes: &[Component], nodes: Nodes, is_factor: &[bool]) -> Division {
    let factors: Vec<usize> = (0..nodes.count()).filter(|&k| is_factor[k]).collect();
    let place = |node: usize| factors.partition_point(|&factor| factor < node);
    let mut division = Division::new();
    for (class, component) in classes.iter().enumerate() {
        let (mut own, rest): (Vec<Cell>, Vec<Cell>) = (component.cells.iter())
            .filter(|cell| !cell.is_zero())
            .partition(|cell| is_factor[cell.to]);
        for cell in &mut own {
            cell.to = place(cell.to);
            cell.from = match cell.is_path() {
                true => cell.from - nodes.outcomes,
                false => place(cell.from),
            };
        }
        match (division.iter_mut()).find(|given| given.component.cells == rest) {
            Some(given) => given.classes.push((class, own)),
            None => division.push(Given {
                factors: factors.clone(),
                component: Component::new(nodes, rest),
                classes: vec![(class, own)],
            }),
        }
    }
    division
}
