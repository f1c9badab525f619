//! Why a job stopped. Errors carry positions; the caller knows the names.

pub type Result<T> = std::result::Result<T, Error>;

#[derive(Debug, Clone, PartialEq, thiserror::Error)]
pub enum Error {
    #[error("cancelled")]
    Cancelled,
    #[error("group {group}: {fault:?} at nodes {nodes:?}")]
    Group {
        group: usize,
        fault: Fault,
        nodes: Vec<usize>,
    },
    #[error("parameters {0:?} are not identified")]
    Unidentified(Vec<usize>),
    #[error("constraints {0:?} cannot be met")]
    Unmet(Vec<usize>),
    #[error("the loss or its derivatives are not defined at the parameter values")]
    Singular,
    #[error("the contrasts of order {0} are beyond double precision")]
    Overflow(usize),
    #[error("the rotation has no unique solution")]
    Unrotatable,
    #[error("the parameters at this origin are beyond double precision")]
    RemoteOrigin,
    /// A broken contract between caller and engine, never a user's mistake.
    #[error("invalid request: {0}")]
    Invalid(String),
}

/// What is wrong with some variables of one group.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Fault {
    Infinite,
    Unobserved,
    Constant,
    /// A few equal scores would have to give a variance, so the likelihood has no maximum.
    Unbounded,
    Collinear,
    TooFewPersons,
    /// The fixed values leave no positive semidefinite covariance matrix.
    Inadmissible,
    /// The model makes the outcomes linearly dependent, whatever its parameters.
    SingularModel,
    /// The covariates leave an outcome nothing to vary by, or separate its categories.
    Determined,
}

impl Fault {
    pub(crate) fn at(self, group: usize, nodes: Vec<usize>) -> Error {
        Error::Group {
            group,
            fault: self,
            nodes,
        }
    }
}
