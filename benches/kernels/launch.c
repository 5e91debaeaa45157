/* Launches one kernel, from a shared library of work-group functions or on an OpenCL platform.
 *
 *   launch PROGRAM KERNEL DIMS GROUPS... LOCAL... OFFSET... SHARED ARG...
 *
 * PROGRAM ends in .so or is OpenCL source. GROUPS, LOCAL and OFFSET are three numbers each. An ARG
 * is vFILE for a value, bFILE for a buffer that is written back, or lBYTES for local memory.
 */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <dlfcn.h>
#include <passwright.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_ARG = 14, MOST_ARGS = 128 };

static struct argument {
  char kind, *path;
  void *bytes;
  size_t size;
} args[MOST_ARGS];
static int count;
static struct passwright_range range;

static void require(int ok, const char *what) {
  if (!ok) {
    fprintf(stderr, "launch: %s failed\n", what);
    exit(1);
  }
}

static void *allocate(size_t size) {
  size_t room = (size / 4096 + 1) * 4096;
  void *bytes = aligned_alloc(4096, room);
  require(bytes != NULL, "allocating");
  return memset(bytes, 0, room);
}

static void *slurp(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  require(file && !fseek(file, 0, SEEK_END), path);
  *size = ftell(file);
  rewind(file);
  void *bytes = allocate(*size);
  require(fread(bytes, 1, *size, file) == *size && !fclose(file), path);
  return bytes;
}

static void natively(const char *path, const char *kernel) {
  char name[1024];
  snprintf(name, sizeof name, "%s_workgroups", kernel);
  void *library = dlopen(path, RTLD_NOW), *values[MOST_ARGS];
  passwright_workgroups *run = library ? (passwright_workgroups *)dlsym(library, name) : NULL;
  require(run != NULL, run ? "" : dlerror());
  for (int i = 0; i < count; i++)
    values[i] = args[i].kind == 'v' ? args[i].bytes : &args[i].bytes;
  require(!run(values, &range, 0, range.groups[0] * range.groups[1] * range.groups[2]), name);
}

static void on_platform(const char *path, const char *name) {
  static char log[1 << 16];
  size_t length, global[3], local[3], offset[3];
  const char *source = slurp(path, &length);
  cl_platform_id platform;
  cl_device_id device;
  require(!clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
  require(!clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
  cl_program program = clCreateProgramWithSource(context, 1, &source, &length, NULL);
  int failed = clBuildProgram(program, 1, &device, "-w -DPEER", NULL, NULL);
  clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
  require(!failed, log);

  cl_kernel kernel = clCreateKernel(program, name, NULL);
  cl_mem buffers[MOST_ARGS];
  for (int i = 0; i < count; i++) {
    struct argument arg = args[i];
    if (arg.kind == 'b') {
      buffers[i] = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, arg.size, arg.bytes, NULL);
      arg.size = sizeof(cl_mem), arg.bytes = &buffers[i];
    }
    require(!clSetKernelArg(kernel, i, arg.size, arg.kind == 'l' ? NULL : arg.bytes), "clSetKernelArg");
  }
  for (int d = 0; d < 3; d++)
    local[d] = range.local_size[d], global[d] = local[d] * range.groups[d], offset[d] = range.offset[d];
  require(!clEnqueueNDRangeKernel(queue, kernel, range.work_dim, offset, global, local, 0, NULL, NULL),
          "clEnqueueNDRangeKernel");
  for (int i = 0; i < count; i++)
    if (args[i].kind == 'b')
      require(!clEnqueueReadBuffer(queue, buffers[i], CL_TRUE, 0, args[i].size, args[i].bytes, 0, NULL, NULL),
              "clEnqueueReadBuffer");
  require(!clFinish(queue), "clFinish");
}

int main(int argc, char **argv) {
  count = argc - FIRST_ARG;
  require(count >= 0 && count <= MOST_ARGS, "reading the command line");
  range.work_dim = atoll(argv[3]);
  for (int d = 0; d < 3; d++) {
    range.groups[d] = atoll(argv[4 + d]);
    range.local_size[d] = atoll(argv[7 + d]);
    range.offset[d] = atoll(argv[10 + d]);
  }
  range.shared = allocate(atoll(argv[13]));
  for (int i = 0; i < count; i++) {
    struct argument *arg = &args[i];
    arg->kind = argv[FIRST_ARG + i][0], arg->path = argv[FIRST_ARG + i] + 1;
    arg->bytes = arg->kind == 'l' ? allocate(arg->size = atoll(arg->path)) : slurp(arg->path, &arg->size);
  }

  const char *extension = strrchr(argv[1], '.');
  (extension && !strcmp(extension, ".so") ? natively : on_platform)(argv[1], argv[2]);

  for (int i = 0; i < count; i++)
    if (args[i].kind == 'b') {
      FILE *file = fopen(args[i].path, "wb");
      require(file && fwrite(args[i].bytes, 1, args[i].size, file) == args[i].size && !fclose(file), args[i].path);
    }
}
