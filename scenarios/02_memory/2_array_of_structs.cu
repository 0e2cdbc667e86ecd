struct Particle { float x, y, z, mass; };

// An array of structs.
__global__ void structs(const Particle* p, float* out) {
  int t = threadIdx.x;
  out[t] = 2 * p[t].mass;
}

// One array for each field: 32 x, 32 y, 32 z, 32 masses.
__global__ void arrays(const float* p, float* out) {
  int t = threadIdx.x;
  const float* mass = p + 3 * 32;
  out[t] = 2 * mass[t];
}
