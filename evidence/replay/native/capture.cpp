// The library that the driver loads into the user's program, through CUDA_INJECTION64_PATH.
//
// It launches nothing, and writes to none of the program's memory. At a chosen launch it copies that memory before and
// after the program's own launch, and waits while another process replays the launch from the copies. It speaks to the
// pack's program in lines of JSON, each of which gets one byte as its answer.
#include <dlfcn.h>
#include <elf.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdlib>
#include <cstring>
#include <future>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "cuda_abi.h"

namespace {

using std::size_t;
using std::string;
using std::to_string;
using Clock = std::chrono::steady_clock;
using Skip = std::runtime_error;

constexpr size_t MIB = 1 << 20;
constexpr size_t LEFT_FREE = 1536 * MIB;  // For the replaying process's context and its flush of the cache.
// Memory that no argument points to is saved too, up to these limits, since the kernel may follow pointers into it.
constexpr size_t MOST_OTHER_BYTES = 1024 * MIB, MOST_OTHER_PINNED_BYTES = 64 * MIB, MOST_REGIONS = 1024;
constexpr size_t MOST_SEARCHED_BYTES = 65536;
constexpr std::chrono::milliseconds PATIENCE{10000}, PATIENCE_WITH_THREADS{100};

struct Region {
    Address address;
    size_t size;
    Handle context;
    bool pinned = false;
    string variable = {};
    size_t offset = 0;  // In each of the two copies.
};

struct Capture {
    string symbol, facts;
    std::vector<Region> regions;
    Address copies = 0;
    size_t copy_size = 0;
    Clock::time_point began, launched;
};

struct Total {
    std::uint64_t launches = 0, nanoseconds = 0;
};

struct Count {
    std::uint64_t all = 0;
    std::map<unsigned, std::uint64_t> by_size;
};

struct State {
    void *driver, *cupti;
    int socket;
    pid_t process;
    size_t most_bytes;

    std::mutex gate;  // Every driver call passes it, so that holding it keeps the program's other threads off the GPU.
    std::map<Address, Region> allocations;
    std::map<string, Count> launches;
    int graphs_being_recorded = 0;
    std::vector<Address> copies_to_free;
    std::atomic<int> work_being_queued = 0;  // Calls that have passed the gate, and have not yet returned.
    std::optional<size_t> room = 0;  // What the program may allocate before the replaying process must leave the card.

    std::mutex records;  // For what CUPTI tells at any time, on any thread.
    std::map<string, std::set<string>> variables_beside;
    std::map<string, std::map<unsigned, Total>> totals;  // By symbol and size class.
};
State& state = *new State();  // Never destroyed: the driver calls back while the program exits.
thread_local bool own_call = false, queues_work = false;
thread_local Capture* capture = nullptr;

template <typename... Arguments>
Status call(void* library, const char* name, Arguments... arguments) {
    auto function = reinterpret_cast<Status (*)(Arguments...)>(dlsym(library, name));
    return function ? function(arguments...) : -1;
}

template <typename... Arguments>
void require(void* library, const char* name, Arguments... arguments) {
    if (Status status = call(library, name, arguments...)) throw Skip(name + (" gave error " + to_string(status)));
}

string quoted(const string& text) { return '"' + text + '"'; }
string field(const string& name, const string& value) { return quoted(name) + ':' + value + ','; }
string enclosed(char open, string items, char close) {
    if (!items.empty()) items.pop_back();
    return open + items + close;
}

string microseconds_since(Clock::time_point then) {
    return to_string(std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - then).count());
}

string hex(const void* data, size_t size) {
    string text;
    for (unsigned char byte : std::string_view(static_cast<const char*>(data), size))
        text += {"0123456789abcdef"[byte >> 4], "0123456789abcdef"[byte & 15]};
    return quoted(text);
}

// Whether the answer is yes. With nobody listening it is no, and the program goes on.
bool tell(const string& kind, const string& fields) {
    string line = enclosed('{', field("kind", quoted(kind)) + fields, '}') + '\n';
    for (size_t sent = 0; sent < line.size();) {
        ssize_t count = TEMP_FAILURE_RETRY(send(state.socket, &line[sent], line.size() - sent, MSG_NOSIGNAL));
        if (count <= 0) return false;
        sent += size_t(count);
    }
    char answer = 0;
    return TEMP_FAILURE_RETRY(recv(state.socket, &answer, 1, 0)) == 1 && answer == 'y';
}

void tell_skipped(const string& symbol, const string& reason) {
    tell("skipped", field("symbol", quoted(symbol)) + field("reason", quoted(reason)));
}

// Waits for the GPU, but not for ever: a kernel may be waiting for something that the program has yet to do.
void settle(Handle context, const string& work) {
    std::packaged_task<Status()> wait([context] {
        own_call = true;
        call(state.driver, "cuCtxSetCurrent", context);
        return call(state.driver, "cuCtxSynchronize");
    });
    auto done = wait.get_future();
    std::thread(std::move(wait)).detach();
    if (done.wait_for(PATIENCE) != std::future_status::ready)
        throw Skip(work + " did not end within " + to_string(PATIENCE.count() / 1000) + " s");
    if (Status status = done.get()) throw Skip(work + " failed with error " + to_string(status));
}

void free_copies() {
    for (Address copies : state.copies_to_free) call(state.driver, "cuMemFree_v2", copies);
    state.copies_to_free.clear();
}

// Memory

bool starts(std::string_view name, std::string_view prefix) { return name.substr(0, prefix.size()) == prefix; }

void forget(Address address, size_t size) {
    auto& all = state.allocations;
    auto first = all.lower_bound(address);
    if (first != all.begin() && std::prev(first)->first + std::prev(first)->second.size > address) --first;
    all.erase(first, all.lower_bound(address + size));
}

void remember(const Region& region) {
    forget(region.address, region.size);
    if (region.size) state.allocations[region.address] = region;
}

// Its memory goes with it, and the addresses are given out again.
void forget_context(Handle context) {
    std::lock_guard gate(state.gate);
    state.copies_to_free.clear();
    for (auto each = state.allocations.begin(); each != state.allocations.end();)
        each = each->second.context == context ? state.allocations.erase(each) : std::next(each);
}

void note_release(std::string_view name, const RangeArguments* range) {
    if (name == "cuMemUnmap")
        forget(range->address, range->size);
    else if (starts(name, "cuMemFree") || name == "cuMemHostUnregister")
        state.allocations.erase(range->address);
}

size_t spare_memory() {
    size_t free = 0, capacity = 0;
    call(state.driver, "cuMemGetInfo_v2", &free, &capacity);
    return std::max(free, LEFT_FREE) - LEFT_FREE;
}

void make_room(std::string_view name, const void* arguments) {
    if (!state.room || !(starts(name, "cuMemAlloc") || name == "cuMemCreate")) return;
    auto pitched = static_cast<const AllocatePitchArguments*>(arguments);
    auto plain = static_cast<const AllocateArguments*>(arguments);
    size_t size = name == "cuMemAllocPitch_v2" ? pitched->width * pitched->height : plain->size;
    if (size > *state.room) state.room = spare_memory();
    if (size <= *state.room) {
        *state.room -= size;
    } else {
        state.room.reset();
        tell("crowded", "");
    }
}

void note_allocation(std::string_view name, const void* arguments, Handle context) {
    if (name == "cuMemAllocPitch_v2") {
        auto made = static_cast<const AllocatePitchArguments*>(arguments);
        remember({*made->address, *made->pitch * made->height, context});
    } else if (starts(name, "cuMemAlloc") || starts(name, "cuMemHostAlloc")) {
        auto made = static_cast<const AllocateArguments*>(arguments);
        remember({*made->address, made->size, context, name.find("Host") != name.npos});
    } else if (name == "cuMemMap" || starts(name, "cuMemHostRegister")) {
        auto range = static_cast<const RangeArguments*>(arguments);
        remember({range->address, range->size, context, name != "cuMemMap"});
    }
}

// Strings, tables of the maths library and virtual tables. Each cubin must keep its own.
bool is_the_compilers(std::string_view name) {
    if (name.find('$') != name.npos) return true;
    return starts(name, "__cudart_") || starts(name, "__unnamed_") || starts(name, "_ZTV");
}

// Notes the variables of each module, whose names only its cubin tells.
void note_module(const LoadedModule& module) {
    if (module.size < sizeof(Elf64_Ehdr) || std::memcmp(module.cubin, ELFMAG, SELFMAG)) return;
    auto header = reinterpret_cast<const Elf64_Ehdr*>(module.cubin);
    auto sections = reinterpret_cast<const Elf64_Shdr*>(module.cubin + header->e_shoff);
    std::set<string> kernels, variables;
    for (auto table = sections; table < sections + header->e_shnum; ++table) {
        if (table->sh_type != SHT_SYMTAB) continue;
        auto symbols = reinterpret_cast<const Elf64_Sym*>(module.cubin + table->sh_offset);
        for (auto symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; ++symbol) {
            const char* name = module.cubin + sections[table->sh_link].sh_offset + symbol->st_name;
            int type = ELF64_ST_TYPE(symbol->st_info);
            if (type == STT_FUNC) kernels.insert(name);
            else if (type != STT_SECTION && symbol->st_size && !is_the_compilers(name)) variables.insert(name);
        }
    }
    std::lock_guard lock(state.records);
    for (const string& kernel : kernels) state.variables_beside[kernel].insert(variables.begin(), variables.end());
}

std::vector<Region> variables_of(Handle module, const string& symbol) {
    std::unique_lock lock(state.records);
    auto known = state.variables_beside.find(symbol);
    if (known == state.variables_beside.end()) throw Skip("the driver did not show its module");
    std::set<string> names = known->second;
    lock.unlock();
    std::vector<Region> found;
    for (const string& name : names) {
        Region each{0, 0, nullptr, false, name};
        if (!call(state.driver, "cuModuleGetGlobal_v2", &each.address, &each.size, module, name.c_str()))
            found.push_back(each);
    }
    return found;
}

// The module's variables, what they and the arguments point to, and then as much else as the limits allow.
std::vector<Region> regions_to_save(std::vector<Region> chosen, std::vector<string> searched) {
    for (const Region& variable : chosen) {
        string& bytes = searched.emplace_back(std::min(variable.size, MOST_SEARCHED_BYTES), 0);
        require(state.driver, "cuMemcpyDtoH_v2", bytes.data(), variable.address, bytes.size());
    }
    auto others = state.allocations;
    for (const string& bytes : searched) {
        for (size_t at = 0; at + sizeof(Address) <= bytes.size(); at += sizeof(Address)) {
            Address value;
            std::memcpy(&value, &bytes[at], sizeof value);
            auto holder = others.upper_bound(value);
            if (holder == others.begin() || (--holder, value >= holder->first + holder->second.size)) continue;
            chosen.push_back(holder->second);
            others.erase(holder);
        }
    }
    state.room = spare_memory();
    // Two copies here, and up to two in the replaying process.
    size_t room = std::min(state.most_bytes, *state.room / 4), needed = 0;
    for (const Region& region : chosen) needed += region.size;
    if (needed > room)
        throw Skip("it is given " + to_string(needed / MIB) + " MiB, and --memory and the card leave room to save " +
                   to_string(room / MIB));
    std::multimap<size_t, Region> by_size;
    for (auto& [address, region] : others) by_size.emplace(region.size, region);
    size_t left = std::min(room - needed, MOST_OTHER_BYTES), pinned_left = MOST_OTHER_PINNED_BYTES;
    for (auto& [size, region] : by_size) {
        if (size > left || (region.pinned && size > pinned_left) || chosen.size() >= MOST_REGIONS) continue;
        chosen.push_back(region);
        left -= size;
        if (region.pinned) pinned_left -= size;
    }
    return chosen;
}

// Launches

struct Launch {
    Handle function;
    LaunchConfig config;
    void **parameters, **extra;
    bool cooperative;
};

std::optional<Launch> launch_of(std::string_view name, const void* arguments) {
    name = name.substr(0, name.find("_ptsz"));
    if (name == "cuLaunchKernelEx") {
        auto given = static_cast<const LaunchExArguments*>(arguments);
        if (given->config) return Launch{given->function, *given->config, given->parameters, given->extra, false};
    } else if (bool cooperative = name == "cuLaunchCooperativeKernel"; cooperative || name == "cuLaunchKernel") {
        auto given = static_cast<const LaunchArguments*>(arguments);
        LaunchConfig config{given->shape, given->stream, nullptr, 0};
        return Launch{given->function, config, given->parameters, cooperative ? nullptr : given->extra, cooperative};
    }
    return std::nullopt;
}

std::vector<string> arguments_of(const Launch& launch, Handle function) {
    if (!dlsym(state.driver, "cuFuncGetParamInfo")) throw Skip("the driver is older than 550, and hides parameters");
    const char* buffer = nullptr;
    for (void** item = launch.extra; item && *item; item += 2)
        if (reinterpret_cast<std::uintptr_t>(*item) == EXTRA_BUFFER) buffer = static_cast<const char*>(item[1]);
    std::vector<string> values;
    for (size_t offset, size; !call(state.driver, "cuFuncGetParamInfo", function, values.size(), &offset, &size);) {
        if (!launch.parameters && !buffer) throw Skip("the program gave it no arguments");
        auto value = launch.parameters ? static_cast<const char*>(launch.parameters[values.size()]) : buffer + offset;
        values.emplace_back(value, size);
    }
    return values;
}

string facts_of(const Launch& launch, Handle function, const std::vector<string>& arguments) {
    string values, attributes, settings;
    for (const string& value : arguments) values += hex(value.data(), value.size()) + ',';
    for (unsigned index = 0; index < launch.config.attribute_count; ++index)
        attributes += hex(&launch.config.attributes[index], sizeof(LaunchAttribute)) + ',';
    for (int setting : {MAX_DYNAMIC_SMEM, CARVE_OUT, NON_PORTABLE_CLUSTERS})
        if (int value; !call(state.driver, "cuFuncGetAttribute", &value, setting, function))
            settings += field(to_string(setting), to_string(value));
    int device, most_threads, static_smem;
    char uuid[16];
    size_t stack;
    require(state.driver, "cuFuncGetAttribute", &most_threads, MAX_THREADS, function);
    require(state.driver, "cuFuncGetAttribute", &static_smem, STATIC_SMEM, function);
    require(state.driver, "cuCtxGetDevice", &device);
    require(state.driver, "cuDeviceGetUuid_v2", uuid, device);
    require(state.driver, "cuCtxGetLimit", &stack, STACK_LIMIT);
    return field("shape", hex(&launch.config.shape, sizeof(LaunchShape))) +
           field("arguments", enclosed('[', values, ']')) + field("attributes", enclosed('[', attributes, ']')) +
           field("settings", enclosed('{', settings, '}')) + field("cooperative", to_string(launch.cooperative)) +
           field("card", hex(uuid, sizeof uuid)) + field("stack", to_string(stack)) +
           field("tuning", '[' + to_string(most_threads) + ',' + to_string(static_smem) + ']');
}

Capture save_before(const Launch& launch, const DriverCall& entered) {
    for (auto limit = Clock::now() + PATIENCE_WITH_THREADS; state.work_being_queued && Clock::now() < limit;)
        std::this_thread::yield();
    settle(entered.context, "the work before it");
    Capture saved;
    saved.began = Clock::now();
    free_copies();
    Handle function = launch.function, module;
    if (call(state.driver, "cuFuncGetModule", &module, function)) {  // The runtime launches a CUkernel.
        require(state.driver, "cuKernelGetFunction", &function, launch.function);
        require(state.driver, "cuFuncGetModule", &module, function);
    }
    saved.symbol = entered.symbol;
    auto arguments = arguments_of(launch, function);
    saved.facts = facts_of(launch, function, arguments);
    auto regions = regions_to_save(variables_of(module, saved.symbol), arguments);
    for (Region& region : regions) {
        region.offset = saved.copy_size;
        saved.copy_size += (region.size + 255) / 256 * 256;
    }
    require(state.driver, "cuMemAlloc_v2", &saved.copies, std::max(2 * saved.copy_size, MIB));
    state.copies_to_free.push_back(saved.copies);
    for (const Region& region : regions)  // What a graph has yet to allocate cannot be copied, and is left out.
        if (!call(state.driver, "cuMemcpy", saved.copies + region.offset, region.address, region.size))
            saved.regions.push_back(region);
    require(state.driver, "cuCtxSynchronize");
    saved.launched = Clock::now();
    return saved;
}

void save_after_and_wait(const Capture& saved, const DriverCall& left) {
    if (*left.status) throw Skip("the program's own launch gave error " + to_string(*left.status));
    settle(left.context, "the program's own launch");
    string took = microseconds_since(saved.launched);
    string regions;
    for (const Region& each : saved.regions) {
        require(state.driver, "cuMemcpy", saved.copies + saved.copy_size + each.offset, each.address, each.size);
        string fields = field("address", to_string(each.address)) + field("size", to_string(each.size)) +
                        field("offset", to_string(each.offset)) + field("pinned", to_string(each.pinned)) +
                        field("variable", quoted(each.variable));
        regions += enclosed('{', fields, '}') + ',';
    }
    require(state.driver, "cuCtxSynchronize");
    IpcHandle handle;
    require(state.driver, "cuIpcGetMemHandle", &handle, saved.copies);
    string memory = field("regions", enclosed('[', regions, ']')) + field("copies", hex(&handle, sizeof handle)) +
                    field("copy_size", to_string(saved.copy_size));
    string times = field("microseconds", took) + field("microseconds_with_copies", microseconds_since(saved.began));
    tell("captured", field("symbol", quoted(saved.symbol)) + saved.facts + memory + times);
    free_copies();
}

// Launches of one size class have as many threads in a block, and as many blocks to within a factor of 2.
unsigned size_class(const unsigned (&grid)[3], const unsigned (&block)[3]) {
    unsigned doublings = 0;
    for (auto blocks = std::uint64_t{grid[0]} * grid[1] * grid[2]; blocks > 1; blocks /= 2) ++doublings;
    return block[0] * block[1] * block[2] * 64 + doublings;
}

// The 1st, the 2nd, the 8th, the 32nd and so on.
bool is_sampled(std::uint64_t place) {
    if (place == 1) return true;
    while (place % 4 == 0) place /= 4;
    return place == 2;
}

bool is_work(std::string_view name) {
    return name.find("Launch") != name.npos || starts(name, "cuMemcpy") || starts(name, "cuMemset");
}

void on_call(const DriverCall& entered, std::unique_lock<std::mutex>& gate) {
    gate.lock();
    std::string_view name = entered.name;
    note_release(name, static_cast<const RangeArguments*>(entered.arguments));
    make_room(name, entered.arguments);
    if (starts(name, "cuStreamBeginCapture")) ++state.graphs_being_recorded;
    auto launch = launch_of(name, entered.arguments);
    if (!launch || !entered.symbol) return;
    auto [count, is_new] = state.launches.try_emplace(entered.symbol);
    if (state.graphs_being_recorded) {  // Waiting for the GPU now would spoil the graph.
        if (is_new) tell_skipped(entered.symbol, "it is launched in a graph, or while one is recorded");
        return;
    }
    unsigned size = size_class(launch->config.shape.grid, launch->config.shape.block);
    std::uint64_t ordinal = ++count->second.all, place = ++count->second.by_size[size];
    if (!is_sampled(place)) return;
    string which = field("ordinal", to_string(ordinal)) + field("size_class", to_string(size)) +
                   field("place", to_string(place));
    if (!tell("reached", field("symbol", quoted(entered.symbol)) + field("which", enclosed('{', which, '}')))) return;
    capture = new Capture(save_before(*launch, entered));
    gate.release();  // It stays shut until this launch returns.
}

void on_return(const DriverCall& left, std::unique_lock<std::mutex>& gate) {
    std::string_view name = left.name;
    if (std::exchange(queues_work, false)) --state.work_being_queued;
    if (capture) {
        gate = std::unique_lock(state.gate, std::adopt_lock);
        std::unique_ptr<Capture> saved(std::exchange(capture, nullptr));
        return save_after_and_wait(*saved, left);
    }
    if (!starts(name, "cuMem") && !starts(name, "cuStream")) return;
    gate.lock();
    bool ends_recording = starts(name, "cuStreamEndCapture") || (starts(name, "cuStreamBeginCapture") && *left.status);
    if (ends_recording && state.graphs_being_recorded) --state.graphs_being_recorded;
    if (!*left.status) note_allocation(name, left.arguments, left.context);
}

void on_event(void*, int domain, unsigned id, const void* data) {
    if (domain == RESOURCE_DOMAIN) {
        auto& resource = *static_cast<const ResourceEvent*>(data);
        if (id == MODULE_LOADED) note_module(*resource.module);
        if (id == CONTEXT_ENDING) forget_context(resource.context);
        return;
    }
    auto& event = *static_cast<const DriverCall*>(data);
    if (own_call || (capture && !starts(event.name, "cuLaunch"))) return;
    own_call = true;
    std::unique_lock gate(state.gate, std::defer_lock);
    try {
        event.site == DriverCall::ENTER ? on_call(event, gate) : on_return(event, gate);
    } catch (const std::exception& error) {
        if (starts(event.name, "cuLaunch") && event.symbol) tell_skipped(event.symbol, error.what());
    }
    if (event.site == DriverCall::ENTER && !capture && !queues_work && is_work(event.name)) {
        queues_work = true;
        ++state.work_being_queued;
    }
    own_call = false;
}

// Each kernel's share of the GPU time

void on_buffer_requested(std::uint8_t** buffer, size_t* size, size_t* most_records) {
    *buffer = static_cast<std::uint8_t*>(std::malloc(4 * MIB));
    *size = *buffer ? 4 * MIB : 0;
    *most_records = 0;
}

void on_buffer_completed(Handle, std::uint32_t, std::uint8_t* buffer, size_t, size_t filled) {
    std::lock_guard lock(state.records);
    for (KernelActivity* record = nullptr; !call(state.cupti, "cuptiActivityGetNextRecord", buffer, filled, &record);) {
        if (record->kind != KERNEL_ACTIVITY || !record->symbol || record->end <= record->start) continue;
        Total& total = state.totals[record->symbol][size_class(record->grid, record->block)];
        total.launches += 1;
        total.nanoseconds += record->end - record->start;
    }
    std::free(buffer);
}

void tell_totals() {
    if (getpid() != state.process) return;  // A forked child.
    call(state.cupti, "cuptiActivityFlushAll", 1);
    std::scoped_lock lock(state.gate, state.records);
    string totals;
    for (auto& [symbol, by_size] : state.totals) {
        string sizes;
        for (auto& [size, total] : by_size)
            sizes += field(to_string(size), '[' + to_string(total.launches) + ',' + to_string(total.nanoseconds) + ']');
        totals += field(symbol, enclosed('{', sizes, '}'));
    }
    tell("ended", field("totals", enclosed('{', totals, '}')));
}

void start(const char* cupti) {
    state.driver = dlopen("libcuda.so.1", RTLD_NOW);
    state.cupti = dlopen(cupti, RTLD_NOW);
    if (!state.driver || !state.cupti) throw Skip("CUPTI could not be loaded");
    Handle subscriber;
    require(state.cupti, "cuptiSubscribe", &subscriber, Callback{on_event}, nullptr);
    require(state.cupti, "cuptiEnableDomain", 1, subscriber, DRIVER_DOMAIN);
    for (unsigned id : {MODULE_LOADED, CONTEXT_ENDING})
        require(state.cupti, "cuptiEnableCallback", 1, subscriber, RESOURCE_DOMAIN, id);
    require(state.cupti, "cuptiActivityRegisterCallbacks", BufferRequested{on_buffer_requested},
            BufferCompleted{on_buffer_completed});
    require(state.cupti, "cuptiActivityEnable", KERNEL_ACTIVITY);
    std::atexit(tell_totals);
}

}  // namespace

extern "C" __attribute__((visibility("default"))) int InitializeInjection() {
    const char *path = std::getenv("PTXWATCH_REPLAY_SOCKET"), *cupti = std::getenv("PTXWATCH_REPLAY_CUPTI"),
               *bytes = std::getenv("PTXWATCH_REPLAY_BYTES");
    if (!path || !cupti || !bytes || state.process) return 1;
    state.process = getpid();
    state.most_bytes = std::strtoull(bytes, nullptr, 10);
    state.socket = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    sockaddr_un address{AF_UNIX, {}};
    std::strncpy(address.sun_path, path, sizeof address.sun_path - 1);
    if (connect(state.socket, reinterpret_cast<sockaddr*>(&address), sizeof address)) return 1;
    try {
        start(cupti);
    } catch (const std::exception& error) {
        tell("failed", field("reason", quoted(error.what())));
    }
    return 1;
}
