// The memory that kernels may use, and the history of accesses that is kept beside it.
#pragma once

#include <elf.h>
#include <fcntl.h>
#include <sys/stat.h>

#include "scheduler.h"
#include "state.h"

namespace kernsmith_replay::check {

// The latest plain write, atomic or volatile write, and read. `other` is an earlier read or atomic write that the
// latest does not stand for: of those that are not ordered before it, one of a thread as far from it as any.
struct Cell {
    Stamp write, update, read, other;
};

// `built_in` is for variables such as threadIdx, which are not watched.
enum class Space { allocation, global, shared, local, built_in };

struct Region {
    Size start, bytes;
    // An access this near to it is a miss of it.
    Size margin;
    Space space;
    const char* name;
    bool is_thread_local;
    // A cell stands for 2^shift bytes, which is as many as every access so far allows.
    Cell* cells;
    u32 shift;
    // In this launch, and for shared memory in any.
    bool was_written, is_in_use, has_been_used;

    bool has(Size address, Size size) const { return address - start < bytes && size <= start + bytes - address; }
    Size cell_count(u32 of_shift) const { return (bytes >> of_shift) + (32 >> of_shift); }
    Cell& cell_at(Size address) const { return cells[(address - (start & -16)) >> shift]; }
};

// In order of address.
inline List<Region*> regions;
inline Region* dynamic_region;

// What the code at one place accessed last time. `span` is the number of addresses at which its access fits.
struct alignas(64) Shortcut {
    Size code, start, span;
    Region* region;
    Space space;
    bool is_one_shared_cell;
    // The cells of one access, the bits that its address must not have, and the bytes of history for each byte.
    u32 count, site, mask, scale;
    Size origin;

    Cell* cell_at(Size address) const { return reinterpret_cast<Cell*>(origin + address * scale); }
};
constexpr Size shortcut_count = 1024;
inline Shortcut shortcuts[shortcut_count];
inline Shortcut& shortcut_at(Size code) { return shortcuts[code / 4 % shortcut_count]; }
inline void forget_shortcuts() {
    for (Shortcut& shortcut : shortcuts) shortcut.code = 0;
}

inline void* map(void* hint, Size bytes, int protection) {
    void* const memory = mmap(hint, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    // One access would otherwise take 2 MB.
    if (memory != MAP_FAILED) madvise(memory, bytes, MADV_NOHUGEPAGE);
    return memory;
}

// Only the pages of a mapping that are written take memory.
constexpr Size most_unmapped_cells = 1024;
inline void drop_history(Region& region) {
    const Size count = region.cell_count(region.shift);
    if (region.cells && count > most_unmapped_cells) munmap(region.cells, count * sizeof(Cell));
    else free(region.cells);
    region.cells = nullptr;
}

// Gives each of the region's cells what the cell of `from`, of 2^shift bytes, has for that place.
inline void spread(Region& region, const Cell* from, u32 shift) {
    const u32 finer = shift - region.shift;
    for (Size at = 0, count = region.cell_count(region.shift); at < count; ++at) {
        const Cell& cell = from[at >> finer < region.cell_count(shift) ? at >> finer : 0];
        if (cell.write | cell.update | cell.read) region.cells[at] = cell;
    }
}

inline void fit_cells(Region& region, Size address, Size size) {
    const u32 shift = __builtin_ctzll(address | size | 16);
    if (region.cells && shift >= region.shift) return;
    Region old = region;
    const Size count = region.cell_count(region.shift = shift);
    void* const memory = count > most_unmapped_cells ? map(nullptr, count * sizeof(Cell), PROT_READ | PROT_WRITE) : calloc(count, sizeof(Cell));
    region.cells = static_cast<Cell*>(expect_memory(memory));
    if (!old.cells) return;
    spread(region, old.cells, old.shift);
    drop_history(old);
    forget_shortcuts();
}

inline Size regions_up_to(Size address) {
    return regions.partition([=](const Region* it) { return it->start <= address; });
}

inline Region* insert(const Region& region) {
    Region* const copy = expect_memory(static_cast<Region*>(malloc(sizeof region)));
    *copy = region;
    return regions.insert(regions_up_to(region.start), copy);
}

inline void add_allocation(Size start, Size bytes, Size margin, const char* name) {
    insert({start, bytes, margin, Space::allocation, expect_memory(strdup(name))});
}

// Gives the region as it was, or one that starts at 0 if there is none.
inline Region remove_allocation(Size start) {
    const Size at = regions_up_to(start);
    if (at == 0 || regions[at - 1]->start != start || regions[at - 1]->space != Space::allocation) return {};
    Region old = *regions[at - 1];
    drop_history(old), free(const_cast<char*>(old.name)), free(regions[at - 1]);
    regions.remove(at - 1);
    forget_shortcuts();
    return old;
}

// The region that has the address, or else the nearest within whose margin it is.
inline Region* region_near(Size address) {
    const Size at = regions_up_to(address);
    Region *nearest = nullptr, *const both[] = {at > 0 ? regions[at - 1] : nullptr, at < regions.count ? regions[at] : nullptr};
    Size least = ~Size(0);
    for (Region* it : both) {
        if (it && address - it->start < it->bytes) return it;
        const Size distance = !it ? least : address < it->start ? it->start - address - 1 : address - it->start - it->bytes;
        if (distance < least && distance < it->margin) nearest = it, least = distance;
    }
    return nearest;
}

// Each allocation lies alone in a wide stretch of addresses, so that even a wild index shows whose it is. Addresses
// are not soon used again, so that a pointer to freed memory shows too. `skew` is the start's distance from a page's.
inline void* allocate(Size bytes, Size skew, const char* name) {
    constexpr Size lowest = Size(1) << 44, page = 1 << 16;
    static Size hint = lowest, made;
    if (bytes > lowest) return nullptr;
    // The widest holds an unsigned index that has wrapped round, for elements of 16 bytes. Few such fit in the addresses.
    const int widest = ++made <= 32 ? 37 : regions.count < 1024 ? 33 : 20;
    for (Size margin = Size(1) << widest; margin >= 2 * page; margin /= 16) {
        const Size all = (bytes + 2 * margin + page - 1) & -page;
        void* const low = map(reinterpret_cast<void*>(hint), all, PROT_NONE);
        if (low == MAP_FAILED) continue;
        hint = hint + all < 4 * lowest ? hint + all : lowest;
        char* const start = static_cast<char*>(low) + margin;
        if (mprotect(start - page, bytes + 2 * page, PROT_READ | PROT_WRITE) != 0) return munmap(low, all), nullptr;
        add_allocation(Size(start) + skew, bytes, margin - skew, name);
        return start + skew;
    }
    return nullptr;
}

// The user's variables are those that the build has put a gap before. The thread-local ones are shared memory.
inline void find_variables() {
    const int file = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
    struct stat status;
    if (file < 0 || fstat(file, &status) != 0) give_up("cannot read /proc/self/exe");
    const char* const image = static_cast<char*>(expect_memory(mmap(nullptr, status.st_size, PROT_READ, MAP_PRIVATE, file, 0)));
    close(file);
    const auto* header = reinterpret_cast<const Elf64_Ehdr*>(image);
    const auto* sections = reinterpret_cast<const Elf64_Shdr*>(image + header->e_shoff);
    const Elf64_Shdr* table = sections;
    while (table->sh_type != SHT_SYMTAB) {
        if (++table == sections + header->e_shnum) give_up("the program has no symbol table; remove -s from CXX");
    }
    const auto *first = reinterpret_cast<const Elf64_Sym*>(image + table->sh_offset), *end = first + table->sh_size / sizeof *first;
    const auto name = [&](const Elf64_Sym* it) { return image + sections[table->sh_link].sh_offset + it->st_name; };
    const auto is_thread_local = [](const Elf64_Sym* it) { return ELF64_ST_TYPE(it->st_info) == STT_TLS; };
    const Size thread_locals = Size(ThreadLocals::find().start), dynamic = Size(dynamic_shared_memory());
    const auto address = [&](const Elf64_Sym* it) { return it->st_value + (is_thread_local(it) ? thread_locals : 0); };

    Map<bool> after_gaps{};
    for (const Elf64_Sym* it = first; it < end; ++it) {
        if (strncmp(name(it), "kernsmith.gap.", 14) == 0) after_gaps[address(it) + gap_bytes] = true;
    }
    for (const Elf64_Sym* it = first; it < end; ++it) {
        if (it->st_size == 0 || it->st_shndx == SHN_UNDEF || address(it) == dynamic - gap_bytes) continue;
        const Space space = !after_gaps.find(address(it)) ? Space::built_in : is_thread_local(it) ? Space::shared : Space::global;
        if (space == Space::built_in && !is_thread_local(it)) continue;
        insert({address(it), it->st_size, space == Space::built_in ? 0 : gap_bytes, space, name(it), is_thread_local(it)});
    }
    after_gaps.clear();
    dynamic_region = insert({dynamic, 0, sizeof around_dynamic_shared, Space::shared, "", true});
}

// Each OS thread has its thread-local variables at another address.
inline void follow_thread_locals() {
    const Size offset = Size(dynamic_shared_memory()) - dynamic_region->start;
    if (offset == 0) return;
    const List<Region*> old = regions;
    regions = {};
    for (Region* it : old) {
        if (it->is_thread_local) it->start += offset, it->has_been_used = false;
        regions.insert(regions_up_to(it->start), it);
    }
    free(old.items);
}

}  // namespace kernsmith_replay::check
