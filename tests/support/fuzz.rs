//! A seeded mutation fuzzer. `FUZZ_SEED` picks other inputs and `FUZZ_FACTOR` multiplies their number.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

const AWKWARD: [&str; 28] = [
    "",
    "0",
    "-1",
    "175",
    "176",
    "4294967295",
    "9223372036854775807",
    "-9223372036854775808",
    "1e36",
    "1e308",
    "1e-320",
    "0.0000001",
    "7Ei",
    "1n",
    "NaN",
    "null",
    "true",
    "[]",
    "{}",
    "\"",
    "é",
    "/",
    "~",
    ",",
    "\n",
    "0001-01-01T00:00:00Z",
    "1970-01-01T00:00:00Z",
    "9999-12-29T23:59:59Z",
];

pub(crate) fn setting(name: &str) -> u64 {
    std::env::var(name).map_or(1, |value| value.parse().unwrap())
}

/// Feeds `target` damaged copies of `sample`. It must not panic, and says whether it took the input.
pub fn fuzz(sample: &str, cases: u64, mut target: impl FnMut(&[u8]) -> bool + 'static) {
    assert!(target(sample.as_bytes()), "the sample itself is refused");
    #[cfg(feature = "libfuzzer")]
    if std::env::var_os("FUZZ_DIRECTORY").is_some() {
        super::fuzz_guided::run(sample, &AWKWARD, target);
    }
    let mut random = fastrand::Rng::with_seed(setting("FUZZ_SEED"));
    let (cases, mut taken) = (cases * setting("FUZZ_FACTOR"), 0);
    for _ in 0..cases {
        let mut input = sample.as_bytes().to_vec();
        for _ in 0..random.usize(1..=3) {
            damage(&mut input, &mut random);
        }
        match catch_unwind(AssertUnwindSafe(|| target(&input))) {
            Ok(was_taken) => taken += u64::from(was_taken),
            Err(panic) => {
                eprintln!("the input was: {}", String::from_utf8_lossy(&input));
                resume_unwind(panic);
            }
        }
    }
    assert!(
        cases / 50 < taken && taken < cases,
        "{taken} of {cases} inputs were taken, so one side went untested"
    );
}

fn damage(input: &mut Vec<u8>, random: &mut fastrand::Rng) {
    let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || b".-+_/".contains(byte);
    let word_at = |input: &[u8], at: usize| {
        let start = input[..at]
            .iter()
            .rposition(|byte| !is_in_word(byte))
            .map_or(0, |before| before + 1);
        start
            ..at + input[at..]
                .iter()
                .take_while(|byte| is_in_word(byte))
                .count()
    };
    let [here, there] = [(); 2].map(|()| random.usize(..=input.len()));
    let digit = here
        + input[here..]
            .iter()
            .position(u8::is_ascii_digit)
            .unwrap_or(0);
    let awkward = AWKWARD[random.usize(..AWKWARD.len())].as_bytes().to_vec();
    let (range, replacement) = match random.u8(..8) {
        0..3 => (word_at(input, digit), awkward),
        3 => (
            digit..(digit + 1).min(input.len()),
            vec![random.u8(b'0'..=b'9')],
        ),
        4 => (word_at(input, here), input[word_at(input, there)].to_vec()),
        5 => (here..here, awkward),
        6 => (here..(here + 1).min(input.len()), vec![random.u8(..)]),
        _ => (here.min(there)..here.max(there), Vec::new()),
    };
    input.splice(range, replacement);
}
