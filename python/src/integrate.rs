//! What `kernsmith.integrate` calls.

use kernsmith::integrate::{self, Even, Options};
use kernsmith::{DType, Device, DeviceId, DynArray};
use pyo3::prelude::*;

use crate::device;
use crate::error::{Failure, Result};
use crate::exchange::{self, Imported, Input, Library, dtype};
use crate::number::in_range;

pub fn register(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(integral, module)?)?;
    module.add_function(wrap_pyfunction!(integral_2d, module)?)?;
    module.add_function(wrap_pyfunction!(weights, module)?)?;
    module.add_function(wrap_pyfunction!(weights_2d, module)?)
}

#[pyfunction]
#[pyo3(signature = (rule, y, x, dx, axis, initial = None, even = "simpson"))]
fn integral<'py>(
    rule: &str,
    y: &Bound<'py, PyAny>,
    x: Option<&Bound<'py, PyAny>>,
    dx: &Bound<'py, PyAny>,
    #[pyo3(from_py_with = in_range)] axis: isize,
    initial: Option<&Bound<'py, PyAny>>,
    even: &str,
) -> Result<Bound<'py, PyAny>> {
    let rule: fn(&DynArray, &Options) -> _ = match rule {
        "trapezoid" => integrate::trapezoid,
        "simpson" => integrate::simpson,
        "romb" => integrate::romb,
        "cumulative_trapezoid" => integrate::cumulative_trapezoid,
        "cumulative_simpson" => integrate::cumulative_simpson,
        _ => return Err(Failure::input(format_args!("there is no rule `{rule}`"))),
    };
    let (py, even) = (y.py(), even.parse()?);
    let (mut y, mut x) = (exchange::import(y)?, x.map(exchange::import).transpose()?);
    // As in SciPy, `dx` is ignored when `x` is given.
    let mut dx = x.is_none().then(|| Input::read(dx)).transpose()?;
    let mut initial = initial.map(Input::read).transpose()?;
    let arrays = || [&y].into_iter().chain(&x).chain(dx.iter().chain(&initial).filter_map(Input::array));
    let leader = exchange::leader(arrays()).unwrap_or(&y);
    let (library, device) = (leader.library, leader.array.device().clone());
    let stream = exchange::stream_for(&device, arrays());
    let result = exchange::run(py, &stream, move || {
        let others = dx.iter_mut().chain(&mut initial).filter_map(Input::array_mut);
        [&mut y].into_iter().chain(&mut x).chain(others).try_for_each(|it| upload(it, &device))?;
        let mut options = Options::new().axis(axis).even(even);
        if let Some(x) = &x {
            options = options.x(&x.array);
        }
        if let Some(dx) = &dx {
            options = options.dx(dx.operand());
        }
        if let Some(initial) = &initial {
            options = options.initial(initial.operand());
        }
        Ok(rule(&y.array, &options)?)
    })?;
    exchange::export(py, result, library)
}

/// Lets a list or a NumPy array of positions go with samples on a GPU.
fn upload(operand: &mut Imported, device: &Device) -> Result<()> {
    if operand.library == Library::NumPy && device.is_gpu() {
        operand.array = operand.array.copy_to(device)?;
    }
    Ok(())
}

/// Simpson's rule if `even` is given, and otherwise the trapezoid rule. So for the functions below.
#[pyfunction]
fn integral_2d<'py>(
    z: &Bound<'py, PyAny>,
    dx: f64,
    dy: f64,
    even: Option<&str>,
) -> Result<Bound<'py, PyAny>> {
    let (py, z, even) = (z.py(), exchange::import(z)?, even.map(str::parse::<Even>).transpose()?);
    let (library, stream) = (z.library, exchange::stream_for(z.array.device(), [&z]));
    let result = exchange::run(py, &stream, move || {
        let z = z;
        Ok(match even {
            Some(even) => integrate::simpson_2d(&z.array, dx, dy, even),
            None => integrate::trapezoid_2d(&z.array, dx, dy),
        }?)
    })?;
    exchange::export(py, result, library)
}

#[pyfunction]
fn weights<'py>(
    n: usize,
    x: Option<&Bound<'py, PyAny>>,
    dx: f64,
    even: Option<&str>,
    dtype: &Bound<'py, PyAny>,
    like: Option<&Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    let (positions, even) = (x.map(exchange::import).transpose()?, even.map(str::parse::<Even>).transpose()?);
    made_like(like.or(x), dtype, |device, dtype| {
        let options = match &positions {
            Some(x) => Options::new().x(&x.array),
            None => Options::new().dx(dx),
        };
        match even {
            Some(even) => integrate::simpson_weights(device, dtype, n, &options.even(even)),
            None => integrate::trapezoid_weights(device, dtype, n, &options),
        }
    })
}

#[pyfunction]
fn weights_2d<'py>(
    shape: [usize; 2],
    dx: f64,
    dy: f64,
    even: Option<&str>,
    dtype: &Bound<'py, PyAny>,
    like: Option<&Bound<'py, PyAny>>,
) -> Result<Bound<'py, PyAny>> {
    let even = even.map(str::parse::<Even>).transpose()?;
    made_like(like, dtype, |device, dtype| match even {
        Some(even) => integrate::simpson_weights_2d(device, dtype, shape, dx, dy, even),
        None => integrate::trapezoid_weights_2d(device, dtype, shape, dx, dy),
    })
}

/// What `make` gives, on the device and of the library of `like`, or else for NumPy.
fn made_like<'py>(
    like: Option<&Bound<'py, PyAny>>,
    dtype: &Bound<'py, PyAny>,
    make: impl FnOnce(&Device, DType) -> kernsmith::Result<DynArray> + Send,
) -> Result<Bound<'py, PyAny>> {
    let (py, dtype, like) = (dtype.py(), dtype::named(dtype)?, like.map(exchange::import).transpose()?);
    let (library, device) = match &like {
        Some(like) => (like.library, like.array.device().clone()),
        None => (Library::NumPy, device::open(DeviceId::Cpu)?),
    };
    let made = exchange::run(py, &exchange::stream_for(&device, &like), || Ok(make(&device, dtype)?))?;
    exchange::export(py, made, library)
}
