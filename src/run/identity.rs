//! How a checkpoint identifies its estimator: by the caller's own arguments, which no release changes.

use super::checkpoint::require;
use crate::Error;
use crate::logarithm::Scale;
use crate::methods::METHOD_NAMES;
use crate::problem::Problem;

#[derive(Debug, Clone, PartialEq)]
pub(crate) struct Identity {
    /// "box", "f32 interval", "normals", "logarithm over a box", "logarithm over normals", or
    /// "draws" for an estimator that makes its own. A histogram adds ", with edges" and their
    /// [`fingerprint`], and a batched integrand of over 16 outputs adds ", in groups".
    pub domain: String,
    pub bounds: Vec<(f64, f64)>,
    /// A [`Method`](crate::Method)'s name, "automatic", "given map" or "darts".
    pub method: String,
    /// The floor and ceiling of a box for darts.
    pub heights: Option<(f64, f64)>,
    pub outputs: usize,
}

/// The 64-bit FNV-1a hash of the edges' little-endian bytes. Stored checkpoints hold it.
fn fingerprint(edges: &[f64]) -> u64 {
    let bytes = edges.iter().flat_map(|edge| edge.to_le_bytes());
    bytes.fold(0xcbf2_9ce4_8422_2325, |hash, byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3)
    })
}

impl Identity {
    pub(crate) fn of(problem: &Problem, outputs: usize) -> Self {
        let is_ln = problem.scale == Scale::Logarithmic;
        let domain = match problem.axes.first() {
            None => "draws",
            Some(axis) if axis.is_normal() && is_ln => "logarithm over normals",
            Some(_) if is_ln => "logarithm over a box",
            Some(axis) if axis.is_normal() => "normals",
            Some(_) if problem.epsilon > f64::EPSILON => "f32 interval",
            Some(_) => "box",
        };
        let domain = match &problem.edges {
            Some(edges) => format!("{domain}, with edges {:016x}", fingerprint(edges.as_slice())),
            None if problem.is_grouped() => format!("{domain}, in groups"),
            None => domain.to_owned(),
        };
        let named = METHOD_NAMES.iter().find(|(method, _)| Some(*method) == problem.method);
        let method = match named {
            _ if problem.darts.is_some() => "darts",
            _ if problem.map.is_some() => "given map",
            Some((_, name)) => name,
            None => "automatic",
        };
        Self {
            domain,
            bounds: problem.axes.iter().map(|axis| axis.bounds).collect(),
            method: method.to_owned(),
            heights: problem
                .darts
                .and_then(|darts| darts.heights)
                .map(|heights| (heights.y_min, heights.y_max)),
            outputs,
        }
    }

    pub(crate) fn check_matches(&self, other: &Self) -> Result<(), Error> {
        let [(domain, addition), (other_domain, other_addition)] =
            [self, other].map(|own| own.domain.split_once(',').unwrap_or((&own.domain, "")));
        let differences = [
            (
                "bounds",
                (domain, &self.bounds, self.heights)
                    != (other_domain, &other.bounds, other.heights),
            ),
            ("outputs", self.outputs != other.outputs),
            (
                if addition.contains("edges") || other_addition.contains("edges") {
                    "edges"
                } else {
                    "batching"
                },
                addition != other_addition,
            ),
            ("method", self.method != other.method),
        ];
        differences.into_iter().try_for_each(|(part, differs)| {
            require(!differs, || format!("it comes from an estimator that differs in its {part}"))
        })
    }
}
