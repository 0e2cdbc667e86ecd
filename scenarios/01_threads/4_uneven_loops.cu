// Each thread adds up a list of its own length.
__global__ void sums(const int* length, const int* item,
                     int* out) {
  int t = threadIdx.x, n = length[t], sum = 0;
#pragma unroll 1
  for (int k = 0; k < n; ++k)
    sum += item[k];
  out[t] = sum;
}
