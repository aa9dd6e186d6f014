//! Turns the crash of a kernel on the CPU into an error that names its cause.

use std::ffi::{c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;

use anyhow::{Result, ensure};
use kernsmith::{Buffer, Device, DynArray, Lender};

/// The unmapped space on each side of an array. It is a multiple of every page size.
const MARGIN: usize = 16 << 20;

/// What CUDA promises of an allocation.
const ALIGNMENT: usize = 256;

const SIGNALS: [c_int; 3] = [libc::SIGSEGV, libc::SIGBUS, libc::SIGFPE];

/// The messages are ready beforehand, since a signal handler cannot allocate.
struct Messages {
    near_array: Vec<(Range<usize>, String)>,
    elsewhere: String,
    division: String,
}

static MESSAGES: OnceLock<Messages> = OnceLock::new();

struct Mapping(Range<usize>);

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the range is one mapping, whose buffer is gone.
        unsafe { libc::munmap(self.0.start as *mut c_void, self.0.len()) };
    }
}

/// A copy of a contiguous CPU array between two margins, so that an overrun faults instead of damaging other data.
pub fn with_margins(array: &DynArray) -> Result<DynArray> {
    let bytes = array.len() * array.dtype().size();
    let padded = bytes.next_multiple_of(ALIGNMENT);
    let inside = padded.next_multiple_of(64 << 10);
    let (whole, flags) = (inside + 2 * MARGIN, libc::MAP_PRIVATE | libc::MAP_ANONYMOUS);
    // SAFETY: a new mapping replaces nothing.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), whole, libc::PROT_NONE, flags, -1, 0) };
    ensure!(start != libc::MAP_FAILED, "cpu is out of memory: could not map {whole} bytes");
    let mapping = Mapping(start as usize..start as usize + whole);
    let first = mapping.0.start + MARGIN;
    // SAFETY: the range lies within the mapping.
    let status = unsafe { libc::mprotect(first as *mut c_void, inside, libc::PROT_READ | libc::PROT_WRITE) };
    ensure!(status == 0, "cpu is out of memory: could not allocate {bytes} bytes");
    let address = (first + inside - padded) as u64;
    // SAFETY: the memory is zeroed, and belongs to the owner alone.
    let mut buffer =
        unsafe { Buffer::from_raw(array.device(), address, bytes, Lender::new().owner(mapping)) }?;
    buffer.copy_from(0, array.buffer(), 0..bytes)?;
    Ok(DynArray::from_buffer(buffer, array.dtype(), array.layout().clone())?)
}

/// While this lives, a fault prints its cause and exits with status 1. It holds the handlers that it replaced.
pub struct Watch([(c_int, libc::sigaction); 3]);

impl Watch {
    /// Each of `arrays` has margins, and comes with its description. Call this once.
    pub fn start<'a>(kernel: &str, arrays: impl Iterator<Item = (String, &'a DynArray)>) -> Self {
        let mut near_array = Vec::new();
        for (what, array) in arrays {
            let (start, len) = (array.buffer().address() as usize, array.len());
            let end = start + array.buffer().len();
            for (range, side) in
                [(start - MARGIN..start, "before the start"), (end..end + MARGIN, "past the end")]
            {
                near_array.push((
                    range,
                    format!("error: `{kernel}` went {side} of {what}, which has {len} elements\n"),
                ));
            }
        }
        let messages = Messages {
            near_array,
            elsewhere: format!(
                "error: `{kernel}` accessed memory that is not its own, or overflowed its stack\n"
            ),
            division: format!("error: `{kernel}` divided an integer by zero, or its least value by -1\n"),
        };
        MESSAGES.get_or_init(|| messages);
        // SAFETY: zero is a valid `sigaction`, and the handler makes only async-signal-safe calls.
        let previous = SIGNALS.map(|signal| unsafe {
            let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = on_fault as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(signal, &action, &mut previous);
            (signal, previous)
        });
        Self(previous)
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        for (signal, action) in &self.0 {
            // SAFETY: the action was installed before.
            unsafe { libc::sigaction(*signal, action, std::ptr::null_mut()) };
        }
    }
}

extern "C" fn on_fault(signal: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    static FIRST: std::sync::Once = std::sync::Once::new();
    // SAFETY: the system gives the address for each of these signals.
    let address = unsafe { (*info).si_addr() } as usize;
    // Other workers may fault too. They wait here for the end.
    FIRST.call_once(|| {
        let message = MESSAGES.get().map_or("", |messages| {
            let near = messages.near_array.iter().find(|(range, _)| range.contains(&address));
            let access = near.map_or(&messages.elsewhere, |(_, message)| message);
            if signal == libc::SIGFPE { &messages.division } else { access }
        });
        // SAFETY: the message is valid for its length.
        unsafe {
            libc::write(libc::STDERR_FILENO, message.as_ptr().cast(), message.len());
            libc::_exit(1)
        }
    });
}

/// Gives this thread and the device's a stack on which a handler can run after their own has overflowed.
///
/// A Rust program has these from the start, but the command in the Python package has not.
pub fn provide_signal_stacks(device: &Device) {
    const BYTES: usize = 256 << 10;
    // SAFETY: zeros are a valid `stack_t`, and the new stack is never freed.
    let provide = || unsafe {
        let mut current: libc::stack_t = std::mem::zeroed();
        libc::sigaltstack(std::ptr::null(), &mut current);
        if current.ss_flags & libc::SS_DISABLE != 0 {
            let ss_sp = vec![0u8; BYTES].leak().as_mut_ptr().cast();
            libc::sigaltstack(&libc::stack_t { ss_sp, ss_flags: 0, ss_size: BYTES }, std::ptr::null_mut());
        }
    };
    provide();
    device.install(|| rayon::broadcast(|_| provide()));
}
