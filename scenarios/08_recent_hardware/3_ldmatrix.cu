// Loads the left 16 x 16 of a tile with rows of 128 bytes.
__global__ void load(const int4* in, int4* out, int swizzle) {
  __shared__ __align__(16) short tile[16][64];
  int lane = threadIdx.x;
  for (int i = lane; i < 128; i += 32) {
    int row = i / 8, chunk = i % 8 ^ (row & swizzle);
    *(int4*)&tile[row][8 * chunk] = in[i];
  }
  __syncwarp();
  int row = lane % 16, chunk = lane / 16 ^ (row & swizzle);
  unsigned at = __cvta_generic_to_shared(&tile[row][8 * chunk]);
  int4 r;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16"
      "{%0, %1, %2, %3}, [%4];" : "=r"(r.x), "=r"(r.y),
      "=r"(r.z), "=r"(r.w) : "r"(at) : "memory");
  out[lane] = r;
}
