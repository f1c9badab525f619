//! Paths that are a known function of one parameter and one number, which may be a person's own.

use serde::Deserialize;

/// With `θ` the parameter and `x` the number.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Curve {
    /// `θ x`.
    Linear,
    /// `1 - exp(-θ (x - origin))`.
    Approach,
    /// The time from the origin to `x` that lies before the knot `θ`, and the time after it.
    Before,
    After,
    /// `θ^x`: what is left of a residual after the lag `x`.
    Decay,
    /// The root of `1 - θ^(2x)`, which keeps that residual's variance.
    Renewal,
}

#[derive(Debug, Clone, Copy, PartialEq, Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Clock {
    pub origin: f64,
    /// From the first time in the data to the last.
    pub span: f64,
}

/// A knot's corner is rounded over this share of the span on each side, so that Newton's method can
/// come to rest on it.
const ROUNDED: f64 = 2e-5;

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Formula {
    pub curve: Curve,
    pub parameter: usize,
    pub column: Option<usize>,
    /// The number where no person is meant.
    pub typical: f64,
    pub clock: Clock,
    /// Whether a rounded corner's curvature counts. It guides a search, and says nothing of errors.
    pub has_corner: bool,
}

impl Formula {
    pub(crate) fn is_knot(&self) -> bool {
        matches!(self.curve, Curve::Before | Curve::After)
    }

    /// The value and two derivatives for a person with the values `own`, or else a typical one.
    pub(crate) fn for_person(&self, theta: &[f64], own: &[f64]) -> [f64; 3] {
        let x = self.column.and_then(|column| own.get(column));
        self.at(theta[self.parameter], *x.unwrap_or(&self.typical))
    }

    pub(crate) fn at(&self, theta: f64, x: f64) -> [f64; 3] {
        let since = x - self.clock.origin;
        match self.curve {
            Curve::Linear => [theta * x, x, 0.0],
            Curve::Approach => {
                let left = (-theta * since).exp();
                [1.0 - left, since * left, -since * since * left]
            }
            Curve::After | Curve::Before => {
                let [own, origin] = [x, self.clock.origin].map(|time| self.beyond(theta, time));
                let [after, slope, bend] = [0, 1, 2].map(|k| own[k] - origin[k]);
                match self.curve {
                    Curve::After => [after, slope, bend],
                    _ => [since - after, -slope, -bend],
                }
            }
            Curve::Decay => decay(theta, x),
            Curve::Renewal => {
                let [left, slope, bend] = decay(theta, x);
                let root = (1.0 - left * left).sqrt();
                let first = -left * slope / root;
                [
                    root,
                    first,
                    -(slope * slope + left * bend + first * first) / root,
                ]
            }
        }
    }

    /// `max(time - knot, 0)`.
    fn beyond(&self, knot: f64, time: f64) -> [f64; 3] {
        let (gap, width) = (time - knot, ROUNDED * self.clock.span);
        if gap.abs() >= width {
            return [gap.max(0.0), -f64::from(gap > 0.0), 0.0];
        }
        let share = (gap + width) / (2.0 * width);
        [
            width * share * share,
            -share,
            f64::from(self.has_corner) / (2.0 * width),
        ]
    }
}

/// A negative correlation has powers only at whole lags. At any other it keeps its sign.
fn decay(correlation: f64, lag: f64) -> [f64; 3] {
    let size = correlation.abs().max(1e-12);
    let keeps_sign = correlation < 0.0 && lag % 2.0 != 0.0;
    let value = size.powf(lag) * if keeps_sign { -1.0 } else { 1.0 };
    let slope = lag * value / size.copysign(correlation);
    [
        value,
        slope,
        (lag - 1.0) * slope / size.copysign(correlation),
    ]
}
