// Compares memory on the device with what the program's own launch left. Its type is unknown, so the elements that
// differ are read in each floating-point format. It includes nothing, so that any toolkit builds it.
typedef unsigned long long Word;

struct Comparison {
    Word differing;  // Words of 8 bytes.
    Word checksum;
    // For f64, f32, f16 and bf16, over the elements that differ: the largest difference and the largest magnitude in
    // the reference. They are the bits of doubles, which are in the order of their values.
    Word largest[4], scale[4];
};

static __device__ Word load(const unsigned char* bytes, Word at, Word size) {
    if (at + 8 <= size && (Word)bytes % 8 == 0) return *(const Word*)(bytes + at);
    Word word = 0;
    for (Word byte = 0; byte < 8 && at + byte < size; ++byte) word |= (Word)bytes[at + byte] << 8 * byte;
    return word;
}

static __device__ double decode(Word bits, int width, int exponent_width) {
    int fraction_width = width - 1 - exponent_width, all_ones = (1 << exponent_width) - 1;
    int exponent = (int)(bits >> fraction_width) & all_ones;
    Word fraction = bits & ((1ull << fraction_width) - 1);
    if (exponent == all_ones && fraction) return __longlong_as_double(0x7ff8000000000000ll);
    double size = __longlong_as_double(0x7ff0000000000000ll);
    if (exponent != all_ones) {
        Word digits = exponent ? fraction | 1ull << fraction_width : fraction;
        size = ldexp((double)digits, (exponent ? exponent : 1) - all_ones / 2 - fraction_width);
    }
    return bits >> (width - 1) & 1 ? -size : size;
}

extern "C" __global__ void compare(const unsigned char* reference, const unsigned char* other, Word size,
                                   Comparison* result) {
    const int widths[4] = {64, 32, 16, 16}, exponent_widths[4] = {11, 8, 5, 8};
    const double infinity = __longlong_as_double(0x7ff0000000000000ll);
    Word differing = 0, checksum = 0;
    double largest[4] = {}, scale[4] = {};
    for (Word at = 8ull * (blockIdx.x * blockDim.x + threadIdx.x); at < size; at += 8ull * gridDim.x * blockDim.x) {
        Word ours = load(reference, at, size), theirs = load(other, at, size);
        if (ours == theirs) continue;
        ++differing;
        Word mixed = (theirs ^ (at + 1) * 0x9e3779b97f4a7c15ull) * 0xd6e8feb86659fd93ull;
        checksum += (mixed ^ mixed >> 32) * 0xd6e8feb86659fd93ull;
        for (int format = 0; format < 4; ++format) {
            for (int shift = 0; shift < 64; shift += widths[format]) {
                double a = decode(ours >> shift, widths[format], exponent_widths[format]);
                double b = decode(theirs >> shift, widths[format], exponent_widths[format]);
                if ((ours ^ theirs) >> shift << (64 - widths[format]) == 0) continue;
                double gap = a == b ? 0 : fabs(a - b);
                largest[format] = fmax(largest[format], gap == gap ? gap : infinity);
                if (fabs(a) < infinity) scale[format] = fmax(scale[format], fabs(a));
            }
        }
    }
    if (!differing) return;
    atomicAdd(&result->differing, differing);
    atomicAdd(&result->checksum, checksum);
    for (int format = 0; format < 4; ++format) {
        atomicMax(&result->largest[format], (Word)__double_as_longlong(largest[format]));
        atomicMax(&result->scale[format], (Word)__double_as_longlong(scale[format]));
    }
}
