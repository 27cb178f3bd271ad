//! The quick cut of the table: a few seeds of every problem, judged a group at a time.

use crate::{Baseline, Bounds, Problem, Rigour, Score, Verdict};

/// The verdict on each problem, from its quick seeds.
pub fn quick_cut(problems: &[Problem]) -> Vec<Verdict> {
    problems.iter().map(|own| own.judge(own.quick_seeds, None, Rigour::Quick)).collect()
}

/// Describes each bound that one group's verdicts break, and each drift from the baseline.
pub fn failures(verdicts: &[Verdict], baseline: &Baseline) -> Vec<String> {
    let broken = verdicts.iter().filter(|verdict| !verdict.missed.is_empty());
    // A problem with few seeds can hardly break a limit on a rate by itself.
    let mut pooled = Score::default();
    for Verdict { score, .. } in verdicts {
        pooled.runs += score.runs;
        pooled.misses += score.misses;
        pooled.gross_misses += score.gross_misses;
    }
    let together = Bounds::honest().missed(&pooled, Rigour::Quick).into_iter();
    let together = together.map(|missed| format!("the whole group: {missed}"));
    broken.map(Verdict::to_string).chain(together).chain(baseline.drifts(verdicts)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::problems;

    /// The failures of a group if each problem scores as its baseline says, but for a `change`.
    fn failures_with(group: &[Problem], baseline: &Baseline, change: fn(&mut Score)) -> usize {
        let verdict = |problem: &Problem| {
            let (record, mut score) = (baseline.0[&problem.name], Score::default());
            (score.runs, score.caveats) = (record.runs, record.caveats);
            score.ln_errors = record.logs.map(|[mean, _]| vec![mean; record.runs as usize]);
            change(&mut score);
            // Without the problem's own bounds, so that the baseline and the pooling must notice.
            Verdict { missed: Vec::new(), ..problem.verdict(score, Rigour::Quick) }
        };
        failures(&Vec::from_iter(group.iter().map(verdict)), baseline).len()
    }

    fn worsen(score: &mut Score, factor: f64) {
        score.ln_errors[0].iter_mut().for_each(|log| *log += factor.ln());
    }

    #[test]
    fn every_group_notices_a_fourfold_loss_and_silent_misses() {
        let baseline = Baseline::read();
        for group in problems().chunk_by(|a, b| a.group() == b.group()) {
            let changes: [fn(&mut Score); 4] = [
                |_| {},
                |score| worsen(score, 2.5),
                |score| worsen(score, 4.0),
                |score| score.gross_misses = score.runs.div_ceil(10),
            ];
            let fails = changes.map(|change| failures_with(group, &baseline, change) > 0);
            assert_eq!(fails, [false, false, true, true], "{}", group[0].group());
        }
    }

    #[test]
    fn every_problem_notices_garbage_with_a_caveat() {
        let garbage = |score: &mut Score| {
            score.caveats = score.runs;
            score.ln_errors.iter_mut().for_each(|logs| logs.fill(1e3f64.ln()));
        };
        let baseline = Baseline::read();
        let mut problems = problems();
        problems.retain(|own| failures_with(std::slice::from_ref(own), &baseline, garbage) == 0);
        // This budget ends far below the peak. The row is there to see a caveat, and no `Err`.

        for Problem { name, .. } in problems {
            assert_eq!(name, "modes/needle/n=100");
        }
    }
}
