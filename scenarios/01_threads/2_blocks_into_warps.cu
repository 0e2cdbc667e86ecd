// Each thread writes its lane into its own pixel.
__global__ void paint(int* image) {
  int x = blockIdx.x * blockDim.x + threadIdx.x;
  int y = threadIdx.y;
  int lane;
  asm("mov.u32 %0, %%laneid;" : "=r"(lane));
  image[y * 16 + x] = lane;
}
