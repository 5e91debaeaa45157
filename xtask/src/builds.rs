//! Checks the ways in which users build the crates: with one feature, with the oldest Rust that we
//! state, and without `std`.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};

use crate::process::{Run, excerpt};
use crate::workspace::{cargo, oldest_cargo, published, root, scratch, target_dir};

/// A crate, its features, and what they must not pull in.
const KEPT_APART: &[(&str, &str, &[&str])] = &[
    ("passwright-flow", "petgraph", &["passwright-core", "cranelift-entity"]),
    ("passwright-alias", "", &["passwright-core", "passwright-ir", "cranelift-entity"]),
    ("passwright-testgen", "", &["passwright-ir"]),
    ("passwright-ptx", "testgen", &["passwright-ir"]),
    ("passwright-hexagon", "testgen", &["passwright-ir"]),
    ("passwright", "alias,flow,hexagon,machine,ptx", &["passwright-ir", "clap"]),
];

/// Fails if one of these builds fails or warns.
pub fn check() -> Result<()> {
    for &(name, features, unwanted) in KEPT_APART {
        let tree = ["tree", "--edges=normal", "--prefix=none", "--no-default-features", "-p", name];
        let tree = cargo().args(tree).args(["--features", features]).text()?;
        let mut crates = tree.lines().filter_map(|line| line.split(' ').next());
        let found = crates.find(|it| unwanted.contains(it));
        ensure!(found.is_none(), "{name} with the features `{features}` builds {found:?}");
    }
    for package in published()? {
        for feature in package.features.iter().map(String::as_str).chain([""]) {
            let mut check = oldest_cargo()?;
            check.args(["check", "--quiet", "--no-default-features", "-p", &package.name]);
            let said = check.args(["--features", feature]).capture(b"", Duration::MAX)?;
            let is_clean = said.status.success() && !excerpt(&said.stderr).contains("warning: ");
            ensure!(is_clean, "{check:?} says:\n{}", excerpt(&said.stderr));
        }
        if !package.features.is_empty() {
            // Docs must not link to what a feature hides. The API's snapshot checks the rest.
            let mut doc = oldest_cargo()?;
            doc.args(["doc", "--quiet", "--no-deps", "--no-default-features", "-p", &package.name]);
            doc.env("RUSTDOCFLAGS", "-D warnings").run()?;
        }
    }
    flow_needs_no_std()
}

/// A second panic handler is an error, so this crate compiles only if nothing brings in `std`.
fn flow_needs_no_std() -> Result<()> {
    const SOURCE: &str = "#![no_std]
        pub use passwright_flow::Rooted;
        #[panic_handler]
        fn panic(_: &core::panic::PanicInfo<'_>) -> ! { loop {} }";
    let (folder, flow) = (scratch()?, root().join("crates/flow"));
    let manifest = format!(
        "package = {{ name = 'bare', edition = '2024' }}
         lib.path = 'lib.rs'
         dependencies.passwright-flow = {{ path = {flow:?}, features = ['petgraph'] }}"
    );
    fs::write(folder.path().join("Cargo.toml"), manifest)?;
    fs::write(folder.path().join("lib.rs"), SOURCE)?;
    fs::copy(root().join("Cargo.lock"), folder.path().join("Cargo.lock"))?;
    let mut check = oldest_cargo()?;
    check.current_dir(folder.path()).args(["check", "--quiet", "--offline", "--target-dir"]);
    check.arg(target_dir()).run()
}
