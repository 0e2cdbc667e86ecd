__global__ void shuffles(int* out, long long* wide) {
  const int lane = threadIdx.x, value = 100 + lane;
  int* row = out + lane;
  for (int width = 1; width <= 32; width *= 2, row += 4 * 32) {
    // Two results a cell: with a distance that all lanes share, and with one of their own.
    const int own = lane * 7 % 37;
    row[0] = __shfl_sync(~0u, value, -3, width) * 1000 + __shfl_sync(~0u, value, own, width);
    row[32] = __shfl_up_sync(~0u, value, 3, width) * 1000 + __shfl_up_sync(~0u, value, own, width);
    row[64] =
        __shfl_down_sync(~0u, value, 3, width) * 1000 + __shfl_down_sync(~0u, value, own, width);
    row[96] = __shfl_xor_sync(~0u, value, 5, width) * 1000 + __shfl_xor_sync(~0u, value, own, width);
  }

  int received, in_range;
  asm volatile("{ .reg .pred p; shfl.sync.down.b32 %0|p, %2, 5, 0x181f, -1; selp.b32 %1, 1, 0, p; }"
               : "=r"(received), "=r"(in_range)
               : "r"(value));
  row[0] = received * 10 + in_range;

  // Two halves with masks of their own; then one mask, met at two instructions.
  if (lane < 16) row[32] = __shfl_xor_sync(0x0000ffff, value, 1);
  else row[32] = __shfl_sync(0xffff0000, -value, 20);
  if (lane % 2) row[64] = __shfl_xor_sync(~0u, value * 2, 1);
  else row[64] = __shfl_xor_sync(~0u, value * 3, 3) + 1;

  wide[lane] = __shfl_down_sync(~0u, 0x100000001LL * value, 7, 16);
}
