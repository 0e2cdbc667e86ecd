// Every result is the same in any order.
__device__ void update(int* cells, int value, int t) {
  unsigned* bits = reinterpret_cast<unsigned*>(cells);
  atomicAdd(&cells[0], value);
  atomicSub(&cells[1], value);
  atomicMin(&cells[2], value);
  atomicMax(&cells[3], value);
  atomicMin(&bits[4], value);
  atomicMax(&bits[5], value);
  atomicAnd(&cells[6], ~(1 << t % 23));
  atomicOr(&cells[7], 1 << t % 29);
  atomicXor(&cells[8], value);
  atomicInc(&bits[9], 12);
  atomicDec(&bits[10], 12);
  // What is swapped out and what stays behind add up to all that went in.
  atomicAdd(&cells[11], atomicExch(&cells[12], 7));
  for (int seen = 0, was; (was = atomicCAS(&cells[13], seen, seen + t)) != seen;) seen = was;
  atomicAdd(&cells[14], atomicAdd(&cells[15], 1));
}

__global__ void atomics(const int* in, int* global, int* copies, unsigned long long* wide,
                        float* real, double* precise) {
  __shared__ int cells[16];
  const int t = blockIdx.x * blockDim.x + threadIdx.x;
  if (threadIdx.x < 16) cells[threadIdx.x] = 1000;
  __syncthreads();
  update(global, in[t], t);
  update(cells, in[t], t);
  atomicAdd(&wide[0], 0xfffffff0ull * t);
  atomicMax(&wide[1], (unsigned long long)in[t] << 20);
  atomicAdd(&real[t % 3], in[t] * 0.25f);
  atomicAdd(precise, in[t] * 0.125);
  __syncthreads();
  if (threadIdx.x < 16) copies[blockIdx.x * 16 + threadIdx.x] = cells[threadIdx.x];
}
