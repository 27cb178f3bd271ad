//! All that the engine knows of an estimator, apart from how to evaluate it.

use std::sync::Arc;

use num_traits::Float;
use rand::{Rng, RngExt};

use crate::accumulate::Edges;
use crate::adapt::peaks::MOST_AXES;
use crate::points::Spread;
use crate::transform::{Axis, Line, VegasMap, Volume};
use crate::{Error, Method};

const MAX_DIMENSION: usize = 100_000;
/// The products of this many outputs cost about as much as their other sums.
const MOST_PAIRED: usize = 16;

/// The result is `volume` × (mean score + `darts.baseline`).
#[derive(Debug, Clone)]
pub struct Problem {
    /// Empty for an estimator that draws its own random numbers.
    pub(crate) axes: Vec<Axis>,
    pub(crate) volume: Volume,
    /// Each axis's [`Axis::spread`], or none if any axis lacks one.
    pub(crate) spreads: Vec<Spread>,
    /// The domain, if it has one dimension with room for cells.
    pub(crate) line: Option<Line>,
    /// `None` leaves the choice to a pilot run.
    pub(crate) method: Option<Method>,
    /// A map to use in place of training one.
    pub(crate) map: Option<VegasMap>,
    pub(crate) darts: Option<Darts>,
    /// The name and value of the first infinite bound.
    pub(crate) unbounded: Option<(String, f64)>,
    /// The relative rounding error of the integrand's type.
    pub(crate) epsilon: f64,
    /// Whether the integrand gives its logarithm, and the result is one too.
    pub(crate) is_ln: bool,
    /// The count of outputs, if the integrand takes whole batches.
    pub(crate) batched: Option<usize>,
    /// Present for a histogram.
    pub(crate) edges: Option<Arc<Edges>>,
}

/// Marks scores that count darts: 1, 0 or −1.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Darts {
    /// The floor and ceiling of the box, if a dart has a height: one more coordinate after the axes.
    pub heights: Option<Heights>,
    /// The part of the result that lies between the box and y = 0, as a share of the volume.
    pub baseline: f64,
    /// Whether 1, and whether −1, can be scored at all.
    pub signs: [bool; 2],
}

#[derive(Debug, Clone, Copy)]
pub(crate) struct Heights {
    pub y_min: f64,
    pub y_max: f64,
}

/// The problem of an estimator that draws its own random numbers.
pub(crate) static OWN_DRAWS: Problem = Problem::new(Vec::new(), Volume::ONE, f64::EPSILON);

fn check_dimension(name: &str, dimension: usize) -> Result<(), Error> {
    if (1..=MAX_DIMENSION).contains(&dimension) {
        return Ok(());
    }
    Err(Error::invalid(name, dimension, "there must be from 1 to 100,000 dimensions"))
}

impl Problem {
    const fn new(axes: Vec<Axis>, volume: Volume, epsilon: f64) -> Self {
        Self {
            axes,
            volume,
            spreads: Vec::new(),
            line: None,
            method: Some(Method::Independent),
            map: None,
            darts: None,
            unbounded: None,
            epsilon,
            is_ln: false,
            batched: None,
            edges: None,
        }
    }

    pub(crate) fn interval<T: Float + Into<f64>>(bounds: (T, T)) -> Result<Self, Error> {
        Self::sides(&[bounds], |_, bound| ["a", "b"][bound].to_owned())
    }

    pub(crate) fn boxed(bounds: &[(f64, f64)]) -> Result<Self, Error> {
        check_dimension("bounds.len()", bounds.len())?;
        Self::sides(bounds, |axis, bound| format!("bounds[{axis}].{bound}"))
    }

    fn sides<T: Float + Into<f64>>(
        bounds: &[(T, T)],
        name: fn(usize, usize) -> String,
    ) -> Result<Self, Error> {
        let mut problem =
            Self::new(Vec::with_capacity(bounds.len()), Volume::ONE, T::epsilon().into());
        for (axis, &(a, b)) in bounds.iter().enumerate() {
            problem.axes.push(Axis::new((a, b), &mut problem.volume, |bound| name(axis, bound))?);
            if let Some(bound) = [a, b].iter().position(|bound| bound.is_infinite()) {
                problem.unbounded.get_or_insert_with(|| (name(axis, bound), [a, b][bound].into()));
            }
        }
        problem.spreads =
            Option::from_iter(problem.axes.iter().map(Axis::spread)).unwrap_or_default();
        Ok(problem)
    }

    pub(crate) fn normals(dimension: usize) -> Result<Self, Error> {
        check_dimension("dimension", dimension)?;
        let unbounded = Some(("a normal variable's bound".to_owned(), f64::INFINITY));
        Ok(Self {
            unbounded,
            ..Self::new(vec![Axis::NORMAL; dimension], Volume::ONE, f64::EPSILON)
        })
    }

    /// Leaves the choice of method to the run.
    pub(crate) fn automate(&mut self) {
        self.method = None;
        if let [only] = &self.axes[..] {
            self.line = Line::new(only, self.epsilon);
        }
    }

    /// As [`automate`](Self::automate), for an integrand that gives its logarithm.
    pub(crate) fn take_logarithm(&mut self) -> Result<(), Error> {
        (self.method, self.is_ln) = (None, true);
        if let Some(axis) = self.axes.iter().position(|axis| axis.bounds.0 >= axis.bounds.1) {
            let rule = "a logarithm needs a positive integral, so the bounds must rise";
            return Err(Error::invalid(&format!("bounds[{axis}]"), self.axes[axis].bounds, rule));
        }
        if self.axes.len() > MOST_AXES {
            let rule = "a logarithm may have up to 1,023 dimensions";
            return Err(Error::invalid("bounds.len()", self.axes.len(), rule));
        }
        Ok(())
    }

    pub(crate) fn is_adaptive(&self) -> bool {
        self.line.is_some() && self.method.is_none_or(|method| method == Method::Adaptive)
    }

    /// A method is named by a call that cannot fail, so a run checks it.
    pub(crate) fn check_method(&self) -> Result<(), Error> {
        match self.method {
            Some(method @ Method::Adaptive) if self.axes.len() > 1 => {
                Err(Error::invalid("method", method, "it works in one dimension only"))
            }
            Some(method @ Method::Adaptive) if self.is_ln => {
                Err(Error::invalid("method", method, "it does not take a logarithm"))
            }
            Some(method @ Method::Peaks) if self.axes.len() > MOST_AXES => {
                Err(Error::invalid("method", method, "it works in up to 1,023 dimensions"))
            }
            Some(method @ Method::Rotated) if !self.is_normal() => {
                Err(Error::invalid("method", method, "it works over `Normals` only"))
            }
            _ => Ok(()),
        }
    }

    pub(crate) fn has_set_up(&self) -> bool {
        self.method != Some(Method::Independent) || self.is_ln
    }

    /// Whether independent points are dealt into groups, which then serve as replicates. Bins need
    /// them, and so do outputs too many to keep a product for each pair.
    pub(crate) fn is_grouped(&self) -> bool {
        self.edges.is_some() || self.batched.is_some_and(|outputs| outputs > MOST_PAIRED)
    }

    pub(crate) fn is_finite_box(&self) -> bool {
        self.axes.iter().all(Axis::is_linear)
    }

    pub(crate) fn is_normal(&self) -> bool {
        self.axes.first().is_some_and(Axis::is_normal)
    }

    pub(crate) fn has_infinite_side(&self) -> bool {
        self.axes.iter().any(Axis::is_infinite)
    }

    /// One independent point, and the volume that it stands for.
    pub(crate) fn draw<R: Rng + ?Sized>(&self, rng: &mut R) -> (Vec<f64>, f64) {
        let mut volume = self.volume;
        let point = self.axes.iter().map(|axis| {
            let (x, weight) = axis.place(rng.random());
            volume = volume.times(weight);
            x
        });
        (point.collect(), volume.rounded())
    }
}
