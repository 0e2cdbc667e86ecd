// Each thread stages `rows` results in shared memory, then copies them out.
// out should be 0, 1, 2, 3, ...
__global__ void stage(int rows, int stride, double* out) {
  extern __shared__ double staged[];
  const int t = threadIdx.x;
  for (int row = 0; row < rows; ++row)
    staged[row * stride + t] = t * rows + row;
  for (int row = 0; row < rows; ++row)
    out[t * rows + row] = staged[row * stride + t];
}
