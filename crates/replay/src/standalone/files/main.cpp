// Runs the captured launch and compares with its recorded outputs. Exits with 0 if they agree, and 1 if not.
#ifndef REPLAY_ON_GPU
#include "scheduler.h"
#endif

#include <unistd.h>

#include "inputs.h"

namespace kernsmith_replay {

#ifndef REPLAY_ON_GPU
// In launch.cu.
void run_thread(const kernsmith::Launch*, const kernsmith::Position*);

void* allocate(Size bytes) { return host_memory(bytes); }

void copy(void* to, const void* from, Size bytes) { memcpy(to, from, bytes); }

bool run(void** arguments) {
    const unsigned *grid = captured.grid, *block = captured.block;
    const char* failure = run_grid({captured.kernel, {grid[0], grid[1], grid[2]}, {block[0], block[1], block[2]},
                                    captured.shared_bytes, captured.is_cooperative, run_thread, arguments,
                                    captured.ranges, captured.range_count});
    if (failure) stop("%s", failure);
    return captured.range_count > 0;
}
#endif

// The rule of the allocation that is being compared. qsort has no other way to learn it.
static Rule rule;

static unsigned long long bits_at(const void* element) {
    unsigned long long bits = 0;
    memcpy(&bits, element, rule.size);
    return bits;
}

static double float_from(unsigned bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

// Wide enough for every integer too, on x86-64 and 64-bit Arm.
static long double value_at(const void* element) {
    const unsigned long long bits = bits_at(element);
    const int unused = 64 - 8 * rule.size;
    switch (rule.number) {
    case Number::signed_integer: return static_cast<long long>(bits << unused) >> unused;
    case Number::unsigned_integer: return bits;
    case Number::bfloat16: return float_from(bits << 16);
    case Number::float32: return float_from(bits);
    case Number::float16: {
        const unsigned sign = (bits & 0x8000) << 16, rest = (bits & 0x7fff) << 13;
        return (bits & 0x7c00) == 0x7c00 ? float_from(sign | rest | 0x7f800000) : float_from(sign | rest) * 0x1p112;
    }
    default: {
        double value;
        memcpy(&value, &bits, sizeof value);
        return value;
    }
    }
}

static bool agree(long double found, long double recorded) {
    if (found == recorded || (found != found && recorded != recorded)) return true;
    return __builtin_isfinite(found) && __builtin_isfinite(recorded) &&
           __builtin_fabsl(found - recorded) <= rule.absolute + rule.relative * __builtin_fabsl(recorded);
}

static int by_value(const void* left, const void* right) {
    const long double a = value_at(left), b = value_at(right);
    return a != a || b != b ? (a != a) - (b != b) : (a > b) - (a < b);
}

// With `only_changes`, elements that still hold their input are not compared: another block may be their writer.
static bool matches(int number, bool only_changes, Size& compared) {
    const Allocation& it = captured.allocations[number];
    rule = it.rule;
    char *found = host_memory(it.bytes), *recorded = read_contents(it.after, it.bytes);
    char* input = only_changes ? read_contents(it.before, it.bytes) : nullptr;
    copy(found, addresses[number], it.bytes);
    if (rule.any_order) {
        qsort(found, it.bytes / rule.size, rule.size, by_value);
        qsort(recorded, it.bytes / rule.size, rule.size, by_value);
    }
    Size wrong = 0;
    for (Size at = 0; at < it.bytes; at += rule.size) {
        if (input && bits_at(found + at) == bits_at(input + at)) continue;
        ++compared;
        if (agree(value_at(found + at), value_at(recorded + at)) || wrong++ > 0) continue;
        const long long index = static_cast<long long>(at - it.origin) / static_cast<long long>(rule.size);
        printf("%s: element %lld is %.20Lg, but %.20Lg was recorded\n", it.name, index, value_at(found + at),
               value_at(recorded + at));
    }
    if (wrong > 0) printf("%s: %zu of %zu elements differ\n", it.name, wrong, it.bytes / rule.size);
    free(found), free(recorded), free(input);
    return wrong == 0;
}

}  // namespace kernsmith_replay

int main(int, char** command) {
    using namespace kernsmith_replay;
    // The data lies beside the program.
    if (char* slash = strrchr(command[0], '/')) {
        slash[1] = '\0';
        if (chdir(command[0]) != 0) stop("cannot enter %s", command[0]);
    }
    const bool left_out_blocks = run(load_inputs());
    Size compared = 0;
    int wrong = 0;
    for (int i = 0; i < captured.allocation_count; ++i) {
        if (captured.allocations[i].after.file) wrong += !matches(i, left_out_blocks, compared);
    }
    const char* verdict = wrong ? "differs from" : compared ? "matches" : "ran; nothing is compared with";
    printf("%s %s the capture\n", captured.kernel, verdict);
    return wrong > 0;
}
