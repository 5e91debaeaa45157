/* Launches one of the five kernels of this folder, and prints the CPU seconds of each launch.
 *
 *   clang -O2 host.c -o host -lOpenCL -ldl
 *   host NAME N LAUNCHES FILE FOLDER
 *
 * FILE is OpenCL source for the first platform, or a shared library (.so) with k_workgroups.
 * The first line of output names what ran it. FOLDER gets the three buffers as they are at the
 * end, in a.bin, b.bin and c.bin.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct passwright_range {
  uint64_t work_dim, groups[3], local_size[3], offset[3];
  void *shared;
};
typedef int workgroups_fn(void *const *, const struct passwright_range *, uint64_t, uint64_t);

static int n, launches;
static size_t dims, global[2], local[2], floats[3];
static float *buffers[3];

static void require(int ok, const char *what) {
  if (!ok) {
    fprintf(stderr, "host: %s failed\n", what);
    exit(1);
  }
}

static double cpu_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return now.tv_sec + now.tv_nsec * 1e-9;
}

static void prepare(const char *name) {
  size_t size = n;
  int matmul = !strcmp(name, "matmul"), stencil = !strcmp(name, "stencil");
  dims = matmul || stencil ? 2 : 1;
  global[0] = size, global[1] = dims == 2 ? size : 1;
  local[0] = dims == 2 ? 16 : 256, local[1] = dims == 2 ? 16 : 1;
  floats[0] = stencil ? (size + 2) * (size + 2) : size * global[1];
  floats[1] = matmul ? size * size : 1;
  floats[2] = !strcmp(name, "reduce") ? size / 256 : size * global[1];
  uint64_t state = 1;
  for (int b = 0; b < 3; b++) {
    buffers[b] = aligned_alloc(4096, (floats[b] * sizeof(float) + 4095) / 4096 * 4096);
    require(buffers[b] != NULL, "allocating");
    for (size_t i = 0; i < floats[b]; i++) {
      state = state * 6364136223846793005u + 1442695040888963407u;
      buffers[b][i] = b == 2 ? 0 : matmul ? (float)(state >> 58) : (state >> 40) * 0x1p-24f;
    }
  }
}

static void run_library(const char *path) {
  void *library = dlopen(path, RTLD_NOW);
  require(library != NULL, "dlopen");
  workgroups_fn *run = (workgroups_fn *)dlsym(library, "k_workgroups");
  require(run != NULL, "dlsym");
  void *args[] = {&buffers[0], &buffers[1], &buffers[2], &n};
  struct passwright_range range = {
      dims, {global[0] / local[0], global[1] / local[1], 1}, {local[0], local[1], 1}, {0}, NULL};
  puts("passwright");
  for (int launch = 0; launch < launches; launch++) {
    double start = cpu_seconds();
    require(run(args, &range, 0, range.groups[0] * range.groups[1]) == 0, "k_workgroups");
    printf("%.9f\n", cpu_seconds() - start);
  }
}

static void run_opencl(const char *path) {
  static char source[1 << 16], version[256];
  FILE *file = fopen(path, "r");
  require(file && fread(source, 1, sizeof source - 1, file), "reading the kernel");
  cl_platform_id platform;
  cl_device_id device;
  require(!clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
  require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
  clGetPlatformInfo(platform, CL_PLATFORM_VERSION, sizeof version, version, NULL);
  puts(version);

  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  const char *text = source;
  cl_program program = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
  require(!clBuildProgram(program, 1, &device, "", NULL, NULL), "clBuildProgram");
  cl_kernel kernel = clCreateKernel(program, "k", NULL);
  cl_mem memory[3];
  for (int b = 0; b < 3; b++) {
    size_t bytes = floats[b] * sizeof(float);
    memory[b] = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, bytes, buffers[b], NULL);
    require(!clSetKernelArg(kernel, b, sizeof(cl_mem), &memory[b]), "clSetKernelArg");
  }
  require(!clSetKernelArg(kernel, 3, sizeof n, &n), "clSetKernelArg");
  for (int launch = 0; launch < launches; launch++) {
    double start = cpu_seconds();
    require(!clEnqueueNDRangeKernel(queue, kernel, dims, NULL, global, local, 0, NULL, NULL),
            "clEnqueueNDRangeKernel");
    require(!clFinish(queue), "clFinish");
    printf("%.9f\n", cpu_seconds() - start);
  }
  size_t bytes = floats[2] * sizeof(float);
  require(!clEnqueueReadBuffer(queue, memory[2], CL_TRUE, 0, bytes, buffers[2], 0, NULL, NULL),
          "clEnqueueReadBuffer");
}

int main(int argc, char **argv) {
  require(argc == 6, "reading NAME N LAUNCHES FILE FOLDER");
  n = atoi(argv[2]), launches = atoi(argv[3]);
  prepare(argv[1]);
  const char *extension = strrchr(argv[4], '.');
  (extension && !strcmp(extension, ".so") ? run_library : run_opencl)(argv[4]);
  for (int b = 0; b < 3; b++) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%c.bin", argv[5], 'a' + b);
    FILE *file = fopen(path, "wb");
    require(file && fwrite(buffers[b], sizeof(float), floats[b], file) == floats[b], path);
    require(!fclose(file), path);
  }
}
