// Pointers, fences and atomics in CUDA C++. Every pointer there is generic, and the compiler works
// out its space where it can follow it back.

// This tells the compiler the space of a pointer that it cannot follow back. Unlike an assumption,
// it is harmless for a pointer that is never followed. The `mov` hides where the address came from,
// because NVRTC 13.0 may never finish if it finds one such conversion behind another.
FUNCTION global_ptr ur_known_global(global_ptr pointer) {
  u64 address;
  asm("mov.b64 %0, %1;" : "=l"(address) : "l"(pointer));
  return (global_ptr)__cvta_global_to_generic(address);
}

FUNCTION generic_ptr ur_to_generic__$1($1_ptr pointer) { return pointer; }

FUNCTION $1_ptr ur_from_generic__$1(generic_ptr pointer) { return pointer; }

FUNCTION global_ptr ur_from_generic__global(generic_ptr pointer) { return ur_known_global(pointer); }

FUNCTION bool ur_is_in__private(generic_ptr pointer) { return __isLocal(pointer); }

FUNCTION bool ur_is_in__local(generic_ptr pointer) { return __isShared(pointer); }

// Constants lie in global memory too.
FUNCTION bool ur_is_in__$1(generic_ptr pointer) { return __isGlobal(pointer); }

FUNCTION u32 ur_bits__f32__u32(f32 x) { return __float_as_uint(x); }

FUNCTION f32 ur_bits__u32__f32(u32 x) { return __uint_as_float(x); }

FUNCTION u32 ur_pack(u16 low, u16 high) { return low | (u32)high << 16; }

// The assembler cancels this instruction against the next packing, which it does not do for shifts.
FUNCTION void ur_unpack(u32 pair, u16* low, u16* high) {
  asm("mov.b32 {%0, %1}, %2;" : "=h"(*low), "=h"(*high) : "r"(pair));
}

FUNCTION void ur_assertion_fails(char* expression, char* file, u32 line, char* function) {
  __assertfail(expression, file, line, function, 1);
}

FUNCTION u64 ur_device_clock(void) {
  u64 nanoseconds;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds));
  return nanoseconds;
}

// It has the strength $1 and the scope $2.
FUNCTION void ur_fence__$1__$2(void) {
#if __CUDA_ARCH__ >= 700
  asm volatile("fence.$1.$2;" ::: "memory");
#else
  __threadfence_system();
#endif
}

// The type is $1, the operation $2 and its type in PTX $3. The last three parameters of each atomic
// are its space, its scope and its order.
FUNCTION $1 ur_atomic__$1__$2__$3__$4__$5__$6($4_ptr at, $1 x) {
  $1 old;
  OLD_FENCE($6)
  asm volatile("atom" ORDER($6, $5) SPACE_$4 ".$2.$3 %0, [%1], %2;"
               : "=" REGISTER_$1(old) : ADDRESS_$4(at), REGISTER_$1(x) : "memory");
  OLD_FENCE($6)
  return old;
}

FUNCTION $1 ur_compare_exchange__$1__$2__$3__$4($2_ptr at, $1 x, $1 wanted) {
  $1 old;
  OLD_FENCE($4)
  asm volatile("atom" ORDER($4, $3) SPACE_$2 ".cas" BITS_$1 " %0, [%1], %2, %3;"
               : "=" REGISTER_$1(old) : ADDRESS_$2(at), REGISTER_$1(wanted), REGISTER_$1(x)
               : "memory");
  OLD_FENCE($4)
  return old;
}

FUNCTION f64 ur_atomic_add_double__$1__$2__$3($1_ptr at, f64 x) {
#if __CUDA_ARCH__ >= 600
  return ur_atomic__f64__add__f64__$1__$2__$3(at, x);
#else
  OLD_FENCE($3)
  f64 old = ur_atomic_loop__f64__u64__u64__plus__f64__$1__$2(at, x);
  OLD_FENCE($3)
  return old;
#endif
}

FUNCTION $1 ur_atomic_load__$1__$2__$3__$4($2_ptr at) {
  $1 x;
#if __CUDA_ARCH__ >= 700
  asm volatile("ld" ORDER($4, $3) SPACE_$2 BITS_$1 " %0, [%1];"
               : "=" REGISTER_$1(x) : ADDRESS_$2(at) : "memory");
#else
  x = *(volatile $1*)at;
  OLD_FENCE($4)
#endif
  return x;
}

FUNCTION void ur_atomic_store__$1__$2__$3__$4($2_ptr at, $1 x) {
#if __CUDA_ARCH__ >= 700
  asm volatile("st" ORDER($4, $3) SPACE_$2 BITS_$1 " [%0], %1;"
               :: ADDRESS_$2(at), REGISTER_$1(x) : "memory");
#else
  OLD_FENCE($4)
  *(volatile $1*)at = x;
#endif
}
