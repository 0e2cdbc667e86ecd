// d (16 x 8) = a (16 x 8) * b (8 x 8), by one warp.
__global__ void mma(const float* a, const float* b,
                    float* d, bool swap) {
  int r = threadIdx.x / 4, c = threadIdx.x % 4;
  float a0 = a[r * 8 + c],     a1 = a[(r + 8) * 8 + c];
  float a2 = a[r * 8 + c + 4], a3 = a[(r + 8) * 8 + c + 4];
  float b0 = b[c * 8 + r],     b1 = b[(c + 4) * 8 + r];
  if (swap) { float t = a1; a1 = a2; a2 = t; }
  float2 top = {0, 0}, low = {0, 0};
  asm("mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32"
      "{%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"
      : "+f"(top.x), "+f"(top.y), "+f"(low.x), "+f"(low.y)
      : "r"((int&)a0), "r"((int&)a1), "r"((int&)a2),
        "r"((int&)a3), "r"((int&)b0), "r"((int&)b1));
  *(float2*)&d[r * 8 + 2 * c] = top;
  *(float2*)&d[(r + 8) * 8 + 2 * c] = low;
}
