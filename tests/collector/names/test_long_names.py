import pytest
from ptxwatch.collector.names import kernel_name


@pytest.fixture(scope="module")
def names(symbols):
    return [kernel_name(symbol) for symbol in symbols("frameworks.cu", "12.9")]


@pytest.mark.parametrize(
    "brief",
    [
        "Kokkos::Impl::cuda_parallel_launch_local_memory<app::PushParticles>",
        "RAJA::policy::cuda::impl::forall_cuda_kernel<app::advance::lambda#1>",
        "alpaka::detail::gpuKernel<app::PushParticles>",
        "at::native::elementwise_kernel<at::native::binary_internal::MulFunctor<float>>",
    ],
)
def test_the_functor_is_shown_and_the_wrappers_are_not(names, brief):
    assert brief in [name.brief for name in names]


def test_expressions_that_differ_only_deep_inside_stay_distinct(names):
    expressions = [name for name in names if name.brief.startswith("app::evaluate<Add<Add<")]
    assert len({name.short for name in expressions}) == 3
    assert max(len(name.full) for name in expressions) > 10_000
    assert max(len(name.short) for name in names) <= 100
