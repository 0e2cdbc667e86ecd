#define ARRIVE(n) asm volatile("bar.arrive " #n ", 64;" ::: "memory")
#define WAIT(n) asm volatile("bar.sync " #n ", 64;" ::: "memory")

// Barrier 1 means "full", and barrier 2 means "empty".
__global__ void relay(const int* in, int* out, bool early) {
  __shared__ int box[32];
  int lane = threadIdx.x % 32;
  for (int i = lane; i < 96; i += 32) {
    if (threadIdx.x < 32) {  // the producer
      box[lane] = in[i];
      ARRIVE(1);
      WAIT(2);
    } else {                 // the consumer
      WAIT(1);
      if (early) ARRIVE(2);
      out[i] = box[lane];
      if (!early) ARRIVE(2);
    }
  }
}
