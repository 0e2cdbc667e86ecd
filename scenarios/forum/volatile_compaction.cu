// One warp packs its unfinished tasks, those that are not 0, to the front.
__global__ void compact(const int* tasks, int* out) {
  __shared__ volatile int packed[32];
  const int lane = threadIdx.x;
  packed[lane] = 0;
  __syncwarp();

  const int task = tasks[lane];
  int rank = task != 0;
  for (int step = 1; step < 32; step *= 2) {
    const int below = __shfl_up_sync(~0u, rank, step);
    if (lane >= step) rank += below;
  }
  if (task != 0) packed[rank - 1] = task;
  if (SYNC) __syncwarp();
  out[lane] = packed[lane];
}
