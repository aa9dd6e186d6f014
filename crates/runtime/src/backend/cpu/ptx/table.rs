//! The PTX instructions and special registers that the CPU runs. To add one, add a row, and a line to the conformance suite.

/// The opcode, its types, its operands, and the C++ that it stands for. The first row that fits is taken.
///
/// - **Opcode:** the name and then its modifiers, in any order. `a|b` is either, `$name` is one of [`CHOICES`], and `?`
///   makes one optional. `ftz`, `sat` and `relu` act on floats without the formula's help.
/// - **Types:** for each type in the opcode, which ones it may be. The formula calls them `T`, `S`, `R` and `Q`. A pair such
///   as `f16x2` applies the formula to each half, unless the destination is a vector.
/// - **Operands:** a letter for the destination (`_` if there is none), and one for each source, which the formula calls `a`,
///   `b`, `c`, `e` and `f`. `T`, `S` and `R` are those types, `W` is twice as wide as `T`, `U` is `u32`, `P` is a predicate,
///   `B` is raw bits, `V` is an array of raw bits, `A` is an address in the opcode's space, and `G` is a global address.
/// - **Formula:** the destination's value, or a statement if that is `_` or the vector `d`. It sets `p` for `d|p`.
///   `{name}` is the word chosen for `$name`, or whether the modifier `name` is there.
pub(super) type Row = (&'static str, &'static str, &'static str, &'static str);

/// Sets of modifiers or types. Where an optional one is left out, the formula gets the first word.
#[rustfmt::skip]
pub(super) const CHOICES: &[(&str, &str)] = &[
    ("int", "s16|u16|s32|u32|s64|u64"),
    ("ints", "s16|u16|s32|u32|s64|u64|s16x2|u16x2"),
    ("anyint", "s8|u8|s16|u16|s32|u32|s64|u64"),
    ("word", "s32|u32"),
    ("long", "s32|u32|s64|u64"),
    ("bits", "b16|b32|b64"),
    ("real", "f32|f64"),
    ("float", "f16|bf16|f32|f64"),
    ("floats", "f16|bf16|f32|f64|f16x2|bf16x2"),
    ("fp8", "e4m3x2|e5m2x2"),
    ("scalar", "b16|b32|b64|s16|u16|s32|u32|s64|u64|f16|bf16|f32|f64"),
    ("any", "pred|b8|b16|b32|b64|s8|u8|s16|u16|s32|u32|s64|u64|f16|bf16|f16x2|bf16x2|f32|f64"),
    ("round", "rn|rz|rm|rp"),
    ("whole", "rni|rzi|rmi|rpi"),
    ("compare", "eq|ne|lt|le|gt|ge|lo|ls|hi|hs|equ|neu|ltu|leu|gtu|geu|num|nan"),
    ("logic", "and|or|xor"),
    ("shuffle", "up|down|bfly|idx"),
    ("space", "global|local|const|shared|shared::cta"),
    ("shared", "shared|shared::cta"),
    ("order", "relaxed|acquire|release|acq_rel|sc|volatile"),
    ("scope", "cta|cluster|gpu|sys"),
    ("cache", "ca|cg|cs|lu|cv|wb|wt"),
    ("vector", "v2|v4|v8"),
    ("count", "x1|x2|x4"),
];

#[rustfmt::skip]
pub(super) const INSTRUCTIONS: &[Row] = &[
    // Integers
    ("add", "$ints", "TTT", "u64(a) + b"),
    ("sub", "$int", "TTT", "u64(a) - b"),
    ("add.sat", "s32", "TTT", "clamp_to<T>(s64(a) + b)"),
    ("sub.sat", "s32", "TTT", "clamp_to<T>(s64(a) - b)"),
    ("mul.lo", "$int", "TTT", "u64(a) * b"),
    ("mul.hi", "$int", "TTT", "high_product(a, b)"),
    ("mul.wide", "s16|u16|$word", "WTT", "u64(a) * b"),
    ("mad.lo", "$int", "TTTT", "u64(a) * b + c"),
    ("mad.hi", "$int", "TTTT", "u64(high_product(a, b)) + c"),
    ("mad.wide", "s16|u16|$word", "WTTW", "u64(a) * b + c"),
    ("mul24.lo", "$word", "TTT", "u64(field<24>(a, 0)) * field<24>(b, 0)"),
    ("mad24.lo", "$word", "TTTT", "u64(field<24>(a, 0)) * field<24>(b, 0) + c"),
    ("add.cc", "$long", "TTT", "add_with_carry<false, true>(a, b)"),
    ("addc.cc?", "$long", "TTT", "add_with_carry<true, {cc}>(a, b)"),
    ("sub.cc", "$long", "TTT", "subtract_with_borrow<false, true>(a, b)"),
    ("subc.cc?", "$long", "TTT", "subtract_with_borrow<true, {cc}>(a, b)"),
    ("mad.lo|hi.cc", "$long", "TTTT", "add_with_carry<false, true>({hi} ? high_product(a, b) : T(u64(a) * b), c)"),
    ("madc.lo|hi.cc?", "$long", "TTTT", "add_with_carry<true, {cc}>({hi} ? high_product(a, b) : T(u64(a) * b), c)"),
    ("div", "$int", "TTT", "quotient(a, b)"),
    ("rem", "$int", "TTT", "b ? a - u64(quotient(a, b)) * b : ~0ull"),
    ("abs", "s16|s32|s64", "TT", "a < 0 ? -u64(a) : a"),
    ("neg", "s16|s32|s64", "TT", "-u64(a)"),
    ("min", "$ints", "TTT", "a < b ? a : b"),
    ("max", "$ints", "TTT", "a > b ? a : b"),
    ("sad", "$int", "TTTT", "(a < b ? u64(b) - a : u64(a) - b) + c"),
    ("dp4a", "$word $word", "UTSU", "dot_product<8>(a, b, 0) + c"),
    ("dp2a.lo|hi", "$word $word", "UTSU", "dot_product<16>(a, b, {hi} ? 2 : 0) + c"),
    ("vadd.add", "u32 u32 u32", "TTTT", "a + b + c"),
    ("vabsdiff4.add", "u32 u32 u32", "TTTT", "__vsadu4(a, b) + c"),
    ("vshl.clamp.add", "u32 u32 u32", "TTTT", "shift_left(a, b) + c"),
    ("vshr.clamp.add", "u32 u32 u32", "TTTT", "shift_right(a, b) + c"),

    // Bits
    ("and", "pred|$bits", "TTT", "a & b"),
    ("or", "pred|$bits", "TTT", "a | b"),
    ("xor", "pred|$bits", "TTT", "a ^ b"),
    ("not", "$bits", "TT", "~a"),
    ("not", "pred", "TT", "!a"),
    ("cnot", "$bits", "TT", "!a"),
    ("lop3", "b32", "TTTTU", "look_up(a, b, c, e)"),
    ("shl", "$bits", "TTU", "shift_left(a, b)"),
    ("shr", "$bits|$int", "TTU", "shift_right(a, b)"),
    ("shf.l.clamp|wrap", "b32", "TTTU", "__funnelshift_lc(a, b, {wrap} ? c % 32 : c)"),
    ("shf.r.clamp|wrap", "b32", "TTTU", "__funnelshift_rc(a, b, {wrap} ? c % 32 : c)"),
    ("popc", "b32|b64", "UT", "__popcll(a)"),
    ("clz", "b32|b64", "UT", "__clzll(a) - (64 - width<T>)"),
    ("brev", "b32|b64", "TT", "__brevll(a) >> (64 - width<T>)"),
    ("bfind.shiftamt?", "$long", "UT", "find_top_bit(a, {shiftamt})"),
    ("fns", "b32", "TTUU", "__fns(a, b, c)"),
    ("bfe", "$long", "TTUU", "extract_field(a, b, c)"),
    ("bfi", "b32|b64", "TTTUU", "insert_field(a, b, c, e)"),
    ("bmsk.clamp|wrap", "b32", "TUU", "shift_left(low_bits({wrap} ? b % 32 : b), {wrap} ? a % 32 : a)"),
    ("prmt", "b32", "TTTT", "permute(a, b, c)"),

    // Floats. The approximate forms are as exact as the others.
    ("add.$round?.ftz?.sat?", "$floats", "TTT", "rounded<{round}, V>(a, b, b, [](V x, V y, V) { return x + y; })"),
    ("sub.$round?.ftz?.sat?", "$floats", "TTT", "rounded<{round}, V>(a, b, b, [](V x, V y, V) { return x - y; })"),
    ("mul.$round?.ftz?.sat?", "$floats", "TTT", "rounded<{round}, V>(a, b, b, [](V x, V y, V) { return x * y; })"),
    ("fma|mad.$round.ftz?.sat?.relu?", "$floats", "TTTT", "fused<T, {round}>(a, b, c)"),
    ("div.$round|approx|full.ftz?", "$real", "TTT", "rounded<{round}, V>(a, b, b, [](V x, V y, V) { return x / y; })"),
    ("rcp.$round|approx.ftz?", "$real", "TT", "rounded<{round}, V>(a, a, a, [](V x, V, V) { return 1 / x; })"),
    ("sqrt.$round|approx.ftz?", "$real", "TT", "rounded<{round}, V>(a, a, a, [](V x, V, V) { return ::sqrt(x); })"),
    ("rsqrt.approx.ftz?", "$real", "TT", "1 / __builtin_sqrt(a)"),
    ("sin.approx.ftz?", "f32", "TT", "__builtin_sinf(a)"),
    ("cos.approx.ftz?", "f32", "TT", "__builtin_cosf(a)"),
    ("lg2.approx.ftz?", "f32", "TT", "__builtin_log2f(a)"),
    ("ex2.approx.ftz?", "$floats", "TT", "__builtin_exp2f(a)"),
    ("tanh.approx", "$floats", "TT", "__builtin_tanhf(a)"),
    ("abs.ftz?", "$floats", "TT", "__builtin_fabs(a)"),
    ("neg.ftz?", "$floats", "TT", "-a"),
    ("copysign", "$real", "TTT", "__builtin_copysign(b, a)"),
    ("min.ftz?.NaN?", "$floats", "TTT", "smaller(a, b, {NaN})"),
    ("max.ftz?.NaN?", "$floats", "TTT", "-smaller(-a, -b, {NaN})"),
    ("testp.finite", "$real", "PT", "__builtin_isfinite(a)"),
    ("testp.infinite", "$real", "PT", "__builtin_isinf(a)"),
    ("testp.number|notanumber", "$real", "PT", "(a == a) == {number}"),

    // Comparing, choosing and moving
    ("setp.$compare.ftz?", "$scalar", "PTT", "!(p = !holds(Compare::{compare}, a, b))"),
    ("setp.$compare.$logic.ftz?", "$scalar", "PTTP", "(p = !holds(Compare::{compare}, a, b) {logic} c, holds(Compare::{compare}, a, b) {logic} c)"),
    ("set.$compare.ftz?", "$word $scalar", "TSS", "holds(Compare::{compare}, a, b) ? -1 : 0"),
    ("set.$compare.ftz?", "$floats $scalar|$floats", "TSS", "holds(Compare::{compare}, a, b)"),
    ("selp", "$scalar", "BBBP", "c ? a : b"),
    ("slct.ftz?", "$scalar s32|f32", "BBBS", "c >= 0 ? a : b"),
    ("mov", "$any", "VV", "move<T>(d, a)"),

    // Conversions
    ("cvt.sat?", "$anyint $anyint", "TS", "{sat} ? clamp_to<T>(a) : T(a)"),
    ("cvt.$whole.ftz?.sat?", "$anyint $float", "TS", "float_to_integer<{whole}, T, S>(a)"),
    ("cvt.$whole.ftz?.sat?", "$float $float", "TS", "round_to_whole<{whole}>(a)"),
    // Unlike other instructions, this keeps the sign and payload of a NaN.
    ("cvt.$round", "f32 f64", "BS", "to_bits(convert<T, {round}, false>(a))"),
    ("cvt.$round?.ftz?.sat?.relu?.satfinite?", "$float $anyint|$float", "TS", "convert<T, {round}, {satfinite}>(a)"),
    ("cvt.rn|rz.relu?.satfinite?", "f16x2|bf16x2 f32", "VSS", "d[0] = pack<T, {rz} ? rz : rn, {satfinite}, {relu}>(a, b)"),
    ("cvt.rna|rn|rz", "tf32 f32", "BS", "to_tf32(a, {rna}, {rn})"),
    ("cvt.rn.satfinite.relu?", "$fp8 f32", "VSS", "d[0] = pack<T, rn, true, {relu}>(a, b)"),
    ("cvt.rn.satfinite.relu?", "$fp8 f16x2", "TS", "a"),
    ("cvt.rn.relu?", "f16x2 $fp8", "TS", "a"),

    // Memory. An asynchronous copy is made at once.
    ("ld|ldu.weak?.$space?.$cache?.nc?.$vector?", "$any", "VA", "load<T, {cv} || {cg}>(d, a)"),
    ("ld.volatile.$space?.$vector?", "$any", "VA", "load_volatile<T>(d, a)"),
    ("ld.$order.mmio?.$scope?.$space?.$vector?", "$any", "VA", "load_atomically<T>(d, a)"),
    ("st.weak?.$space?.$cache?.$vector?", "$any", "_AV", "store<T>(a, b)"),
    ("st.volatile.$space?.$vector?", "$any", "_AV", "store_volatile<T>(a, b)"),
    ("st.$order.mmio?.$scope?.$space?.$vector?", "$any", "_AV", "store_atomically<T>(a, b)"),
    ("cvta.to.$shared", "u32|u64", "TB", "__cvta_generic_to_shared(global(a))"),
    ("cvta.$shared", "u64", "TT", "u64(shared(a))"),
    ("cvta.to?.global|local|const", "u64", "TT", "a"),
    ("isspacep.$shared", "", "PB", "__isShared(global(a))"),
    ("isspacep.global", "", "PB", "__isGlobal(global(a))"),
    ("prefetch|prefetchu.$space?.L1|L2?", "", "_A", ""),
    ("createpolicy.fractional", "b64", "B", "0"),
    ("createpolicy.fractional", "b64", "BB", "0"),
    ("cp.async.ca|cg.$shared.global", "", "_AGU", "copy_async(a, b, c, c)"),
    ("cp.async.ca|cg.$shared.global", "", "_AGUP", "copy_async(a, b, c, e ? 0 : c)"),
    ("cp.async.ca|cg.$shared.global", "", "_AGUU", "copy_async(a, b, c, e)"),
    ("cp.async.commit_group", "", "_", "commit_copies()"),
    ("cp.async.wait_all", "", "_", "await_all_copies()"),
    ("cp.async.wait_group", "", "_U", "await_copies(a)"),

    // Atomics. `red` is read as an `atom` whose result is dropped.
    ("atom.add.noftz?.$order?.$scope?.$space?", "$floats", "TAT", "update<T>(a, [=](V old) { return old + b; })"),
    ("atom.add.$order?.$scope?.$space?", "$long", "TAT", "update<T>(a, [=](T old) { return u64(old) + b; })"),
    ("atom.min|max.$order?.$scope?.$space?", "$long", "TAT", "update<T>(a, [=](T old) { return (old < b) == {min} ? old : b; })"),
    ("atom.inc.$order?.$scope?.$space?", "u32", "TAT", "atomic_inc((T*)a, b)"),
    ("atom.dec.$order?.$scope?.$space?", "u32", "TAT", "atomic_dec((T*)a, b)"),
    ("atom.$logic.$order?.$scope?.$space?", "b32|b64", "TAT", "atomic_{logic}((T*)a, b)"),
    ("atom.exch.$order?.$scope?.$space?", "b32|b64", "TAT", "atomic_exchange((T*)a, b)"),
    ("atom.cas.$order?.$scope?.$space?", "$bits", "TATT", "atomic_compare_and_swap((T*)a, b, c)"),
    ("membar.cta|gl|sys", "", "_", "__threadfence()"),
    ("fence.$order?.$scope", "", "_", "__threadfence()"),

    // Barriers
    ("bar|barrier.cta?.sync.aligned?", "", "_U", "whole_barrier(site)"),
    ("bar|barrier.cta?.sync|arrive.aligned?", "", "_UU", "named_barrier(a, b, {sync}, site)"),
    ("bar|barrier.cta?.red.popc.aligned?", "u32", "UUP", "__syncthreads_count(b, site)"),
    ("bar|barrier.cta?.red.and.aligned?", "pred", "PUP", "__syncthreads_and(b, site)"),
    ("bar|barrier.cta?.red.or.aligned?", "pred", "PUP", "__syncthreads_or(b, site)"),
    ("bar.warp.sync", "", "_U", "__syncwarp(a, site)"),
    ("mbarrier.init.$shared?", "b64", "_AU", "start_barrier(a, b)"),
    ("mbarrier.inval.$shared?", "b64", "_A", ""),
    ("mbarrier.arrive|arrive_drop.$order?.cta?.$shared?", "b64", "BA", "arrive(a, 1, {arrive_drop})"),
    ("mbarrier.arrive|arrive_drop.noComplete?.$order?.cta?.$shared?", "b64", "BAU", "arrive(a, b, {arrive_drop})"),
    ("mbarrier.test_wait|try_wait.parity?.$order?.cta?.$shared?", "b64", "PAB", "has_passed(a, {parity} ? b & 1 : b >> 63, site)"),
    ("mbarrier.pending_count", "b64", "UB", "pending_count(a)"),
    ("cp.async.mbarrier.arrive.noinc?.$shared?", "b64", "_A", "await_all_copies(); if ({noinc}) arrive(a, 1, false)"),
    ("nanosleep", "u32", "_U", "__nanosleep(a, site)"),
    ("trap|brkpt", "", "_", "__trap(site)"),

    // Warps
    ("shfl.sync.$shuffle", "b32", "TTUUU", "shuffle_within(Shuffle::{shuffle}, a, b, c, e, p, site)"),
    ("vote.sync.all", "pred", "PPU", "__all_sync(b, a, site)"),
    ("vote.sync.any", "pred", "PPU", "__any_sync(b, a, site)"),
    ("vote.sync.uni", "pred", "PPU", "__uni_sync(b, a, site)"),
    ("vote.sync.ballot", "b32", "UPU", "__ballot_sync(b, a, site)"),
    ("match.any.sync", "b32|b64", "UTU", "__match_any_sync(b, a, site)"),
    ("match.all.sync", "b32|b64", "UTU", "match_all(b, a, p, site)"),
    ("redux.sync.add", "$word", "TTU", "__reduce_add_sync(b, a, site)"),
    ("redux.sync.min", "$word", "TTU", "__reduce_min_sync(b, a, site)"),
    ("redux.sync.max", "$word", "TTU", "__reduce_max_sync(b, a, site)"),
    ("redux.sync.$logic", "b32", "TTU", "__reduce_{logic}_sync(b, a, site)"),
    ("activemask", "b32", "U", "__activemask(site)"),

    // Matrices. The lengths of the vectors tell the shape.
    ("ldmatrix.sync.aligned.m8n8.$count.trans?.$shared?", "b16", "VA", "load_matrices(d, a, {trans}, site)"),
    ("stmatrix.sync.aligned.m8n8.$count.trans?.$shared?", "b16", "_AV", "store_matrices(a, b, {trans}, site)"),
    ("movmatrix.sync.aligned.m8n8.trans", "b16", "UU", "transpose_matrix(a, site)"),
    ("mma.sync.aligned.m16n8k8|m16n8k16.row.col", "f16|f32 f16|bf16 f16|bf16 f16|f32", "VVVV", "mma<T, S, R, Q>(d, a, b, c, false, site)"),
    ("mma.sync.aligned.m16n8k4|m16n8k8.row.col", "f32 tf32 tf32 f32", "VVVV", "mma<T, S, R, Q>(d, a, b, c, false, site)"),
    ("mma.sync.aligned.m8n8k4.row.col", "f64 f64 f64 f64", "VVVV", "mma<T, S, R, Q>(d, a, b, c, false, site)"),
    ("mma.sync.aligned.m8n8k16|m16n8k16|m16n8k32.row.col.satfinite?", "s32 s8|u8 s8|u8 s32", "VVVV", "mma<T, S, R, Q>(d, a, b, c, {satfinite}, site)"),
];

/// Each special register, and its value. The first four also take `.x`, `.y` and `.z`.
#[rustfmt::skip]
pub(super) const SPECIAL_REGISTERS: &[(&str, &str)] = &[
    ("%tid", "threadIdx"),
    ("%ntid", "blockDim"),
    ("%ctaid", "blockIdx"),
    ("%nctaid", "gridDim"),
    ("%laneid", "lane()"),
    ("%warpid", "thread_rank() / 32"),
    ("%nwarpid", "64"),
    ("%smid", "0"),
    ("%nsmid", "1"),
    ("%lanemask_eq", "1u << lane()"),
    ("%lanemask_lt", "(1u << lane()) - 1"),
    ("%lanemask_le", "(2u << lane()) - 1"),
    ("%lanemask_gt", "~1u << lane()"),
    ("%lanemask_ge", "~0u << lane()"),
    ("%clock", "ticks()"),
    ("%clock64", "ticks()"),
    ("%globaltimer", "nanoseconds()"),
    ("WARP_SZ", "32"),
];

/// Whether `word` is one of the alternatives in `pattern`.
fn allows(pattern: &str, word: &str) -> bool {
    pattern.split('|').any(|choice| match choice.strip_prefix('$') {
        Some(name) => CHOICES.iter().any(|set| set.0 == name && allows(set.1, word)),
        None => choice == word,
    })
}

/// An opcode in its parts, without the hints about caching.
pub(super) struct Opcode<'a> {
    name: &'a str,
    pub modifiers: Vec<&'a str>,
    pub types: Vec<&'a str>,
}

impl<'a> Opcode<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut words = text.split('.').filter(|it| !it.starts_with("L1::") && !it.starts_with("L2::"));
        let name = words.next().unwrap_or_default();
        let (types, modifiers) = words.partition(|word| allows("$any|$ints|$fp8|tf32", word));
        Self { name, modifiers, types }
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.modifiers.contains(&modifier)
    }

    /// The rows for this opcode, which differ in their operands.
    pub fn rows(&self) -> impl Iterator<Item = &'static Row> {
        INSTRUCTIONS.iter().filter(|(opcode, types, ..)| {
            let mut patterns = opcode.split('.');
            if !patterns.next().is_some_and(|name| allows(name, self.name)) {
                return false;
            }
            let mut left = self.modifiers.clone();
            let mut take = |pattern: &str| {
                let at = left.iter().position(|word| allows(pattern.trim_end_matches('?'), word));
                at.map(|at| left.remove(at)).is_some() || pattern.ends_with('?')
            };
            patterns.all(&mut take)
                && left.is_empty()
                && types.split_whitespace().count() == self.types.len()
                && types.split_whitespace().zip(&self.types).all(|(pattern, word)| allows(pattern, word))
        })
    }

    /// The formula with each `{name}` filled in.
    pub fn fill(&self, formula: &str) -> String {
        let mut pieces = formula.split('{');
        let mut filled = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            let Some((name, rest)) = piece.split_once('}').filter(|_| !piece.starts_with(' ')) else {
                filled = filled + "{" + piece;
                continue;
            };
            filled += match CHOICES.iter().find(|set| set.0 == name) {
                Some((_, words)) => {
                    let chosen = words.split('|').find(|word| self.has(word));
                    chosen.or(words.split('|').next()).unwrap_or_default()
                }
                None if self.has(name) => "true",
                None => "false",
            };
            filled += rest;
        }
        filled
    }
}
