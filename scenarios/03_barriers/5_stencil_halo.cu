// out[i] = in[i] + in[i + 1] + in[i + 2]
__global__ void stencil(const int* in, int* out, bool halo) {
  __shared__ int s[32 + 2];
  int t = threadIdx.x, i = blockIdx.x * 32 + t;
  s[t] = in[i];
  if (halo && t < 2)
    s[32 + t] = in[i + 32];
  __syncthreads();
  int sum = s[t] + s[t + 1];
  sum += s[t + 2];
  out[i] = sum;
}
