#!/usr/bin/env bash
# Installs conda-forge's build of Intel's OpenCL runtime for CPUs into OUTDIR/intel, unless it is there.
# Usage: intel.sh OUTDIR
set -euo pipefail

[[ $# -eq 1 ]] || { echo "usage: ${0##*/} OUTDIR" >&2; exit 2; }
[[ -d $1/intel/etc/OpenCL/vendors ]] ||
  micromamba create --yes --quiet --prefix "$1/intel" --channel conda-forge intel-opencl-rt
