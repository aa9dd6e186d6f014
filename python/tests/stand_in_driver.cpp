// A libcuda.so.1 that describes cards and runs nothing. Its memory is the host's. These variables set it up:
//
//   CARD_CAPABILITY   such as 90            CARD_INIT_STATUS   what cuInit returns
//   CARD_CUDA         such as 13000         CARD_POOL_STATUS   what making a pool returns
//   CARD_COUNT        the number of cards   CARD_POOL_BYTES    the largest allocation that a pool serves
//   CARD_OF_POINTERS  the card of any pointer but null
#include <cstdio>
#include <cstdlib>
#include <cstring>

namespace {

enum Status { SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2 };
enum Origin { PLAIN = 1, POOLED = 2 };
constexpr size_t HEADER = 256;

thread_local void* current_context;

long setting(const char* name, long otherwise) {
    const char* text = getenv(name);
    return text ? strtol(text, nullptr, 10) : otherwise;
}

template <class Target, class Value> int answer(Target* target, Value value) {
    *target = value;
    return SUCCESS;
}

int allocate(char** address, size_t bytes, Origin origin) {
    char* block = static_cast<char*>(aligned_alloc(HEADER, (bytes / HEADER + 2) * HEADER));
    block[0] = origin;
    return answer(address, block + HEADER);
}

// Ends the program if memory goes back another way than it came.
int release(char* address, Origin origin) {
    if (address[-long(HEADER)] != origin) abort();
    free(address - HEADER);
    return SUCCESS;
}

}  // namespace

extern "C" {

int cuInit() { return setting("CARD_INIT_STATUS", SUCCESS); }
int cuDriverGetVersion(int* version) { return answer(version, setting("CARD_CUDA", 13000)); }
int cuGetErrorString(int, const char** text) { return answer(text, "the stand-in failed"); }
int cuDeviceGetCount(int* count) { return answer(count, setting("CARD_COUNT", 1)); }
int cuDeviceGet(int* device, int ordinal) { return answer(device, ordinal); }
int cuDeviceGetName(char* name, int room) { return snprintf(name, room, "Stand-in") < 0; }
int cuDeviceTotalMem_v2(size_t* bytes) { return answer(bytes, size_t(1) << 30); }

int cuDeviceGetAttribute(int* value, int attribute) {
    const long capability = setting("CARD_CAPABILITY", 90);
    switch (attribute) {
        case 16: return answer(value, 8);         // multiprocessors
        case 75: return answer(value, capability / 10);
        case 76: return answer(value, capability % 10);
        case 97: return answer(value, 64 << 10);  // shared memory
        case 115: return answer(value, 1);        // has pools
        default: return INVALID_VALUE;
    }
}

int cuDevicePrimaryCtxRetain(void** context) { return answer(context, malloc(1)); }
int cuCtxGetCurrent(void** context) { return answer(context, current_context); }
int cuCtxSetCurrent(void* context) { return answer(&current_context, context); }

int cuMemPoolCreate(void** pool) { return answer(pool, malloc(1)) + setting("CARD_POOL_STATUS", SUCCESS); }
int cuMemAllocFromPoolAsync(char** address, size_t bytes) {
    return long(bytes) > setting("CARD_POOL_BYTES", 1 << 30) ? OUT_OF_MEMORY : allocate(address, bytes, POOLED);
}
int cuMemFreeAsync(char* address) { return release(address, POOLED); }
int cuMemAlloc_v2(char** address, size_t bytes) { return allocate(address, bytes, PLAIN); }
int cuMemFree_v2(char* address) { return release(address, PLAIN); }
int cuPointerGetAttribute(int* ordinal, int, void* address) {
    return address ? answer(ordinal, setting("CARD_OF_POINTERS", 0)) : INVALID_VALUE;
}
int cuMemcpyAsync(void* to, const void* from, size_t bytes) { return memmove(to, from, bytes) != to; }
int cuMemsetD8Async(void* to, unsigned char byte, size_t bytes) { return memset(to, byte, bytes) != to; }
int cuFuncGetAttribute(int* value, int attribute) { return answer(value, attribute == 0 ? 1024 : 0); }

// What a test may read: the latest launch's stream and first argument, and how often a stream was made to wait.
void *latest_stream, *latest_argument;
int stream_waits;
int cuLaunchKernel(void*, int, int, int, int, int, int, int, void* stream, void*** arguments) {
    latest_argument = arguments && *arguments ? **arguments : nullptr;
    return answer(&latest_stream, stream);
}
int cuStreamWaitEvent() { return answer(&stream_waits, stream_waits + 1); }

#define MAKES_HANDLE(name) int name(void** handle) { return answer(handle, malloc(1)); }
MAKES_HANDLE(cuStreamCreate) MAKES_HANDLE(cuEventCreate) MAKES_HANDLE(cuModuleLoadData) MAKES_HANDLE(cuModuleGetFunction)

#define SUCCEEDS(name) int name() { return SUCCESS; }
SUCCEEDS(cuCtxSynchronize) SUCCEEDS(cuMemPoolSetAttribute) SUCCEEDS(cuMemPoolTrimTo) SUCCEEDS(cuStreamDestroy_v2)
SUCCEEDS(cuStreamSynchronize) SUCCEEDS(cuEventDestroy_v2) SUCCEEDS(cuEventRecord)
SUCCEEDS(cuEventQuery) SUCCEEDS(cuEventSynchronize) SUCCEEDS(cuModuleUnload)

#define FAILS(name) int name() { return INVALID_VALUE; }
FAILS(cuMemGetAddressRange_v2) FAILS(cuMemHostAlloc) FAILS(cuMemFreeHost) FAILS(cuStreamBeginCapture_v2)
FAILS(cuStreamEndCapture) FAILS(cuGraphInstantiateWithFlags) FAILS(cuGraphLaunch) FAILS(cuGraphDestroy)
FAILS(cuGraphExecDestroy) FAILS(cuEventElapsedTime) FAILS(cuModuleGetGlobal_v2) FAILS(cuFuncSetAttribute)
FAILS(cuOccupancyMaxActiveBlocksPerMultiprocessor) FAILS(cuLaunchCooperativeKernel)

}  // extern "C"
