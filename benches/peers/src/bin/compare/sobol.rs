//! The speed of `Sobol`, against SciPy and the `sobol` and `sobol_burley` crates.

use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mcquad::Sobol;
use mcquad_problems::rng;
use sobol::params::JoeKuoD6;

const DIMENSIONS: [usize; 8] = [1, 2, 3, 5, 8, 20, 100, 1_000];
/// `sobol_burley` has no more points than this.
const LARGE: usize = 1 << 16;
const FEW_THOUSAND: usize = 4_096;
/// A large fill stops at about this many coordinates, which is 32 MB.
const MOST_COORDINATES: usize = 1 << 22;
/// Each time is the least of the rounds that fit in this, as in `sobol.py`.
const PATIENCE: Duration = Duration::from_millis(100);
const FEWEST_ROUNDS: usize = 5;

#[derive(Clone, Copy)]
struct Job {
    dimension: usize,
    points_a_call: usize,
    calls: usize,
    /// Whether the constructor is timed too.
    with_new: bool,
}

impl Job {
    /// The least seconds for all calls of `fill`, which gets a sequence, an index and a buffer.
    fn time<T>(self, new: impl Fn() -> T, fill: impl Fn(&mut T, usize, &mut [f64])) -> f64 {
        let mut points = vec![0.0; self.points_a_call * self.dimension];
        let (end, mut times) = (Instant::now() + PATIENCE, Vec::new());
        while times.len() < FEWEST_ROUNDS || Instant::now() < end {
            let before = Instant::now();
            let mut sequence = new();
            let start = if self.with_new { before } else { Instant::now() };
            for call in 0..self.calls {
                fill(&mut sequence, call * self.points_a_call, &mut points);
                black_box(&mut points);
            }
            times.push(start.elapsed().as_secs_f64());
        }
        times.into_iter().fold(f64::INFINITY, f64::min)
    }

    fn ours(self) -> f64 {
        self.time(
            || Sobol::new(self.dimension, &mut rng(1)).unwrap(),
            |sobol, first, points| sobol.fill(first as u64, points).unwrap(),
        )
    }

    /// Its points are not scrambled. It returns each in a vector, so they are not copied again, and
    /// reading its table is not timed.
    fn sobol(self, table: &JoeKuoD6) -> f64 {
        self.time(
            || sobol::Sobol::<f64>::new(self.dimension, table),
            |sobol, _, _| sobol.take(self.points_a_call).for_each(|point| drop(black_box(point))),
        )
    }

    /// By the faster of its two calls. Its coordinates are `f32`, and it has only 256 axes.
    fn burley(self) -> Option<f64> {
        (self.dimension <= sobol_burley::NUM_DIMENSIONS as usize).then(|| {
            let singly =
                self.in_groups(|index, axis, seed| [sobol_burley::sample(index, axis, seed)]);
            singly.min(self.in_groups(sobol_burley::sample_4d))
        })
    }

    fn in_groups<const N: usize>(self, sample: impl Fn(u32, u32, u32) -> [f32; N]) -> f64 {
        let fill = |seed: &mut u32, first: usize, points: &mut [f64]| {
            for offset in 0..self.points_a_call {
                let point = &mut points[offset * self.dimension..][..self.dimension];
                for (axes, group) in point.chunks_mut(N).zip(0..) {
                    let values = sample((first + offset) as u32, group, *seed);
                    axes.iter_mut().zip(values).for_each(|(axis, value)| *axis = value.into());
                }
            }
        };
        self.time(|| black_box(1), fill)
    }
}

fn jobs(dimension: usize) -> [Job; 5] {
    let job = |points_a_call, points: usize, with_new| Job {
        dimension,
        points_a_call,
        calls: points / points_a_call,
        with_new,
    };
    let large = LARGE.min(MOST_COORDINATES / dimension.next_power_of_two());
    [
        job(1, large, false),
        job(16, large, false),
        job(256, large, false),
        job(large, large, false),
        job(FEW_THOUSAND, FEW_THOUSAND, true),
    ]
}

pub fn run() {
    let mut python = Command::new("python3")
        .args(["-W", "ignore", concat!(env!("CARGO_MANIFEST_DIR"), "/sobol.py")])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let mut answers = BufReader::new(python.stdout.take().unwrap()).lines();
    let (table, mut least) = (JoeKuoD6::standard(), [f64::INFINITY; 3]);
    println!("Sobol points: mcquad's ns a coordinate, and each peer's time over mcquad's");
    println!("axes  points a call      ns    SciPy    sobol   burley");
    for job in DIMENSIONS.into_iter().flat_map(jobs) {
        let Job { dimension, points_a_call, calls, with_new } = job;
        let question = format!("{dimension} {points_a_call} {calls} {}", u8::from(with_new));
        writeln!(python.stdin.as_ref().unwrap(), "{question}").unwrap();
        let scipy = answers.next().expect("SciPy answers").unwrap().parse().unwrap();
        let ours = job.ours();
        let cost = ours * 1e9 / (dimension * points_a_call * calls) as f64;
        let note = if with_new { "with new" } else { "" };
        print!("{dimension:4} {note:>8} {points_a_call:5} {cost:7.2}");
        for (theirs, least) in
            [Some(scipy), Some(job.sobol(&table)), job.burley()].into_iter().zip(&mut least)
        {
            let ratio = theirs.map(|theirs: f64| theirs / ours);
            *least = ratio.map_or(*least, |ratio| ratio.min(*least));
            print!(" {:>8}", ratio.map_or("-".to_owned(), |ratio| format!("{ratio:.1}x")));
        }
        println!();
    }
    println!(
        "Least: SciPy {:.1}x, sobol {:.1}x, sobol_burley {:.1}x",
        least[0], least[1], least[2]
    );
    // Waiting closes its input, which ends it.
    assert!(python.wait().unwrap().success());
}
