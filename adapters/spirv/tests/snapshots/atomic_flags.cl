// cannot translate the kernel "atomic_flags": OpAtomicFlagTestAndSet is not supported
// cannot translate the kernel "clearing": OpAtomicFlagTestAndSet is not supported
