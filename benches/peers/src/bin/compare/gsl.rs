//! GSL's plain, VEGAS, QAGS and CQUAD integrators, called through their documented C interface.

use std::cell::Cell;
use std::ffi::{c_int, c_ulong, c_void};

use crate::Answer;

#[repr(C)]
struct MonteFunction {
    f: unsafe extern "C" fn(*const f64, usize, *mut c_void) -> f64,
    dim: usize,
    params: *mut c_void,
}

#[repr(C)]
struct Function {
    f: unsafe extern "C" fn(f64, *mut c_void) -> f64,
    params: *mut c_void,
}

type Handle = *mut c_void;
type Integrate = unsafe extern "C" fn(
    *const MonteFunction,
    *const f64,
    *const f64,
    usize,
    usize,
    Handle,
    Handle,
    *mut f64,
    *mut f64,
) -> c_int;

#[link(name = "gsl")]
#[link(name = "gslcblas")]
unsafe extern "C" {
    static gsl_rng_default: *const c_void;
    fn gsl_rng_alloc(kind: *const c_void) -> Handle;
    fn gsl_rng_set(rng: Handle, seed: c_ulong);
    fn gsl_rng_free(rng: Handle);
    fn gsl_set_error_handler_off() -> Handle;
    fn gsl_integration_workspace_alloc(intervals: usize) -> Handle;
    fn gsl_integration_workspace_free(state: Handle);
    fn gsl_integration_cquad_workspace_alloc(intervals: usize) -> Handle;
    fn gsl_integration_cquad_workspace_free(state: Handle);
    fn gsl_integration_qags(
        f: *const Function,
        a: f64,
        b: f64,
        abs_tol: f64,
        rel_tol: f64,
        intervals: usize,
        state: Handle,
        value: *mut f64,
        error: *mut f64,
    ) -> c_int;
    fn gsl_integration_cquad(
        f: *const Function,
        a: f64,
        b: f64,
        abs_tol: f64,
        rel_tol: f64,
        state: Handle,
        value: *mut f64,
        error: *mut f64,
        calls: *mut usize,
    ) -> c_int;
    fn gsl_monte_plain_alloc(dim: usize) -> Handle;
    fn gsl_monte_plain_free(state: Handle);
    fn gsl_monte_vegas_alloc(dim: usize) -> Handle;
    fn gsl_monte_vegas_free(state: Handle);
    fn gsl_monte_plain_integrate(
        f: *const MonteFunction,
        low: *const f64,
        high: *const f64,
        dim: usize,
        calls: usize,
        rng: Handle,
        state: Handle,
        value: *mut f64,
        error: *mut f64,
    ) -> c_int;
    fn gsl_monte_vegas_integrate(
        f: *const MonteFunction,
        low: *const f64,
        high: *const f64,
        dim: usize,
        calls: usize,
        rng: Handle,
        state: Handle,
        value: *mut f64,
        error: *mut f64,
    ) -> c_int;
}

unsafe extern "C" fn call<F: Fn(&[f64]) -> f64>(x: *const f64, dim: usize, f: *mut c_void) -> f64 {
    // SAFETY: GSL passes back the `params` of `run`, and a point of `dim` coordinates.
    unsafe { (*f.cast::<F>())(std::slice::from_raw_parts(x, dim)) }
}

/// Calls `integrate` once for each entry of `calls`, and returns the last value and error.
///
/// # Safety
/// `state` must be a live workspace of the kind that `integrate` takes, for these bounds.
unsafe fn run<F: Fn(&[f64]) -> f64>(
    f: F,
    bounds: &[(f64, f64)],
    seed: u64,
    calls: &[u64],
    integrate: Integrate,
    state: Handle,
) -> (f64, f64) {
    let (low, high): (Vec<f64>, Vec<f64>) = bounds.iter().copied().unzip();
    let function =
        MonteFunction { f: call::<F>, dim: bounds.len(), params: (&raw const f).cast_mut().cast() };
    let (mut value, mut error) = (0.0, 0.0);
    // SAFETY: every pointer outlives the calls.
    unsafe {
        let rng = gsl_rng_alloc(gsl_rng_default);
        gsl_rng_set(rng, seed + 1);
        for &calls in calls {
            integrate(
                &function,
                low.as_ptr(),
                high.as_ptr(),
                bounds.len(),
                calls as usize,
                rng,
                state,
                &mut value,
                &mut error,
            );
        }
        gsl_rng_free(rng);
    }
    (value, error)
}

pub fn plain(f: impl Fn(&[f64]) -> f64, bounds: &[(f64, f64)], n: u64, seed: u64) -> Answer {
    // SAFETY: the workspace is made for these bounds, and freed after its last use.
    unsafe {
        let state = gsl_monte_plain_alloc(bounds.len());
        let (value, error) = run(f, bounds, seed, &[n], gsl_monte_plain_integrate, state);
        gsl_monte_plain_free(state);
        Answer::normal(value, error, n)
    }
}

/// As the manual advises: a warm-up whose result is dropped, then the run. Each call makes five
/// iterations.
pub fn vegas(f: impl Fn(&[f64]) -> f64, bounds: &[(f64, f64)], n: u64, seed: u64) -> Answer {
    let evaluations = Cell::new(0);
    let counted = |x: &[f64]| {
        evaluations.set(evaluations.get() + 1);
        f(x)
    };
    // SAFETY: as in `plain`.
    unsafe {
        let state = gsl_monte_vegas_alloc(bounds.len());
        let (value, error) =
            run(counted, bounds, seed, &[n / 50, n * 9 / 50], gsl_monte_vegas_integrate, state);
        gsl_monte_vegas_free(state);
        Answer::normal(value, error, evaluations.get())
    }
}

/// The workspaces of QAGS and CQUAD, which are made once and not timed.
pub struct Quadrature {
    qags: Handle,
    cquad: Handle,
}

impl Quadrature {
    /// QAGS gets as many intervals as the manual's example gives it, and CQUAD as many as it advises.
    const INTERVALS: (usize, usize) = (1_000, 100);

    pub fn new() -> Self {
        // SAFETY: these calls have no preconditions. Without a handler, errors come back as codes.
        unsafe {
            gsl_set_error_handler_off();
            let qags = gsl_integration_workspace_alloc(Self::INTERVALS.0);
            Self { qags, cquad: gsl_integration_cquad_workspace_alloc(Self::INTERVALS.1) }
        }
    }

    /// The value by CQUAD or else by QAGS, and whether it claims to have met the tolerance.
    pub fn integrate<F: Fn(f64) -> f64>(
        &mut self,
        is_cquad: bool,
        f: F,
        (a, b): (f64, f64),
        rel_tol: f64,
    ) -> (f64, bool) {
        unsafe extern "C" fn call<F: Fn(f64) -> f64>(x: f64, f: *mut c_void) -> f64 {
            // SAFETY: GSL passes back the `params` below.
            unsafe { (*f.cast::<F>())(x) }
        }
        let function = Function { f: call::<F>, params: (&raw const f).cast_mut().cast() };
        let (mut value, mut error, limit) = (0.0, 0.0, Self::INTERVALS.0);
        // SAFETY: every pointer outlives the calls, and each workspace is of its own kind.
        let code = unsafe {
            match is_cquad {
                true => gsl_integration_cquad(
                    &function, a, b, 0.0, rel_tol, self.cquad, &mut value, &mut error, &mut 0,
                ),
                false => gsl_integration_qags(
                    &function, a, b, 0.0, rel_tol, limit, self.qags, &mut value, &mut error,
                ),
            }
        };
        (value, code == 0 && error <= rel_tol * value.abs())
    }
}

impl Drop for Quadrature {
    fn drop(&mut self) {
        // SAFETY: they are not used again.
        unsafe {
            gsl_integration_workspace_free(self.qags);
            gsl_integration_cquad_workspace_free(self.cquad);
        }
    }
}
