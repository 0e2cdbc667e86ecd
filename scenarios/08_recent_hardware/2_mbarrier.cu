#include <cuda_awbarrier_primitives.h>

// A barrier in two halves, with other work in between.
__global__ void reverse(const int* in, int* out,
                        int count, bool wait) {
  __shared__ __mbarrier_t bar;
  __shared__ int s[96];
  int t = threadIdx.x;
  if (t == 0) __mbarrier_init(&bar, count);
  __syncthreads();
  s[t] = in[t];
  __mbarrier_token_t phase = __mbarrier_arrive(&bar);
  out[96 + t] = t * t;  // needs nobody else
  while (wait && !__mbarrier_test_wait(&bar, phase)) {}
  out[t] = s[95 - t];
}
