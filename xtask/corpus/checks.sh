#!/usr/bin/env bash
# Builds the real modules that the checker is judged on into OUTDIR/checks, from pinned crates.
#   vectorised/  zlib and libyuv's row functions, after -O3 for three targets
#   raw/         zlib and Lua as clang hands them to its -O2 pipeline, with TBAA and lifetimes
# Usage: checks.sh OUTDIR      (does nothing when OUTDIR/checks is up to date)
# Needs: clang-22, llvm-22, libc6-dev-arm64-cross, Rust.
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
stamp=$({ cat "$0"; clang-22 -dumpversion; } | sha256sum)
mkdir -p "$1"
out=$(cd "$1" && pwd)
[[ -f $out/checks/.stamp && $(<"$out/checks/.stamp") == "$stamp" ]] && exit 0

work=$(mktemp -d "$out/checks-build.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p checks/{vectorised,raw} src
touch src/lib.rs
cat >Cargo.toml <<'END'
[package]
name = "corpus"
version = "0.0.0"
edition = "2021"
[dependencies]
libz-sys = { version = "=1.1.22", default-features = false }
lua-src = "=547.0.0"
yuv-sys = { version = "=0.3.15", default-features = false }
[workspace]
END
cargo vendor --quiet vendor >/dev/null
zlib=(vendor/libz-sys/src/zlib/{adler32,crc32,deflate,inffast,inflate,inftrees,trees}.c)
yuv=vendor/yuv-sys/libyuv

# link OUTPUT FLAGS... SOURCES...: several translation units as one module.
link() {
  local output=$1
  shift
  clang-22 -w -S -emit-llvm "$@"
  llvm-link-22 -S ./*.ll -o "$output"
  rm ./*.ll
}

link checks/raw/zlib.ll -O2 -Xclang -disable-llvm-passes "${zlib[@]}"
link checks/raw/lua.ll -O2 -Xclang -disable-llvm-passes vendor/lua-src/lua-5.4.7/*.c

for target in x86_64:x86-64-v3 aarch64:armv9-a riscv64:rv64gcv; do
  march=${target#*:}
  flags=(-O3 -DNDEBUG "--target=${target%:*}-linux-gnu" "-march=$march" -nostdlibinc)
  link "checks/vectorised/zlib-$march.ll" "${flags[@]}" -ffreestanding -DZ_SOLO "${zlib[@]}"
  # The row functions use only the types of the C library, which are alike on these targets.
  link "checks/vectorised/libyuv-$march.ll" "${flags[@]}" -isystem /usr/aarch64-linux-gnu/include \
    -I"$yuv/include" "$yuv/source/row_common.cc"
done

echo "$stamp" >checks/.stamp
rm -rf "$out/checks"
mv checks "$out/checks"
