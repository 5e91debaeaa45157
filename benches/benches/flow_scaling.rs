//! How much longer each flow analysis takes on a large function than on a small one. The arguments
//! are triples of a name, a small module and a large module.

use std::hint::black_box;
use std::time::{Duration, Instant};

use passwright_benches::{FLOW_ANALYSES, read};

const RUNS: usize = 21;

fn main() {
    let arguments: Vec<_> =
        std::env::args().skip(1).filter(|word| !word.starts_with("--")).collect();
    let names: Vec<_> = FLOW_ANALYSES.iter().map(|&(name, _)| name).collect();
    println!("| Shape | {} |\n|---|{}", names.join(" | "), "--:|".repeat(names.len()));
    let mut worst = 0.0f64;
    for triple in arguments.chunks_exact(3) {
        let modules = [read(&triple[1]), read(&triple[2])];
        print!("| `{}` |", triple[0]);
        for (_, run) in FLOW_ANALYSES {
            // The two sizes take turns, and the quickest run of each counts.
            let mut best = [Duration::MAX; 2];
            for size in (0..2 * RUNS).map(|turn| turn % 2) {
                let start = Instant::now();
                black_box(run(black_box(&modules[size].functions()[0])));
                best[size] = best[size].min(start.elapsed());
            }
            let growth = best[1].div_duration_f64(best[0]);
            worst = worst.max(growth);
            print!(" {growth:.1}× ({:.2} ms) |", best[1].as_secs_f64() * 1e3);
        }
        println!();
    }
    println!("\nThe largest growth is {worst:.1} times.");
}
