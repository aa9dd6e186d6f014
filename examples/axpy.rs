//! Compiles a CUDA kernel, runs it on the best device, and shows a wrong argument being caught.

use kernsmith::{Array, Device, Grid};

fn main() -> kernsmith::Result<()> {
    let device = Device::best()?;
    let axpy = device.compile(include_str!("axpy.cu"))?.kernel("axpy")?;
    println!("{} on {device}", axpy.signature());

    let x = Array::from_slice(&device, &[1.0f32, 2.0, 3.0])?;
    let mut y = Array::from_slice(&device, &[10.0f32, 20.0, 30.0])?;
    // SAFETY: axpy touches n elements of x and y.
    unsafe { axpy.launch(Grid::covering(3), (&x, &mut y, 2.0f32, 3i32))? };
    println!("y = {:?}", y.to_vec()?);

    let mut doubles = Array::<f64>::zeros(&device, 3)?;
    // SAFETY: as above.
    let refused = unsafe { axpy.launch(Grid::covering(3), (&x, &mut doubles, 2.0f32, 3i32)) };
    println!("with an array of f64: {}", refused.expect_err("the element type is wrong"));
    Ok(())
}
