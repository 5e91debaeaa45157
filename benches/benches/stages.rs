//! Each reader, verifier, printer, analysis and pass alone, on one thread, to locate a regression.

use std::hint::black_box;

use criterion::{BatchSize, Criterion};
use passwright::alias::Query;
use passwright::alias::ssa::AliasAnalysis;
use passwright::workgroup::Uniformity;
use passwright::{Form, Pipeline, RunOptions, hexagon, ir, llvm, ptx};
use passwright_benches::corpus_file;

/// The module that suits each pass, if that is not `ir/lua-O2.ll`.
const INPUTS: [(&str, &str); 4] = [
    ("mem2reg", "ir/lua-O0.ll"),
    ("interleaved-access", "ir/aarch64-O3.ll"),
    ("isolate-regions", KERNELS),
    ("workgroup", KERNELS),
];
const KERNELS: &str = "kernels/clblast-gemm-direct.O2.ll";
/// The options without which a pass would refuse its module, or leave it alone.
const OPTIONS: [(&str, &str); 2] = [("inline", "recursion=keep"), ("specialize", "ntid=128x1x1")];

fn time<R>(criterion: &mut Criterion, name: &str, mut work: impl FnMut() -> R) {
    criterion.bench_function(name, |bencher| bencher.iter_with_large_drop(&mut work));
}

/// Times the passes of `form`. The pipeline verifies before and after, so `verify` is the baseline.
fn time_passes<M, R>(
    criterion: &mut Criterion,
    form: Form,
    fresh: impl Fn(&str) -> M,
    run: impl Fn(&Pipeline, &mut M, RunOptions) -> R,
) {
    for pass in passwright::passes().iter().filter(|pass| pass.form == form) {
        let options = OPTIONS.iter().find(|row| row.0 == pass.name).map_or("", |row| row.1);
        let pipeline = format!("{}<{options}>", pass.name).parse().expect("the pass is registered");
        let run = |module: &mut M| run(&pipeline, module, RunOptions::default());
        criterion.bench_function(&format!("pass/{}", pass.name), |bencher| {
            bencher.iter_batched_ref(|| fresh(pass.name), run, BatchSize::PerIteration);
        });
    }
}

fn llvm_stages(criterion: &mut Criterion) {
    let read = |name| llvm::read(&corpus_file(name)).expect("the corpus is valid");
    for name in ["lua-O0", "lua-O2", "regex-syntax-debug"] {
        let text = corpus_file(&format!("ir/{name}.ll"));
        let module = llvm::read(&text).expect("the corpus is valid");
        time(criterion, &format!("llvm/read/{name}"), || llvm::read(&text));
        time(criterion, &format!("llvm/verify/{name}"), || ir::verify(&module));
        time(criterion, &format!("llvm/print/{name}"), || module.write_to(&mut std::io::sink()));
    }
    let (lua, kernels) = (read("ir/lua-O2.ll"), read(KERNELS));
    time(criterion, "llvm/alias", || {
        for function in lua.functions() {
            let analysis = AliasAnalysis::new(function, lua.context());
            let places: Vec<_> =
                function.all_insts().filter_map(|it| analysis.location(it)).collect();
            for pair in places.windows(2) {
                black_box(analysis.alias(&pair[0], &pair[1], Query::SAME));
            }
        }
    });
    time(criterion, "llvm/uniformity", || {
        kernels.functions().iter().map(|it| Uniformity::of_kernel(it, &kernels)).collect::<Vec<_>>()
    });
    let fresh = |pass: &str| {
        read(INPUTS.iter().find(|row| row.0 == pass).map_or("ir/lua-O2.ll", |row| row.1))
    };
    time_passes(criterion, Form::Llvm, fresh, |pipeline, module, options| {
        pipeline.run(module, options).expect("the pass takes its module")
    });
}

fn ptx_stages(criterion: &mut Criterion) {
    let text = corpus_file("ptx/ggml-softmax.sm_90.ptx");
    let read = || ptx::read(&text).expect("the corpus is valid");
    let module = read();
    let analyses = || module.functions().iter().map(|it| ptx::Analysis::new(it, module.context()));
    time(criterion, "ptx/read", read);
    time(criterion, "ptx/verify", || module.functions().iter().try_for_each(|it| it.verify()));
    time(criterion, "ptx/print", || module.to_string());
    time(criterion, "ptx/pressure", || {
        analyses().map(|it| it.block_pressures()).collect::<Vec<_>>()
    });
    time(criterion, "ptx/alias", || analyses().map(|it| it.accesses().len()).sum::<usize>());
    time_passes(
        criterion,
        Form::Ptx,
        |_| read(),
        |pipeline, module, options| {
            pipeline.run(module, options).expect("the pass takes its module")
        },
    );
}

fn mir_stages(criterion: &mut Criterion) {
    let text = corpus_file("hexagon/csmith-1.mir");
    let read = || hexagon::read(&text).expect("the corpus is valid");
    let module = read();
    time(criterion, "mir/read", read);
    time(criterion, "mir/verify", || module.functions().iter().try_for_each(|it| it.verify()));
    time(criterion, "mir/print", || module.to_string());
    time_passes(
        criterion,
        Form::Mir,
        |_| read(),
        |pipeline, module, options| {
            pipeline.run(module, options).expect("the pass takes its module")
        },
    );
}

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("no pool exists yet");
    let mut criterion = Criterion::default().sample_size(10).configure_from_args();
    llvm_stages(&mut criterion);
    ptx_stages(&mut criterion);
    mir_stages(&mut criterion);
    criterion.final_summary();
}
