// Each block sums 32 numbers. The last to finish adds up.
__global__ void total(const int* in, int* partial,
                      int* done, int* out, bool fences) {
  int t = threadIdx.x, b = blockIdx.x;
  int sum = __reduce_add_sync(~0u, in[b * 32 + t]);
  if (t != 0) return;
  partial[b] = sum;
  if (fences) __threadfence();  // release
  if (atomicAdd(done, 1) != gridDim.x - 1) return;
  if (fences) __threadfence();  // acquire
  sum = 0;
  for (int k = 0; k < gridDim.x; ++k)
    sum += partial[k];
  *out = sum;
}
