// Gives each tile the sum of all tiles before it. A status
// is 0, or 1000 + its own sum, or 2000 + the sum up to it.
__global__ void scan(const int* in, int* next,
                     volatile int* status, int* out) {
  int tile = atomicAdd(next, 1);
  int sum = in[tile], before = 0;
  status[tile] = 1000 + sum;
  for (int k = tile - 1; k >= 0; --k) {
    int seen;
    do seen = status[k]; while (seen == 0);
    before += seen % 1000;
    if (seen >= 2000) break;
  }
  status[tile] = 2000 + before + sum;
  out[tile] = before;
}
