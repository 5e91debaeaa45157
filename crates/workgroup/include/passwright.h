/* How a host calls the functions that passwright's `workgroup` pass makes. */
#ifndef PASSWRIGHT_H
#define PASSWRIGHT_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The shape of a launch. An unused dimension has 1 group, a local size of 1 and an offset of 0. */
struct passwright_range {
  uint64_t work_dim, groups[3], local_size[3], offset[3];
  void *shared; /* CUDA's dynamic shared memory, which the calling thread owns */
};

/* The value of an OpenCL image argument is a pointer to this. That of a sampler is a uint64_t that
 * holds OpenCL C's CLK_ flags. */
struct passwright_image {
  void *pixels;
  uint64_t size[3];  /* pixels along each coordinate, or 1; an array's layer is its last coordinate */
  uint64_t pitch[2]; /* bytes between neighbours along the second and the third */
  uint64_t channel_order, channel_type; /* such as CL_RGBA and CL_UNORM_INT8 */
};

/* The type of `K_workgroups` for each kernel K. Declare one as
 *
 *   passwright_workgroups K_workgroups;
 *
 * It runs the groups `first` to `end - 1`, numbered with x fastest, and may be called from many
 * threads at once, each with 8 MiB of stack. `args[i]` points at the value of argument i. For a
 * `local` pointer, that value is the address of a buffer that the calling thread owns.
 *
 * It returns 0, or non-zero without running anything if it was compiled for another local size.
 */
typedef int passwright_workgroups(void *const *args, const struct passwright_range *range,
                                  uint64_t first, uint64_t end);

#ifdef __cplusplus
}
#endif

#endif
