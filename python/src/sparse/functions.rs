//! Python functions that a solve calls: as its operator, its preconditioner or an observer.

use std::cell::RefCell;

use kernsmith::sparse::{self, Operator};
use kernsmith::{Device, DynArray, DynView, DynViewMut};
use pyo3::prelude::*;

use super::vectors::{converted_on_host, moved_to, on_device};
use crate::error::{Failure, Result};
use crate::exchange::{self, Library};

/// A linear map, and whether it takes our own arrays on the solve's device, rather than the kind that b is.
#[derive(FromPyObject)]
pub struct Function(Py<PyAny>, bool);

/// Makes the calls of one solve, on the thread that started it, so that they see its streams and other settings.
pub struct Caller {
    library: Library,
    home: Device,
    /// The first exception, which ends the solve as a cancellation would.
    raised: RefCell<Option<Failure>>,
}

impl Caller {
    /// `library` and `home` are those of b.
    pub fn new(library: Library, home: &Device) -> Self {
        Self { library, home: home.clone(), raised: RefCell::default() }
    }

    pub fn call(&self, work: impl FnOnce(Python<'_>) -> Result<()>) -> sparse::Result<()> {
        if self.raised.borrow().is_none() {
            self.raised.replace(Python::attach(work).err());
        }
        if self.raised.borrow().is_none() { Ok(()) } else { Err(sparse::Error::Cancelled) }
    }

    pub fn finish(self) -> Result<()> {
        self.raised.into_inner().map_or(Ok(()), Err)
    }

    /// Calls `observer` with a copy of `x`, which it may keep.
    pub fn show(&self, observer: &Py<PyAny>, x: &DynView) -> sparse::Result<()> {
        let copy = x.copy_to(&self.home)?;
        self.call(|py| Ok(observer.call1(py, (exchange::export(py, copy, self.library)?,)).map(drop)?))
    }

    /// `function` as an operator, which errors call `name`.
    pub fn operator<'a>(&'a self, name: &'a str, function: &'a Function) -> impl Operator + 'a {
        move |x: &DynView, y: &mut DynViewMut| self.call(|py| self.apply(py, name, function, x, y))
    }

    fn apply(
        &self,
        py: Python<'_>,
        name: &str,
        function: &Function,
        x: &DynView,
        y: &mut DynViewMut,
    ) -> Result<()> {
        let (Function(function, is_native), dtype, rows) = (function, y.dtype(), y.len());
        // SAFETY: the solver does not use the vector during the call. Python's arrays promise no more than that.
        let lent = DynArray::from_buffer(unsafe { x.buffer().alias() }, dtype, x.layout().clone())?;
        let argument = match is_native {
            true => exchange::export(py, lent, Library::Kernsmith)?,
            false => exchange::export(py, moved_to(lent, &self.home)?, self.library)?,
        };
        let result = function.bind(py).call1((argument,))?;
        let image = exchange::import(&result)
            .map_err(|it| it.about(py, format_args!("the result of `{name}`")))?
            .array;
        if image.shape() != [rows] && image.shape() != [rows, 1] {
            return Err(Failure::input(format_args!(
                "`{name}` returned the shape {:?} for a vector of {rows} elements",
                image.shape()
            )));
        } else if image.dtype().is_complex() && !dtype.is_complex() {
            return Err(Failure::argument(format_args!(
                "`{name}` returned complex numbers in a real system\n  = help: make b complex"
            )));
        }
        Ok(y.copy_from(&on_device(converted_on_host(py, image, dtype)?, dtype, y.device())?.reshape(rows)?)?)
    }
}
