template <class T> __global__ void in_both(T* p) {
    __shared__ T tile[64];
    tile[threadIdx.x] = p[0];
    __syncthreads();
    p[1] = tile[2];
}
