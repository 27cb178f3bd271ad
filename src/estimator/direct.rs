//! A run that draws from the caller's own generator.

use std::cell::{Cell, RefCell};

use rand::Rng;

use crate::batch::Values;
use crate::engine::Driver;
use crate::kernel::try_fill;
use crate::points::CallerRng;
use crate::{Error, Kernel, Output};

/// `draw` makes a sample of an estimator that draws its own numbers.
pub(super) fn estimate<Y: Output, R: Rng + ?Sized>(
    keyed: &Kernel<Y>,
    n: u64,
    rng: &mut R,
    draw: impl Fn(&mut CallerRng<R>) -> Result<Y, Error>,
) -> Result<Y::Estimate, Error> {
    let key = if keyed.problem().has_set_up() { rng.next_u64() } else { 0 };
    let (rng, is_stuck) = (RefCell::new(rng), Cell::new(false));
    let kernel = Kernel::<Y>::new(keyed.problem(), |points, values| match points.dimension {
        0 => draw_batch(*rng.borrow_mut(), values, &draw),
        _ if is_stuck.get() => Err(Error::StuckGenerator),
        _ => keyed.evaluator.evaluate(points, values),
    });
    let words = |words: &mut [u64]| {
        let rng = &mut **rng.borrow_mut();
        let mut watched = CallerRng::new(rng);
        watched.fill(words);
        is_stuck.set(is_stuck.get() || watched.is_stuck());
    };
    Ok(Y::estimate(Driver::once(&kernel.evaluator, n, key, Some(&words))?, kernel.problem()))
}

/// The generator is a separate argument, so the compiler knows that it does not alias the values.
#[inline(never)]
fn draw_batch<Y: Output, R: Rng + ?Sized>(
    rng: &mut R,
    values: &mut Values,
    draw: &impl Fn(&mut CallerRng<R>) -> Result<Y, Error>,
) -> Result<(), Error> {
    let mut rng = CallerRng::new(rng);
    let outcome = try_fill(
        values,
        #[inline(always)]
        |_| draw(&mut rng),
    );
    if rng.is_stuck() { Err(Error::StuckGenerator) } else { outcome }
}
