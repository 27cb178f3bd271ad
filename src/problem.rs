//! All that the engine knows of an estimator, apart from how to evaluate it.

use std::sync::Arc;

use num_traits::Float;
use rand::{Rng, RngExt};

use crate::batch::Shape;
use crate::domain::{Axis, Volume};
use crate::histogram::Edges;
use crate::logarithm::Scale;
use crate::methods::mixture::MOST_AXES;
use crate::points::Spread;
use crate::{Error, Method, VegasMap};

const MAX_DIMENSION: usize = 100_000;
/// The products of this many outputs cost about as much as their other sums.
const MOST_PAIRED: usize = 16;
/// Callbacks do not cut a batched integrand's work finer than this, however slow it is, since its cost may be
/// that of the call and not of the points.
const WATCHED_BATCH: usize = 1_024;

/// The result is `volume` × (mean score + `darts.baseline`).
#[derive(Debug, Clone)]
pub struct Problem {
    /// Empty for an estimator that draws its own random numbers.
    pub(crate) axes: Vec<Axis>,
    pub(crate) volume: Volume,
    /// Each axis's [`Axis::spread`], or none if any axis lacks one.
    pub(crate) spreads: Vec<Spread>,
    /// `None` leaves the choice to a pilot run.
    pub(crate) method: Option<Method>,
    /// A map to use in place of training one.
    pub(crate) map: Option<VegasMap>,
    pub(crate) darts: Option<Darts>,
    /// The name and value of the first infinite bound.
    pub(crate) unbounded: Option<(String, f64)>,
    /// The relative rounding error of the integrand's type.
    pub(crate) epsilon: f64,
    pub(crate) scale: Scale,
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
            method: Some(Method::Independent),
            map: None,
            darts: None,
            unbounded: None,
            epsilon,
            scale: Scale::Linear,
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

    /// Makes it that of an integrand that gives its logarithm, and leaves the choice of method to the run.
    pub(crate) fn take_logarithm(&mut self) -> Result<(), Error> {
        (self.method, self.scale) = (None, Scale::Logarithmic);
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

    pub(crate) fn check_method(&self) -> Result<(), Error> {
        self.method.map_or(Ok(()), |method| method.check(self))
    }

    /// The batches in which it is best evaluated.
    pub(crate) fn batch_shape(&self) -> Shape {
        match self.batched {
            Some(outputs) => Shape::large(self.axes.len(), outputs),
            None => Shape::new(self.axes.len()),
        }
    }

    /// The fewest samples that are worth a call of the integrand of their own.
    pub(crate) fn least_batch(&self, is_watched: bool) -> u64 {
        let most = if is_watched { WATCHED_BATCH } else { usize::MAX };
        self.batched.map_or(1, |_| most.min(self.batch_shape().capacity) as u64)
    }

    pub(crate) fn has_set_up(&self) -> bool {
        self.method != Some(Method::Independent) || self.scale == Scale::Logarithmic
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
