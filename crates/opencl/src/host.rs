//! What Linux says about this machine.

use std::sync::LazyLock;

pub struct Host {
    /// The cores that this process may use.
    pub cores: usize,
    pub cpu_name: String,
    /// All that decides which instructions the CPU has.
    pub cpu_identity: String,
    pub megahertz: u32,
    pub cache_bytes: u64,
    pub vector_bytes: u32,
    pub memory_bytes: u64,
}

/// The fields of `/proc/cpuinfo` that describe the kind of CPU, on each architecture.
#[rustfmt::skip]
const IDENTITY: [&str; 10] = [
    "model name", "cpu family", "model", "flags", "Features", "CPU implementer", "CPU part", "isa",
    "uarch", "cpu",
];

pub static HOST: LazyLock<Host> = LazyLock::new(|| {
    let [cpu, memory] = ["/proc/cpuinfo", "/proc/meminfo"]
        .map(|path| std::fs::read_to_string(path).unwrap_or_default());
    let number = |text, name| field(text, name)?.split([' ', '.']).next()?.parse::<u64>().ok();
    let has = |flag| field(&cpu, "flags").is_some_and(|all| all.split(' ').any(|it| it == flag));
    let widths = [("avx512f", 64), ("avx2", 32)];
    Host {
        cores: std::thread::available_parallelism().map_or(1, usize::from),
        cpu_name: field(&cpu, "model name").unwrap_or(std::env::consts::ARCH).to_owned(),
        cpu_identity: IDENTITY.map(|name| field(&cpu, name).unwrap_or_default()).join("\n"),
        megahertz: number(&cpu, "cpu MHz").unwrap_or(1000) as u32,
        cache_bytes: number(&cpu, "cache size").unwrap_or(1024) << 10,
        vector_bytes: widths.into_iter().find(|&(flag, _)| has(flag)).map_or(16, |row| row.1),
        memory_bytes: number(&memory, "MemTotal").unwrap_or(1 << 20) << 10,
    }
});

/// The value on the first line `NAME: VALUE`.
fn field<'t>(text: &'t str, name: &str) -> Option<&'t str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(':'));
    pairs.find(|(key, _)| key.trim() == name).map(|(_, value)| value.trim())
}
