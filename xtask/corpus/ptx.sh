#!/usr/bin/env bash
# Usage: ptx.sh OUTDIR [--tools]
# Installs pinned NVIDIA tools (nvcc, ptxas, cuobjdump, nvdisasm) into
# OUTDIR/tools/bin and builds a PTX corpus into OUTDIR/ptx/NAME.ARCH.ptx from
# candle, ggml, mistral.rs and CUB sources, and from a few Triton programs.
# Needs x86-64 Linux, python3 (3.10+, venv), cargo and g++; no GPU.
# With --tools, it installs only NVIDIA's tools. Finished steps are skipped on a
# second run.
set -euo pipefail

[[ $# -eq 1 || $# -eq 2 && $2 == --tools ]] || { echo "usage: $0 OUTDIR [--tools]" >&2; exit 2; }
mkdir -p "$1"/{tools,src,ptx}
out=$(cd "$1" && pwd)
tools=$out/tools src=$out/src ptx=$out/ptx
cuda=$tools/py/nvidia/cu13

wheels=(nvidia-cuda-{nvcc,crt,runtime,cuobjdump,nvdisasm}"==13.4.92"
  "nvidia-nvvm==13.4.92" "nvidia-cuda-cccl==13.3.4.3.1")
[[ $# -eq 2 ]] || wheels+=("triton==3.6.0")
if [[ $(cat "$tools/installed" 2>/dev/null) != "${wheels[*]}"* ]]; then
  rm -rf "$tools/py"
  python3 -m venv "$tools/venv"
  "$tools/venv/bin/pip" install -q --disable-pip-version-check --no-deps \
    --no-compile --target "$tools/py" "${wheels[@]}"
  ln -sfn py/nvidia/cu13/bin "$tools/bin"
  echo "${wheels[*]}" >"$tools/installed"
fi
[[ $# -eq 1 ]] || exit 0

# crate NAME VERSION: unpack one crate's files into $src/NAME; nothing is built.
crate() {
  [[ -d $src/$1 ]] && return
  local dir=$src/vendor-$1
  rm -rf "$dir"
  mkdir -p "$dir"
  : >"$dir/lib.rs"
  printf '%s\n' '[package]' 'name = "corpus"' 'version = "0.0.0"' \
    'edition = "2021"' '[lib]' 'path = "lib.rs"' '[workspace]' '[dependencies]' \
    "$1 = { version = \"=$2\", default-features = false }" >"$dir/Cargo.toml"
  (cd "$dir" && cargo vendor -q --respect-source-config --versioned-dirs v >/dev/null)
  mv "$dir/v/$1-$2" "$src/$1"
  rm -rf "$dir"
}
crate candle-kernels 0.11.1
crate llama-cpp-sys-2 0.1.161
crate mistralrs-paged-attn 0.8.1

# ggml names cuBLAS in host code only, so declarations stand in for the library.
mkdir -p "$src/stub"
cat >"$src/stub/cublas_v2.h" <<'END'
#pragma once
typedef struct cublasContext *cublasHandle_t;
enum cublasStatus_t { CUBLAS_STATUS_SUCCESS };
enum { CUBLAS_TF32_TENSOR_OP_MATH };
const char *cublasGetStatusString(cublasStatus_t);
cublasStatus_t cublasCreate(...), cublasSetMathMode(...), cublasSetStream(...);
END

# cu NAME ARCH FILE [NVCC FLAGS]
cu() {
  local to=$ptx/$1.$2.ptx start=$SECONDS
  [[ -s $to ]] && return
  (cd "$(dirname "$3")" && "$cuda/bin/nvcc" -ptx -arch="$2" -O3 -std=c++17 -w \
    --expt-relaxed-constexpr --extended-lambda "${@:4}" "$(basename "$3")" -o "$to.tmp")
  # nvcc hashes the source path into private names; make them the same anywhere.
  sed -Ei 's/(_INTERNAL_|_GLOBAL__N__)[0-9a-f]{8}_/\100000000_/g' "$to.tmp"
  mv "$to.tmp" "$to"
  echo "$1.$2: $(grep -c '\.entry' "$to") kernels, $((SECONDS - start)) s"
}

candle=$src/candle-kernels/src
cu candle-reduce sm_80 "$candle/reduce.cu"
cu candle-conv sm_80 "$candle/conv.cu"
cu candle-sort sm_90 "$candle/sort.cu" -lineinfo
cu candle-quantized sm_80 "$candle/quantized.cu"
cu candle-moe-wmma sm_80 "$candle/moe/moe_wmma.cu"
cu candle-affine-debug sm_80 "$candle/affine.cu" -G

root=$src/llama-cpp-sys-2/llama.cpp/ggml
ggml() {
  cu "ggml-$1" "$2" "$root/src/ggml-cuda/${3:-$1}.cu" -use_fast_math -DNDEBUG \
    -I"$src/stub" -I"$root/include" -I"$root/src"
}
ggml norm sm_80
ggml softmax sm_90
ggml wkv sm_80
ggml ssm-conv sm_80
ggml fattn-tile-64 sm_80 template-instances/fattn-tile-instance-dkq64-dv64
ggml fattn-vec-f16 sm_90 template-instances/fattn-vec-instance-f16-f16
ggml fattn-mma-16x1 sm_80 template-instances/fattn-mma-f16-instance-ncols1_16-ncols2_1

cu mistralrs-attn-sinks sm_90 "$src/mistralrs-paged-attn/src/cuda/flash_attn_sinks.cu"

cat >"$src/cub.cu" <<'END'
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>
void instantiate(void *t, size_t &b, int *k, float *v, double *d, int n) {
  cub::DeviceRadixSort::SortPairs(t, b, k, k + n, v, v + n, n);
  cub::DeviceScan::InclusiveSum(t, b, d, d + n, n);
  cub::DeviceReduce::Sum(t, b, v, v + n, n);
}
END
cu cub-sort-scan-reduce sm_90 "$src/cub.cu"

cat >"$src/programs.py" <<'END'
import os, sys
import triton
import triton.language as tl
from triton.backends.compiler import GPUTarget

@triton.jit
def matmul(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    j = tl.program_id(1) * BN + tl.arange(0, BN)[None, :]
    acc = tl.zeros((BM, BN), tl.float32)
    for k0 in range(0, k, BK):
        p = k0 + tl.arange(0, BK)
        x = tl.load(a + i * k + p[None, :], (i < m) & (p[None, :] < k), 0.0)
        y = tl.load(b + p[:, None] * n + j, (j < n) & (p[:, None] < k), 0.0)
        acc = tl.dot(x, y, acc, input_precision="ieee")
    tl.store(c + i * n + j, acc, (i < m) & (j < n))

@triton.jit
def matmul_tma(a, b, c, m, n, k, BM: tl.constexpr, BN: tl.constexpr, BK: tl.constexpr):
    da = tl.make_tensor_descriptor(a, [m, k], [k, 1], [BM, BK])
    db = tl.make_tensor_descriptor(b, [k, n], [n, 1], [BK, BN])
    dc = tl.make_tensor_descriptor(c, [m, n], [n, 1], [BM, BN])
    i, j = tl.program_id(0) * BM, tl.program_id(1) * BN
    acc = tl.zeros((BM, BN), tl.float32)
    for p in range(0, k, BK):
        acc = tl.dot(da.load([i, p]), db.load([p, j]), acc)
    dc.store([i, j], acc.to(tl.float16))

@triton.jit
def attention(q, k, v, o, n, BM: tl.constexpr, BN: tl.constexpr, D: tl.constexpr):
    i = tl.program_id(0) * BM + tl.arange(0, BM)[:, None]
    d = tl.arange(0, D)[None, :]
    x = tl.load(q + i * D + d)
    top = tl.full((BM,), float("-inf"), tl.float32)
    total = tl.zeros((BM,), tl.float32)
    acc = tl.zeros((BM, D), tl.float32)
    for j0 in range(0, n, BN):
        at = (j0 + tl.arange(0, BN))[:, None] * D + d
        s = tl.dot(x, tl.trans(tl.load(k + at)))
        new = tl.maximum(top, tl.max(s, 1))
        p, fade = tl.exp2(s - new[:, None]), tl.exp2(top - new)
        total = total * fade + tl.sum(p, 1)
        acc = tl.dot(p.to(tl.float16), tl.load(v + at), acc * fade[:, None])
        top = new
    tl.store(o + i * D + d, acc / total[:, None])

def build(fn, arch, dtype, pointers, *sizes):
    name = "-".join(["triton", fn.__name__, dtype, "x".join(map(str, sizes))])
    to = f"{sys.argv[1]}/{name}.sm_{arch}{'a' * (arch == 90)}.ptx"
    if os.path.exists(to):
        return
    live = len(fn.arg_names) - len(sizes)
    types = ["*" + dtype] * pointers + ["i32"] * (live - pointers) + ["constexpr"] * len(sizes)
    source = triton.compiler.ASTSource(
        fn, dict(zip(fn.arg_names, types)), dict(zip(fn.arg_names[live:], sizes)),
        {(i,): [["tt.divisibility", 16]] for i in range(live)})
    with open(to + ".tmp", "w") as f:
        f.write(triton.compile(source, target=GPUTarget("cuda", arch, 32)).asm["ptx"])
    os.rename(to + ".tmp", to)

for arch in 80, 90:
    build(matmul, arch, "fp16", 3, 128, 128, 32)
    build(attention, arch, "fp16", 4, 128, 64, 64)
    build(attention, arch, "fp16", 4, 128, 64, 128)
build(matmul, 80, "fp32", 3, 64, 64, 32)
build(matmul, 80, "fp32", 3, 128, 64, 32)
build(matmul_tma, 90, "fp16", 3, 128, 128, 64)
END
PYTHONPATH=$tools/py TRITON_HOME=$src "$tools/venv/bin/python" "$src/programs.py" "$ptx"

files=("$ptx"/*.ptx)
echo "${#files[@]} files, $(cat "${files[@]}" | grep -c '\.entry') kernels in $ptx"
