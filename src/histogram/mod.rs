//! An integral that is split into bins. The set-up sees only the integrand, and the measurement gets two
//! more rows of scores and one more accumulator.

mod bins;
mod edges;
mod estimates;
mod scores;

pub(crate) use bins::{Bins, Pending};
pub(crate) use edges::Edges;
pub(crate) use scores::{ROWS, tally, weigh};

use crate::Estimate;
use crate::report::Summary;

/// An integral and its parts, from [`Integral::histogram`](crate::Integral::histogram). The bins and
/// what lies outside them add up to the total.
///
/// Each bin has its own error bar and its own caveat. One that no sample met is not known to be
/// empty, and carries [`Caveat::OnlyZeros`](crate::Caveat::OnlyZeros). It prints as a table.
///
/// ```
/// use mcquad::{Estimator, Integral, Normals, rand};
///
/// let normal = Integral::histogram(|z| (1.0, z[0]), Normals(1), &[-1.0, 0.0, 1.0])?;
/// let normal = normal.estimate(100_000, &mut rand::rng())?;
/// assert_eq!((normal.edges().len(), normal.bins().len()), (3, 2));
/// assert!((normal.bins()[0].value() - 0.3413).abs() < 1e-3);
/// let outside = normal.below().value() + normal.above().value();
/// let inside: f64 = normal.bins().iter().map(|bin| bin.value()).sum();
/// assert!((inside + outside - normal.total().value()).abs() < 1e-12);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Histogram {
    pub(crate) total: Estimate,
    pub(crate) edges: Vec<f64>,
    /// What lies below the edges, each bin, and what lies above.
    pub(crate) parts: Vec<Estimate>,
}

impl Histogram {
    pub(crate) fn new(summary: Summary, edges: &Edges) -> Self {
        let total = summary.outputs[0].estimate;
        // The total's caveat may apply to any bin.
        let part = |own: Estimate| Estimate {
            caveat: own.caveat.or(total.caveat),
            evaluations: total.evaluations,
            status: total.status,
            ..own
        };
        let mut parts = Vec::from_iter(summary.bins.into_iter().map(part));
        // Without a measurement nothing is known, unless the domain is empty.
        let std_error = if total.std_error == 0.0 { 0.0 } else { f64::INFINITY };
        parts.resize(edges.bins(), part(Estimate::new(0.0, std_error, total.method)));
        Self { total, edges: edges.as_slice().to_vec(), parts }
    }

    /// The whole integral, with what lies outside the edges.
    pub fn total(&self) -> Estimate {
        self.total
    }

    /// The part of the integral in each bin. Divide it by the bin's width for a density.
    pub fn bins(&self) -> &[Estimate] {
        &self.parts[1..self.edges.len()]
    }

    /// The edges. Bin i runs from edge i up to edge i + 1, which it does not include.
    pub fn edges(&self) -> &[f64] {
        &self.edges
    }

    /// The part of the integral whose observable is below the first edge.
    pub fn below(&self) -> Estimate {
        self.parts[0]
    }

    /// The part of the integral whose observable is at the last edge or above it.
    pub fn above(&self) -> Estimate {
        self.parts[self.edges.len()]
    }
}
