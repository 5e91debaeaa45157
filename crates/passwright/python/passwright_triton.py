"""Runs `passwright tune` on the PTX of each kernel that Triton 3.6 compiles.

    import passwright_triton
    passwright_triton.install("--max-regs", "128")

Call it before the first launch: a kernel that the process has compiled stays as it is.
"""

import hashlib
import importlib
import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

Stage = Callable[[Any, dict[str, Any]], Any]


def install(*options: str, program: str = "passwright", verbose: bool = False) -> None:
    """Gives `options` to `passwright tune`. With `verbose`, its table goes to standard error.

    A later call replaces the options.
    """
    path = shutil.which(program)
    if path is None:
        raise FileNotFoundError(f"can't find {program}; name it with `program=`")
    compiler = importlib.import_module("triton.backends.nvidia.compiler")
    backend = compiler.CUDABackend
    if not hasattr(backend, "untuned"):
        backend.untuned = (backend.hash, backend.add_stages)
    plain_hash, plain_stages = backend.untuned
    key = hashlib.sha256(Path(path).read_bytes() + repr(options).encode()).hexdigest()

    def cache_key(self: Any) -> str:
        # A warm cache skips every stage, so tuned kernels need entries of their own.
        return f"{plain_hash(self)}-passwright-{key}"

    def add_stages(self: Any, stages: dict[str, Stage], settings: Any, *rest: Any) -> None:
        plain_stages(self, stages, settings, *rest)
        make_ptx = stages["ptx"]
        flags = ["-lineinfo", *(settings.ptx_options or "").split()]
        flags += [] if settings.enable_fp_fusion else ["--fmad=false"]
        command = [path, "tune", "-", *options, *(f"--ptxas-option={flag}" for flag in flags)]
        if not any(option.partition("=")[0] == "--ptxas" for option in options):
            command += ["--ptxas", compiler.get_ptxas(self.target.arch).path]

        def make_tuned_ptx(source: Any, metadata: dict[str, Any]) -> str:
            ptx = make_ptx(source, metadata)
            ran = subprocess.run(command, input=ptx, capture_output=True, text=True, check=False)
            if ran.returncode != 0:
                raise RuntimeError(f"`passwright tune` failed:\n{ran.stderr}")
            said = ran.stderr.splitlines(keepends=True)
            sys.stderr.writelines(line for line in said if verbose or "warning:" in line)
            return ran.stdout

        stages["ptx"] = make_tuned_ptx

    backend.hash, backend.add_stages = cache_key, add_stages
