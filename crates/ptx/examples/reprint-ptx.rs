//! Reads the PTX file that the argument names, and prints it.

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let path = std::env::args().nth(1).ok_or("usage: reprint-ptx FILE")?;
    print!("{}", passwright_ptx::read(&std::fs::read(path)?)?);
    Ok(())
}
