//! USM pools. A pool is a set of limits and statistics over the heap.

use super::prelude::*;
use crate::heap::{Account, Heap};
use parking_lot::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub struct Pool<B: Backend> {
    account: Arc<Account>,
    pub zeroes: bool,
    /// The threshold that was set on a pool that does not go by one.
    unused_threshold: AtomicUsize,
    context: Weak<Object<Context<B>>>,
    /// Absent from a device's default pool, which the context owns.
    _keeps_context: Option<Ref<Context<B>>>,
}

pub struct Pools<B: Backend> {
    /// For allocations that name no pool.
    pub implicit: Arc<Account>,
    devices: Mutex<Vec<DevicePools<B>>>,
}

struct DevicePools<B: Backend> {
    device: Ref<Device<B>>,
    default: Ref<Pool<B>>,
    chosen: Weak<Object<Pool<B>>>,
}

impl<B: Backend> Pools<B> {
    pub fn new() -> Self {
        Self {
            implicit: Arc::default(),
            devices: Mutex::default(),
        }
    }

    fn with<T>(
        &self,
        context: &Object<Context<B>>,
        device: &Object<Device<B>>,
        act: impl FnOnce(&mut DevicePools<B>) -> T,
    ) -> T {
        let mut devices = self.devices.lock();
        let index = devices
            .iter()
            .position(|pools| pools.device.is(device))
            .unwrap_or_else(|| {
                let account = Account {
                    threshold: Some(0.into()),
                    ..Account::default()
                };
                let default = Pool::new(context, account, false, None);
                devices.push(DevicePools {
                    device: device.share(),
                    default,
                    chosen: Weak::new(),
                });
                devices.len() - 1
            });
        act(&mut devices[index])
    }

    /// The pool of a device's asynchronous allocations.
    pub fn current(
        &self,
        context: &Object<Context<B>>,
        device: &Object<Device<B>>,
    ) -> Ref<Pool<B>> {
        self.with(context, device, |pools| {
            pools
                .chosen
                .upgrade()
                .unwrap_or_else(|| pools.default.clone())
        })
    }
}

impl<B: Backend> Pool<B> {
    fn new(
        context: &Object<Context<B>>,
        account: Account,
        zeroes: bool,
        keeps: Option<Ref<Context<B>>>,
    ) -> Ref<Self> {
        let pool = Object::new(Self {
            account: Arc::new(account),
            zeroes,
            unused_threshold: 0.into(),
            context: Arc::downgrade(&context.share()),
            _keeps_context: keeps,
        });
        pool.account
            .handle
            .store(Arc::as_ptr(&pool).expose_provenance(), Relaxed);
        pool
    }

    fn threshold(&self) -> &AtomicUsize {
        self.account
            .threshold
            .as_ref()
            .unwrap_or(&self.unused_threshold)
    }

    pub fn account_in(&self, context: &Context<B>) -> Result<&Arc<Account>> {
        let is_its = self
            .context
            .upgrade()
            .is_some_and(|own| std::ptr::eq(&**own, context));
        ensure!(
            is_its,
            UR_RESULT_ERROR_INVALID_CONTEXT,
            "the pool belongs to another context"
        );
        Ok(&self.account)
    }
}

impl<B: Backend> Drop for Pool<B> {
    fn drop(&mut self) {
        self.account.handle.store(0, Relaxed);
        Heap::get().close_account(&self.account);
    }
}

unsafe fn publish<B: Backend>(
    context: &Object<Context<B>>,
    how: &ur_usm_pool_desc_t,
) -> ur_usm_pool_handle_t {
    let limits = find_extension::<ur_usm_pool_limits_desc_t>(how.pNext)
        .copied()
        .unwrap_or_default();
    let most = Some(limits.maxPoolableSize).filter(|&bytes| bytes != 0);
    // libsycl's memory pools have this flag, and give the two limits the meaning that CUDA's pools have.
    let account = if how
        .flags
        .contains(UR_USM_POOL_FLAG_USE_NATIVE_MEMORY_POOL_EXP)
    {
        Account {
            most_used: most,
            threshold: Some(limits.minDriverAllocSize.into()),
            ..Account::default()
        }
    } else {
        Account {
            largest_cached: most,
            is_isolated: true,
            ..Account::default()
        }
    };
    let zeroes = how.flags.contains(UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK);
    let pool = Pool::new(context, account, zeroes, Some(context.share()));
    pool.retain();
    pool.handle()
}

pub unsafe fn create<B: Backend>(a: urUSMPoolCreate) -> Result {
    put(
        a.ppPool,
        publish(Object::<Context<B>>::get(a.hContext)?, &*a.pPoolDesc),
    )
}

pub unsafe fn create_for_device<B: Backend>(a: urUSMPoolCreateExp) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    context.device(a.hDevice)?;
    put(a.pPool, publish(context, &*a.pPoolDesc))
}

pub unsafe fn destroy<B: Backend>(a: urUSMPoolDestroyExp) -> Result {
    if let Some(context) = Object::<Context<B>>::get_for_release(a.hContext)? {
        context.device(a.hDevice)?;
        Object::<Pool<B>>::get(a.hPool)?.account_in(context)?;
    }
    Object::<Pool<B>>::release(a.hPool)
}

pub unsafe fn get_info<B: Backend>(a: urUSMPoolGetInfo) -> Result {
    let pool = Object::<Pool<B>>::get(a.hPool)?;
    let Account {
        used,
        reserved,
        most_used,
        largest_cached,
        ..
    } = &*pool.account;
    // The program may have learnt that its work is over without waiting for it.
    Heap::get().after_wait();
    answer!(a, |reply| match a.propName {
        UR_USM_POOL_INFO_REFERENCE_COUNT => reply.number(pool.references()),
        UR_USM_POOL_INFO_CONTEXT => reply.value(pool.context.as_ptr().cast::<c_void>()),
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => reply.number(pool.threshold().load(Relaxed)),
        UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP =>
            reply.number(most_used.or(*largest_cached).unwrap_or(0)),
        UR_USM_POOL_INFO_RESERVED_CURRENT_EXP => reply.number(reserved.now()),
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP => reply.number(reserved.high()),
        UR_USM_POOL_INFO_USED_CURRENT_EXP => reply.number(used.now()),
        UR_USM_POOL_INFO_USED_HIGH_EXP => reply.number(used.high()),
        _ => Ok(()),
    })
}

/// This form has no size: the caller has room for the query's type.
pub unsafe fn get_info_unsized<B: Backend>(a: urUSMPoolGetInfoExp) -> Result {
    let urUSMPoolGetInfoExp {
        hPool,
        propName,
        pPropValue,
        pPropSizeRet,
    } = a;
    get_info::<B>(urUSMPoolGetInfo {
        hPool,
        propName,
        propSize: usize::MAX,
        pPropValue,
        pPropSizeRet,
    })
}

pub unsafe fn set_info<B: Backend>(a: urUSMPoolSetInfoExp) -> Result {
    let pool = Object::<Pool<B>>::get(a.hPool)?;
    ensure!(
        a.propSize >= size_of::<usize>(),
        UR_RESULT_ERROR_INVALID_SIZE,
        "the value is a size_t"
    );
    let Account { used, reserved, .. } = &*pool.account;
    match a.propName {
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => {
            pool.threshold()
                .store(a.pPropValue.cast::<usize>().read_unaligned(), Relaxed);
            Heap::get().check_thresholds();
        }
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP => reserved.reset_high(),
        UR_USM_POOL_INFO_USED_HIGH_EXP => used.reset_high(),
        other => {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                "{other:?} cannot be set"
            ));
        }
    }
    Ok(())
}

pub unsafe fn get_default<B: Backend>(a: urUSMPoolGetDefaultDevicePoolExp) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    put(
        a.pPool,
        context
            .pools
            .with(context, context.device(a.hDevice)?, |pools| {
                pools.default.handle()
            }),
    )
}

pub unsafe fn get_current<B: Backend>(a: urUSMPoolGetDevicePoolExp) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    put(
        a.pPool,
        context
            .pools
            .current(context, context.device(a.hDevice)?)
            .handle(),
    )
}

pub unsafe fn set_current<B: Backend>(a: urUSMPoolSetDevicePoolExp) -> Result {
    let (context, pool) = (
        Object::<Context<B>>::get(a.hContext)?,
        Object::<Pool<B>>::get(a.hPool)?,
    );
    pool.account_in(context)?;
    context
        .pools
        .with(context, context.device(a.hDevice)?, |pools| {
            pools.chosen = Arc::downgrade(&pool.share())
        });
    Ok(())
}

pub unsafe fn trim<B: Backend>(a: urUSMPoolTrimToExp) -> Result {
    let context = Object::<Context<B>>::get(a.hContext)?;
    context.device(a.hDevice)?;
    Heap::get().trim(
        Object::<Pool<B>>::get(a.hPool)?.account_in(context)?,
        a.minBytesToKeep,
    );
    Ok(())
}
