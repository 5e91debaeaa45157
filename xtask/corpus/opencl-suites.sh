#!/usr/bin/env bash
# Usage: opencl-suites.sh OUTDIR
# Adds Reikna, OpenCV, SciPy and pytest to the environment of opencl.sh, and unpacks the tests of piglit,
# PyOpenCL and CLBlast into OUTDIR/opencl-suites. They keep their own licences: do not commit them.
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
bash "$(dirname "$0")/opencl.sh" "$1"
out=$(cd "$1" && pwd)
stamp=$(cat "${BASH_SOURCE[0]}" "$out/opencl/.stamp" | sha256sum)
[[ -d $out/opencl-suites && -f $out/opencl/.suites && $(<"$out/opencl/.suites") == "$stamp" ]] && exit

pip() { "$out/opencl/bin/pip" --quiet --disable-pip-version-check "$@"; }
pip install --no-compile reikna==0.9.0 opencv-python-headless==5.1.0.95 pytest==9.2.0 scipy==1.16.2

work=$(mktemp -d "$out/.opencl-suites.XXXXXX")
trap 'rm -rf "$work"' EXIT
cd "$work"
mkdir -p suites/{piglit,pyopencl,clblast/bin,clblast/lib}

version=$("$out/opencl/bin/python" -c 'import pyopencl; print(pyopencl.VERSION_TEXT)')
pip download --no-deps --no-binary pyopencl "pyopencl==$version"
tar -xzf pyopencl-*.tar.gz -C suites/pyopencl --strip-components=2 --wildcards "pyopencl-$version/test/*"

download() { apt-get -qq -o APT::Sandbox::User="$(id -un)" download piglit clblast-tests libblas3; }
download || { apt-get -qq update && download; }
dpkg --fsys-tarfile piglit_*.deb | tar -x -C suites/piglit --strip-components=5 \
  --wildcards '*/piglit/*tests/cl/*' '*/piglit/bin/cl-*' '*/piglit/lib/libpiglitutil*'
dpkg -x clblast-tests_*.deb debs
dpkg -x libblas3_*.deb debs
find debs -type f -name 'clblast_test_*' -exec mv -t suites/clblast/bin {} +
find debs -name 'libblas.so.3*' -exec mv -t suites/clblast/lib {} +

rm -rf "$out/opencl-suites"
mv suites "$out/opencl-suites"
echo "$stamp" >"$out/opencl/.suites"
