//! Buffers, arrays, views and borrowed memory.

use std::sync::Arc;

use kernsmith_array::{Array, ArrayView, ArrayViewMut, DynArray, Layout};
use kernsmith_runtime::{Buffer, DType, Device, Error, Grid, Lender, Pinned, Stream};

use super::{assert_error, device, kernel};

#[test]
fn reused_memory_is_zeroed_again() {
    for _ in 0..3 {
        let mut buffer = Buffer::zeros(device(), 1001).unwrap();
        assert_eq!((buffer.to_vec::<u8>().unwrap(), buffer.address() % 256), (vec![0; 1001], 0));
        buffer.fill(0..1001, 0xab).unwrap();
    }
}

#[test]
fn too_much_memory_is_an_error_that_leaves_the_device_usable() {
    for bytes in [1 << 60, usize::MAX] {
        assert!(matches!(Buffer::zeros(device(), bytes), Err(Error::OutOfMemory { .. })));
    }
    assert_error(Array::<f64>::zeros(device(), 1 << 62), &["out of memory"]);
    assert_eq!(Array::from_slice(device(), &[7]).unwrap().to_vec().unwrap(), [7]);
}

#[test]
fn ranges_outside_a_buffer_are_errors() {
    let (mut buffer, other) = (Buffer::zeros(device(), 8).unwrap(), Buffer::zeros(device(), 16).unwrap());
    assert_error(buffer.write(5, &[0u32]), &["8 bytes", "4 bytes at offset 5"]);
    assert_error(buffer.read(usize::MAX, &mut [0u8; 2]), &["8 bytes"]);
    assert_error(buffer.fill(4..9, 0), &["8 bytes"]);
    assert_error(buffer.copy_from(0, &other, 0..16), &["8 bytes"]);
    assert_error(buffer.copy_from(0, &other, 12..20), &["16 bytes"]);
    assert_error(buffer.to_vec::<[u8; 3]>(), &["multiple of 3"]);
    assert_error(
        DynArray::from_buffer(buffer, DType::F32, Layout::row_major(3).unwrap()),
        &["3 elements of f32"],
    );
}

#[test]
fn views_read_and_write_their_part() {
    let mut matrix = Array::from_slice(device(), &[1i16, 2, 3, 4, 5, 6]).unwrap().reshape([3, 2]).unwrap();
    matrix.view_mut().slice(0, 1..2).unwrap().upload(&[30, 40]).unwrap();
    matrix.view_mut().slice(0, 2..).unwrap().fill_zero().unwrap();
    let columns = matrix.view().transpose().to_contiguous().unwrap();
    assert_eq!((columns.shape(), columns.to_vec().unwrap()), (&[2, 3][..], vec![1, 30, 0, 2, 40, 0]));
    assert_eq!(matrix.copy_to(device()).unwrap().slice(0, ..2).unwrap().to_vec().unwrap(), [1, 2, 30, 40]);
    assert_error(matrix.view_mut().transpose().upload(&[0; 6]), &["not contiguous"]);
    assert_error(matrix.upload(&[0; 5]), &["6 elements", "5"]);
    assert_error(matrix.copy_from(&columns), &["i16[3, 2]", "i16[2, 3]"]);
    assert_error(matrix.into_dyn().typed::<u16>(), &["u16", "i16"]);
}

#[test]
fn stray_bytes_never_become_an_invalid_bool() {
    let flags = |device| {
        let buffer = Buffer::from_slice(device, &[0u8, 1, 2, 255]).unwrap();
        DynArray::from_buffer(buffer, DType::Bool, Layout::row_major(4).unwrap())
            .unwrap()
            .typed::<bool>()
            .unwrap()
    };
    assert_eq!(bytemuck::cast_slice::<bool, u8>(&flags(device()).to_vec().unwrap()), [0, 1, 1, 1]);
    assert_error(flags(&Device::cpu().unwrap()).as_host(), &["only 0 and 1"]);
}

#[test]
fn host_slices_are_viewed_in_place() {
    let (cpu, source, mut target) = (Device::cpu().unwrap(), [1.5f64, 2.5], [0.0; 3]);
    let view = ArrayView::from_host(&cpu, &source).unwrap();
    assert!(std::ptr::eq(view.as_host().unwrap(), &source[..]));
    let mut tail = ArrayViewMut::from_host_mut(&cpu, &mut target).unwrap().slice(0, 1..).unwrap();
    tail.copy_from(&view).unwrap();
    tail.as_host_mut().unwrap()[0] += 1.0;
    assert_error(cpu.capture(|| tail.fill_zero()), &["borrowed slice"]);
    assert_eq!(target, [0.0, 2.5, 2.5]);
}

#[test]
fn borrowed_memory_keeps_its_owner_and_its_terms() {
    let stream = Stream::new(device()).unwrap();
    let owner = Arc::new(Buffer::from_slice(device(), &[1.0f32, 2.0]).unwrap());
    let borrow = |lender: Lender| {
        let buffer =
            unsafe { Buffer::from_raw(device(), owner.address(), 8, lender.owner(owner.clone())) }.unwrap();
        DynArray::from_buffer(buffer, DType::F32, Layout::row_major(2).unwrap()).unwrap()
    };
    let x = Array::from_slice(device(), &[10.0f32, 20.0]).unwrap();
    let (mut frozen, mut y) =
        (borrow(Lender::new().read_only(true)), borrow(Lender::new().stream(&device().stream())));
    assert_eq!(Arc::strong_count(&owner), 3);
    assert_error(frozen.fill_zero(), &["read-only"]);
    unsafe {
        assert_error(
            kernel("axpy").launch(Grid::covering(2), (&x, &mut frozen, 1.0f32, 2)),
            &["only be read"],
        );
        kernel("axpy").launch_on(&stream, Grid::covering(2), (&x, &mut y, 1.0f32, 2)).unwrap();
    }
    drop((frozen, y));
    assert_eq!((Arc::strong_count(&owner), owner.to_vec::<f32>().unwrap()), (1, vec![11.0, 22.0]));
}

#[test]
fn pinned_memory_waits_for_its_transfers() {
    let values: Vec<u32> = (0..1 << 22).collect();
    let (mut there, mut back) =
        (Pinned::from_slice(device(), &values).unwrap(), Pinned::zeros(device(), values.len()).unwrap());
    let mut array = Array::zeros(device(), values.len()).unwrap();
    array.upload_pinned(&there).unwrap();
    Stream::new(device()).unwrap().scope(|| array.download_pinned(&mut back)).unwrap();
    there.as_mut_slice().unwrap().iter_mut().rev().for_each(|value| *value = 0);
    assert!(back.as_slice().unwrap().iter().rev().eq(values.iter().rev()));
}
