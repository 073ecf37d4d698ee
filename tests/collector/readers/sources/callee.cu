#include "common.cuh"

__constant__ float weights[10];

extern "C" __device__ float elsewhere(float* p, int i) {
    __shared__ float few[8];
    float a[32];
    for (int k = 0; k < 32; k++) a[k] = p[k * blockDim.x + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < i; round++)
        for (int k = 0; k < 32; k++) a[k] *= a[(k + 5) % 32];
    few[i] = 1;
    __syncthreads();
    a[i & 31] += few[2];
    return a[i * 7 & 31];
}
static __global__ void twin(float* p) { p[0] = p[1] / p[2]; }

void launch_callee(float* p) {
    in_both<<<1, 1>>>(p);
    twin<<<1, 1>>>(p);
}
