// Each lane looks up one entry of a shared table.
__global__ void look_up(const int* index, int* out) {
  __shared__ int table[64];
  int t = threadIdx.x;
  table[t] = 100 + t;
  table[t + 32] = 132 + t;
  __syncthreads();
  out[t] = table[index[t]];
}
