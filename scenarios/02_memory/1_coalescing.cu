// Each lane fetches one 4-byte element.
__global__ void gather(const int* in, int* out,
                       int first, int stride) {
  int t = threadIdx.x;
  int v = in[first + t * stride];
  out[t] = v;
}
