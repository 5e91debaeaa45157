//! Prints the module that a seed gives: `cargo run --example generate 7`.

use passwright_testgen::Dice;
use passwright_testgen::ssa::Recipe;

fn main() -> Result<(), std::num::ParseIntError> {
    let seed = std::env::args().nth(1).map_or(Ok(0), |seed| seed.parse())?;
    print!("{}", Recipe::default().generate(&mut Dice::seeded(seed)));
    Ok(())
}
