// A block of 45 threads folds into a whole warp and a partial one.
__global__ void geometry(unsigned* where, unsigned* lanes) {
  const int block = (blockIdx.z * gridDim.y + blockIdx.y) * gridDim.x + blockIdx.x;
  const int t = (threadIdx.z * blockDim.y + threadIdx.y) * blockDim.x + threadIdx.x;
  unsigned lane, below;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  asm("mov.u32 %0, %%lanemask_lt;" : "=r"(below));
  where[block * blockDim.x * blockDim.y * blockDim.z + t] =
      lane * 1000000 + blockIdx.z * 100000 + blockIdx.y * 10000 + blockIdx.x * 1000 +
      threadIdx.z * 100 + threadIdx.y * 10 + threadIdx.x;
  const unsigned voters = __ballot_sync(t < 32 ? ~0u : 0x1fff, threadIdx.y != 1);
  if (block == gridDim.z) lanes[t] = voters & below;
  if (t == 44 && blockIdx.y == 2) printf("block %d: %5.2f %s %#llx\n", block, t / 8.0, "ok", 1ull << 40);
}
