// One kernel for each thing that the readers must get right. No headers, so that NVRTC builds it.
__constant__ float table[100];
__constant__ char three[3] = {1, 2, 3};
__device__ int counters[5];
__device__ int seeds[3] = {1, 2, 3};

template <int N> __device__ __forceinline__ float through_stack(const float* p, int i) {
    float a[N];
    for (int k = 0; k < N; k++) a[k] = p[k];
    for (int k = 0; k < i; k++) a[k % N] += a[(int)p[k] % N];
    return a[i % N];
}

extern "C" {
__device__ __noinline__ float leaf(const float* p, int i) { return through_stack<32>(p, i); }
__device__ __noinline__ float middle(const float* p, int i) { return leaf(p, i) * leaf(p + 1, i); }
__device__ __noinline__ int fib(int n) { return n < 2 ? n : fib(n - 1) * fib(n - 2) + 1; }
__device__ __noinline__ float cheap(const float* p, long long i) { return p[i]; }
__device__ __noinline__ float costly(const float* p, long long i) { return through_stack<16>(p, (int)i); }
__device__ float (*targets[2])(const float*, long long);

__global__ void plain(float* p) { p[0] = table[threadIdx.x] + three[threadIdx.x] + counters[1] + seeds[threadIdx.x]; }
__global__ void calls_middle(float* p, int i) { p[0] = middle(p, i); }
__global__ void calls_leaf(float* p, int i) { p[0] = leaf(p, i); }
__global__ void recursive(int* p) { p[0] = fib(p[1]); }
__global__ void takes_addresses() { targets[0] = cheap, targets[1] = costly; }
__global__ void indirect(float* p, int i) { p[0] = targets[i](p, i); }
__global__ void __launch_bounds__(128, 4) bounded(float* p) {
    __shared__ float tile[256];
    tile[threadIdx.x] = p[0];
    __syncthreads();
    asm volatile("bar.sync 2;");
    p[1] = tile[3];
}
__global__ void dynamic_smem(float* p) {
    extern __shared__ float dynamic[];
    dynamic[threadIdx.x] = p[0];
    __syncthreads();
    p[1] = dynamic[3];
}
__global__ void __launch_bounds__(1024, 1) spills(float* p, int n) {
    float a[80];
#pragma unroll
    for (int k = 0; k < 80; k++) a[k] = p[k * 1024 + threadIdx.x];
#pragma unroll 1
    for (int i = 0; i < n; i++)
#pragma unroll
        for (int k = 0; k < 80; k++) a[k] = a[k] * a[(k + 7) % 80] + p[i];
#pragma unroll
    for (int k = 0; k < 80; k++) p[k * 1024 + threadIdx.x] = a[k];
}
}
