//! The kinds of points that the partition asks for, and what it does with their values.

use std::ops::Range;

use super::Line;
use super::audit::KeptValues;
use super::cancellation::Breakdown;
use super::chebyshev::NODES;
use super::endpoint_scan::EndpointScan;
use super::fit::{Fit, nodes};
use super::non_finite::{STRETCH_POINTS, stretch_points};
use super::span::Span;
use super::sweep::Sweep;
use super::{Cached, Partition, Sample};
use crate::Error;
use crate::batch::Values;
use crate::simd::are_finite;

#[derive(Debug, Clone, PartialEq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(super) enum Task {
    Scan {
        scan: usize,
        nodes: Range<usize>,
    },
    /// Fits that show whether a scan ends in cancellation.
    Noise {
        scan: usize,
        breakdown: Breakdown,
    },
    /// The fit that is extrapolated beyond a scan's node.
    Extrapolation {
        scan: usize,
        node: usize,
    },
    /// The nodes of this cell.
    Fit(usize),
    /// Whether a cell could be resolved.
    Probe {
        cell: usize,
        output: usize,
        span: Span,
    },
    /// Whether a value, at the first of these points, is an outlier.
    Outlier {
        output: usize,
        xs: [f64; 3],
        value: f64,
        height: f64,
    },
    /// Whether these points differ from the scan nodes just beside them.
    Screen([f64; 3]),
    /// Every float of a cell, one of which is a pole.
    Floats {
        cell: usize,
        output: usize,
        xs: Vec<f64>,
    },
    /// Whether an output is negligible for long between the edge of its mass and a point where it
    /// is not finite.
    Stretch {
        mass: [f64; 2],
        bad: Sample,
    },
    /// Two pairs of floats on either side of one at which the integrand is not finite, the nearer
    /// first.
    Neighbours([f64; 4]),
    Sweep(Sweep),
}

impl Task {
    pub(super) fn len(&self) -> usize {
        match self {
            Self::Scan { nodes, .. } => nodes.len(),
            Self::Noise { breakdown, .. } => breakdown.nodes.len() * NODES,
            Self::Fit(_) | Self::Probe { .. } | Self::Extrapolation { .. } => NODES,
            Self::Stretch { .. } => STRETCH_POINTS,
            Self::Floats { xs, .. } => xs.len(),
            Self::Outlier { xs, .. } | Self::Screen(xs) => xs.len(),
            Self::Neighbours(xs) => xs.len(),
            Self::Sweep(sweep) => sweep.len(),
        }
    }
}

impl Partition {
    /// Writes the points that it has asked for. `xs` must have a vector to spare.
    pub(super) fn points(&self, xs: &mut [f64]) {
        let mut first = 0;
        for task in &self.tasks {
            let xs = &mut xs[first..];
            let mut copy = |points: &[f64]| xs[..points.len()].copy_from_slice(points);
            match task {
                Task::Scan { scan, nodes } => copy(&self.scans[*scan].xs[nodes.clone()]),
                Task::Floats { xs, .. } => copy(xs),
                Task::Outlier { xs, .. } | Task::Screen(xs) => copy(xs),
                Task::Neighbours(xs) => copy(xs),
                Task::Fit(cell) => nodes(&self.cells[*cell].span, xs),
                Task::Probe { span, .. } => nodes(span, xs),
                Task::Extrapolation { scan, node } => nodes(&self.scans[*scan].before(*node), xs),
                Task::Noise { scan, breakdown } => {
                    for (node, xs) in breakdown.nodes.clone().zip(xs.chunks_mut(NODES)) {
                        nodes(&self.scans[*scan].around(node), xs);
                    }
                }
                Task::Stretch { mass, bad } => stretch_points(*mass, bad.x, xs),
                Task::Sweep(sweep) => sweep.fill(xs),
            }
            first += task.len();
        }
    }

    /// Takes the values at those points. Each row must have 16 places to spare.
    pub(super) fn learn(
        &mut self,
        line: &Line,
        xs: &[f64],
        values: &mut Values,
    ) -> Result<(), Error> {
        let (mut tasks, mut first, mut dropped) = (std::mem::take(&mut self.tasks), 0, Vec::new());
        self.spent += values.len as u64;
        let is_sweep = matches!(tasks[0], Task::Sweep(_));
        let mut has_non_finite = false;
        for output in (0..self.totals.len()).take_while(|_| !is_sweep) {
            has_non_finite |= !self.see(output, values.row(output));
        }
        for task in tasks.drain(..) {
            let len = task.len();
            let (xs, values) = (&xs[first..], &values.part(first..first + len));
            let row = |output: usize| &values.rows[output * values.stride..][..values.len];
            let fit = |span: &Span, output: usize, from: usize| {
                Fit::new(line, span, &xs[from..], &row(output)[from..])
            };
            let outputs = 0..self.totals.len();
            first += len;
            if has_non_finite && matches!(task, Task::Fit(_) | Task::Probe { .. }) {
                outputs.clone().for_each(|output| {
                    xs.iter()
                        .zip(row(output))
                        .for_each(|(&x, &value)| self.non_finite.see(Sample { x, output, value }))
                });
            }
            if !matches!(task, Task::Fit(_) | Task::Sweep(_)) {
                outputs.clone().for_each(|output| self.keep(output, xs, row(output)));
            }
            match task {
                Task::Scan { scan, .. } => {
                    let EndpointScan { profiles, anchor, .. } = &mut self.scans[scan];
                    profiles.resize_with(outputs.end, Default::default);
                    outputs.for_each(|output| {
                        profiles[output].extend(
                            line,
                            *anchor,
                            xs,
                            &values.rows[output * values.stride..],
                            values.len,
                        )
                    });
                }
                Task::Noise { scan, breakdown } => {
                    let scan = &mut self.scans[scan];
                    let spans = breakdown
                        .nodes
                        .clone()
                        .map(|node| scan.around(node))
                        .zip((0..).step_by(NODES));
                    let fits = |output| {
                        spans.clone().map(|(span, from)| fit(&span, output, from)).collect()
                    };
                    let fits = Vec::from_iter(outputs.map(fits));
                    scan.judge_noise(line, &self.kept, breakdown, &fits);
                }
                Task::Extrapolation { scan, node } => {
                    let scan = &mut self.scans[scan];
                    scan.extrapolate(line, &self.kept, node, &fit(&scan.before(node), 0, 0));
                }
                Task::Stretch { mass, bad } => {
                    self.judge_stretch(line, mass, bad, xs, row(bad.output))?
                }
                Task::Fit(cell) => {
                    let (span, fits) = (self.cells[cell].span, self.cells.fits_mut(cell));

                    for (output, fit) in fits.iter_mut().enumerate() {
                        fit.renew(line, &span, xs, row(output));
                        // Values that lie on a polynomial to within rounding show no feature.
                        if !fit.is_resolved() {
                            let own = KeptValues::new(output, xs, row(output));
                            if let Some(own) = own {
                                self.kept.push(KeptValues { are_nodes: true, ..own });
                            }
                        }
                    }
                }
                Task::Probe { cell, output, span } => {
                    self.judge_probe(cell, output, &span, &fit(&span, output, 0));
                }
                Task::Outlier { output, value, height, .. } => {
                    self.judge_outlier(line, output, [value, height], xs, row(output))
                }
                Task::Screen(_) => self.judge_screen(line, row(0)),
                Task::Floats { cell, output, .. } => {
                    self.anchor_pole(line, cell, xs[farthest_out(row(output))]);
                    dropped.push(cell);
                }
                Task::Neighbours(_) => self.judge_neighbours(line, xs, values)?,
                Task::Sweep(sweep) => {
                    self.with_control(line, |partition, control| {
                        partition.inspect(control, &sweep, xs, values)
                    });
                }
            }
        }
        if !is_sweep {
            self.cached = Cached::default();
        }
        dropped.sort_unstable();
        dropped.into_iter().rev().for_each(|cell| self.drop_cell(cell));
        self.tasks = tasks;
        Ok(())
    }

    /// Notes whether an output still looks constant, and returns whether all these values are
    /// finite.
    fn see(&mut self, output: usize, values: &[f64]) -> bool {
        let finite = |value: f64| if value.is_finite() { value } else { 0.0 };
        let constant = &mut self.constants[output];
        let first = *constant.0.get_or_insert(finite(values[0]));
        constant.1 = constant.1 && values.iter().all(|&value| finite(value) == first);
        self.non_finite.has_finite =
            self.non_finite.has_finite || values.iter().any(|value| value.is_finite());
        are_finite(values)
    }
}

/// The place of the first value that is not finite, or else of the farthest from the two ends.
fn farthest_out(values: &[f64]) -> usize {
    let base = if values[0].abs() < values[values.len() - 1].abs() {
        values[0]
    } else {
        values[values.len() - 1]
    };
    let gap = |&place: &usize| (values[place] - base).abs();
    let farthest = || (0..values.len()).max_by(|a, b| gap(a).total_cmp(&gap(b))).unwrap_or(0);
    values.iter().position(|value| !value.is_finite()).unwrap_or_else(farthest)
}
