//! The options of `run --kernel`, which are the same for every form.

use std::io::Write;
use std::path::PathBuf;

use passwright::interp::Word;
use passwright::interp::threads::{Argument, Launch, Placed};

use crate::cli::output;
use crate::cli::report::{Error, Result, printable, warn};

/// The most bytes of all arguments and variables that the options give.
const ALL_ARGUMENTS: u64 = 1 << 28;

#[derive(clap::Args)]
#[command(next_help_heading = "Kernels")]
#[group(requires = "kernel")]
pub struct Options {
    /// The number of groups
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes::<u32>)]
    grid: Option<Sizes<u32>>,
    /// The number of work-items in a group
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes::<u32>)]
    block: Option<Sizes<u32>>,
    /// OpenCL's global offset
    #[arg(long, value_name = "X[,Y,Z]", value_parser = sizes::<u64>)]
    offset: Option<Sizes<u64>>,
    /// OpenCL's work dimension [default: the length of the longest list of sizes]
    #[arg(long, value_name = "N")]
    work_dim: Option<u32>,
    /// The size of CUDA's dynamic shared memory
    #[arg(long, value_name = "BYTES")]
    shared: Option<u64>,
    /// The next argument: i32=5, f32x2=1,2, f32[1024]=zero|iota|random|1,2,3|@raw.bin, local[BYTES]
    /// or {FIELD;FIELD}
    #[arg(long = "arg", value_name = "SPEC", num_args = 1..)]
    arguments: Vec<String>,
    /// Set a variable, such as a `__constant__` one, before the run
    #[arg(long = "global", value_name = "NAME=SPEC", value_parser = pair)]
    globals: Vec<(String, String)>,
    /// Write the bytes of argument N, of its Kth buffer (N.K) or of a --global after the run
    #[arg(long = "dump", value_name = "N=PATH", value_parser = pair)]
    dumps: Vec<(String, String)>,
    /// Don't look for data races
    #[arg(long)]
    ignore_races: bool,
}

#[derive(Clone)]
struct Sizes<T>(Vec<T>);

fn sizes<T: std::str::FromStr>(text: &str) -> std::result::Result<Sizes<T>, String> {
    let sizes: Option<Vec<T>> = text.split([',', 'x']).map(|size| size.parse().ok()).collect();
    let limit = u64::MAX >> (64 - 8 * size_of::<T>());
    let expected = || format!("expected one to three whole numbers, up to the limit of {limit}");
    sizes.filter(|sizes| sizes.len() <= 3).map(Sizes).ok_or_else(expected)
}

fn pair(text: &str) -> std::result::Result<(String, String), &'static str> {
    text.split_once('=').map(|(name, value)| (name.into(), value.into())).ok_or("expected a `=`")
}

/// What to run a kernel on.
pub struct Request {
    pub launch: Launch,
    pub arguments: Vec<Argument>,
    pub globals: Vec<(String, Argument)>,
}

/// The buffers to write after the run.
pub struct Dumps(Vec<(Word, PathBuf)>);

impl Options {
    pub fn request(&self) -> Result<Request> {
        let (Some(Sizes(grid)), Some(Sizes(block))) = (&self.grid, &self.block) else {
            return Err(Error::new("a kernel needs --grid and --block"));
        };
        let mut launch = Launch::new(grid, block);
        let offset = self.offset.as_ref().map_or(&[][..], |offset| &offset.0);
        launch.offset[..offset.len()].copy_from_slice(offset);
        launch.dimensions = self.work_dim.unwrap_or(launch.dimensions.max(offset.len() as u32));
        (launch.shared_bytes, launch.finds_races) = (self.shared.unwrap_or(0), !self.ignore_races);
        launch.validate().map_err(Error::new)?;
        let (mut seeds, mut total) = (0.., 0);
        let mut parse = |text: &String| {
            let argument = Argument::parse(text, seeds.next().unwrap_or(0)).map_err(|why| {
                Error::new(printable(&format!("bad argument `{text}`: {why}")))
                    .with_help("write i32=5, f32[1024]=random, local[256] or {i32=5;f32=1}")
            })?;
            total += argument.total_size();
            if total > ALL_ARGUMENTS {
                let limit = format!("the limit of {ALL_ARGUMENTS} bytes");
                return Err(Error::new(format!("the arguments together are over {limit}")));
            }
            Ok(argument)
        };
        let arguments = self.arguments.iter().map(&mut parse).collect::<Result<_>>()?;
        let global = |(name, text): &(String, String)| Ok((name.clone(), parse(text)?));
        let globals = self.globals.iter().map(global).collect::<Result<_>>()?;
        Ok(Request { launch, arguments, globals })
    }

    /// Finds what each `--dump` names, among the arguments and the `--global`s in memory.
    pub fn dumps(&self, arguments: &[Placed], globals: &[Placed]) -> Result<Dumps> {
        let find = |name: &str| {
            let owner = |name: &str| match name.parse::<usize>() {
                Ok(index) => arguments.get(index),
                Err(_) => globals.get(self.globals.iter().position(|(other, _)| other == name)?),
            };
            let (placed, nth) = owner(name).map(|placed| (placed, 0)).or_else(|| {
                let (name, nth) = name.rsplit_once('.')?;
                Some((owner(name)?, nth.parse().ok()?))
            })?;
            placed.buffers.get(nth).copied()
        };
        let dump = |(name, path): &(String, String)| match find(name) {
            Some(buffer) => Ok((buffer, path.into())),
            None => Err(Error::new(printable(&format!("`{name}` names no buffer to dump")))
                .with_help("arguments are counted from 0")),
        };
        self.dumps.iter().map(dump).collect::<Result<_>>().map(Dumps)
    }
}

impl Dumps {
    pub fn buffers(&self) -> impl Iterator<Item = Word> {
        self.0.iter().map(|&(buffer, _)| buffer)
    }

    /// Writes each buffer, which `read` gives.
    pub fn write(&self, read: impl Fn(Word) -> Vec<Option<u8>>) -> Result<()> {
        for (buffer, path) in &self.0 {
            let contents = read(*buffer);
            if let Some(first) = contents.iter().position(Option::is_none) {
                warn(format_args!(
                    "`{}` gets zeros for uninitialised or poison bytes, the first at offset {first}",
                    printable(&path.display().to_string())
                ));
            }
            let bytes: Vec<u8> = contents.iter().map(|byte| byte.unwrap_or(0)).collect();
            output::write(Some(path), |sink| sink.write_all(&bytes))?;
        }
        Ok(())
    }
}
