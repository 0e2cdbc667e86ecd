// Sorts runs of `longest` lanes, up and down in turn.
__global__ void sort(const int* in, int* out, int longest) {
  int lane = threadIdx.x, v = in[lane];
  for (int run = 2; run <= longest; run *= 2) {
    for (int d = run / 2; d > 0; d /= 2) {
      int other = __shfl_xor_sync(~0u, v, d);
      bool rising = (lane & run) == 0;
      bool lower = (lane & d) == 0;
      v = rising == lower ? min(v, other) : max(v, other);
    }
  }
  out[lane] = v;
}
