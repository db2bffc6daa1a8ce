#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_int64_base_atomics
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#endif
#ifdef cl_khr_int64_extended_atomics
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
#endif
#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_global_int32_extended_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_local_int32_extended_atomics : enable
#ifdef cl_khr_subgroups
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
#endif
// SPIR-V reads memory as any type.
#define TYPE(ty, name) typedef ty __attribute__((may_alias)) name;
TYPE(char, i8) TYPE(short, i16) TYPE(int, i32) TYPE(long, i64) TYPE(float, f32)
TYPE(uchar, u8) TYPE(ushort, u16) TYPE(uint, u32) TYPE(ulong, u64)
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
TYPE(double, f64)
#endif
#define PRIVATE __private
#define LOCAL __local
#define GLOBAL __global
#define CONSTANT __constant
#if HAS_GENERIC
#define GENERIC __generic
#else
#define GENERIC __global
#endif
TYPE(PRIVATE char*, private_ptr) TYPE(LOCAL char*, local_ptr) TYPE(GLOBAL char*, global_ptr)
TYPE(CONSTANT char*, constant_ptr) TYPE(GENERIC char*, generic_ptr)
#define TO_PRIVATE to_private
#define TO_LOCAL to_local
#define TO_GLOBAL to_global
#define KERNEL __kernel
#define FUNCTION static
#define SHARED __local
#define READ_ONLY __constant
#define RESTRICT restrict
#define ALIGN(bytes) __attribute__((aligned(bytes)))
#define ALIGNED(pointer, bytes) pointer
#define ASSUME(fact)
#define GROUP_SIZE(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define SUB_GROUP_SIZE(size) __attribute__((intel_reqd_sub_group_size(size)))
#define ALL_MEMORY (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define BARRIER barrier(ALL_MEMORY)
#define OWN_f32(name) name
#define OWN_any(name) name
#if HAS_SUB_GROUPS
#define SUB_GROUPS_OR(asked, alone) asked
#else
#define SUB_GROUPS_OR(asked, alone) alone
#endif
// ----

FUNCTION $1 ur_exact_product__$1($1 a, $1 b) { return a * b; }

// Callers pass promoted integers, so this must name its type.
FUNCTION $1 ur_popcount__$1($1 x) { return popcount(x); }

FUNCTION f32 ur_from_half(u16 bits) { return vload_half(0, (PRIVATE half*)&bits); }

FUNCTION u16 ur_half_rte__$1($1 x) { u16 bits; vstore_half_rte(x, 0, (PRIVATE half*)&bits); return bits; }

FUNCTION u16 ur_half_rtz__$1($1 x) { u16 bits; vstore_half_rtz(x, 0, (PRIVATE half*)&bits); return bits; }

FUNCTION u16 ur_half_rtp__$1($1 x) { u16 bits; vstore_half_rtp(x, 0, (PRIVATE half*)&bits); return bits; }

FUNCTION u16 ur_half_rtn__$1($1 x) { u16 bits; vstore_half_rtn(x, 0, (PRIVATE half*)&bits); return bits; }

FUNCTION f32 ur_narrow_rtz(f64 x) { return convert_float_rtz(x); }

FUNCTION f32 ur_to_f32_rtz__$1($1 x) { return convert_float_rtz(x); }

FUNCTION f64 ur_to_f64_rtz__$1($1 x) { return convert_double_rtz(x); }

FUNCTION f32 ur_narrow_rtp(f64 x) { return convert_float_rtp(x); }

FUNCTION f32 ur_to_f32_rtp__$1($1 x) { return convert_float_rtp(x); }

FUNCTION f64 ur_to_f64_rtp__$1($1 x) { return convert_double_rtp(x); }

FUNCTION f32 ur_narrow_rtn(f64 x) { return convert_float_rtn(x); }

FUNCTION f32 ur_to_f32_rtn__$1($1 x) { return convert_float_rtn(x); }

FUNCTION f64 ur_to_f64_rtn__$1($1 x) { return convert_double_rtn(x); }

FUNCTION void ur_fence(u32 scope) {
#if defined(__opencl_c_atomic_order_seq_cst) && defined(__opencl_c_atomic_scope_device)
  atomic_work_item_fence(ALL_MEMORY, memory_order_seq_cst, memory_scope_device);
#else
  mem_fence(ALL_MEMORY);
#endif
}

FUNCTION $2 ur_atomic__$1__$2__$3($1 char* at, u32 scope, $2 x) { return atom_$3((volatile $1 $2*)at, x); }

FUNCTION $2 ur_compare_exchange__$1__$2($1 char* at, u32 scope, $2 expected, $2 x) {
  return atom_cmpxchg((volatile $1 $2*)at, expected, x);
}

FUNCTION $2 ur_atomic_sum__$1__$2($1 char* at, u32 scope, $2 x) { return ur_atomic_loop__$1__$2__plus(at, scope, x); }

FUNCTION u32 ur_lane(void) { return SUB_GROUPS_OR(get_sub_group_local_id(), 0); }

FUNCTION u32 ur_lanes(void) { return SUB_GROUPS_OR(get_sub_group_size(), 1); }

FUNCTION u32 ur_most_lanes(void) { return SUB_GROUPS_OR(get_max_sub_group_size(), 1); }

FUNCTION u32 ur_sub_group(void) { return SUB_GROUPS_OR(get_sub_group_id(), ur_item()); }

FUNCTION u32 ur_sub_groups(void) { return SUB_GROUPS_OR(get_num_sub_groups(), ur_items()); }

FUNCTION void ur_sub_group_barrier(void) { SUB_GROUPS_OR(sub_group_barrier(ALL_MEMORY), ); }

FUNCTION u32 ur_shuffle_word(u32 x, u32 lane) {
#ifdef cl_intel_subgroups
  return SUB_GROUPS_OR(intel_sub_group_shuffle(x, lane % ur_most_lanes()), x);
#else
  return SUB_GROUPS_OR(sub_group_shuffle(x, lane % ur_most_lanes()), x);
#endif
}

FUNCTION u32 ur_ballot(bool vote, u32 word) {
  return ur_across_lanes__u32__either(0, vote && ur_lane() / 32 == word ? 1u << ur_lane() % 32 : 0, 0);
}
