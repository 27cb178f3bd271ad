//! An integrand that takes many points at once, and may fail.

use rand::Rng;

use super::output::sealed::Scores;
use crate::batch::{Points, Shape, Values};
use crate::error::Source;
use crate::simd::*;
use crate::{Domain, Error, Estimator, Integral, Kernel};

/// With more outputs, a stage of the set-up could hold too few samples to learn from.
const MOST_OUTPUTS: usize = 16_384;
/// Values are transposed this many points at a time, so that their rows stay in the cache.
const STRIP: usize = 32;
/// A NaN that no arithmetic gives, which marks a value as not yet written.
const UNWRITTEN: u64 = 0x7ff8_0000_6d63_7164;

/// The integrand of [`Integral::batched`], which has an example.
#[derive(Debug, Clone)]
pub struct Batched<F>(F);

impl<F, D: Domain, E> Integral<Batched<F>, D>
where
    F: Fn(&Points<'_>, &mut [f64]) -> Result<(), E>,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    /// As [`over`](Integral::over), for an integrand that takes many points at once, has a number of
    /// `outputs` that is known only at run time, or may fail. It gives an
    /// [`EstimateVec`](crate::EstimateVec).
    ///
    /// `f` must write point i's outputs at `values[i * outputs..]`. It gets up to 8,192 points at
    /// a time, and fewer where each step of the set-up depends on the last.
    ///
    /// If `f` fails, the run ends with [`Error::Integrand`], whose source is `f`'s own error. A
    /// [`Job`](crate::Job) keeps its work, and can be run again. If `f` cannot fail, end it with
    /// `Ok::<_, mcquad::Error>(())`, which names an error type.
    ///
    /// # Errors
    /// Those of `over`, and there must be from 1 to 16,384 outputs.
    ///
    /// ```
    /// use mcquad::{Estimator, Integral, rand};
    ///
    /// // ∫∫ (xy)ᵏ for each k below a count.
    /// let count = 5;
    /// let moments = Integral::batched(
    ///     |points, values| {
    ///         let (x, y) = (points.axis(0), points.axis(1));
    ///         for (i, row) in values.chunks_mut(count).enumerate() {
    ///             if x[i] * y[i] > 1.0 {
    ///                 return Err("the model does not hold there");
    ///             }
    ///             row.iter_mut().zip(0..).for_each(|(value, k)| *value = (x[i] * y[i]).powi(k));
    ///         }
    ///         Ok(())
    ///     },
    ///     [(0.0, 1.0); 2],
    ///     count,
    /// )?;
    /// let moments = moments.estimate(100_000, &mut rand::rng())?;
    /// assert_eq!(moments.len(), 5);
    /// assert!((moments[3].value() - 1.0 / 16.0).abs() < 1e-4);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    pub fn batched(f: F, bounds: D, outputs: usize) -> Result<Self, Error> {
        if !(1..=MOST_OUTPUTS).contains(&outputs) {
            return Err(Error::invalid("outputs", outputs, "there must be from 1 to 16,384"));
        }
        let mut integral = Self::automatic(Batched(f), bounds)?;
        integral.0.problem.batched = Some(outputs);
        Ok(integral)
    }

    fn outputs(&self) -> usize {
        self.0.problem.batched.unwrap_or(1)
    }

    fn evaluate(&self, points: Points, values: &mut Values) -> Result<(), Error> {
        let f =
            |points: &Points, values: &mut [f64]| (self.0.f.0)(points, values).map_err(Into::into);
        let most = Shape::large(points.dimension, self.outputs()).capacity;
        (0..points.len).step_by(most).try_for_each(|first| {
            let places = first..points.len.min(first + most);
            evaluate(&f, points.part(places.clone()), self.outputs(), &mut values.part(places))
        })
    }
}

impl<F, D: Domain, E> Estimator<Vec<f64>> for Integral<Batched<F>, D>
where
    F: Fn(&Points<'_>, &mut [f64]) -> Result<(), E>,
    E: Into<Box<dyn std::error::Error + Send + Sync>>,
{
    fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> Vec<f64> {
        let mut values = vec![0.0; self.outputs()];
        if self.0.problem.volume.is_zero() {
            return values;
        }
        let (x, volume) = self.0.problem.draw(rng);
        let point = Points { first: 0, len: 1, dimension: x.len(), rows: &x, stride: 1 };
        let outcome = self.evaluate(point, &mut Values::new(1, &mut values, 1));
        values.map_scores(|value| if outcome.is_ok() { volume * value } else { f64::NAN })
    }

    fn kernel(&self) -> Kernel<'_, Vec<f64>> {
        Kernel::new(&self.0.problem, |points, values| self.evaluate(points, values))
    }
}

type Writer<'a> =
    &'a dyn Fn(&Points, &mut [f64]) -> Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// Has `f` write its values point by point, and lays them out output by output.
fn evaluate(f: Writer, points: Points, outputs: usize, values: &mut Values) -> Result<(), Error> {
    if outputs == 1 {
        return write(f, points, values.row(0));
    }
    let (len, stride) = (values.len, values.stride);
    let mut by_point = Aligned::new(len * outputs + LANES);
    write(f, points, &mut by_point[..len * outputs])?;
    let whole = len - len % LANES;
    let strips = (0..whole)
        .step_by(STRIP)
        .flat_map(|start| (0..outputs).step_by(LANES).map(move |first| (start, first)));
    vectorised!(simd => for (start, first) in strips {
        for point in (start..whole.min(start + STRIP)).step_by(LANES) {
            let mut square = [splat(simd, 0.0); LANES];
            for (point, vector) in (point..).zip(&mut square) {
                *vector = f64x8::from_slice(simd, &by_point[point * outputs + first..][..LANES]);
            }
            for (output, vector) in (first..outputs).zip(transposed(square)) {
                vector.store_slice(&mut values.rows[output * stride + point..][..LANES]);
            }
        }
    });
    for (point, row) in by_point.chunks(outputs).enumerate().take(len).skip(whole) {
        values.rows[point..].iter_mut().step_by(stride).zip(row).for_each(|(to, from)| *to = *from);
    }
    Ok(())
}

fn write(f: Writer, points: Points, values: &mut [f64]) -> Result<(), Error> {
    vectorised!(_ => values.fill(f64::from_bits(UNWRITTEN)));
    f(&points, values).map_err(|error| Error::Integrand { source: Source::new(error) })?;
    if are_finite(values) {
        return Ok(());
    }
    match values.iter().position(|value| value.to_bits() == UNWRITTEN) {
        None => Ok(()),
        Some(index) => {
            let rule = "every value starts as NaN, and the integrand must overwrite it";
            Err(Error::invalid(&format!("values[{index}]"), f64::NAN, rule))
        }
    }
}
