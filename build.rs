//! Rebuilds the binary when the embedded catalogue changes.

fn main() {
    // Cargo cannot see the files that `include_dir!` embeds.
    println!("cargo::rerun-if-changed=connectors");
}
