// The last argument cuts the warp into equal segments.
__global__ void segments(const int* in, int* out, int width) {
  int t = threadIdx.x, v = in[t];
  out[t]      = __shfl_sync(~0u, v, 3, width);
  out[t + 32] = __shfl_down_sync(~0u, v, 2, width);
  out[t + 64] = __shfl_sync(~0u, v, t + 1, width);
}
