//! Draws `darts.svg` and `convergence.svg`: `cargo run --release --example plot [folder]`.

use std::cell::RefCell;
use std::error::Error;
use std::f64::consts::FRAC_PI_2;
use std::path::{Path, PathBuf};

use mcquad::{Estimator, HitOrMiss, Integral, Run, instances};
use plotters::prelude::*;

const COLOURS: [RGBColor; 3] = [RGBColor(0, 114, 178), RGBColor(213, 94, 0), RGBColor(0, 158, 115)];
const FONT: (&str, u32) = ("sans-serif", 18);

fn draw_darts(path: &Path) -> Result<(), Box<dyn Error>> {
    let darts = RefCell::new(Vec::new());
    let is_hit = |[x, y]: [f64; 2]| {
        let hit = x * x + y * y < 4.0;
        darts.borrow_mut().push((x, y, hit));
        hit
    };
    let pi = Run::new(1_000).seed(1).estimate(&HitOrMiss::region(is_hit, [(0.0, 2.0); 2])?)?;

    let page = SVGBackend::new(path, (400, 400)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption(format!("1,000 darts: π ≈ {pi}"), FONT)
        .margin(14)
        .x_label_area_size(22)
        .y_label_area_size(42)
        .build_cartesian_2d(0.0..2.0, 0.0..2.0)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .x_labels(5)
        .y_labels(5)
        .label_style((FONT.0, 14))
        .draw()?;
    let dot =
        |(x, y, hit): (f64, f64, bool)| Circle::new((x, y), 2, COLOURS[usize::from(!hit)].filled());
    chart.draw_series(darts.take().into_iter().map(dot))?;
    let arc = (0..=50)
        .map(|step| FRAC_PI_2 * f64::from(step) / 50.0)
        .map(|angle| (2.0 * angle.cos(), 2.0 * angle.sin()));
    chart.draw_series(LineSeries::new(arc, BLACK))?;
    Ok(page.present()?)
}

/// The root mean square error on ∫₀¹ x² dx, over 50 seeds, at each budget.
fn errors(estimator: &impl Estimator) -> Result<Vec<(f64, f64)>, mcquad::Error> {
    let error_at = |n: u64| {
        let squares = (0..50).map(|seed| {
            Ok((Run::new(n).seed(seed).estimate(estimator)?.value() - 1.0 / 3.0).powi(2))
        });
        Ok((n as f64, (squares.sum::<Result<f64, mcquad::Error>>()? / 50.0).sqrt()))
    };
    (7..=19).map(|bits| error_at(1 << bits)).collect()
}

fn draw_convergence(path: &Path) -> Result<(), Box<dyn Error>> {
    let curves = [
        ("HitOrMiss", errors(&HitOrMiss::new(|x| x * x, 0.0, 1.0, 0.0, 1.0)?)?),
        ("SampleMean", errors(&instances::x_squared())?),
        ("integrate", errors(&Integral::new(|x| x * x, 0.0, 1.0)?)?),
    ];
    let page = SVGBackend::new(path, (520, 400)).into_drawing_area();
    page.fill(&WHITE)?;
    let mut chart = ChartBuilder::on(&page)
        .caption("The integral of x² from 0 to 1", FONT)
        .margin(14)
        .x_label_area_size(42)
        .y_label_area_size(62)
        .build_cartesian_2d((1e2..1e6).log_scale(), (1e-17..1.0).log_scale())?;
    let power = |number: &f64| format!("{number:.0e}");
    chart
        .configure_mesh()
        .max_light_lines(0)
        .x_desc("evaluations")
        .y_desc("root mean square error")
        .x_label_formatter(&power)
        .y_label_formatter(&power)
        .label_style((FONT.0, 14))
        .draw()?;
    for ((name, curve), colour) in curves.into_iter().zip(COLOURS) {
        let pen = colour.stroke_width(2);
        let key = move |(x, y)| PathElement::new([(x, y), (x + 20, y)], pen);
        chart.draw_series(LineSeries::new(curve, pen))?.label(name).legend(key);
    }
    let mut legend = chart.configure_series_labels();
    legend
        .position(SeriesLabelPosition::LowerLeft)
        .background_style(WHITE)
        .label_font((FONT.0, 15))
        .draw()?;
    Ok(page.present()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    let folder = std::env::args_os().nth(1).map_or(".".into(), PathBuf::from);
    draw_darts(&folder.join("darts.svg"))?;
    draw_convergence(&folder.join("convergence.svg"))?;
    println!("wrote darts.svg and convergence.svg in {}", folder.display());
    Ok(())
}
