//! The part of a cursor that holds the survey of a line.

use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::adapt::cells::{Stock, Survey, state as cells};
use crate::transform::{Piecewise, Span};

by_fields! {
    Survey { key, planned, fills_bins, spent, effort, opened_at, given_up, tasks, looks, ladders, cells, zooms, anchors, scale, stocks, rims, constants, territories, swept, sweep, returned, unexplained, outliers, flushed, voids, cached }
    Stock { integral, size, error, rough, target }
    Span { ends, anchor, rate, middle }
    cells::Ladder { anchor, is_outward, is_at_pole, xs, profiles, cleared, cut, to_extrapolate, flushed, noise, noise_in_cells }
    cells::NoiseLaw { distance, mass, growth, uncertainty }
    cells::Cut { rung, output, rim }
    cells::Cliff { void, side, excused_from }
    cells::Profile { rungs, heaviest, void }
    cells::Rung { distance, value, mass, gap, decay }
    cells::Suspicion { output, rungs, calm }
    cells::Rim { integral, error, is_unbounded, noise }
    cells::Cells { all, fits, outputs }
    cells::Cell { span, strikes, is_grain, is_rough, is_zooming, is_at_spike, is_vetted }
    cells::Fit { values, integral, size, tail, noise, shape, oddest }
    cells::Zoom { cell, ends, totals, output, heights, was_spike }
    cells::Territory { anchor, rungs, is_outward }
    cells::Sweep { span, count, shift, points, is_summed }
    cells::Witness { x, output, value }
    cells::Returned { output, xs, values, are_nodes }
    cells::Voids { seen, slivers, hidden, has_finite, cliffs }
}

by_mirror!(cells::Shape: ShapeMirror, cells::Task: TaskMirror, cells::Cached: CachedMirror);

#[derive(Serialize, Deserialize)]
#[serde(remote = "cells::Shape")]
enum ShapeMirror {
    Blank,
    Smooth,
    Edge { side: usize, is_slow: bool },
    Level,
    Local { between: [usize; 2], is_spike: bool },
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "cells::Task")]
enum TaskMirror {
    Rungs { ladder: usize, rungs: Range<usize> },
    Noise { ladder: usize, suspicion: cells::Suspicion },
    Extrapolation { ladder: usize, rung: usize },
    Fit(usize),
    Probe { cell: usize, output: usize, span: Span, is_second: bool },
    Beside { output: usize, xs: [f64; 3], value: f64, height: f64 },
    Screen([f64; 3]),
    Floats { cell: usize, output: usize, xs: Vec<f64> },
    Stretch { mass: [f64; 2], void: cells::Witness },
    Neighbours([f64; 4]),
    Sweep(cells::Sweep),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "cells::Cached")]
struct CachedMirror {
    #[serde(skip)]
    control: Option<Arc<Piecewise>>,
}
