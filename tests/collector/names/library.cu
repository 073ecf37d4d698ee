// Calls that differ only in a user's type or functor, to be told apart and paired across versions of CUB.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_scan.cuh>

namespace app {
template <int N> struct Blend {
    __device__ float operator()(float a, float b) const { return a + b * N; }
};
}

void run(void* workspace, size_t& bytes, float* floats, int* ints, unsigned* counts, int n) {
    cub::DeviceReduce::Sum(workspace, bytes, ints, ints, n);
    cub::DeviceReduce::Sum(workspace, bytes, counts, counts, n);
    cub::DeviceReduce::Reduce(workspace, bytes, floats, floats, n, app::Blend<2>(), 0.0f);
    cub::DeviceReduce::Reduce(workspace, bytes, floats, floats, n, app::Blend<3>(), 0.0f);
    cub::DeviceScan::InclusiveSum(workspace, bytes, floats, floats, n);
}
