// One kernel with every cause of a frame: an array, a callee's array, and spills.
__device__ __forceinline__ float pick(const float* table, int i) { return table[i & 7]; }
__device__ __forceinline__ float twice(const float* table, int i) { return pick(table, i) * 2; }
__device__ __noinline__ float callee(const float* in, int i) {
    float own[6];
    for (int n = 0; n < 6; ++n) own[n] = in[n];
    return own[i % 6];
}
namespace {
__global__ void __launch_bounds__(1024, 2) both(const float* in, float* out, int k) {
    float table[8], v[40];
    for (int n = 0; n < 8; ++n) table[n] = in[n + 100];
#pragma unroll
    for (int n = 0; n < 40; ++n) v[n] = in[n * k + threadIdx.x];
#pragma unroll 1
    for (int r = 0; r < k; ++r)
#pragma unroll
        for (int n = 0; n < 40; ++n) v[n] = v[n] * v[(n + 1) % 40] + 1;
    float sum = twice(table, k);
    sum += callee(in, k);
#pragma unroll
    for (int n = 0; n < 40; ++n) sum += v[n];
    out[threadIdx.x] = sum;
}
}
__global__ void plain(void** out) { *out = (void*)both; }
