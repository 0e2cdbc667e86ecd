// Each lane holds four coefficients, and wants c[lane % 4] of the lane `source`.
__global__ void fetch(const int* in, int source, int* out) {
  const int lane = threadIdx.x, index = lane % 4;
  int c[4];
  for (int k = 0; k < 4; ++k) c[k] = in[lane * 4 + k];

  int wanted = 0;
#if SEND_ALL
  for (int k = 0; k < 4; ++k) {
    const int received = __shfl_sync(~0u, c[k], source);
    if (k == index) wanted = received;
  }
#else
  wanted = __shfl_sync(~0u, c[index], source);
#endif
  out[lane] = wanted;
}
