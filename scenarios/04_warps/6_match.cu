__global__ void each_lane(const int* keys, int* count) {
  int key = keys[threadIdx.x];
  atomicAdd(&count[key], 1);
}

// One lane adds for all that have the same key.
__global__ void aggregated(const int* keys, int* count) {
  int lane = threadIdx.x, key = keys[lane];
  unsigned peers = __match_any_sync(~0u, key);
  int leader = __ffs(peers) - 1;
  if (lane == leader)
    atomicAdd(&count[key], __popc(peers));
}
