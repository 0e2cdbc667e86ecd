__constant__ short kWeights[8] = {3, -1, 4, -1, 5, -9, 2, -6};
__constant__ double kScale = 0.375;
__device__ int table[4] = {10, 20, 30, 40};
__device__ int* const middle = &table[2];

__device__ __noinline__ int exchange(int* anywhere, int value) {
  const int old = *anywhere;
  *anywhere = value;
  return old * 8 + __isGlobal(anywhere) + 2 * __isShared(anywhere) + 4 * __isLocal(anywhere);
}

__global__ void spaces(const signed char* bytes, const float4* quads, int3 offsets, int* scratch,
                       int* out, float4* turned) {
  __shared__ int fixed[32];
  extern __shared__ float4 dynamic[];
  const int t = threadIdx.x;
  out[t] = kWeights[t % 8] * bytes[t] + int(kScale * t) + middle[t % 3 - 1] +
           reinterpret_cast<const unsigned short*>(bytes)[t / 2] + offsets.x * offsets.z - offsets.y;

  // One instruction reaches three spaces.
  int local[2] = {t + 200, t + 300};
  fixed[t] = t + 100;
  int* const places[] = {&scratch[t], &fixed[t], &local[t % 2]};
  out[32 + t] = exchange(places[t % 3], -t);
  out[64 + t] = fixed[t] * 1000 + local[0] + local[1];

  dynamic[t] = quads[t];
  __syncthreads();
  const float4 quad = dynamic[31 - t];
  turned[t] = {quad.w, quad.x, quad.y + quad.z, reinterpret_cast<float*>(dynamic)[t]};
}
