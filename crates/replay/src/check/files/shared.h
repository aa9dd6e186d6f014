// Shared memory: what a block has not written yet, and taking turns with it.
#pragma once

#include "races.h"

namespace kernsmith_replay::check {

// What memory holds until it is set. The C library writes with no hook, so the history alone cannot tell.
constexpr unsigned char unset_byte = 0xa5;

inline bool holds_only(unsigned char byte, Size address, Size size) {
    const unsigned char* const bytes = reinterpret_cast<const unsigned char*>(address);
    return size == 0 || (bytes[0] == byte && memcmp(bytes, bytes + 1, size - 1) == 0);
}
inline void fill(unsigned char byte, Size address, Size size) { memset(reinterpret_cast<void*>(address), byte, size); }

// A struct's padding is never set, but is less than half of it.
inline bool is_mostly(Size unset_bytes, const Touch& touch) { return 2 * unset_bytes >= touch.size; }

// The variables that this launch has used, and how many of its blocks have stood aside and not ended.
inline List<Region*> shared_in_use;
inline Size suspended_blocks;

inline void use_shared(Region& region) {
    if (region.is_in_use) return;
    region.is_in_use = region.has_been_used = true;
    shared_in_use.push(&region);
}

// A thread-local variable that no kernel has used may be one of the host's code, which must get its zeros back.
inline void refill_unused(unsigned char old, unsigned char byte) {
    for (const Region* it : regions) {
        if (it->space == Space::shared && !it->has_been_used && holds_only(old, it->start, it->bytes)) fill(byte, it->start, it->bytes);
    }
}

inline void check_set(const Touch& touch, const Region& region) {
    const Size unit = Size(1) << region.shift, end = touch.address + touch.size;
    const auto is_unset = [&](Size at) {
        Cell& cell = region.cell_at(at);
        if (cell.write >= hot.block || cell.update >= hot.block) return false;
        if (cell.read >= hot.block || holds_only(unset_byte, at, unit)) return true;
        // Something without a hook wrote it, such as the store of a vtable's address. It may have been before a barrier.
        cell.write = hot.barrier > hot.block ? hot.block : hot.me;
        return false;
    };
    Size unset_bytes = 0, first = 0;
    for (Size at = touch.address; at < end; at += unit) {
        if (is_unset(at)) first = unset_bytes ? first : at, unset_bytes += unit;
    }
    if (!is_mostly(unset_bytes, touch)) return;
    const unsigned char value = unset_value(touch.code, [&] {
        Touch read = touch;
        read.access = Access::reads;
        return Event("unset", touch.code).touch(read).place(&region, first).keep();
    });
    for (Size at = first; at < end; at += unit) {
        if (is_unset(at)) fill(value, at, unit);
    }
}

// With `forgets`, the history goes too, since a block that started earlier would take it for its own.
inline void clear_shared(bool forgets) {
    for (Region* it : shared_in_use) {
        fill(unset_byte, it->start, it->bytes);
        if (forgets && it->cells) memset(it->cells, 0, it->cell_count(it->shift) * sizeof(Cell));
    }
}

// A count of variables, and for each its shift, its cells and its bytes.
inline char* save_shared() {
    const auto saved_bytes = [](const Region* it) { return 8 + it->cell_count(it->shift) * sizeof(Cell) + ((it->bytes + 7) & -8); };
    Size bytes = 8;
    for (const Region* it : shared_in_use) bytes += saved_bytes(it);
    char *const saved = expect_memory(static_cast<char*>(malloc(bytes))), *at = saved + 8;
    *reinterpret_cast<Size*>(saved) = shared_in_use.count;
    for (const Region* it : shared_in_use) {
        const Size history = it->cell_count(it->shift) * sizeof(Cell);
        *reinterpret_cast<Size*>(at) = it->shift;
        memcpy(at + 8, it->cells, history);
        memcpy(at + 8 + history, reinterpret_cast<const void*>(it->start), it->bytes);
        at += saved_bytes(it);
    }
    return saved;
}

inline void restore_shared(const char* saved) {
    const char* at = saved + 8;
    for (Size i = 0; i < *reinterpret_cast<const Size*>(saved); ++i) {
        Region& region = *shared_in_use[i];
        const u32 shift = *reinterpret_cast<const Size*>(at);
        const Size history = region.cell_count(shift) * sizeof(Cell);
        spread(region, reinterpret_cast<const Cell*>(at + 8), shift);
        memcpy(reinterpret_cast<void*>(region.start), at + 8 + history, region.bytes);
        at += 8 + history + ((region.bytes + 7) & -8);
    }
}

}  // namespace kernsmith_replay::check
