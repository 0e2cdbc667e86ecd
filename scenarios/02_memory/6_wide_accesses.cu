// T is float, double or float4: 4, 8 or 16 bytes a lane.
template <class T>
__global__ void pick(const T* in, const int* index, T* out) {
  __shared__ T s[32];
  int t = threadIdx.x;
  s[t] = in[t];
  __syncthreads();
  out[t] = s[index[t]];
}

template __global__ void pick(const float*, const int*, float*);
template __global__ void pick(const double*, const int*, double*);
template __global__ void pick(const float4*, const int*, float4*);
