//! Parses a JSON file and does nothing with it: the floor under any compiler of that file.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args_os().nth(1).ok_or("usage: parse FILE")?;
    std::hint::black_box(serde_json::from_slice::<serde_json::Value>(&std::fs::read(path)?)?);
    Ok(())
}
