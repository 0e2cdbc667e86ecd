#include <cassert>

__global__ void load(const char* bytes, long long offset, int* out) {
  *out = *reinterpret_cast<const int*>(bytes + offset);
}

__global__ void insist(const char* bytes, long long offset, int* out) {
  assert(bytes[offset] == 1);
}

__global__ void give_up(const char* bytes, long long offset, int* out) {
  if (bytes[offset] != 1) __trap();
}
