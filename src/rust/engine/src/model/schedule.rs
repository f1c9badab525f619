//! An order in which a component's nodes can be made and forgotten, so that few are held at once.
//!
//! In a model over visits those are the growth factors, the stable parts and one visit's nodes,
//! however many visits there are.

use super::bounds::connected_sets;
use super::{Cell, Component};

/// One step on the normal distribution of the nodes that are held, each in a slot.
pub enum Step {
    /// A slot starts at 0.
    Open(usize),
    Covary(usize, usize, Cell),
    /// A path from a predictor.
    Shift(usize, Cell),
    /// A path to one slot from another.
    Add(usize, usize, Cell),
    /// A slot holds this outcome, which is seen and forgotten.
    Observe(usize, usize),
}

#[derive(Default)]
pub struct Schedule {
    /// Each with the other slots that it changes.
    pub steps: Vec<(Step, Vec<usize>)>,
    pub slots: usize,
    /// The component's parameters, with those that move only means last.
    pub parameters: Vec<usize>,
    /// About how many products the steps take.
    pub work: usize,
}

struct Planner<'a> {
    component: &'a Component,
    /// By the node that they lead to.
    cells: Vec<Vec<Cell>>,
    /// Sets of nodes whose residuals covary, and each node's.
    sets: Vec<Vec<usize>>,
    set_of: Vec<Option<usize>>,
    /// How many paths from each node are still to be added.
    waiting: Vec<usize>,
    /// The node in each slot.
    held: Vec<Option<usize>>,
    is_made: Vec<bool>,
    schedule: Schedule,
}

impl Schedule {
    /// `None` if the paths form a loop, or one leaves an outcome.
    pub(super) fn new(component: &Component) -> Option<Self> {
        let (nodes, paths) = (component.nodes, component.causal_order.as_ref()?);
        paths
            .iter()
            .all(|path| path.from >= nodes.outcomes)
            .then_some(())?;
        let used = || component.cells.iter().filter(|cell| !cell.is_zero());
        let links = used()
            .filter(|cell| !cell.is_path())
            .map(|cell| (cell.to, cell.from));
        let mut planner = Planner {
            component,
            cells: vec![Vec::new(); nodes.count()],
            sets: connected_sets(nodes.count(), links),
            set_of: vec![None; nodes.count()],
            waiting: vec![0; nodes.count()],
            held: Vec::new(),
            is_made: vec![false; nodes.count()],
            schedule: Self::default(),
        };
        for (k, set) in planner.sets.iter().enumerate() {
            set.iter().for_each(|&node| planner.set_of[node] = Some(k));
        }
        used().for_each(|cell| planner.cells[cell.to].push(*cell));
        paths
            .iter()
            .for_each(|path| planner.waiting[path.from] += 1);
        for outcome in 0..nodes.outcomes {
            let slot = planner.make(outcome);
            planner.push(Step::Observe(slot, outcome), slot);
            planner.held[slot] = None;
        }
        let mut schedule = planner.schedule;
        schedule.slots = planner.held.len();
        schedule.list_parameters();
        Some(schedule)
    }

    fn list_parameters(&mut self) {
        for is_shift in [false, true] {
            for (step, _) in &self.steps {
                let cell = match step {
                    Step::Covary(.., cell) | Step::Add(.., cell) if !is_shift => cell,
                    Step::Shift(_, cell) if is_shift => cell,
                    _ => continue,
                };
                let new = cell.moved_by().filter(|k| !self.parameters.contains(k));
                self.parameters.extend(new);
            }
        }
    }
}

impl Planner<'_> {
    fn push(&mut self, step: Step, slot: usize) {
        let others = (0..self.held.len()).filter(|&k| k != slot && self.held[k].is_some());
        let others: Vec<usize> = others.collect();
        self.schedule.work += match step {
            Step::Add(..) => others.len() / 2 + 2,
            Step::Observe(..) => others.len() * (others.len() + 5) / 2 + 4,
            _ => 0,
        };
        self.schedule.steps.push((step, others));
    }

    /// A node's slot, which is opened if it has none.
    fn slot(&mut self, node: usize) -> usize {
        if let Some(slot) = self.held.iter().position(|&held| held == Some(node)) {
            return slot;
        }
        let slot = self
            .held
            .iter()
            .position(Option::is_none)
            .unwrap_or(self.held.len());
        self.held.resize(self.held.len().max(slot + 1), None);
        self.held[slot] = Some(node);
        self.push(Step::Open(slot), slot);
        slot
    }

    /// Makes a node from its residual and its causes, and returns its slot.
    fn make(&mut self, node: usize) -> usize {
        if std::mem::replace(&mut self.is_made[node], true) {
            return self.slot(node);
        }
        let observed = self.component.nodes.observed();
        let paths: Vec<Cell> = self.cells[node]
            .iter()
            .copied()
            .filter(Cell::is_path)
            .collect();
        let origins: Vec<Option<usize>> = (paths.iter())
            .map(|path| (path.from >= observed).then(|| self.make(path.from)))
            .collect();
        let set = self.set_of[node].map(|k| std::mem::take(&mut self.sets[k]));
        for member in set.unwrap_or_default() {
            for cell in self.cells[member]
                .clone()
                .into_iter()
                .filter(|cell| !cell.is_path())
            {
                let (to, from) = (self.slot(cell.to), self.slot(cell.from));
                self.push(Step::Covary(to, from, cell), to);
            }
        }
        let slot = self.slot(node);
        for (path, origin) in paths.into_iter().zip(origins) {
            let Some(origin) = origin else {
                self.push(Step::Shift(slot, path), slot);
                continue;
            };
            self.push(Step::Add(slot, origin, path), slot);
            self.waiting[path.from] -= 1;
            if self.waiting[path.from] == 0 {
                self.held[origin] = None;
            }
        }
        slot
    }
}
