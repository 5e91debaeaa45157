"""Usage: hooked_triton.py PASSWRIGHT FOLDER

Compiles one kernel before and after the hook is installed, with one cache, into FOLDER/plain.cubin
and FOLDER/tuned.cubin.
"""

import importlib
import sys
from pathlib import Path

KERNEL = """
import triton
import triton.language as tl

@triton.jit
def matmul(a, b, c, k):
    i, j, p = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :], tl.arange(0, 32)
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, k, 32):
        x, y = tl.load(a + i * k + start + p[None, :]), tl.load(b + (start + p[:, None]) * 64 + j)
        total = tl.dot(x, y, total, input_precision="ieee")
    tl.store(c + i * 64 + j, total)
"""


def main(program: str, folder: Path) -> None:
    # Triton reads a kernel's source from its file.
    (folder / "kernel.py").write_text(KERNEL)
    sys.path.append(str(folder))
    triton, kernel = importlib.import_module("triton"), importlib.import_module("kernel").matmul
    target = triton.backends.compiler.GPUTarget("cuda", 80, 32)
    source = triton.compiler.ASTSource(kernel, dict.fromkeys("abc", "*fp32") | {"k": "i32"})
    (folder / "plain.cubin").write_bytes(triton.compile(source, target=target).asm["cubin"])
    importlib.import_module("passwright_triton").install("--max-regs", "64", program=program)
    (folder / "tuned.cubin").write_bytes(triton.compile(source, target=target).asm["cubin"])


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
