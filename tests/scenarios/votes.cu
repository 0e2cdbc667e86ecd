// The block's second warp is partial.
__global__ void votes(const int* in, unsigned* out) {
  const int t = threadIdx.x, n = blockDim.x, value = in[t];
  const unsigned live = t < 32 ? ~0u : (1u << (n - 32)) - 1;
  unsigned* cell = out + t;
  const auto put = [&](unsigned result) { *cell = result, cell += n; };

  put(__ballot_sync(live, value > 0));
  put(__all_sync(live, value > -6) + 2 * __any_sync(live, value == 5) + 4 * __uni_sync(live, t < 40));
  put(__match_any_sync(live, value));
  put(__match_any_sync(live, (long long)(value & 1) << 40));
  int same;
  const unsigned agreeing = __match_all_sync(live, t / 36, &same);
  put(agreeing - same);

  put(__reduce_add_sync(live, value));
  put(__reduce_min_sync(live, value) * 100 + __reduce_max_sync(live, value));
  put(__reduce_min_sync(live, unsigned(value)) ^ __reduce_max_sync(live, unsigned(value)));
  put(__reduce_and_sync(live, value | 0x31) + __reduce_or_sync(live, t) * 256 +
      __reduce_xor_sync(live, t * t) * 65536);

  // Each set of equal values is a group of its own.
  const unsigned peers = __match_any_sync(live, value & 3);
  put(__reduce_add_sync(peers, t));
  put(__ballot_sync(peers, t % 2));
}
