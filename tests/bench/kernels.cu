// The benchmark's kernels. With opencl.h in front, all but the last three are OpenCL C as well.
#ifndef __OPENCL_VERSION__
#include <mma.h>
#define GLOBAL
#define THREAD_X threadIdx.x
#define THREAD_Y threadIdx.y
#define BLOCK_X blockIdx.x
#define BLOCK_Y blockIdx.y
#define WIDTH blockDim.x
#define HEIGHT blockDim.y
#define BLOCKS gridDim.x
#define INDEX (BLOCK_X * WIDTH + THREAD_X)
#endif

#define KERNEL(name, T) \
  __global__ void name(GLOBAL const T* a, GLOBAL const T* b, GLOBAL T* out, int n)

enum { kBlock = 256, kTile = 16 };

KERNEL(vecadd, float) {
  const int i = INDEX;
  if (i < n) out[i] = a[i] + b[i];
}

KERNEL(matmul, float) {
  __shared__ float left[kTile][kTile], right[kTile][kTile];
  const int x = THREAD_X, y = THREAD_Y;
  const int column = BLOCK_X * kTile + x, row = BLOCK_Y * kTile + y;
  float sum = 0;
  for (int start = 0; start < n; start += kTile) {
    left[y][x] = a[row * n + start + x];
    right[y][x] = b[(start + y) * n + column];
    __syncthreads();
    for (int k = 0; k < kTile; ++k) sum += left[y][k] * right[k][x];
    __syncthreads();
  }
  out[row * n + column] = sum;
}

KERNEL(reduce, int) {
  __shared__ int partial[kBlock];
  const unsigned t = THREAD_X;
  const int i = INDEX;
  partial[t] = i < n ? a[i] : 0;
  __syncthreads();
  for (unsigned reach = WIDTH / 2; reach > 0; reach /= 2) {
    if (t < reach) partial[t] += partial[t + reach];
    __syncthreads();
  }
  if (t == 0) out[BLOCK_X] = partial[0];
}

KERNEL(scan, int) {
  __shared__ int sums[kBlock];
  const unsigned t = THREAD_X;
  sums[t] = a[INDEX];
  __syncthreads();
  for (unsigned reach = 1; reach < WIDTH; reach *= 2) {
    const int before = t >= reach ? sums[t - reach] : 0;
    __syncthreads();
    sums[t] += before;
    __syncthreads();
  }
  out[INDEX] = sums[t];
}

KERNEL(stencil, float) {
  const int x = INDEX, y = BLOCK_Y * HEIGHT + THREAD_Y;
  const int i = y * n + x;
  const bool inside = x > 0 && y > 0 && x < n - 1 && y < n - 1;
  out[i] = inside ? a[i - n] + a[i - 1] + a[i + 1] + a[i + n] - 4 * a[i] : 0;
}

KERNEL(transpose, float) {
  __shared__ float tile[32][33];
  const int x = THREAD_X, left = BLOCK_X * 32, top = BLOCK_Y * 32;
  for (int y = THREAD_Y; y < 32; y += 8) tile[y][x] = a[(top + y) * n + left + x];
  __syncthreads();
  for (int y = THREAD_Y; y < 32; y += 8) out[(left + y) * n + top + x] = tile[x][y];
}

KERNEL(bitonic, int) {
  __shared__ int keys[kBlock];
  const unsigned t = THREAD_X;
  keys[t] = a[INDEX];
  __syncthreads();
  for (unsigned run = 2; run <= WIDTH; run *= 2) {
    for (unsigned reach = run / 2; reach > 0; reach /= 2) {
      const unsigned other = t ^ reach;
      if (other > t) {
        const int low = keys[t], high = keys[other];
        if ((low > high) == ((t & run) == 0)) {
          keys[t] = high;
          keys[other] = low;
        }
      }
      __syncthreads();
    }
  }
  out[INDEX] = keys[t];
}

KERNEL(histogram, int) {
  __shared__ int bins[kBlock];
  bins[THREAD_X] = 0;
  __syncthreads();
  for (int i = INDEX; i < n; i += BLOCKS * WIDTH) atomicAdd(&bins[a[i] % kBlock], 1);
  __syncthreads();
  atomicAdd(&out[THREAD_X], bins[THREAD_X]);
}

KERNEL(scatter, int) { atomicAdd(&out[INDEX * 2654435761u % (n / 16)], a[INDEX]); }

KERNEL(gather, int) { out[INDEX] = a[INDEX * 2654435761u % n]; }

KERNEL(collatz, int) {
  int steps = 0;
  for (unsigned value = a[INDEX] + 1; value != 1; ++steps) {
    if (value % 2 == 0) {
      value /= 2;
    } else {
      value = 3 * value + 1;
    }
  }
  out[INDEX] = steps;
}

KERNEL(maths, float) {
  const float x = a[INDEX] / 128, y = b[INDEX] / 128;
  const double wide = exp(-(double)x) * sqrt((double)y) + log(1 + (double)y);
  out[INDEX] = (float)wide + __sinf(x) * __cosf(y) + __logf(1 + x) + __expf(-y);
}

#ifndef __OPENCL_VERSION__

KERNEL(shuffle, int) {
  int sum = a[INDEX];
  for (int reach = 16; reach > 0; reach /= 2) sum += __shfl_xor_sync(~0u, sum, reach);
  out[INDEX] = sum;
}

// The last block to take a ticket finds the largest of the blocks' sums.
__device__ unsigned tickets;
KERNEL(ticket, int) {
  __shared__ int partial[kBlock];
  const unsigned t = THREAD_X;
  partial[t] = a[INDEX];
  __syncthreads();
  for (unsigned reach = WIDTH / 2; reach > 0; reach /= 2) {
    if (t < reach) partial[t] += partial[t + reach];
    __syncthreads();
  }
  if (t != 0) return;
  out[1 + BLOCK_X] = partial[0];
  __threadfence();
  if (atomicInc(&tickets, BLOCKS - 1) != BLOCKS - 1) return;
  __threadfence();
  for (unsigned block = 1; block <= BLOCKS; ++block) out[0] = max(out[0], out[block]);
}

// A warp for each tile of the product.
KERNEL(mma, float) {
  using namespace nvcuda::wmma;
  __shared__ __align__(32) half left[kTile * kTile], right[kTile * kTile];
  const int top = BLOCK_Y * kTile, side = BLOCK_X * kTile;
  fragment<matrix_a, kTile, kTile, kTile, half, row_major> rows;
  fragment<matrix_b, kTile, kTile, kTile, half, row_major> columns;
  fragment<accumulator, kTile, kTile, kTile, float> sums;
  fill_fragment(sums, 0);
  for (int start = 0; start < n; start += kTile) {
    for (int i = THREAD_X; i < kTile * kTile; i += 32) {
      left[i] = a[(top + i / kTile) * n + start + i % kTile];
      right[i] = b[(start + i / kTile) * n + side + i % kTile];
    }
    __syncwarp();
    load_matrix_sync(rows, left, kTile);
    load_matrix_sync(columns, right, kTile);
    mma_sync(sums, rows, columns, sums);
    __syncwarp();
  }
  store_matrix_sync(out + top * n + side, sums, n, mem_row_major);
}

#endif
