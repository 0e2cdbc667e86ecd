// Makes OpenCL C of kernels.cu.
#pragma OPENCL EXTENSION cl_khr_fp64 : enable

#define GLOBAL global
#define __global__ kernel
#define __shared__ local
#define __syncthreads() barrier(CLK_LOCAL_MEM_FENCE)
#define atomicAdd atomic_add
#define __sinf native_sin
#define __cosf native_cos
#define __logf native_log
#define __expf native_exp

#define THREAD_X (uint) get_local_id(0)
#define THREAD_Y (uint) get_local_id(1)
#define BLOCK_X (uint) get_group_id(0)
#define BLOCK_Y (uint) get_group_id(1)
#define WIDTH (uint) get_local_size(0)
#define HEIGHT (uint) get_local_size(1)
#define BLOCKS (uint) get_num_groups(0)
#define INDEX (uint) get_global_id(0)
