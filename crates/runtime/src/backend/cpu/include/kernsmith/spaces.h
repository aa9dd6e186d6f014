// Which kind of memory an address is in.
#pragma once

namespace kernsmith {

// The start of the C library's dl_phdr_info, and ELF's program header.
struct Segment {
    u32 type, flags;
    u64 offset, address, physical_address, file_bytes, bytes, alignment;
};
struct LoadedObject {
    size_t base;
    const char* name;
    const Segment* segments;
    unsigned short segment_count;
    u64 loads, unloads;
    size_t module;
    const char* thread_locals;
};
int for_each_object(int (*)(LoadedObject*, size_t, void*), void*) __asm__("dl_iterate_phdr");

// Static shared memory is this module's thread-local storage.
struct StaticShared {
    const char* start;
    size_t bytes;
};
inline const StaticShared& static_shared() {
    static thread_local StaticShared found;
    const auto look = [](LoadedObject* object, size_t, void*) {
        for (const Segment* it = object->segments; it < object->segments + object->segment_count; ++it) {
            constexpr u32 thread_locals = 7;
            if (it->type != thread_locals || size_t(shared_anchor() - object->thread_locals) >= it->bytes) continue;
            found = {object->thread_locals, it->bytes};
        }
        return int(found.start != nullptr);
    };
    if (!found.start) for_each_object(look, nullptr);
    return found;
}

}  // namespace kernsmith

inline unsigned int __isShared(const void* address) {
    const kernsmith::StaticShared& fixed = kernsmith::static_shared();
    return kernsmith::is_dynamic_shared(address) || size_t(static_cast<const char*>(address) - fixed.start) < fixed.bytes;
}

// Local and constant memory count as global, which on the CPU they are.
inline unsigned int __isGlobal(const void* address) { return !__isShared(address); }
inline unsigned int __isLocal(const void*) { return 0; }
inline unsigned int __isConstant(const void*) { return 0; }
inline unsigned int __isGridConstant(const void*) { return 0; }
