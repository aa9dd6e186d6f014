//! Writes a stencil kernel for given weights, captures two time steps as a graph, and times its relaunches.

use kernsmith::{Array, Device, Grid, Template};
use serde::Serialize;

#[derive(Serialize)]
struct Stencil {
    cells: usize,
    weights: Vec<f32>,
}

fn main() -> kernsmith::Result<()> {
    let device = Device::best()?;
    let diffusion = Stencil { cells: 4096, weights: vec![0.25, 0.5, 0.25] };
    let source = Template::new("stencil.cu.j2", include_str!("stencil.cu.j2"))?.render(&diffusion)?;
    println!("{}", source.text());
    let stencil = device.compile(source)?.kernel("stencil")?;

    let (mut heat, mut scratch) =
        (Array::zeros(&device, diffusion.cells)?, Array::<f32>::zeros(&device, diffusion.cells)?);
    heat.view_mut().slice(0, ..1)?.upload(&[1.0f32])?;
    let grid = Grid::covering(diffusion.cells);
    // SAFETY: the kernel was written for this many cells.
    let two_steps = device.capture(|| unsafe {
        stencil.launch(grid, (&heat, &mut scratch))?;
        stencil.launch(grid, (&scratch, &mut heat))
    })?;
    // SAFETY: nothing else is using the two arrays.
    let elapsed = device.stream().time(|| (0..500).try_for_each(|_| unsafe { two_steps.launch() }))?;

    let heat = heat.to_vec()?;
    println!(
        "1000 steps on {device} in {elapsed:.1?}: peak {:.5}, total {:.5}",
        heat[0],
        heat.iter().sum::<f32>()
    );
    Ok(())
}
