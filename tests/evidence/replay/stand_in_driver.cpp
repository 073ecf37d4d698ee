// A STAND-IN for NVIDIA's driver and for CUPTI, so that the real library and the real pack run where there is no GPU.
//
// It runs no machine code. Device memory is the host's, the comparing kernel is compiled for the host, and the kernels
// of scripted.cu act as `run_scripted` says. Its times are made up, so it shows nothing about a real card.
#include <dlfcn.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <string>
#include <vector>

#include "../../../evidence/replay/native/cuda_abi.h"

#define __device__
#define __global__
#define __longlong_as_double(bits) __builtin_bit_cast(double, bits)
#define __double_as_longlong(value) __builtin_bit_cast(long long, value)
#define atomicAdd(place, value) (*(place) += (value))
#define atomicMax(place, value) (*(place) = std::max(*(place), value))
constexpr struct { unsigned x; } blockIdx{0}, threadIdx{0}, blockDim{1}, gridDim{1};
#include "../../../evidence/replay/native/compare.cu"

namespace {

using std::size_t;
using std::string;

constexpr Status INVALID = 1, NO_DEVICE = 100, NOT_FOUND = 500, ILLEGAL_ADDRESS = 700, CAPTURE_SPOILT = 901;
constexpr int COUNT = 64;
constexpr size_t FREE_BYTES = size_t{8} << 30;

struct Module {
    bool odd;  // Whether the toolkit that misbehaves built it.
    int step = 0;
};
struct Function {
    Module* module;
    string name;
};
struct Allocation {
    size_t size;
    int file;
};

auto& allocations = *new std::map<Address, Allocation>();
auto& activities = *new std::vector<KernelActivity>();
Callback subscriber;
BufferCompleted buffer_completed;
Status failure;
float milliseconds;
unsigned launches;
bool recording;

void* at(Address address) { return reinterpret_cast<void*>(address); }

template <typename Work>
Status traced(const char* name, const void* arguments, Work work, const char* symbol = nullptr) {
    Status status = 0;
    DriverCall call{DriverCall::ENTER, name, arguments, &status, symbol, nullptr};
    if (subscriber) subscriber(nullptr, DRIVER_DOMAIN, 0, &call);
    status = work();
    call.site = DriverCall::EXIT;
    if (subscriber) subscriber(nullptr, DRIVER_DOMAIN, 0, &call);
    return status;
}

// Far apart and at random, as the driver's are, so that another process can have the same addresses.
Address map(size_t size, int file) {
    Address wanted = (Address(getpid() % 1024 + 16) << 36) + (Address(launches++) << 30) % (Address(1) << 36);
    void* address = mmap(at(wanted), size, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    allocations[Address(address)] = {size, file};
    return Address(address);
}

Status allocate(const char* name, Address* address, size_t size) {
    AllocateArguments arguments{address, size};
    return traced(name, &arguments, [&] {
        int file = memfd_create("stand-in", 0);
        if (ftruncate(file, off_t(size))) return INVALID;
        *address = map(size, file);
        return 0;
    });
}

Status unmap(Address address) {
    auto found = allocations.find(address);
    if (found == allocations.end()) return INVALID;
    munmap(at(address), found->second.size);
    close(found->second.file);
    allocations.erase(found);
    return 0;
}

bool is_mapped(const void* pointer) {
    auto holder = allocations.upper_bound(Address(pointer));
    return holder != allocations.begin() && (--holder, Address(pointer) < holder->first + holder->second.size);
}

void run_scripted(const Function& function, int* data, unsigned blocks) {
    const string& name = function.name;
    bool odd = function.module->odd;
    auto is = [&](const char* part) { return name.find(part) != string::npos; };
    milliseconds = (odd && (is("slow") || blocks > 1) ? 1.5f : 1.0f) + float(launches++ % 5) / 1000;
    if (is("through_pointer")) data = *reinterpret_cast<int**>(data);
    if (!is_mapped(data) || (odd && is("faults"))) {
        failure = ILLEGAL_ADDRESS;
        return;
    }
    if (odd && is("hangs")) sleep(60);
    for (int index = 0; index < COUNT; ++index) {
        if (is("rounds"))
            reinterpret_cast<float*>(data)[index] = odd ? 1.0000001f : 1.0f;
        else if (is("lazy"))
            data[index] = odd && index ? data[index] : 9;
        else if (is("races"))
            data[index] = int(launches) + getpid() * 1000;
        else if (is("reads_process"))
            data[index] = getpid();
        else
            data[index] += is("with_variable") ? function.module->step : 1 + (odd && is("wrong") && index == 7);
    }
}

Status run(Handle handle, void** parameters, unsigned blocks) {
    auto& function = *static_cast<Function*>(handle);
    if (function.name == "compare") {
        auto bytes = [&](int index) { return *static_cast<unsigned char**>(parameters[index]); };
        compare(bytes(0), bytes(1), Word(bytes(2)), reinterpret_cast<Comparison*>(bytes(3)));
        return 0;
    }
    run_scripted(function, *static_cast<int**>(parameters[0]), blocks);
    activities.push_back({KERNEL_ACTIVITY, {}, 1000, 2000, {}, {blocks, 1, 1}, {COUNT, 1, 1}, {}, function.name.c_str()});
    return 0;
}

const char* symbol_of(Handle function) { return static_cast<Function*>(function)->name.c_str(); }

template <typename Value>
Status give(Value* place, Value value) {
    *place = value;
    return 0;
}

}  // namespace

#define API extern "C" __attribute__((visibility("default"))) Status
#define NOTHING_TO_DO(name) \
    API name() { return 0; }

NOTHING_TO_DO(cuCtxSetCurrent) NOTHING_TO_DO(cuCtxSetLimit) NOTHING_TO_DO(cuDevicePrimaryCtxRetain)
NOTHING_TO_DO(cuEventCreate) NOTHING_TO_DO(cuEventRecord) NOTHING_TO_DO(cuFuncSetAttribute)
NOTHING_TO_DO(cuMemCreate) NOTHING_TO_DO(cuMemRelease) NOTHING_TO_DO(cuMemSetAccess) NOTHING_TO_DO(cuModuleUnload)
NOTHING_TO_DO(cuDeviceGet) NOTHING_TO_DO(cuDeviceGetPCIBusId) NOTHING_TO_DO(cuGetErrorString)
NOTHING_TO_DO(cuptiEnableDomain) NOTHING_TO_DO(cuptiEnableCallback) NOTHING_TO_DO(cuptiActivityEnable)
NOTHING_TO_DO(nvmlInit_v2) NOTHING_TO_DO(nvmlDeviceGetHandleByPciBusId_v2)

API cuInit() {
    if (std::getenv("STAND_IN_NO_DEVICE")) return NO_DEVICE;
    if (const char* library = std::getenv("CUDA_INJECTION64_PATH")) {
        setenv("PTXWATCH_REPLAY_CUPTI", "libcuda.so.1", 1);
        reinterpret_cast<int (*)()>(dlsym(dlopen(library, RTLD_NOW), "InitializeInjection"))();
    }
    return 0;
}
API cuDriverGetVersion(int* version) { return give(version, 13000); }
API cuDeviceGetName(char* name) { return std::strcpy(name, "Stand-in driver"), 0; }
API cuDeviceGetUuid_v2(char* uuid) { return std::memset(uuid, 7, 16), 0; }
API cuDeviceGetAttribute(int* value, int attribute) {
    if (attribute == 20) return give(value, std::getenv("STAND_IN_EXCLUSIVE") ? 3 : 0);
    return give(value, attribute == 75 ? 9 : attribute == 16);
}
API cuCtxGetDevice(int* device) { return give(device, 0); }
API cuCtxGetLimit(size_t* limit) { return give(limit, size_t{1024}); }
API cuCtxSynchronize() { return recording ? failure = CAPTURE_SPOILT : failure; }
API cuEventElapsedTime(float* elapsed) { return give(elapsed, milliseconds); }
API nvmlDeviceGetComputeRunningProcesses_v3(Handle, unsigned* count) {
    return give(count, std::getenv("STAND_IN_SHARED") ? 3u : 2u);
}

API cuMemGetInfo_v2(size_t* free, size_t* capacity) { return give(free, *capacity = FREE_BYTES); }
API cuMemAlloc_v2(Address* address, size_t size) { return allocate("cuMemAlloc_v2", address, size); }
API cuMemAllocManaged(Address* address, size_t size) { return allocate("cuMemAllocManaged", address, size); }
API cuMemAllocAsync(Address* address, size_t size) { return allocate("cuMemAllocAsync", address, size); }
API cuMemHostAlloc(Address* address, size_t size) { return allocate("cuMemHostAlloc", address, size); }
API cuMemFree_v2(Address address) {
    return traced("cuMemFree_v2", &address, [&] { return unmap(address); });
}
API cuMemAddressReserve(Address* address, size_t size, size_t, Address wanted) {
    return give(address, Address(mmap(at(wanted), size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)));
}
API cuMemAddressFree(Address address, size_t size) { return munmap(at(address), size); }
API cuMemHostRegister_v2(Address address, size_t size) { return allocations[address] = {size, -1}, 0; }
API cuMemHostUnregister(Address address) { return !allocations.erase(address); }
API cuMemMap(Address address, size_t size) {
    return cuMemHostRegister_v2(address, size) || mprotect(at(address), size, PROT_READ | PROT_WRITE);
}
API cuMemUnmap(Address address) { return cuMemHostUnregister(address); }
API cuMemcpy(void* target, void* source, size_t size) { return std::memmove(target, source, size), 0; }
API cuMemcpyAsync(void* target, void* source, size_t size) { return cuMemcpy(target, source, size); }
API cuMemcpyDtoH_v2(void* target, void* source, size_t size) { return cuMemcpy(target, source, size); }
API cuMemsetD8Async(void* target, int value, size_t size) {
    if (size < 1 << 20) std::memset(target, value, size);  // A larger one only flushes the cache.
    return 0;
}
API cuIpcGetMemHandle(IpcHandle* handle, Address address) {
    std::snprintf(reinterpret_cast<char*>(handle), 64, "/proc/%d/fd/%d", getpid(), allocations.at(address).file);
    return 0;
}
API cuIpcOpenMemHandle_v2(Address* address, IpcHandle handle) {
    int file = open(reinterpret_cast<char*>(&handle), O_RDWR);
    return give(address, map(size_t(lseek(file, 0, SEEK_END)), file));
}
API cuIpcCloseMemHandle(Address address) { return unmap(address); }

API cuModuleLoadData(Module** module, const char* cubin) {
    size_t names_end;  // The section headers follow all names.
    std::memcpy(&names_end, cubin + 0x28, sizeof names_end);
    *module = new Module{memmem(cubin, names_end, "odd_toolkit", 11) != nullptr};
    LoadedModule loaded{0, names_end, cubin};
    ResourceEvent event{nullptr, nullptr, &loaded};
    if (subscriber) subscriber(nullptr, RESOURCE_DOMAIN, MODULE_LOADED, &event);
    return 0;
}
API cuModuleGetFunction(Function** function, Module* module, const char* name) {
    return give(function, new Function{module, name});
}
API cuModuleGetGlobal_v2(int** address, size_t* size, Module* module, const char* name) {
    return std::strstr(name, "step") ? give(address, &module->step) + give(size, sizeof(int)) : NOT_FOUND;
}
API cuFuncGetModule(Module** module, Function* function) { return give(module, function->module); }
API cuFuncGetParamInfo(Function*, size_t index, size_t* offset, size_t* size) {
    return index ? INVALID : give(offset, size_t{0}) + give(size, sizeof(Address));
}
API cuFuncGetAttribute(int* value, int attribute) { return give(value, attribute ? 8 : 1024); }
API cuOccupancyMaxActiveBlocksPerMultiprocessor(int* blocks) { return give(blocks, 32); }

API cuStreamBeginCapture_v2() {
    return traced("cuStreamBeginCapture_v2", nullptr, [] { return give(&recording, true); });
}
API cuStreamEndCapture() {
    return traced("cuStreamEndCapture", nullptr, [] { return give(&recording, false) + failure; });
}
API cuLaunchKernelEx(const LaunchConfig* config, Handle function, void** parameters) {
    LaunchExArguments arguments{config, function, parameters, nullptr};
    auto work = [&] { return run(function, parameters, config->shape.grid[0]); };
    return traced("cuLaunchKernelEx", &arguments, work, symbol_of(function));
}
// For each call whose arguments begin as cuLaunchKernel's do.
API stand_in_launch(const char* name, Handle function, void** parameters) {
    LaunchArguments arguments{function, {{1, 1, 1}, {COUNT, 1, 1}, 0}, nullptr, parameters, nullptr};
    return traced(name, &arguments, [&] { return run(function, parameters, 1); }, symbol_of(function));
}
API cuLaunchKernel(Handle function, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, unsigned, Handle,
                   void** parameters) {
    return stand_in_launch("cuLaunchKernel", function, parameters);
}

API cuptiSubscribe(Handle*, Callback callback) { return give(&subscriber, callback); }
API cuptiActivityRegisterCallbacks(BufferRequested, BufferCompleted completed) {
    return give(&buffer_completed, completed);
}
API cuptiActivityFlushAll() { return buffer_completed(nullptr, 0, nullptr, 0, 0), 0; }
API cuptiActivityGetNextRecord(void*, size_t, KernelActivity** record) {
    *record = *record ? *record + 1 : activities.data();
    return *record == activities.data() + activities.size();
}
