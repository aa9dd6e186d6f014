//! Which headers are the host's alone, and what device code may use under nvcc without including anything.

use std::collections::HashSet;

use crate::compile::source::lexer::{Kind, tokenize};

/// One definition on each line. A line may use those above it.
const IMPLICIT: &str = include_str!("include/implicit.h");

/// Standard headers for a compiler that has none. Their macros are implicit too.
pub(crate) const LIMITS_H: &str = include_str!("include/limits.h");
pub(crate) const MATH_H: &str = include_str!("include/math.h");
pub(crate) const STDINT_H: &str = include_str!("include/stdint.h");

/// What `cub/cub.cuh` stands for on both back ends.
pub(crate) const CUB_H: &str = include_str!("include/cub.h");
pub(crate) const CUDA_H: &str = include_str!("include/cuda.h");

/// Headers that device code has no use for, unless it mentions their name.
const HOST_HEADERS: &str = "any atomic bitset chrono condition_variable ctime deque exception filesystem fstream functional \
    future iomanip ios iosfwd iostream istream iterator list locale map memory mutex numeric optional ostream queue random \
    regex set sstream stack stdexcept string string_view thread typeinfo unordered_map unordered_set variant vector \
    cctype cerrno csignal cstdarg ctype.h dirent.h dlfcn.h errno.h fcntl.h getopt.h memory.h pthread.h sched.h signal.h stdarg.h \
    stdbool.h strings.h time.h unistd.h";

/// How the names of host libraries' headers start. Where they are installed, NVRTC cannot read them.
const HOST_LIBRARIES: &str = "omp.h mpi.h Python.h pybind11/ torch/ ATen/ c10/ GL/ GLFW/ EGL/ X11/ vulkan/ cublas cufft \
    cusparse cusolver cudnn curand.h nccl.h npp nvml.h nvrtc.h nvtx3/ nvToolsExt cuda_profiler_api.h cudaProfiler.h \
    cuda_gl_interop.h cuda_egl_interop.h cudaGL.h cudaEGL.h cuda_occupancy.h thrust/device_ thrust/host_vector.h";

/// Headers that the host's tend to bring along, and the names that call for them.
const INDIRECT: [(&str, &str); 3] = [
    ("cuda_fp16.h", "half half2 __half __half2 __float2half __half2float"),
    ("cuda_bf16.h", "nv_bfloat16 nv_bfloat162 __nv_bfloat16 __nv_bfloat162"),
    ("cuComplex.h", "cuComplex cuFloatComplex cuDoubleComplex"),
];

/// The same for the names in `std`.
const STANDARD: [(&str, &str); 7] = [
    ("cstdint", "int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t intptr_t uintptr_t"),
    ("cstddef", "size_t ptrdiff_t"),
    (
        "cmath",
        "abs fabs fmin fmax fmod fma floor ceil round sqrt pow exp log log2 sin cos tan tanh erf isnan isinf isfinite",
    ),
    ("limits", "numeric_limits"),
    ("algorithm", "min max clamp"),
    ("utility", "swap pair make_pair declval"),
    (
        "type_traits",
        "is_same is_same_v enable_if enable_if_t conditional conditional_t integral_constant bool_constant true_type \
         false_type is_integral is_integral_v is_floating_point is_floating_point_v remove_cv_t remove_reference_t \
         make_signed make_signed_t make_unsigned make_unsigned_t aligned_storage aligned_storage_t",
    ),
];

/// Whether device code that mentions only `words` can do without the header `name`.
pub(super) fn is_for_host(name: &str, words: &HashSet<&str>) -> bool {
    let library = name.split_once('/').map(|(first, _)| first).filter(|it| matches!(*it, "thrust" | "cub"));
    is_host_library(name)
        || library.is_some_and(|library| !words.contains(library))
        || (is_host_standard(name) && !(words.contains("std") && words.contains(name)))
}

pub(super) fn is_host_standard(name: &str) -> bool {
    name.starts_with("sys/") || HOST_HEADERS.split(' ').any(|it| it == name)
}

pub(super) fn is_host_library(name: &str) -> bool {
    HOST_LIBRARIES.split(' ').any(|start| name.starts_with(start))
}

/// Whether `<name>` may be a header of the user's project, whose macros device code could ask about.
pub(super) fn may_be_users(name: &str) -> bool {
    name.contains('.') && !is_host_standard(name) && !is_host_library(name)
}

/// The name that a line of `implicit.h` defines.
fn defined_by(line: &str) -> Option<&str> {
    let mut words =
        tokenize(line).into_iter().filter(|token| token.kind == Kind::Word).map(|token| token.text);
    if line.starts_with('#') || line.starts_with("struct") { words.nth(1) } else { words.next_back() }
}

/// Whether device code has a type of this name without including anything.
pub(super) fn is_implicit_type(name: &str) -> bool {
    const COMPONENTS: [&str; 7] = ["char", "short", "int", "long", "longlong", "float", "double"];
    let component = name.strip_suffix(['1', '2', '3', '4']).map(|it| it.trim_start_matches('u'));
    name == "dim3"
        || component.is_some_and(|it| COMPONENTS.contains(&it))
        || IMPLICIT.lines().any(|line| line.starts_with("typedef") && line.ends_with(&format!(" {name};")))
}

/// The definitions of the implicit names that are `used`, apart from the user's own.
pub(super) fn implicit_names(used: &HashSet<&str>, is_users: impl Fn(&str) -> bool) -> String {
    let (mut needed, mut text) = (HashSet::new(), String::new());
    let macros =
        [LIMITS_H, MATH_H, STDINT_H].into_iter().flat_map(str::lines).filter(|it| it.starts_with("#define"));
    for (line, name) in
        IMPLICIT.lines().chain(macros).rev().filter_map(|line| Some((line, defined_by(line)?)))
    {
        if (used.contains(name) || needed.contains(name)) && !is_users(name) {
            needed.extend(tokenize(line).iter().map(|token| token.text));
            // NVRTC has the runtime's structs, with the guard of their header.
            let guard = if line.starts_with("struct") { "__DRIVER_TYPES_H__" } else { name };
            text = format!("#ifndef {guard}\n{line}\n#endif\n{text}");
        }
    }
    text
}

/// The includes that stand in for those of the host, which may have brought these names along.
pub(super) fn indirect_includes(
    used: &HashSet<&str>,
    in_std: &HashSet<&str>,
    is_users: impl Fn(&str) -> bool,
) -> String {
    let needs =
        |names: &str, used: &HashSet<&str>| names.split(' ').any(|it| used.contains(it) && !is_users(it));
    let cuda = INDIRECT.iter().filter(|(_, names)| needs(names, used));
    let standard = STANDARD.iter().filter(|(_, names)| names.split(' ').any(|it| in_std.contains(it)));
    cuda.chain(standard).map(|(header, _)| format!("#include <{header}>\n")).collect()
}
