//! Clusters, and the sums of products of their scores that fill every sandwich.

use faer::{Mat, MatMut, MatRef};

use crate::control::Control;
use crate::error::Result;
use crate::linalg::{add_lower_gram, mirror};

/// Some persons' distinct clusters, in order.
#[derive(Clone)]
pub struct Clusters(Vec<u32>);

impl Clusters {
    /// `parts` hold every person's cluster, if there are any.
    pub fn new<'a>(parts: impl IntoIterator<Item = &'a Option<Vec<u32>>>) -> Self {
        let mut ids: Vec<u32> = parts.into_iter().flatten().flatten().copied().collect();
        ids.sort_unstable();
        ids.dedup();
        Self(ids)
    }

    pub fn ids(&self) -> &[u32] {
        &self.0
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds each of `columns` to the column of `sums` that belongs to its cluster in `ids`.
    pub fn add(&self, mut sums: MatMut<f64>, columns: MatRef<f64>, ids: &[u32]) {
        for (own, id) in columns.col_iter().zip(ids) {
            let mut sum = (sums.as_mut()).col_mut(self.0.partition_point(|other| other < id));
            sum += own;
        }
    }
}

/// The usual `G / (G - 1)` for `G` clusters.
pub fn small_sample_factor(clusters: usize) -> f64 {
    clusters as f64 / (clusters as f64 - 1.0)
}

/// Scores are summed within clusters first, if there are any.
pub struct ScoreProducts {
    /// Empty until needed, because a few clusters' sums may be far smaller.
    products: Mat<f64>,
    clusters: Clusters,
    sums: Mat<f64>,
}

impl ScoreProducts {
    /// `clusters` holds every person's cluster, in any number of parts.
    pub fn new<'a>(size: usize, clusters: impl IntoIterator<Item = &'a Option<Vec<u32>>>) -> Self {
        let clusters = Clusters::new(clusters);
        Self {
            products: Mat::new(),
            sums: Mat::zeros(size, clusters.len()),
            clusters,
        }
    }

    /// A column for each cluster, in order.
    pub fn cluster_sums(&self) -> &Mat<f64> {
        &self.sums
    }

    /// `scores` has a column for each person.
    pub fn add(
        &mut self,
        scores: MatRef<f64>,
        clusters: Option<&[u32]>,
        control: Control,
    ) -> Result<()> {
        let Some(ids) = clusters else {
            return self.add_products(scores, control);
        };
        self.clusters.add(self.sums.as_mut(), scores, ids);
        Ok(())
    }

    /// A column for each cluster, whose products with itself sum to the result.
    pub fn cluster_roots(&self) -> Mat<f64> {
        small_sample_factor(self.clusters.len()).sqrt() * &self.sums
    }

    pub fn finish(mut self, control: Control) -> Result<Mat<f64>> {
        self.add_products(self.cluster_roots().as_ref(), control)?;
        mirror(&mut self.products);
        Ok(self.products)
    }

    fn add_products(&mut self, columns: MatRef<f64>, control: Control) -> Result<()> {
        if self.products.nrows() == 0 {
            self.products = Mat::zeros(columns.nrows(), columns.nrows());
        }
        add_lower_gram(&mut self.products, columns, control)
    }
}
