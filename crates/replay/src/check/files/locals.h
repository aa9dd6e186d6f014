// Local variables. Above each stack lie its thread's arrays, with gaps between them, and then a mark for each byte of both.
#pragma once

#include "shared.h"

namespace kernsmith_replay::check {

constexpr Size marks_offset = (stack_bytes + KERNSMITH_ABOVE_STACK) / 2;

// `unset_and_read` bytes hold what trials.h gave them.
enum Mark : unsigned char { ordinary, unset, unset_and_read, outside };

inline Mark* marks_at(Size address) { return reinterpret_cast<Mark*>(address + marks_offset); }

// The variable that has the address, or else the nearest array.
inline const Local* local_near(Size address) {
    const Local* nearest = nullptr;
    Size least = ~Size(0);
    for (const Local& it : hot.thread->locals) {
        if (address - it.start < it.bytes) return &it;
        const Size distance = address < it.start ? it.start - address : address - it.start - it.bytes;
        if (it.frame && distance < least) nearest = &it, least = distance;
    }
    return nearest;
}

inline Event& at_local(Event& event, const Local* local, Size address) {
    return local ? event.place(Space::local, local->name, address - local->start, local->bytes, local->frame ? local->element : 0) : event;
}

inline void declare_unset(Size start, Size bytes, const char* name) {
    if (start - hot.stack >= stack_bytes) return;
    List<Local>& locals = hot.thread->locals;
    Local* known = locals.begin();
    while (known < locals.end() && known->start != start) ++known;
    (known < locals.end() ? *known : locals.push({})) = {start, bytes, bytes, name};
    fill(unset_byte, start, bytes);
    memset(marks_at(start), unset, bytes);
}

// Gives 0 if there is no room.
inline Size declare_array(const Local& array, const void* values) {
    ThreadNotes& thread = *hot.thread;
    Local* local = thread.locals.begin();
    while (local < thread.locals.end() && (local->declared_at != array.declared_at || local->frame != array.frame)) ++local;
    if (local == thread.locals.end()) {
        const Size gap = array.bytes < 128 ? 128 : array.bytes < 2048 ? (array.bytes + 127) & -128 : 2048;
        const Size all = 2 * gap + ((array.bytes + 127) & -128), low = thread.stack + thread.local_bytes;
        if (thread.local_bytes + all > marks_offset) return 0;
        memset(marks_at(low), outside, all);
        hot.local_bytes = thread.local_bytes += all;
        local = &thread.locals.push(array);
        local->start = low + gap;
    }
    if (values) memcpy(reinterpret_cast<void*>(local->start), values, local->bytes);
    else fill(unset_byte, local->start, local->bytes);
    memset(marks_at(local->start), values ? ordinary : unset, local->bytes);
    return local->start;
}

inline void check_local(const Touch& touch) {
    Mark* const marks = marks_at(touch.address);
    const Local* const local = local_near(touch.address);
    const bool is_past_all = touch.size > hot.local_bytes || touch.address - hot.stack > hot.local_bytes - touch.size;
    if (is_past_all || memchr(marks, outside, touch.size)) {
        Event event("out_of_bounds", touch.code, !is_trial);
        at_local(event.touch(touch), local, touch.address);
        end_with(event, touch.address);
    }
    // The marks of a variable outlast it, and the C library writes with no hook.
    const bool is_declared = local && touch.address - local->start < local->bytes;
    const unsigned char* const bytes = reinterpret_cast<const unsigned char*>(touch.address);
    Size unset_bytes = 0;
    for (Size i = 0; i < touch.size; ++i) {
        const bool is_unchanged = marks[i] == unset ? bytes[i] == unset_byte : bytes[i] == 0 || (is_trial && bytes[i] == trial->poison);
        if (!is_declared || !touch.reads() || !is_unchanged) marks[i] = ordinary;
        unset_bytes += marks[i] != ordinary;
    }
    // By chance, one byte of a number that was written with no hook may be as before.
    if (touch.size <= 4 && unset_bytes < touch.size) return void(memset(marks, ordinary, touch.size));
    if (!is_mostly(unset_bytes, touch)) return;
    const unsigned char value = unset_value(touch.code, [&] {
        Event event("unset", touch.code);
        return at_local(event.touch(touch), local, touch.address).keep();
    });
    for (Size i = 0; i < touch.size; ++i) {
        if (marks[i] != ordinary) fill(value, touch.address + i, 1), marks[i] = unset_and_read;
    }
}

}  // namespace kernsmith_replay::check
