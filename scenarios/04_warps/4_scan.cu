// out[t] = in[0] + ... + in[t]
__global__ void scan(const int* in, int* out, bool guard) {
  int lane = threadIdx.x, sum = in[lane];
  for (int d = 1; d < 32; d *= 2) {
    int below = __shfl_up_sync(~0u, sum, d);
    if (lane >= d || !guard) sum += below;
  }
  out[lane] = sum;
}
