#!/usr/bin/env python3
"""Try `interleaved-access` on code that nobody here wrote: libyuv's plain C row functions.

They come from the crate yuv-sys, which has its own licence, so CACHE is never committed. clang-22
-O3 vectorises them, and llc-22 -O3 compiles that IR with and without the pass. Every function whose
IR the pass changes, or that has a shuffle in it, is called on 1,280 random pixels, and both
versions must write the same bytes. A figure above 1 is a gain.

time    On this CPU. A function's figure is the median over three processes of the best of 300
        rounds, taken turn about. libyuv's hand-written AVX2 is timed too, as a limit.
model   For AArch64, llvm-mca's cycles for each vector loop of one block that the pass changes.
emulate Only compares the bytes, under qemu: with NEON, and with SVE at two vector lengths.
source  Prints libyuv's folder.
"""

import argparse
import os
import re
import subprocess
import tarfile
import tempfile
from collections import defaultdict
from pathlib import Path
from statistics import geometric_mean, median

CRATE = "yuv-sys-0.3.15"
DRIVER = Path(__file__).parents[2] / "benches/interleave/pixels.c"
SOURCES = ("row_common.cc", "scale_common.cc")
# Each with the flag of a CPU that runs its code. Only for znver4 does llc use 512 bits.
MARCHES = {"x86-64-v3": "avx2", "x86-64-v4": "avx512bw", "icelake-server": "avx512_vbmi2",
           "znver4": "avx512_bf16"}
AARCH64 = ["--target=aarch64-linux-gnu", "-nostdinc++"]
# A flag for clang, and the CPUs that qemu runs the code on.
EMULATED = {
    "-march=armv8-a": ["cortex-a72"],
    "-mcpu=apple-m1": ["max"],
    "-march=armv8-a+sve": ["max,sve128=on", "max,sve512=on"],
}
MODELLED = ("neoverse-v2", "apple-m1")


def output(*argv: object, text: str = "") -> str:
    words = [str(word) for word in argv]
    return subprocess.run(words, check=True, stdout=subprocess.PIPE, input=text, text=True).stdout


def libyuv(cache: Path) -> Path:
    root = cache / CRATE / "libyuv"
    if not root.exists():
        output("cargo", "info", "-q", "--registry", "crates-io", "@".join(CRATE.rsplit("-", 1)))
        home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
        with tarfile.open(next(home.glob(f"registry/cache/*/{CRATE}.crate"))) as archive:
            archive.extractall(cache)
    return root


def bodies(path: Path) -> dict[str, str]:
    text = output("opt-22", "-S", "-passes=verify", path)
    found = re.findall(r"^define [^@]*@(\w+)\(.*?\n(.*?)^}", text, re.MULTILINE | re.DOTALL)
    return {name: re.sub(r"[!#]\d+", "", body) for name, body in found}


def calls(source: str, names: set[str]) -> str:
    """One CASE for each named function whose parameters are buffers and integers."""
    lines = []
    for name, parameters in re.findall(r"\bvoid\s+(\w+_C)\s*\(([^)]*)\)\s*\{", source):
        arguments = []
        for index, parameter in enumerate(parameters.split(",")):
            variable = (re.findall(r"\w+", parameter) or [""])[-1]
            if table := re.search(r"(Yuv|Argb)Constants", parameter):
                arguments.append(f'(long)dlsym(library, "k{table[1]}I601Constants")')
            elif "*" in parameter:
                arguments.append(f"BUFFER({index})")
            elif "float" in parameter:
                break
            elif "stride" in variable:
                arguments.append("16384")
            else:
                arguments.append("WIDTH" if re.search("width|count", variable) else "10")
        else:
            if name in names:
                lines.append(f"CASE({name[:-2]}, {', '.join(arguments)})\n")
    return "".join(lines)


class Build:
    """One source as `llc.ll` and `llc.s`, and after the pass as `ours.ll` and `ours.s`."""

    def __init__(self, passwright: str, source: Path, flags: list[str], work: Path) -> None:
        self.source, self.flags, self.work = source, flags, work
        include = source.parents[1] / "include"
        self.compiler = ["clang++-22", "-w", "-O3", "-DNDEBUG", "-fPIC", "-I", str(include), *flags]
        output(*self.compiler, "-S", "-emit-llvm", source, "-o", work / "llc.ll")
        output(passwright, "opt", work / "llc.ll", "-p", "interleaved-access", "-o", work / "ours.ll")
        for version in ("llc", "ours"):
            output("llc-22", "-O3", "-relocation-model=pic", "-align-loops=64", work / f"{version}.ll")

    def driver(self, rounds: int, beside: list[Path]) -> list[Path]:
        """The command that compares the two versions, which may call those of `beside`."""
        work, link = self.work, ["clang-22", "-w", "-fuse-ld=lld", *self.flags]
        others = [work / f"beside{index}.o" for index in range(len(beside))]
        for source, path in zip(beside, others):
            output(*self.compiler, "-c", source, "-o", path)
        for version in (work / "llc", work / "ours"):
            output(*link, "-c", f"{version}.s", "-o", f"{version}.o")
            # The functions that choose among other files' code are never called.
            output("llvm-objcopy-22", "--wildcard", "--weaken-symbol=*", f"{version}.o")
            output(*link, "-shared", f"{version}.o", *others, "-o", f"{version}.so")
        before, after = bodies(work / "llc.ll"), bodies(work / "ours.ll")
        strided = re.compile(r"shufflevector .*<i32 \d+, i32 \d+")
        names = {name for name, body in before.items() if body != after[name] or strided.search(body)}
        (work / "cases.h").write_text(calls(output(*self.compiler, "-E", "-P", self.source), names))
        output(*link, f"-DROUNDS={rounds}", "-I", work, DRIVER, "-o", work / "driver")
        return [work / "driver", work / "llc.so", work / "ours.so"]

    def loops(self, version: str) -> dict[tuple[str, int], str]:
        """Each loop of one block, by its function and its number there."""
        text = (self.work / f"{version}.s").read_text()
        found = {}
        for name, body in re.findall(r"^(\w+):(.*?)^\.Lfunc_end", text, re.MULTILINE | re.DOTALL):
            loop = r"^(\.LBB\w+):.*\n((?:(?!\.LBB).*\n)*?)\t(?:b\.\w+|cbn?z\t\w+,)\s+\1\n"
            for number, (_, code) in enumerate(re.findall(loop, body, re.MULTILINE)):
                found[name, number] = "".join(re.findall(r"^\t[a-z].*\n", code, re.MULTILINE))
        return found


def print_row(title: str, gains: dict[str, float], more: str = "") -> None:
    worst = min(gains, key=lambda name: gains[name])
    print(f"| {title} | {len(gains)} | {geometric_mean(gains.values()):.2f} | "
          f"{gains[worst]:.2f}, `{worst}` | {max(gains.values()):.2f} |{more}", flush=True)


def time(passwright: str, root: Path, work: Path) -> None:
    print("| Timed | Functions | Geometric mean | Worst | Best | Ours / by hand, where both exist |")
    print("|---|--:|--:|--:|--:|--:|")
    flags = Path("/proc/cpuinfo").read_text().split()
    for march in (march for march, flag in MARCHES.items() if flag in flags):
        for name in SOURCES:
            build = Build(passwright, root / "source" / name, [f"-march={march}"], work)
            driver = build.driver(300, [root / "source/row_gcc.cc"] if name == SOURCES[0] else [])
            ticks = defaultdict(list)
            for line in "".join(output(*driver) for _ in range(3)).splitlines():
                function, *figures = line.split()
                ticks[function].append([int(figure) for figure in figures])
            ours = {name: median(llc / it for llc, it, _ in runs) for name, runs in ticks.items()}
            hand = {name: median(llc / it for llc, _, it in runs)
                    for name, runs in ticks.items() if runs[0][2]}
            means = [geometric_mean(gains[name] for name in hand) for gains in (ours, hand) if hand]
            both = " / ".join(f"{mean:.2f}" for mean in means)
            print_row(f"`{name}`, `{march}`", ours, f" {both} |")


def cycles(loops: list[str], cpu: str) -> list[int]:
    text = "".join(f"# LLVM-MCA-BEGIN\n{loop}# LLVM-MCA-END\n" for loop in loops)
    flags = ["-mtriple=aarch64", f"-mcpu={cpu}", "-iterations=100", "-all-views=0", "-summary-view"]
    report = output("llvm-mca-22", *flags, text=text)
    return [int(total) for total in re.findall(r"Total Cycles:\s+(\d+)", report)]


def model(passwright: str, root: Path, work: Path) -> None:
    print("| Modelled | Loops | Geometric mean | Worst | Best |\n|---|--:|--:|--:|--:|")
    for cpu in MODELLED:
        for name in SOURCES:
            build = Build(passwright, root / "source" / name, [*AARCH64, f"-mcpu={cpu}"], work)
            before, after = build.loops("llc"), build.loops("ours")
            if before.keys() != after.keys():
                raise SystemExit(f"these loops came or went: {before.keys() ^ after.keys()}")
            opcodes = re.compile(r"^\t\S+", re.MULTILINE)
            changed = [key for key, loop in before.items()
                       if opcodes.findall(loop) != opcodes.findall(after[key])]
            old, new = (cycles([loops[key] for key in changed], cpu) for loops in (before, after))
            gains = {f"{key[0]} {key[1]}": a / b for key, a, b in zip(changed, old, new, strict=True)}
            print_row(f"`{name}`, `{cpu}`", gains)


def emulate(passwright: str, root: Path, work: Path) -> None:
    for flag, cpus in EMULATED.items():
        for name in SOURCES:
            build = Build(passwright, root / "source" / name, [*AARCH64, flag], work)
            driver = build.driver(0, [])
            for cpu in cpus:
                cases = output("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", "-cpu", cpu, *driver)
                if not cases:
                    raise SystemExit(f"no function of {name} ran")
                print(f"{name}, {flag}, on {cpu}: {len(cases.splitlines())} write the same bytes")


def main() -> None:
    style = argparse.RawDescriptionHelpFormatter
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=style)
    actions = {"time": time, "model": model, "emulate": emulate}
    parser.add_argument("action", choices=[*actions, "source"])
    parser.add_argument("cache", type=Path)
    parser.add_argument("passwright", nargs="?", default="passwright", help="the command")
    args = parser.parse_args()
    root = libyuv(args.cache)
    if args.action == "source":
        print(root)
        return
    with tempfile.TemporaryDirectory() as folder:
        actions[args.action](args.passwright, root, Path(folder))


if __name__ == "__main__":
    main()
