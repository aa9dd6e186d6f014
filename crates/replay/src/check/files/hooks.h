// The calls that a build for the checker makes. We define them in place of the sanitizers' libraries.
#pragma once

#include "observer.h"

#define KERNSMITH_WATCH(address, size, access) \
    ::kernsmith_replay::check::watch(size_t(address), size, ::kernsmith_replay::check::Access::access, KERNSMITH_CALLER)
#define KERNSMITH_PLAIN_HOOK(name, parameters, size, access, is_write)                                                   \
    KERNSMITH_HOOK void __tsan_##name parameters {                                                                       \
        if (::kernsmith_replay::check::watch_own<is_write>(size_t(address), size)) return;                               \
        if (kernsmith::lane) return kernsmith::watch_in_step<is_write>(address, size, KERNSMITH_CALLER);                 \
        ::kernsmith_replay::check::watch_plain<is_write>(size_t(address), size, KERNSMITH_CALLER);                       \
    }
namespace kernsmith {
template <bool writes> __attribute__((noinline)) void watch_in_step(void* address, size_t size, size_t code);
}
#include "include/kernsmith/lockstep.h"

namespace kernsmith {

namespace check = kernsmith_replay::check;

template <bool writes> void watch_in_step(void* address, size_t size, size_t code) {
    pass(code);
    if (writes) note_order(address, true);
    check::watch_plain<writes>(size_t(address), size, code);
}

void observe(Event event, const volatile void* pointer, size_t size) {
    using namespace check;
    if (mode == Mode::outside) return;
    const size_t address = size_t(pointer), code = KERNSMITH_CALLER;
    if (event == Event::wait) return void(hot.thread->waits_at = address);
    settle();
    switch (event) {
    case Event::wait: break;
    case Event::release: return fence(in_grid);
    case Event::block_release: return fence(in_block);
    case Event::signal: return release(address, true);
    case Event::acquire: return acquire(address);
    case Event::poll: return polled = address, void(mode = Mode::careful);
    case Event::align: return address % size ? report_misaligned(address, size, code) : void();
    case Event::start_copy: return start_copy(address, size, code);
    case Event::read_for_copy: return watch(address, size, Access::reads, code);
    case Event::commit_copies: return void(++hot.thread->copy_group);
    case Event::await_copies: return await_copies(size);
    case Event::borrow: return hot.thread->borrowed = address, void(hot.thread->borrowed_bytes = size);
    case Event::bind_dynamic: return is_binding = true, void(mode = Mode::careful);
    }
}

void declare_unset(const volatile void* variable, size_t bytes, const char* name) {
    if (check::mode != check::Mode::outside) check::declare_unset(size_t(variable), bytes, name);
}

void report_index(long long index, size_t extent, const char* name) {
    using namespace check;
    if (mode == Mode::outside) return;
    check::Event event("index", KERNSMITH_CALLER, !is_trial);
    end_with(event.place(Space::local, name, index, extent, 1).number("value", index), index);
}

void* declare_array(const volatile void* values, size_t bytes, size_t element, const char* name) {
    if (check::mode == check::Mode::outside) return nullptr;
    const check::Local array{0, bytes, element, name, KERNSMITH_CALLER, size_t(__builtin_frame_address(0))};
    return reinterpret_cast<void*>(check::declare_array(array, const_cast<const void*>(values)));
}

}  // namespace kernsmith

namespace kernsmith_replay::check {

// How the compilers describe a place and a type to the undefined-behaviour sanitizer.
struct SourcePlace {
    const char* file;
    u32 line, column;
};
struct Type {
    unsigned short kind, details;
    char name[1];

    // An integer's details are the logarithm of its width, and whether it has a sign. A float's are its width.
    u32 width() const { return kind == 0 ? 1 << (details >> 1) : details; }
    long long integer(Size value) const {
        if (width() > 64) return *reinterpret_cast<const long long*>(value);
        return details & 1 ? (long long)(value << (64 - width())) >> (64 - width()) : value;
    }
};
struct TwoTypes {
    SourcePlace place;
    const Type *first, *second;
};
struct Mismatch {
    SourcePlace place;
    const Type* type;
    unsigned char log_alignment, use;
};

inline bool is_new_in_kernel(const char* kind, Size code) { return mode != Mode::outside && is_new(kind, code); }

KERNSMITH_HOOK void __ubsan_handle_type_mismatch_v1(const Mismatch* data, Size address) {
    constexpr unsigned char load = 0, store = 1, member = 3;
    // A GPU's compiler aligns a local variable as its accesses need, or keeps it in registers.
    if (mode == Mode::outside || address - hot.stack < stack_bytes) return;
    // No access of a GPU needs more than 16 bytes, and CUB gives no more to types that ask for 32.
    const Size alignment = Size(1) << (data->log_alignment < 4 ? data->log_alignment : 4);
    if (address % alignment == 0) return;
    if (data->use == load || data->use == store || data->use == member) report_misaligned(address, alignment, KERNSMITH_CALLER);
}

KERNSMITH_HOOK void __ubsan_handle_out_of_bounds(const TwoTypes* data, Size index) {
    if (!is_new_in_kernel("index", KERNSMITH_CALLER)) return;
    Event("index", KERNSMITH_CALLER).text("text", data->first->name).number("value", data->second->integer(index)).send();
}

KERNSMITH_HOOK void __ubsan_handle_shift_out_of_bounds(const TwoTypes* data, Size, Size count) {
    if (!is_new_in_kernel("shift", KERNSMITH_CALLER)) return;
    Event("shift", KERNSMITH_CALLER).number("size", data->first->width()).number("value", data->second->integer(count)).send();
}

KERNSMITH_HOOK void __ubsan_handle_float_cast_overflow(const TwoTypes* data, Size bits) {
    if (!is_new_in_kernel("cast", KERNSMITH_CALLER)) return;
    const u32 width = data->first->width();
    const double value = width == 32 ? kernsmith::bits_as<float>(bits) : width == 64 ? kernsmith::bits_as<double>(bits) : __builtin_nan("");
    char text[200];
    snprintf(text, sizeof text, "%.9g to %.100s", value, data->second->name);
    Event("cast", KERNSMITH_CALLER).text("text", text).send();
}

KERNSMITH_HOOK void __ubsan_handle_divrem_overflow(const void*, Size, Size) {
    if (mode == Mode::outside) return;
    Event event("crash", KERNSMITH_CALLER, !is_trial);
    end_with(event.text("text", "integer division by zero"), KERNSMITH_CALLER);
}

// The build calls these in place of the C and C++ libraries' functions.
KERNSMITH_HOOK void* kernsmith_memmove(void* to, const void* from, Size size) {
    KERNSMITH_WATCH(from, size, reads);
    KERNSMITH_WATCH(to, size, writes);
    return memmove(to, from, size);
}

KERNSMITH_HOOK void* kernsmith_memset(void* to, int byte, Size size) {
    KERNSMITH_WATCH(to, size, writes);
    return memset(to, byte, size);
}

KERNSMITH_HOOK void* kernsmith_malloc(Size bytes) {
    if (mode == Mode::outside) return malloc(bytes);
    char* const low = bytes < Size(1) << 40 ? static_cast<char*>(calloc(1, bytes + 2 * gap_bytes)) : nullptr;
    if (low) add_allocation(Size(low) + gap_bytes, bytes, gap_bytes, "memory that a kernel allocated");
    return low ? low + gap_bytes : nullptr;
}

KERNSMITH_HOOK void kernsmith_free(void* memory) {
    if (mode == Mode::outside || !memory) return free(memory);
    settle();
    if (remove_allocation(Size(memory)).margin == gap_bytes) return free(static_cast<char*>(memory) - gap_bytes);
    Event event("crash", KERNSMITH_CALLER, !is_trial);
    end_with(event.text("text", "freeing memory that no kernel allocated, or that is free already"), KERNSMITH_CALLER);
}

KERNSMITH_HOOK void* kernsmith_new(Size bytes) { return mode == Mode::outside ? operator new(bytes) : kernsmith_malloc(bytes); }
KERNSMITH_HOOK void kernsmith_delete(void* memory) { mode == Mode::outside ? operator delete(memory) : kernsmith_free(memory); }

}  // namespace kernsmith_replay::check
