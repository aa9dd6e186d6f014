// An assert that fails the launch instead of aborting the process. Like the standard one, it has no include guard.
#undef assert
#ifdef NDEBUG
#define assert(...) ((void)0)
#else
#define assert(...) \
    ((__VA_ARGS__) ? (void)0 : ::kernsmith::fail(::kernsmith::Op::assertion, #__VA_ARGS__, {__FILE__, __LINE__}))
#endif
