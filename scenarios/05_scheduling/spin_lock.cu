// Every thread adds its number to a total, under a lock.
__global__ void locked_sum(int* out) {
  __shared__ int lock, total;
  if (threadIdx.x == 0) lock = total = 0;
  __syncthreads();

  while (atomicCAS(&lock, 0, 1) != 0) {}
  __threadfence_block();
  total += threadIdx.x + 1;
  __threadfence_block();
  atomicExch(&lock, 0);

  __syncthreads();
  if (threadIdx.x == 0) *out = total;
}
