// Instructions that came with Volta, Ampere and Hopper.
#include <cooperative_groups.h>
#include <mma.h>

#include <cuda/barrier>

__global__ void staged_copies(int* out, const int* in) {
  __shared__ __align__(16) int s[2][128];
  int t = threadIdx.x;
  for (int stage = 0; stage < 2; ++stage) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::
        "r"((unsigned)__cvta_generic_to_shared(&s[stage][4 * t])), "l"(in + 4 * t), "r"(16 - 8 * stage) : "memory");
    asm volatile("cp.async.commit_group;" ::: "memory");
  }
  asm volatile("cp.async.wait_group 1;" ::: "memory");
  out[t] = s[0][4 * t + 3];
  asm volatile("cp.async.wait_all;" ::: "memory");
  out[t] += s[1][4 * t + 1] + s[1][4 * t + 2];
}

__global__ void bulk_copy(int* out, const int* in) {
  __shared__ __align__(16) int s[64];
  __shared__ int other[64];
  #pragma nv_diag_suppress static_var_with_dynamic_init
  __shared__ cuda::barrier<cuda::thread_scope_block> barrier;
  int t = threadIdx.x;
  if (t == 0) init(&barrier, 64);
  __syncthreads();
  for (int round = 0; round < 3; ++round) {
    if (t == 0) cuda::memcpy_async(s, in + 64 * round, cuda::aligned_size_t<16>(sizeof s), barrier);
    other[t] = round;
    barrier.arrive_and_wait();
    out[t] += s[63 - t] + other[63 - t];
    barrier.arrive_and_wait();
  }
}

__global__ void matrix_rows(int* out) {
  __shared__ __align__(16) short a[16][8], b[16][8];
  int t = threadIdx.x, elected;
  for (int i = t; i < 128; i += 32) a[i / 8][i % 8] = i;
  __syncwarp();
  unsigned r0, r1;
  asm volatile("ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%0, %1}, [%2];" : "=r"(r0), "=r"(r1)
               : "r"((unsigned)__cvta_generic_to_shared(a[t % 16])) : "memory");
  asm volatile("stmatrix.sync.aligned.m8n8.x2.shared.b16 [%2], {%0, %1};" :: "r"(r0), "r"(r1),
               "r"((unsigned)__cvta_generic_to_shared(b[t % 16])) : "memory");
  __syncwarp();
  asm volatile("{ .reg .pred p; elect.sync _|p, -1; selp.s32 %0, 1000, 0, p; }" : "=r"(elected));
  for (int i = t; i < 128; i += 32) out[i] = b[i / 8][i % 8] + elected;
}

__device__ __noinline__ int sum(const int* from, int n) { return n ? from[n - 1] + sum(from, n - 1) : 0; }
__global__ void stack_and_heap(int* out) {
  int t = threadIdx.x;
  int* stack = (int*)alloca(4 * t + 4);
  int* heap = (int*)malloc(4 * t + 4);
  for (int i = 0; i <= t; ++i) stack[i] = i, heap[i] = 1;
  out[t] = sum(stack, t + 1) + sum(heap, t + 1) + (malloc(1 << 30) != nullptr);
  free(heap);
}

__global__ void __cluster_dims__(2, 1, 1) cluster_histogram(int* out) {
  __shared__ int bins[16];
  auto cluster = cooperative_groups::this_cluster();
  const int t = threadIdx.x, value = (t * t + blockIdx.x) % 32;
  if (t < 16) bins[t] = 0;
  cluster.sync();
  atomicAdd(cluster.map_shared_rank(bins, value / 16) + value % 16, 1 + cluster.block_rank());
  cluster.sync();
  if (t < 16) out[16 * blockIdx.x + t] = bins[t];
}

using namespace nvcuda::wmma;

template <int M, int N, int K, class Stored, class Factor, class Sum>
__device__ void product(int* out) {
  __shared__ __align__(32) Stored a[M * K], b[K * N];
  __shared__ __align__(32) Sum c[M * N];
  for (int i = threadIdx.x; i < M * K; i += 32) a[i] = i % 7;
  for (int i = threadIdx.x; i < K * N; i += 32) b[i] = i % 5;
  __syncwarp();
  fragment<matrix_a, M, N, K, Factor, row_major> left;
  fragment<matrix_b, M, N, K, Factor, row_major> right;
  fragment<accumulator, M, N, K, Sum> sum;
  fill_fragment(sum, 1);
  load_matrix_sync(left, a, K);
  load_matrix_sync(right, b, N);
  mma_sync(sum, left, right, sum);
  store_matrix_sync(c, sum, M, mem_col_major);
  __syncwarp();
  for (int i = threadIdx.x; i < M * N; i += 32) out[i] = c[i];
}

__global__ void wmma_half(int* out) { product<16, 16, 16, half, half, float>(out); }
__global__ void wmma_tall(int* out) { product<32, 8, 16, half, half, half>(out); }
__global__ void wmma_wide(int* out) { product<8, 32, 16, signed char, signed char, int>(out); }
__global__ void wmma_tf32(int* out) { product<16, 16, 8, float, precision::tf32, float>(out); }
__global__ void wmma_double(int* out) { product<8, 8, 4, double, double, double>(out); }
