// Runs of `run` threads take turns at two jobs.
__global__ void two_jobs(const int* in, int* out, int run) {
  int t = threadIdx.x, v = 0;
  if ((t & run) == 0) {
    for (int k = 0; k < 8; ++k) v += in[t + k];
  } else {
    for (int k = 0; k < 8; ++k) v += 840 / in[k];
  }
  out[t] = v;
}
