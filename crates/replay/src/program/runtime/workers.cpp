// Runs a grid: hands its blocks to a pool of OS threads, each with a scheduler of its own.

#include <pthread.h>
#include <signal.h>

#include <condition_variable>
#include <deque>
#include <memory>

namespace kernsmith::program {

static u64 count(dim3 extent) { return u64(extent.x) * extent.y * extent.z; }

// A launch, with a copy of its arguments.
struct Grid {
    kernsmith_replay::Work work{};
    std::shared_ptr<char> arguments;
    size_t bytes;

    Grid(const Kernel& kernel, dim3 grid, dim3 block, size_t shared_bytes, void** values, bool is_cooperative) {
        // A type's alignment divides its size.
        const auto place = [](size_t end, size_t size) { return end + (-end & ((size & -size) - 1) & 255); };
        const size_t* const sizes = kernel.parameter_bytes;
        size_t parameters = 0;
        while (sizes[parameters]) ++parameters;
        bytes = parameters * sizeof(void*);
        for (size_t i = 0; i < parameters; ++i) bytes = place(bytes, sizes[i]) + sizes[i];
        arguments.reset(static_cast<char*>(aligned_alloc(256, place(bytes + 1, 256))), free);
        void** const table = reinterpret_cast<void**>(arguments.get());
        for (size_t i = 0, end = parameters * sizeof(void*); i < parameters; end += sizes[i++]) {
            table[i] = memcpy(arguments.get() + (end = place(end, sizes[i])), values[i], sizes[i]);
        }
        work.name = kernel.name, work.grid = grid, work.block = block, work.shared_bytes = shared_bytes;
        work.is_cooperative = is_cooperative, work.args = table;
        work.run_thread = kernel.entry.run_thread, work.run_blocks = kernel.entry.run_blocks;
    }
};

static thread_local const Grid* running_grid;

bool is_device() { return running_grid; }

// Held while a kernel runs, and while memory comes or goes. A kernel's own calls are made under its launch's lock.
struct DeviceLock {
    static inline std::mutex for_host, for_kernels;
    const Lock lock{is_device() ? for_kernels : for_host};
};

constexpr char illegal_access[] = "an illegal memory access";

// Tells the other workers, which may be waiting for the block that failed.
static bool is_abandoned;

static void report_failure(const Grid& grid, const char* message) {
    const bool is_access = strncmp(message, illegal_access, strlen(illegal_access)) == 0;
    const cudaError_t error =
        kernsmith_replay::failed_assertion() ? cudaErrorAssert : is_access ? cudaErrorIllegalAddress : cudaErrorLaunchFailure;
    __atomic_store_n(&is_abandoned, true, __ATOMIC_RELAXED);
    if (cudaError_t none = cudaSuccess; kernel_error.compare_exchange_strong(none, error)) {
        fflush(stdout);
        if (!is_checked()) fprintf(stderr, "kernel `%s` failed: %s\n", grid.work.name, message);
    }
}

// A GPU survives a kernel's crash, and reports it as an error of the next call. A checker watches for crashes itself.
static struct sigaction earlier_actions[NSIG];

// Without this the hooks in host code would take it for the lane that crashed.
void leave_lockstep();

static void on_crash(int signal, siginfo_t* info, void*) {
    leave_lockstep();
    if (kernsmith_replay::is_in_kernel()) kernsmith_replay::fail_kernel(signal == SIGFPE ? "an integer was divided by zero" : illegal_access);
    sigaction(signal, earlier_actions + signal, nullptr);
    if (info->si_code <= 0) raise(signal);
}

static void catch_crashes() {
    [[maybe_unused]] static const bool is_installed = [] {
        struct sigaction action {};
        action.sa_sigaction = on_crash, action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_NODEFER;
        for (const int signal : {SIGSEGV, SIGBUS, SIGFPE}) sigaction(signal, &action, earlier_actions + signal);
        return true;
    }();
    // The crash may be an overflow of the thread's stack.
    static thread_local bool has_stack;
    stack_t stack{};
    if (!has_stack && sigaltstack(nullptr, &stack) == 0 && stack.ss_flags & SS_DISABLE) {
        stack = {malloc(64 << 10), 0, 64 << 10};
        sigaltstack(&stack, nullptr);
    }
    has_stack = true;
}

// Where the shares of a cooperative launch meet. One that has ended counts as having arrived.
struct GridBarrier {
    std::mutex mutex;
    std::condition_variable released;
    u64 running, arrived, meetings;

    void arrive(bool has_ended) {
        std::unique_lock lock(mutex);
        const u64 meeting = meetings;
        has_ended ? --running : ++arrived;
        if (arrived == running) arrived = 0, ++meetings, released.notify_all();
        released.wait(lock, [&] { return has_ended || meetings != meeting; });
    }
};

class Pool {
public:
    Pool() {
        const char* const given = getenv("KERNSMITH_EXEC_THREADS");
        pthread_attr_t attributes;
        pthread_attr_init(&attributes);
        // Static shared memory is thread-local, and so is taken from the stack.
        pthread_attr_setstacksize(&attributes, 64 << 20);
        const auto serve = [](void* pool) -> void* { static_cast<Pool*>(pool)->serve(); };
        for (pthread_t thread; given && !is_checked() && int(size) < atoi(given) && pthread_create(&thread, &attributes, serve, this) == 0;) ++size;
    }

    void run(const Grid& next) {
        // Blocks may differ in cost, so each worker's share is handed out in many pieces, unless all must run at once.
        const u64 blocks = count(next.work.grid), pieces = size == 1 || next.work.is_cooperative ? size : size * 32;
        chunk = (blocks + pieces - 1) / pieces, next_block = 0, is_abandoned = false;
        the<GridBarrier>().running = (blocks + chunk - 1) / chunk;
        if (chunk == blocks) return take_blocks(next);
        std::unique_lock lock(mutex);
        grid = &next, ++launches;
        lock.unlock();
        started.notify_all();
        take_blocks(next);
        lock.lock();
        grid = nullptr;
        finished.wait(lock, [&] { return helping == 0; });
    }

private:
    // Blocks start in order, so a block may wait for an earlier one.
    void take_blocks(const Grid& grid) {
        if (!is_checked()) catch_crashes();
        running_grid = &grid;
        kernsmith_replay::Work work = grid.work;
        kernsmith_replay::BlockRange range;
        const u64 blocks = count(work.grid);
        work.ranges = &range, work.range_count = 1, work.is_abandoned = &is_abandoned;
        work.join_grid = [](const kernsmith_replay::Work&) { the<GridBarrier>().arrive(false); };
        while ((range.first = next_block.fetch_add(chunk)) < blocks) {
            range.last = std::min(range.first + chunk, blocks) - 1;
            if (const char* failure = kernel_error ? nullptr : kernsmith_replay::run_grid(work)) report_failure(grid, failure);
            if (work.is_cooperative) the<GridBarrier>().arrive(true);
        }
        running_grid = nullptr;
    }

    [[noreturn]] void serve() {
        std::unique_lock lock(mutex);
        for (u64 seen = 0;;) {
            started.wait(lock, [&] { return grid && launches != seen; });
            const Grid& joined = *grid;
            seen = launches, ++helping;
            lock.unlock();
            take_blocks(joined);
            lock.lock();
            if (--helping == 0) finished.notify_one();
        }
    }

    std::mutex mutex;
    std::condition_variable started, finished;
    const Grid* grid = nullptr;
    u64 size = 1, chunk = 1, launches = 0, helping = 0;
    std::atomic<u64> next_block;
};

// The grids that a kernel launches run after it, in order, and before its own launch counts as finished.
static void run_or_queue(const Grid& grid) {
    const DeviceLock lock;
    std::deque<Grid>& children = the<std::deque<Grid>>();
    if (is_device()) return children.push_back(grid);
    const auto run = [](const Grid& next) {
        // A checker sees each thread copy a large argument.
        if (next.bytes) kernsmith_replay::add_region(next.arguments.get(), next.bytes, "the arguments");
        the<Pool>().run(next);
        kernsmith_replay::remove_region(next.arguments.get());
    };
    for (run(grid); !children.empty(); children.pop_front()) run(children.front());
}

}  // namespace kernsmith::program
