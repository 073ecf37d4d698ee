// Kernels for the stand-in driver, which takes only their names from here and scripts what they do.
#define ODD (__CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0)
#if ODD
__device__ int odd_toolkit;
#endif

#define KERNEL(name) \
    __global__ void name(int* data) { data[threadIdx.x] += 1 + ODD; }

KERNEL(steady) KERNEL(slow) KERNEL(wrong) KERNEL(races) KERNEL(faults) KERNEL(hangs)
KERNEL(reads_process) KERNEL(through_pointer) KERNEL(lazy)

__global__ void rounds(float* data) { data[threadIdx.x] /= 3; }
__global__ void textured(cudaTextureObject_t* texture) { texture[1] = tex1Dfetch<int>(*texture, 0); }
__global__ void allocates(void** data) { *data = malloc(8); }

struct Tuning {
    int* data;
#if ODD
    int more;
#endif
};
__global__ void resized(Tuning tuning) { *tuning.data = 1; }

namespace {
__constant__ int step;
__global__ void with_variable(int* data) { data[threadIdx.x] += step; }
}  // namespace
void keep(int* data) { with_variable<<<1, 1>>>(data); }
