//! Prints an estimate to the second significant digit of its error.

use std::fmt;

use super::{Estimate, Status};

/// The power of ten of `number`, once rounded to `digits` significant digits.
fn exponent(number: f64, digits: usize) -> i32 {
    let text = format!("{number:.*e}", digits - 1);
    text.split_once('e').and_then(|(_, power)| power.parse().ok()).unwrap_or(0)
}

fn rounded(value: f64, error: f64) -> String {
    if error == 0.0 || error.is_infinite() {
        return if value == 0.0 {
            format!("0 ± {error}")
        } else {
            format!("{value:?} ± {error}")
        };
    }
    let last_place = exponent(error, 2) - 1;
    if (-4..12).contains(&exponent(value.abs().max(error), 17)) {
        let (decimals, step) =
            (last_place.min(0).unsigned_abs() as usize, libm::exp10(last_place.max(0).into()));
        let round = |number: f64| {
            if last_place > 0 { (number / step).round() * step } else { number }
        };
        let value =
            if value.abs() < 0.5 * libm::exp10(last_place.into()) { 0.0 } else { round(value) };
        return format!("{value:.decimals$} ± {:.decimals$}", round(error));
    }
    match usize::try_from(exponent(value, 17) - last_place) {
        Ok(decimals) if value != 0.0 => format!("{value:.decimals$e} ± {error:.1e}"),
        _ => format!("0 ± {error:.1e}"),
    }
}

impl fmt::Display for Estimate {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut text = rounded(self.value, self.std_error);
        if let Some(caveat) = self.caveat {
            text += &format!(" (unreliable: {caveat})");
        }
        text += match self.status {
            Status::NotConverged => " (did not converge)",
            Status::Unfinished => " (unfinished)",
            Status::Complete | Status::Converged => "",
        };
        // Padding would cut the text short at a precision, which here belongs to the error.
        if out.precision().is_some() { out.write_str(&text) } else { out.pad(&text) }
    }
}

#[cfg(test)]
mod tests {
    use super::rounded;

    #[test]
    fn rounds_to_the_error_at_any_scale() {
        for (value, error, text) in [
            (2.718_24, 0.001_64, "2.7182 ± 0.0016"),
            (0.5, 0.009_96, "0.500 ± 0.010"),
            (123_456.0, 1_640.0, "123500 ± 1600"),
            (-1e-5, 0.02, "0.000 ± 0.020"),
            (2.718_24e200, 1.64e197, "2.7182e200 ± 1.6e197"),
            (-2.718_24e-200, 1.64e-203, "-2.7182e-200 ± 1.6e-203"),
            (1e-210, 2e-200, "0 ± 2.0e-200"),
            (0.25, f64::INFINITY, "0.25 ± inf"),
            (0.0, 0.0, "0 ± 0"),
        ] {
            assert_eq!(rounded(value, error), text);
        }
    }
}
