//! Writes the JavaScript that lets node run a wasm program: `bind PROGRAM.wasm FOLDER`.
//!
//! It stands in for the wasm-bindgen command, whose version would have to match the lock file.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, program, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: bind PROGRAM.wasm FOLDER".into());
    };
    Ok(wasm_bindgen_cli_support::Bindgen::new()
        .input_path(program)
        .nodejs(true)?
        .generate(folder)?)
}
