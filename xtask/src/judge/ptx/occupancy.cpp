// Reads lines of `CAPABILITY THREADS REGISTERS SHARED-BYTES BARRIERS`, and prints for each the
// resident warps and the most warps of a multiprocessor, as the CUDA toolkit's headers have them.
#include <cstdio>
#include <cuda/devices>
#include <cuda_occupancy.h>

// The largest split of the cache that the header knows.
static size_t most_shared(const cudaOccDeviceProp &device) {
  size_t most = 0;
  for (size_t next = 1; cudaOccAlignUpShmemSizeVoltaPlus(&next, &device) == CUDA_OCC_SUCCESS; next++)
    most = next;
  return most;
}

int main() {
  int capability, threads;
  cudaOccFuncAttributes kernel;
  kernel.maxThreadsPerBlock = 1024;
  while (scanf("%d %d %d %zu %d", &capability, &threads, &kernel.numRegs, &kernel.sharedSizeBytes,
               &kernel.numBlockBarriers) == 5) {
    const auto traits = cuda::arch_traits_for(cuda::compute_capability{capability});
    cudaOccDeviceProp device;
    device.computeMajor = capability / 10;
    device.computeMinor = capability % 10;
    device.maxThreadsPerBlock = traits.max_threads_per_block;
    device.maxThreadsPerMultiprocessor = traits.max_threads_per_multiprocessor;
    device.regsPerBlock = traits.max_registers_per_block;
    device.regsPerMultiprocessor = traits.max_registers_per_multiprocessor;
    device.warpSize = traits.warp_size;
    device.sharedMemPerBlock = traits.max_shared_memory_per_block;
    device.reservedSharedMemPerBlock = traits.reserved_shared_memory_per_block;
    device.sharedMemPerMultiprocessor = most_shared(device);
    device.numSms = 1;
    cudaOccDeviceState state;
    cudaOccResult result;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, threads, 0))
      return 1;
    printf("%d %d\n", result.activeBlocksPerMultiprocessor * ((threads + 31) / 32),
           device.maxThreadsPerMultiprocessor / 32);
  }
}
