//! The tests of the public calls, in one binary so that the generic code they share compiles once.

mod adaptive;
mod batched;
mod dimensions;
mod evidence;
mod extending;
mod histogram;
mod hits;
mod inputs;
mod long_runs;
mod mass;
mod sobol;
mod stopping;
mod streams;
mod textbook;
