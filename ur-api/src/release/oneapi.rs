//! All that the project knows of Intel's oneAPI releases, as data.
//!
//! The releases' ABIs differ under the same file names and symbol versions, so each is recognised
//! by the functions that its libraries import and export. The loader, the adapters, the tools and
//! `cargo xtask` read these facts. A new release is a new entry in [`SERVED`].
//!
//! This file uses nothing else of the crate. `cargo xtask` includes it by its path, because xtask
//! must build while the code that it generates for this crate does not.

/// One release, such as 2026.1, with all of its patch versions.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OneApi {
    /// The year and the update, as users write them.
    pub name: &'static str,
    /// The number in its libsycl's soname, which several releases may share.
    pub libsycl_version: u32,
    /// How its libsycl reaches a Unified Runtime.
    pub linkage: Linkage,
    /// A function that its adapters export. Those of earlier releases lack it, unless they have the
    /// same marker.
    pub adapter_marker: &'static str,
    /// Whether our loader can drive its adapters. Some calls differ in the others.
    pub has_usable_adapters: bool,
    /// Whether it numbers six Intel GPU queries one lower than the API table does.
    pub has_lower_query_numbers: bool,
    /// The version of its [`PIP_PACKAGES`] that the tests install, if they install it with pip.
    pub pip_version: Option<&'static str>,
}

/// How a libsycl reaches a Unified Runtime, and so how it is led to ours.
#[derive(Debug, PartialEq, Eq)]
pub enum Linkage {
    /// It imports the API from [`LOADER`], so a preloaded loader takes the place of Intel's.
    Dynamic {
        /// A function that it imports, and that no earlier release's libsycl does.
        marker: &'static str,
        /// The build of our loader that has the signatures that it calls.
        build: &'static LoaderBuild,
    },
    /// Intel's loader is inside it, and must be made to load our adapters.
    Static,
}

/// One of the files that our loader's archive is linked into.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct LoaderBuild {
    /// Its folder within the installed `lib`, unless it lies in `lib` itself.
    pub subfolder: Option<&'static str>,
    /// The functions that it exports with other signatures than the API table's.
    pub changed_functions: &'static [&'static str],
    /// The archive defines each changed function under its name with this in front.
    pub symbol_prefix: &'static str,
}

impl LoaderBuild {
    /// Its folder, relative to the root of the installed tree.
    pub fn folder(&self) -> String {
        match self.subfolder {
            Some(subfolder) => format!("lib/{subfolder}"),
            None => "lib".into(),
        }
    }
}

/// The build that has the API table's signatures.
pub const MAIN_BUILD: LoaderBuild = LoaderBuild {
    subfolder: None,
    changed_functions: &[],
    symbol_prefix: "",
};

/// The build for oneAPI 2025.3. Its changed functions are in `loader/src/older/v2025_3.rs`.
pub const BUILD_FOR_2025_3: LoaderBuild = LoaderBuild {
    subfolder: Some("oneapi-2025.3"),
    changed_functions: &[
        // Its signature is the same, but it tells the loader which build it is.
        "urLoaderInit",
        "urEnqueueKernelLaunch",
        "urProgramBuildExp",
        "urProgramCompileExp",
        "urProgramLinkExp",
        "urBindlessImagesImageCopyExp",
    ],
    symbol_prefix: "ur_2025_3_",
};

/// Every build that is installed.
pub const LOADER_BUILDS: &[&LoaderBuild] = &[&MAIN_BUILD, &BUILD_FOR_2025_3];

/// oneAPI 2025.3. The tests take it from conda-forge, with its compiler.
pub const V2025_3: OneApi = OneApi {
    name: "2025.3",
    libsycl_version: 8,
    linkage: Linkage::Dynamic {
        marker: "urMemoryExportAllocExportableMemoryExp",
        build: &BUILD_FOR_2025_3,
    },
    // The adapters of releases that are not served export it too.
    adapter_marker: "urGetPlatformProcAddrTable",
    has_usable_adapters: false,
    has_lower_query_numbers: false,
    pip_version: None,
};

/// oneAPI 2026.0. Its adapters differ from 2026.1's only in having a shorter table of graph calls.
pub const V2026_0: OneApi = OneApi {
    name: "2026.0",
    libsycl_version: 9,
    linkage: Linkage::Dynamic {
        marker: "urEnqueueKernelLaunchWithArgsExp",
        build: &MAIN_BUILD,
    },
    adapter_marker: "urGetGraphExpProcAddrTable",
    has_usable_adapters: false,
    has_lower_query_numbers: false,
    pip_version: None,
};

/// oneAPI 2026.1.
pub const V2026_1: OneApi = OneApi {
    name: "2026.1",
    libsycl_version: 9,
    linkage: Linkage::Dynamic {
        marker: "urGraphGetIdExp",
        build: &MAIN_BUILD,
    },
    adapter_marker: "urGetGraphExpProcAddrTable",
    has_usable_adapters: true,
    has_lower_query_numbers: true,
    pip_version: Some("2026.1.2"),
};

/// oneAPI 2026.2, whose numbers and dispatch tables are the API table's.
pub const V2026_2: OneApi = OneApi {
    name: "2026.2",
    libsycl_version: 9,
    linkage: Linkage::Static,
    adapter_marker: "urGetEventExpProcAddrTable",
    has_usable_adapters: true,
    has_lower_query_numbers: false,
    pip_version: Some("2026.2.1"),
};

/// The releases whose programs run on this runtime, oldest first.
pub const SERVED: &[&OneApi] = &[&V2025_3, &V2026_0, &V2026_1, &V2026_2];

/// The first of [`SERVED`].
pub const OLDEST_SERVED: &OneApi = SERVED[0];

/// The last of [`SERVED`].
pub const NEWEST_SERVED: &OneApi = SERVED[SERVED.len() - 1];

/// What messages call any release before [`OLDEST_SERVED`].
pub const UNSERVED: &str = "2025.2 or older";

/// A function that every libsycl with [`Linkage::Dynamic`] imports, whether it is served or not.
pub const COMMON_IMPORT: &str = "urDeviceGet";

/// A function that Intel's loader exports since its dispatch tables have had the layout of 2026.2.
pub const CURRENT_LOADER_MARKER: &str = "urEventCreateExp";

/// The soname of Intel's loader and of ours.
pub const LOADER: &str = "libur_loader.so.0";

/// The library in the installed `lib` that leads each process to the runtime that it needs. Beside
/// an older build of the loader, the name is a link to that build.
pub const PRELOAD_LINK: &str = "libur_preload.so";

/// The version of the loader's symbols in every served release, and in 2025.2.
pub const SYMBOL_VERSION: &str = "LIBUR_LOADER_0.12";

/// The versions of the loader's symbols in oneAPI 2025.0 and 2025.1.
pub const UNSERVED_SYMBOL_VERSIONS: &[&str] = &["LIBUR_LOADER_0.10", "LIBUR_LOADER_0.11"];

/// What the libsycl of 2025.0 to 2025.2 import beyond the API table. Each must be defined for them
/// to load at all.
pub const UNSERVED_IMPORTS: &[&str] = &[
    "urCommandBufferEnqueueExp",
    "urCommandBufferReleaseCommandExp",
    "urEnqueueCooperativeKernelLaunchExp",
    "urEnqueueKernelLaunchCustomExp",
    "urKernelSuggestMaxCooperativeGroupCountExp",
];

/// What precedes the release in the `.comment` section of Intel's libraries.
pub const COMPILER_STAMP: &str = "oneAPI DPC++/C++ Compiler ";

/// The layers of Intel's loader that libsycl asks for when kernels are built with a sanitizer.
pub const SANITIZER_LAYERS: &[&str] = &["UR_LAYER_ASAN", "UR_LAYER_MSAN", "UR_LAYER_TSAN"];

/// How the file name of a libsycl starts.
pub const LIBSYCL_NAMES: &[&str] = &["libsycl.so", "libsycl-preview.so"];

/// libsycl's configuration file, which lies beside it.
pub const SYCL_CONFIGURATION: &str = "sycl.conf";

/// Intel's OpenCL driver for CPUs, which pip and conda put beside libsycl.
pub const CPU_DRIVER: &str = "libintelocl.so";

/// The OpenCL ICD loader beside libsycl, after the libraries that it needs. pip's copy has no RPATH
/// to find them, so they must be loaded in this order.
pub const ICD_LOADER_LIBRARIES: &[&str] = &[
    "libintlc.so.5",
    "libimf.so",
    "libsvml.so",
    "libirng.so",
    "libOpenCL.so.1",
];

/// The wheels that hold libsycl, the CPU driver, and Intel's loader with its headers.
pub const PIP_PACKAGES: &[&str] = &[
    "intel-sycl-rt",
    "intel-opencl-rt",
    "intel-cmplr-lib-ur",
    "intel-cmplr-lib-rt",
];

/// conda-forge's packages of the SYCL compiler and the CPU driver.
pub const CONDA_COMPILER_PACKAGES: &[&str] = &["dpcpp_linux-64", "intel-opencl-rt"];

/// How the names start of the pip and conda packages that must all be of one release.
pub const RUNTIME_PACKAGE_PREFIXES: &[&str] =
    &["intel-sycl", "intel-cmplr", "intel-opencl", "onemkl-sycl"];
