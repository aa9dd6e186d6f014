// Runs a launch once while watching every access, and writes what it sees as lines of JSON. events.rs reads them.
//
//     checker EVENTS forward|reverse POISON
#include "scheduler.h"

#include <elf.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

namespace kernsmith_replay {

enum Access { reads, writes, updates_atomically, fences };

// The last write to a byte of shared memory, or to four bytes of global memory.
struct Write {
    u32 time, code, block;
    unsigned short thread;
    unsigned char bytes;  // a mask
    bool was_atomic;
};

// An allocation or a shared variable, with the margins in which an access counts as a miss of it.
struct Region {
    const char *low, *start, *end, *high;
    int allocation;      // -1 for shared memory
    const char* symbol;  // of a static shared variable
    Write* history;
};

struct Touch {
    const char* address;
    Size size;
    Access access;
    const void* code;
};

static Region* regions;
static int region_count;
// The flags by which the compiler constructs a shared array once. They lie in the gaps between the arrays.
static const char** guards;
static int guard_count;
static FILE* events;
static unsigned char poison;
static bool has_used_atomics;
static Touch latest;

static char* reserve(void* hint, Size bytes, int protection) {
    void* memory = mmap(hint, bytes + 1, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return memory == MAP_FAILED ? nullptr : static_cast<char*>(memory);
}

static void add_region(Region region) {
    const Size cells = (region.end - region.start) >> (region.allocation < 0 ? 0 : 2);
    region.history = reinterpret_cast<Write*>(reserve(nullptr, (cells + 1) * sizeof(Write), PROT_READ | PROT_WRITE));
    regions = static_cast<Region*>(realloc(regions, (region_count + 1) * sizeof(Region)));
    if (!region.history || !regions) stop("out of memory for the history of accesses");
    regions[region_count++] = region;
}

// Each allocation lies alone in a wide stretch of addresses, so that even a wild index shows whose it is. They are
// asked for at fixed places, so that the pointers which a kernel stores are the same in each run.
static Size margin;

void* allocate(Size bytes) {
    static char* hint = reinterpret_cast<char*>(0x100000000000);
    char* low = reserve(hint, bytes + 2 * margin, PROT_NONE);
    if (!low || mprotect(low + margin, bytes + 1, PROT_READ | PROT_WRITE) != 0) stop("out of memory for %zu bytes", bytes);
    hint += (bytes + 3 * margin) / margin * margin;
    return low + margin;
}

static void choose_margin() {
    for (margin = Size(1) << 35; margin > 1 << 16; margin /= 2) {
        const Size all = 8 * margin * (captured.allocation_count + 1);
        if (char* trial = reserve(nullptr, all, PROT_NONE)) return void(munmap(trial, all + 1));
    }
}

// The thread-local variables in this program's symbol table are the kernel's shared memory.
static void find_shared_variables(const char* program) {
    FILE* file = fopen(program, "rb");
    if (!file || fseek(file, 0, SEEK_END) != 0) stop("cannot read %s", program);
    const char* image = static_cast<char*>(mmap(nullptr, ftell(file), PROT_READ, MAP_PRIVATE, fileno(file), 0));
    if (image == MAP_FAILED) stop("cannot read %s", program);
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(image);
    const auto* sections = reinterpret_cast<const Elf64_Shdr*>(image + header->e_shoff);
    const Elf64_Shdr* table = sections;
    while (table->sh_type != SHT_SYMTAB) {
        if (++table == sections + header->e_shnum) stop("the program has no symbol table; remove -s from CXX");
    }
    const auto *first = reinterpret_cast<const Elf64_Sym*>(image + table->sh_offset), *end = first + table->sh_size / sizeof *first;
    const auto name = [&](const Elf64_Sym* it) { return image + sections[table->sh_link].sh_offset + it->st_name; };
    const Elf64_Sym* dynamic = first;
    while (dynamic < end && strcmp(name(dynamic), "_ZN16kernsmith_replay14dynamic_sharedE") != 0) ++dynamic;
    for (const Elf64_Sym* it = first; it < end; ++it) {
        if (ELF64_ST_TYPE(it->st_info) != STT_TLS || it->st_size == 0) continue;
        const char* start = dynamic_shared + (it->st_value - dynamic->st_value);
        if (strncmp(name(it), "_ZGV", 4) == 0 || strcmp(name(it), "__tls_guard") == 0) {
            guards = static_cast<const char**>(realloc(guards, ++guard_count * sizeof *guards));
            guards[guard_count - 1] = start;
            continue;
        }
        const char* last = start + (it == dynamic ? captured.shared_bytes : it->st_size);
        const char* high = start + ((it->st_size + 65535) & ~Size(65535)) - 4096;
        add_region({start - 4096, start, last, high > last ? high : last, -1, it == dynamic ? "" : name(it), nullptr});
    }
}

static void poison_shared() {
    for (Region* it = regions; it < regions + region_count; ++it) {
        if (it->allocation < 0) memset(const_cast<char*>(it->start), poison, it->end - it->start);
    }
}

// Fills the stack that the kernel's frame is about to take.
__attribute__((noinline)) void poison_locals() {
    volatile u64 below[512];
    for (volatile u64& word : below) word = poison * 0x0101010101010101;
}

// Reports each line of code once for each kind of event.
static void report(const char* kind, const Touch& touch, const Region* region, const Write* other) {
    static struct { const char* kind; const void* code; } seen[64];
    static int seen_count;
    const bool is_fatal = strcmp(kind, "out_of_bounds") == 0 || strcmp(kind, "crash") == 0;
    for (int i = 0; i < seen_count; ++i) {
        if (seen[i].kind == kind && seen[i].code == touch.code) return;
    }
    if (seen_count < 64) seen[seen_count++] = {kind, touch.code};
    else if (!is_fatal) return;

    const int rank = running;
    running = -1;
    fprintf(events, R"({"kind":"%s","writes":%s,"size":%zu,"block":%llu,"thread":%d,"address":%zu,"code":%zu,)", kind,
            touch.access == reads ? "false" : "true", touch.size, running_block, rank, Size(touch.address), Size(touch.code));
    if (region) {
        fprintf(events, R"("region":{"allocation":%d,"symbol":"%s","offset":%td,"bytes":%td},)", region->allocation,
                region->symbol, touch.address - region->start, region->end - region->start);
    }
    if (other) fprintf(events, R"("other":{"block":%u,"thread":%d,"code":%u},)", other->block, other->thread, other->code);
    void* frames[12];
    const int depth = backtrace(frames, 12);
    fputs(R"("frames":[)", events);
    for (int i = 0; i < depth; ++i) fprintf(events, "%s%zu", i ? "," : "", Size(frames[i]));
    fputs("]}\n", events);
    fflush(events);
    if (is_fatal) _exit(0);
    running = rank;
}

// Whether a thread of this block wrote it, and has not met the running thread since.
static bool is_unordered(const Write& last) {
    if (last.time < last_barrier || last.thread == running) return false;
    return last.thread / 32 != running / 32 || threads[running].last_meeting <= last.time;
}

// The last few reads of values that another thread had written with no order. Writing one back loses an update.
static struct { const Write* cell; u64 block; int thread; } stale_reads[8];

static void compare_with_history(const Touch& touch, const Region& region, Write& last, unsigned char bytes) {
    const bool is_atomic = touch.access == updates_atomically;
    const bool was_written = last.time >= (region.allocation < 0 ? block_start : 1) && (last.bytes & bytes);
    if (!was_written && region.allocation < 0 && touch.access != writes) report("uninitialized", touch, &region, nullptr);
    if (was_written && !(is_atomic && last.was_atomic) && (is_unordered(last) || last.time < block_start)) {
        if (is_unordered(last)) report("race", touch, &region, &last);
        static unsigned next;
        if (touch.access == reads) stale_reads[next++ % 8] = {&last, running_block, running};
        // With atomics or fences, the kernel may have built a lock.
        for (int i = 0; i < 8 && touch.access == writes && !has_used_atomics; ++i) {
            const auto& read = stale_reads[i];
            if (read.cell == &last && read.block == running_block && read.thread == running) report("lost_update", touch, &region, &last);
        }
    }
    if (touch.access != reads) last = {now, u32(Size(touch.code)), u32(running_block), (unsigned short)running, bytes, is_atomic};
}

static void watch(const char* address, Size size, Access access, const void* code) {
    has_used_atomics |= access == fences;
    if (running < 0 || size == 0) return;
    for (int i = 0; size == 1 && i < guard_count; ++i) {
        if (address == guards[i]) return;
    }
    const Touch touch = latest = {address, size, access, code};
    for (Region* it = regions; it < regions + region_count; ++it) {
        if (address < it->low || address >= it->high) continue;
        if (address < it->start || size > Size(it->end - it->start) || address + size > it->end) report("out_of_bounds", touch, it, nullptr);
        has_used_atomics |= access == updates_atomically;
        const Size shift = it->allocation < 0 ? 0 : 2, first = address - it->start, end = first + size;
        for (Size at = first, next; at < end; at = next) {
            const Size cell = at >> shift;
            next = (cell + 1) << shift < end ? (cell + 1) << shift : end;
            compare_with_history(touch, *it, it->history[cell], ((1 << (next - at)) - 1) << (at - (cell << shift)));
        }
        return;
    }
}

static void on_crash(int signal) {
    if (running < 0) _exit(128 + signal);
    if (signal == SIGFPE) latest.size = 0;
    report("crash", latest, nullptr, nullptr);
}

}  // namespace kernsmith_replay

#include "hooks.h"

int main(int, char** command) {
    using namespace kernsmith_replay;
    events = fopen(command[1], "w");
    if (!events) stop("cannot write %s", command[1]);
    in_reverse = strcmp(command[2], "reverse") == 0;
    poison = atoi(command[3]);

    static char signal_stack[1 << 17];
    stack_t stack{};
    stack.ss_sp = signal_stack, stack.ss_size = sizeof signal_stack;
    sigaltstack(&stack, nullptr);
    struct sigaction action {};
    action.sa_handler = on_crash, action.sa_flags = SA_ONSTACK;
    const int signals[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL};
    for (int signal : signals) sigaction(signal, &action, nullptr);

    choose_margin();
    void** arguments = load_inputs();
    for (int i = 0; i < captured.allocation_count; ++i) {
        const Size around = captured.allocations[i].is_global ? 0 : margin - 256;
        const char *start = addresses[i], *end = start + captured.allocations[i].bytes;
        add_region({start - around, start, end, end + around, i, "", nullptr});
    }
    find_shared_variables(command[0]);
    before_block = poison_shared;
    run(arguments);

    // Bytes and structs apart from numbers, since a struct's padding holds whatever was on the stack.
    u64 digests[2] = {0xcbf29ce484222325, 0xcbf29ce484222325};
    for (int i = 0; i < captured.allocation_count; ++i) {
        u64& digest = digests[captured.allocations[i].rule.size > 1];
        for (Size at = 0; at < captured.allocations[i].bytes; ++at) digest = (digest ^ (unsigned char)addresses[i][at]) * 0x100000001b3;
    }
    fprintf(events, "{\"digest\":[%llu,%llu]}\n", digests[0], digests[1]);
    return fclose(events) != 0;
}
