struct Mixed {
  char tag;
  double weight;
  short parts[3];
};

__device__ __noinline__ int fibonacci(int n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

__device__ __noinline__ Mixed scaled(Mixed value, int factor) {
  value.tag -= factor;
  value.weight *= factor;
  value.parts[factor % 3] += factor;
  return value;
}

// Each level keeps an array on the stack and hands its address to the next.
__device__ __noinline__ int nested(const int* outer, int depth) {
  int mine[5];
  for (int k = 0; k < 5; ++k) mine[k] = outer[(k + depth) % 5] * 3 + k;
  return depth == 0 ? mine[2] : nested(mine, depth - 1) - mine[depth % 5];
}

__device__ __noinline__ int twice(int x) { return 2 * x; }
__device__ __noinline__ int squared(int x) { return x * x; }
__device__ __noinline__ int negated(int x) { return -x; }
__device__ int (*const kSteps[])(int) = {twice, squared, negated};

__global__ void calls(const int* in, int* out) {
  const int t = threadIdx.x, n = blockDim.x;
  out[t] = fibonacci(t % 9);

  const Mixed mixed = scaled({7, 1.5, {1, -2, 3}}, t);
  out[n + t] = mixed.tag + int(mixed.weight * 100) + mixed.parts[1] * 10000;

  int local[5];
  for (int k = 0; k < 5; ++k) local[(k + t) % 5] = in[t + k];
  out[2 * n + t] = nested(local, t % 4);
  out[3 * n + t] = kSteps[t % 3](in[t]);

  int value = in[t];
  switch (t % 7) {
    case 0: value += 11; break;
    case 1: value = fibonacci(value & 7); [[fallthrough]];
    case 2: value ^= 0x55; break;
    case 4: return;
    case 5: while (value > 9) value /= 3; break;
    default: value = twice(value);
  }
  out[4 * n + t] = value;
}
