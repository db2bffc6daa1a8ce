//! The `UR_OPENCL_SPIRV` setting, which says who compiles SPIR-V. It is read once.

use std::sync::LazyLock;
use ur_adapter_sdk::prelude::*;

#[derive(Clone, Copy, PartialEq)]
pub enum SpirvRoute {
    /// The driver gets the SPIR-V, and a translation if it will not have that.
    Auto,
    /// The driver only ever gets the SPIR-V.
    Native,
    /// The driver only ever gets a translation to OpenCL C.
    Translate,
}

impl SpirvRoute {
    pub fn get() -> Self {
        static ROUTE: LazyLock<SpirvRoute> = LazyLock::new(SpirvRoute::from_environment);
        *ROUTE
    }

    fn from_environment() -> Self {
        let routes = [
            ("auto", Self::Auto),
            ("native", Self::Native),
            ("translate", Self::Translate),
        ];
        match setting::parse("UR_OPENCL_SPIRV", |text| setting::choose(text, &routes)) {
            Ok(route) => route.unwrap_or(Self::Auto),
            Err(problem) => {
                tracing::warn!("{problem}");
                Self::Auto
            }
        }
    }
}
