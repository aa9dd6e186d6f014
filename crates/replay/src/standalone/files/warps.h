// Answers the operations at which the lanes of a warp meet.
#pragma once

#include "block.h"

namespace kernsmith_replay {

struct Warp {
    // What lockstep.h makes of a lane that reads one address again.
    static constexpr u64 idle_weight = 64;

    Block& block;
    int first, size;
    Thread* lanes;
    u32 live;

    Warp(Block& block, int first)
        : block(block), first(first), size(block.thread_count - first < 32 ? block.thread_count - first : 32),
          lanes(block.threads + first), live(0) {}

    u64 answer_for(u32 group, u32 own) {
        const kernsmith::Request& mine = *lanes[own].request;
        if (mine.op == Op::active_mask) return group;
        if (mine.op == Op::shuffle) {
            lanes[own].read_absent_lane = !(group >> mine.source % 32 & 1);
            return lanes[own].read_absent_lane ? 0 : lanes[mine.source % 32].request->value;
        }
        u64 answer = mine.op == Op::min ? ~0ull : 0;
        FOR_EACH_LANE(lane, mine.op == Op::sync_warp || mine.op == Op::step ? 0 : group) {
            const u64 value = lanes[lane].request->value;
            switch (mine.op) {
            case Op::ballot: answer |= u64(value != 0) << lane; break;
            case Op::match: answer |= u64(value == mine.value) << lane; break;
            case Op::add: answer += value; break;
            case Op::min: answer = value < answer ? value : answer; break;
            case Op::bit_or: answer |= value; break;
            default: answer ^= value;
            }
        }
        return answer;
    }

    void release(u32 group) {
        u32 ordered = 0;
        FOR_EACH_LANE(lane, group) {
            lanes[lane].answer = answer_for(group, lane);
            lanes[lane].state = Thread::ready;
            const Op op = lanes[lane].request->op;
            if (op == Op::step ? step_of(lanes[lane]).is_access : op != Op::active_mask) ordered |= 1u << lane;
        }
        if (ordered) observer::meet_in_warp(block, first, ordered, live);
    }

    // Negative if `a` is further behind than `b`.
    static int compare(const kernsmith::Step& a, const kernsmith::Step& b) {
        for (u32 i = 0; i < a.length && i < b.length; ++i) {
            if (a.path[i] != b.path[i]) return a.path[i] < b.path[i] ? -1 : 1;
        }
        return int(a.length) - int(b.length);
    }

    // The lanes that are furthest behind take a step. If they seem to be spinning, so do the others.
    void release_step(u32 stepping) {
        u32 group = 0;
        FOR_EACH_LANE(lane, stepping) {
            const int order = group ? compare(step_of(lanes[lane]), step_of(lanes[__builtin_ctz(group)])) : 0;
            if (order <= 0) group = (order == 0 ? group : 0) | 1u << lane;
        }
        u64 weight = 0, &total = block.waited[first / 32];
        FOR_EACH_LANE(lane, group) weight += step_of(lanes[lane]).weight;
        block.is_spinning |= weight >= idle_weight * __builtin_popcount(group);
        total = group == stepping ? 0 : total + weight;
        const bool gives_way = weight > 0 && total > kernsmith::patience;
        FOR_EACH_LANE(lane, gives_way ? stepping : 0) {
            step_of(lanes[lane]).parting = group >> lane & 1 ? kernsmith::Parting::behind : kernsmith::Parting::ahead;
        }
        release(gives_way ? stepping : group);
    }

    // Releases the groups of lanes whose members have all arrived. Lanes that have returned count as arrived.
    bool meet() {
        u32 meeting = 0, converging = 0, stepping = 0, earliest = ~0u;
        live = 0;
        for (int lane = 0; lane < size; ++lane) {
            if (lanes[lane].state != Thread::returned) live |= 1u << lane;
            if (lanes[lane].state != Thread::waiting) continue;
            const kernsmith::Request& request = *lanes[lane].request;
            if (request.op == Op::barrier || request.op == Op::grid_barrier) continue;
            if (request.op == Op::step) stepping |= 1u << lane;
            else if (request.op != Op::active_mask) meeting |= 1u << lane;
            else if (request.site.line == earliest) converging |= 1u << lane;
            else if (request.site.line < earliest) earliest = request.site.line, converging = 1u << lane;
        }
        bool released = false;
        FOR_EACH_LANE(leader, meeting) {
            const u32 group = lanes[leader].request->mask & live;
            bool all_here = (group & ~meeting) == 0;
            FOR_EACH_LANE(lane, all_here ? group : 0) {
                all_here &= lanes[lane].request->op == lanes[leader].request->op && (lanes[lane].request->mask & live) == group;
            }
            if (all_here) release(group), meeting &= ~group, released = true;
        }
        // Once nothing else can move, the lanes at the earliest __activemask are the active ones.
        if (!released && converging) release(converging), released = true;
        if (!released && stepping) release_step(stepping), released = true;
        return released;
    }
};

}  // namespace kernsmith_replay
