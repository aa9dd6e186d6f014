//! Checks the arguments of an integral, and hands it to the device's back end.

use kernsmith_array::{DynArray, DynView, Layout, Operand, Scalar};
use kernsmith_runtime::{DType, Error, Result};

use crate::rule::Rule;
use crate::{Even, Options, cpu, gpu};

const OPERATION: &str = "integrate";

/// An integral with sound arguments. Every array has the shape of `y`, and no number is an integer.
pub(crate) struct Integral<'a> {
    pub rule: Rule,
    pub y: DynView<'a>,
    pub x: Option<DynView<'a>>,
    pub dx: Operand<'a>,
    pub initial: Option<Operand<'a>>,
    pub axis: usize,
    /// Whether `x` must rise strictly. The back end checks it while it reads `x` anyway.
    pub must_rise: bool,
}

pub(crate) fn integrate(rule: Rule, y: &DynView, options: &Options) -> Result<DynArray> {
    Integral::new(rule, y, options)?.run(result_type(y.dtype()))
}

/// Integrates the longer axis first, which leaves only a short line of sums, kept in full precision.
pub(crate) fn integrate_2d(rule: Rule, z: &DynView, dx: f64, dy: f64) -> Result<DynArray> {
    let &[rows, columns] = z.shape() else {
        return Err(mismatch("a grid with two axes".into(), format!("the shape {:?}", z.shape())));
    };
    let (axis, first, second) = if rows > columns { (0, dy, dx) } else { (1, dx, dy) };
    let wide = if z.dtype().is_complex() { DType::C128 } else { DType::F64 };
    let sums = Integral::new(rule, z, &Options::new().axis(axis).dx(first))?.run(wide)?;
    Integral::new(rule, &sums.view(), &Options::new().dx(second))?.run(result_type(z.dtype()))
}

impl<'a> Integral<'a> {
    pub fn new(rule: Rule, y: &'a DynView, options: &'a Options) -> Result<Self> {
        let (shape, axes) = (y.shape(), y.shape().len() as isize);
        if !(-axes..axes).contains(&options.axis) {
            return Err(mismatch(format!("an axis of shape {shape:?}"), format!("axis {}", options.axis)));
        }
        let axis = options.axis.rem_euclid(axes) as usize;
        let n = shape[axis];
        check_rule(rule, n, options)?;

        let x = options.x.as_ref().map(|x| {
            let x = check_array("x", x, y, false)?;
            let x = if x.shape().len() == 1 {
                x.map_layout(|line| lay_along(line, axis, shape.len()))?
            } else {
                x
            };
            let along = (axis + x.shape().len()).checked_sub(shape.len()).map(|axis| x.shape()[axis]);
            let found = || format!("the shape {:?}", options.x.as_ref().map_or(&[][..], |x| x.shape()));
            let wrong =
                || mismatch(format!("an x of {n} positions, or of the samples' shape {shape:?}"), found());
            x.map_layout(|layout| layout.broadcast(shape)).ok().filter(|_| along == Some(n)).ok_or_else(wrong)
        });
        let for_each_line = |name: &str, operand: &'a Operand, may_be_complex: bool| match operand {
            Operand::Scalar(Scalar::Complex(..)) if !may_be_complex => Err(not_real(name)),
            &Operand::Scalar(Scalar::Integer(value)) => Ok(Operand::from(value as f64)),
            &Operand::Scalar(scalar) => Ok(scalar.into()),
            Operand::Array(array) => {
                let mut lines = shape.to_vec();
                lines[axis] = 1;
                let expected = format!("a number for {name}, or an array of shape {lines:?}");
                let fitted = check_array(name, array, y, may_be_complex)?
                    .map_layout(|layout| layout.broadcast(lines)?.broadcast(shape));
                fitted.map(Operand::Array).map_err(|_| mismatch(expected, format!("{:?}", array.shape())))
            }
            _ => Err(not_real(name)),
        };
        let initial = options.initial.as_ref().map(|it| for_each_line("initial", it, y.dtype().is_complex()));
        Ok(Self {
            // SciPy takes a trapezoid for fewer than three samples, and then does not look at the order of x.
            rule: if rule == Rule::CumulativeSimpson && n < 3 { Rule::CumulativeTrapezoid } else { rule },
            y: y.view(),
            dx: if x.is_some() { 1.0.into() } else { for_each_line("dx", &options.dx, false)? },
            must_rise: rule == Rule::CumulativeSimpson && n >= 3 && x.is_some(),
            x: x.transpose()?,
            initial: initial.transpose()?,
            axis,
        })
    }

    /// The number of samples in a line.
    pub fn samples(&self) -> usize {
        self.y.shape()[self.axis]
    }

    fn run(&self, dtype: DType) -> Result<DynArray> {
        let (device, mut shape) = (self.y.device(), self.y.shape().to_vec());
        if self.rule.is_cumulative() {
            shape[self.axis] -= usize::from(self.initial.is_none());
        } else {
            shape.remove(self.axis);
        }
        // SAFETY: both back ends write every element.
        let mut result = unsafe { DynArray::uninitialized(device, dtype, shape) }?;
        let back_end = if device.takes_cuda_path() { gpu::run } else { cpu::run };
        if !result.is_empty() && back_end(self, &mut result)? == Order::NotRising {
            return Err(refuse("x must be strictly increasing for the cumulative Simpson rule"));
        }
        Ok(result)
    }
}

/// Whether `x` rose strictly, if it had to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Order {
    Rising,
    NotRising,
}

fn check_rule(rule: Rule, n: usize, options: &Options) -> Result<()> {
    let is_zero = |initial: &Operand| {
        matches!(initial, Operand::Scalar(Scalar::Integer(0) | Scalar::Real(0.0) | Scalar::Complex(0.0, 0.0)))
    };
    match rule {
        _ if options.even != Even::default() && !matches!(rule, Rule::Simpson(_)) => {
            Err(refuse("`even` applies only to the plain Simpson rule"))
        }
        _ if options.initial.is_some() && !rule.is_cumulative() => {
            Err(refuse("`initial` applies only to cumulative integrals"))
        }
        Rule::CumulativeTrapezoid if !options.initial.as_ref().is_none_or(is_zero) => {
            Err(refuse("`initial` must be 0 for the cumulative trapezoid rule"))
        }
        Rule::Romberg if options.x.is_some() => {
            Err(refuse("Romberg's method needs an even spacing: give dx, not x"))
        }
        Rule::Romberg if n < 2 || !(n - 1).is_power_of_two() => {
            Err(mismatch("a power of two plus one samples for Romberg's method".into(), n.to_string()))
        }
        _ if n == 0 && rule != Rule::Trapezoid => Err(refuse("this rule needs at least one sample")),
        _ => Ok(()),
    }
}

fn check_array<'a>(name: &str, array: &'a DynView, y: &DynView, may_be_complex: bool) -> Result<DynView<'a>> {
    if array.device().id() != y.device().id() {
        return Err(mismatch(
            format!("{name} on {}", y.device().id()),
            format!("it on {}", array.device().id()),
        ));
    }
    if array.dtype().is_complex() && !may_be_complex { Err(not_real(name)) } else { Ok(array.view()) }
}

/// Makes a line axis `axis` of `axes`.
fn lay_along(line: &Layout, axis: usize, axes: usize) -> Result<Layout> {
    let (mut shape, mut strides) = (vec![1; axes], vec![0; axes]);
    (shape[axis], strides[axis]) = (line.shape()[0], line.strides()[0]);
    Layout::strided(shape, &strides, line.offset())
}

fn result_type(samples: DType) -> DType {
    match samples {
        DType::F16 | DType::BF16 | DType::F32 => DType::F32,
        DType::C64 | DType::C128 => samples,
        _ => DType::F64,
    }
}

fn not_real(name: &str) -> Error {
    refuse(&format!("{name} must be real, not complex"))
}

pub(crate) fn refuse(reason: &str) -> Error {
    Error::Unsupported { operation: OPERATION, reason: reason.to_owned() }
}

fn mismatch(expected: String, found: String) -> Error {
    Error::Mismatch { operation: OPERATION, expected, found }
}
