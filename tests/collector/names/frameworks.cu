// Launchers shaped like those of well-known frameworks, each around a user's functor.
#define KERNEL(name, ...) template <__VA_ARGS__> __global__ void name

namespace Kokkos {
struct Cuda {};
template <class...> struct RangePolicy {};
namespace Impl {
template <class Functor, class Policy, class Space> struct ParallelFor {};
KERNEL(cuda_parallel_launch_local_memory, class Driver)(Driver) {}
}
}
namespace RAJA {
namespace Iterators {
template <class...> struct numeric_iterator {};
}
namespace policy::cuda {
template <int Threads, bool Async> struct cuda_exec_explicit {};
namespace impl {
KERNEL(forall_cuda_kernel, class Policy, int Blocks, class Iterator, class Body)(Body, Iterator) {}
}
}
}
namespace alpaka {
struct ApiCudaRt {};
template <class Api, class Dim, class Index> struct AccGpuUniformCudaHipRt {};
template <int> struct DimInt {};
namespace detail {
KERNEL(gpuKernel, class Acc, class Dim, class Index, class Functor, class... Arguments)(Functor, Arguments...) {}
}
}
namespace at::native {
template <class A, class B, class R, class F> struct BinaryFunctor {};
namespace binary_internal {
template <class T> struct MulFunctor {};
}
KERNEL(elementwise_kernel, int Threads, int Items, class F)(int, F) {}
template <class F> void gpu_kernel_impl_nocast(const F&) {
    elementwise_kernel<128, 2><<<1, 1>>>(0, [] __device__(int) {});
}
}

namespace app {
struct PushParticles {};
template <class L, class R> struct Add {};
struct Vector {};
template <int N> struct Sum { using type = Add<typename Sum<N - 1>::type, Vector>; };
template <> struct Sum<0> { using type = Vector; };
template <int N> struct Square { using type = Add<typename Square<N - 1>::type, typename Square<N - 1>::type>; };
template <> struct Square<0> { using type = Vector; };
KERNEL(evaluate, class Expression)(Expression) {}

void advance() {
    using Driver = Kokkos::Impl::ParallelFor<PushParticles, Kokkos::RangePolicy<Kokkos::Cuda>, Kokkos::Cuda>;
    Kokkos::Impl::cuda_parallel_launch_local_memory<<<1, 1>>>(Driver());

    using Policy = RAJA::policy::cuda::cuda_exec_explicit<256, true>;
    RAJA::policy::cuda::impl::forall_cuda_kernel<Policy, 1><<<1, 1>>>(
        [] __device__(long) {}, RAJA::Iterators::numeric_iterator<long, long, long*>());

    using Acc = alpaka::AccGpuUniformCudaHipRt<alpaka::ApiCudaRt, alpaka::DimInt<3>, unsigned>;
    alpaka::detail::gpuKernel<Acc, alpaka::DimInt<3>, unsigned><<<1, 1>>>(PushParticles(), (float*)0, 1);

    using Multiply = at::native::binary_internal::MulFunctor<float>;
    at::native::gpu_kernel_impl_nocast(at::native::BinaryFunctor<float, float, float, Multiply>());

    evaluate<<<1, 1>>>(Sum<150>::type());
    evaluate<<<1, 1>>>(Sum<151>::type());
    evaluate<<<1, 1>>>(Square<9>::type());
}
}
