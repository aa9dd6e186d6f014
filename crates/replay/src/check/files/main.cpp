// Checks one launch, which it reads from its standard input as input.rs writes it.
#include "checker.h"

#include <dlfcn.h>

namespace {

using namespace kernsmith_replay;
using namespace kernsmith_replay::check;

void read_bytes(void* to, Size count) {
    if (fread(to, 1, count, stdin) != count) give_up("its input ends early");
}

u64 read_number() {
    u64 number;
    read_bytes(&number, sizeof number);
    return number;
}

uint3 read_extent() { return {u32(read_number()), u32(read_number()), u32(read_number())}; }

char* read_text() {
    const Size length = read_number();
    char* const text = expect_memory(static_cast<char*>(calloc(1, length + 1)));
    read_bytes(text, length);
    return text;
}

const void* look_up(const char* symbol) {
    const void* const address = dlsym(RTLD_DEFAULT, symbol);
    if (!address) give_up("the compiled kernel lacks a symbol");
    return address;
}

}  // namespace

int main() {
    const long microseconds = read_number(), seconds = microseconds / 1000000;
    const itimerval limit{{}, {seconds, microseconds % 1000000}};
    signal(SIGALRM, [](int) { is_out_of_time = true; });
    setitimer(ITIMER_REAL, &limit, nullptr);
    // Whoever allows more than the usual ten minutes has threads that take longer, too.
    if (seconds > 600) most_idle_ticks = most_idle_ticks * seconds / 600;
    progress_file = open("progress", O_WRONLY);

    Work launch{read_text()};
    launch.run_thread = static_cast<const kernsmith::KernelEntry*>(look_up(read_text()))->run_thread;
    launch.grid = read_extent(), launch.block = read_extent();
    launch.shared_bytes = read_number(), launch.is_cooperative = read_number();
    List<BlockRange> ranges{};
    for (u64 left = read_number(); left > 0; --left) ranges.push({read_number(), read_number()});
    launch.ranges = ranges.items, launch.range_count = ranges.count;

    // The arrays, and then the arguments.
    List<void*> memory{};
    const u64 arrays = read_number();
    for (u64 i = 0; i < arrays; ++i) {
        const char *const name = read_text(), *const symbol = read_text();
        const Size skew = read_number(), bytes = read_number();
        void* const start = *symbol ? *static_cast<void* const*>(look_up(symbol)) : allocate(bytes, skew, name);
        read_bytes(memory.push(expect_memory(start)), bytes);
    }
    for (u64 left = read_number(); left > 0; --left) {
        const Size bytes = read_number();
        read_bytes(memory.push(expect_memory(aligned_alloc(256, (bytes + 256) & -256))), bytes);
    }
    for (u64 left = read_number(); left > 0; --left) {
        const u64 holder = read_number(), at = read_number(), target = read_number(), offset = read_number();
        const char* const address = static_cast<char*>(memory[target]) + offset;
        memcpy(static_cast<char*>(memory[holder]) + at, &address, sizeof address);
    }
    launch.args = memory.items + arrays;
    run_grid(launch);
    _exit(0);
}
