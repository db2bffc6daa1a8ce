//! What a kernel from SPIR-V has beyond one from a binary: it can be compiled again.
//!
//! The compiler gives a kernel as many registers as make it fastest. If a launch then has too many
//! threads for those, it runs a variant with a cap on them, which is compiled when first needed.

use super::{EntryPoint, Instance};
use crate::device_context::DeviceContext;
use crate::driver::CachePreference;
use crate::spirv::{Code, Variant};
use parking_lot::Mutex;
use std::sync::{Arc, OnceLock};
use ur_adapter_sdk::prelude::*;

pub struct Translated {
    /// The address of the program's global variables on this GPU.
    pub globals: Address,
    /// The most threads of a block, with whichever variant that takes.
    pub max_threads: usize,
    /// The uncapped variant's place stays empty, since the instance has that.
    capped: [OnceLock<EntryPoint>; Variant::COUNT],
    /// This is for variants that come after the program's hint, and is locked while one is added.
    cache_preference: Mutex<Option<CachePreference>>,
    code: Arc<Code>,
    /// The kernel's index in `code`.
    index: usize,
}

impl Instance {
    /// Compiles and loads the kernel at `index`, unless that has been done.
    pub fn translated(
        context: &Arc<DeviceContext>,
        code: &Arc<Code>,
        index: usize,
    ) -> Result<Self> {
        let function = code.function(index, Variant::Uncapped)?;
        let _current = context.enter()?;
        Ok(Self {
            context: context.clone(),
            plain: EntryPoint::new(function)?,
            with_offset: None,
            translated: Some(Translated {
                globals: code.globals_address()?,
                max_threads: code.max_threads(index)?,
                capped: Default::default(),
                cache_preference: Mutex::default(),
                code: code.clone(),
                index,
            }),
        })
    }
}

impl Translated {
    /// The variant for blocks of this size. The kernel's context is current.
    #[inline(never)]
    pub fn capped_for(&self, threads: usize) -> Result<&EntryPoint> {
        let variant = Variant::capped_for(threads);
        let slot = &self.capped[variant as usize];
        if let Some(entry_point) = slot.get() {
            return Ok(entry_point);
        }
        let entry_point = EntryPoint::new(self.code.function(self.index, variant)?)?;
        let preference = self.cache_preference.lock();
        if let Some(preference) = *preference {
            entry_point.function.prefer_cache(preference)?;
        }
        Ok(slot.get_or_init(|| entry_point))
    }

    /// Gives the hint to the capped variants. The kernel's context is current.
    pub fn prefer_cache(&self, preference: CachePreference) -> Result {
        let mut kept = self.cache_preference.lock();
        *kept = Some(preference);
        for entry_point in self.capped.iter().filter_map(OnceLock::get) {
            entry_point.function.prefer_cache(preference)?;
        }
        Ok(())
    }
}
