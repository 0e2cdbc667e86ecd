// Word w of shared memory lives in bank w % 32.
__global__ void spread(const int* in, int* out, int stride) {
  __shared__ int s[32 * 33];
  int t = threadIdx.x;
  s[t * stride] = in[t];
  __syncthreads();
  out[t] = s[t * stride];
}
