//! Hands a fuzz test's target to libFuzzer, for `make fuzz-guided`.

use std::{
    cell::RefCell,
    ffi::{CString, c_char, c_int},
    fs,
    path::PathBuf,
};

use rustix::time::{ClockId, clock_gettime};

type Target = Box<dyn FnMut(&[u8])>;

thread_local!(static TARGET: RefCell<Target> = RefCell::new(Box::new(|_| {})));

libfuzzer_sys::fuzz_target!(|input: &[u8]| TARGET.with_borrow_mut(|target| target(input)));

unsafe extern "C" {
    fn LLVMFuzzerRunDriver(
        count: *mut c_int,
        arguments: *mut *const *const c_char,
        target: unsafe extern "C" fn(*const u8, usize) -> c_int,
    ) -> c_int;
    fn LLVMFuzzerTestOneInput(input: *const u8, length: usize) -> c_int;
}

/// Ends the process after `FUZZ_MINUTES` of CPU time, or at the first finding. That and the corpus
/// are kept in `FUZZ_DIRECTORY`.
pub fn run(sample: &str, words: &[&str], mut target: impl FnMut(&[u8]) -> bool + 'static) -> ! {
    let directory = PathBuf::from(std::env::var_os("FUZZ_DIRECTORY").unwrap());
    fs::create_dir_all(directory.join("corpus")).unwrap();
    std::env::set_current_dir(directory).unwrap();
    fs::write("corpus/sample", sample).unwrap();
    let hex = |word: &str| String::from_iter(word.bytes().map(|byte| format!("\\x{byte:02x}")));
    let words = words.iter().filter(|word| !word.is_empty());
    let dictionary = String::from_iter(words.map(|word| format!("\"{}\"\n", hex(word))));
    fs::write("dictionary", dictionary).unwrap();

    let seconds = 60 * super::fuzz::setting("FUZZ_MINUTES") as i64;
    let (mut inputs, mut taken) = (0_u64, 0);
    TARGET.set(Box::new(move |input| {
        inputs += 1;
        taken += u64::from(target(input));
        if clock_gettime(ClockId::ProcessCPUTime).tv_sec >= seconds {
            println!("no finding in {inputs} inputs, of which {taken} were taken");
            // libFuzzer takes an ordinary exit for a finding.
            // SAFETY: it only ends the process.
            unsafe { libc::_exit(0) };
        }
    }));

    let arguments = ["fuzz", "corpus", "-dict=dictionary", "-timeout=120"];
    let arguments = arguments.map(|it| CString::new(it).unwrap());
    let pointers = arguments.each_ref().map(|it| it.as_ptr());
    let (mut count, mut pointers) = (pointers.len() as c_int, pointers.as_ptr());
    // SAFETY: libFuzzer has only a C interface. `count` strings outlive the call.
    let code = unsafe { LLVMFuzzerRunDriver(&mut count, &mut pointers, LLVMFuzzerTestOneInput) };
    std::process::exit(code)
}
