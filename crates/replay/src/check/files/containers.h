// A list and a map. The C++ library's will not do: a checked program may bring copies of them that have hooks.
#pragma once

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "block.h"

namespace kernsmith_replay::check {

[[noreturn]] inline void give_up(const char* reason) {
    fprintf(stderr, "the check cannot go on: %s\n", reason);
    _exit(2);
}

template <class T> T* expect_memory(T* memory) {
    if (!memory || memory == MAP_FAILED) give_up("out of memory; check fewer blocks, or a smaller launch");
    return memory;
}

// Both hold plain data, and are empty when they are all zeros.
template <class T> struct List {
    T* items;
    Size count, room;

    T* begin() const { return items; }
    T* end() const { return items + count; }
    T& operator[](Size at) const { return items[at]; }

    T& insert(Size at, const T& item) {
        if (count == room) items = expect_memory(static_cast<T*>(realloc(items, (room = 2 * room + 4) * sizeof(T))));
        memmove(items + at + 1, items + at, (count++ - at) * sizeof(T));
        return items[at] = item;
    }
    T& push(const T& item) { return insert(count, item); }
    void remove(Size at, Size many = 1) { memmove(items + at, items + at + many, ((count -= many) - at) * sizeof(T)); }

    // How many items there are before the first that fails `is_before`.
    template <class Test> Size partition(Test is_before) const {
        Size low = 0;
        for (Size high = count; low < high;) {
            const Size middle = (low + high) / 2;
            if (is_before(items[middle])) low = middle + 1;
            else high = middle;
        }
        return low;
    }
};

inline u64 mix(u64 hash, u64 value) {
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 32;
}

// No key is zero.
template <class T> struct Map {
    struct Entry {
        u64 key;
        T value;
    };
    Entry* entries;
    Size count, room;

    Entry& slot(u64 key) const {
        Size at = mix(0, key) & (room - 1);
        while (entries[at].key != 0 && entries[at].key != key) at = (at + 1) & (room - 1);
        return entries[at];
    }
    T* find(u64 key) const { return count > 0 && slot(key).key == key ? &slot(key).value : nullptr; }

    T& operator[](u64 key) {
        if (2 * count >= room) {
            const Map old = *this;
            entries = expect_memory(static_cast<Entry*>(calloc(room = room ? 2 * room : 64, sizeof(Entry))));
            for (const Entry* it = old.entries; it < old.entries + old.room; ++it) {
                if (it->key != 0) slot(it->key) = *it;
            }
            free(old.entries);
        }
        Entry& entry = slot(key);
        count += entry.key == 0, entry.key = key;
        return entry.value;
    }
    void clear() { free(entries), *this = {}; }
};

}  // namespace kernsmith_replay::check
