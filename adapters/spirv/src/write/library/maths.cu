// The maths and integer functions that CUDA lacks, defines otherwise than OpenCL, or has an
// instruction for. A name with no paragraph here or in maths.c is CUDA's own function.
//
// The measure of accuracy is what icpx builds for NVIDIA from the same source and flags. With
// fast-math flags that build flushes every denormal float. Here comparisons do not, so a function
// that flushed its argument would get past a test for zero. Only the `native_` and `half_` functions
// do that, whose range OpenCL leaves open, and `exp2` flushes its result.

// ---- Integers.

// The optimiser cannot see through this, and so keeps what comes before it in 32 bits. It is not a
// `cvt`, whose operand ptxas 13.0 may overwrite when it packs the result for a vector store.
FUNCTION u16 ur_short__u32(u32 word) {
  u16 low;
  asm("{ .reg .b16 high; mov.b32 {%0, high}, %1; }" : "=h"(low) : "r"(word));
  return low;
}

// This leaves each byte in its place, which not even ptxas finds out.
FUNCTION u32 ur_hidden__u32(u32 word) {
  asm("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(word));
  return word;
}

// This is hidden only from NVRTC's optimiser, so it takes no instruction.
FUNCTION u8 ur_hidden__u8(u8 byte) {
  u16 held = byte;
  asm("" : "+h"(held));
  ASSUME(held <= MOST_u8);
  return held;
}

FUNCTION $1 ur_popcount__$1($1 x) { return __popc(x); }

FUNCTION u64 ur_popcount__u64(u64 x) { return __popcll(x); }

FUNCTION $1 ur_clz__$1($1 x) { return __clz(x) - (32 - 8 * sizeof(x)); }

FUNCTION u64 ur_clz__u64(u64 x) { return __clzll(x); }

FUNCTION $1 ur_reverse__$1($1 x) { return __brev(x) >> (32 - 8 * sizeof(x)); }

FUNCTION u64 ur_reverse__u64(u64 x) { return __brevll(x); }

FUNCTION u32 ur_swap_bytes__u32(u32 x) { return __byte_perm(x, 0, 0x0123); }

// For 8 and 16 bits, where the whole product fits in 32.
FUNCTION $1 ur_mul_hi__$1($1 a, $1 b) { return (u32)a * (u32)b >> 8 * sizeof(a); }

FUNCTION i32 ur_mul_hi__i32(i32 a, i32 b) { return __mulhi(a, b); }

FUNCTION u32 ur_mul_hi__u32(u32 a, u32 b) { return __umulhi(a, b); }

FUNCTION i64 ur_mul_hi__i64(i64 a, i64 b) { return __mul64hi(a, b); }

FUNCTION u64 ur_mul_hi__u64(u64 a, u64 b) { return __umul64hi(a, b); }

FUNCTION u32 ur_funnel_left__u32(u32 high, u32 low, u32 count) {
  u32 result;
  asm("shf.l.wrap.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(count));
  return result;
}

FUNCTION u32 ur_funnel_right__u32(u32 high, u32 low, u32 count) {
  u32 result;
  asm("shf.r.wrap.b32 %0, %1, %2, %3;" : "=r"(result) : "r"(low), "r"(high), "r"(count));
  return result;
}

// ---- Floats and doubles.

FUNCTION f32 ur_exact_multiply__f32(f32 a, f32 b) { return __fmul_rn(a, b); }

FUNCTION f64 ur_exact_multiply__f64(f64 a, f64 b) { return __dmul_rn(a, b); }

FUNCTION $1 ur_mad__$1($1 a, $1 b, $1 c) { return fma(a, b, c); }

// The instruction for doubles leaves the sign of a NaN as it is.
FUNCTION f64 ur_fabs__f64(f64 x) {
  return __hiloint2double(__double2hiint(x) & 0x7fffffff, __double2loint(x));
}

FUNCTION $1 ur_mix__$1($1 from, $1 to, $1 share) { return fma(to - from, share, from); }

FUNCTION $1 ur_pi__$1(void) { return 3.14159265358979323846; }

FUNCTION $1 ur_degrees__$1($1 x) { return x * ($1)(180 / ur_pi__f64()); }

FUNCTION $1 ur_radians__$1($1 x) { return x * ($1)(ur_pi__f64() / 180); }

FUNCTION $1 ur_maxmag__$1($1 a, $1 b) {
  return fabs(a) > fabs(b) ? a : fabs(b) > fabs(a) ? b : fmax(a, b);
}

FUNCTION $1 ur_minmag__$1($1 a, $1 b) {
  return fabs(a) < fabs(b) ? a : fabs(b) < fabs(a) ? b : fmin(a, b);
}

// Dividing by the same rounded pi that these functions return makes their special values exact.
FUNCTION $1 ur_acospi__$1($1 x) { return acos(x) / ur_pi__$1(); }

FUNCTION $1 ur_asinpi__$1($1 x) { return asin(x) / ur_pi__$1(); }

FUNCTION $1 ur_atanpi__$1($1 x) { return atan(x) / ur_pi__$1(); }

FUNCTION $1 ur_atan2pi__$1($1 y, $1 x) { return atan2(y, x) / ur_pi__$1(); }

FUNCTION $1 ur_tanpi__$1($1 x) {
  $1 sine;
  $1 cosine;
  sincospi(x, &sine, &cosine);
  return sine / cosine;
}

FUNCTION $1 ur_sincos__$1($1 x, $1* cosine) {
  $1 sine;
  sincos(x, &sine, cosine);
  return sine;
}

// Squares and multiplies in doubles, whose spare bits absorb the rounding of every step. This also
// stands for `std::pow(float, int)`, which C++ computes in doubles. Taking three bits in a round
// spreads the cost of the loop, and the commonest powers need no round.
FUNCTION f32 ur_pown__f32(f32 x, i32 n) {
  u32 bits = ur_abs__i32(n);
  f64 power = bits & 1 ? x : 1;
  f64 square = (f64)x * x;
  if (bits & 2) power *= square;
  for (bits /= 4; bits != 0; bits /= 8) {
    for (u32 bit = 1; bit < 8; bit *= 2) {
      square *= square;
      if (bits & bit) power *= square;
    }
  }
  return n < 0 ? 1 / power : power;
}

FUNCTION f64 ur_pown__f64(f64 x, i32 n) { return pow(x, (f64)n); }

// This is exp(y * log(x)), so it has no value in several cases where `pow` has one.
FUNCTION $1 ur_powr__$1($1 x, $1 y) {
  bool is_zero_times_infinity = (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
  bool has_no_value = !(x >= 0) || y != y || is_zero_times_infinity;
  return has_no_value ? ur_not_a_number__$1() : pow(fabs(x), y);
}

FUNCTION f32 ur_positive_root__f32(f32 x, i32 n) { return exp2(log2((f64)x) / n); }

// The exponent 1 / n is rounded, and each part of it that is lost would scale the root by log(x).
FUNCTION f64 ur_positive_root__f64(f64 x, i32 n) {
  f64 exponent = 1.0 / n;
  f64 root = pow(x, exponent);
  if (root == 0 || !isfinite(root)) return root;
  f64 lost = fma(-exponent, (f64)n, 1.0) * exponent;
  return fma(root, log(x) * lost, root);
}

FUNCTION $1 ur_rootn__$1($1 x, i32 n) {
  bool is_even = n % 2 == 0;
  if (n == 0 || (x < 0 && is_even)) return ur_not_a_number__$1();
  $1 root = ur_positive_root__$1(fabs(x), n);
  return is_even ? root : copysign(root, x);
}

// CUDA's own gives three bits of the quotient, and OpenCL asks for seven. Taking whole multiples
// of 128 divisors from the dividend leaves those bits, in a quotient small enough to be exact.
FUNCTION $1 ur_remquo__$1($1 x, $1 y, i32* quotient) {
  $1 rest = remainder(x, y);
  $1 divisor = fabs(y);
  $1 dividend = fmod(fabs(x), 128 * divisor);
  $1 excess = x < 0 ? -rest : rest;
  i32 bits = rest != rest ? 0 : (i32)rint(dividend / divisor - excess / divisor) & 127;
  *quotient = (x < 0) != (y < 0) ? -bits : bits;
  return rest;
}

// ---- The hardware's approximations. $1 is the instruction, such as `ex2`.

FUNCTION f32 ur_approximate__$1(f32 x) {
  f32 result;
  asm("$1.approx.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

// Taking denormals for zero saves the three instructions that scale them.
FUNCTION f32 ur_approximate_flushing__$1(f32 x) {
  f32 result;
  asm("$1.approx.ftz.f32 %0, %1;" : "=f"(result) : "f"(x));
  return result;
}

FUNCTION f32 ur_flushing_divide__f32(f32 a, f32 b) { return a * ur_approximate_flushing__rcp(b); }

FUNCTION f32 ur_flushing_sqrt__f32(f32 x) { return ur_approximate_flushing__sqrt(x); }

FUNCTION f32 ur_flushing_rsqrt__f32(f32 x) { return ur_approximate_flushing__rsqrt(x); }

FUNCTION $1 ur_native_cos__$1($1 x) { return __cosf(x); }

FUNCTION $1 ur_native_divide__$1($1 a, $1 b) { return __fdividef(a, b); }

FUNCTION $1 ur_native_exp__$1($1 x) { return __expf(x); }

FUNCTION $1 ur_native_exp2__$1($1 x) { return exp2f(x); }

FUNCTION $1 ur_native_exp10__$1($1 x) { return __exp10f(x); }

FUNCTION $1 ur_native_log__$1($1 x) { return __logf(x); }

FUNCTION $1 ur_native_log2__$1($1 x) { return __log2f(x); }

FUNCTION $1 ur_native_log10__$1($1 x) { return __log10f(x); }

FUNCTION $1 ur_native_powr__$1($1 x, $1 y) { return __powf(x, y); }

FUNCTION $1 ur_native_recip__$1($1 x) { return ur_approximate__rcp(x); }

FUNCTION $1 ur_native_rsqrt__$1($1 x) { return rsqrtf(x); }

FUNCTION $1 ur_native_sin__$1($1 x) { return __sinf(x); }

FUNCTION $1 ur_native_sqrt__$1($1 x) { return ur_approximate__sqrt(x); }

FUNCTION $1 ur_native_tan__$1($1 x) { return __tanf(x); }

// ---- What instructions with fast-math flags become, as in icpx's build for NVIDIA.

FUNCTION f32 ur_fast_divide__f32(f32 a, f32 b) { return __fdividef(a, b); }

FUNCTION f32 ur_guarded_sqrt__f32(f32 x) { return ur_approximate__sqrt(x); }

FUNCTION f32 ur_guarded_exp2__f32(f32 x) { return ur_approximate_flushing__ex2(x); }

FUNCTION f32 ur_fast_math_sqrt__f32(f32 x) { return ur_approximate__sqrt(x); }

FUNCTION f32 ur_fast_math_exp2__f32(f32 x) { return ur_approximate_flushing__ex2(x); }

// An infinity counts even beside a NaN.
FUNCTION f32 ur_fast_math_hypot__f32(f32 x, f32 y) {
  f32 length = ur_length__f32(x, y, 0, 0);
  return isinf(x) ? fabs(x) : isinf(y) ? fabs(y) : length;
}

FUNCTION f32 ur_fast_math_smoothstep__f32(f32 from, f32 to, f32 x) {
  return ur_smooth_curve__f32(ur_fast_divide__f32(x - from, to - from));
}

FUNCTION f32 ur_fast_math_half_divide__f32(f32 a, f32 b) { return ur_flushing_divide__f32(a, b); }

FUNCTION f32 ur_fast_math_half_exp2__f32(f32 x) { return ur_approximate_flushing__ex2(x); }

FUNCTION f32 ur_fast_math_half_recip__f32(f32 x) { return ur_approximate_flushing__rcp(x); }

FUNCTION f32 ur_fast_math_half_rsqrt__f32(f32 x) { return ur_approximate_flushing__rsqrt(x); }

FUNCTION f32 ur_fast_math_half_sqrt__f32(f32 x) { return ur_approximate__sqrt(x); }

FUNCTION f32 ur_fast_math_native_divide__f32(f32 a, f32 b) { return ur_flushing_divide__f32(a, b); }

FUNCTION f32 ur_fast_math_native_exp__f32(f32 x) {
  f32 log2_of_e = 1.44269504f;
  return ur_approximate_flushing__ex2(x * log2_of_e);
}

FUNCTION f32 ur_fast_math_native_exp2__f32(f32 x) { return ur_approximate_flushing__ex2(x); }

FUNCTION f32 ur_fast_math_native_exp10__f32(f32 x) {
  f32 log2_of_10 = 3.32192809f;
  return ur_approximate_flushing__ex2(x * log2_of_10);
}

FUNCTION f32 ur_fast_math_native_log__f32(f32 x) {
  f32 log_of_2 = 0.693147181f;
  return ur_approximate_flushing__lg2(x) * log_of_2;
}

FUNCTION f32 ur_fast_math_native_log2__f32(f32 x) { return ur_approximate_flushing__lg2(x); }

FUNCTION f32 ur_fast_math_native_log10__f32(f32 x) {
  f32 log10_of_2 = 0.301029996f;
  return ur_approximate_flushing__lg2(x) * log10_of_2;
}

FUNCTION f32 ur_fast_math_native_powr__f32(f32 x, f32 y) {
  return ur_approximate_flushing__ex2(y * ur_approximate_flushing__lg2(x));
}

FUNCTION f32 ur_fast_math_native_recip__f32(f32 x) { return ur_approximate_flushing__rcp(x); }

FUNCTION f32 ur_fast_math_native_rsqrt__f32(f32 x) { return ur_approximate_flushing__rsqrt(x); }

// ---- Halves, and pairs of them in 32 bits. GPUs compute with them from sm_53. The assembler may
// fuse an instruction that names no rounding mode.

FUNCTION u16 ur_add__f16(u16 a, u16 b) {
#if __CUDA_ARCH__ >= 530
  asm("add.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return ur_half_rte__f32(ur_from_half(a) + ur_from_half(b));
#endif
}

FUNCTION u16 ur_subtract__f16(u16 a, u16 b) {
#if __CUDA_ARCH__ >= 530
  asm("sub.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return ur_half_rte__f32(ur_from_half(a) - ur_from_half(b));
#endif
}

FUNCTION u16 ur_multiply__f16(u16 a, u16 b) {
#if __CUDA_ARCH__ >= 530
  asm("mul.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return ur_half_rte__f32(ur_from_half(a) * ur_from_half(b));
#endif
}

FUNCTION u16 ur_exact_multiply__f16(u16 a, u16 b) {
#if __CUDA_ARCH__ >= 530
  asm("mul.rn.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return ur_half_rte__f32(ur_from_half(a) * ur_from_half(b));
#endif
}

FUNCTION u16 ur_fma__f16(u16 a, u16 b, u16 c) {
#if __CUDA_ARCH__ >= 530
  asm("fma.rn.f16 %0, %0, %1, %2;" : "+h"(a) : "h"(b), "h"(c));
  return a;
#else
  return ur_fma_through_float(a, b, c);
#endif
}

FUNCTION u16 ur_fmin__f16(u16 a, u16 b) {
#if __CUDA_ARCH__ >= 800
  asm("min.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return ur_half_rte__f32(fminf(ur_from_half(a), ur_from_half(b)));
#endif
}

FUNCTION u16 ur_fmax__f16(u16 a, u16 b) {
#if __CUDA_ARCH__ >= 800
  asm("max.f16 %0, %0, %1;" : "+h"(a) : "h"(b));
  return a;
#else
  return ur_half_rte__f32(fmaxf(ur_from_half(a), ur_from_half(b)));
#endif
}

FUNCTION u32 ur_pair_of_halves(u16 low, u16 high) { return (u32)high << 16 | low; }

FUNCTION u32 ur_add__f16x2(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 530
  asm("add.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return ur_pair_of_halves(ur_add__f16(a, b), ur_add__f16(a >> 16, b >> 16));
#endif
}

FUNCTION u32 ur_subtract__f16x2(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 530
  asm("sub.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return ur_pair_of_halves(ur_subtract__f16(a, b), ur_subtract__f16(a >> 16, b >> 16));
#endif
}

FUNCTION u32 ur_multiply__f16x2(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 530
  asm("mul.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return ur_pair_of_halves(ur_multiply__f16(a, b), ur_multiply__f16(a >> 16, b >> 16));
#endif
}

FUNCTION u32 ur_exact_multiply__f16x2(u32 a, u32 b) {
#if __CUDA_ARCH__ >= 530
  asm("mul.rn.f16x2 %0, %0, %1;" : "+r"(a) : "r"(b));
  return a;
#else
  return ur_pair_of_halves(ur_exact_multiply__f16(a, b), ur_exact_multiply__f16(a >> 16, b >> 16));
#endif
}

FUNCTION u32 ur_fma__f16x2(u32 a, u32 b, u32 c) {
#if __CUDA_ARCH__ >= 530
  asm("fma.rn.f16x2 %0, %0, %1, %2;" : "+r"(a) : "r"(b), "r"(c));
  return a;
#else
  return ur_pair_of_halves(ur_fma__f16(a, b, c), ur_fma__f16(a >> 16, b >> 16, c >> 16));
#endif
}

// ---- Conversions. PTX and CUDA call the rounding modes rn, rz, rp or ru, and rm or rd.

FUNCTION f32 ur_from_half(u16 bits) {
  f32 x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}

// $1 is the rounding mode.
FUNCTION u16 ur_f32_to_half__$1(f32 x) {
  u16 bits;
  asm("cvt.$1.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

FUNCTION u16 ur_f64_to_half__$1(f64 x) {
  u16 bits;
  asm("cvt.$1.f16.f64 %0, %1;" : "=h"(bits) : "d"(x));
  return bits;
}

FUNCTION u16 ur_half_rte__$1($1 x) { return ur_$1_to_half__rn(x); }

FUNCTION u16 ur_half_rtz__$1($1 x) { return ur_$1_to_half__rz(x); }

FUNCTION u16 ur_half_rtp__$1($1 x) { return ur_$1_to_half__rp(x); }

FUNCTION u16 ur_half_rtn__$1($1 x) { return ur_$1_to_half__rm(x); }

FUNCTION f32 ur_narrow_rtz(f64 x) { return __double2float_rz(x); }

FUNCTION f32 ur_narrow_rtp(f64 x) { return __double2float_ru(x); }

FUNCTION f32 ur_narrow_rtn(f64 x) { return __double2float_rd(x); }

FUNCTION f32 ur_to_f32_rtz__i64(i64 x) { return __ll2float_rz(x); }

FUNCTION f32 ur_to_f32_rtz__u64(u64 x) { return __ull2float_rz(x); }

FUNCTION f32 ur_to_f32_rtp__i64(i64 x) { return __ll2float_ru(x); }

FUNCTION f32 ur_to_f32_rtp__u64(u64 x) { return __ull2float_ru(x); }

FUNCTION f32 ur_to_f32_rtn__i64(i64 x) { return __ll2float_rd(x); }

FUNCTION f32 ur_to_f32_rtn__u64(u64 x) { return __ull2float_rd(x); }

FUNCTION f64 ur_to_f64_rtz__i64(i64 x) { return __ll2double_rz(x); }

FUNCTION f64 ur_to_f64_rtz__u64(u64 x) { return __ull2double_rz(x); }

FUNCTION f64 ur_to_f64_rtp__i64(i64 x) { return __ll2double_ru(x); }

FUNCTION f64 ur_to_f64_rtp__u64(u64 x) { return __ull2double_ru(x); }

FUNCTION f64 ur_to_f64_rtn__i64(i64 x) { return __ll2double_rd(x); }

FUNCTION f64 ur_to_f64_rtn__u64(u64 x) { return __ull2double_rd(x); }

// Unlike a cast, these are defined out of range: they saturate.
FUNCTION i32 ur_truncate__f32__i32(f32 x) { return __float2int_rz(x); }

FUNCTION u32 ur_truncate__f32__u32(f32 x) { return __float2uint_rz(x); }

FUNCTION i64 ur_truncate__f32__i64(f32 x) { return __float2ll_rz(x); }

FUNCTION u64 ur_truncate__f32__u64(f32 x) { return __float2ull_rz(x); }

FUNCTION i32 ur_truncate__f64__i32(f64 x) { return __double2int_rz(x); }

FUNCTION u32 ur_truncate__f64__u32(f64 x) { return __double2uint_rz(x); }

FUNCTION i64 ur_truncate__f64__i64(f64 x) { return __double2ll_rz(x); }

FUNCTION u64 ur_truncate__f64__u64(f64 x) { return __double2ull_rz(x); }

FUNCTION u16 ur_bfloat16__f32(f32 x) {
#if __CUDA_ARCH__ >= 800
  u16 bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
#else
  return ur_bfloat16_from_bits(x);
#endif
}
