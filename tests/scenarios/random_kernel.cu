// A random kernel for each SEED: nested branches and uneven loops around warp collectives.
// Every member mask is worked out by a ballot before the lanes part, so all schedules agree.

__host__ __device__ constexpr unsigned mix(unsigned seed, unsigned salt) {
  unsigned x = (seed + salt) * 2654435761u;
  x = (x ^ x >> 15) * 2246822519u;
  return x ^ x >> 13;
}

struct Thread {
  unsigned a, b;
  unsigned* slots;  // the warp's 32 words of shared memory
};

__device__ unsigned lane() { return threadIdx.x % 32; }

// One of the lanes in the mask.
__device__ unsigned member(unsigned mask, unsigned choice) {
  const unsigned above = mask >> choice % 32 << choice % 32;
  return __ffs(above != 0 ? above : mask) - 1;
}

template <unsigned Seed>
__device__ void simple(Thread& t, unsigned mask) {
  constexpr unsigned kind = mix(Seed, 1) % 9, k = mix(Seed, 2);
  if constexpr (kind == 0) t.a += __shfl_sync(mask, t.b, member(mask, t.a ^ k));
  if constexpr (kind == 1) t.b ^= __ballot_sync(mask, t.a >> k % 32 & 1);
  if constexpr (kind == 2) t.a += __any_sync(mask, t.b % 8 == 0) + 2 * __all_sync(mask, t.b % 8 != 1);
  if constexpr (kind == 3) t.b += __match_any_sync(mask, t.a % 5);
  if constexpr (kind == 4) t.a ^= __reduce_add_sync(mask, t.b);
  if constexpr (kind == 5) t.b += __reduce_max_sync(mask, int(t.a));
  if constexpr (kind == 6) {
    const unsigned other = __shfl_xor_sync(mask, t.a, k % 32);
    if (mask >> (lane() ^ k % 32) & 1) t.b += other;
  }
  if constexpr (kind == 7) {
    t.slots[lane()] = t.a;
    __syncwarp(mask);
    t.b += t.slots[member(mask, t.b)];
    __syncwarp(mask);
  }
  t.a = mix(t.a, t.b + k);
}

template <unsigned Seed, int Depth>
__device__ void statement(Thread& t, unsigned mask);

template <unsigned Seed, int Depth>
__device__ __noinline__ void called(Thread& t, unsigned mask) {
  statement<Seed, Depth>(t, mask);
}

template <unsigned Seed, int Depth>
__device__ void statement(Thread& t, unsigned mask) {
  constexpr unsigned kind = mix(Seed, 3) % 6, first = mix(Seed, 4), second = mix(Seed, 5);
  if constexpr (Depth == 0) {
    simple<Seed>(t, mask);
  } else if constexpr (kind < 3) {
    const bool taken = t.a % 8 <= first % 7;
    const unsigned takers = __ballot_sync(mask, taken);
    if (taken) {
      statement<first, Depth - 1>(t, takers);
    } else {
      statement<second, Depth - 1>(t, mask & ~takers);
    }
  } else if constexpr (kind < 5) {
    unsigned inside = mask;
#pragma unroll 1
    for (int turn = 0; turn < 4; ++turn) {
      const bool stays = t.a % 4 != 0;
      inside = __ballot_sync(inside, stays);
      if (!stays) break;
      statement<first, Depth - 1>(t, inside);
    }
  } else {
    called<first, Depth - 1>(t, mask);
    statement<second, Depth - 1>(t, mask);
  }
  if constexpr (Depth > 0) simple<second>(t, mask);
}

__global__ void random_kernel(unsigned* out) {
  __shared__ unsigned slots[96], across[80];
  Thread t{mix(threadIdx.x, SEED), threadIdx.x, slots + threadIdx.x / 32 * 32};
  const unsigned mask = threadIdx.x < 64 ? ~0u : 0xffffu;
  statement<mix(SEED, 6), 3>(t, mask);
  across[threadIdx.x] = t.a;
  __syncthreads();
  t.b += across[t.b % 80];
  statement<mix(SEED, 7), 3>(t, mask);
  out[threadIdx.x] = t.a ^ t.b;
}
