//! Watches the embedded catalogue, and lays a release's code out so that little of it is resident.

use std::env;
use std::error::Error;
use std::path::Path;
use std::process::Command;

const LAYOUT: &str = "cli/hot.ld";

fn main() -> Result<(), Box<dyn Error>> {
    // Cargo cannot see the files that `include_dir!` embeds.
    println!("cargo::rerun-if-changed=connectors");
    println!("cargo::rerun-if-changed={LAYOUT}");
    if env::var("PROFILE")? == "release" && env::var("CARGO_CFG_TARGET_OS")? == "linux" {
        let argument = format!("-T{}", std::path::absolute(LAYOUT)?.display());
        if linker_accepts(&argument)? {
            println!("cargo::rustc-link-arg-bins={argument}");
        }
    }
    Ok(())
}

/// Links an empty program as Cargo would, since mold and gold cannot read the layout.
fn linker_accepts(argument: &str) -> Result<bool, Box<dyn Error>> {
    let folder = env::var("OUT_DIR")?;
    let source = Path::new(&folder).join("empty.rs");
    std::fs::write(&source, "fn main() {}")?;
    let linked = Command::new(env::var("RUSTC")?)
        .args(env::var("CARGO_ENCODED_RUSTFLAGS")?.split_terminator('\x1f'))
        .args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")))
        .args(["--target", &env::var("TARGET")?, "--out-dir", &folder, &format!("-Clink-arg={argument}")])
        .arg(source)
        .output()?;
    Ok(linked.status.success())
}
