// Pointers, fences and atomics in OpenCL C.

FUNCTION global_ptr ur_known_global(global_ptr pointer) { return pointer; }

FUNCTION generic_ptr ur_to_generic__$1($1_ptr pointer) {
#if HAS_GENERIC
  return pointer;
#else
  return (generic_ptr)(pointer ? (u64)pointer | (u64)TAG_$1 << TAG_SHIFT : 0);
#endif
}

FUNCTION $1_ptr ur_from_generic__$1(generic_ptr pointer) {
#if HAS_GENERIC
  return ($1_ptr)pointer;
#else
  return ($1_ptr)((u64)pointer << (64 - TAG_SHIFT) >> (64 - TAG_SHIFT));
#endif
}

FUNCTION bool ur_is_in__$1(generic_ptr pointer) {
#if HAS_GENERIC
  return to_$1(pointer) != 0;
#else
  return (u64)pointer >> TAG_SHIFT == TAG_$1;
#endif
}

FUNCTION generic_ptr ur_to_generic__global(global_ptr pointer) { return pointer; }

FUNCTION global_ptr ur_from_generic__global(generic_ptr pointer) { return (global_ptr)pointer; }

// OpenCL C has no such casts, but on the drivers that lack SPIR-V a constant has a global address.
FUNCTION generic_ptr ur_to_generic__constant(constant_ptr pointer) {
#if HAS_GENERIC
  return (global_ptr)(u64)pointer;
#else
  return (generic_ptr)(pointer ? (u64)pointer | (u64)TAG_constant << TAG_SHIFT : 0);
#endif
}

FUNCTION constant_ptr ur_from_generic__constant(generic_ptr pointer) {
#if HAS_GENERIC
  return (constant_ptr)(u64)pointer;
#else
  return (constant_ptr)((u64)pointer << (64 - TAG_SHIFT) >> (64 - TAG_SHIFT));
#endif
}

// OpenCL C promises `%s` only for literals. Drivers follow any other pointer as a flat address,
// which on NVIDIA's it must first be made.
FUNCTION constant_ptr ur_printable__$1($1_ptr pointer) {
  u64 address = (u64)pointer;
#ifdef __NV_CL_C_VERSION
  __asm__("cvta." PTX_SPACE_$1 ".u64 %0, %0;" : "+l"(address));
#endif
  return (constant_ptr)address;
}

// A private pointer is flat on NVIDIA's too.
FUNCTION constant_ptr ur_printable__private(private_ptr pointer) {
  return (constant_ptr)(u64)pointer;
}

FUNCTION constant_ptr ur_printable__generic(generic_ptr pointer) {
#if !HAS_GENERIC
  switch ((u64)pointer >> TAG_SHIFT) {
    case TAG_private: return ur_printable__private(ur_from_generic__private(pointer));
    case TAG_local: return ur_printable__local(ur_from_generic__local(pointer));
    case TAG_constant: return ur_printable__constant(ur_from_generic__constant(pointer));
  }
#endif
  return (constant_ptr)(u64)pointer;
}

FUNCTION void ur_relocate(global_ptr at, u64 unknown, u64 address) {
  volatile GLOBAL u64* pointer = (volatile GLOBAL u64*)at;
  if (*pointer == unknown) atom_cmpxchg(pointer, unknown, address);
}

// Every fence here is the strongest that the driver has.
FUNCTION void ur_fence__$1__$2(void) {
#if defined(__opencl_c_atomic_order_seq_cst) && defined(__opencl_c_atomic_scope_device)
  atomic_work_item_fence(ALL_MEMORY, memory_order_seq_cst, memory_scope_device);
#else
  mem_fence(ALL_MEMORY);
#endif
}

// These are OpenCL's oldest atomics, which every driver has. They have no scope and no order. The
// type is $1, the operation $2 and the space $4.
FUNCTION $1 ur_atomic__$1__$2__$3__$4__$5__$6($4_ptr at, $1 x) {
  return atom_$2((volatile QUALIFIER_$4 $1*)at, x);
}

FUNCTION $1 ur_compare_exchange__$1__$2__$3__$4($2_ptr at, $1 x, $1 wanted) {
  return atom_cmpxchg((volatile QUALIFIER_$2 $1*)at, wanted, x);
}

// It is only asked for with the relaxed order.
FUNCTION $1 ur_atomic_load__$1__$2__$3__$4($2_ptr at) { return *(QUALIFIER_$2 volatile $1*)at; }
