__global__ void kogge_stone(const int* in, int* out) {
  __shared__ int s[32];
  int t = threadIdx.x, n = blockDim.x;
  s[t] = in[t];
  for (int d = 1; d < n; d *= 2) {
    __syncthreads();
    int below = t >= d ? s[t - d] : 0;
    __syncthreads();
    if (t >= d) s[t] += below;
  }
  out[t] = s[t];
}

__global__ void brent_kung(const int* in, int* out) {
  __shared__ int s[32];
  int t = threadIdx.x, n = blockDim.x;
  s[t] = in[t];
  for (int d = 1; d < n; d *= 2) {      // up the tree
    __syncthreads();
    int i = 2 * d * (t + 1) - 1;
    if (i < n) s[i] += s[i - d];
  }
  for (int d = n / 4; d > 0; d /= 2) {  // and down
    __syncthreads();
    int i = 2 * d * (t + 1) - 1;
    if (i + d < n) s[i + d] += s[i];
  }
  __syncthreads();
  out[t] = s[t];
}
