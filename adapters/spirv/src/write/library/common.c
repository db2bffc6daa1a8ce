// The helpers that read the same in CUDA C++ and OpenCL C, besides those of maths.c.

FUNCTION $2 ur_bits__$1__$2($1 x) {
  union { $1 from; $2 to; } both;
  both.from = x;
  return both.to;
}

// The remainder of floats that has the divisor's sign.
FUNCTION $1 ur_float_modulo__$1($1 x, $1 divisor) {
  $1 rest = fmod(x, divisor);
  bool has_other_sign = rest != 0 && (rest < 0) != (divisor < 0);
  return copysign(has_other_sign ? rest + divisor : rest, divisor);
}

// ---- What collectives and atomics combine values with.

FUNCTION $1 ur_plus__$1($1 a, $1 b) { return a + b; }

// The first factor keeps a narrow integer from being promoted to a signed one, which could overflow.
FUNCTION $1 ur_times__$1($1 a, $1 b) { return 1u * a * b; }

FUNCTION $1 ur_both__$1($1 a, $1 b) { return a & b; }

FUNCTION $1 ur_either__$1($1 a, $1 b) { return a | b; }

FUNCTION $1 ur_differs__$1($1 a, $1 b) { return a ^ b; }

FUNCTION $1 ur_second__$1($1 a, $1 b) { return b; }

// ---- Atomics that are loops.

// The value has the type $1, its bits $2, and the word around it $3. It is combined by the function
// $4 for the type $5, in the space $6 and the scope $7. A round that would change nothing ends the
// loop, so that a minimum or a maximum rarely writes.
FUNCTION $1 ur_atomic_loop__$1__$2__$3__$4__$5__$6__$7($6_ptr at, $1 x) {
  u32 skipped = sizeof(x) < 4 ? (u64)at % 4 : 0;
  $3 word = ur_atomic_load__$3__$6__$7__relaxed(at - skipped);
  for (;;) {
    $2 old = word >> 8 * skipped;
    $2 next = ur_bits__$1__$2(ur_$4__$5(ur_bits__$2__$1(old), x));
    if (next == old) return ur_bits__$2__$1(old);
    $3 expected = word;
    $3 changed = word ^ ($3)(old ^ next) << 8 * skipped;
    word = ur_compare_exchange__$3__$6__$7__relaxed(at - skipped, changed, expected);
    if (word == expected) return ur_bits__$2__$1(old);
  }
}

// The value has the type $1 and the word around it $2, in the space $3 and the scope $4. It fails
// only if the value differs, and not if its neighbours have changed.
FUNCTION $1 ur_compare_exchange_loop__$1__$2__$3__$4($3_ptr at, $1 x, $1 wanted) {
  u32 skipped = sizeof(x) < 4 ? (u64)at % 4 : 0;
  $2 word = *(QUALIFIER_$3 volatile $2*)(at - skipped);
  for (;;) {
    $1 old = word >> 8 * skipped;
    $2 expected = word;
    $2 changed = word ^ ($2)(old ^ x) << 8 * skipped;
    if (old == wanted)
      word = ur_compare_exchange__$2__$3__$4__relaxed(at - skipped, changed, expected);
    if (word == expected) return old;
  }
}

// No other work-item can reach private memory, so nothing there need be atomic.
FUNCTION $1 ur_private_update__$1__$2__$3(private_ptr at, $1 x) {
  $1 old = *(PRIVATE $1*)at;
  *(PRIVATE $1*)at = ur_$2__$3(old, x);
  return old;
}

FUNCTION $1 ur_private_compare_exchange__$1(private_ptr at, $1 x, $1 wanted) {
  $1 old = *(PRIVATE $1*)at;
  if (old == wanted) *(PRIVATE $1*)at = x;
  return old;
}

// ---- Work-groups.

FUNCTION u32 ur_item(void) {
  u32 row = (u32)get_local_id(1) + (u32)get_local_size(1) * (u32)get_local_id(2);
  return (u32)get_local_id(0) + (u32)get_local_size(0) * row;
}

FUNCTION u32 ur_items(void) {
  return (u32)get_local_size(0) * (u32)get_local_size(1) * (u32)get_local_size(2);
}

FUNCTION u64 ur_global_index(void) {
  u64 row = ID_WITHOUT_OFFSET(1) + get_global_size(1) * ID_WITHOUT_OFFSET(2);
  return ID_WITHOUT_OFFSET(0) + get_global_size(0) * row;
}

FUNCTION u32 ur_enqueued_sub_groups__$1(void) {
  u32 items = ENQUEUED_LOCAL_SIZE(0) * ENQUEUED_LOCAL_SIZE(1) * ENQUEUED_LOCAL_SIZE(2);
  return (items + ur_most_lanes__$1() - 1) / ur_most_lanes__$1();
}

FUNCTION void ur_clear(local_ptr start, u32 bytes) {
  for (u32 at = ur_item(); at < bytes; at += ur_items()) start[at] = 0;
  BARRIER;
}

FUNCTION $1 ur_broadcast__$1($1 x, u32 item, local_ptr scratch) {
  if (ur_item() == item) *(LOCAL $1*)scratch = x;
  BARRIER;
  x = *(LOCAL $1*)scratch;
  BARRIER;
  return x;
}
