#!/usr/bin/env bash
# Builds the programs on which `default<O1>` is measured into OUTDIR/optimiser: LLVM IR from
# `clang -O0`, without `noinline`.
# Usage: optimiser.sh OUTDIR      (does nothing when OUTDIR/optimiser is up to date)
# Needs: what ir.sh needs.
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
here=$(cd "$(dirname "$0")" && pwd)
bash "$here/ir.sh" "$1"
out=$(cd "$1" && pwd)
driver=$here/../fixtures/optimiser/sqlite_main.c
stamp=$(cat "$0" "$driver" "$out/ir/.stamp" | sha256sum)
[[ -f $out/optimiser/.stamp && $(<"$out/optimiser/.stamp") == "$stamp" ]] && exit 0
work=$(mktemp -d "$out/optimiser-build.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir optimiser

allow_inlining() { sed '/^attributes #/s/ noinline//'; }

for name in lua zlib stl; do
  allow_inlining <"$out/ir/$name-O0.ll" >"optimiser/$name.ll"
done
clang-22 -w -S -emit-llvm -O0 -Xclang -disable-O0-optnone -o main.ll "$driver"
llvm-link-22 -S main.ll "$out/ir/sqlite-O0.ll" | allow_inlining >optimiser/sqlite.ll

echo "$stamp" >optimiser/.stamp
rm -rf "$out/optimiser"
mv optimiser "$out/optimiser"
