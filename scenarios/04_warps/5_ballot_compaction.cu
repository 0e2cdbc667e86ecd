// Packs the numbers that are not 0 to the front, in order.
__global__ void compact(const int* in, int* out) {
  int lane = threadIdx.x, v = in[lane];
  unsigned keep = __ballot_sync(~0u, v != 0);
  unsigned below = keep & ((1u << lane) - 1);
  int place = __popc(below);
  if (v != 0) out[place] = v;
}
