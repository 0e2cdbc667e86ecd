// portable_clang.ptx is this file through clang 22:
//   clang++ -x cuda --cuda-device-only -nocudainc -nocudalib --cuda-gpu-arch=sm_80 \
//     --cuda-feature=+ptx87 -O2 -gline-tables-only -ffile-compilation-dir=. -S
#ifdef __clang__
#include <__clang_cuda_builtin_vars.h>
#define __global__ __attribute__((global))
#define __device__ __attribute__((device))
#define __shared__ __attribute__((shared))
#define __shfl_xor_sync(mask, value, lane) __nvvm_shfl_sync_bfly_i32(mask, value, lane, 31)
#endif

struct Pair {
  float half;
  short next;
};

__device__ __attribute__((noinline)) Pair make(int t) { return {t * 0.5f, short(t + 1)}; }

template <int N>
__global__ void mix(int* out) {
  __shared__ int cell[N];
  const int t = threadIdx.x;
  const Pair pair = make(t);
  cell[t] = int(pair.half * 20) + pair.next;
  __syncthreads();
  const int sum = cell[N - 1 - t] + __shfl_xor_sync(~0u, t, 1);
  if (t % 8 == 0) out[t / 8] = sum;
}

template __global__ void mix<32>(int*);
