//! Each problem's errors and caveats in the quick cut, as last recorded, and the drift from them.
//!
//! A bound says what is promised. The baseline notices a loss that stays within the promise.

use std::collections::BTreeMap;
use std::f64::consts::PI;
use std::fmt::Write;
use std::fs;

use statrs::statistics::Statistics;

use crate::chance::{counts_differ, farthest_deviation};
use crate::{Problem, Score, Verdict};

const PATH: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/baseline.tsv");
const HEADER: &str = "problem\truns\tcaveats\terror\tits spread\terror bar\tits spread\tregret";
const FIGURES: [&str; 2] = ["error", "error bar"];
/// An error, or the odds of a caveat, may change by this factor. A gain beyond it fails too, so that
/// it is recorded and then protected.
const DRIFT: f64 = 3.0;
/// The variance of ln |z| for a normal z. A few runs cannot show that theirs is smaller.
const LEAST_VARIANCE: f64 = PI * PI / 8.0;
/// Chance alone can move the errors of fewer runs than this by more than [`DRIFT`].
const FEW_RUNS: u32 = 32;

/// The figures of one problem.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Record {
    pub runs: u32,
    pub caveats: u32,
    /// For each of [`FIGURES`], the mean and the standard deviation of its logarithm.
    pub logs: [[f64; 2]; 2],
    /// As [`Problem::regret`] gave it when the record was made. A drift in the error is one in this too.
    pub regret: Option<f64>,
}

impl Record {
    fn of(score: &Score) -> Self {
        let logs = score.ln_errors.each_ref().map(|logs| [logs.mean(), logs.std_dev()]);
        Self { runs: score.runs, caveats: score.caveats, logs, regret: None }
    }
}

/// The records in `baseline.tsv`, which holds errors as geometric means and spreads as factors.
pub struct Baseline(pub(crate) BTreeMap<String, Record>);

impl Baseline {
    pub fn read() -> Self {
        let record = |line: &str| {
            let fields = Vec::from_iter(line.split('\t'));
            let ln = |field: usize| fields[field].parse::<f64>().unwrap().ln();
            let [runs, caveats] = [1, 2].map(|field| fields[field].parse().unwrap());
            let (logs, regret) = ([[ln(3), ln(4)], [ln(5), ln(6)]], fields[7].parse().ok());
            (fields[0].to_owned(), Record { runs, caveats, logs, regret })
        };
        Self(fs::read_to_string(PATH).unwrap().lines().skip(1).map(record).collect())
    }

    /// Records the verdict on each of these problems and its regret, and forgets any that is not among the `names`.
    pub fn renew(mut self, problems: &[Problem], verdicts: &[Verdict], names: &[String]) {
        for (problem, Verdict { name, score, .. }) in problems.iter().zip(verdicts) {
            self.0.insert(name.clone(), Record { regret: problem.regret(), ..Record::of(score) });
        }
        let mut text = format!("{HEADER}\n");
        for (name, record) in self.0.iter().filter(|(name, _)| names.contains(name)) {
            write!(text, "{name}\t{}\t{}", record.runs, record.caveats).unwrap();
            for [mean, spread] in record.logs {
                write!(text, "\t{:.1e}\t{:.1}", mean.exp(), spread.exp()).unwrap();
            }
            writeln!(
                text,
                "\t{}",
                record.regret.map_or("-".to_owned(), |own| format!("{own:.1e}"))
            )
            .unwrap();
        }
        fs::write(PATH, text).unwrap();
    }

    /// Describes each drift in one group's verdicts: of each problem alone, and of those that have
    /// few runs together.
    pub(crate) fn drifts(&self, verdicts: &[Verdict]) -> Vec<String> {
        let (mut found, mut pool) = (Vec::new(), Vec::new());
        for Verdict { name, score, .. } in verdicts {
            let Some(&before) = self.0.get(name) else {
                found.push(format!("{name} has no baseline"));
                continue;
            };
            let pair = [before, Record::of(score)];
            found.extend(drifts(name, &[pair]));
            pool.extend((before.runs < FEW_RUNS).then_some(pair));
        }
        if pool.len() > 1 {
            found.extend(drifts("the problems with few runs", &pool));
        }
        found
    }
}

/// Each pair is a problem's record and its figures now.
fn drifts(name: &str, pairs: &[[Record; 2]]) -> Vec<String> {
    let (mut found, count) = (Vec::new(), pairs.len() as f64);
    for (figure, label) in FIGURES.into_iter().enumerate() {
        let shifts = pairs.iter().map(|[before, now]| now.logs[figure][0] - before.logs[figure][0]);
        // The spread is the baseline's, or wild errors would excuse themselves.
        let variances = pairs.iter().map(|[before, _]| {
            2.0 * before.logs[figure][1].powi(2).max(LEAST_VARIANCE) / f64::from(before.runs)
        });
        let (shift, noise) = (shifts.sum::<f64>() / count, variances.sum::<f64>().sqrt() / count);
        if shift.is_nan() || shift.abs() > DRIFT.ln().max(farthest_deviation() * noise) {
            found.push(format!("{name}: the {label} is {:.2e} times its baseline", shift.exp()));
        }
    }
    let runs = pairs.iter().map(|[before, now]| before.runs.max(now.runs)).sum::<u32>();
    let counts @ [before, now] =
        [0, 1].map(|at| pairs.iter().map(|pair| pair[at].caveats).sum::<u32>());
    let odds = |count: u32| f64::from(count) / f64::from(runs - count);
    if odds(before.max(now)) > DRIFT * odds(before.min(now)) && counts_differ(counts, runs) {
        found.push(format!("{name}: {now} caveats in {runs} runs, against {before}"));
    }
    found
}
