// CUDA's keywords and built-ins for the host compiler. It precedes the kernel's source.
#pragma once

// One OS thread runs everything, so threadIdx and its kin are plain variables, and the only thread-local ones are
// the kernel's shared memory.
#define KERNSMITH_SYNTAX_ONLY
#define thread_local
#include <kernsmith/prelude.h>
#undef thread_local
#include <assert.h>

#include "launch.h"

#undef __shared__
#define __shared__ thread_local
#define __restrict__
#define EXTERN_SHARED_ static
#define SHARED_NAME_(name) (&name)
#define SHARED_START_ = ::kernsmith_replay::DynamicShared{}

namespace kernsmith_replay {

void* dynamic_shared_memory();

struct DynamicShared {
    template <class T> operator T&() const { return *static_cast<T*>(dynamic_shared_memory()); }
};

template <class T> void* locate(T& global) { return (void*)&global; }

template <auto kernel, class... Params, Size... index>
void unpack(void* const* arguments, void (*)(Params...), kernsmith::Indices<index...>) {
    kernel(*static_cast<Params*>(arguments[index])...);
}

template <auto kernel, Size parameters>
void enter_thread(const kernsmith::Launch* launch, const kernsmith::Position* position) {
    kernsmith::enter(launch);
    blockIdx = position->block;
    threadIdx = position->thread;
    unpack<kernel>(launch->args, kernel, typename kernsmith::CountTo<parameters>::type{});
}

}  // namespace kernsmith_replay
