//! The peers that run in Python.

use std::process::Command;

use crate::figures::{Answer, Figures};

/// `peers.py` prints a line a seed: value, half-width, evaluations, 1 for a caveat, and seconds.
pub fn run(peer: &str, case: &str, exact: f64, n: u64, seeds: u64) -> Figures {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/peers.py");
    let output = Command::new("python3")
        .args([script, peer, case, &n.to_string(), &seeds.to_string()])
        .output()
        .unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let mut figures = Figures::default();
    for line in String::from_utf8(output.stdout).unwrap().lines() {
        let row: Vec<f64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
        figures.add(
            &Answer {
                value: row[0],
                half_width: row[1],
                evaluations: row[2] as u64,
                has_caveat: row[3] == 1.0,
            },
            exact,
            row[4],
        );
    }
    figures
}
