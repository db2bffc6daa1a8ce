// The maths and integer functions that read the same in CUDA C++ and OpenCL C. A paragraph of
// maths.cu or maths.cl overrides the one of the same name here, and one for a single type overrides
// a template in any of the three files.
//
// No function has undefined behaviour for any argument, so integer arithmetic that may wrap is done
// in an unsigned type. A function for floats never uses a double, which some devices lack.

// ---- Integers. Those that only move or count bits take unsigned types.

FUNCTION $1 ur_min__$1($1 a, $1 b) { return b < a ? b : a; }

FUNCTION $1 ur_max__$1($1 a, $1 b) { return a < b ? b : a; }

FUNCTION $1 ur_clamp__$1($1 x, $1 least, $1 most) {
  return ur_min__$1(ur_max__$1(x, least), most);
}

FUNCTION $1 ur_abs__$1($1 x) {
  $1 negated = 0 - (u64)x;
  return x < 0 ? negated : x;
}

FUNCTION $1 ur_abs_diff__$1($1 a, $1 b) { return (u64)ur_max__$1(a, b) - (u64)ur_min__$1(a, b); }

// A sum has wrapped if it moved away from `a` in the other direction than the sign of `b` says.
FUNCTION $1 ur_add_sat__$1($1 a, $1 b) {
  $1 sum = (u64)a + (u64)b;
  $1 limit = b < 0 ? LEAST_$1 : MOST_$1;
  return (b < 0) == (sum < a) ? sum : limit;
}

FUNCTION $1 ur_sub_sat__$1($1 a, $1 b) {
  $1 difference = (u64)a - (u64)b;
  $1 limit = b < 0 ? MOST_$1 : LEAST_$1;
  return (b < 0) == (difference > a) ? difference : limit;
}

// The bits that both have count in full and the others count half, so nothing overflows.
FUNCTION $1 ur_hadd__$1($1 a, $1 b) { return (a & b) + ((a ^ b) >> 1); }

FUNCTION $1 ur_rhadd__$1($1 a, $1 b) { return (a | b) - ((a ^ b) >> 1); }

FUNCTION $1 ur_mad_hi__$1($1 a, $1 b, $1 c) { return (u64)ur_mul_hi__$1(a, b) + (u64)c; }

// The sum is worked out in two halves, and fits if the upper one only extends the sign of the lower
// one. OpenCL C has this function, but Intel's CPU driver gets it wrong.
FUNCTION $1 ur_mad_sat__$1($1 a, $1 b, $1 c) {
  u32 unused_bits = 64 - 8 * sizeof(a);
  $1 low = (u64)a * (u64)b + (u64)c;
  bool carries = (u64)low << unused_bits < (u64)c << unused_bits;
  $1 high = (u64)ur_mul_hi__$1(a, b) + carries - (c < 0);
  $1 extension = low < 0 ? -1 : 0;
  $1 limit = high < 0 ? LEAST_$1 : MOST_$1;
  return high == extension ? low : limit;
}

FUNCTION u64 ur_hidden__u64(u64 x) { return (u64)ur_hidden__u32(x >> 32) << 32 | (u32)x; }

// These four could negate in 16 bits, which passes/faults/shorts.rs says they must not.
FUNCTION i16 ur_abs__i16(i16 x) { return ur_short__u32(ur_abs__i32(x)); }

FUNCTION i16 ur_abs_diff__i16(i16 a, i16 b) { return ur_short__u32(ur_abs__i32(a - b)); }

FUNCTION i16 ur_sub_sat__i16(i16 a, i16 b) {
  return ur_short__u32(ur_clamp__i32(a - b, LEAST_i16, MOST_i16));
}

FUNCTION i16 ur_mad_sat__i16(i16 a, i16 b, i16 c) {
  return ur_short__u32(ur_clamp__i32(a * b + c, LEAST_i16, MOST_i16));
}

// Factors that need more than 24 bits may give any result, and a whole product costs no more.
FUNCTION $1 ur_mul24__$1($1 a, $1 b) { return (u32)a * (u32)b; }

FUNCTION $1 ur_mad24__$1($1 a, $1 b, $1 c) { return (u32)a * (u32)b + (u32)c; }

// Subtracting one sets exactly the trailing zeros, among the bits that were clear.
FUNCTION $1 ur_ctz__$1($1 x) { return ur_popcount__$1(~x & (x - 1)); }

// The upper half of `high` and `low`, joined and shifted left. The other operand moves in two
// steps, so that a count of zero does not shift it by its whole width.
FUNCTION $1 ur_funnel_left__$1($1 high, $1 low, u32 count) {
  u32 width = 8 * sizeof(high);
  count %= width;
  return high << count | low >> 1 >> (width - 1 - count);
}

// The lower half of `high` and `low`, joined and shifted right.
FUNCTION $1 ur_funnel_right__$1($1 high, $1 low, u32 count) {
  u32 width = 8 * sizeof(high);
  count %= width;
  return ($1)(high << 1) << (width - 1 - count) | low >> count;
}

FUNCTION $1 ur_rotate__$1($1 x, $1 count) { return ur_funnel_left__$1(x, x, count); }

FUNCTION u8 ur_swap_bytes__u8(u8 x) { return x; }

FUNCTION u16 ur_swap_bytes__u16(u16 x) { return x << 8 | x >> 8; }

FUNCTION u64 ur_swap_bytes__u64(u64 x) {
  return (u64)ur_swap_bytes__u32(x) << 32 | ur_swap_bytes__u32(x >> 32);
}

// ---- Floats and doubles.

FUNCTION $1 ur_divide__$1($1 a, $1 b) { return a / b; }

FUNCTION $1 ur_fast_divide__$1($1 a, $1 b) { return ur_divide__$1(a, b); }

// These three may take a denormal divisor or radicand for zero, which is faster on some devices.
FUNCTION $1 ur_flushing_divide__$1($1 a, $1 b) { return a / b; }

FUNCTION $1 ur_flushing_sqrt__$1($1 x) { return sqrt(x); }

FUNCTION $1 ur_flushing_rsqrt__$1($1 x) { return ur_rsqrt__$1(x); }

// These two may give any result for a NaN, so they can be the hardware's one instruction.
FUNCTION $1 ur_fmin_common__$1($1 a, $1 b) { return fmin(a, b); }

FUNCTION $1 ur_fmax_common__$1($1 a, $1 b) { return fmax(a, b); }

FUNCTION $1 ur_fclamp__$1($1 x, $1 least, $1 most) { return fmin(fmax(x, least), most); }

FUNCTION $1 ur_not_a_number__$1(void) { return ur_bits__u32__f32(0x7fc00000u); }

// The curve of `smoothstep`, at this share of the way between its edges.
FUNCTION $1 ur_smooth_curve__$1($1 share) {
  $1 t = ur_fclamp__$1(share, 0, 1);
  return t * t * (3 - 2 * t);
}

// OpenCL C has this function, but NVIDIA's driver gives some doubles only a float's accuracy.
FUNCTION $1 ur_smoothstep__$1($1 from, $1 to, $1 x) {
  return ur_smooth_curve__$1((x - from) / (to - from));
}

// A zero keeps its sign, which NVIDIA's OpenCL C loses, and a NaN gives zero.
FUNCTION $1 ur_sign__$1($1 x) { return x != x ? 0 : x == 0 ? x : copysign(($1)1, x); }

// Below zero the gamma function changes its sign at each integer, where it has a pole. NVIDIA's
// OpenCL C gives the sign 0 for positive numbers too.
FUNCTION $1 ur_lgamma_r__$1($1 x, PRIVATE i32* sign) {
  $1 whole = floor(x);
  bool is_pole = x <= 0 && x == whole;
  bool is_negative = x < 0 && whole != 2 * floor(whole / 2);
  *sign = is_pole ? 0 : is_negative ? -1 : 1;
  return lgamma(x);
}

// OpenCL C has this function, but Intel's CPU driver gives 0 for a NaN.
FUNCTION $1 ur_step__$1($1 edge, $1 x) { return x < edge ? 0 : 1; }

FUNCTION f32 ur_below_one__f32(void) { return 0x1.fffffep-1f; }

FUNCTION f64 ur_below_one__f64(void) { return 0x1.fffffffffffffp-1; }

// The fraction of a tiny negative number would round up to 1, which it must stay below. OpenCL C
// has this function, but PoCL loses the sign of a zero.
FUNCTION $1 ur_fract__$1($1 x, PRIVATE $1* whole) {
  *whole = floor(x);
  if (x != x || x == 0) return x;
  return isinf(x) ? copysign(($1)0, x) : fmin(x - *whole, ur_below_one__$1());
}

// SYCL's FP_ILOGBNAN is the greatest int. CUDA's is the least, and OpenCL allows either.
FUNCTION i32 ur_ilogb__$1($1 x) { return x != x ? MOST_i32 : ilogb(x); }

// ---- The `half_` functions may be coarse, but SYCL's build for NVIDIA makes them the full ones.

FUNCTION $1 ur_half_cos__$1($1 x) { return ur_cos__$1(x); }

FUNCTION $1 ur_half_divide__$1($1 a, $1 b) { return a / b; }

FUNCTION $1 ur_half_exp__$1($1 x) { return ur_exp__$1(x); }

FUNCTION $1 ur_half_exp2__$1($1 x) { return ur_exp2__$1(x); }

FUNCTION $1 ur_half_exp10__$1($1 x) { return ur_exp10__$1(x); }

FUNCTION $1 ur_half_log__$1($1 x) { return ur_log__$1(x); }

FUNCTION $1 ur_half_log2__$1($1 x) { return ur_log2__$1(x); }

FUNCTION $1 ur_half_log10__$1($1 x) { return ur_log10__$1(x); }

FUNCTION $1 ur_half_powr__$1($1 x, $1 y) { return ur_powr__$1(x, y); }

FUNCTION $1 ur_half_recip__$1($1 x) { return 1 / x; }

FUNCTION $1 ur_half_rsqrt__$1($1 x) { return ur_rsqrt__$1(x); }

FUNCTION $1 ur_half_sin__$1($1 x) { return ur_sin__$1(x); }

FUNCTION $1 ur_half_sqrt__$1($1 x) { return ur_sqrt__$1(x); }

FUNCTION $1 ur_half_tan__$1($1 x) { return ur_tan__$1(x); }

// ---- Under its default flags icpx writes these nine `std::` functions of a float as `native_`
// ones, and leaves no trace of which the user asked for. So they must have full accuracy.

FUNCTION f32 ur_guarded_cos__f32(f32 x) { return ur_cos__f32(x); }

FUNCTION f32 ur_guarded_exp__f32(f32 x) { return ur_exp__f32(x); }

FUNCTION f32 ur_guarded_exp2__f32(f32 x) { return ur_exp2__f32(x); }

FUNCTION f32 ur_guarded_log__f32(f32 x) { return ur_log__f32(x); }

FUNCTION f32 ur_guarded_log2__f32(f32 x) { return ur_log2__f32(x); }

FUNCTION f32 ur_guarded_log10__f32(f32 x) { return ur_log10__f32(x); }

FUNCTION f32 ur_guarded_sin__f32(f32 x) { return ur_sin__f32(x); }

FUNCTION f32 ur_guarded_sqrt__f32(f32 x) { return ur_sqrt__f32(x); }

FUNCTION f32 ur_guarded_tan__f32(f32 x) { return ur_tan__f32(x); }

// ---- Halves, which are held as their bits. A float has more than twice their precision, so
// rounding its sum, product or quotient again gives the correctly rounded half.

FUNCTION u16 ur_add__f16(u16 a, u16 b) {
  return ur_half_rte__f32(ur_from_half(a) + ur_from_half(b));
}

FUNCTION u16 ur_subtract__f16(u16 a, u16 b) {
  return ur_half_rte__f32(ur_from_half(a) - ur_from_half(b));
}

FUNCTION u16 ur_multiply__f16(u16 a, u16 b) {
  return ur_half_rte__f32(ur_from_half(a) * ur_from_half(b));
}

FUNCTION u16 ur_exact_multiply__f16(u16 a, u16 b) { return ur_multiply__f16(a, b); }

FUNCTION u16 ur_divide__f16(u16 a, u16 b) {
  return ur_half_rte__f32(ur_from_half(a) / ur_from_half(b));
}

FUNCTION u16 ur_fast_divide__f16(u16 a, u16 b) {
  return ur_half_rte__f32(ur_fast_divide__f32(ur_from_half(a), ur_from_half(b)));
}

// The product is exact, and `lost` is exactly what the sum drops. Moving an inexact sum to its odd
// neighbour keeps it off the midpoint of two halves, so that rounding it again is right.
FUNCTION u16 ur_fma_through_float(u16 a, u16 b, u16 c) {
  f32 product = ur_from_half(a) * ur_from_half(b);
  f32 term = ur_from_half(c);
  f32 sum = product + term;
  f32 added = sum - product;
  f32 lost = (product - (sum - added)) + (term - added);
  u32 bits = ur_bits__f32__u32(sum);
  if (isfinite(sum) && lost != 0 && bits % 2 == 0) bits += (lost > 0) == (sum > 0) ? 1 : -1;
  return ur_half_rte__f32(ur_bits__u32__f32(bits));
}

FUNCTION u16 ur_fma__f16(u16 a, u16 b, u16 c) { return ur_fma_through_float(a, b, c); }

FUNCTION u16 ur_mad__f16(u16 a, u16 b, u16 c) { return ur_fma__f16(a, b, c); }

FUNCTION u16 ur_fmin__f16(u16 a, u16 b) {
  return ur_half_rte__f32(fmin(ur_from_half(a), ur_from_half(b)));
}

FUNCTION u16 ur_fmax__f16(u16 a, u16 b) {
  return ur_half_rte__f32(fmax(ur_from_half(a), ur_from_half(b)));
}

// These two work on the bits, since a NaN may lose its sign on the way to a float.
FUNCTION u16 ur_fabs__f16(u16 x) { return x & 0x7fff; }

FUNCTION u16 ur_copysign__f16(u16 x, u16 sign) { return (x & 0x7fff) | (sign & 0x8000); }

// Among halves of one sign, the next one away from zero has the next bit pattern.
FUNCTION u16 ur_nextafter__f16(u16 from, u16 to) {
  f32 x = ur_from_half(from);
  f32 y = ur_from_half(to);
  if (x != x || y != y) return 0x7e00;
  if (x == y) return to;
  if (x == 0) return ur_copysign__f16(1, to);
  return (x < y) == (x > 0) ? from + 1 : from - 1;
}

// A fraction that rounds up to 1 (0x3c00) becomes the half below it.
FUNCTION u16 ur_fract__f16(u16 x, PRIVATE u16* whole) {
  f32 wide_whole;
  u16 fraction = ur_half_rte__f32(ur_fract__f32(ur_from_half(x), &wide_whole));
  *whole = ur_half_rte__f32(wide_whole);
  return fraction == 0x3c00 ? 0x3bff : fraction;
}

// Adding just under half of the last kept bit, and that bit itself, rounds to the nearest even.
// A NaN is made quiet instead, so that it cannot become an infinity.
FUNCTION u16 ur_bfloat16_from_bits(f32 x) {
  u32 bits = ur_bits__f32__u32(x);
  if (x != x) return bits >> 16 | 0x40;
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

FUNCTION u16 ur_bfloat16__f32(f32 x) { return ur_bfloat16_from_bits(x); }

// ---- Geometry. A shorter vector is padded with zeros.

// The padding comes first, where the compiler folds it away.
FUNCTION $1 ur_sum_of_squares__$1($1 x, $1 y, $1 z, $1 w) {
  return w * w + z * z + y * y + x * x;
}

// Whether a sum of squares has neither overflowed nor lost bits to underflow. The test reads the
// exponent, and takes one comparison since what is below the range wraps around to above it.
FUNCTION bool ur_is_moderate__f32(f32 sum) {
  return ur_bits__f32__u32(sum) - 0x04000000u < 0x7f800000u - 0x04000000u;
}

FUNCTION bool ur_is_moderate__f64(f64 sum) {
  return (u32)(ur_bits__f64__u64(sum) >> 32) - 0x00800000u < 0x7ff00000u - 0x00800000u;
}

// The power of two for the components of a vector whose sum of squares is not moderate. It makes
// even the square of the least denormal a normal number, or the greatest squares fit in a sum.
FUNCTION f32 ur_moderating_scale__f32(bool enlarges) { return enlarges ? 0x1p86f : 0x1p-66f; }

FUNCTION f64 ur_moderating_scale__f64(bool enlarges) { return enlarges ? 0x1p563 : 0x1p-514; }

FUNCTION $1 ur_length__$1($1 x, $1 y, $1 z, $1 w) {
  $1 sum = ur_sum_of_squares__$1(x, y, z, w);
  if (ur_is_moderate__$1(sum)) return ur_flushing_sqrt__$1(sum);
  $1 scale = ur_moderating_scale__$1(sum < 1);
  $1 inverse = sum < 1 ? 1 / ur_moderating_scale__$1(true) : 1 / ur_moderating_scale__$1(false);
  sum = ur_sum_of_squares__$1(x * scale, y * scale, z * scale, w * scale);
  return ur_flushing_sqrt__$1(sum) * inverse;
}

FUNCTION $1 ur_fast_length__$1($1 x, $1 y, $1 z, $1 w) {
  return ur_flushing_sqrt__$1(ur_sum_of_squares__$1(x, y, z, w));
}

// An infinite component counts as 1, and beside it the scale of the others is zero.
FUNCTION $1 ur_moderated__$1($1 x, $1 scale) { return isinf(x) ? copysign(($1)1, x) : x * scale; }

FUNCTION void ur_scale_vector__$1($1 x, $1 y, $1 z, $1 w, $1 scale, PRIVATE $1* out) {
  out[0] = x * scale;
  out[1] = y * scale;
  out[2] = z * scale;
  out[3] = w * scale;
}

FUNCTION void ur_normalize__$1($1 x, $1 y, $1 z, $1 w, PRIVATE $1* out) {
  $1 sum = ur_sum_of_squares__$1(x, y, z, w);
  if (!ur_is_moderate__$1(sum)) {
    bool has_infinity = isinf(x) || isinf(y) || isinf(z) || isinf(w);
    $1 scale = has_infinity ? 0 : ur_moderating_scale__$1(sum < 1);
    x = ur_moderated__$1(x, scale);
    y = ur_moderated__$1(y, scale);
    z = ur_moderated__$1(z, scale);
    w = ur_moderated__$1(w, scale);
    sum = ur_sum_of_squares__$1(x, y, z, w);
    // A vector of zeros stays as it is.
    if (sum == 0) sum = 1;
  }
  ur_scale_vector__$1(x, y, z, w, ur_flushing_rsqrt__$1(sum), out);
}

// OpenCL lets a vector stay as it is if its sum of squares is below the least normal float.
FUNCTION void ur_fast_normalize__$1($1 x, $1 y, $1 z, $1 w, PRIVATE $1* out) {
  $1 sum = ur_sum_of_squares__$1(x, y, z, w);
  ur_scale_vector__$1(x, y, z, w, sum < 0x1p-126f ? 1 : ur_flushing_rsqrt__$1(sum), out);
}
