// Writes out of bounds. With an argument, it then makes an unsupported call.
#include <cstdio>

__global__ void store(int* out) {
  out[threadIdx.x] = 1;
  printf("ran\n");
}

int main(int argc, char**) {
  int* out;
  cudaMalloc(&out, 4);
  store<<<1, 2>>>(out);
  cudaMemset(out, 0, 4);
  cudaFree(out);
  if (argc > 1) std::printf("%s", cudaGetErrorName(cudaGraphLaunch(nullptr, nullptr)));
}
