// Tells whether a value that was never set matters. Correct kernels read many, and throw them away.
//
// Such a read gives zeros, and at the first one the process forks. When the launch has ended, that copy runs the rest
// of it again with other values for those reads. If the launch's results change, they depend on what nothing has set.
#pragma once

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "events.h"

namespace kernsmith_replay::check {

// As numbers these are NaN or -1, huge, and hugely negative, so that no sum, product, minimum or test hides them all.
constexpr unsigned char poisons[] = {0xff, 0x7b, 0xfb};
constexpr Size most_suspects = 256;
// A place in the code is no longer tried once it has been harmless in this many launches.
constexpr u32 enough_launches = 4;

struct Suspect {
    u32 site;
    char* event;
};
inline List<Suspect> suspects;
inline Map<u32> harmless_launches;

// Shared with the copies.
inline struct Trial {
    unsigned char poison;
    Size site_count;
    u32 sites[most_suspects];
    u64 most_ticks, digest;
}* trial;
inline struct {
    pid_t process;
    int requests, answers;
} snapshot;

// Of the launch's processor time, 20 a second.
inline volatile u64 ticks;
inline void set_timer(bool is_on) {
    const itimerval timer{{0, is_on ? 50000 : 0}, {0, is_on ? 50000 : 0}};
    setitimer(ITIMER_VIRTUAL, &timer, nullptr);
}

// A hash of where the launch has gone wrong so far.
inline u64 mishaps;

inline u64 digest_of_results() {
    u64 digest = mishaps;
    for (const Region* it : regions) {
        if (!it->was_written || it->space == Space::shared) continue;
        const char* const bytes = reinterpret_cast<const char*>(it->start);
        u64 word = 0;
        for (Size at = 0; at + 8 <= it->bytes; at += 8) memcpy(&word, bytes + at, 8), digest = mix(digest, word);
        memcpy(&word, bytes + it->bytes / 8 * 8, it->bytes % 8);
        digest = mix(digest, word);
    }
    return digest | 1;
}

inline bool receive(int file) {
    for (char byte;;) {
        const ssize_t count = read(file, &byte, 1);
        if (count >= 0 || errno != EINTR) return count == 1;
    }
}

inline pid_t fork_tied() {
    const pid_t child = fork();
    if (child < 0) give_up("cannot start a process");
    if (child == 0) prctl(PR_SET_PDEATHSIG, SIGKILL);
    return child;
}

inline void await(pid_t child) {
    while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {}
}

// Returns once in this process, and then once in a new one for each trial.
inline void take_snapshot() {
    if (!trial) trial = static_cast<Trial*>(expect_memory(mmap(nullptr, sizeof(Trial), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)));
    int requests[2], answers[2];
    if (pipe2(requests, O_CLOEXEC) != 0 || pipe2(answers, O_CLOEXEC) != 0) give_up("cannot make a pipe");
    snapshot = {fork_tied(), requests[1], answers[0]};
    if (snapshot.process > 0) return close(requests[0]), void(close(answers[1]));

    close(requests[1]), close(answers[0]);
    const int nowhere = open("/dev/null", O_WRONLY);
    dup2(nowhere, STDOUT_FILENO), dup2(nowhere, STDERR_FILENO);
    is_trial = true;
    while (receive(requests[0])) {
        const pid_t child = fork_tied();
        if (child == 0) return set_timer(true);
        await(child);
        if (write(answers[1], "", 1) != 1) break;
    }
    _exit(0);
}

// The byte that stands for an unset value which the code at this place reads. `describe` gives the event's line.
template <class Describe> unsigned char unset_value(Size code, Describe describe) {
    const u32 site = site_at(code);
    if (!is_trial) {
        for (const Suspect& known : suspects) {
            if (known.site == site) return 0;
        }
        if (suspects.count == most_suspects || harmless_launches[site] >= enough_launches) return 0;
        suspects.push({site, describe()});
        if (!snapshot.process) take_snapshot();
    }
    for (Size i = 0; is_trial && i < trial->site_count; ++i) {
        if (trial->sites[i] == site) return trial->poison;
    }
    return 0;
}

[[noreturn]] inline void end_trial() {
    trial->digest = digest_of_results();
    _exit(0);
}

inline bool changes_results(const Suspect* first, Size count, unsigned char poison, u64 digest) {
    *trial = {poison, count, {}, 4 * ticks + 40, 0};
    for (Size i = 0; i < count; ++i) trial->sites[i] = first[i].site;
    if (write(snapshot.requests, "", 1) != 1 || !receive(snapshot.answers)) give_up("its copy of the process has ended");
    return trial->digest != digest;
}

// Reports the suspects that matter, out of some of which at least one does, by halving.
inline void blame(const Suspect* first, Size count, unsigned char poison, u64 digest, int& trials_left) {
    const Size half = count / 2;
    const bool may_try = count > 1 && (trials_left -= 2) >= 0;
    const bool is_in_first = may_try && changes_results(first, half, poison, digest);
    const bool is_in_second = may_try && changes_results(first + half, count - half, poison, digest);
    if (is_in_first) blame(first, half, poison, digest, trials_left);
    if (is_in_second) blame(first + half, count - half, poison, digest, trials_left);
    if (is_in_first || is_in_second) return;
    write_line(first->event);
    harmless_launches[first->site] = enough_launches;
}

// `has_raced` has the sites of reads that are reported as races already.
inline void judge_suspects(const Map<bool>& has_raced) {
    if (!snapshot.process) return;
    for (Size i = suspects.count; i-- > 0;) {
        if (has_raced.find(suspects[i].site)) free(suspects[i].event), suspects.remove(i);
    }
    const u64 digest = suspects.count > 0 ? digest_of_results() : 0;
    for (const unsigned char poison : poisons) {
        if (suspects.count == 0 || !changes_results(suspects.items, suspects.count, poison, digest)) continue;
        // Results that follow the clock change anyway.
        int trials_left = 32;
        if (!changes_results(nullptr, 0, 0, digest)) blame(suspects.items, suspects.count, poison, digest, trials_left);
        else if (is_new("unjudged", code_of(suspects[0].site))) Event("unjudged", code_of(suspects[0].site), false).send();
        break;
    }
    for (const Suspect& it : suspects) ++harmless_launches[it.site], free(it.event);
    suspects.count = 0;
    close(snapshot.requests), close(snapshot.answers), kill(snapshot.process, SIGKILL), await(snapshot.process);
    snapshot = {};
}

}  // namespace kernsmith_replay::check
