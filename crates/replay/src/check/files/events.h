// Writes what the checker sees as lines of JSON, which events.rs reads.
#pragma once

#include <execinfo.h>
#include <stdarg.h>

#include "regions.h"

namespace kernsmith_replay::check {

// While a launch is run again to try other values for what was never set, nothing is reported. See trials.h.
inline bool is_trial;

// Whether this is the first time for a kind of event at these places in the code.
inline bool is_new(const char* kind, Size code, Size other_code = 0) {
    static Map<bool> seen;
    if (is_trial) return false;
    bool& was_seen = seen[mix(mix(mix(0, Size(kind)), site_at(code)), site_at(other_code)) | 1];
    return !was_seen && (was_seen = true);
}

inline void write_line(const char* line) {
    static const char* const path = getenv("KERNSMITH_CHECK_EVENTS");
    static const int file = path ? open(path, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0600) : STDERR_FILENO;
    if (write(file, line, strlen(line)) != ssize_t(strlen(line))) give_up("cannot write its findings");
}

// Where a signal's handler returns. The frame after it in a stack is the interrupted instruction, not the one after a call.
inline void* signal_return;

class Event {
public:
    // `code` is a return address. With `has_stack`, that call is in progress.
    Event(const char* kind, Size code, bool has_stack = true, u32 rank = rank_of(hot.me)) {
        add(R"({"kind":"%s","grid":[%u,%u,%u],"threads":[%u,%u,%u],"block":%llu,"thread":%u,"frames":[)", kind, work->grid.x,
            work->grid.y, work->grid.z, work->block.x, work->block.y, work->block.z, block->number, rank);
        void* frames[24];
        const int depth = has_stack ? backtrace(frames, 24) : 0;
        add("%zu", code);
        for (int i = 0; i < depth; ++i) add(",%zu", Size(frames[i]) + (i > 0 && frames[i - 1] == signal_return));
        add("]");
        text("kernel", work->name);
    }

    Event& number(const char* key, long long value) { return add(R"(,"%s":%lld)", key, value); }
    Event& flag(const char* key, bool value) { return add(R"(,"%s":%s)", key, value ? "true" : "false"); }
    Event& text(const char* key, const char* value) {
        add(R"(,"%s":")", key);
        for (int i = 0; value[i] && i < 1000; ++i) {
            const unsigned char letter = value[i];
            add(letter < ' ' || letter == '"' || letter == '\\' ? "\\u%04x" : "%c", letter);
        }
        return add("\"");
    }

    Event& touch(const Touch& touch) {
        return flag("writes", touch.writes()).number("size", touch.size).add(R"(,"address":%zu)", touch.address);
    }

    // `element` is 0 where it is not known.
    Event& place(Space space, const char* name, Size offset, Size bytes, Size element = 0) {
        static const char* const spaces[] = {"allocation", "global", "shared", "local"};
        add(R"(,"region":{"space":"%s")", spaces[int(space)]).text("name", name);
        return number("offset", offset).number("bytes", bytes).number("element", element).add("}");
    }
    Event& place(const Region* region, Size address) {
        if (!region || region->space == Space::built_in) return *this;
        return place(region->space, region->name, address - region->start, region->bytes);
    }

    Event& other(u64 number, u32 rank, Size code, bool writes = false) {
        return add(R"(,"other":{"block":%llu,"thread":%u,"code":%zu)", number, rank, code).flag("writes", writes).add("}");
    }

    void send() { write_line(add("}\n").line); }
    // The line, to be sent later and freed.
    char* keep() { return expect_memory(strdup(add("}\n").line)); }

private:
    char line[20 << 10];
    int length = 0;

    __attribute__((format(printf, 2, 3), noinline)) Event& add(const char* format, ...) {
        va_list rest;
        va_start(rest, format);
        length += vsnprintf(line + length, sizeof line - length, format, rest);
        va_end(rest);
        return *this;
    }
};

}  // namespace kernsmith_replay::check
