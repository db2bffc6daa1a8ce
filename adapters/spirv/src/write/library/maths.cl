// The maths and integer functions that are particular to OpenCL C. The language has most of them,
// and a name with no paragraph here or in maths.c is its own.

// ---- Integers. A parameter's type picks the overload, which a promoted argument would not.

// NVIDIA's OpenCL has the faults of CUDA's compilers, which passes/faults/ describes.
FUNCTION u16 ur_short__u32(u32 word) {
#ifdef __NV_CL_C_VERSION
  u16 low;
  __asm__("{ .reg .b16 high; mov.b32 {%0, high}, %1; }" : "=h"(low) : "r"(word));
  return low;
#else
  return word;
#endif
}

FUNCTION u8 ur_hidden__u8(u8 byte) {
  u16 held = byte;
#ifdef __NV_CL_C_VERSION
  __asm__("" : "+h"(held));
#endif
  return held;
}

FUNCTION u32 ur_hidden__u32(u32 word) {
#ifdef __NV_CL_C_VERSION
  __asm__("prmt.b32 %0, %0, 0, 0x3210;" : "+r"(word));
#endif
  return word;
}

FUNCTION $1 ur_popcount__$1($1 x) { return popcount(x); }

FUNCTION $1 ur_clz__$1($1 x) { return clz(x); }

FUNCTION $1 ur_mul_hi__$1($1 a, $1 b) { return mul_hi(a, b); }

// Exchanges each field that `mask` selects with the field of `width` bits above it.
FUNCTION $1 ur_swap_fields__$1($1 x, u64 mask, u32 width) {
  return (x & ($1)mask) << width | (x >> width & ($1)mask);
}

FUNCTION u32 ur_swap_bytes__u32(u32 x) {
  return ur_swap_fields__u32(x << 16 | x >> 16, 0x00ff00ff, 8);
}

FUNCTION $1 ur_reverse__$1($1 x) {
  x = ur_swap_fields__$1(x, 0x5555555555555555, 1);
  x = ur_swap_fields__$1(x, 0x3333333333333333, 2);
  x = ur_swap_fields__$1(x, 0x0f0f0f0f0f0f0f0f, 4);
  return ur_swap_bytes__$1(x);
}

// ---- Floats and doubles.

// PoCL 3.1's own has undefined behaviour for a constant that is NaN or huge, and loses the kernel.
FUNCTION f32 ur_rint__f32(f32 x) { return fabs(x) < 0x1p23f ? rint(x) : x; }

FUNCTION f64 ur_rint__f64(f64 x) { return fabs(x) < 0x1p52 ? rint(x) : x; }

// The language fuses only within one expression.
FUNCTION $1 ur_exact_multiply__$1($1 a, $1 b) { return a * b; }

// NVIDIA's driver leaves the sign of a NaN as it is.
FUNCTION f64 ur_fabs__f64(f64 x) { return as_double(as_ulong(x) & MOST_i64); }

// In these four, PoCL gives some zeros and infinities the wrong sign.
FUNCTION $1 ur_sinpi__$1($1 x) {
  $1 sine = sinpi(x);
  return sine == 0 ? copysign(sine, x) : sine;
}

FUNCTION $1 ur_cospi__$1($1 x) {
  $1 cosine = cospi(x);
  return cosine == 0 ? 0 : cosine;
}

FUNCTION $1 ur_tanpi__$1($1 x) {
  $1 tangent = tanpi(x);
  return tangent == 0 || isinf(tangent) ? ur_sinpi__$1(x) / ur_cospi__$1(x) : tangent;
}

FUNCTION $1 ur_atanpi__$1($1 x) { return copysign(atanpi(x), x); }

// ---- Conversions. A device without `cl_khr_fp16` can still load and store halves.

FUNCTION f32 ur_from_half(u16 bits) { return vload_half(0, (PRIVATE half*)&bits); }

FUNCTION u16 ur_half_rte__$1($1 x) {
  u16 bits;
  vstore_half_rte(x, 0, (PRIVATE half*)&bits);
  return bits;
}

FUNCTION u16 ur_half_rtz__$1($1 x) {
  u16 bits;
  vstore_half_rtz(x, 0, (PRIVATE half*)&bits);
  return bits;
}

FUNCTION u16 ur_half_rtp__$1($1 x) {
  u16 bits;
  vstore_half_rtp(x, 0, (PRIVATE half*)&bits);
  return bits;
}

FUNCTION u16 ur_half_rtn__$1($1 x) {
  u16 bits;
  vstore_half_rtn(x, 0, (PRIVATE half*)&bits);
  return bits;
}

FUNCTION f32 ur_narrow_rtz(f64 x) { return convert_float_rtz(x); }

FUNCTION f32 ur_narrow_rtp(f64 x) { return convert_float_rtp(x); }

FUNCTION f32 ur_narrow_rtn(f64 x) { return convert_float_rtn(x); }

FUNCTION f32 ur_to_f32_rtz__$1($1 x) { return convert_float_rtz(x); }

FUNCTION f32 ur_to_f32_rtp__$1($1 x) { return convert_float_rtp(x); }

FUNCTION f32 ur_to_f32_rtn__$1($1 x) { return convert_float_rtn(x); }

FUNCTION f64 ur_to_f64_rtz__$1($1 x) { return convert_double_rtz(x); }

FUNCTION f64 ur_to_f64_rtp__$1($1 x) { return convert_double_rtp(x); }

FUNCTION f64 ur_to_f64_rtn__$1($1 x) { return convert_double_rtn(x); }

// A cast is undefined out of range, so a number in range is cast instead. Both bounds are exact:
// the least integer is zero or a power of two, and so is the one past the greatest.
FUNCTION $2 ur_truncate__$1__$2($1 x) {
  $1 least = LEAST_$2;
  $1 beyond = ($1)(MOST_$2 / 2 + 1) * 2;
  return ($2)(x > least ? (x < beyond ? x : 0) : least);
}
