//! USM pools. A pool is a set of limits and statistics over the heap, which holds the memory.
//!
//! Each device of a context also has a default pool for its queued allocations, made when it is
//! first needed. The program can choose another in its place.

use super::prelude::*;
use super::write_answer;
use crate::heap::{Account, Heap};
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Weak};

pub struct Pool<B: Backend> {
    account: Arc<Account>,
    pub zeroes_memory: bool,
    /// The threshold that was set on a pool that does not go by one, so that it can be read back.
    unused_threshold: AtomicUsize,
    context: Weak<Object<Context<B>>>,
    /// A default pool is the context's own, and so must not keep it alive.
    _keeps_context: Option<Ref<Context<B>>>,
}

/// The pools that a context has of its own.
pub struct Pools<B: Backend> {
    /// The account of the allocations that name no pool.
    pub implicit: Arc<Account>,
    devices: Mutex<Vec<DevicePools<B>>>,
}

struct DevicePools<B: Backend> {
    device: Ref<Device<B>>,
    default: Ref<Pool<B>>,
    /// The pool that the program has chosen. The default takes over again when it is released.
    chosen: Weak<Object<Pool<B>>>,
}

impl<B: Backend> Pools<B> {
    pub fn new() -> Self {
        Self {
            implicit: Arc::default(),
            devices: Mutex::default(),
        }
    }

    fn of_device(
        &self,
        context: &Object<Context<B>>,
        device: &Object<Device<B>>,
    ) -> MappedMutexGuard<'_, DevicePools<B>> {
        MutexGuard::map(self.devices.lock(), |all| {
            match all.iter().position(|pools| pools.device.is(device)) {
                Some(index) => &mut all[index],
                None => all.push_mut(DevicePools {
                    device: device.share(),
                    default: Pool::device_default(context),
                    chosen: Weak::new(),
                }),
            }
        })
    }

    /// The pool of a device's queued allocations.
    pub fn current(
        &self,
        context: &Object<Context<B>>,
        device: &Object<Device<B>>,
    ) -> Ref<Pool<B>> {
        let pools = self.of_device(context, device);
        let chosen = pools.chosen.upgrade();
        chosen.unwrap_or_else(|| pools.default.clone())
    }
}

impl<B: Backend> Pool<B> {
    fn device_default(context: &Object<Context<B>>) -> Ref<Self> {
        let account = Account {
            threshold: Some(AtomicUsize::new(0)),
            ..Account::default()
        };
        Self::into_object(Self {
            account: Arc::new(account),
            zeroes_memory: false,
            unused_threshold: AtomicUsize::new(0),
            context: Arc::downgrade(&context.share()),
            _keeps_context: None,
        })
    }

    fn publish(
        context: &Object<Context<B>>,
        description: Input<*mut ur_usm_pool_desc_t>,
    ) -> Result<ur_usm_pool_handle_t> {
        let description = description.required()?;
        // SAFETY: `pNext` of the program's struct is null or starts a chain that lives during the
        // call.
        let limits = unsafe { find_extension::<ur_usm_pool_limits_desc_t>(description.pNext) };
        let flags = description.flags;
        let pool = Self::into_object(Self {
            account: Arc::new(account_for(flags, limits.copied().unwrap_or_default())),
            zeroes_memory: flags.contains(UR_USM_POOL_FLAG_ZERO_INITIALIZE_BLOCK),
            unused_threshold: AtomicUsize::new(0),
            context: Arc::downgrade(&context.share()),
            _keeps_context: Some(context.share()),
        });
        Ok(pool.retained_handle())
    }

    /// Makes the object, and tells its account the handle, which its allocations report.
    fn into_object(self) -> Ref<Self> {
        let pool = Object::new(self);
        let handle = Address::of(Arc::as_ptr(&pool));
        pool.account.handle.store(handle.0, Relaxed);
        pool
    }

    fn threshold(&self) -> &AtomicUsize {
        let threshold = self.account.threshold.as_ref();
        threshold.unwrap_or(&self.unused_threshold)
    }

    /// The pool's account, if the pool is this context's.
    pub fn account_in(&self, context: &Context<B>) -> Result<&Arc<Account>> {
        let owner = self.context.upgrade();
        ensure!(
            owner.is_some_and(|owner| owner.id() == context.id()),
            UR_RESULT_ERROR_INVALID_CONTEXT,
            "the pool belongs to another context"
        );
        Ok(&self.account)
    }
}

impl<B: Backend> Object<Pool<B>> {
    fn info(&self, query: ur_usm_pool_info_t, reply: &mut Reply) -> Result {
        // The program may have learnt that its work is over without waiting for it.
        Heap::get().after_wait();
        let account = &self.account;
        match query {
            UR_USM_POOL_INFO_REFERENCE_COUNT => reply.number(self.references()),
            UR_USM_POOL_INFO_CONTEXT => reply.value(self.context.as_ptr().cast::<c_void>()),
            UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => reply.number(self.threshold().load(Relaxed)),
            UR_USM_POOL_INFO_MAXIMUM_SIZE_EXP => {
                reply.number(account.most_used.or(account.largest_cached).unwrap_or(0))
            }
            UR_USM_POOL_INFO_RESERVED_CURRENT_EXP => reply.number(account.reserved.now()),
            UR_USM_POOL_INFO_RESERVED_HIGH_EXP => reply.number(account.reserved.high()),
            UR_USM_POOL_INFO_USED_CURRENT_EXP => reply.number(account.used.now()),
            UR_USM_POOL_INFO_USED_HIGH_EXP => reply.number(account.used.high()),
            _ => Ok(()),
        }
    }
}

impl<B: Backend> Drop for Pool<B> {
    fn drop(&mut self) {
        self.account.handle.store(0, Relaxed);
        Heap::get().close_account(&self.account);
    }
}

fn account_for(flags: ur_usm_pool_flags_t, limits: ur_usm_pool_limits_desc_t) -> Account {
    let maximum = Some(limits.maxPoolableSize).filter(|&bytes| bytes != 0);
    // libsycl's memory pools have this flag, and give the two limits the meaning that CUDA's pools
    // have.
    if flags.contains(UR_USM_POOL_FLAG_USE_NATIVE_MEMORY_POOL_EXP) {
        Account {
            most_used: maximum,
            threshold: Some(AtomicUsize::new(limits.minDriverAllocSize)),
            ..Account::default()
        }
    } else {
        Account {
            largest_cached: maximum,
            is_isolated: true,
            ..Account::default()
        }
    }
}

pub fn create<B: Backend>(call: &Checked<urUSMPoolCreate>) -> Result {
    let context = call.hContext().object::<B>()?;
    call.ppPool().set(Pool::publish(context, call.pPoolDesc())?);
    Ok(())
}

pub fn create_for_device<B: Backend>(call: &Checked<urUSMPoolCreateExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    context.device(call.hDevice())?;
    call.pPool().set(Pool::publish(context, call.pPoolDesc())?);
    Ok(())
}

pub fn destroy<B: Backend>(call: &Checked<urUSMPoolDestroyExp>) -> Result {
    if let Some(context) = call.hContext().object_for_release::<B>()? {
        context.device(call.hDevice())?;
        call.hPool().object::<B>()?.account_in(context)?;
    }
    // SAFETY: the handle is this call's, and nothing borrows the pool any more.
    unsafe { Object::<Pool<B>>::release(call.hPool) }
}

pub fn get_info<B: Backend>(call: &Checked<urUSMPoolGetInfo>) -> Result {
    let pool = call.hPool().object::<B>()?;
    answer!(call, |reply| pool.info(call.propName, reply))
}

/// This form of the query has no size.
pub fn get_info_unsized<B: Backend>(call: &Checked<urUSMPoolGetInfoExp>) -> Result {
    let pool = call.hPool().object::<B>()?;
    let query = call.propName;
    let mut write = |bytes: &[u8]| {
        // SAFETY: the program has room for the query's type, which is the type of the answer.
        let value = unsafe { OutputList::new(call.pPropValue, bytes.len()) };
        write_answer(bytes, &value, &call.pPropSizeRet())
    };
    Reply::collect(&query, query.payload(), &mut write, |reply| {
        pool.info(query, reply)
    })
}

pub fn set_info<B: Backend>(call: &Checked<urUSMPoolSetInfoExp>) -> Result {
    let pool = call.hPool().object::<B>()?;
    let Some(&value) = call.pPropValue().bytes().first_chunk() else {
        return Err(error!(
            UR_RESULT_ERROR_INVALID_SIZE,
            "the value is a size_t"
        ));
    };
    match call.propName {
        UR_USM_POOL_INFO_RELEASE_THRESHOLD_EXP => {
            pool.threshold().store(usize::from_ne_bytes(value), Relaxed);
            Heap::get().check_thresholds();
        }
        UR_USM_POOL_INFO_RESERVED_HIGH_EXP => pool.account.reserved.reset_high(),
        UR_USM_POOL_INFO_USED_HIGH_EXP => pool.account.used.reset_high(),
        other => {
            return Err(error!(
                UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION,
                "{other:?} cannot be set"
            ));
        }
    }
    Ok(())
}

pub fn get_default<B: Backend>(call: &Checked<urUSMPoolGetDefaultDevicePoolExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let device = context.device(call.hDevice())?;
    let pools = context.pools.of_device(context, device);
    call.pPool().set(pools.default.handle());
    Ok(())
}

pub fn get_current<B: Backend>(call: &Checked<urUSMPoolGetDevicePoolExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let device = context.device(call.hDevice())?;
    let pool = context.pools.current(context, device);
    call.pPool().set(pool.handle());
    Ok(())
}

pub fn set_current<B: Backend>(call: &Checked<urUSMPoolSetDevicePoolExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    let pool = call.hPool().object::<B>()?;
    pool.account_in(context)?;
    let device = context.device(call.hDevice())?;
    context.pools.of_device(context, device).chosen = Arc::downgrade(&pool.share());
    Ok(())
}

pub fn trim<B: Backend>(call: &Checked<urUSMPoolTrimToExp>) -> Result {
    let context = call.hContext().object::<B>()?;
    context.device(call.hDevice())?;
    let account = call.hPool().object::<B>()?.account_in(context)?;
    Heap::get().trim(account, call.minBytesToKeep);
    Ok(())
}
