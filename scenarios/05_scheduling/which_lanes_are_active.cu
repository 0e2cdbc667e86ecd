// Each lane with work wants to know how many have work.
__global__ void active(const int* work, int* out) {
  int lane = threadIdx.x;
  if (work[lane] != 0) {
    unsigned mask = __activemask();
    out[lane] = __popc(mask);
  }
}

__global__ void ballot(const int* work, int* out) {
  int lane = threadIdx.x;
  unsigned mask = __ballot_sync(~0u, work[lane] != 0);
  if (work[lane] != 0)
    out[lane] = __popc(mask);
}
