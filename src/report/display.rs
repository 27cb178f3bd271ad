//! Prints estimates: to the second significant digit of the error, or to the precision asked for.

use std::fmt::{self, Alignment, Formatter, Write};

use super::{Estimate, EstimateVec, Estimates, Status};
use crate::Histogram;

/// Which of `{}`, `{:e}` and `{:E}` was asked for.
#[derive(Clone, Copy, PartialEq)]
enum Notation {
    General,
    LowerExp,
    UpperExp,
}

/// Implements the trait of each notation through one function.
macro_rules! impl_formats {
    ([$($generics:tt)*] $type:ty, $write:expr) => {
        impl_formats!([$($generics)*] $type, $write, Display, General);
        impl_formats!([$($generics)*] $type, $write, LowerExp, LowerExp);
        impl_formats!([$($generics)*] $type, $write, UpperExp, UpperExp);
    };
    ([$($generics:tt)*] $type:ty, $write:expr, $trait:ident, $notation:ident) => {
        impl<$($generics)*> fmt::$trait for $type {
            fn fmt(&self, out: &mut Formatter<'_>) -> fmt::Result {
                $write(self, Notation::$notation, out)
            }
        }
    };
}

impl_formats!([] Estimate, write_one);
impl_formats!([] EstimateVec, write_list);
impl_formats!([const K: usize] Estimates<K>, |all: &Self, notation, out| {
    write_list(&all.0, notation, out)
});
impl_formats!([] Histogram, write_table);

/// A line for each part, and one for the total.
fn write_table(histogram: &Histogram, notation: Notation, out: &mut Formatter<'_>) -> fmt::Result {
    // Edges get six digits, or as many more as tell them apart.
    let rounded = |decimals: usize| {
        let round = |edge: &f64| format!("{edge:.decimals$e}").parse().unwrap_or(*edge);
        Vec::from_iter(histogram.edges.iter().map(round))
    };
    let edges = (5..16).map(rounded).find(|edges| edges.is_sorted_by(|a, b| a < b));
    let edges = edges.as_ref().unwrap_or(&histogram.edges);
    let mut labels = vec![format!("below {:?}", edges[0])];
    labels.extend(edges.windows(2).map(|bin| format!("{:?} to {:?}", bin[0], bin[1])));
    labels.push(format!("from {:?}", edges[edges.len() - 1]));
    let width = labels.iter().map(String::len).max().unwrap_or(0);
    for (label, part) in labels.iter().zip(&histogram.parts) {
        write!(out, "{label:>width$}:  ")?;
        write_one(part, notation, out)?;
        out.write_char('\n')?;
    }
    write!(out, "{:>width$}:  ", "total")?;
    write_one(&histogram.total, notation, out)
}

/// Each estimate gets the whole format, width included, as the items of a slice do.
fn write_list(estimates: &[Estimate], notation: Notation, out: &mut Formatter<'_>) -> fmt::Result {
    out.write_char('[')?;
    for (index, estimate) in estimates.iter().enumerate() {
        out.write_str(if index > 0 { ", " } else { "" })?;
        write_one(estimate, notation, out)?;
    }
    out.write_char(']')
}

fn write_one(estimate: &Estimate, notation: Notation, out: &mut Formatter<'_>) -> fmt::Result {
    let Estimate { value, std_error: error, caveat, status, .. } = *estimate;
    let mut text = match (notation, out.precision()) {
        (Notation::General, None) => rounded(value, error),
        (Notation::General, Some(decimals)) => fixed(value, error, decimals),
        (_, None) => scientific(value, error, "0e0"),
        (_, Some(decimals)) => format!("{value:.decimals$e} ± {error:.decimals$e}"),
    };
    if notation == Notation::UpperExp {
        text = text.replace('e', "E");
    }
    if out.sign_plus() && !text.starts_with('-') {
        text.insert(0, '+');
    }
    if let Some(caveat) = caveat {
        write!(text, " (unreliable: {caveat})")?;
    }
    text += match status {
        Status::NotConverged => " (did not converge)",
        Status::Unfinished => " (unfinished)",
        Status::Complete | Status::Converged => "",
    };
    pad(&text, out)
}

/// `Formatter::pad` would cut the text short at the precision, which here belongs to the numbers.
fn pad(text: &str, out: &mut Formatter<'_>) -> fmt::Result {
    let spare = out.width().unwrap_or(0).saturating_sub(text.chars().count());
    let before = match out.align() {
        None | Some(Alignment::Left) => 0,
        Some(Alignment::Center) => spare / 2,
        Some(Alignment::Right) => spare,
    };
    let fill = out.fill().to_string();
    write!(out, "{}{text}{}", fill.repeat(before), fill.repeat(spare - before))
}

/// The power of ten of `number`, once rounded to `digits` significant digits.
fn exponent(number: f64, digits: usize) -> i32 {
    let text = format!("{number:.*e}", digits - 1);
    text.split_once('e').and_then(|(_, power)| power.parse().ok()).unwrap_or(0)
}

/// The power of ten of the error's second digit, if it has one.
fn last_place(error: f64) -> Option<i32> {
    (error != 0.0 && error.is_finite()).then(|| exponent(error, 2) - 1)
}

/// Rounded to the error, with exponents only if the numbers are very large or small.
fn rounded(value: f64, error: f64) -> String {
    let Some(last_place) = last_place(error) else {
        return if value == 0.0 {
            format!("0 ± {error}")
        } else {
            format!("{value:?} ± {error}")
        };
    };
    if !(-4..12).contains(&exponent(value.abs().max(error), 17)) {
        return scientific(value, error, "0");
    }
    let (decimals, step) =
        (last_place.min(0).unsigned_abs() as usize, libm::exp10(last_place.max(0).into()));
    let round = |number: f64| if last_place > 0 { (number / step).round() * step } else { number };
    let value = if value.abs() < 0.5 * libm::exp10(last_place.into()) { 0.0 } else { round(value) };
    format!("{value:.decimals$} ± {:.decimals$}", round(error))
}

/// Rounded to the error, with exponents. A value with no digit left is written as `zero`.
fn scientific(value: f64, error: f64, zero: &str) -> String {
    let Some(last_place) = last_place(error) else { return format!("{value:e} ± {error:e}") };
    match usize::try_from(exponent(value, 17) - last_place) {
        Ok(decimals) if value != 0.0 => format!("{value:.decimals$e} ± {error:.1e}"),
        _ => format!("{zero} ± {error:.1e}"),
    }
}

fn fixed(value: f64, error: f64, decimals: usize) -> String {
    let mut shown = format!("{error:.decimals$}");
    // All zeros would read as exact. One in the last place also covers the rounding of the value.
    if error > 0.0 && shown.chars().all(|digit| matches!(digit, '0' | '.')) {
        shown.pop();
        shown.push('1');
    }
    format!("{value:.decimals$} ± {shown}")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Caveat, Estimator, Integral, Method};

    fn complete(value: f64, error: f64) -> Estimate {
        Estimate { status: Status::Complete, ..Estimate::new(value, error, Method::Sobol) }
    }

    #[test]
    fn rounds_to_the_error_at_any_scale() {
        for (value, error, general, with_exponents) in [
            (2.718_24, 0.001_64, "2.7182 ± 0.0016", "2.7182e0 ± 1.6e-3"),
            (0.5, 0.009_96, "0.500 ± 0.010", "5.00e-1 ± 1.0e-2"),
            (123_456.0, 1_640.0, "123500 ± 1600", "1.235e5 ± 1.6e3"),
            (-1e-5, 0.02, "0.000 ± 0.020", "0e0 ± 2.0e-2"),
            (2.718_24e200, 1.64e197, "2.7182e200 ± 1.6e197", "2.7182e200 ± 1.6e197"),
            (-2.718_24e-200, 1.64e-203, "-2.7182e-200 ± 1.6e-203", "-2.7182e-200 ± 1.6e-203"),
            (1e-210, 2e-200, "0 ± 2.0e-200", "0e0 ± 2.0e-200"),
            (0.25, f64::INFINITY, "0.25 ± inf", "2.5e-1 ± inf"),
            (f64::NEG_INFINITY, f64::INFINITY, "-inf ± inf", "-inf ± inf"),
            (0.0, 0.0, "0 ± 0", "0e0 ± 0e0"),
        ] {
            let estimate = complete(value, error);
            assert_eq!(format!("{estimate}"), general);
            assert_eq!(format!("{estimate:e}"), with_exponents);
        }
    }

    #[test]
    fn a_precision_applies_to_both_numbers() {
        let estimate = complete(-27.182_46, 0.016_44);
        assert_eq!(format!("{estimate:.4}"), "-27.1825 ± 0.0164");
        assert_eq!(format!("{estimate:.2e}"), "-2.72e1 ± 1.64e-2");
        assert_eq!(format!("{estimate:.0E}"), "-3E1 ± 2E-2");
        assert_eq!(format!("{:.1}", complete(0.26, f64::INFINITY)), "0.3 ± inf");
    }

    #[test]
    fn only_an_exact_result_reads_as_exact() {
        assert_eq!(format!("{:.4}", complete(0.25, 1e-300)), "0.2500 ± 0.0001");
        assert_eq!(format!("{:.0}", complete(7.2, 0.3)), "7 ± 1");
        assert_eq!(format!("{:.0}", complete(7.2, 10.0)), "7 ± 10");
        assert_eq!(format!("{:.4}", complete(0.0, 0.0)), "0.0000 ± 0.0000");
    }

    #[test]
    fn width_fill_alignment_and_sign_work_in_every_notation() {
        let estimate = complete(1.5, 0.25);
        assert_eq!(format!("{estimate:13}"), "1.50 ± 0.25  ");
        assert_eq!(format!("{estimate:>13.1}"), "    1.5 ± 0.2");
        assert_eq!(format!("{estimate:·^18e}"), "·1.50e0 ± 2.5e-1··");
        assert_eq!(format!("{estimate:*<+17.1E}"), "+1.5E0 ± 2.5E-1**");
        assert_eq!(format!("{estimate:3.3}"), "1.500 ± 0.250");
        assert_eq!(format!("{:+}", complete(-1.5, 0.25)), "-1.50 ± 0.25");
    }

    #[test]
    fn warnings_follow_in_every_notation_and_count_towards_the_width() {
        let caveat = Some(Caveat::FewSamplesDominate);
        let estimate = Estimate { caveat, status: Status::NotConverged, ..complete(1.5, 0.25) };
        let warnings = "(unreliable: a few samples dominate) (did not converge)";
        assert_eq!(format!("{estimate:>66.1}"), format!(" 1.5 ± 0.2 {warnings}"));
        assert_eq!(format!("{estimate:E}"), format!("1.50E0 ± 2.5E-1 {warnings}"));
    }

    #[test]
    fn a_histogram_is_a_table() {
        let parts = [0.5, 1.0, 2.0, 0.25].map(|value| complete(value, 0.125)).to_vec();
        let edges = vec![-1e-20, 3.0 * 0.1, 10.0];
        let table = format!("{:.2}", Histogram { total: complete(3.75, 0.0), edges, parts });
        let expected = [
            " below -1e-20:  0.50 ± 0.12",
            "-1e-20 to 0.3:  1.00 ± 0.12",
            "  0.3 to 10.0:  2.00 ± 0.12",
            "    from 10.0:  0.25 ± 0.12",
            "        total:  3.75 ± 0.00",
        ];
        assert_eq!(table, expected.join("\n"));
    }

    #[test]
    fn each_of_several_gets_the_format() {
        let integral = Integral::several(|x| [x, 3.0 * x], (0.0, 1.0)).unwrap();
        let both = integral.estimate(1_000, &mut rand::rng()).unwrap();
        assert_eq!(format!("{both:>12.2}"), "[ 0.50 ± 0.01,  1.50 ± 0.01]");
        assert_eq!(format!("{both}"), format!("[{}, {}]", both[0], both[1]));
        assert_eq!(format!("{both:e}"), format!("[{:e}, {:e}]", both[0], both[1]));
    }
}
