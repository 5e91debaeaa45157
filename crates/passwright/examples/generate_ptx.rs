//! Writes the kernels of the first COUNT seeds into FOLDER: `generate_ptx COUNT FOLDER`.

use passwright::ptx::testgen::{const_prop, remat, remat_shared, specialize};
use passwright::testgen::Dice;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, count, folder] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: generate_ptx COUNT FOLDER".into());
    };
    for seed in 0..count.parse()? {
        let generate = [const_prop, specialize, remat_shared, remat][seed as usize % 4];
        let module = generate(&mut Dice::seeded(seed));
        std::fs::write(format!("{folder}/{seed}.ptx"), module.to_string())?;
    }
    Ok(())
}
