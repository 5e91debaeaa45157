#!/usr/bin/env bash
# Usage: opencl.sh OUTDIR
# Makes OUTDIR/opencl, a Python environment with PyOpenCL, unless it is there.
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
packages=(numpy==2.4.6 pyopencl==2026.1.5 mako==1.4.3)
[[ -f $1/opencl/.stamp && $(<"$1/opencl/.stamp") == "${packages[*]}" ]] && exit
python3 -m venv --clear "$1/opencl"
"$1/opencl/bin/pip" install --quiet --disable-pip-version-check --no-compile "${packages[@]}"
echo "${packages[*]}" >"$1/opencl/.stamp"
