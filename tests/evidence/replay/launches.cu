// Launches in every way that real programs do, and checks its own results. Some kernels misbehave under nvcc 12.0.
#include <cooperative_groups.h>
#include <cuda.h>
#include <dlfcn.h>

#include <cstdio>
#include <cub/device/device_reduce.cuh>
#include <thread>

constexpr bool ODD = __CUDACC_VER_MAJOR__ == 12 && __CUDACC_VER_MINOR__ == 0;
constexpr int N = 1 << 16, BLOCK = 256, GRID = N / BLOCK;

__device__ int at() { return blockIdx.x * blockDim.x + threadIdx.x; }

template <int Kind>
__global__ void add_one(int* data) { data[at()] += 1; }
enum { DEVICE, MANAGED, PINNED, POOLED, THREAD_A, THREAD_B, GRAPH, REGISTERED, DRIVER, AFTER_RESET };

namespace {
__constant__ int step;
__device__ int calls;
__global__ void with_variables(int* data, int* alias) {
    data[at()] += step;
    if (at() == 0) ++calls, atomicAdd(alias, 1);
}
}  // namespace

__global__ void through_pointer(int** table) { table[0][at()] += 1; }
__global__ void cooperative(int* data) {
    data[at()] += 1;
    cooperative_groups::this_grid().sync();
}
__global__ void with_config(int* data) {
    extern __shared__ int room[];
    room[15000 + threadIdx.x] = 1;
    __syncthreads();
    data[at()] += room[15000 + (threadIdx.x ^ 1)];
}
__managed__ int managed_count;
__global__ void counts() { ++managed_count; }
__device__ __noinline__ int doubled(int value) { return 2 * value; }
__global__ void calls_function(int* data) { data[at()] = doubled(at()); }
__global__ void prints() { printf("printed once\n"); }
__global__ void sums(float* total) { atomicAdd(total + at() % 4, 1.0f / (at() + 1)); }
__global__ void appends(int* list, int* count) { list[atomicAdd(count, 1)] = at(); }
__global__ void textured(int* data, cudaTextureObject_t texture) { data[at()] = tex1Dfetch<int>(texture, at()); }
__global__ void slow(int* data) {
    unsigned value = at();
    for (int round = 0; round < (ODD ? 40000 : 20000); ++round) value = value * value + 12345;
    data[at()] += value == 1 && blockDim.y > 1;
}
__global__ void wrong(int* data) { data[at()] = ODD ? 8 : 7; }
__global__ void faults(int* data) { (ODD ? (int*)8 : data)[at()] = 1; }
__global__ void hangs(volatile int* data) {
    // Longer than a replay waits, but it ends by itself.
    for (long long began = clock64(); ODD && data[0] != -1 && clock64() - began < 20'000'000'000;) {}
}

bool all_are(const int* data, int value) {
    static int host[N];
    cudaMemcpy(host, data, sizeof host, cudaMemcpyDefault);
    for (int each : host)
        if (each != value) return false;
    return true;
}

int main() {
    int *device, *managed, *pinned, *pooled, *other, *count, *alias, **table;
    cudaStream_t stream;
    cudaStreamCreate(&stream);
    cudaMalloc(&device, 4 * N), cudaMalloc(&other, 4 * N), cudaMalloc(&count, 16), cudaMalloc(&table, 8);
    cudaMallocManaged(&managed, 4 * N), cudaMallocHost(&pinned, 4 * N), cudaMallocAsync(&pooled, 4 * N, stream);
    cudaStreamSynchronize(stream);
    for (int* each : {device, managed, pinned, pooled, other}) cudaMemset(each, 0, 4 * N);
    int five = 5;
    cudaMemcpyToSymbol(step, &five, 4), cudaGetSymbolAddress((void**)&alias, calls);
    cudaMemcpy(table, &device, 8, cudaMemcpyDefault);

    for (int round = 0; round < 40; ++round) add_one<DEVICE><<<GRID, BLOCK>>>(device);
    add_one<MANAGED><<<GRID, BLOCK>>>(managed);
    add_one<PINNED><<<GRID, BLOCK>>>(pinned);
    add_one<POOLED><<<GRID, BLOCK, 0, stream>>>(pooled);
    with_variables<<<GRID, BLOCK>>>(device, alias);
    through_pointer<<<GRID, BLOCK>>>(table);
    void* arguments[] = {&other};
    cudaLaunchCooperativeKernel((void*)cooperative, 8, BLOCK, arguments);
    cudaFuncSetAttribute(with_config, cudaFuncAttributeMaxDynamicSharedMemorySize, 64000);
    cudaLaunchConfig_t config{GRID, BLOCK, 64000, stream};
    cudaLaunchKernelEx(&config, with_config, device);
    prints<<<1, 1>>>();
    cudaDeviceSynchronize();

    std::thread a([&] { for (int i = 0; i < 50; ++i) add_one<THREAD_A><<<GRID, BLOCK, 0, cudaStreamPerThread>>>(managed); });
    std::thread b([&] { for (int i = 0; i < 50; ++i) add_one<THREAD_B><<<GRID, BLOCK, 0, stream>>>(pooled); });
    a.join(), b.join();

    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
    add_one<GRAPH><<<GRID, BLOCK, 0, stream>>>(device);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiateWithFlags(&runnable, graph, 0), cudaGraphLaunch(runnable, stream);

    static int registered[N];
    cudaHostRegister(registered, sizeof registered, cudaHostRegisterMapped);
    add_one<REGISTERED><<<GRID, BLOCK>>>(registered);
    cudaFunction_t function;
    cudaGetFuncBySymbol(&function, (void*)add_one<DRIVER>);
    size_t size = sizeof device;
    void* extra[] = {CU_LAUNCH_PARAM_BUFFER_POINTER, &device, CU_LAUNCH_PARAM_BUFFER_SIZE, &size, CU_LAUNCH_PARAM_END};
    auto launch = (decltype(&cuLaunchKernel))dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuLaunchKernel");
    cudaDeviceSynchronize(), launch(function, GRID, 1, 1, BLOCK, 1, 1, 0, nullptr, nullptr, extra);
    cudaDeviceSynchronize(), counts<<<1, 1>>>();
    calls_function<<<GRID, BLOCK>>>(other);
    size = 4 * N;
    cub::DeviceReduce::Sum(other, size, device, count, N);

    cudaMemset(count, 0, 16), sums<<<GRID, BLOCK>>>((float*)count);
    cudaMemset(count, 0, 16), appends<<<GRID, BLOCK>>>(other, count);
    cudaResourceDesc resource{cudaResourceTypeLinear};
    resource.res.linear = {device, cudaCreateChannelDesc<int>(), 4 * N};
    cudaTextureDesc description{};
    cudaTextureObject_t texture;
    cudaCreateTextureObject(&texture, &resource, &description, nullptr);
    textured<<<GRID, BLOCK>>>(other, texture);
    for (int round = 0; round < 4; ++round) slow<<<GRID, BLOCK>>>(other);
    wrong<<<GRID, BLOCK>>>(other);
    faults<<<GRID, BLOCK>>>(other);
    hangs<<<1, 1>>>(other);

    int called;
    cudaMemcpyFromSymbol(&called, calls, 4);
    bool passed = all_are(device, 49) && all_are(managed, 51) && all_are(pinned, 1) && all_are(pooled, 51) &&
                  all_are(other, 1) && all_are(registered, 1) && called == 2 && managed_count == 1;
    passed &= cudaGetLastError() == cudaSuccess;

    cudaDeviceReset();
    cudaMalloc(&device, 4 * N), cudaMemset(device, 0, 4 * N);
    add_one<AFTER_RESET><<<GRID, BLOCK>>>(device);
    passed &= all_are(device, 1);
    puts(passed ? "PASS" : "FAIL");
    return !passed;
}
