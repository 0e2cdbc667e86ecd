__global__ void barriers(int* out) {
  __shared__ int mailbox[32], tail[96];
  const int t = threadIdx.x, n = blockDim.x, warp = t / 32, lane = t % 32;
  out[t] = __syncthreads_count(t % 3 == 0) * 100 + (__syncthreads_and(t < 95) != 0) * 8 +
           (__syncthreads_and(t < 96) != 0) * 4 + (__syncthreads_or(t == 70) != 0) * 2 +
           (__syncthreads_or(t < 0) != 0);

  // Warp 2 produces for warp 0 through barriers 1 (full) and 2 (empty). Warp 1 takes no part.
  int sum = 0;
  for (int round = 0; round < 3; ++round) {
    if (warp == 2) {
      mailbox[lane] = round * 100 + lane;
      asm volatile("bar.arrive 1, 64;" ::: "memory");
      asm volatile("bar.sync 2, 64;" ::: "memory");
    } else if (warp == 0) {
      asm volatile("bar.sync 1, 64;" ::: "memory");
      sum += mailbox[31 - lane];
      asm volatile("bar.arrive 2, 64;" ::: "memory");
    }
  }
  if (warp != 0) {
    asm volatile("{ .reg .pred p; setp.lt.s32 p, %1, 50; barrier.red.popc.u32 %0, 3, 64, p; }"
                 : "=r"(sum)
                 : "r"(t)
                 : "memory");
  }
  out[n + t] = sum;

  // Threads that have exited do not hold up a barrier.
  if (t >= 50) return;
  tail[t] = t * t;
  __syncthreads();
  out[2 * n + t] = tail[49 - t];
}
