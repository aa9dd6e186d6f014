// How a captured launch is described, and what a back end must supply to run it.
#pragma once

namespace kernsmith_replay {

typedef decltype(sizeof(0)) Size;

// The eight bytes `at` a place hold the address of byte `offset` of an allocation. Allocation -1 ends a list.
struct Pointer {
    Size at;
    int allocation;
    Size offset;
};

struct Contents {
    const char* file;  // null if nothing was recorded
    const Pointer* pointers;
};

enum class Number { signed_integer, unsigned_integer, float16, bfloat16, float32, float64 };

// Floating-point numbers agree if |found - recorded| <= absolute + relative * |recorded|, or if both are NaN.
struct Rule {
    Number number;
    Size size;
    bool any_order;
    double relative, absolute;
};

struct Allocation {
    const char* name;
    Size origin;  // the byte that `name` points to
    Size bytes;
    Size skew;  // its address modulo 256
    bool is_global;
    Contents before, after;
    Rule rule;
};

struct Argument {
    Size size;
    const unsigned char* bytes;
    const Pointer* pointers;
};

struct BlockRange {
    unsigned long long first, last;
};

struct Description {
    const char* kernel;
    unsigned grid[3], block[3];
    Size shared_bytes;
    bool is_cooperative;
    int argument_count;
    const Argument* arguments;
    int allocation_count;
    const Allocation* allocations;
    int range_count;  // 0 for every block
    const BlockRange* ranges;
};

// In launch.cu.
extern const Description captured;
void* address_of_global(int allocation);

// From the back end. `allocate` aligns to 256 bytes, and `run` tells whether it left out any blocks.
void* allocate(Size bytes);
void copy(void* to, const void* from, Size bytes);
bool run(void** arguments);

template <Size... sizes> struct Sizes {};
template <class... Params> Sizes<sizeof(Params)...> sizes_of(void (*)(Params...));
template <class A, class B> constexpr bool are_same = false;
template <class A> constexpr bool are_same<A, A> = true;

}  // namespace kernsmith_replay
