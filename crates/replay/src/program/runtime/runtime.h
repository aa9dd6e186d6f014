// What the parts of the runtime share. They are compiled as one file, in the order that compile.rs gives.
//
// Work is done during the call that asks for it, which is one of the orders that streams allow.

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <vector>

#include "kernsmith/language.h"
#include "kernsmith/vector_types.h"
#include "kernsmith/abi.h"
#include "cuda_runtime_api.h"
#include "kernsmith/program/kernel.h"
#include "kernsmith/scheduler/grid.h"

namespace kernsmith::program {

// Whether the scheduler is the checker.
bool is_checked();

using Lock = std::lock_guard<std::mutex>;
using Task = std::function<void()>;

// The one `T`. A program may call the runtime from its own static initialisers and destructors, so it is never destroyed.
template <class T> T& the() {
    static T* const only = new T();
    return *only;
}

inline thread_local cudaError_t last_error;

// Once a kernel has failed, every call gives this until the device is reset.
inline std::atomic<cudaError_t> kernel_error;

inline cudaError_t remember(cudaError_t error) { return error ? last_error = error : error; }

// Each of these ends a call that cannot go on.
#define REQUIRE(condition, error) if (!(condition)) return remember(cudaError##error)
#define TRY(call) if (const cudaError_t error_ = (call)) return remember(error_)
#define ENTER TRY(kernel_error.load())

// Ends a call by storing its result.
template <class T, class Value> cudaError_t give(T* place, Value value) {
    ENTER;
    REQUIRE(place, InvalidValue);
    *place = value;
    return cudaSuccess;
}

// Ends a call that only gives a hint.
inline cudaError_t accept() { return remember(kernel_error); }

// Objects that a program knows by their addresses. One that was destroyed is recognised.
template <class T> class Handles {
public:
    cudaError_t create(T** handle, T value = {}) {
        ENTER;
        REQUIRE(handle, InvalidValue);
        const Lock lock(mutex);
        living[*handle = new T(std::move(value))] = true;
        return cudaSuccess;
    }
    cudaError_t check(const T* handle) {
        ENTER;
        const Lock lock(mutex);
        REQUIRE(living.count(handle), InvalidResourceHandle);
        return cudaSuccess;
    }
    cudaError_t destroy(T* handle) {
        TRY(check(handle));
        const Lock lock(mutex);
        if (living.erase(handle)) delete handle;
        return cudaSuccess;
    }

private:
    std::mutex mutex;
    std::map<const void*, bool> living;
};

}  // namespace kernsmith::program

using namespace kernsmith::program;
using kernsmith::u32;
using kernsmith::u64;
