// Looks keys up in a set-associative cache, whose buckets hold two slots in 16 aligned bytes.

struct alignas(8) Slot { int key, value; };

constexpr int SLOTS = 2;

__device__ unsigned mixed(unsigned key) {
    key = (key ^ key >> 16) * 0x85ebca6bu;
    key = (key ^ key >> 13) * 0xc2b2ae35u;
    return key ^ key >> 16;
}

// A key that is not there leaves its value as it was. The number of buckets is a power of two.
__global__ void look_up_keys(const Slot* table, unsigned buckets, const int* keys, int* values, int count) {
    const int i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i >= count) return;
    const int key = keys[i];
    Slot slots[SLOTS];
    memcpy(slots, __builtin_assume_aligned(table + SLOTS * (mixed(key) & (buckets - 1)), sizeof slots), sizeof slots);
    if (slots[0].key == key) values[i] = slots[0].value;
    else if (slots[1].key == key) values[i] = slots[1].value;
}
