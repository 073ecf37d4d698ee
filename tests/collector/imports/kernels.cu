__constant__ float table[10];

__device__ __noinline__ float through_stack(float* p, int i) {
    volatile float a[8];
    a[i & 7] = p[0];
    return a[1];
}

template <int N> __global__ void __launch_bounds__(128) shared(float* p) {
    __shared__ float tile[N];
    tile[threadIdx.x % N] = p[0];
    __syncthreads();
    p[1] = tile[3] + table[threadIdx.x];
}

static __global__ void calls(float* p, int i) { p[0] = through_stack(p, i); }

void launch(float* p) {
    shared<8><<<1, 1>>>(p);
    shared<512><<<1, 1>>>(p);
    calls<<<1, 1>>>(p, 1);
}
