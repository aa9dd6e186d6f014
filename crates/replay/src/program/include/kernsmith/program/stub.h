// What the host function of a kernel is made of. See backend/cpu/program/kernels.rs.
#pragma once

#include "kernel.h"

// A kernel with launch bounds hides this by an array of that size.
extern char kernsmith_bounds[1024];

namespace kernsmith::program {

// `Tag` is the class that holds a kernel's body.
template <class Tag> inline size_t static_shared_bytes;

template <class Tag, size_t bytes> bool count_shared() {
    static_assert(bytes <= default_shared_bytes, "static shared memory is past a GPU's limit of 48 KB");
    return static_shared_bytes<Tag> += bytes;
}
template <class Tag, int declaration, size_t bytes> inline const bool counted = count_shared<Tag, bytes>();

// An argument is copied byte for byte, so a reference travels as an address.
template <class T> struct Reference {
    Reference(T& target) : address(__builtin_addressof(target)) {}
    operator T&() const { return *address; }
    T* address;
};
template <class T> struct Passed { using type = T; };
template <class T> struct Passed<T&> { using type = Reference<T>; };
template <class T> using passed = typename Passed<T>::type;

template <class Tag, auto host_function, u32 most_threads, int limit, bool in_step, class... Params> struct Stub {
    // g++ takes no member of a local class as a template's argument.
    static void body(passed<Params>... values) { Tag::kernsmith_body(static_cast<passed<Params>&&>(values)...); }

    static constexpr KernelEntry choose_entry() {
        if constexpr (in_step) return entry_in_step<body>(body);
        else return entry<body, limit>(body);
    }

    static constexpr size_t sizes[] = {sizeof(passed<Params>)..., 0};
    static constexpr Kernel kernel{Tag::kernsmith_name(), choose_entry(), most_threads, sizes, &static_shared_bytes<Tag>};
    static inline const bool is_added = add_kernel(reinterpret_cast<const void*>(host_function), kernel);

    void operator()(const passed<Params>&... values) const {
        (void)&is_added;
        void* arguments[] = {(void*)__builtin_addressof(values)..., nullptr};
        launch_configured(kernel, arguments);
    }
};

template <class Tag, auto host_function, u32 most_threads, int limit, bool in_step, class... Params>
Stub<Tag, host_function, most_threads, limit, in_step, Params...> stub(void (*)(Params...)) {
    return {};
}

// Programs wait for a number of cycles, and the C library would count microseconds.
inline clock_t read_clock() { return is_device() ? clock64() : clock(); }

[[noreturn]] __attribute__((cold)) inline void fail_assertion(const char* text, const char* file, u32 line, const char* function) {
    if (is_device()) fail(Op::assertion, text, {file, line});
    fprintf(stderr, "%s:%u: %s: Assertion `%s' failed.\n", file, line, function, text);
    abort();
}

}  // namespace kernsmith::program
