//! What the data say without a model, which gives the starts and the yardstick of fit.

use super::Unstructured;
use crate::control::Control;
use crate::data::{Moments, Sample, relate_stand_ins};
use crate::error::{Error, Result};

/// Checked samples, with their saturated models.
pub struct Prepared<'a> {
    pub samples: &'a [Sample],
    pub saturated: Vec<Unstructured>,
    pub moments: Vec<Moments>,
    /// Complete data with those moments, unless the samples are complete.
    filled: Option<Vec<Sample>>,
}

impl<'a> Prepared<'a> {
    pub fn new(samples: &'a [Sample], control: Control) -> Result<Self> {
        // Each group keeps its own error, so that the first is reported on any number of threads.
        let saturated = control
            .map(samples.len(), |k| {
                Ok(Unstructured::saturated(&samples[k], k, control))
            })?
            .into_iter()
            .collect::<Result<Vec<_>>>()?;
        let moments = saturated
            .iter()
            .map(|group| group.moments.clone())
            .collect();
        Self::with(samples, saturated, moments)
    }

    /// For starts alone, where visits may be many and persons few.
    pub fn pairwise(samples: &'a [Sample]) -> Result<Self> {
        let moments = samples
            .iter()
            .enumerate()
            .map(|(group, sample)| sample.pairwise_moments(group));
        Self::with(samples, Vec::new(), moments.collect::<Result<_>>()?)
    }

    fn with(
        samples: &'a [Sample],
        saturated: Vec<Unstructured>,
        mut moments: Vec<Moments>,
    ) -> Result<Self> {
        relate_stand_ins(samples, &mut moments);
        let fill = |(sample, moments): (&Sample, &Moments)| {
            Sample::from_moments(moments.clone(), sample.outcomes, sample.persons)
                .ok_or(Error::Singular)
        };
        let filled = (saturated.is_empty() || !samples.iter().all(Sample::is_complete))
            .then(|| samples.iter().zip(&moments).map(fill).collect())
            .transpose()?;
        Ok(Self {
            samples,
            saturated,
            moments,
            filled,
        })
    }

    /// One group's, for a search.
    pub fn of_group(&self, group: usize) -> Self {
        Self {
            samples: &self.samples[group..=group],
            saturated: Vec::new(),
            moments: self.moments[group..=group].to_vec(),
            filled: (self.filled.as_ref()).map(|filled| filled[group..=group].to_vec()),
        }
    }

    pub fn completed(&self) -> &[Sample] {
        self.filled.as_deref().unwrap_or(self.samples)
    }

    /// For complete samples, where only their moments are needed.
    pub fn of_moments(samples: &'a [Sample]) -> Self {
        Self {
            moments: (samples.iter().map(|sample| sample.summary.clone())).collect(),
            samples,
            saturated: Vec::new(),
            filled: None,
        }
    }
}
