//! Packages the crates, and uses them as a stranger would, outside the repository. It publishes
//! nothing.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, bail, ensure};

use crate::process::Run;
use crate::tools::{RUSTC, TAR};
use crate::workspace::{Package, cargo, published, root, scratch, target_dir};

/// An example that is built as a project of its own.
struct Job {
    example: &'static str,
    /// The crate that holds the example.
    home: &'static str,
    /// All that the project's manifest says of other crates.
    needs: &'static str,
}

#[rustfmt::skip]
const JOBS: &[Job] = &[
    Job { example: "own_ir", home: "passwright-flow", needs: "[dependencies]\npasswright-flow = '*'" },
    Job { example: "own_ptx_pass", home: "passwright", needs: "[dependencies]\npasswright = { version = '*', default-features = false, features = ['testgen', 'tune'] }" },
    Job { example: "own_ir_alias", home: "passwright-alias", needs: "[dependencies]\npasswright-alias = '*'\npasswright-flow = '*'" },
    Job { example: "build_and_run", home: "passwright", needs: "[dependencies]\npasswright = { version = '*', default-features = false, features = ['scalar', 'interp'] }" },
    Job { example: "small_language", home: "passwright-scalar", needs: "[dependencies]\npasswright-core = '*'\npasswright-ir = '*'\npasswright-scalar = '*'" },
    Job { example: "own_pass", home: "passwright-testgen", needs: "[dependencies]\npasswright-core = '*'\npasswright-ir = '*'\npasswright-testgen = '*'\nproptest = { version = '1', default-features = false, features = ['std'] }" },
    Job { example: "my_opt", home: "passwright", needs: "[dependencies]\npasswright = '*'" },
    Job { example: BUILD_SCRIPT, home: "passwright-ptx", needs: "[build-dependencies]\npasswright-ptx = '*'" },
];

/// The example that is a `build.rs`, and the program that uses what it wrote.
const BUILD_SCRIPT: &str = "build_script";
const USER_OF_BUILD_SCRIPT: &str = r#"
    const PTX: &str = include_str!(concat!(env!("OUT_DIR"), "/scale.ptx"));
    fn main() { print!("{PTX}") }
    #[test]
    fn it_was_rewritten() { assert!(PTX.contains(".reqntid 256") && !PTX.contains("%ntid")) }"#;

/// `cargo xtask package`
pub fn run() -> Result<()> {
    let (packages, folder) = (published()?, scratch()?);
    let outside = &folder.path().join("workspace");
    unpack(&packages, outside)?;
    for job in JOBS {
        job.create(outside)?;
    }
    // The whole takes long, so a failure doesn't stop the other steps.
    let mut failures = Vec::new();
    let mut step = |what: String, outcome: &dyn Fn() -> Result<()>| {
        println!("== {what}");
        failures.extend(outcome().err().map(|error| format!("{what}: {error:#}")));
    };
    let test = |name: &str, flags: &[&str]| {
        cargo_in(outside).args(["test", "--quiet", "--no-fail-fast", "-p", name]).args(flags).run()
    };
    for Package { name, has_default_features, .. } in &packages {
        step(format!("{name}, from its package"), &|| test(name, &[]));
        if *has_default_features {
            step(format!("{name}, with no feature"), &|| test(name, &["--no-default-features"]));
        }
    }
    for Job { example, .. } in JOBS {
        step(format!("the example {example}, as a new project"), &|| test(example, &[]));
    }
    let url = format!("file://{}", root().display());
    for (name, source) in [
        ("packages", &["--path", "passwright", "--locked"][..]),
        ("git", &["--git", &url, "--locked", "passwright"]),
    ] {
        step(format!("cargo install, from {name}"), &|| {
            let (mut install, prefix) = (cargo_in(outside), folder.path().join(name));
            // An optimised build would take minutes more, and reads the same files.
            install.args(["install", "--quiet", "--debug", "--root"]).arg(&prefix);
            install.args(source).run()?;
            try_out(&prefix.join("bin/passwright"))
        });
    }
    if !failures.is_empty() {
        bail!("{}\nThe unpacked crates are in {:?}.", failures.join("\n"), folder.keep());
    }
    println!("The packages are in {}.", target_dir().join("package").display());
    Ok(())
}

/// Unpacks each package into a workspace at `outside`, where they stand in for the registry's.
fn unpack(packages: &[Package], outside: &Path) -> Result<()> {
    cargo().args(["package", "--no-verify", "--allow-dirty"]).run()?;
    let mut manifest = "workspace = { resolver = '3', members = ['*'] }
        [patch.crates-io]\n"
        .to_owned();
    for Package { name, version, .. } in packages {
        let folder = outside.join(name);
        fs::create_dir_all(&folder)?;
        // The archive's own times are all the same, which would hide changes from cargo.
        let mut tar = TAR.command()?;
        tar.current_dir(&folder).args(["--strip-components=1", "-xmzf"]);
        tar.arg(target_dir().join(format!("package/{name}-{version}.crate"))).run()?;
        for file in ["README.md", "LICENSE-MIT", "LICENSE-APACHE"] {
            let bytes = fs::metadata(folder.join(file)).map_or(0, |file| file.len());
            ensure!(bytes > 100, "the package of {name} lacks its {file}");
        }
        manifest += &format!("{name}.path = '{name}'\n");
    }
    fs::copy(root().join("Cargo.lock"), outside.join("Cargo.lock"))?;
    Ok(fs::write(outside.join("Cargo.toml"), manifest)?)
}

/// `cargo` in `folder`. All these builds share one target folder, and are unoptimised like a user's.
fn cargo_in(folder: &Path) -> Command {
    let mut command = cargo();
    command.current_dir(folder).env("CARGO_TARGET_DIR", target_dir().join("outside"));
    command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").env("CARGO_PROFILE_DEV_DEBUG", "false");
    command.env("CARGO_INCREMENTAL", "0");
    command
}

impl Job {
    fn create(&self, outside: &Path) -> Result<()> {
        let Self { example, home, needs } = self;
        let (project, examples) = (outside.join(example), outside.join(home).join("examples"));
        fs::create_dir_all(project.join("src"))?;
        let manifest = format!("package = {{ name = '{example}', edition = '2024' }}\n{needs}\n");
        fs::write(project.join("Cargo.toml"), manifest)?;
        let (source, main) = (examples.join(format!("{example}.rs")), project.join("src/main.rs"));
        if *example == BUILD_SCRIPT {
            fs::copy(source, project.join("build.rs"))?;
            fs::copy(examples.join("scale.ptx"), project.join("scale.ptx"))?;
            fs::write(main, USER_OF_BUILD_SCRIPT)?;
        } else {
            fs::copy(source, main)?;
        }
        Ok(())
    }
}

/// Runs an installed `binary` in an empty folder: the demo, and passes on what rustc prints.
fn try_out(binary: &Path) -> Result<()> {
    const PROGRAM: &str = r#"fn main() {
        let mut words: Vec<String> = std::env::args().collect();
        words.sort();
        println!("{words:?}");
    }"#;
    let folder = scratch()?;
    let run = |args: &[&str]| Command::new(binary).current_dir(folder.path()).args(args).text();
    ensure!(run(&["demo"])?.contains("define "), "the demo shows no function");

    fs::write(folder.path().join("sort.rs"), PROGRAM)?;
    RUSTC.command()?.current_dir(folder.path()).args(["--emit=llvm-ir", "sort.rs"]).run()?;
    let slots = |text: String| text.matches(" = alloca ").count();
    let before = slots(fs::read_to_string(folder.path().join("sort.ll"))?);
    let after = slots(run(&["opt", "sort.ll", "-p", "mem2reg,sccp,adce,simplifycfg"])?);
    ensure!(0 < after && after < before, "{before} stack slots became {after}");
    println!("The demo ran, and {before} stack slots of rustc's became {after}.");
    Ok(())
}
