// Every way of declaring a kernel that makes its symbol unstable, or makes two kernels look alike.

namespace ns {
template <class T, int N> __global__ void gemm(T* p) { *p = N; }
template __global__ void gemm<float, 16>(float*);
template __global__ void gemm<float, 32>(float*);
}

__global__ void saxpy(float* p) { *p = 1; }
__global__ void saxpy(double* p) { *p = 1; }
extern "C" __global__ void unmangled(float* p) { *p = 1; }

template <class T> __global__ void twin(T* p) { *p = 1; }
template <class T> __global__ void twin(int* p) { *p = 2; }

static __constant__ int table[4];
static __device__ __noinline__ int look_up(int i) { return table[i]; }
static __global__ void internal(int* p) { *p = look_up(*p); }

namespace {
__global__ void hidden(int* p) { *p = 3; }
struct Increment {
    __device__ int operator()(int i) const { return i + 1; }
};
}
namespace outer {
namespace {
__global__ void hidden(int* p) { *p = 4; }
}
}

template <class F> __global__ void apply(F f, int* p) { *p = f(*p); }
template <class... T> __global__ void pack(T...) {}
template <int (*F)(int)> __global__ void through(int* p) { *p = F(*p); }

template <bool> struct only_if {};
template <> struct only_if<true> { using type = void; };
template <int N> __global__ typename only_if<(N > 1)>::type guarded(int* p) { *p = N; }

// Taking their addresses builds these under NVRTC too, which has no launches.
__device__ void* instances[] = {
    (void*)(void (*)(float*))twin, (void*)(void (*)(int*))twin<int>,
#ifndef __CUDACC_RDC__  // nvcc's host stubs cannot tell this from the one before
    (void*)(void (*)(int*))twin,
#endif
    (void*)internal, (void*)::hidden, (void*)outer::hidden, (void*)apply<Increment>,
    (void*)(void (*)())pack, (void*)(void (*)(int, float))pack, (void*)through<look_up>, (void*)guarded<2>,
};

#ifndef __CUDACC_RTC__
static void from_static(int* p) { apply<<<1, 1>>>([] __device__(int i) { return i * 5; }, p); }
template <class T> void from_template(T* p) { apply<<<1, 1>>>([] __device__(int i) { return i * 6; }, (int*)p); }
struct Solver {
    void step(int* p) const { apply<<<1, 1>>>([] __device__(int i) { return i * 7; }, p); }
};

void run(int* p) {
    apply<<<1, 1>>>([] __device__(int i) { return i * 2; }, p);
    apply<<<1, 1>>>([p] __device__(int i) { return i * *p; }, p);
    apply<<<1, 1>>>([] __host__ __device__(int i) { return i * 4; }, p);
    from_static(p);
    from_template(p);
    from_template((char*)p);
    Solver().step(p);
}
#endif
