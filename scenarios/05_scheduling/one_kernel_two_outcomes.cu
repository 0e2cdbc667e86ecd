// *x starts at 0. Both updates are atomic: there is no race.
__global__ void either(int* x) {
  if (threadIdx.x < 8) {
    atomicAdd(x, 1);
  } else {
    atomicMax(x, 5);
  }
}
