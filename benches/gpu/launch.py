"""Usage: launch.py [KERNEL GRID BLOCK SHARED ARGUMENTS CUBIN...]

Without arguments, prints the architecture and the name of the first GPU, or exits with status 3.

Otherwise launches KERNEL of each CUBIN on the same input, and prints for each a hash of all buffers
after one launch, and the median time in milliseconds. GRID and BLOCK are X,Y,Z. ARGUMENTS is a list
such as `buffer,buffer,4096,null`, where a number is a 32-bit integer.
"""

import ctypes
import hashlib
import random
import statistics
import sys
from ctypes import byref, c_float, c_int, c_size_t, c_uint, c_uint64, c_void_p
from pathlib import Path

NO_GPU = 3
BUFFER_BYTES = 32 << 20
ROUNDS, LAUNCHES = 21, 10
# From CUdevice_attribute and CUfunction_attribute.
COMPUTE_CAPABILITY = (75, 76)
MAX_DYNAMIC_SHARED_SIZE_BYTES = 8


class Driver:
    """The primary context of the first GPU. `_v2` is what cuda.h's macros add to a name."""

    def __init__(self) -> None:
        self.library = ctypes.CDLL("libcuda.so.1")
        self.device, context = c_int(), c_void_p()
        self.call("cuInit", c_uint(0))
        self.call("cuDeviceGet", byref(self.device), c_int(0))
        self.call("cuDevicePrimaryCtxRetain", byref(context), self.device)
        self.call("cuCtxSetCurrent", context)

    def call(self, name: str, *arguments: object) -> None:
        status = getattr(self.library, name)(*arguments)
        if status != 0:
            text = ctypes.c_char_p()
            self.library.cuGetErrorName(c_int(status), byref(text))
            raise OSError(f"{name} failed with {(text.value or b'status').decode()} ({status})")

    def describe(self) -> str:
        numbers, name = (c_int(), c_int()), ctypes.create_string_buffer(256)
        for number, attribute in zip(numbers, COMPUTE_CAPABILITY, strict=True):
            self.call("cuDeviceGetAttribute", byref(number), c_int(attribute), self.device)
        self.call("cuDeviceGetName", name, c_int(len(name)), self.device)
        return f"sm_{numbers[0].value}{numbers[1].value} {name.value.decode()}"


class Launch:
    def __init__(self, driver: Driver, grid: str, block: str, shared: str, arguments: str) -> None:
        self.driver, self.shared = driver, int(shared)
        self.sizes = [c_uint(int(size)) for size in f"{grid},{block},{shared}".split(",")]
        self.buffers: list[c_uint64] = []
        self.values = [self.argument(word) for word in arguments.split(",")]
        self.pointers = (c_void_p * len(self.values))(*map(ctypes.addressof, self.values))
        # With such high bytes, any 16 or 32 bits are a small finite float.
        self.input = bytearray(random.Random(0).randbytes(BUFFER_BYTES))
        self.input[1::2] = self.input[1::2].translate(bytes(0x2C + n % 16 for n in range(256)))

    def argument(self, word: str) -> c_int | c_uint64:
        if word.isdigit():
            return c_int(int(word))
        address = c_uint64(0)
        if word == "buffer":
            self.driver.call("cuMemAlloc_v2", byref(address), c_size_t(BUFFER_BYTES))
            self.buffers.append(address)
        return address

    def load(self, cubin: str, kernel: str) -> c_void_p:
        module, function = c_void_p(), c_void_p()
        self.driver.call("cuModuleLoadData", byref(module), Path(cubin).read_bytes())
        self.driver.call("cuModuleGetFunction", byref(function), module, kernel.encode())
        attribute = c_int(MAX_DYNAMIC_SHARED_SIZE_BYTES)
        self.driver.call("cuFuncSetAttribute", function, attribute, c_int(self.shared))
        return function

    def start(self, function: c_void_p) -> None:
        self.driver.call("cuLaunchKernel", function, *self.sizes, None, self.pointers, None)

    def outputs(self, function: c_void_p) -> str:
        size, digest, source = c_size_t(BUFFER_BYTES), hashlib.sha256(), bytes(self.input)
        for buffer in self.buffers:
            self.driver.call("cuMemcpyHtoD_v2", buffer, source, size)
        self.start(function)
        self.driver.call("cuCtxSynchronize")
        result, is_written = ctypes.create_string_buffer(BUFFER_BYTES), False
        for buffer in self.buffers:
            self.driver.call("cuMemcpyDtoH_v2", result, buffer, size)
            digest.update(result.raw)
            is_written |= result.raw != source
        if not is_written:
            raise ValueError("the kernel wrote nothing, so there is nothing to compare")
        return digest.hexdigest()

    def milliseconds(self, function: c_void_p) -> float:
        first, last, elapsed = c_void_p(), c_void_p(), c_float()
        for event in first, last:
            self.driver.call("cuEventCreate", byref(event), c_uint(0))
        self.driver.call("cuEventRecord", first, None)
        for _ in range(LAUNCHES):
            self.start(function)
        self.driver.call("cuEventRecord", last, None)
        self.driver.call("cuEventSynchronize", last)
        self.driver.call("cuEventElapsedTime", byref(elapsed), first, last)
        for event in first, last:
            self.driver.call("cuEventDestroy_v2", event)
        return elapsed.value / LAUNCHES


def main(arguments: list[str]) -> int:
    try:
        driver = Driver()
    except OSError as why:
        print(why)
        return NO_GPU
    if not arguments:
        print(driver.describe())
        return 0
    launch = Launch(driver, *arguments[1:5])
    functions = [launch.load(cubin, arguments[0]) for cubin in arguments[5:]]
    hashes = [launch.outputs(function) for function in functions]
    # The versions take turns, so that a change of clock speed reaches them all.
    rounds = [[launch.milliseconds(function) for function in functions] for _ in range(ROUNDS)]
    for digest, times in zip(hashes, zip(*rounds, strict=True), strict=True):
        print(digest, statistics.median(times))
    return 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
