//! A long run on every core, which resumes after being killed:
//! `cargo run --release --all-features --example long_run [samples] [checkpoint file]`.

mod common;

use std::error::Error;
use std::io::ErrorKind::NotFound;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::{ProgressBar, ProgressStyle};
use mcquad::{Checkpoint, Integral, Run};
use tempfile::NamedTempFile;

/// Renaming is atomic, so a crash leaves either the old checkpoint or the new one.
fn save(checkpoint: &Checkpoint, path: &Path) -> std::io::Result<()> {
    let file = NamedTempFile::new_in(path.parent().unwrap_or(path))?;
    std::fs::write(&file, serde_json::to_vec(checkpoint)?)?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn run(n: u64, path: &Path) -> Result<(), Box<dyn Error>> {
    // The mean distance between two points of the unit cube is Robbins' constant, 0.66170718227.
    let distance =
        |[a, b, c, x, y, z]: [f64; 6]| ((a - x).powi(2) + (b - y).powi(2) + (c - z).powi(2)).sqrt();
    let integral = Integral::over(distance, [(0.0, 1.0); 6])?;
    let run = Run::new(n).seed(1).label("distance in the unit cube");
    let job = match std::fs::read(path) {
        Ok(saved) => run.resume(&integral, serde_json::from_slice(&saved)?)?,
        Err(error) if error.kind() == NotFound => run.start(&integral)?,
        Err(error) => return Err(error.into()),
    };

    let bar =
        ProgressBar::new(n).with_style(ProgressStyle::with_template("{bar:30} {percent}% {msg}")?);
    let mut saved = Ok(());
    let estimate = job.parallel().run_with(|progress| {
        bar.set_position(progress.evaluations());
        if let Ok(estimate) = progress.estimate() {
            bar.set_message(estimate.to_string());
        }
        saved = save(&progress.checkpoint(), path);
        if saved.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    bar.finish_and_clear();
    saved?;
    println!(
        "mean distance {estimate}, bits {:016x} {:016x}",
        estimate.value().to_bits(),
        estimate.std_error().to_bits()
    );
    Ok(())
}

fn main() -> ExitCode {
    let path = std::env::args_os().nth(2).map_or("long_run.json".into(), PathBuf::from);
    if let Err(error) = run(common::sample_count(1 << 32), &path) {
        eprintln!("{}: {error}", path.display());
        return ExitCode::FAILURE;
    }
    ExitCode::SUCCESS
}
