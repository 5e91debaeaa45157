#!/usr/bin/env bash
# Puts the sources of ir.sh's programs into OUTDIR/sources, one folder each: lua, stl and zlib.
# Usage: sources.sh OUTDIR      (does nothing when OUTDIR/sources is up to date)
# Needs: Rust.
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
ir=$(cd "$(dirname "$0")" && pwd)/ir.sh
stamp=$(cat "$0" "$ir" | sha256sum)
mkdir -p "$1"
out=$(cd "$1" && pwd)
[[ -f $out/sources/.stamp && $(<"$out/sources/.stamp") == "$stamp" ]] && exit 0
work=$(mktemp -d "$out/sources-build.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p sources/{lua,stl,zlib} src

# copy_written FILE TO: copies the text that ir.sh writes into FILE.
copy_written() { sed -n "/^cat >$1 <<'END'\$/,/^END\$/p" "$ir" | sed '1d;$d' >"$2"; }

touch src/lib.rs
copy_written Cargo.toml Cargo.toml
cargo vendor --quiet vendor >/dev/null

copy_written lua_main.c sources/lua/main.c
cp vendor/lua-src/lua-5.4.7/*.h sources/lua
cp vendor/lua-src/lua-5.4.7/l{api,auxlib,baselib,code,corolib,ctype,debug,do,dump,func,gc,lex,mathlib}.c \
  vendor/lua-src/lua-5.4.7/l{mem,object,opcodes,parser,state,string,strlib,table,tablib,tm,undump,vm,zio}.c sources/lua
copy_written stl.cpp sources/stl/main.cpp
copy_written zlib_main.c sources/zlib/main.c
cp vendor/libz-sys/src/zlib/*.h sources/zlib
cp vendor/libz-sys/src/zlib/{adler32,compress,crc32,deflate,inffast,inflate,inftrees,trees,uncompr,zutil}.c sources/zlib

echo "$stamp" >sources/.stamp
rm -rf "$out/sources"
mv sources "$out/sources"
