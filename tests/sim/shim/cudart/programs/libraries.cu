// Sorts, scans and reduces with CUB and Thrust, and prints whether each result equals the host's.
#include <thrust/device_vector.h>
#include <thrust/sort.h>
#include <thrust/unique.h>

#include <algorithm>
#include <cstdio>
#include <cub/cub.cuh>
#include <numeric>
#include <vector>

constexpr int kThreads = 128, kItems = 4, kTile = kThreads * kItems, kCount = 20011;

__global__ void one_tile(const int* in, int* scanned, int* sorted, int* total) {
  using Scan = cub::BlockScan<int, kThreads>;
  using Reduce = cub::BlockReduce<int, kThreads>;
  using Sort = cub::BlockRadixSort<int, kThreads, kItems>;
  __shared__ union {
    Scan::TempStorage scan;
    Reduce::TempStorage reduce;
    Sort::TempStorage sort;
  } storage;
  int items[kItems], sums[kItems];
  cub::LoadDirectBlocked(threadIdx.x, in, items);
  Scan(storage.scan).InclusiveSum(items, sums);
  cub::StoreDirectBlocked(threadIdx.x, scanned, sums);
  __syncthreads();
  const int sum = Reduce(storage.reduce).Sum(items);
  if (threadIdx.x == 0) *total = sum;
  __syncthreads();
  Sort(storage.sort).Sort(items);
  cub::StoreDirectBlocked(threadIdx.x, sorted, items);
}

int* upload(const std::vector<int>& values) {
  int* device;
  cudaMalloc(&device, values.size() * sizeof(int));
  cudaMemcpy(device, values.data(), values.size() * sizeof(int), cudaMemcpyHostToDevice);
  return device;
}

void compare(const char* name, const int* device, const std::vector<int>& expected) {
  std::vector<int> actual(expected.size());
  cudaMemcpy(actual.data(), device, actual.size() * sizeof(int), cudaMemcpyDeviceToHost);
  printf("%s %s\n", name, actual == expected ? "right" : "wrong");
}

template <class Call>
void with_storage(Call call) {
  void* storage = nullptr;
  size_t bytes = 0;
  call(storage, bytes);
  cudaMalloc(&storage, bytes);
  call(storage, bytes);
  cudaFree(storage);
}

struct Expected {
  std::vector<int> scanned, sorted;

  Expected(const std::vector<int>& in, int count) : scanned(count), sorted(&in[0], &in[0] + count) {
    std::partial_sum(sorted.begin(), sorted.end(), scanned.begin());
    std::sort(sorted.begin(), sorted.end());
  }
};

// A comparison of our own makes Thrust merge rather than sort by radix.
struct Less {
  __device__ bool operator()(int a, int b) const { return a < b; }
};

// With an argument, runs only a scan whose output overlaps its input.
int main(int argc, char**) {
  std::vector<int> values(kCount);
  for (int i = 0; i < kCount; ++i) values[i] = int(i * 2654435761u >> 16) - 30000;
  int *in = upload(values), *scanned = upload(values), *sorted = upload(values), *total = upload({0});

  if (argc > 1) {
    with_storage([&](void* s, size_t& n) { cub::DeviceScan::InclusiveSum(s, n, in, in + 1, kCount - 1); });
    return 0;
  }

  const Expected tile(values, kTile);
  one_tile<<<1, kThreads>>>(in, scanned, sorted, total);
  compare("block scan", scanned, tile.scanned);
  compare("block reduce", total, {tile.scanned.back()});
  compare("block sort", sorted, tile.sorted);

  const Expected all(values, kCount);
  with_storage([&](void* s, size_t& n) { cub::DeviceScan::InclusiveSum(s, n, in, scanned, kCount); });
  with_storage([&](void* s, size_t& n) { cub::DeviceReduce::Sum(s, n, in, total, kCount); });
  with_storage([&](void* s, size_t& n) { cub::DeviceRadixSort::SortKeys(s, n, in, sorted, kCount); });
  compare("device scan", scanned, all.scanned);
  compare("device reduce", total, {all.scanned.back()});
  compare("device sort", sorted, all.sorted);

  thrust::device_vector<int> vector(values.begin(), values.end());
  thrust::sort(vector.begin(), vector.end(), Less{});
  compare("thrust sort", vector.data().get(), all.sorted);

  std::vector<int> distinct = all.sorted;
  distinct.erase(std::unique(distinct.begin(), distinct.end()), distinct.end());
  // The second call removes nothing, so each block rewrites an item that the next one reads.
  thrust::unique(vector.begin(), thrust::unique(vector.begin(), vector.end()));
  compare("thrust unique", vector.data().get(), distinct);
}
