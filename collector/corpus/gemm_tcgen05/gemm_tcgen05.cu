// C = A * B in half precision, for a tall A and a B of 16 columns. A block makes 128 rows, one for each thread.
// Both inputs come packed in steps of K = 16, as 8 x 8 core matrices.

constexpr int ROWS = 128, COLUMNS = 16, DEPTH = 16;
constexpr int A_VECTORS = ROWS * DEPTH / 8, B_VECTORS = COLUMNS * DEPTH / 8;

#if defined(__CUDA_ARCH_FEAT_SM100_ALL)
__device__ unsigned shared_address(const void* pointer) { return (unsigned)__cvta_generic_to_shared(pointer); }

// Core matrices lie 128 bytes apart along K, and 256 bytes apart along the rows.
__device__ unsigned long long descriptor(const uint4* tile) {
    return (shared_address(tile) & 0x3ffff) >> 4 | (128ull >> 4) << 16 | (256ull >> 4) << 32 | 1ull << 46;
}

struct Accumulator {
    unsigned address, phase = 0;
    bool started = false;
    unsigned long long* done;

    __device__ Accumulator() {
        __shared__ unsigned slot;
        __shared__ unsigned long long barrier;
        done = &barrier;
        if (threadIdx.x == 0) asm volatile("mbarrier.init.shared::cta.b64 [%0], 1;" :: "r"(shared_address(done)));
        if (threadIdx.x < 32)
            asm volatile("tcgen05.alloc.cta_group::1.sync.aligned.shared::cta.b32 [%0], 32;" :: "r"(shared_address(&slot)) : "memory");
        __syncthreads();
        address = slot;
    }

    // One thread issues the product for the whole block, and all wait until the tiles may be overwritten.
    __device__ void add_product(const uint4* a, const uint4* b) {
        constexpr unsigned shape = 1 << 4 | (COLUMNS >> 3) << 17 | (ROWS >> 4) << 24;
        asm volatile("fence.proxy.async;" ::: "memory");
        __syncthreads();
        if (threadIdx.x == 0) {
            asm volatile("{ .reg .pred p; setp.ne.u32 p, %4, 0; tcgen05.mma.cta_group::1.kind::f16 [%0], %1, %2, %3, p; }"
                         :: "r"(address), "l"(descriptor(a)), "l"(descriptor(b)), "r"(shape), "r"((unsigned)started));
            asm volatile("tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 [%0];"
                         :: "r"(shared_address(done)) : "memory");
        }
        for (unsigned arrived = 0; !arrived;)
            asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                         : "=r"(arrived) : "r"(shared_address(done)), "r"(phase) : "memory");
        phase ^= 1;
        started = true;
    }

    __device__ void store(float* row) {
        asm volatile("tcgen05.fence::after_thread_sync;");
        for (int column = 0; column < COLUMNS; column += 4) {
            float4 part;
            asm volatile("tcgen05.ld.sync.aligned.32x32b.x4.b32 {%0, %1, %2, %3}, [%4]; tcgen05.wait::ld.sync.aligned;"
                         : "=f"(part.x), "=f"(part.y), "=f"(part.z), "=f"(part.w)
                         : "r"(address + (threadIdx.x / 32 * 32 << 16) + column));
            *reinterpret_cast<float4*>(row + column) = part;
        }
        __syncthreads();
        if (threadIdx.x < 32) asm volatile("tcgen05.dealloc.cta_group::1.sync.aligned.b32 %0, 32;" :: "r"(address));
    }
};
#else
__device__ float element(const uint4* tile, int row, int k) {
    float value;
    unsigned short bits = reinterpret_cast<const unsigned short*>(tile)[row / 8 * 128 + k / 8 * 64 + row % 8 * 8 + k % 8];
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
}

struct Accumulator {
    float sum[COLUMNS] = {};

    __device__ void add_product(const uint4* a, const uint4* b) {
        __syncthreads();
#pragma unroll 1
        for (int k = 0; k < DEPTH; ++k)
            for (int column = 0; column < COLUMNS; ++column) sum[column] += element(a, threadIdx.x, k) * element(b, column, k);
        __syncthreads();
    }

    __device__ void store(float* row) {
        for (int column = 0; column < COLUMNS; ++column) row[column] = sum[column];
    }
};
#endif

__global__ void __launch_bounds__(ROWS) tensor_memory_gemm(const uint4* a, const uint4* b, float* c, int steps) {
    __shared__ __align__(128) uint4 a_tile[A_VECTORS];
    __shared__ __align__(128) uint4 b_tile[B_VECTORS];
    Accumulator result;
    for (int step = 0; step < steps; ++step) {
        for (int i = threadIdx.x; i < A_VECTORS; i += ROWS) a_tile[i] = a[(blockIdx.x * steps + step) * A_VECTORS + i];
        if (threadIdx.x < B_VECTORS) b_tile[threadIdx.x] = b[step * B_VECTORS + threadIdx.x];
        result.add_product(a_tile, b_tile);
    }
    result.store(c + (blockIdx.x * ROWS + threadIdx.x) * COLUMNS);
}
