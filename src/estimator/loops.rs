//! The loops that call an integrand on a batch of points.
//!
//! They are plain loops with nothing else in them, which the compiler turns into vector code when
//! the integrand is arithmetic.

use std::convert::Infallible;

use super::Value;
use super::output::sealed::Scores;
use crate::batch::{Points, Values, WINDOW};
use crate::kernel::try_fill;
use crate::simd::*;

/// More outputs than this would not stay in registers.
const STAGED_OUTPUTS: usize = 4;

/// The compiler vectorises an integrand that reads captured data only if it can see that writing a
/// value changes none of that. It can for a local array.
#[repr(align(64))]
struct Staged<const OUTPUTS: usize>([[f64; WINDOW]; OUTPUTS]);

pub(super) fn evaluate_arrays<const D: usize, V: Value>(
    points: Points,
    values: &mut Values,
    f: impl Fn([f64; D]) -> V,
) {
    if const { V::Output::LEN == 1 } {
        evaluate_staged::<D, 1, V>(points, values, f);
    } else if const { V::Output::LEN == 2 } {
        evaluate_staged::<D, 2, V>(points, values, f);
    } else if const { V::Output::LEN <= STAGED_OUTPUTS } {
        evaluate_staged::<D, STAGED_OUTPUTS, V>(points, values, f);
    } else {
        fill(values, |sample| f(std::array::from_fn(|axis| points.row(axis)[sample])));
    }
}

fn evaluate_staged<const D: usize, const OUTPUTS: usize, V: Value>(
    points: Points,
    values: &mut Values,
    f: impl Fn([f64; D]) -> V,
) {
    vectorised!(_ => {
        let mut staged = Staged([[0.0; WINDOW]; OUTPUTS]);
        for first in (0..points.len).step_by(WINDOW) {
            let (len, mut axes) = (WINDOW.min(points.len - first), [points.window(0, first); D]);
            for (axis, row) in axes.iter_mut().enumerate() {
                *row = points.window(axis, first);
            }
            for place in 0..len {
                let mut point = [0.0; D];
                for (x, row) in point.iter_mut().zip(&axes) {
                    *x = row[place];
                }
                let value = f(point).widen();
                for (output, row) in staged.0.iter_mut().enumerate().take(V::Output::LEN) {
                    row[place] = value.score(output);
                }
            }
            for (output, staged) in staged.0.iter().enumerate().take(V::Output::LEN) {
                values.row(output)[first..][..len].copy_from_slice(&staged[..len]);
            }
        }
    });
}

pub(super) fn evaluate_slices<V: Value>(
    points: Points,
    values: &mut Values,
    f: impl Fn(&[f64]) -> V,
) {
    /// The coordinates that are laid out at once: 8 kB, which stays in the fastest cache.
    const LAID_OUT: usize = 1_024;
    let (dimension, width) = (points.dimension, points.dimension.next_multiple_of(LANES));
    let at_once = (LAID_OUT / width).next_multiple_of(LANES).max(LANES);
    let mut memory = Aligned::new(at_once * width);
    for first in (0..points.len).step_by(at_once) {
        let values = &mut values.part(first..points.len.min(first + at_once));
        let slices = &mut memory[..values.len.next_multiple_of(LANES) * width];
        points.transpose(first, width, slices);
        fill(values, |sample| f(&slices[sample * width..][..dimension]));
    }
}

fn fill<V: Value>(values: &mut Values, value: impl Fn(usize) -> V) {
    let Ok(()) = try_fill(values, |sample| Ok::<_, Infallible>(value(sample).widen()));
}

/// Calls `f` in such a way that the compiler inlines it, however large it is.
///
/// Each loop is compiled once for each instruction set, and a large function is inlined only where
/// it has just one caller. So `call` is that caller, and the loops reach it through a pointer that
/// the compiler sees through only after it has inlined `f` there. Results never depend on this.
#[inline(always)]
pub(super) fn inlined<F: Fn(X) -> V, X, V>(f: &F, x: X) -> V {
    #[inline(always)]
    fn call<F: Fn(X) -> V, X, V>(f: &F, x: X) -> V {
        f(x)
    }

    /// Being cold keeps it from being inlined early, and being tiny has it inlined in the end.
    #[cold]
    #[inline]
    fn store<T>(slot: &mut T, value: T) {
        *slot = value;
    }

    let mut pointer: fn(&F, X) -> V = |_, _| unreachable!("it is replaced");
    store(&mut pointer, call);
    pointer(f, x)
}
