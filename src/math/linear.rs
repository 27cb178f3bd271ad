//! The little linear algebra that a set-up needs. A library would bring ten crates, and bits that
//! differ between machines.

use crate::math::sort_by_key;
use crate::simd::LANES;

/// Jacobi's method converges quadratically, and seldom needs half this many sweeps.
const MOST_SWEEPS: usize = 16;
/// It stops when no entry off the diagonal is above this share of the diagonal's largest.
const NEGLIGIBLE: f64 = 1e-11;

pub(crate) fn dot(a: &[f64], b: &[f64]) -> f64 {
    let ((a, a_rest), (b, b_rest)) = (a.as_chunks::<LANES>(), b.as_chunks::<LANES>());
    let mut sums = [0.0; LANES];
    for (a, b) in a.iter().zip(b) {
        (0..LANES).for_each(|lane| sums[lane] += a[lane] * b[lane]);
    }
    a_rest.iter().zip(b_rest).map(|(a, b)| a * b).chain(sums).sum()
}

/// `origin` + `factor` × `direction`.
pub(crate) fn along(origin: &[f64], factor: f64, direction: &[f64]) -> Vec<f64> {
    origin.iter().zip(direction).map(|(origin, part)| origin + factor * part).collect()
}

pub(crate) fn scaled(factor: f64, vector: &[f64]) -> Vec<f64> {
    vector.iter().map(|part| factor * part).collect()
}

/// The unit vector, if there is one.
pub(crate) fn normalised(vector: Vec<f64>) -> Option<Vec<f64>> {
    let largest = vector.iter().fold(f64::MIN_POSITIVE, |largest, part| part.abs().max(largest));
    let vector = scaled(largest.recip(), &vector);
    let length = dot(&vector, &vector).sqrt();
    length.is_normal().then(|| scaled(length.recip(), &vector))
}

/// The eigenvalues and unit eigenvectors of a symmetric matrix, from the largest value down.
pub(crate) fn eigen(mut matrix: Vec<Vec<f64>>) -> Vec<(f64, Vec<f64>)> {
    let len = matrix.len();
    let unit = |row| Vec::from_iter((0..len).map(|column| f64::from(u8::from(row == column))));
    let mut vectors = Vec::from_iter((0..len).map(unit));
    for _ in 0..MOST_SWEEPS {
        let least = NEGLIGIBLE * (0..len).map(|row| matrix[row][row].abs()).fold(0.0, f64::max);
        let mut is_diagonal = true;
        for (p, q) in (0..len).flat_map(|q| (0..q).map(move |p| (p, q))) {
            let (first, second, off) = (matrix[p][p], matrix[q][q], matrix[p][q]);
            if off.abs() > least {
                is_diagonal = false;
                let cot = (second - first) / (2.0 * off);
                let tan = (cot.abs() + (cot * cot + 1.0).sqrt()).recip().copysign(cot);
                let cos = (tan * tan + 1.0).sqrt().recip();
                for rows in [&mut matrix, &mut vectors] {
                    let (low, high) = rows.split_at_mut(q);
                    for (a, b) in low[p].iter_mut().zip(&mut high[0]) {
                        (*a, *b) = (cos * (*a - tan * *b), cos * (*b + tan * *a));
                    }
                }
                (matrix[p][p], matrix[q][q]) = (first - tan * off, second + tan * off);
                (matrix[p][q], matrix[q][p]) = (0.0, 0.0);
                (0..len).for_each(|row| {
                    (matrix[row][p], matrix[row][q]) = (matrix[p][row], matrix[q][row])
                });
            }
        }
        if is_diagonal {
            break;
        }
    }
    let mut pairs = Vec::from_iter((0..len).map(|row| matrix[row][row]).zip(vectors));
    sort_by_key(&mut pairs, |own| -own.0);
    pairs
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_difference_matrix_has_its_known_eigenvalues_and_true_eigenvectors() {
        let entry = |row: usize, column: usize| [2.0, -1.0, 0.0][row.abs_diff(column).min(2)];
        let matrix = Vec::from_iter((0..12).map(|row| (0..12).map(|to| entry(row, to)).collect()));
        for (rank, (value, vector)) in (1..).zip(eigen(Vec::clone(&matrix))) {
            let exact = 2.0 + 2.0 * (std::f64::consts::PI * f64::from(rank) / 13.0).cos();
            assert!((value - exact).abs() < 1e-13 && (dot(&vector, &vector) - 1.0).abs() < 1e-13);
            let mut rows = matrix.iter().zip(&vector);
            assert!(rows.all(|(row, part)| (dot(row, &vector) - value * part).abs() < 1e-10));
        }
    }
}
