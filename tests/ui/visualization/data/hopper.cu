// Asynchronous copies, an mbarrier, and a product of matrices that ldmatrix loads.
#include <cuda_fp16.h>

__global__ void hopper(const int4* in, float* out) {
  __shared__ __align__(16) int stage[2][128];
  __shared__ __align__(16) __half tile[16][16];
  __shared__ unsigned long long full;
  const int t = threadIdx.x;
  const auto shared = [](void* p) { return (unsigned)__cvta_generic_to_shared(p); };
  for (int k = 0; k < 2; ++k) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(shared(&stage[k][4 * t])),
                 "l"(in + 32 * k + t));
    asm volatile("cp.async.commit_group;");
  }
  asm volatile("cp.async.wait_group 1;");
  asm volatile("cp.async.wait_group 0;");

  if (t == 0) asm volatile("mbarrier.init.shared.b64 [%0], 32;" ::"r"(shared(&full)));
  for (int i = t; i < 256; i += 32) tile[i / 16][i % 16] = __int2half_rn(i % 7);
  __syncwarp();
  if (t < 8) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(&full)));
  unsigned done;
  asm volatile("{.reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0; selp.u32 %0, 1, 0, p;}"
               : "=r"(done) : "r"(shared(&full)));
  if (t >= 8) asm volatile("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(shared(&full)));

  unsigned a[4];
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(a[0]), "=r"(a[1]), "=r"(a[2]), "=r"(a[3])
               : "r"(shared(&tile[t % 16][t / 16 * 8])) : "memory");
  float d[4] = {1, 2, 3, 4};
  asm volatile("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0, %1, %2, %3}, "
               "{%4, %5, %6, %7}, {%4, %6}, {%0, %1, %2, %3};"
               : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3])
               : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]));
  out[t] = d[0] + done + stage[1][4 * t];
}
