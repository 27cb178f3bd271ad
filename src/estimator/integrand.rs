//! A function with its validated domain: what the estimators over points have in common.

use std::fmt;
use std::marker::PhantomData;

use rand::Rng;

use super::loops::inlined;
use super::output::sealed::Scores;
use crate::batch::{Points, Values};
use crate::points::Chunk;
use crate::problem::Problem;
use crate::{Domain, Error, Value};

#[derive(Clone)]
pub(super) struct Integrand<F, D> {
    pub f: F,
    pub problem: Problem,
    domain: PhantomData<fn() -> D>,
}

impl<F, D: Domain> Integrand<F, D> {
    pub(super) fn new(f: F, bounds: D) -> Result<Self, Error> {
        Ok(Self { f, problem: bounds.problem()?, domain: PhantomData })
    }
}

impl<F: Fn(D::Point<'_>) -> V, D: Domain, V: Value> Integrand<F, D> {
    #[inline(always)]
    pub(super) fn at(&self, x: &[f64]) -> V::Output {
        inlined(&self.f, D::point(x)).widen()
    }

    /// The value at one point of a chunk.
    #[inline(always)]
    pub(super) fn in_chunk(&self, Chunk([x, y, z]): &Chunk, place: usize) -> V::Output {
        self.at(&[x[place], y[place], z[place]])
    }

    /// The volume times f at one uniform point.
    pub(super) fn sample<R: Rng + ?Sized>(&self, rng: &mut R) -> V::Output {
        if self.problem.volume.is_zero() {
            return V::Output::NAN.map_scores(|_| 0.0);
        }
        let (x, volume) = self.problem.draw(rng);

        self.at(&x).map_scores(|value| volume * self.problem.scale.linear(value))
    }

    pub(super) fn evaluate(&self, points: Points, values: &mut Values) -> Result<(), Error> {
        D::evaluate(
            points,
            values,
            #[inline(always)]
            |x: D::Point<'_>| inlined(&self.f, x),
        );
        Ok(())
    }
}

impl<F, D> fmt::Debug for Integrand<F, D> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_list().entries(self.problem.axes.iter().map(|axis| axis.bounds)).finish()
    }
}
