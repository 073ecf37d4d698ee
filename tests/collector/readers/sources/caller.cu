#include "common.cuh"

extern __constant__ float weights[10];

extern "C" {
__device__ float elsewhere(float* p, int i);
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) * fib(n - 2) + 1; }
__device__ __noinline__ float cheap(float x) { return 2 * x; }
__device__ __noinline__ float costly(float x) {
    volatile float a[4];
    a[(int)x & 3] = x;
    return a[1];
}
__device__ float (*targets[2])(float) = {cheap, costly};

__global__ void recursive(int* p) {
    volatile int a[16];
    a[p[0] & 15] = fib(p[1]);
    p[0] = a[1];
}
__global__ void __launch_bounds__(256, 2) crosses(float* p, int i) { p[0] = elsewhere(p, i); }
__global__ void indirect(float* p, int i) { p[0] = targets[i](p[1]); }
__global__ void never_launched(float* p) { p[0] = 1; }
}
static __global__ void twin(float* p) { p[0] = weights[threadIdx.x]; }

void launch_caller(float* p) {
    in_both<<<1, 1>>>(p);
    twin<<<1, 1>>>(p);
    crosses<<<1, 1>>>(p, 1);
    indirect<<<1, 1>>>(p, 1);
    recursive<<<1, 1>>>(nullptr);
}
