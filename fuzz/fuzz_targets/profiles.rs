#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    jet_fuzz::profiles(data);
});
