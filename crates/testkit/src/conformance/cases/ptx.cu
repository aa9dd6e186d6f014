// PTX that moves data, and that makes threads meet.
#define LOAD(modifiers, type, to, from) asm volatile("ld." #modifiers "." #type " %0, [%1];" : "=r"(to) : "l"(from))

__device__ unsigned shared_address(const void* pointer) {
    unsigned address;
    asm("{ .reg .u64 wide; cvta.to.shared.u64 wide, %1; cvt.u32.u64 %0, wide; }" : "=r"(address) : "l"(pointer));
    return address;
}

// Each of 64 threads has four words of `in`, and writes 16.
__global__ void ptx_memory(const unsigned* in, unsigned* out, unsigned* totals, float* sum) {
    __shared__ alignas(16) unsigned fixed[256];
    extern __shared__ uint4 dynamic[];
    const unsigned self = threadIdx.x, other = 63 - self;
    in += 4 * self, out += 16 * self;

    asm volatile("prefetch.global.L2 [%0];" ::"l"(in));
    asm volatile("cp.async.cg.shared.global.L2::128B [%0], [%1], %2;" ::"r"(shared_address(fixed + 4 * self)), "l"(in), "n"(16));
    asm volatile("cp.async.commit_group;");
    const unsigned start = __cvta_generic_to_shared(dynamic);
    asm volatile("cp.async.ca.shared.global [%0], [%1], 8, %2;" ::"r"(start + 16 * self), "l"(in), "r"(self % 3 * 4));
    asm volatile("{ .reg .pred skip; setp.ne.u32 skip, %2, 0; cp.async.ca.shared.global [%0+8], [%1+8], 8, skip; }"
                 ::"r"(start + 16 * self), "l"(in), "r"(self % 2));
    asm volatile("cp.async.wait_group 0; cp.async.wait_all;" ::: "memory");
    __syncthreads();
    uint4 v;
    asm volatile("ld.shared.v4.u32 {%0, %1, %2, %3}, [%4];" : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w) : "r"(start + 16 * other));
    asm volatile("st.global.cs.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(out), "r"(v.x), "r"(v.y), "r"(v.z), "r"(v.w));
    asm volatile("ld.volatile.shared.u32 %0, [%1+-4];" : "=r"(out[4]) : "r"(shared_address(fixed + 4 * other + 2)));
    out[5] = *(unsigned*)__cvta_shared_to_generic(shared_address(fixed) + 4 * other);
    LOAD(global.nc.L1::no_allocate, s8, out[6], in);
    LOAD(acquire.gpu, u16, out[7], in + 1);
    asm volatile("{ .reg .b64 policy; createpolicy.fractional.L2::evict_first.b64 policy, 1.0;"
                 "  ld.global.L2::cache_hint.u32 %0, [%1], policy; }" : "=r"(out[8]) : "l"(in + 3));
    asm volatile("st.release.gpu.global.u32 [%0], %1; fence.acq_rel.gpu; membar.gl;" ::"l"(out + 9), "r"(self) : "memory");
    unsigned kept = 7;
    asm volatile("{ .reg .pred p; setp.lt.u32 p, %2, 9; @p ld.global.u32 %0, [%1]; }" : "+r"(kept) : "l"(self < 9 ? in : nullptr), "r"(self));
    out[10] = kept;
    out[11] = __isShared(fixed + self) + 2 * __isShared(dynamic + self) + 4 * __isShared(in) + 8 * __isGlobal(in);
    asm("{ .reg .pred p; .reg .u64 a; cvt.u64.u32 a, %1; cvta.shared.u64 a, a; isspacep.shared p, a; selp.u32 %0, 1, 0, p; }"
        : "=r"(out[12]) : "r"(start));

    // The carry passes from one statement to the next.
    unsigned low, high;
    asm volatile("add.cc.u32 %0, %1, %2;" : "=r"(low) : "r"(v.x), "r"(0x80000000u));
    asm volatile("addc.u32 %0, 0, 0;" : "=r"(high));
    out[13] = low + high;
    out[14] = 3;
    asm volatile("{ .reg .b32 old; atom.global.cas.b32 old, [%1], 3, 4; atom.exch.b32 %0, [%1], old; }" : "=r"(out[15]) : "l"(out + 14) : "memory");

    asm volatile("red.global.add.u32 [%0], %1; red.relaxed.gpu.max.s32 [%0+4], %1; red.xor.b32 [%0+8], %1;"
                 "red.inc.u32 [%0+12], 9; red.dec.u32 [%0+16], 9; red.add.noftz.f16x2 [%0+20], %2;"
                 ::"l"(totals), "r"(in[0]), "r"(0x40003c00));
    asm volatile("red.add.f32 [%0], %1;" ::"l"(sum), "f"(0.5f * self));
}

#define SPECIAL(name) [] { unsigned bits; asm volatile("mov.u32 %0, %%" #name ";" : "=r"(bits)); return bits; }()
#define SHUFFLE(mode, operand, bounds)                                                                    \
    asm volatile("{ .reg .pred p; .reg .b32 v; shfl.sync." mode ".b32 v|p, %1, %2, %3, -1; @!p not.b32 v, v; mov.b32 %0, v; }" \
                 : "=r"(*out++) : "r"(value), "r"(operand), "r"(bounds))
#define WITH_PREDICATE(text) \
    asm volatile("{ .reg .pred p, q; setp.lt.s32 p, %1, 0; " text " }" : "=r"(*out++) : "r"(value))

// Blocks of 16 x 6 threads.
__global__ void ptx_meetings(const int* in, int* out) {
    __shared__ int passed[2][32];
    __shared__ unsigned long long barrier;
    const unsigned self = threadIdx.y * 16 + threadIdx.x, warp = self / 32, lane = self % 32;
    const int value = in[self];
    out += 25 * (96 * blockIdx.x + self);
    *out++ = SPECIAL(tid.y) + 10 * SPECIAL(ntid.x) + 1000 * SPECIAL(ctaid.x) + 10000 * SPECIAL(nctaid.x);
    *out++ = SPECIAL(laneid);
    *out++ = SPECIAL(lanemask_lt) + 3 * SPECIAL(lanemask_le) + 5 * SPECIAL(lanemask_eq) + 7 * SPECIAL(lanemask_gt) + 11 * SPECIAL(lanemask_ge);
    SHUFFLE("up", 3, 0x1800);
    SHUFFLE("down", 5, 0x101f);
    SHUFFLE("bfly", 9, 31);
    SHUFFLE("idx", 10, 0x181f);
    WITH_PREDICATE("vote.sync.ballot.b32 %0, !p, 0xffffffff;");
    WITH_PREDICATE("vote.sync.any.pred q, p, -1; selp.u32 %0, 1, 0, q;");
    WITH_PREDICATE("vote.sync.all.pred q, p, -1; selp.u32 %0, 1, 0, q;");
    WITH_PREDICATE("vote.sync.uni.pred q, p, -1; selp.u32 %0, 1, 0, q;");
    WITH_PREDICATE("match.any.sync.b32 %0, %1, -1;");
    WITH_PREDICATE("match.all.sync.b32 %0|q, %1, -1;");
    WITH_PREDICATE("redux.sync.add.s32 %0, %1, -1;");
    WITH_PREDICATE("redux.sync.min.s32 %0, %1, -1;");
    WITH_PREDICATE("redux.sync.max.u32 %0, %1, -1;");
    WITH_PREDICATE("redux.sync.xor.b32 %0, %1, -1;");
    WITH_PREDICATE("bar.warp.sync -1; activemask.b32 %0;");
    WITH_PREDICATE("bar.red.popc.u32 %0, 0, p;");
    WITH_PREDICATE("barrier.red.or.pred q, 0, p; barrier.red.and.pred p, 0, p; xor.pred q, q, p; selp.u32 %0, 1, 0, q;");

    // The last warp hands its values to the first, and the middle one takes no part.
    if (warp == 2) {
        passed[0][lane] = value;
        asm volatile("bar.arrive 1, 64;" ::: "memory");
    } else if (warp == 0) {
        asm volatile("bar.sync 1, 64;" ::: "memory");
    }
    *out++ = warp == 0 ? passed[0][lane] : 0;

    const unsigned address = __cvta_generic_to_shared(&barrier);
    if (self == 0) asm volatile("mbarrier.init.shared.b64 [%0], 96;" ::"r"(address) : "memory");
    asm volatile("bar.sync 0;" ::: "memory");
    for (int phase = 0; phase < 2; ++phase) {
        if (warp == 2 - phase) passed[1 - phase][lane] = value;
        asm volatile("{ .reg .pred done; .reg .b64 state;\n"
                     "mbarrier.arrive.shared.b64 state, [%0];\n"
                     "WAIT: mbarrier.test_wait.parity.shared.b64 done, [%0], %1;  // a comment\n"
                     "@done bra DONE; nanosleep.u32 20; bra WAIT;\n"
                     "DONE: }" ::"r"(address), "r"(phase) : "memory");
        *out++ = passed[1 - phase][31 - lane];
    }

    // A barrier of the thread's own awaits five arrivals, which come in each way that there is.
    __shared__ unsigned long long own[96];
    asm volatile("{ .reg .pred p; .reg .b64 first, state; .reg .b32 left, early;"
                 "mbarrier.init.shared.b64 [%1], 5; mbarrier.arrive.noComplete.shared.b64 first, [%1], 2;"
                 "mbarrier.arrive_drop.noComplete.shared.b64 state, [%1], 1; mbarrier.pending_count.b64 left, state;"
                 "mbarrier.test_wait.shared.b64 p, [%1], first; selp.u32 early, 100, 0, p;"
                 "mbarrier.arrive.shared.b64 _, [%1]; cp.async.mbarrier.arrive.noinc.shared.b64 [%1];"
                 "AGAIN: mbarrier.test_wait.shared.b64 p, [%1], first; @!p bra AGAIN;"
                 "mbarrier.inval.shared.b64 [%1]; add.u32 %0, left, early; }"
                 : "=r"(*out++) : "r"(shared_address(own + self)) : "memory");

    // Of these registers only the bounds are known.
    unsigned long long time, later;
    asm volatile("mov.u64 %0, %%globaltimer; mov.u64 %1, %%globaltimer;" : "=l"(time), "=l"(later));
    *out = (SPECIAL(smid) < SPECIAL(nsmid)) + (SPECIAL(warpid) < SPECIAL(nwarpid)) + (0 < time && time <= later);
}
