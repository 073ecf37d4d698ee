// Answers from NVIDIA's headers, for comparison with ptxwatch's own. It is loaded with ctypes and links to nothing,
// because a toolkit's host compiler comes without libraries. ARCHS lists those to ask libcu++ about, as in 80,90.
#include <cuda/devices>
#include <cuda_occupancy.h>

template <int... Numbers>
static constexpr cuda::arch_traits_t traits[] = {cuda::arch_traits_for(static_cast<cuda::arch_id>(Numbers))...};

extern "C" int limits(const int* question, int* answer) {
    const auto& arch = traits<ARCHS>[question[0]];
    *answer++ = arch.max_warps_per_multiprocessor;
    *answer++ = arch.max_blocks_per_multiprocessor;
    *answer++ = arch.max_shared_memory_per_multiprocessor;
    *answer++ = arch.max_shared_memory_per_block_optin;
    *answer++ = arch.reserved_shared_memory_per_block;
    *answer++ = arch.max_registers_per_multiprocessor;
    *answer++ = arch.max_registers_per_block;
    return 0;
}

extern "C" int occupancy(const int* question, int* answer) {
    cudaOccDeviceProp device;
    device.maxThreadsPerBlock = 1024;
    device.warpSize = 32;
    device.sharedMemPerBlock = 48 * 1024;
    device.numSms = 1;
    device.computeMajor = *question++;
    device.computeMinor = *question++;
    device.maxThreadsPerMultiprocessor = *question++;
    device.sharedMemPerMultiprocessor = *question++;
    device.sharedMemPerBlockOptin = *question++;
    device.reservedSharedMemPerBlock = *question++;
    device.regsPerMultiprocessor = *question++;
    device.regsPerBlock = *question++;

    cudaOccFuncAttributes kernel;
    kernel.shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN;
    kernel.numRegs = *question++;
    kernel.sharedSizeBytes = *question++;
    const size_t dynamic = kernel.maxDynamicSharedSizeBytes = *question++;
    kernel.numBlockBarriers = *question++;
    kernel.maxThreadsPerBlock = *question++;
    const int block_size = *question++;

    const cudaOccDeviceState state;
    cudaOccResult result, probe;
    int grid, best, largest = kernel.maxThreadsPerBlock;
    if (cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &kernel, &state, block_size, dynamic)) return 1;
    if (cudaOccMaxPotentialOccupancyBlockSize(&grid, &best, &device, &kernel, &state, dynamic)) return 1;
    for (; largest > 0; largest = (largest - 1) / 32 * 32) {
        if (cudaOccMaxActiveBlocksPerMultiprocessor(&probe, &device, &kernel, &state, largest, dynamic)) return 1;
        if (probe.activeBlocksPerMultiprocessor) break;
    }
    *answer++ = result.activeBlocksPerMultiprocessor;
    *answer++ = best;
    *answer++ = largest;
    *answer++ = result.limitingFactors;
    return 0;
}
