use std::f64::consts::TAU;

use super::audit::Audit;
use super::*;
use crate::Error;
use crate::domain::{Axis, Block, Volume};
use crate::logarithm::Scale;
use crate::points::tests::sobol;
use crate::set_up::with_target;

const LINE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);
const KEYS: std::ops::Range<u64> = 0..20;

fn sides(bounds: (f64, f64), axes: usize) -> Vec<Axis> {
    vec![Axis::new(bounds, &mut { Volume::ONE }, |_| String::new()).unwrap(); axes]
}

/// Does some work on the target of a logarithm, with so many evaluations `left`.
fn explore<T>(
    sides: &[Axis],
    (key, left): (u64, u64),
    ln_f: impl Fn(&[f64]) -> f64,
    work: impl FnOnce(&mut Target) -> Result<T, Halt>,
) -> Result<T, Error> {
    with_target(sides, Scale::Logarithmic, (key, left), ln_f, work)
}

fn found(sides: &[Axis], key: u64, budget: u64, ln_f: impl Fn(&[f64]) -> f64) -> Fitted {
    let work = |target: &mut Target| search(target, budget, None, &[], Aim::Full);
    explore(sides, (key, budget / 2), ln_f, work).unwrap().unwrap()
}

/// Normal densities, each with its centre, its width and its mass.
fn ln_normals<const D: usize>(modes: &[([f64; D], f64, f64)], x: &[f64]) -> f64 {
    let logs = modes.iter().map(|(centre, width, mass)| {
        let square = centre.iter().zip(x).map(|(c, x)| ((x - c) / width).powi(2)).sum::<f64>();
        mass.ln() - square / 2.0 - D as f64 * (width * TAU.sqrt()).ln()
    });
    let top = logs.clone().fold(f64::MIN, f64::max);
    top + logs.map(|log| (log - top).exp()).sum::<f64>().ln()
}

const THREE: [([f64; 2], f64, f64); 3] =
    [([4.0, -7.0], 0.5, 0.6), ([-5.0, 2.0], 0.3, 0.3), ([1.0, 9.0], 0.8, 0.1)];

#[test]
fn each_mode_gets_its_place_its_width_and_its_share() {
    for key in KEYS {
        let fitted = found(&sides(LINE, 2), key, 40_000, |x| ln_normals(&THREE, x));
        assert!(!fitted.is_unfinished, "{key}");
        assert_eq!(fitted.proposal.supports.len(), THREE.len(), "{key}");
        for (component, (centre, width, mass)) in fitted.proposal.components.iter().zip(THREE) {
            let mut offsets = component.frame.centre.iter().zip(centre).map(|(y, c)| (y - c).abs());
            assert!(offsets.all(|offset| offset < 0.2 * width), "{key}: {:?}", component.frame);
            assert!((component.frame.ln_volume() - 2.0 * width.ln()).abs() < 0.2, "{key}");
            assert!((component.shares.iter().sum::<f64>() - mass).abs() < 0.05, "{key}");
        }
    }
}

#[test]
fn a_search_that_the_budget_cuts_short_is_unfinished() {
    let ln_f = |x: &[f64]| 20.0 * (9.0 * x[0]).cos() * (9.0 * x[1]).cos();
    for key in KEYS {
        assert!(found(&sides((0.0, 3.0), 2), key, 1_000, ln_f).is_unfinished, "{key}");
    }
}

#[test]
fn a_maximisation_is_unconverged_unless_it_reaches_the_top() {
    let ln_f = |x: &[f64]| -100.0 * (x[1] - x[0] * x[0]).powi(2) - (1.0 - x[0]).powi(2);
    let maximised = |steps: usize| {
        let work = |target: &mut Target| {
            let (start, mut taken) = (vec![-2.0, 4.0], 1..steps);
            let mut mode = Mode::new(Frame::at(start.clone()), target.ln_density(&start)?);
            mode.maximise(target, None, |_, _| taken.next().is_some())?;
            Ok((mode.is_unconverged, ln_f(&mode.frame.centre) > -1.0))
        };
        explore(&sides(LINE, 2), (0, 10_000), ln_f, work).unwrap()
    };
    assert_eq!([3, 1_000].map(maximised), [(true, false), (false, true)]);
}

#[test]
fn a_hint_leads_to_a_mode_that_no_search_would_meet() {
    let modes = [([4.0, -7.0], 0.5, 0.5), ([31.0, 17.0], 1e-4, 0.5)];
    let work = |target: &mut Target| search(target, 10_000, None, &[vec![31.0, 17.0]], Aim::Full);
    let fitted = explore(&sides(LINE, 2), (1, 5_000), |x| ln_normals(&modes, x), work);
    assert_eq!(fitted.unwrap().unwrap().proposal.supports.len(), 2);
}

#[test]
fn a_deep_point_shows_the_mass_of_a_layer_and_none_of_a_pole() {
    let sides = sides((0.0, 1.0), 3);
    let plain = Proposal { plain_share: 1.0, ..Proposal::default() };
    let worst = |ln_f: fn(&[f64]) -> f64| {
        let work = |target: &mut Target| {
            target.evaluate(&Block::of_points(3, &[[-200.0, 70.0, -40.0]]), true)?;
            let audit = Audit::new(&sides, &plain, &[0.0], 10_000);
            assert!(audit.worst(&mut target.visits.clone()).is_none());
            audit.follow_layers(target, &Frame::at(vec![0.0; 3]))?;
            Ok(audit.worst(&mut target.visits.clone()).map(|worst| worst.point))
        };
        explore(&sides, (0, 1_000), ln_f, work).unwrap()
    };
    let edge = worst(|x| if x[0] < 1e-8 { 18.0 } else { 0.0 }).unwrap();
    assert!(
        (edge[0] - 1e-8f64.ln()).abs() < 1.0 && edge[1].abs() + edge[2].abs() < 2.0,
        "{edge:?}"
    );
    assert_eq!(worst(|x| -0.1 * x[0].ln()), None);
}

#[test]
fn the_tails_show_an_event_and_not_a_background_that_grows() {
    let sides = [Axis::NORMAL; 4];
    let has_event = |key, f: fn(&[f64]) -> f64| {
        let searched = &Search::of(sobol(4, 8), vec![vec![f(&[3.0; 4])]]);
        let work = |target: &mut Target| tails::rare_event(target, searched, 1_024);
        explore(&sides, (key, 2_000), |z| f(z).ln(), work).unwrap().is_some()
    };
    for key in KEYS {
        assert!(has_event(key, |z| 2.0 + z[0].cos() + 1e6 * f64::from(z[1] - z[2] > 7.5)));
        assert!(!has_event(key, |z| z[0].exp() + z[1].powi(4)));
    }
}

#[test]
fn the_design_point_of_an_event_is_the_nearest_to_the_origin() {
    let ln_f = |z: &[f64]| f64::from(0.6 * z[0] + 0.8 * z[2] > 5.0).ln();
    let work = |target: &mut Target| design_point::design_point(target, &[12.0, -6.0, 1.0], &[]);
    let mode = explore(&[Axis::NORMAL; 3], (0, 1_000), ln_f, work).unwrap().unwrap();
    let mut offsets = mode.frame.centre.iter().zip([3.0, 0.0, 4.0]).map(|(z, own)| z - own);
    assert!(offsets.all(|offset| offset.abs() < 0.3) && mode.planes == Some(1));
}

#[test]
fn a_non_finite_value_is_ignored_far_out_in_a_normal_tail() {
    // The tail's probability underflows, and a power of it is then infinite.
    let ln_f = |z: &[f64]| -0.45 * libm::erfc(-z[0] / 2f64.sqrt()).ln();
    for key in KEYS {
        let work = |target: &mut Target| {
            target.ln_density(&[-50.0, 0.0])?;
            search(target, 20_000, None, &[], Aim::Full)
        };
        let fitted = explore(&[Axis::NORMAL; 2], (key, 10_000), ln_f, work).unwrap().unwrap();
        assert!(fitted.proposal.ignores(&[Axis::NORMAL; 2], &[-4e3, 0.0]), "{key}");
        assert!(!fitted.proposal.ignores(&[Axis::NORMAL; 2], &[-3.0, 0.0]), "{key}");
    }
}

#[test]
fn a_non_finite_value_is_ignored_far_down_a_funnel_and_not_where_the_mass_is() {
    let funnel = |x: &[f64]| {
        let variance = x[0].exp();
        -x[0] * x[0] / 4.0 - (x[1] * x[1] + x[2] * x[2]) / (2.0 * variance) - variance.ln()
    };
    let sides = sides(LINE, 3);
    for key in KEYS {
        let proposal = found(&sides, key, 20_000, funnel).proposal;
        assert!(proposal.ignores(&sides, &[-800.0, 1.0, 1.0]), "{key}");
        assert!(!proposal.ignores(&sides, &[-3.0, 0.1, 0.1]), "{key}");
        let holed = |x: &[f64]| if x[0] > 1.5 { f64::NAN } else { funnel(x) };
        let work = |target: &mut Target| search(target, 20_000, None, &[], Aim::Full);
        let failure = explore(&sides, (key, 10_000), holed, work);
        assert!(matches!(failure, Err(Error::NotFinite { .. })), "{key}");
    }
}
