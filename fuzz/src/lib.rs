//! What the fuzz targets share.

/// Keeps all work on libFuzzer's thread, so that an input always gives the same coverage.
pub fn use_one_thread() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread();
    pool.build_global().expect("no pool exists before the first input");
}
