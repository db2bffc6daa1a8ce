// Helpers that read the same in both dialects.

FUNCTION $2 ur_bits__$1__$2($1 x) {
  union { $1 from; $2 to; } both;
  both.from = x;
  return both.to;
}

FUNCTION f32 ur_infinity(void) { return ur_bits__u32__f32(0x7f800000u); }

// From a remainder with the dividend's sign to one with the divisor's.
FUNCTION $1 ur_modulo__$1($1 rest, $1 divisor) { return rest != 0 && (rest < 0) != (divisor < 0) ? rest + divisor : rest; }

FUNCTION $1 ur_reverse__$1($1 x) {
  $1 reversed = 0;
  for (u32 bit = 0; bit < 8 * sizeof(x); bit++) reversed = reversed << 1 | (x >> bit & 1);
  return reversed;
}

FUNCTION $1 ur_swap_bytes__$1($1 x) {
  u64 swapped = 0;
  for (u32 at = 0; at < sizeof(x); at++) swapped = swapped << 8 | (x >> 8 * at & 255);
  return swapped;
}

// The sum fits if its upper half only extends the sign of its lower one. Intel's CPU driver gets its own wrong.
FUNCTION $1 ur_mad_sat__$1($1 a, $1 b, $1 c) {
  u32 unused = 64 - 8 * sizeof(a);
  $1 low = (u64)a * b + c, high = (u64)ur_mul_hi__$1(a, b) + ((u64)low << unused < (u64)c << unused) - (c < 0);
  return high == ($1)-(low < 0) ? low : high < 0 ? LEAST_$1 : MOST_$1;
}

// The upper half of the two joined and shifted left.
FUNCTION $1 ur_funnel__$1($1 high, $1 low, u32 count, $1 unshifted) {
  count %= 8 * sizeof(high);
  return count ? ($1)((u64)high << count | low >> (8 * sizeof(high) - count)) : unshifted;
}

// The number of a float's bit in LLVM's class mask: the two NaNs, then from minus infinity upwards.
FUNCTION u32 ur_class__$1($1 bits, $1 exponent) {
  $1 size = bits & MOST_$1 >> 1;
  u32 rank = size == exponent ? 3 : size & exponent ? 2 : size ? 1 : 0;
  return size > exponent ? size >= (exponent | exponent >> 1) : bits == size ? 6 + rank : 5 - rank;
}

FUNCTION u16 ur_bfloat16(f32 x) {
  u32 bits = ur_bits__f32__u32(x);
  return x != x ? bits >> 16 | 0x40 : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

FUNCTION u16 ur_half_next(u16 from, u16 to) {
  f32 x = ur_from_half(from), y = ur_from_half(to);
  if (x != x || y != y) return 0x7e00;
  return x == y ? to : x == 0 ? (to & 0x8000) | 1 : (x < y) == (x > 0) ? from + 1 : from - 1;
}

// The product is exact. The sum is rounded to odd, so that rounding it again is right.
FUNCTION u16 ur_half_fma(u16 a, u16 b, u16 c) {
  f32 product = ur_from_half(a) * ur_from_half(b), term = ur_from_half(c), sum = product + term;
  f32 part = sum - product, lost = (product - (sum - part)) + (term - part);
  u32 bits = ur_bits__f32__u32(sum);
  if (isfinite(sum) && lost != 0 && !(bits & 1)) bits += (lost > 0) == (sum > 0) ? 1 : -1;
  return ur_half_rte__f32(ur_bits__u32__f32(bits));
}

FUNCTION $1 ur_scaled__$1($1 x, $1 largest) { return isinf(x) ? copysign(($1)1, x) : largest == 0 ? x : x / largest; }

FUNCTION $1 ur_plus__$1($1 a, $1 b) { return a + b; }

FUNCTION $1 ur_times__$1($1 a, $1 b) { return a * b; }

FUNCTION $1 ur_both__$1($1 a, $1 b) { return a & b; }

FUNCTION $1 ur_either__$1($1 a, $1 b) { return a | b; }

FUNCTION $1 ur_differs__$1($1 a, $1 b) { return a ^ b; }

FUNCTION $1 ur_second__$1($1 a, $1 b) { return b; }

// For the space $1, the type $2 and the operation $3.
FUNCTION $2 ur_atomic_loop__$1__$2__$3($1 char* at, u32 scope, $2 x) {
  union { $2 value; u32 narrow; u64 wide; } old, next;
  old.wide = next.wide = 0;
  old.value = *(volatile $1 $2*)at;
  for (u64 expected = ~old.wide; expected != old.wide;) {
    expected = old.wide;
    next.value = ur_$3__$2(old.value, x);
    if (sizeof(x) == 8) old.wide = ur_compare_exchange__$1__u64(at, scope, old.wide, next.wide);
    else old.narrow = ur_compare_exchange__$1__u32(at, scope, old.narrow, next.narrow);
  }
  return old.value;
}

FUNCTION u32 ur_item(void) {
  return (u32)get_local_id(0) + (u32)get_local_size(0) * ((u32)get_local_id(1) + (u32)get_local_size(1) * (u32)get_local_id(2));
}

FUNCTION u32 ur_items(void) { return (u32)get_local_size(0) * (u32)get_local_size(1) * (u32)get_local_size(2); }

FUNCTION $1 ur_shuffle__$1($1 x, u32 lane) {
  union { $1 value; u32 words[2]; } both;
  both.words[0] = 0;
  both.value = x;
  both.words[0] = ur_shuffle_word(both.words[0], lane);
  if (sizeof(x) == 8) both.words[1] = ur_shuffle_word(both.words[1], lane);
  return both.value;
}

// The lanes of the second value follow those of the first.
FUNCTION $1 ur_shuffle_two__$1($1 first, $1 second, u32 lane) {
  first = ur_shuffle__$1(first, lane);
  second = ur_shuffle__$1(second, lane);
  return lane < ur_most_lanes() ? first : second;
}

FUNCTION $1 ur_scan_lanes__$1__$2($1 x) {
  for (u32 distance = 1; distance < ur_most_lanes(); distance *= 2) {
    $1 earlier = ur_shuffle__$1(x, ur_lane() - distance);
    if (ur_lane() >= distance) x = ur_$2__$1(earlier, x);
  }
  return x;
}

// `how` is 0 for a reduction, 1 for an inclusive scan and 2 for an exclusive one.
FUNCTION $1 ur_across_lanes__$1__$2(u32 how, $1 x, $1 identity) {
  x = ur_scan_lanes__$1__$2(x);
  if (how != 1) x = ur_shuffle__$1(x, how == 0 ? ur_lanes() - 1 : ur_lane() - 1);
  return how == 2 && ur_lane() == 0 ? identity : x;
}

// Every work-item combines the totals of a few sub-groups. When there are many, one does it for all.
FUNCTION $1 ur_across_items__$1__$2(u32 how, $1 x, $1 identity, local_ptr scratch) {
  LOCAL $1* totals = (LOCAL $1*)scratch;
  u32 count = ur_sub_groups(), needed = how == 0 ? count : ur_sub_group();
  bool are_many = MOST_SUB_GROUPS > 32 && count > 32;
  x = ur_scan_lanes__$1__$2(x);
  if (ur_lane() == ur_lanes() - 1) totals[ur_sub_group()] = x;
  if (how == 2) x = ur_shuffle__$1(x, ur_lane() - 1);
  BARRIER;
  if (are_many && ur_item() == 0)
    for (u32 at = 1; at < count; at++) totals[at] = ur_$2__$1(totals[at - 1], totals[at]);
  if (MOST_SUB_GROUPS > 32) BARRIER;
  $1 before = needed == 0 ? identity : totals[are_many ? needed - 1 : 0];
  for (u32 at = 1; !are_many && at < needed; at++) before = ur_$2__$1(before, totals[at]);
  BARRIER;
  return how == 0 || (how == 2 && ur_lane() == 0) ? before : needed == 0 ? x : ur_$2__$1(before, x);
}

FUNCTION $1 ur_broadcast__$1($1 x, u32 item, local_ptr scratch) {
  if (ur_item() == item) *(LOCAL $1*)scratch = x;
  BARRIER;
  x = *(LOCAL $1*)scratch;
  BARRIER;
  return x;
}
