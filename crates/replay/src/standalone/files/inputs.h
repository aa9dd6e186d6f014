// Puts a captured launch's inputs on the back end.
#pragma once

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "launch.h"

namespace kernsmith_replay {

// Where each allocation is on the back end.
inline char** addresses;

[[noreturn]] inline void stop(const char* format, ...) {
    va_list rest;
    va_start(rest, format);
    vfprintf(stderr, format, rest);
    va_end(rest);
    fputc('\n', stderr);
    exit(1);
}

inline char* host_memory(Size bytes) {
    void* memory = nullptr;
    if (posix_memalign(&memory, 256, bytes + 1) != 0) stop("out of memory for %zu bytes", bytes);
    return static_cast<char*>(memory);
}

inline void set_pointers(char* bytes, const Pointer* pointer) {
    for (; pointer->allocation >= 0; ++pointer) {
        const char* address = addresses[pointer->allocation] + pointer->offset;
        memcpy(bytes + pointer->at, &address, sizeof address);
    }
}

inline char* read_contents(const Contents& contents, Size size) {
    char* bytes = host_memory(size);
    FILE* file = fopen(contents.file, "rb");
    if (!file || fread(bytes, 1, size + 1, file) != size) stop("%s is missing or is not %zu bytes long", contents.file, size);
    fclose(file);
    set_pointers(bytes, contents.pointers);
    return bytes;
}

// Gives the address of each argument's value, as cudaLaunchKernel takes them.
inline void** load_inputs() {
    addresses = new char*[captured.allocation_count];
    for (int i = 0; i < captured.allocation_count; ++i) {
        const Allocation& it = captured.allocations[i];
        addresses[i] = it.is_global ? static_cast<char*>(address_of_global(i))
                                    : static_cast<char*>(allocate(it.skew + it.bytes)) + it.skew;
    }
    for (int i = 0; i < captured.allocation_count; ++i) {
        const Allocation& it = captured.allocations[i];
        char* bytes = read_contents(it.before, it.bytes);
        copy(addresses[i], bytes, it.bytes);
        free(bytes);
    }
    static void** arguments = new void*[captured.argument_count + 1];
    for (int i = 0; i < captured.argument_count; ++i) {
        const Argument& it = captured.arguments[i];
        arguments[i] = memcpy(host_memory(it.size), it.bytes, it.size);
        set_pointers(static_cast<char*>(arguments[i]), it.pointers);
    }
    return arguments;
}

}  // namespace kernsmith_replay
