#!/usr/bin/env python3
"""Print the interleaved-access benchmark matrix for one target, as an LLVM module.

There is one function per cell, such as @load_f3_i8: {load, store} x factors 2 to 8 x
8- to 64-bit elements, with one full register per field, written as LLVM's loop
vectoriser writes an interleave group of fixed width.

Method. Compile the module as it is, and again after
`passwright opt -p interleaved-access`, which leaves the target attributes alone:

    llc-22 -O2 FILE.ll

Take each function's instructions, less `ret`, `retq`, `bx lr` and `vzeroupper`, and
read "Total Cycles" from

    llvm-mca-22 -mtriple=TRIPLE -mcpu=CPU -mattr=FEATURES -iterations=100

with the values in TARGETS below. The CPUs are neoverse-v2 without SVE (aarch64),
cortex-a57 (arm), spacemit-x60 (riscv64), znver3 (avx2) and sapphirerapids (avx512).
A cell's speed-up is its cycles without our pass over its cycles with it, and a target's
figure is the geometric mean of all 56. llvm-mca follows no branch or call, so a cell
counts only as straight-line code that llc chose: no loop, call or inline assembly.
"""

import argparse
from collections.abc import Iterable, Iterator
from typing import NamedTuple

Lines = Iterator[str]
FACTORS = range(2, 9)
ELEMENT_BITS = (8, 16, 32, 64)


class Target(NamedTuple):
    triple: str
    layout: str
    cpu: str
    features: str
    register_bits: int


X86 = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
A64 = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i8:8:32-i16:16:32-i64:64-i128:128-n32:64-S128-Fn32"
A32 = "e-m:e-p:32:32-Fi8-i64:64-v128:64:128-a:0:32-n32-S64"
RV64 = "e-m:e-p:64:64-i64:64-i128:128-n32:64-S128"
AVX512 = "+avx2,+avx512f,+avx512vl,+avx512bw,+avx512dq,+avx512vbmi,-avx512fp16"
# Extensions that only the named CPU's family has are off, so that more machines can run the code.
TARGETS = {
    "aarch64": Target("aarch64-unknown-linux-gnu", A64, "neoverse-v2", "+neon,-sve", 128),
    "arm": Target("armv8a-unknown-linux-gnueabihf", A32, "cortex-a57", "+neon", 128),
    "riscv64": Target("riscv64-unknown-linux-gnu", RV64, "spacemit-x60", "+v,+zvl256b", 256),
    "avx2": Target("x86_64-unknown-linux-gnu", X86, "znver3", "+avx2,-sse4a", 256),
    "avx512": Target("x86_64-unknown-linux-gnu", X86, "sapphirerapids", AVX512, 512),
}


def shuffle(result: str, left: str, right: str, lanes: int, element: str, mask: Iterable[int | None]) -> str:
    """A shufflevector of two vectors of LANES elements. None is an undefined lane."""
    picks = [f"i32 {'poison' if lane is None else lane}" for lane in mask]
    vector = f"<{lanes} x {element}>"
    return f"{result} = shufflevector {vector} {left}, {vector} {right}, <{len(picks)} x i32> <{', '.join(picks)}>"


def concatenate(values: list[str], lanes: int, element: str) -> tuple[list[str], str]:
    """Join vectors pairwise, padding an odd one out. Returns the instructions and the result."""
    lines: list[str] = []
    parts = [(value, lanes) for value in values]
    while len(parts) > 1:
        joined = []
        for (left, long), (right, short) in zip(parts[::2], parts[1::2]):
            if short < long:
                padded = f"%padded{len(lines)}"
                lines.append(shuffle(padded, right, "poison", short, element, [*range(short), *[None] * (long - short)]))
                right = padded
            joined.append((f"%joined{len(lines)}", long + short))
            lines.append(shuffle(joined[-1][0], left, right, long, element, range(long + short)))
        parts = joined + parts[2 * len(joined):]
    return lines, parts[0][0]


def load(factor: int, lanes: int, element: str, align: int) -> Lines:
    """One wide load, one strided shuffle per field, and each field stored to its own pointer."""
    total = factor * lanes
    yield f"%wide = load <{total} x {element}>, ptr %records, align {align}"
    for field in range(factor):
        yield shuffle(f"%v{field}", "%wide", "poison", total, element, range(field, total, factor))
    for field in range(factor):
        yield f"store <{lanes} x {element}> %v{field}, ptr %field{field}, align {align}"


def store(factor: int, lanes: int, element: str, align: int) -> Lines:
    """Each field loaded from its own pointer, all joined, one interleaving shuffle, one wide store."""
    total = factor * lanes
    for field in range(factor):
        yield f"%v{field} = load <{lanes} x {element}>, ptr %field{field}, align {align}"
    lines, joined = concatenate([f"%v{field}" for field in range(factor)], lanes, element)
    yield from lines
    yield shuffle("%wide", joined, "poison", total, element, (i % factor * lanes + i // factor for i in range(total)))
    yield f"store <{total} x {element}> %wide, ptr %records, align {align}"


def function(name: str, factor: int, body: Iterable[str]) -> str:
    """void NAME(records, field0, field1, ...), where no two pointers overlap."""
    pointers = ", ".join(f"ptr noalias %{p}" for p in ["records", *(f"field{i}" for i in range(factor))])
    lines = "".join(f"{line}\n" if line.endswith(":") else f"  {line}\n" for line in body)
    return f"define void @{name}({pointers}) #0 {{\n{lines}  ret void\n}}\n"


def cells(target: Target) -> Iterator[str]:
    for access in (load, store):
        for factor in FACTORS:
            for bits in ELEMENT_BITS:
                body = access(factor, target.register_bits // bits, f"i{bits}", bits // 8)
                yield function(f"{access.__name__}_f{factor}_i{bits}", factor, body)


def module(target: Target, functions: Iterable[str]) -> str:
    attributes = f'nounwind "target-cpu"="{target.cpu}" "target-features"="{target.features}"'
    if target.triple.startswith("x86"):
        attributes += f' "min-legal-vector-width"="{target.register_bits}" "prefer-vector-width"="{target.register_bits}"'
    header = f'target datalayout = "{target.layout}"\ntarget triple = "{target.triple}"\n'
    return "\n".join([header, *functions, f"attributes #0 = {{ {attributes} }}"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=TARGETS)
    parser.add_argument("--half", action="store_true", help="make each field half a register wide")
    args = parser.parse_args()
    target = TARGETS[args.target]
    if args.half:
        target = target._replace(register_bits=target.register_bits // 2)
    print(module(target, cells(target)))


if __name__ == "__main__":
    main()
