// What happens before each access: finding its memory, and then the checks for that kind of memory.
#pragma once

#include "locals.h"

namespace kernsmith_replay::check {

// The next write is that of a reference to dynamic shared memory, which the compiler keeps among the shared variables.
inline bool is_binding;

inline void report_miss(const Touch& touch, const Region* region) {
    // The launch can go on if the access stays in the gap.
    const bool is_near = region && touch.size <= 1024 && touch.address + 1024 - region->start < region->bytes + 2048;
    if (is_near && !is_new("out_of_bounds", touch.code)) return void(mishaps = mix(mishaps, touch.address));
    Event event("out_of_bounds", touch.code, !is_trial);
    event.touch(touch).place(region, touch.address);
    if (!is_near) end_with(event, touch.address);
    mishaps = mix(mishaps, touch.address);
    event.send();
}

[[noreturn]] inline void report_misaligned(Size address, Size alignment, Size code) {
    Event event("misaligned", code, !is_trial);
    event.touch({address, alignment, Access::reads, code});
    if (address - hot.stack < marks_offset) at_local(event, local_near(address), address);
    else event.place(region_near(address), address);
    end_with(event, address);
}

// Gives null for memory that needs no watching, and for a miss, which it reports.
inline Region* locate(const Touch& touch) {
    Shortcut& shortcut = shortcut_at(touch.code);
    const bool is_known = shortcut.code == touch.code && shortcut.region && shortcut.region->has(touch.address, touch.size);
    const auto is_lent = [&](Size start, Size bytes) {
        if (touch.address - start < bytes) shortcut = {touch.code, start, bytes, nullptr, Space::built_in};
        return touch.address - start < bytes;
    };
    if (!is_known && (is_lent(hot.thread->borrowed, hot.thread->borrowed_bytes) || is_lent(Size(&Scheduler::get()), sizeof(Scheduler)))) {
        return nullptr;
    }
    Region* const region = is_known ? shortcut.region : region_near(touch.address);
    // The rest of the program's own memory has strings, and tables of functions.
    if (!region && touch.address - Size(__executable_start) < Size(_end - __executable_start)) return nullptr;
    if (!region || !region->has(touch.address, touch.size)) return report_miss(touch, region), nullptr;

    if (is_binding && touch.writes() && region->space == Space::shared && region->bytes == sizeof(void*) && !region->is_in_use) {
        region->space = Space::built_in;
    }
    if (region->space != Space::built_in) {
        fit_cells(*region, touch.address, touch.size);
        region->was_written |= touch.writes();
        if (region->space == Space::shared) use_shared(*region);
    }
    const u32 shift = region->shift, count = touch.size >> shift, scale = sizeof(Cell) >> shift;
    shortcut = {touch.code, region->start, region->bytes - touch.size + 1, region, region->space,
                region->space == Space::shared && count == 1, count, site_at(touch.code), (1u << shift) - 1, scale,
                Size(region->cells) - (region->start & -16) * scale};
    return region->space == Space::built_in ? nullptr : region;
}

inline void settle() {
    if (mode != Mode::careful) return;
    settle_write();
    mode = Mode::quick, polled = 0, is_binding = false;
}

__attribute__((noinline)) inline void watch(Size address, Size size, Access access, Size code) {
    if (mode == Mode::outside) return;
    if (doubtful_write.size > 0 && (access != Access::reads || doubtful_write.reads_left-- == 0)) settle_write();
    if (access >= Access::fences) return fence(access == Access::fences ? in_grid : in_block);
    const Touch touch{address, size, access, code};
    if ((access == Access::loads || access >= Access::stores) && address % size != 0) report_misaligned(address, size, code);
    if (size > 0 && address - hot.stack < marks_offset) {
        check_local(touch);
    } else if (const Region* region = size > 0 ? locate(touch) : nullptr) {
        if (region->space == Space::shared && touch.reads()) check_set(touch, *region);
        visit(touch, *region);
    }
    if (touch.writes()) is_binding = false;
    if (address == polled) polled = 0;
    mode = doubtful_write.size > 0 || polled || is_binding ? Mode::careful : Mode::quick;
}

// These handle the commonest cases of a plain access to a cell, and give false for the rest.
KERNSMITH_INLINE bool read_quickly(Cell& cell, Stamp stamp, bool is_shared) {
    if (is_shared) {
        if (cell.write < hot.block || cell.write >= hot.barrier || cell.update >= hot.barrier) return false;
        add_read(cell, stamp, hot.barrier);
    } else {
        if (!is_plainly_ordered(cell.write) || cell.update >= hot.launch) return false;
        hot.progress += cell.read < hot.launch;
        add_read(cell, stamp, hot.launch);
    }
    return true;
}

KERNSMITH_INLINE bool write_quickly(Cell& cell, Stamp stamp, bool is_shared) {
    const Stamp floor = is_shared ? hot.barrier : hot.launch;
    const auto is_before = [=](Stamp earlier) { return earlier < floor || is_plainly_ordered(earlier); };
    if (!is_before(cell.write) || !is_before(cell.read) || !is_before(cell.update) || !is_before(cell.other)) return false;
    hot.progress += cell.write < hot.launch;
    cell.write = stamp;
    return true;
}

template <bool writes> __attribute__((noinline)) void watch_cells(Size address, Size size, Size code) {
    const Shortcut& shortcut = shortcut_at(code);
    Cell* const cells = shortcut.cell_at(address);
    const Stamp stamp = hot.me | shortcut.site;
    const bool is_shared = shortcut.space == Space::shared;
    for (u32 i = 0; i < shortcut.count; ++i) {
        const bool is_done = writes ? write_quickly(cells[i], stamp, is_shared) : read_quickly(cells[i], stamp, is_shared);
        if (!is_done) return watch(address, size, writes ? Access::writes : Access::reads, code);
    }
    if (writes) hot.thread->written |= bit_for(address), hot.thread->last_write = code;
}

// Whether an access is to the running thread's own variables, and needs nothing more.
template <bool writes> KERNSMITH_INLINE bool watch_own(Size address, Size size) {
    if (address - hot.stack >= hot.local_bytes || size > 16) return false;
    u64 marks[2] = {};
    if (!__builtin_constant_p(size)) return holds_only(ordinary, Size(marks_at(address)), size);
    memcpy(marks, marks_at(address), size);
    const u64 all = marks[0] | marks[1];
    if (all != 0 && (!writes || all & ~(0x0101010101010101 * unset))) return false;
    if (all != 0) memset(marks_at(address), ordinary, size);
    return true;
}

// A plain access whose size is the same each time. Most end here with no call, and the rest in a jump.
template <bool writes> KERNSMITH_INLINE void watch_plain(Size address, Size size, Size code) {
    const Shortcut& shortcut = shortcut_at(code);
    if (__builtin_expect(mode == Mode::quick && shortcut.code == code && address - shortcut.start < shortcut.span && !(address & shortcut.mask), true)) {
        if (shortcut.space == Space::built_in) return;
        if (writes || !shortcut.is_one_shared_cell) return watch_cells<writes>(address, size, code);
        if (read_quickly(*shortcut.cell_at(address), hot.me | shortcut.site, true)) return;
    }
    if (mode != Mode::outside) watch(address, size, writes ? Access::writes : Access::reads, code);
}

// Until it is waited for, an asynchronous copy is a write that nothing is ordered after.
inline void stamp_copy(const Copy& copy, Stamp stamp) {
    const Region* const region = region_near(copy.address);
    if (!region || !region->cells || !region->has(copy.address, copy.size)) return;
    for (Size at = copy.address; at < copy.address + copy.size; at += Size(1) << region->shift) {
        region->cell_at(at).write = stamp | site_at(copy.code);
    }
}

inline void start_copy(Size address, Size size, Size code) {
    watch(address, size, Access::writes, code);
    stamp_copy(hot.thread->copies.push({address, size, code, hot.thread->copy_group}), hot.me | at_time(end_of_time));
}

inline void await_copies(Size groups_left) {
    List<Copy>& copies = hot.thread->copies;
    Size done = 0;
    while (done < copies.count && copies[done].group + groups_left < hot.thread->copy_group) stamp_copy(copies[done++], hot.me);
    if (done > 0) copies.remove(0, done);
}

}  // namespace kernsmith_replay::check
