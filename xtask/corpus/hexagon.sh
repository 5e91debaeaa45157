#!/usr/bin/env bash
# Builds real Hexagon MIR, as llc prints it before its mux pass, into OUTDIR/hexagon.
# Usage: hexagon.sh OUTDIR [sample]      (builds only what is missing or out of date)
# Needs: clang-22, llvm-22, csmith 2.3.0, Rust, and ARM's C headers, which stand in for Hexagon's.
# zlib.mir and csmith-*.mir have a main for xtask/fixtures/hexagon/run.sh. A sample is zlib, two files of
# Lua, three Csmith programs and the two features*.mir.
set -euo pipefail

[[ $# -eq 1 || ${2:-} == sample ]] || { echo "usage: ${0##*/} OUTDIR [sample]" >&2; exit 2; }
ours=$(cd "$(dirname "$0")/../fixtures/hexagon" && pwd)
stamp=$({ cat "$0" "$ours"/{zlib_main.c,features.cpp}; clang-22 -dumpversion; } | sha256sum)
out=$1/hexagon
[[ -f $out/.stamp && $(<"$out/.stamp") == "$stamp" ]] || rm -rf "$out"
mkdir -p "$out/build/src"
cd "$out/build"
echo "$stamp" >../.stamp

if [[ ! -d vendor ]]; then
  touch src/lib.rs
  cat >Cargo.toml <<'END'
[package]
name = "corpus"
version = "0.0.0"
edition = "2021"
[dependencies]
libz-sys = { version = "=1.1.22", default-features = false }
lua-src = "=547.0.0"
[workspace]
END
  cargo vendor --quiet fetching >/dev/null
  mv fetching vendor
fi

# build NAME FLAGS... -- SOURCES...: the sources as one module, stopped before the pass.
build() {
  local name=$1 flags=() units=() source
  [[ ! -f ../$name.mir ]] || return 0
  shift
  while [[ $1 != -- ]]; do flags+=("$1"); shift; done
  shift
  for source; do
    units+=("unit${#units[@]}.ll")
    clang-22 --target=hexagon-unknown-linux-musl -mcpu=hexagonv67 -O2 -fno-pic -nostdlibinc -w -S \
      -emit-llvm -ffile-compilation-dir=. "${flags[@]}" -o "${units[-1]}" "$source"
  done
  llvm-link-22 -S -o "$name.ll" "${units[@]}"
  llc-22 -mcpu=hexagonv67 -hexagon-small-data-threshold=0 -stop-before=hexagon-gen-mux "$name.ll" -o new.mir
  mv new.mir "../$name.mir"
}

libc=(-isystem /usr/arm-linux-gnueabihf/include -D__ARM_PCS_VFP)
csmith_include=${CSMITH_INCLUDE:-$(dirname "$(command -v csmith)")/../include/csmith}
zlib=vendor/libz-sys/src/zlib
lua=vendor/lua-src/lua-5.4.7
# Seeds whose programs are not trivial and end in well under a second.
seeds=({1..4} {6..12} 15 16 19 {23..32} {35..40})
lua_sources=("$lua"/l*.c)
if [[ $# -eq 2 ]]; then
  seeds=(2 6 7)
  lua_sources=("$lua"/l{code,strlib}.c)
fi

build features -mhvx -mhvx-length=128b -- "$ours/features.cpp"
build features-g -mhvx -mhvx-length=128b -g -- "$ours/features.cpp"
build zlib -DZ_SOLO -I"$zlib" -- "$ours/zlib_main.c" \
  "$zlib"/{adler32,crc32,deflate,inffast,inflate,inftrees,trees,zutil}.c
for source in "${lua_sources[@]}"; do
  build "lua-$(basename "$source" .c)" "${libc[@]}" -- "$source"
done
for seed in "${seeds[@]}"; do
  [[ -f $seed.c ]] || csmith --seed "$seed" --output "$seed.c"
  build "csmith-$seed" "${libc[@]}" -I"$csmith_include" -- "$seed.c"
done
# With debug information, llc can read back only files in which no two variables share a stack slot.
[[ $# -eq 2 ]] || build debug-ltable "${libc[@]}" -g -- "$lua/ltable.c"
