//! GSL's plain, VEGAS, QAGS and CQUAD integrators, called through their documented C interface.

use std::cell::Cell;
use std::ffi::{c_int, c_ulong, c_void};

use crate::figures::Answer;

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

/// `gsl_monte_vegas_params`.
#[repr(C)]
struct VegasParams {
    alpha: f64,
    iterations: usize,
    stage: c_int,
    mode: c_int,
    verbose: c_int,
    ostream: Handle,
}

#[link(name = "gsl")]
#[link(name = "gslcblas")]
unsafe extern "C" {
    static gsl_rng_taus2: *const c_void;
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
    fn gsl_monte_vegas_chisq(state: Handle) -> f64;
    fn gsl_monte_vegas_params_get(state: Handle, params: *mut VegasParams);
    fn gsl_monte_vegas_params_set(state: Handle, params: *const VegasParams);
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
    // SAFETY: GSL passes back the `params` of `MonteFunction::new`, and a point of `dim` coordinates.
    unsafe { (*f.cast::<F>())(std::slice::from_raw_parts(x, dim)) }
}

impl MonteFunction {
    fn new<F: Fn(&[f64]) -> f64>(f: &F, dim: usize) -> Self {
        Self { f: call::<F>, dim, params: std::ptr::from_ref(f).cast_mut().cast() }
    }
}

/// taus2, the fastest of the generators that the manual recommends for simulation.
struct Generator(Handle);

impl Generator {
    fn new(seed: u64) -> Self {
        // SAFETY: the generator is seeded only once it exists.
        unsafe {
            let rng = gsl_rng_alloc(gsl_rng_taus2);
            // A seed of zero stands for the default one.
            gsl_rng_set(rng, seed + 1);
            Self(rng)
        }
    }
}

impl Drop for Generator {
    fn drop(&mut self) {
        // SAFETY: it is not used again.
        unsafe { gsl_rng_free(self.0) }
    }
}

pub fn plain(f: impl Fn(&[f64]) -> f64, bounds: &[(f64, f64)], n: u64, seed: u64) -> Answer {
    let (low, high): (Vec<f64>, Vec<f64>) = bounds.iter().copied().unzip();
    let (dim, rng, mut value, mut error) = (bounds.len(), Generator::new(seed), 0.0, 0.0);
    let (f, low, high) = (MonteFunction::new(&f, dim), low.as_ptr(), high.as_ptr());
    // SAFETY: every pointer outlives the calls, and the workspace is made for these bounds.
    unsafe {
        let state = gsl_monte_plain_alloc(dim);
        gsl_monte_plain_integrate(
            &f, low, high, dim, n as usize, rng.0, state, &mut value, &mut error,
        );
        gsl_monte_plain_free(state);
    }
    Answer::normal(value, error, n)
}

/// One call of GSL's VEGAS.
#[derive(Clone, Copy)]
struct Stage {
    iterations: u64,
    /// For each iteration. GSL rounds this down to fill its boxes evenly, by as much as a third.
    calls: u64,
}

impl Stage {
    /// A stage that really makes from `least` to `most` evaluations, or else as near as any comes,
    /// and how many it makes. It takes the fewest iterations from GSL's default of five, since those
    /// have the finest strata.
    fn spending(dimension: usize, least: u64, most: u64) -> (Self, u64) {
        let (bounds, mut nearest) = (vec![(0.0, 1.0); dimension], None);
        for iterations in 5..=10 {
            let once = Self { iterations: 1, calls: most / iterations };
            let cost = iterations * run_stages(&[once], |x| x[0], &bounds, 0).evaluations;
            if nearest.is_none_or(|(_, spent)| cost > spent) {
                nearest = Some((Self { iterations, ..once }, cost));
            }
            if cost >= least {
                break;
            }
        }
        nearest.unwrap()
    }
}

/// Each stage keeps the grid of the one before, and drops its result.
fn run_stages(
    stages: &[Stage],
    f: impl Fn(&[f64]) -> f64,
    bounds: &[(f64, f64)],
    seed: u64,
) -> Answer {
    let evaluations = Cell::new(0);
    let counted = |x: &[f64]| {
        evaluations.set(evaluations.get() + 1);
        f(x)
    };
    let (low, high): (Vec<f64>, Vec<f64>) = bounds.iter().copied().unzip();
    let (dim, rng, mut value, mut error) = (bounds.len(), Generator::new(seed), 0.0, 0.0);
    let (f, low, high) = (MonteFunction::new(&counted, dim), low.as_ptr(), high.as_ptr());
    // SAFETY: as in `plain`, and zeros are valid parameters to overwrite.
    let chi_squared = unsafe {
        let (state, mut params) = (gsl_monte_vegas_alloc(dim), std::mem::zeroed());
        for stage in stages {
            gsl_monte_vegas_params_get(state, &mut params);
            params.iterations = stage.iterations as usize;
            gsl_monte_vegas_params_set(state, &params);
            let calls = stage.calls as usize;
            gsl_monte_vegas_integrate(
                &f, low, high, dim, calls, rng.0, state, &mut value, &mut error,
            );
        }
        let chi_squared = gsl_monte_vegas_chisq(state);
        gsl_monte_vegas_free(state);
        chi_squared
    };
    // The manual's example repeats a run until χ² per degree of freedom is in this range. With five
    // iterations, 46% of sound runs fall outside it by chance.
    let has_caveat = !(0.5..=1.5).contains(&chi_squared);
    Answer { has_caveat, ..Answer::normal(value, error, evaluations.get()) }
}

/// VEGAS as the manual advises: a warm-up whose result is dropped, then the run.
pub struct Vegas([Stage; 2]);

impl Vegas {
    /// Shares out a budget. The warm-up takes what the run leaves, which is about a tenth.
    pub fn new(dimension: usize, n: u64) -> Self {
        let (run, spent) = Stage::spending(dimension, n * 86 / 100, n * 92 / 100);
        let (warm_up, _) = Stage::spending(dimension, n * 99 / 100 - spent, n - spent);
        Self([warm_up, run])
    }

    pub fn integrate(&self, f: impl Fn(&[f64]) -> f64, bounds: &[(f64, f64)], seed: u64) -> Answer {
        run_stages(&self.0, f, bounds, seed)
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
