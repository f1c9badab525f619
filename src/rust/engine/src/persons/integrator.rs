//! Which integral a model gets.

use std::rc::Rc;

use super::exact::Exact;
use super::propagation::{Accuracy, Kernel, Propagation};
use super::quadrature::{Quadrature, RULES};
use super::{Integral, filter};
use crate::data::{Piece, batches};
use crate::family::Residual;
use crate::model::given::Given;
use crate::model::{Bounds, Component, Model};
use crate::normal::Information;

/// Up to this many items, propagation is the faster guide for a search even where a grid would do.
const FEW_ITEMS: usize = 24;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Integrator {
    /// Every item is normal.
    Normal,
    /// The same, one score after another.
    Filter,
    /// Nothing is random, so the answers' densities multiply.
    Product,
    /// A grid over a few `factors`, with the `rule` of this number.
    Quadrature {
        factors: usize,
        rule: usize,
    },
    Propagation(Accuracy),
}

impl Integrator {
    /// The most exact kind that the model allows, with its coarsest rule.
    pub(crate) fn of(model: &Model) -> Self {
        if model.is_normal() {
            return Self::for_normal(model, model.has_own_formulas());
        }
        let counts = (model.components.iter()).map(|part| {
            part.for_grid()
                .common_factors(&model.families)
                .map_or(usize::MAX, |own| own.len())
        });
        match counts.max().unwrap_or(0) {
            0 if is_folded(model) => Self::Quadrature {
                factors: 0,
                rule: 0,
            },
            0 => Self::Product,
            factors if factors < RULES.len() => Self::Quadrature { factors, rule: 0 },
            _ => Self::Propagation(Accuracy::USUAL),
        }
    }

    /// The cheaper of the two for normal items. Whole matrices serve a batch of persons at once, unless
    /// they must be built `one_by_one`, as they are for a Hessian and for own formulas.
    fn for_normal(model: &Model, one_by_one: bool) -> Self {
        let whole = model.nodes.outcomes.pow(3);
        let is_cheaper = |part: &Component| {
            part.schedule().is_some_and(|own| match one_by_one {
                true => own.work * own.parameters.len() < 20 * (whole + 500),
                // Classes often share their whole matrices.
                false => model.nodes.outcomes > 12 && 5 * own.work * model.classes < whole,
            })
        };
        match model.has_own_values() && model.components.iter().all(is_cheaper) {
            true => Self::Filter,
            false => Self::Normal,
        }
    }

    /// Whether a loss should first try to take the items given their factors. With residuals that do
    /// not covary, that too costs only in proportion to the visits.
    pub(super) fn tries_factors(self, model: &Model) -> bool {
        let all = || model.divisions().iter().flatten().flatten();
        self == Self::Normal || self == Self::Filter && all().all(Given::is_independent)
    }

    /// For normal items that cannot be taken given their factors.
    pub(super) fn without_factors(self, model: &Model) -> Self {
        let has_schedules = || {
            model
                .components
                .iter()
                .all(|part| part.schedule().is_some())
        };
        match self {
            Self::Normal if !model.has_own_formulas() && has_schedules() => Self::Filter,
            other => other,
        }
    }

    /// For one pass whose results are reported.
    pub(crate) fn for_results(model: &Model) -> Self {
        match Self::of(model) {
            Self::Normal => Self::for_normal(model, true),
            Self::Quadrature { factors, .. } => Self::Quadrature { factors, rule: 2 },
            Self::Propagation(_) => Self::Propagation(Accuracy::FULL),
            other => other,
        }
    }

    /// For the expectations of latent variables, some of which a grid does not know.
    pub(super) fn for_scores(model: &Model) -> Self {
        match is_folded(model) {
            _ if model.is_normal() => Self::Normal,
            true => Self::Propagation(Accuracy::FULL),
            false => Self::for_results(model).in_full(),
        }
    }

    /// For the many passes of a search for classes.
    pub(crate) fn for_search(model: &Model) -> Self {
        match Self::of(model) {
            grid @ Self::Quadrature { .. } if model.nodes.outcomes > FEW_ITEMS => grid,
            // Unless an item's residual is normal, each of its sites needs a rule of its own.
            grid @ Self::Quadrature { factors: 1, .. }
                if (model.families.iter()).all(|family| family.residual() != Residual::Normal) =>
            {
                grid
            }
            Self::Quadrature { .. } | Self::Propagation(_) => Self::Propagation(Accuracy::ROUGH),
            other => other,
        }
    }

    pub(crate) const PROPAGATION: Self = Self::Propagation(Accuracy::USUAL);

    /// The next finer rule.
    pub(crate) fn finer(self) -> Option<Self> {
        match self {
            Self::Quadrature { factors, rule } if rule + 1 < RULES[factors].len() => {
                Some(Self::Quadrature {
                    factors,
                    rule: rule + 1,
                })
            }
            _ => None,
        }
    }

    /// The one for a loss's curvature, which needs fewer digits than its value. Only a large grid
    /// makes that worth having.
    pub(super) fn for_curvature(self, model: &Model, theta: &[f64]) -> Self {
        match self {
            // A grid's curvature passes through the root of the factors' covariances, and there loses all its digits.
            Self::Quadrature { .. } if has_flat_factors(model, theta) => Self::PROPAGATION,
            Self::Normal => Self::for_normal(model, true),
            Self::Quadrature { factors: 3, rule } => Self::Quadrature {
                factors: 3,
                rule: rule.saturating_sub(1),
            },
            other => other,
        }
    }

    /// Those for each factor, if it has a grid.
    pub fn points(self) -> Option<usize> {
        match self {
            Self::Quadrature { factors, rule } => Some(RULES[factors][rule]),
            _ => None,
        }
    }

    /// Whether persons with different own values can be taken side by side.
    pub(super) fn has_lanes(self) -> bool {
        matches!(self, Self::Filter | Self::Product | Self::Propagation(_))
    }

    /// The kernels of a group's classes, for one that has lanes.
    pub(super) fn kernels<'a>(
        self,
        model: &'a Model,
        group: usize,
        theta: &'a [f64],
    ) -> Option<Vec<Kernel<'a>>> {
        let accuracy = match self {
            Self::Propagation(accuracy) => Some(accuracy),
            _ => None,
        };
        (model
            .classes_of(group)
            .iter()
            .map(|part| Kernel::new(model, part, theta, accuracy)))
        .collect()
    }

    /// Each class's integral for a `run` of pieces; `None` where the likelihood is not defined.
    /// They will be asked for this `kind` of information.
    pub(super) fn integrals<'a>(
        self,
        model: &'a Model,
        theta: &'a [f64],
        run: &[Piece],
        kind: Option<Information>,
    ) -> Option<Vec<Box<dyn Integral + 'a>>> {
        let (group, own) = (run[0].group, &run[0].own);
        if self.has_lanes() {
            let batches: Rc<[_]> = batches(run).into();
            if self == Self::Filter {
                let integral = |part| filter::integral(part, theta, batches.clone(), kind);
                return model.classes_of(group).iter().map(integral).collect();
            }
            let integral =
                |kernel| Box::new(Propagation::new(kernel, batches.clone(), kind.is_some())) as _;
            return Some(
                self.kernels(model, group, theta)?
                    .into_iter()
                    .map(integral)
                    .collect(),
            );
        }
        let integral = |part: &'a Component| -> Option<Box<dyn Integral>> {
            Some(match self.points() {
                Some(points) => {
                    Box::new(Quadrature::new(model, part.for_grid(), theta, own, points)?)
                }
                None => Box::new(Exact::new(part, theta, own)?),
            })
        };
        model.classes_of(group).iter().map(integral).collect()
    }

    /// A product gives only densities and scores. For all else it is a grid of one point.
    pub(super) fn in_full(self) -> Self {
        match self {
            Self::Product => Self::Quadrature {
                factors: 0,
                rule: 0,
            },
            other => other,
        }
    }
}

fn is_folded(model: &Model) -> bool {
    (model.components.iter()).any(|part| !std::ptr::eq(part, part.for_grid()))
}

/// Whether the factors' covariances are all but singular.
fn has_flat_factors(model: &Model, theta: &[f64]) -> bool {
    Bounds::new(model).has_flat_block(theta, &model.visibility(theta), model.nodes.observed())
}
