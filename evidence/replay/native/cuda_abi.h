// The parts of the driver's and CUPTI's binary interfaces that the library uses, so that it builds with no CUDA headers.
// A record that only CUPTI makes is declared up to the last field that is read.
#pragma once
#include <cstddef>
#include <cstdint>

using Status = int;  // 0 is success.
using Address = std::uint64_t;
using Handle = void*;

struct LaunchShape {
    unsigned grid[3], block[3], dynamic_smem;
};
struct LaunchAttribute {
    unsigned char bytes[72];
};
struct LaunchConfig {
    LaunchShape shape;
    Handle stream;
    LaunchAttribute* attributes;
    unsigned attribute_count;
};

// The arguments of driver calls, as CUPTI hands them to a callback.
struct LaunchArguments {
    Handle function;
    LaunchShape shape;
    Handle stream;
    void** parameters;
    void** extra;  // A cooperative launch has none.
};
struct LaunchExArguments {
    const LaunchConfig* config;
    Handle function;
    void** parameters;
    void** extra;
};
struct AllocateArguments {
    Address* address;
    std::size_t size;
};
struct AllocatePitchArguments {
    Address* address;
    std::size_t* pitch;
    std::size_t width, height;
};
struct RangeArguments {
    Address address;
    std::size_t size;  // Calls that free have none.
};

struct DriverCall {
    enum : int { ENTER, EXIT } site;
    const char* name;
    const void* arguments;
    const Status* status;
    const char* symbol;
    Handle context;
};
struct LoadedModule {
    std::uint32_t id;
    std::size_t size;
    const char* cubin;
};
struct ResourceEvent {
    Handle context, stream;
    const LoadedModule* module;
};
struct KernelActivity {
    int kind;
    char settings[12];
    std::uint64_t start, end;
    char place[20];
    unsigned grid[3], block[3];
    char resources[28];
    const char* symbol;
};
struct IpcHandle {
    unsigned char bytes[64];
};

using Callback = void (*)(void* user, int domain, unsigned id, const void* data);
using BufferRequested = void (*)(std::uint8_t** buffer, std::size_t* size, std::size_t* most_records);
using BufferCompleted = void (*)(Handle, std::uint32_t, std::uint8_t* buffer, std::size_t, std::size_t filled);

constexpr int DRIVER_DOMAIN = 1, RESOURCE_DOMAIN = 3, KERNEL_ACTIVITY = 10;
constexpr unsigned CONTEXT_ENDING = 2, MODULE_LOADED = 6;
constexpr int MAX_THREADS = 0, STATIC_SMEM = 1, MAX_DYNAMIC_SMEM = 8, CARVE_OUT = 9, NON_PORTABLE_CLUSTERS = 14;
constexpr int STACK_LIMIT = 0;
constexpr std::uintptr_t EXTRA_BUFFER = 1;
