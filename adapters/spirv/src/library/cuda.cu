// SPIR-V reads memory as any type.
#define TYPE(ty, name) typedef ty __attribute__((may_alias)) name;
TYPE(signed char, i8) TYPE(short, i16) TYPE(int, i32) TYPE(long long, i64) TYPE(float, f32) TYPE(double, f64)
TYPE(unsigned char, u8) TYPE(unsigned short, u16) TYPE(unsigned, u32) TYPE(unsigned long long, u64)
TYPE(char*, private_ptr) TYPE(char*, local_ptr) TYPE(char*, global_ptr) TYPE(char*, constant_ptr) TYPE(char*, generic_ptr)
#define PRIVATE
#define LOCAL
#define GLOBAL
#define CONSTANT
#define GENERIC
#define IS_GLOBAL __isGlobal
#define TO_PRIVATE(pointer) (__isLocal(pointer) ? pointer : 0)
#define TO_LOCAL(pointer) (__isShared(pointer) ? pointer : 0)
#define TO_GLOBAL(pointer) (__isGlobal(pointer) ? pointer : 0)
#define KERNEL extern "C" __global__
#define FUNCTION static inline
#define SHARED __shared__
#define READ_ONLY extern __device__ const
#define WRITABLE __device__
#define RESTRICT __restrict__
#define ALIGN(bytes) __attribute__((aligned(bytes)))
#define ALIGNED __builtin_assume_aligned
#define ASSUME __builtin_assume
#define GROUP_SIZE(x, y, z) __launch_bounds__(x * y * z)
#define SUB_GROUP_SIZE(size)
#define MOST_SUB_GROUPS 32
#define BARRIER __syncthreads()
#define OWN_f32(name) name##f
#define OWN_any(name) name
#define PI 3.14159265358979323846
struct Launch { u64 offset[3], dimensions; };
struct LaunchWithBuffer : Launch { char* buffer; };
extern __shared__ ALIGN(128) char dynamic_shared[];
#define AXIS(of, axis) (u64)(axis == 0 ? of.x : axis == 1 ? of.y : of.z)
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_local_size(axis) AXIS(blockDim, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_num_groups(axis) AXIS(gridDim, axis)
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
#define get_global_offset(axis) launch.offset[axis]
#define get_global_id(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis) + launch.offset[axis])
#define get_work_dim() launch.dimensions
// Scope 0 is the system, and 1 the device.
#define SCOPED(name, ...) (scope == 0 ? name##_system(__VA_ARGS__) : scope == 1 ? name(__VA_ARGS__) : name##_block(__VA_ARGS__))
#define atomic_add(...) SCOPED(atomicAdd, __VA_ARGS__)
#define atomic_and(...) SCOPED(atomicAnd, __VA_ARGS__)
#define atomic_or(...) SCOPED(atomicOr, __VA_ARGS__)
#define atomic_xor(...) SCOPED(atomicXor, __VA_ARGS__)
#define atomic_min(...) SCOPED(atomicMin, __VA_ARGS__)
#define atomic_max(...) SCOPED(atomicMax, __VA_ARGS__)
// In PTX, with the letter of the operand's register.
#define CONVERT_f32(how, to, from) asm("cvt." how ".f32 %0, %1;" : to : "f"(from))
#define CONVERT_f64(how, to, from) asm("cvt." how ".f64 %0, %1;" : to : "d"(from))
#define CONVERT_i64(how, to, from) asm("cvt." how ".s64 %0, %1;" : to : "l"(from))
#define CONVERT_u64(how, to, from) asm("cvt." how ".u64 %0, %1;" : to : "l"(from))
// ----

FUNCTION $1 ur_exact_product__$1($1 a, $1 b) { return sizeof(a) == 4 ? ($1)__fmul_rn(a, b) : ($1)__dmul_rn(a, b); }

FUNCTION f32 ur_from_half(u16 bits) { f32 x; asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits)); return x; }

FUNCTION u16 ur_half_rte__$1($1 x) { u16 bits; CONVERT_$1("rn.f16", "=h"(bits), x); return bits; }

FUNCTION u16 ur_half_rtz__$1($1 x) { u16 bits; CONVERT_$1("rz.f16", "=h"(bits), x); return bits; }

FUNCTION u16 ur_half_rtp__$1($1 x) { u16 bits; CONVERT_$1("rp.f16", "=h"(bits), x); return bits; }

FUNCTION u16 ur_half_rtn__$1($1 x) { u16 bits; CONVERT_$1("rm.f16", "=h"(bits), x); return bits; }

FUNCTION f32 ur_narrow_rtz(f64 x) { f32 y; CONVERT_f64("rz.f32", "=f"(y), x); return y; }

FUNCTION f32 ur_to_f32_rtz__$1($1 x) { f32 y; CONVERT_$1("rz.f32", "=f"(y), x); return y; }

FUNCTION f64 ur_to_f64_rtz__$1($1 x) { f64 y; CONVERT_$1("rz.f64", "=d"(y), x); return y; }

FUNCTION f32 ur_narrow_rtp(f64 x) { f32 y; CONVERT_f64("rp.f32", "=f"(y), x); return y; }

FUNCTION f32 ur_to_f32_rtp__$1($1 x) { f32 y; CONVERT_$1("rp.f32", "=f"(y), x); return y; }

FUNCTION f64 ur_to_f64_rtp__$1($1 x) { f64 y; CONVERT_$1("rp.f64", "=d"(y), x); return y; }

FUNCTION f32 ur_narrow_rtn(f64 x) { f32 y; CONVERT_f64("rm.f32", "=f"(y), x); return y; }

FUNCTION f32 ur_to_f32_rtn__$1($1 x) { f32 y; CONVERT_$1("rm.f32", "=f"(y), x); return y; }

FUNCTION f64 ur_to_f64_rtn__$1($1 x) { f64 y; CONVERT_$1("rm.f64", "=d"(y), x); return y; }

FUNCTION void ur_fence(u32 scope) { scope == 0 ? __threadfence_system() : scope == 1 ? __threadfence() : __threadfence_block(); }

FUNCTION $2 ur_atomic__$1__$2__$3(char* at, u32 scope, $2 x) { return atomic_$3(($2*)at, x); }

FUNCTION $2 ur_compare_exchange__$1__$2(char* at, u32 scope, $2 expected, $2 x) { return SCOPED(atomicCAS, ($2*)at, expected, x); }

FUNCTION $2 ur_atomic_sum__$1__$2(char* at, u32 scope, $2 x) { return atomic_add(($2*)at, x); }

FUNCTION u32 ur_lane(void) { return ur_item() % 32; }

FUNCTION u32 ur_lanes(void) { return min(32u, ur_items() - 32 * ur_sub_group()); }

FUNCTION u32 ur_most_lanes(void) { return 32; }

FUNCTION u32 ur_sub_group(void) { return ur_item() / 32; }

FUNCTION u32 ur_sub_groups(void) { return (ur_items() + 31) / 32; }

FUNCTION u32 ur_members(void) { return ~0u >> (32 - ur_lanes()); }

FUNCTION void ur_sub_group_barrier(void) { __syncwarp(ur_members()); }

FUNCTION u32 ur_shuffle_word(u32 x, u32 lane) { return __shfl_sync(ur_members(), x, lane); }

FUNCTION u32 ur_ballot(bool vote, u32 word) { return word == 0 ? __ballot_sync(ur_members(), vote) : 0; }

// The rest are the functions of OpenCL C that CUDA lacks, or defines otherwise.

FUNCTION $1 ur_min__$1($1 a, $1 b) { return b < a ? b : a; }

FUNCTION $1 ur_max__$1($1 a, $1 b) { return a < b ? b : a; }

FUNCTION $1 ur_clamp__$1($1 x, $1 least, $1 most) { return x >= least ? (x <= most ? x : most) : least; }

FUNCTION $1 ur_abs__$1($1 x) { return x < 0 ? -(u64)x : x; }

FUNCTION $1 ur_abs_diff__$1($1 a, $1 b) { return a < b ? (u64)b - a : (u64)a - b; }

FUNCTION $1 ur_add_sat__$1($1 a, $1 b) {
  $1 sum = (u64)a + b;
  return (b < 0) == (sum < a) ? sum : b < 0 ? LEAST_$1 : MOST_$1;
}

FUNCTION $1 ur_sub_sat__$1($1 a, $1 b) {
  $1 rest = (u64)a - b;
  return (b < 0) == (rest > a) ? rest : b < 0 ? MOST_$1 : LEAST_$1;
}

FUNCTION $1 ur_hadd__$1($1 a, $1 b) { return (a >> 1) + (b >> 1) + (a & b & 1); }

FUNCTION $1 ur_rhadd__$1($1 a, $1 b) { return (a >> 1) + (b >> 1) + ((a | b) & 1); }

FUNCTION $1 ur_mul_hi__$1($1 a, $1 b) {
  return sizeof(a) < 8 ? (u64)a * b >> 8 * sizeof(a) % 64 : LEAST_$1 < 0 ? __mul64hi(a, b) : __umul64hi(a, b);
}

FUNCTION $1 ur_mad_hi__$1($1 a, $1 b, $1 c) { return (u64)ur_mul_hi__$1(a, b) + c; }

FUNCTION $1 ur_mul24__$1($1 a, $1 b) { return (u32)a * b; }

FUNCTION $1 ur_mad24__$1($1 a, $1 b, $1 c) { return (u32)a * b + c; }

FUNCTION $1 ur_rotate__$1($1 x, $1 count) { return ur_funnel__$1(x, x, count, x); }

FUNCTION $1 ur_popcount__$1($1 x) { return sizeof(x) == 8 ? __popcll(x) : __popc(x); }

FUNCTION $1 ur_clz__$1($1 x) { return sizeof(x) == 8 ? __clzll(x) : __clz(x) - (32 - 8 * sizeof(x)); }

FUNCTION $1 ur_mad__$1($1 a, $1 b, $1 c) { return fma(a, b, c); }

FUNCTION $1 ur_mix__$1($1 from, $1 to, $1 share) { return from + (to - from) * share; }

FUNCTION $1 ur_step__$1($1 edge, $1 x) { return x < edge ? 0 : 1; }

FUNCTION $1 ur_smoothstep__$1($1 from, $1 to, $1 x) {
  $1 t = ur_clamp__$1((x - from) / (to - from), 0, 1);
  return t * t * (3 - 2 * t);
}

FUNCTION $1 ur_sign__$1($1 x) { return x > 0 ? 1 : x < 0 ? -1 : x == 0 ? x : 0; }

FUNCTION $1 ur_degrees__$1($1 x) { return x * ($1)(180 / PI); }

FUNCTION $1 ur_radians__$1($1 x) { return x * ($1)(PI / 180); }

FUNCTION $1 ur_maxmag__$1($1 a, $1 b) { return fabs(a) > fabs(b) ? a : fabs(b) > fabs(a) ? b : fmax(a, b); }

FUNCTION $1 ur_minmag__$1($1 a, $1 b) { return fabs(a) < fabs(b) ? a : fabs(b) < fabs(a) ? b : fmin(a, b); }

FUNCTION $1 ur_acospi__$1($1 x) { return acos(x) / ($1)PI; }

FUNCTION $1 ur_asinpi__$1($1 x) { return asin(x) / ($1)PI; }

FUNCTION $1 ur_atanpi__$1($1 x) { return atan(x) / ($1)PI; }

FUNCTION $1 ur_atan2pi__$1($1 y, $1 x) { return atan2(y, x) / ($1)PI; }

FUNCTION $1 ur_tanpi__$1($1 x) { return ur_sinpi__$1(x) / ur_cospi__$1(x); }

FUNCTION $1 ur_pown__$1($1 x, i32 n) { return pow((f64)x, (f64)n); }

FUNCTION $1 ur_powr__$1($1 x, $1 y) {
  bool is_undefined = x < 0 || x != x || y != y || (y == 0 && (x == 0 || isinf(x))) || (x == 1 && isinf(y));
  return is_undefined ? nan("") : pow(fabs(x), y);
}

// The second step corrects for the rounding of 1 / n.
FUNCTION $1 ur_rootn__$1($1 x, i32 n) {
  f64 size = fabs((f64)x), power = 1.0 / n, root = pow(size, power);
  if (root != 0 && isfinite(root)) root += root * log(size) * (fma(-power, (f64)n, 1.0) / n);
  return n == 0 || (x < 0 && n % 2 == 0) ? nan("") : n % 2 ? copysign(root, (f64)x) : root;
}

FUNCTION i32 ur_ilogb__$1($1 x) { return x != x ? MOST_i32 : ilogb(x); }

FUNCTION $1 ur_fract__$1($1 x, $1* whole) {
  *whole = floor(x);
  return x != x || x == 0 ? x : isinf(x) ? copysign(($1)0, x) : fmin(x - *whole, nextafter(($1)1, ($1)0));
}

FUNCTION $1 ur_sincos__$1($1 x, $1* cosine) { return *cosine = cos(x), sin(x); }

FUNCTION $1 ur_lgamma_r__$1($1 x, i32* sign) {
  *sign = x <= 0 && x == floor(x) ? 0 : x < 0 && fmod(floor(x), ($1)2) != 0 ? -1 : 1;
  return lgamma(x);
}

// CUDA's own gives three bits of the quotient, and OpenCL asks for seven.
FUNCTION $1 ur_remquo__$1($1 x, $1 y, i32* quotient) {
  $1 rest = remainder(x, y), low = fmod(fabs(x), 128 * fabs(y));
  i32 bits = rest != rest ? 0 : (i32)rint(low / fabs(y) - (x < 0 ? -rest : rest) / fabs(y)) & 127;
  *quotient = (x < 0) != (y < 0) ? -bits : bits;
  return rest;
}

FUNCTION $1 ur_native_sin__$1($1 x) { return __sinf(x); }

FUNCTION $1 ur_native_cos__$1($1 x) { return __cosf(x); }

FUNCTION $1 ur_native_tan__$1($1 x) { return __tanf(x); }

FUNCTION $1 ur_native_exp__$1($1 x) { return __expf(x); }

FUNCTION $1 ur_native_exp10__$1($1 x) { return __exp10f(x); }

FUNCTION $1 ur_native_log__$1($1 x) { return __logf(x); }

FUNCTION $1 ur_native_log2__$1($1 x) { return __log2f(x); }

FUNCTION $1 ur_native_log10__$1($1 x) { return __log10f(x); }

FUNCTION $1 ur_native_exp2__$1($1 x) { return exp2f(x); }

FUNCTION $1 ur_native_sqrt__$1($1 x) { f32 y; asm("sqrt.approx.f32 %0, %1;" : "=f"(y) : "f"((f32)x)); return y; }

FUNCTION $1 ur_native_rsqrt__$1($1 x) { return rsqrtf(x); }

FUNCTION $1 ur_native_recip__$1($1 x) { return __fdividef(1, x); }

FUNCTION $1 ur_native_divide__$1($1 x, $1 y) { return __fdividef(x, y); }

FUNCTION $1 ur_native_powr__$1($1 x, $1 y) { return __powf(x, y); }
