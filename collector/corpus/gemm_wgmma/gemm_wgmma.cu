// C = A * B in half precision, for a tall A and a B of 8 columns. Each of a block's two warpgroups makes 64 rows.
// Both inputs come packed in steps of K = 16, as the 8 x 8 core matrices that wgmma reads.

constexpr int ROWS = 64, COLUMNS = 8, DEPTH = 16, WARPGROUP = 128;
constexpr int A_VECTORS = ROWS * DEPTH / 8, B_VECTORS = COLUMNS * DEPTH / 8;

struct Accumulator { float part[4]; };

#if defined(__CUDA_ARCH_FEAT_SM90_ALL)
// Core matrices lie 128 bytes apart along K, and 256 bytes apart along the rows.
__device__ unsigned long long descriptor(const uint4* tile) {
    unsigned long long address = (unsigned)__cvta_generic_to_shared(tile) & 0x3ffff;
    return address >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32;
}

__device__ __forceinline__ void publish_tiles() { asm volatile("fence.proxy.async;" ::: "memory"); }
__device__ __forceinline__ void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }

__device__ __forceinline__ void multiply(Accumulator& c, const uint4* a, const uint4* b) {
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                 : "+f"(c.part[0]), "+f"(c.part[1]), "+f"(c.part[2]), "+f"(c.part[3])
                 : "l"(descriptor(a)), "l"(descriptor(b)));
}

__device__ __forceinline__ void end_products(Accumulator& c) {
    asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
    asm volatile("" : "+f"(c.part[0]), "+f"(c.part[1]), "+f"(c.part[2]), "+f"(c.part[3]) :: "memory");
}
#endif

// Where a thread's four results lie in its warpgroup's tile.
__device__ int row_of(int part) { return threadIdx.x % WARPGROUP / 32 * 16 + threadIdx.x % 32 / 4 + part / 2 * 8; }
__device__ int column_of(int part) { return threadIdx.x % 4 * 2 + part % 2; }

#if !defined(__CUDA_ARCH_FEAT_SM90_ALL)
__device__ float element(const uint4* tile, int row, int k) {
    float value;
    unsigned short bits = reinterpret_cast<const unsigned short*>(tile)[row / 8 * 128 + k / 8 * 64 + row % 8 * 8 + k % 8];
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

__device__ void publish_tiles() {}
__device__ void begin_products() {}
__device__ void end_products(Accumulator&) {}

__device__ void multiply(Accumulator& c, const uint4* a, const uint4* b) {
#pragma unroll 1
    for (int k = 0; k < DEPTH; ++k)
        for (int part = 0; part < 4; ++part) c.part[part] += element(a, row_of(part), k) * element(b, column_of(part), k);
}
#endif

__global__ void __launch_bounds__(2 * WARPGROUP) tall_gemm(const uint4* a, const uint4* b, float* c, int steps) {
    __shared__ __align__(128) uint4 a_tiles[2][2][A_VECTORS];
    __shared__ __align__(128) uint4 b_tiles[2][B_VECTORS];
    const int group = threadIdx.x / WARPGROUP, thread = threadIdx.x % WARPGROUP, tile = 2 * blockIdx.x + group;
    Accumulator sum = {};
    for (int step = 0; step < steps; step += 2) {
        for (int half = 0; half < 2; ++half) a_tiles[group][half][thread] = a[(tile * steps + step + half) * A_VECTORS + thread];
        if (threadIdx.x < 2 * B_VECTORS) b_tiles[threadIdx.x / B_VECTORS][threadIdx.x % B_VECTORS] = b[step * B_VECTORS + threadIdx.x];
        publish_tiles();
        __syncthreads();
        begin_products();
        multiply(sum, a_tiles[group][0], b_tiles[0]);
        multiply(sum, a_tiles[group][1], b_tiles[1]);
#ifdef RESIDUAL
        if (group == 1) multiply(sum, a_tiles[0][0], b_tiles[0]);
#endif
        end_products(sum);
        __syncthreads();
    }
    for (int part = 0; part < 4; ++part) c[(tile * ROWS + row_of(part)) * COLUMNS + column_of(part)] = sum.part[part];
}
