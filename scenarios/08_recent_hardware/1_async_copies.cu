#include <cuda_pipeline_primitives.h>

// Sums four tiles, fetching the next while it uses this one.
__global__ void sum(const int* in, int* out, bool wait) {
  __shared__ int buffer[2][32];
  int t = threadIdx.x, total = 0;
  __pipeline_memcpy_async(&buffer[0][t], &in[t], 4);
  __pipeline_commit();
  for (int k = 1; k <= 4; ++k) {
    if (k < 4)
      __pipeline_memcpy_async(&buffer[k % 2][t],
                              &in[k * 32 + t], 4);
    __pipeline_commit();
    if (wait) __pipeline_wait_prior(1);
    total += buffer[(k - 1) % 2][t];
  }
  out[t] = total;
}
