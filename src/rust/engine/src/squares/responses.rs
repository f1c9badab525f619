//! One group of the roster, variable by variable, as margins and pairs read it.

use faer::Mat;

use crate::data::Roster;

/// An ordinal score is its category's number, from 0; NaN is missing.
#[derive(Clone)]
pub struct Responses {
    pub group: usize,
    pub outcomes: Vec<Vec<f64>>,
    /// Persons by covariates, less their means. Statistics at the covariates' 0 would have weights that
    /// depend on where that is.
    pub covariates: Mat<f64>,
    pub weights: Vec<f64>,
    pub clusters: Option<Vec<u32>>,
}

impl Responses {
    pub fn new(roster: &Roster, group: usize, p: usize, means: &[f64]) -> Self {
        let pieces = || roster.pieces.iter().filter(|piece| piece.group == group);
        let persons: Vec<_> = pieces().flat_map(|piece| piece.persons()).collect();
        let mut outcomes = vec![vec![0.0; persons.len()]; p];
        for (r, person) in persons.iter().enumerate() {
            (outcomes.iter_mut().zip(person.scores)).for_each(|(column, &score)| column[r] = score);
            (person.missing.iter()).for_each(|&i| outcomes[i][r] = f64::NAN);
        }
        let covariates = persons
            .first()
            .map_or(0, |first| first.scores.len() - p - 1);
        let clusters: Option<Vec<_>> = pieces().map(|piece| piece.clusters.as_deref()).collect();
        Self {
            group,
            outcomes,
            covariates: Mat::from_fn(persons.len(), covariates, |r, j| {
                persons[r].scores[p + 1 + j] - means[p + 1 + j]
            }),
            weights: persons.iter().map(|person| person.weight).collect(),
            clusters: clusters.map(|parts| parts.concat()),
        }
    }
}
