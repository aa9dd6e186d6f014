// PTX that computes. instructions.rs puts its rows before this text, as the three macros below.
#define ROW(text)                                                                                        \
    asm("{ .reg .pred p, q; .reg .b16 h<4>; .reg .b32 r<4>; .reg .b64 l<4>;\n\t" text "\n\t}"            \
        : "=r"(out[threadIdx.x])                                                                         \
        : "r"(in[3 * threadIdx.x]), "r"(in[3 * threadIdx.x + 1]), "r"(in[3 * threadIdx.x + 2]));         \
    out += blockDim.x;

__device__ void on_integers(const unsigned* in, unsigned* out) { INTEGERS }
__device__ void on_floats(const unsigned* in, unsigned* out) { FLOATS }
__device__ void approximately(const unsigned* in, unsigned* out) { APPROXIMATE }

__global__ void instructions(const unsigned* integers, const float* floats, const float* positive, unsigned* of_integers,
                             unsigned* of_floats, float* approximate) {
    on_integers(integers, of_integers);
    on_floats((const unsigned*)floats, of_floats);
    approximately((const unsigned*)positive, (unsigned*)approximate);
}
