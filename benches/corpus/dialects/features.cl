// OpenCL with address spaces, halves, images and barriers.
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
constant half weights[2] = {0.25h, 65504.0h};

__attribute__((reqd_work_group_size(8, 1, 1)))
kernel void blend(global float4 *out, read_only image2d_t image, sampler_t sampler, char3 bias) {
  local float tile[8];
  tile[get_local_id(0)] = weights[bias.x & 1] / (float)bias.z;
  barrier(CLK_LOCAL_MEM_FENCE);
  out[get_global_id(0)] = read_imagef(image, sampler, (int2)(1, 2)).wzyx / tile[3];
  atomic_inc((global int *)out);
}
