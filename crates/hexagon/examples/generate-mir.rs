//! Writes generated MIR into a folder, one file for each seed: `generate-mir FOLDER COUNT`.

use passwright_testgen::Dice;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let [_, folder, count] = &std::env::args().collect::<Vec<_>>()[..] else {
        return Err("usage: generate-mir FOLDER COUNT".into());
    };
    for seed in 0..count.parse()? {
        let module = passwright_hexagon::testgen::gen_mux(&mut Dice::seeded(seed));
        std::fs::write(format!("{folder}/{seed}.mir"), module.to_string())?;
    }
    Ok(())
}
