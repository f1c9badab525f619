//! The data of one fit, in the forms that its estimator may ask for.

use std::sync::OnceLock;

use super::{Dropped, Moments, Persons, Roster, Sample, Table};
use crate::control::Control;
use crate::error::{Error, Result};

/// Data as they were given.
#[derive(Clone, Copy)]
pub enum Source<'a> {
    /// A table, with each group's usable persons.
    Persons(&'a Table<'a>, &'a [Persons]),
    /// The number of outcomes, and each group's moments and size.
    Moments(usize, &'a [(Moments, f64)]),
}

impl<'a> Source<'a> {
    pub fn persons(self) -> Result<(&'a Table<'a>, &'a [Persons])> {
        match self {
            Self::Persons(table, groups) => Ok((table, groups)),
            Self::Moments(..) => Err(Error::Invalid("moments have no persons".into())),
        }
    }

    /// With `alike_together`, persons who have the same scores are neighbours.
    pub(crate) fn roster(self, alike_together: bool) -> Result<Roster> {
        let (table, groups) = self.persons()?;
        if !alike_together {
            return Ok(Roster::new(table, groups));
        }
        let sorted = |persons: &Persons| table.alike_together(persons.clone());
        let groups: Vec<Persons> = groups.iter().map(sorted).collect();
        Ok(Roster::new(table, &groups))
    }
}

/// Who was analysed and who was left out, by group.
pub struct Counts {
    pub persons: Vec<usize>,
    pub patterns: usize,
    pub complete: bool,
    pub dropped: Vec<Dropped>,
}

pub struct Study<'a> {
    pub source: Source<'a>,
    pub samples: Vec<Sample>,
    /// Whether the roster puts persons with the same scores together, which spares integrals.
    pub(crate) alike_together: bool,
    roster: OnceLock<Result<Roster>>,
}

impl<'a> Study<'a> {
    pub fn new(source: Source<'a>, control: Control) -> Result<Self> {
        let samples = match source {
            Source::Persons(table, groups) => table.samples(groups, control)?,
            Source::Moments(outcomes, groups) => (groups.iter())
                .map(|(moments, size)| Sample::from_moments(moments.clone(), outcomes, *size))
                .collect::<Option<_>>()
                .ok_or(Error::Singular)?,
        };
        Ok(Self {
            source,
            samples,
            alike_together: false,
            roster: OnceLock::new(),
        })
    }

    pub(crate) fn counts(&self) -> Counts {
        let groups = self.source.persons().map_or(&[][..], |persons| persons.1);
        Counts {
            persons: self.samples.iter().map(|sample| sample.count).collect(),
            patterns: self.samples.iter().map(Sample::patterns).sum(),
            complete: self.samples.iter().all(Sample::is_complete),
            dropped: groups.iter().map(|group| group.dropped).collect(),
        }
    }

    /// It is built on first use, since most fits need only the samples.
    pub(crate) fn roster(&self) -> Result<&Roster> {
        let roster = (self.roster).get_or_init(|| self.source.roster(self.alike_together));
        roster.as_ref().map_err(Clone::clone)
    }
}
