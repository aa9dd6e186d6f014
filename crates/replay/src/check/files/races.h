// Compares an access with the history of its memory, and adds it to that.
#pragma once

#include "order.h"
#include "trials.h"

namespace kernsmith_replay::check {

// Races are held back until the launch ends, since a later access may excuse one.
struct Race {
    char* event;
    u32 excusable_site;
};
inline List<Race> races;
// Sites of reads: all that have raced, and the plain ones that only look before an atomic, as a loop of atomicCAS does.
inline Map<bool> has_raced, looks_before_atomic;

// The address that the next read takes past the cache, which lets it watch a flag.
inline Size polled;

inline u64 bit_for(Size address) { return u64(1) << (address / 4 * 0x9e3779b97f4a7c15 >> 58); }

struct Conflict {
    const char* kind;
    Touch touch;
    const Region* region;
    Size address;
    Stamp other;
    bool other_writes;
    // A plain read that meets an atomic.
    u32 excusable_site;
    bool are_volatile;

    void report(bool has_stack = true) const {
        if (!is_new(kind, touch.code, code_of(other))) return;
        if (touch.reads()) has_raced[site_at(touch.code)] = true;
        if (!other_writes) has_raced[site_of(other)] = true;
        const u64 number = time_of(other) == end_of_time ? block->number : turn_at(time_of(other)).number;
        Event event(kind, touch.code, has_stack);
        event.touch(touch).place(region, address).other(number, rank_of(other), code_of(other), other_writes);
        races.push({event.flag("are_volatile", are_volatile).keep(), excusable_site});
    }
};

// A hook comes before its write, so whether that stores the value that another thread stored shows only afterwards.
inline struct {
    Conflict conflict;
    Size size;
    char old[64];
    // The hook of a struct's write comes before that of its source's read.
    int reads_left;
} doubtful_write;

inline void settle_write() {
    const Size size = doubtful_write.size;
    doubtful_write.size = 0;
    const void* const address = reinterpret_cast<const void*>(doubtful_write.conflict.address);
    if (size > 0 && memcmp(doubtful_write.old, address, size) != 0) doubtful_write.conflict.report(false);
}

inline void report_if_value_changes(const Conflict& conflict) {
    if (doubtful_write.size > 0) return;
    const Size left = conflict.touch.address + conflict.touch.size - conflict.address;
    doubtful_write.conflict = conflict, doubtful_write.reads_left = 1;
    doubtful_write.size = left < sizeof doubtful_write.old ? left : sizeof doubtful_write.old;
    memcpy(doubtful_write.old, reinterpret_cast<const void*>(conflict.address), doubtful_write.size);
    mode = Mode::careful;
}

// Stamps below `floor` are ordered before every thread that can reach the cell.
KERNSMITH_INLINE void keep_as_other(Cell& cell, Stamp previous, Stamp floor) {
    if (previous < floor) return;
    const Stamp other = cell.other;
    if (previous < hot.turn) return void(cell.other = previous);
    if (have_one_thread(previous, hot.me)) return;
    const bool is_of_other_block = other >= floor && other < hot.turn;
    const bool is_spent = other < hot.barrier || (other < hot.warp && have_one_warp(other, hot.me));
    if (!is_of_other_block && (is_spent || !have_one_warp(previous, hot.me))) cell.other = previous;
}

KERNSMITH_INLINE void add_read(Cell& cell, Stamp stamp, Stamp floor) {
    keep_as_other(cell, cell.read, floor);
    cell.read = stamp;
}

// One access to one cell.
struct Visit {
    const Touch& touch;
    const Region& region;
    Size address;
    Cell& cell;

    // `other` holds a write only if that is atomic, and a read only if that is not.
    bool other_writes() const { return cell.other & is_atomic; }
    Stamp floor() const { return region.space == Space::shared ? hot.barrier : hot.launch; }
    bool comes_after(Stamp stamp) const { return stamp < floor() || is_ordered(stamp); }

    Conflict with(Stamp other, bool writes, const char* kind = "race") const {
        return {time_of(other) == end_of_time ? "unfinished_copy" : kind, touch, &region, address, other, writes};
    }
    void expect_order(Stamp other, bool writes, u32 excusable_site = 0) const {
        if (comes_after(other)) return;
        Conflict conflict = with(other, writes);
        conflict.excusable_site = excusable_site;
        conflict.report();
    }

    // Warps of one block that pass data through `volatile` still need a barrier. A flag does not, but events.rs must
    // tell the two apart where no fence does.
    void expect_volatile_order(Stamp other, bool writes) const {
        if (!(other & is_volatile) || have_one_warp(other, hot.me) || comes_after(other) || !is_of_this_block(other)) return;
        if (is_flag(address)) return;
        Conflict conflict = with(other, writes);
        conflict.are_volatile = true;
        conflict.report();
    }

    void expect_order_of_write() const {
        const bool wrote_it_too = cell.write & agreed && hot.thread->written & bit_for(touch.address);
        if (!wrote_it_too) expect_order(cell.write, true);
    }

    void read(Stamp stamp) const {
        expect_order_of_write();
        if (stamp & is_strong) {
            if (touch.access == Access::reads_volatile) expect_volatile_order(cell.update, true);
            if (touch.access == Access::loads) note_look();
        } else if (cell.update >= floor() && !(is_mine(cell.update) && is_flag(address))) {
            expect_order(cell.update, true, site_of(stamp));
            if (other_writes()) expect_order(cell.other, true, site_of(stamp));
        }
        add_read(cell, stamp & is_strong ? (stamp & ~is_strong) | is_volatile : stamp, floor());
    }

    void write(Stamp stamp) const {
        const bool is_disputed = !comes_after(cell.write);
        if (is_disputed && time_of(cell.write) == end_of_time) return with(cell.write, true).report();
        if (is_disputed) {
            const Conflict conflict = with(cell.write, true, is_mine(cell.read) ? "lost_update" : "race");
            if (is_mine(cell.read) && !(hot.thread->written & bit_for(touch.address))) conflict.report();
            else report_if_value_changes(conflict);
            return void(cell.write |= agreed);
        }
        // An atomic of this thread came after all earlier ones, as when the last block sets a counter back.
        const bool follows_atomics = is_mine(cell.update);
        const Stamp earlier[] = {cell.update, cell.read, cell.other};
        for (int i = 0; i < 3; ++i) {
            if (comes_after(earlier[i]) || (follows_atomics && earlier[i] & is_strong)) continue;
            const Conflict conflict = with(earlier[i], i == 0 || (i == 2 && other_writes()));
            if (cell.write & agreed && cell.write >= floor()) return report_if_value_changes(conflict);
            conflict.report();
        }
        cell.write = stamp;
    }

    void note_look() const {
        if (is_mine(cell.read) && !(cell.read & is_strong)) looks_before_atomic[site_of(cell.read)] = true;
    }

    void update(Stamp stamp) const {
        expect_order_of_write();
        if (touch.access == Access::updates) note_look();
        const Stamp reads[] = {cell.read, cell.other};
        for (const Stamp read : reads) {
            if (!(read & is_strong)) expect_order(read, false, site_of(read));
            else if (touch.access == Access::writes_volatile) expect_volatile_order(read, false);
        }
        if (touch.access == Access::writes_volatile && cell.update & is_volatile && is_mine(cell.read) && !comes_after(cell.update) && !is_flag(address)) {
            report_if_value_changes(with(cell.update, true, "lost_update"));
        }
        if (cell.update & is_atomic) keep_as_other(cell, cell.update, floor());
        cell.update = stamp;
    }
};

inline void visit(const Touch& touch, const Region& region) {
    const Access access = touch.access;
    const bool is_polled = access == Access::reads && touch.address == polled;
    const Stamp kind = access == Access::reads_volatile || access == Access::writes_volatile || is_polled ? is_volatile
                       : access == Access::reads || access == Access::writes                              ? 0
                                                                                                          : is_atomic;
    if (kind && touch.reads()) acquire(touch.address);
    if (kind && touch.writes()) release(touch.address, region.space == Space::shared);
    const Stamp stamp = hot.me | kind | site_at(touch.code);
    for (Size at = touch.address; at < touch.address + touch.size; at += Size(1) << region.shift) {
        const Visit one{touch, region, at, region.cell_at(at)};
        hot.progress += region.space != Space::shared && one.cell.read < hot.launch && one.cell.write < hot.launch && one.cell.update < hot.launch;
        if (!touch.writes()) one.read(stamp);
        else if (kind) one.update(stamp);
        else one.write(stamp);
    }
    if (access == Access::writes) hot.thread->written |= bit_for(touch.address);
    if (touch.writes()) hot.thread->last_write = touch.code;
}

inline void send_races() {
    for (const Race& race : races) {
        if (!race.excusable_site || !looks_before_atomic.find(race.excusable_site)) write_line(race.event);
        free(race.event);
    }
    races.count = 0;
}

// Reports all that was held back.
inline void conclude() {
    if (is_trial) end_trial();
    set_timer(false);
    send_races();
    judge_suspects(has_raced);
}

// Ends the process after a fault that it cannot outlive.
[[noreturn]] inline void end_with(Event& event, u64 mishap) {
    mishaps = mix(mishaps, mishap + 1);
    if (!is_trial) event.send();
    conclude();
    fflush(stdout);
    _exit(1);
}

}  // namespace kernsmith_replay::check
