extern "C" {
__global__ void quiet(float* p) { p[0] = 1; }
__global__ void regrows(float* p) {
    asm volatile("setmaxnreg.inc.sync.aligned.u32 232;");
    p[0] = 1;
}
__global__ void __launch_bounds__(128) multiplies(float* p, unsigned long long tile) {
    float a = p[0], b = p[1], c = 0, d = 0;
    asm volatile("wgmma.fence.sync.aligned;");
    asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 {%0,%1,%2,%3}, %4, %4, 1, 1, 1, 0, 0;"
                 : "+f"(a), "+f"(b), "+f"(c), "+f"(d)
                 : "l"(tile));
    p[2] = a;  // Read before the wait, which makes ptxas serialize.
    asm volatile("wgmma.commit_group.sync.aligned;");
    asm volatile("wgmma.wait_group.sync.aligned 0;");
    p[0] = a + b + c + d;
}
__global__ void __block_size__((64, 2, 1)) fixed_block(float* p) { p[0] = 2; }
__global__ void grows(float* p, int n) {
    float* a = (float*)__builtin_alloca(n * sizeof(float));
    for (int i = 0; i < n; i++) a[i] = p[i];
    p[0] = a[(int)p[1]];
}
}
