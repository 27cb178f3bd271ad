//! From a start up to a local maximum, by L-BFGS (Nocedal 1980) on central differences.
//!
//! Each axis keeps its own step, over which the log density *bends* by a set amount: it falls that
//! far below its tangent. So any units will do, and a cusp or some noise looks like a smooth top.

use crate::domain::{Block, Frame, LN_ROOT_TAU};
use crate::math::linear::{along, dot, scaled};
use crate::math::ln;
use crate::set_up::{Halt, LN_ZERO, Target};

/// A normal density bends this much over a third of its width. A slope needs only a rough step.
const FOR_SLOPES: Bend = Bend { wanted: 0.05, slack: 8.0 };
/// A normal density bends this much over one standard deviation, so the step measures the width.
const FOR_WIDTHS: Bend = Bend { wanted: 0.5, slack: 1.5 };
/// A bend must be this share of the log density, to stand clear of its rounding.
const ROUNDING: f64 = 1e-11;
/// A step changes by at most this factor at a time, since a bend far from the wanted one says
/// little.
const MOST_STEP_CHANGE: f64 = 32.0;
/// This many changes span a factor of 10⁶⁰, which covers any choice of units.
const MOST_TRIES: usize = 40;
/// A maximisation ends once a step gains less than this, which is a tenth of a width from the top.
const LEAST_GAIN: f64 = 0.005;
/// A quadratic takes one step an axis. A curved ridge, or a tail with no scale, may take this many more.
const MOST_STEPS: usize = 250;
/// A maximisation may be in an integrable pole once its widths have shrunk by e^this on every axis.
/// In a pole that diverges, it goes on until floats run out.
const POLE_SHRINKAGE: f64 = 7.0;
/// The density must also have risen, and the mass have fallen, by e^this. A cusp does not do both.
const POLE_MARGIN: f64 = 4.0;
/// L-BFGS keeps this many pairs of steps and changes of gradient, within the usual 3 to 20.
const REMEMBERED: usize = 16;
/// A line search lengthens its step by this factor, and shortens it by the square.
const REACH: f64 = 3.0;
/// After this many, the step is 10⁻⁸ of the first, and the direction is given up.
const MOST_SHORTENINGS: usize = 8;

/// A local maximum, with its log density and a frame there.
#[derive(Clone)]
pub(super) struct Mode {
    pub frame: Frame,
    pub ln_density: f64,
    /// Whether the integrand is zero within a width of it.
    pub is_truncated: bool,
    /// Whether it lies beside a pole, where the mass is, and not on top of anything.
    pub is_pole: bool,
    /// Whether its last maximisation ran out of steps before the slope vanished.
    pub is_unconverged: bool,
    /// If it is the design point of a rare event, how many planes meet there. Their normals are the
    /// frame's first axes. There are none where the limit state curves towards the origin.
    pub planes: Option<usize>,
}

/// The bend that a difference step should have.
struct Bend {
    wanted: f64,
    /// The factor by which it may be off.
    slack: f64,
}

/// The differences along each axis of a frame.
struct Stencil {
    steps: Vec<f64>,
    slopes: Vec<f64>,
    /// The size of the drop in log density, as the mean of both sides.
    bends: Vec<f64>,
    is_truncated: bool,
}

impl Stencil {
    /// Measures at the frame's centre, with the steps changed until each has about the `wanted` bend.
    fn new(
        target: &mut Target,
        Mode { frame, ln_density, .. }: &Mode,
        mut steps: Vec<f64>,
        Bend { wanted, slack }: Bend,
    ) -> Result<Self, Halt> {
        let (axes, wanted) = (steps.len(), wanted.max(ROUNDING * ln_density.abs()));
        let (mut slopes, mut bends) = (vec![0.0; axes], vec![wanted; axes]);
        let (mut brackets, mut is_truncated) = (vec![[0.0, f64::INFINITY]; axes], false);
        let mut pending = Vec::from_iter(0..axes);
        for tries_left in (0..MOST_TRIES).rev() {
            let mut block = Block::zeros(axes, 2 * pending.len());
            for (pair, &axis) in pending.iter().enumerate() {
                *block.at_mut(2 * pair, axis) = -steps[axis];
                *block.at_mut(2 * pair + 1, axis) = steps[axis];
            }
            let ln_densities = target.ln_densities(&frame.placed(block))?;
            let mut pairs = ln_densities.chunks(2);
            pending.retain(|&axis| {
                let Some(&[down, up]) = pairs.next() else { return false };
                let (step, [short, long]) = (steps[axis], &mut brackets[axis]);
                let (rise, bend) = match (down > LN_ZERO, up > LN_ZERO) {
                    (true, true) => ((up - down) / 2.0, (ln_density - (up + down) / 2.0).abs()),
                    (true, false) => (ln_density - down, (ln_density - down).abs()),
                    (false, true) => (up - ln_density, (ln_density - up).abs()),
                    (false, false) => (0.0, f64::INFINITY),
                };
                *if bend < wanted { &mut *short } else { &mut *long } = step;
                let is_found = (wanted / slack..=wanted * slack).contains(&bend);
                // A step that bends too much may have passed the top, and its slope would mislead.
                if bend <= wanted * slack || *short == 0.0 {
                    slopes[axis] = rise / step;
                }
                if is_found || *long < 2.0 * *short || tries_left == 0 {
                    is_truncated |= down.min(up) == LN_ZERO;
                    bends[axis] = if is_found { bend } else { wanted };
                    return false;
                }
                let next =
                    step * (wanted / bend).sqrt().clamp(MOST_STEP_CHANGE.recip(), MOST_STEP_CHANGE);
                let is_inside = *short * 1.2 < next && next * 1.2 < *long;
                let middle = short.sqrt() * long.sqrt();
                steps[axis] = if is_inside || !middle.is_normal() { next } else { middle };
                true
            });
            if pending.is_empty() {
                break;
            }
        }
        Ok(Self { steps, slopes, bends, is_truncated })
    }

    /// The standard deviation on each axis of a normal density with these bends.
    fn widths(&self) -> Vec<f64> {
        self.steps.iter().zip(&self.bends).map(|(step, bend)| step / (2.0 * bend).sqrt()).collect()
    }

    /// The two loops of L-BFGS, with the widths as the first guess at the curvature.
    fn direction(&self, memory: &[[Vec<f64>; 2]]) -> Vec<f64> {
        let (mut direction, mut factors) = (self.slopes.clone(), Vec::new());
        for [moved, fall] in memory.iter().rev() {
            factors.push(dot(moved, &direction) / dot(moved, fall));
            direction = along(&direction, -factors[factors.len() - 1], fall);
        }
        direction.iter_mut().zip(self.widths()).for_each(|(part, width)| *part *= width * width);
        for ([moved, fall], factor) in memory.iter().zip(factors.iter().rev()) {
            direction = along(&direction, factor - dot(fall, &direction) / dot(moved, fall), moved);
        }
        direction
    }
}

impl Mode {
    pub(super) fn new(frame: Frame, ln_density: f64) -> Self {
        Self {
            frame,
            ln_density,
            is_truncated: false,
            is_pole: false,
            is_unconverged: false,
            planes: None,
        }
    }

    /// The Laplace approximation to the logarithm of its mass.
    pub(super) fn ln_mass(&self) -> f64 {
        self.ln_density + self.frame.ln_volume() + self.frame.centre.len() as f64 * LN_ROOT_TAU
    }

    /// Ascends for as long as `goes_on` says, given the evaluations left, and returns the rough
    /// widths there. A `fixed` axis of the frame stays as it is.
    pub(super) fn maximise(
        &mut self,
        target: &mut Target,
        fixed: Option<usize>,
        mut goes_on: impl FnMut(&Self, u64) -> bool,
    ) -> Result<Vec<f64>, Halt> {
        let (axes, mut memory) = (target.axes(), Vec::<[Vec<f64>; 2]>::new());
        let measure = |target: &mut Target, mode: &Self, steps| {
            let mut stencil = Stencil::new(target, mode, steps, FOR_SLOPES)?;
            fixed.into_iter().for_each(|axis| stencil.slopes[axis] = 0.0);
            Ok::<_, Halt>(stencil)
        };
        let mut stencil = measure(target, self, vec![(2.0 * FOR_SLOPES.wanted).sqrt(); axes])?;
        self.is_unconverged = true;
        let mut heaviest = (self.clone(), stencil.widths());
        for _ in 0..axes + MOST_STEPS {
            let (direction, before) = (stencil.direction(&memory), self.ln_density);
            let moved = scaled(self.search_line(target, &direction)?, &direction);
            let has_stalled = self.ln_density < before + LEAST_GAIN;
            self.is_unconverged = !(has_stalled && memory.is_empty());
            if !goes_on(self, target.left) || !self.is_unconverged {
                break;
            }
            let next = measure(target, self, stencil.steps)?;
            let fall = along(&stencil.slopes, -1.0, &next.slopes);
            if has_stalled {
                // The memory may be what holds it up.
                memory.clear();
            } else if dot(&moved, &fall) > 0.0 {
                memory.drain(..usize::from(memory.len() == REMEMBERED));
                memory.push([moved, fall]);
            }
            stencil = next;
            let widths = stencil.widths();
            let ln_shrinkage =
                heaviest.1.iter().zip(&widths).map(|(old, new)| ln(old / new)).sum::<f64>();
            let gain = self.ln_density - heaviest.0.ln_density;
            if gain > ln_shrinkage {
                heaviest = (self.clone(), widths);
            } else if ln_shrinkage > POLE_SHRINKAGE * axes as f64
                && (POLE_MARGIN..ln_shrinkage - POLE_MARGIN).contains(&gain)
            {
                *self = Self { is_pole: true, is_unconverged: false, ..heaviest.0 };
                return Ok(heaviest.1);
            }
        }
        Ok(stencil.widths())
    }

    /// Scales the frame to the widths along its axes, from a guess at them.
    pub(super) fn measure(&mut self, target: &mut Target, guess: Vec<f64>) -> Result<(), Halt> {
        if self.is_pole {
            self.frame.scale(guess);
            return Ok(());
        }
        let stencil = Stencil::new(target, self, guess, FOR_WIDTHS)?;
        self.frame.scale(stencil.widths());
        self.is_truncated = stencil.is_truncated;
        Ok(())
    }

    /// Moves to near the highest point along `direction`, and returns the multiple of it taken.
    fn search_line(&mut self, target: &mut Target, direction: &[f64]) -> Result<f64, Halt> {
        if !are_finite_and_not_all_zero(direction) {
            return Ok(0.0);
        }
        let mut at = |length: f64| -> Result<[f64; 2], Halt> {
            Ok([length, target.ln_densities_in(&self.frame, &[scaled(length, direction)])?[0]])
        };
        let (mut near, mut best) = ([0.0, self.ln_density], at(1.0)?);
        let mut far = best;
        if best[1] > near[1] {
            for _ in 0..MOST_TRIES {
                far = at(REACH * best[0])?;
                if far[1] <= best[1] {
                    break;
                }
                (near, best) = (best, far);
            }
        }
        for _ in 0..MOST_SHORTENINGS {
            if best[1] <= near[1] {
                (far, best) = (best, at(best[0] / (REACH * REACH))?);
            }
        }
        if best[1] <= near[1] {
            return Ok(0.0);
        }
        // The top of the parabola through the three.
        let [rise, fall] = [near, far].map(|end| (best[1] - end[1]) / (best[0] - end[0]));
        let top = (near[0] + best[0] + (far[0] - near[0]) * rise / (rise - fall)) / 2.0;
        if top.is_finite() {
            let guess = at(top)?;
            best = if guess[1] > best[1] { guess } else { best };
        }
        (self.frame.centre, self.ln_density) =
            (self.frame.point(&scaled(best[0], direction)), best[1]);
        Ok(best[0])
    }
}

fn are_finite_and_not_all_zero(parts: &[f64]) -> bool {
    parts.iter().all(|part| part.is_finite()) && parts.iter().any(|&part| part != 0.0)
}
