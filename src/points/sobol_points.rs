//! Scrambled Sobol points for the caller's own loop.

use std::fmt;

use rand::Rng;

use super::digit_table::DigitTable;
use super::sobol;
use crate::Error;

/// Scrambled Sobol points in the unit cube, for a loop of your own.
///
/// Each point is uniform, so the plain mean of f over the points is unbiased, with no weights. But
/// together they are far more even than random ones. They are at their best in blocks of 2ᵐ points
/// that start at a multiple of 2ᵐ, each of which is a digital net.
///
/// The points are not independent, so their scatter gives no error bar. For one, repeat the mean
/// with several new sequences and take the scatter of those means.
///
/// It uses [Joe and Kuo's direction numbers](https://web.maths.unsw.edu.au/~fkuo/sobol/), which
/// cover 1,024 axes here, with Matoušek's linear scramble and a digital shift. A coordinate has 52
/// bits and is never 0 or 1, so it is safe to pass to a logarithm or a quantile function.
///
/// ```
/// use mcquad::{Sobol, rand};
///
/// let mut points = vec![0.0; 2 * 4_096];
/// Sobol::new(2, &mut rand::rng())?.fill(0, &mut points)?;
/// let mean = points.chunks(2).map(|point| point[0] * point[1]).sum::<f64>() / 4_096.0;
/// assert!((mean - 0.25).abs() < 1e-3);
/// # Ok::<(), mcquad::Error>(())
/// ```
#[derive(Clone)]
pub struct Sobol(DigitTable);

impl Sobol {
    /// A sequence of points with `dimension` axes. It draws one number from `rng`, for its scramble.
    ///
    /// # Errors
    /// `dimension` must be from 1 to 1,024.
    ///
    /// ```
    /// use mcquad::{Sobol, rand};
    ///
    /// assert!(Sobol::new(1_024, &mut rand::rng()).is_ok());
    /// assert!(Sobol::new(1_025, &mut rand::rng()).is_err());
    /// ```
    pub fn new<R: Rng + ?Sized>(dimension: usize, rng: &mut R) -> Result<Self, Error> {
        if !(1..=sobol::AXES).contains(&dimension) {
            return Err(Error::invalid(
                "dimension",
                dimension,
                "Sobol points have 1 to 1,024 axes",
            ));
        }
        Ok(Self(DigitTable::new(dimension, rng.next_u64())))
    }

    /// The number of coordinates in a point.
    ///
    /// ```
    /// assert_eq!(mcquad::Sobol::new(3, &mut mcquad::rand::rng())?.dimension(), 3);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    #[inline]
    pub fn dimension(&self) -> usize {
        self.0.dimension
    }

    /// Writes the points from `first_index` on, one after another, until `points` is full.
    ///
    /// A point depends only on its index, so threads can share one sequence and each fill a part.
    ///
    /// # Errors
    /// The length of `points` must be a multiple of the dimension, and the last point's index must
    /// fit in a `u64`. Otherwise nothing is written.
    ///
    /// ```
    /// use mcquad::{Sobol, rand};
    ///
    /// let sobol = Sobol::new(3, &mut rand::rng())?;
    /// let (mut ten, mut last) = ([0.0; 30], [0.0; 3]);
    /// sobol.fill(0, &mut ten)?;
    /// sobol.fill(9, &mut last)?;
    /// assert_eq!(ten[27..], last);
    /// # Ok::<(), mcquad::Error>(())
    /// ```
    #[inline]
    pub fn fill(&self, first_index: u64, points: &mut [f64]) -> Result<(), Error> {
        // A lone point needs no checks, which would cost more than a short one does.
        if points.len() == self.dimension() {
            self.0.write_point(first_index, points);
            return Ok(());
        }
        if !points.len().is_multiple_of(self.dimension()) {
            let rule = "it must be a multiple of the dimension";
            return Err(Error::invalid("points.len()", points.len(), rule));
        }
        let count = points.len() / self.dimension();
        if first_index.checked_add(count.saturating_sub(1) as u64).is_none() {
            let rule = "the last point's index must fit in a u64";
            return Err(Error::invalid("first_index", first_index, rule));
        }
        self.0.write_points(first_index, count, points);
        Ok(())
    }
}

/// Leaves out the table, which may hold a quarter of a million words.
impl fmt::Debug for Sobol {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Sobol").field("dimension", &self.dimension()).finish_non_exhaustive()
    }
}
