// Adds to each of n numbers the one four places on, if any.
__global__ void leave(const int* in, int* out, int n) {
  int lane = threadIdx.x;
  unsigned mask = __ballot_sync(~0u, lane < n);
  if (lane >= n) return;
  int v = in[lane];
  out[lane] = v + __shfl_down_sync(mask, v, 4);
}

// The spare lanes stay, and offer 0.
__global__ void stay(const int* in, int* out, int n) {
  int lane = threadIdx.x;
  int v = lane < n ? in[lane] : 0;
  v += __shfl_down_sync(~0u, v, 4);
  if (lane < n) out[lane] = v;
}
