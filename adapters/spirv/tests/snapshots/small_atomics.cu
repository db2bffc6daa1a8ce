// cannot translate the kernel "contended": OpAtomicIAdd is supported only on 32 and 64 bits of global or local memory
// cannot translate the kernel "old_values": OpAtomicUMin is supported only on 32 and 64 bits of global or local memory
