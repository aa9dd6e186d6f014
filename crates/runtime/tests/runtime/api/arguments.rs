//! What a launch accepts, and what it says about the rest.

use bytemuck::{Pod, Zeroable};
use kernsmith_array::Array;
use kernsmith_runtime::{
    Arg, Buffer, CompileOptions, Complex, DType, Device, DevicePtr, Element, Error, Grid, Module, bf16, f16,
};

use super::{SHARED, assert_error, device, kernel};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Affine {
    scale: f64,
    shift: i32,
    unused: i32,
}

fn one() -> Grid {
    Grid::new(1, 1)
}

fn array<T: Element>(values: &[T]) -> Array<T> {
    Array::from_slice(device(), values).unwrap()
}

#[test]
fn axpy_is_right_at_every_size() {
    for n in [0, 1, 31, 33, 257] {
        let x: Vec<f32> = (0..n).map(|i| i as f32).collect();
        let mut y = array(&vec![0.5f32; n]);
        unsafe { kernel("axpy").launch(Grid::covering(n), (&array(&x), &mut y, 2.0f32, n as i32)) }.unwrap();
        assert_eq!(y.to_vec().unwrap(), x.iter().map(|x| 2.0 * x + 0.5).collect::<Vec<_>>());
    }
}

#[test]
fn every_element_type_passes_as_a_value_and_as_an_array() {
    fn check<T: Element>(module: &Module, value: T) {
        let store = module.kernel(&format!("store<{}>", T::DTYPE.cuda_name())).unwrap();
        assert_eq!(store.signature().params()[1].dtype(), Some(T::DTYPE));
        let mut out = Array::<T>::zeros(device(), 2).unwrap();
        unsafe { store.launch(one(), (&mut out, value)) }.unwrap();
        assert_eq!(out.to_vec().unwrap(), [T::zeroed(), value]);
    }
    let source = "#include <cuda_fp16.h>\n#include <cuda_bf16.h>
        template <class T> __global__ void store(T* out, T value) { out[1] = value; }";
    let export =
        |options: CompileOptions, dtype: &DType| options.export(format!("store<{}>", dtype.cuda_name()));
    let module =
        &device().compile_with(source, &DType::ALL.iter().fold(CompileOptions::new(), export)).unwrap();
    check(module, true);
    check(module, i8::MIN);
    check(module, i16::MIN);
    check(module, i32::MIN);
    check(module, i64::MIN);
    check(module, u8::MAX);
    check(module, u16::MAX);
    check(module, u32::MAX);
    check(module, u64::MAX);
    check(module, f16::PI);
    check(module, bf16::PI);
    check(module, 0.1f32);
    check(module, 0.1f64);
    check(module, Complex::new(1.0f32, -2.0));
    check(module, Complex::new(0.1f64, -0.2));
}

#[test]
fn a_long_list_of_arguments_arrives_in_order() {
    let params: String = (0..40).map(|i| format!(", long long p{i}")).collect();
    let stores: String = (0..40).map(|i| format!("out[{i}] = p{i};")).collect();
    let module =
        device().compile(format!("__global__ void k(long long* out{params}) {{ {stores} }}")).unwrap();
    let mut out = array(&[-1i64; 40]);
    let args: Vec<Arg> = [(&mut out).into()].into_iter().chain((0..40i64).map(Arg::from)).collect();
    unsafe { module.kernel("k").unwrap().launch(one(), args) }.unwrap();
    assert!(out.to_vec().unwrap().into_iter().eq(0..40));
}

#[test]
fn a_wrong_element_type_names_the_argument_both_types_and_the_line() {
    let (x, mut y) = (array(&[1.0f32]), array(&[1.0f64]));
    let error = unsafe { kernel("axpy").launch(one(), (&x, &mut y, 2.0f32, 1)) }.unwrap_err();
    assert_eq!(
        error.to_string(),
        "argument 2 of `axpy` is an array of f64, but the kernel takes `float*`\n --> shared.cu:10:50\n  \
         = help: pass an array of f32"
    );
    assert!(matches!(error, Error::Argument(argument) if argument.index == 1));
}

#[test]
fn count_constness_and_scalar_types_are_checked() {
    let (axpy, x, mut y) = (kernel("axpy"), array(&[1.0f32]), array(&[1.0f32]));
    unsafe {
        assert_error(
            axpy.launch(one(), (&x, &mut y)),
            &["takes 4", "given 2", "axpy(const float*, float*, float, int)"],
        );
        assert_error(axpy.launch(one(), (&x, &y, 2.0f32, 1)), &["argument 2", "only be read", "`float*`"]);
        assert_error(axpy.launch(one(), (&x, &mut y, 2.0f64, 1)), &["argument 3", "f64", "`float`"]);
        assert_error(axpy.launch(one(), (&x, &mut y, 2.0f32, 1u32)), &["argument 4", "u32", "`int`"]);
        assert_error(axpy.launch(one(), (&x, &mut y, 2.0f32, 1usize)), &["argument 4", "u64", "`int`"]);
        assert_error(axpy.launch(one(), (0u64, &mut y, 2.0f32, 1)), &["argument 1", "u64", "`const float*`"]);
        assert_error(axpy.launch(one(), (&x, &mut y, &x, 1)), &["argument 3", "an array", "`float`"]);
        assert_error(axpy.launch(one(), (x.buffer(), &mut y, 2.0f32, 1)), &["argument 1", "untyped"]);
        assert_error(axpy.launch(one(), (&x, &mut y, Arg::by_value(&2u32), 1)), &["argument 3", "a struct"]);
        assert_error(axpy.launch(Grid::covering(0), (&x, &y, 2.0f32, 0)), &["argument 2"]);
    }
    assert_eq!(y.to_vec().unwrap(), [1.0]);
}

#[test]
fn structs_and_enums_pass_by_value_and_sizes_are_checked() {
    let (affine, mut value) = (kernel("affine"), array(&[3.0f64]));
    let map = Affine { scale: 2.5, shift: 7, unused: 0 };
    unsafe {
        affine.launch(one(), (100i8, Arg::by_value(&map), 1, &mut value)).unwrap();
        let short = affine.launch(one(), (0i8, Arg::by_value(&[0u32; 3]), 1, &mut value));
        assert_error(short, &["argument 2", "struct of 12 bytes", "`Affine` has 16 bytes"]);
        assert_error(
            affine.launch(one(), (0i8, Arg::by_value(&map), 1u8, &mut value)),
            &["argument 3", "`Mode`"],
        );
    }
    assert_eq!(value.to_vec().unwrap(), [107.5]);
}

#[test]
fn a_buffer_of_structs_must_have_their_size() {
    let mut particles = Buffer::from_slice(device(), &[[1.0f32, 2.0], [3.0, -1.0]]).unwrap();
    let mut triples = Buffer::from_slice(device(), &[[0.0f32; 3]; 2]).unwrap();
    unsafe {
        kernel("drift").launch(Grid::new(1, 2), (&mut particles,)).unwrap();
        assert_error(
            kernel("drift").launch(one(), (&mut triples,)),
            &["12-byte items", "`Particle` has 8 bytes"],
        );
    }
    assert_eq!(particles.to_vec::<f32>().unwrap(), [3.0, 2.0, 2.0, -1.0]);
}

#[test]
fn a_vector_pointer_takes_an_aligned_array_of_its_component() {
    let (sum4, x, mut total) =
        (kernel("sum4"), array(&[0.0f32, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]), array(&[0.0f32]));
    unsafe {
        sum4.launch(one(), (&x.view().slice(0, 4..).unwrap(), &mut total)).unwrap();
        assert_error(sum4.launch(one(), (&x.view().slice(0, 1..).unwrap(), &mut total)), &["aligned to 16"]);
        assert_error(sum4.launch(one(), (&array(&[0; 4]), &mut total)), &["i32", "`const float4*`"]);
    }
    assert_eq!(total.to_vec().unwrap(), [22.0]);
}

#[test]
fn a_strided_view_must_be_passed_as_one() {
    let (x, mut total) = (array(&[1, 20, 300, 4000, 50000]), array(&[0]));
    let backwards = x.view().map_layout(|layout| layout.step_by(0, -2)).unwrap();
    unsafe {
        assert_error(
            kernel("strided_sum").launch(one(), (&backwards, -2, 3, &mut total)),
            &["not contiguous"],
        );
        kernel("strided_sum").launch(one(), (backwards.strided_arg(), -2, 3, &mut total)).unwrap();
    }
    assert_eq!(total.to_vec().unwrap(), [50301]);
}

#[test]
fn void_pointers_take_anything() {
    let (x, mut answer) = (array(&[1u16]), array(&[false]));
    for (arg, expected) in [(Arg::null(), true), ((&x).into(), false), (x.buffer().into(), false)] {
        unsafe { kernel("is_null").launch(one(), vec![arg, (&mut answer).into()]) }.unwrap();
        assert_eq!(answer.to_vec().unwrap(), [expected]);
    }
}

#[test]
fn untyped_numbers_convert_only_if_they_fit() {
    let mut out = Array::<f64>::zeros(device(), 3).unwrap();
    let mut launch = |a, b, c| unsafe { kernel("numbers").launch(one(), (a, b, c, &mut out)) };
    let zero = || Arg::integer(0);
    launch(Arg::integer(255), Arg::real(-1e15), Arg::integer(3)).unwrap();
    assert_error(launch(Arg::integer(256), zero(), zero()), &["number 256", "`unsigned char`"]);
    assert_error(launch(Arg::integer(-1), zero(), zero()), &["number -1"]);
    assert_error(launch(zero(), Arg::real(2.5), zero()), &["number 2.5"]);
    assert_error(launch(zero(), Arg::real(f64::NAN), zero()), &["number NaN"]);
    assert_error(launch(zero(), Arg::real(1e19), zero()), &["number 1e19"]);
    assert_error(launch(zero(), zero(), Arg::real(1e39)), &["number 1e39", "`float`"]);
    assert_error(launch(zero(), zero(), Arg::complex(1.0, 2.0)), &["number 1.0+2.0j"]);
    assert_eq!(out.to_vec().unwrap(), [255.0, -1e15, 3.0]);
}

#[test]
fn host_memory_is_used_in_place_on_the_cpu_and_refused_on_a_gpu() {
    let (x, mut y) =
        (Array::from_slice(&Device::cpu().unwrap(), &[1.0f32, 2.0]).unwrap(), vec![10.0f32, 20.0]);
    let outcome = unsafe { kernel("axpy").launch(Grid::covering(2), (&x, &mut y, 2.0f32, 2)) };
    if device().is_gpu() {
        assert_error(outcome, &["argument 1", "on cpu", "on cuda:"]);
        let outcome = unsafe { kernel("axpy").launch(one(), (&array(&[1.0f32]), &mut y, 2.0f32, 1)) };
        assert_error(outcome, &["argument 2", "a slice of f32 on cpu"]);
    } else {
        outcome.unwrap();
        assert_eq!(y, [12.0, 24.0]);
    }
}

#[test]
fn device_pointers_are_checked_like_arrays() {
    let (x, y) = (array(&[3.0f32]), array(&[1.0f32]));
    let source = DevicePtr::<f32>::new(device(), x.buffer().address());
    let target = DevicePtr::<f32>::new_mut(device(), y.buffer().address());
    unsafe {
        kernel("axpy").launch(one(), (source, target, 2.0f32, 1)).unwrap();
        assert_error(
            kernel("axpy").launch(one(), (target, source, 2.0f32, 1)),
            &["argument 2", "only be read"],
        );
        assert_error(
            kernel("axpy").launch(one(), (DevicePtr::<i32>::new(device(), 0), target, 2.0f32, 1)),
            &["i32"],
        );
    }
    assert_eq!(y.to_vec().unwrap(), [7.0]);
}

#[test]
fn shapes_past_the_limits_are_refused() {
    let launch = |grid| unsafe { kernel("nothing").launch(grid, ()) };
    launch(Grid::new((1, 2, 3), (16, 1, 64))).unwrap();
    assert_error(launch(Grid::new(1, (32, 33))), &["1056 threads", "1024"]);
    assert_error(launch(Grid::new(1, (1, 1, 65))), &["(1, 1, 65)", "(1024, 1024, 64)"]);
    assert_error(launch(Grid::new(1, 0)), &["no threads"]);
    assert_error(launch(Grid::new((1, 65536), 1)), &["(1, 65536, 1)", "65535"]);
    assert_error(launch(Grid::covering(usize::MAX)), &["2147483647"]);
    assert_error(launch(one().shared(1 << 20)), &["1048576 bytes of dynamic shared memory"]);
}

#[test]
fn dynamic_shared_memory_goes_past_48_kb() {
    let n = device().info().max_shared_bytes / 4;
    let mut values = array(&(0..n as i32).collect::<Vec<_>>());
    unsafe {
        kernel("reverse_through_shared").launch(Grid::new(1, 96).shared(4 * n), (&mut values, n as i32))
    }
    .unwrap();
    assert!(values.to_vec().unwrap().into_iter().eq((0..n as i32).rev()));
    assert_eq!(kernel("reverse_through_shared").occupancy(96, 4 * n).unwrap(), 1);
}

#[test]
fn signature_strings_that_agree_are_accepted() {
    let mxnet = "const float *a, double *b, __half *c, uint8_t d, int e, int32_t, int8_t g, char h, int64_t i, \
                 unsigned int j, size_t k";
    for (name, signature) in [
        ("axpy", "const float *x, float *y, float alpha, int n"),
        ("axpy", " float const* __restrict__ x,float*,const float\n, signed "),
        ("mxnet", mxnet),
        ("numbers", "unsigned char, long long int b, float, double *const out"),
        ("numbers", "std::uint8_t, int64_t, float, double*"),
        ("is_null", "const void *p, bool *answer"),
        ("drift", "Particle *particles"),
        ("nothing", ""),
        ("nothing", "void"),
    ] {
        SHARED.kernel_with_signature(name, signature).unwrap();
    }
}

#[test]
fn signature_strings_that_disagree_or_are_malformed_are_errors() {
    for (signature, complaint) in [
        ("const float *x, double *y, float a, int n", "part 2 is `double *y`, but the kernel takes `float*`"),
        ("float *x, float *y, float a, int n", "part 1 is `float *x`, but the kernel takes `const float*`"),
        ("const float *x, const float *y, float a, int n", "part 2"),
        ("const float *x, float *y, float *a, int n", "part 3"),
        ("const float *x, float *y, float a, unsigned int n", "part 4"),
        ("const float *x, float *y, float a, int64_t n", "part 4"),
        ("const float *x, float *y, flaot a, int n", "part 3 is `flaot a`"),
        ("const float *x, float *y, float a", "lists 3"),
        ("", "lists 0"),
        ("const float *x,, float a, int n", "part 2, ``, is not"),
        ("const float **x, float *y, float a, int n", "is not `[const] TYPE [*] [name]`"),
        ("const float *x y, float *y, float a, int n", "is not"),
        ("const float *x, float *y, float double, int n", "is not"),
        ("const float *x, float *y, float a, short long n", "is not"),
    ] {
        assert_error(SHARED.kernel_with_signature("axpy", signature), &[complaint]);
    }
}
