// An assert that fails the launch in a kernel, and aborts on the host. Like the standard one, it has no include guard.
#include_next <assert.h>

#if defined(__CUDACC__) && !defined(NDEBUG)
#undef assert
#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : ::kernsmith::program::fail_assertion(#__VA_ARGS__, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
