//! How many starts a search makes.

/// The default starts for each class after the first, where the best solution has rivals.
const USUAL: usize = 32;

/// What the starts so far say about the likelihood.
pub enum Landscape {
    /// One solution stands well above all others.
    Clear,
    Contested,
    /// Many solutions are about as good, a collapsed one is better, or a class with variances of its
    /// own is small. The best solution may then be an accident that few starts reach.
    Rugged,
}

#[derive(Clone, Copy)]
pub struct Effort {
    least: usize,
    pub usual: usize,
    pub most: usize,
    /// Whether only the best value is wanted, and not the solutions near it or their replications.
    pub is_for_value: bool,
}

impl Effort {
    /// The starts that a landscape needs, and how often its best solution must be reached.
    pub fn needs(self, landscape: Landscape) -> (usize, usize) {
        match landscape {
            Landscape::Clear => (self.least, 4),
            Landscape::Contested => (self.usual, 8),
            Landscape::Rugged => (self.usual.max(self.most / 4), 12),
        }
    }

    fn exactly(starts: usize) -> Self {
        Self {
            least: starts,
            usual: starts,
            most: starts,
            is_for_value: false,
        }
    }

    /// For a bootstrap draw.
    pub fn for_value(starts: usize) -> Self {
        Self {
            is_for_value: true,
            ..Self::exactly(starts)
        }
    }

    pub fn at_least(starts: usize) -> Self {
        Self {
            most: 4 * starts,
            ..Self::exactly(starts)
        }
    }

    /// The default for a number of classes.
    pub fn full(classes: usize) -> Self {
        let usual = USUAL * (classes - 1);
        Self {
            least: usual / 2,
            most: 6 * usual,
            ..Self::exactly(usual)
        }
    }

    /// For a number of classes that is only a step on the way.
    pub fn light(classes: usize) -> Self {
        Self {
            least: 4 * classes,
            most: 24 * classes,
            ..Self::exactly(8 * classes)
        }
    }

    /// For a number of classes that seems to have no proper solution.
    pub fn stubborn(classes: usize) -> Self {
        let full = Self::full(classes);
        Self {
            usual: full.most / 2,
            ..full
        }
    }

    /// For a sample of a large study, whose accidents are not worth finding.
    pub fn for_sample(self) -> Self {
        Self {
            most: self.usual,
            ..self
        }
    }

    /// For everyone in that study.
    pub fn after_sample(self) -> Self {
        Self {
            least: self.least.div_ceil(2),
            usual: self.least,
            most: self.usual,
            ..self
        }
    }
}
