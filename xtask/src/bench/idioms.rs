//! Common ways to write a kernel, each beside a plainer form that does the same work.

use anyhow::Result;

use super::print_table_head;
use crate::judge::kernels::launch::{Arg, Lab, Launch, Runner};
use crate::workspace::root;

const GROUP: usize = 256;
/// The floats of each buffer.
const FLOATS: usize = 1 << 20;

/// A file of `benches/workgroup/idioms`, clang's flags, a kernel, and its number of groups.
/// Then the number of its buffers, and the integers after those.
type Row = (&'static str, &'static [&'static str], &'static str, usize, usize, &'static [i32]);

#[rustfmt::skip]
const ROWS: [Row; 11] = [
    ("block-shared-across-a-barrier.cl", &[], "set", 256, 2, &[20]),
    ("block-shared-across-a-barrier.cl", &[], "unset", 256, 2, &[20]),
    ("grid-stride.cl", &[], "flat", 4096, 2, &[1 << 20]),
    ("grid-stride.cl", &[], "stride", 16, 2, &[1 << 20]),
    ("guarded-loop.cl", &[], "plain", 8, 3, &[2048, 200]),
    ("guarded-loop.cl", &[], "guarded", 8, 3, &[2048, 200]),
    ("maths.cl", &[], "wave", 512, 2, &[]),
    ("vector-types.cl", &[], "scalar", 1024, 2, &[]),
    ("vector-types.cl", &[], "four", 256, 2, &[]),
    ("warp-tail.cu", &["-DLAST=1"], "k", 2048, 2, &[]),
    ("warp-tail.cu", &["-DLAST=32"], "k", 2048, 2, &[]),
];

pub fn run() -> Result<()> {
    let lab = Lab::new()?;
    let floats = (0..FLOATS).flat_map(|at| (0.25 + (at % 1000) as f32 / 2000.0).to_le_bytes());
    let buffer = Arg::Buffer(floats.collect());
    println!("CPU milliseconds of one launch on one thread, the least of 30.\n");
    print_table_head(&["File", "Kernel", "From `-O2`", "From `-O0`", "For any size"]);
    for (file, flags, kernel, groups, buffers, integers) in ROWS {
        let source = root().join("benches/workgroup/idioms").join(file);
        let args = vec![buffer.clone(); buffers]
            .into_iter()
            .chain(integers.iter().map(|&it| Arg::int(it)));
        let launch = Launch::new(kernel, &[groups], &[GROUP], args.collect());
        let fixed = format!("workgroup<local-size={GROUP}>");
        print!("| {file} | {} |", [&[kernel], flags].concat().join(" "));
        for (level, pipeline) in [("-O2", &*fixed), ("-O0", &fixed), ("-O2", "workgroup")] {
            let module = lab.compile(&source, &[&[level], flags].concat())?;
            let library = lab.link(&lab.convert(&module, pipeline)?, &["-O3", "-march=native"])?;
            let milliseconds: f64 =
                lab.run(Runner::Timed(&library), &launch)?.printed.trim().parse()?;
            print!(" {milliseconds:.3} |");
        }
        println!();
    }
    Ok(())
}
