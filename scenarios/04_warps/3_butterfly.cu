__global__ void tree(const int* in, int* out) {
  int v = in[threadIdx.x];
  for (int d = 16; d > 0; d /= 2)
    v += __shfl_down_sync(~0u, v, d);
  out[threadIdx.x] = v;
}

__global__ void butterfly(const int* in, int* out) {
  int v = in[threadIdx.x];
  for (int d = 16; d > 0; d /= 2)
    v += __shfl_xor_sync(~0u, v, d);
  out[threadIdx.x] = v;
}

// Since Ampere, for 32-bit integers.
__global__ void redux(const int* in, int* out) {
  int v = in[threadIdx.x];
  out[threadIdx.x] = __reduce_add_sync(~0u, v);
}
