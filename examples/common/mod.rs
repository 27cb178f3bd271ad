//! The optional sample count that several examples take.

/// The first argument, or `default`. A bad one ends the program with a plain message.
pub fn sample_count(default: u64) -> u64 {
    let Some(text) = std::env::args_os().nth(1) else { return default };
    let text = text.to_string_lossy();
    match text.replace([',', '_'], "").parse() {
        Ok(count @ 1..) => count,
        _ => {
            eprintln!("the sample count must be a whole number of at least 1, not '{text}'");
            std::process::exit(2)
        }
    }
}
