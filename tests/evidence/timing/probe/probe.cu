struct Line {
    char unused;
    const float* input;
    short count;
    double slope;
};

namespace tables {
__constant__ float offsets[4];
}
__constant__ const float* extra;
__device__ int launches;
__device__ float bias;

__global__ void set_bias(float value) { bias = value; }

__global__ void
#ifdef NARROW
__launch_bounds__(32)
#endif
line(Line line, float* output, int* earlier_launches) {
    extern __shared__ float staged[];
#ifdef TRAP
    __trap();
#endif
    const int i = threadIdx.x;
    staged[i] = output[i] + line.input[i] * line.slope + tables::offsets[2] + extra[i] + bias;
    __syncthreads();
#ifdef OFF
    if (i == 3) staged[i] += 0.5f;
#endif
#ifdef SLOW
    for (const long long start = clock64(); clock64() - start < 1000000;) {}
#endif
    if (i < line.count) output[i] = staged[i];
    if (i == 0) *earlier_launches = launches++;
}
