// The order of the additions, and so the rounding of their sum, is up to the schedule.
__global__ void sum_sines(const float* in, float* out) {
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  atomicAdd(&out[t % 4], __sinf(in[t]));
}
