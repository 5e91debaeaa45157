#!/usr/bin/env bash
# Installs conda-forge's PoCL 7 into OUTDIR/pocl, unless it is there.
# Usage: pocl.sh OUTDIR
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
[[ -d $1/pocl/etc/OpenCL/vendors ]] ||
  micromamba create --yes --quiet --prefix "$1/pocl" --channel conda-forge 'pocl-cpu=7.*'
