//! Gives the library the soname that libsycl knows it by.

fn main() {
    // libsycl finds the loaded adapter by this name, to look up the `clRetain*` functions.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libur_adapter_opencl.so.0");
}
