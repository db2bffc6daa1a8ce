// What every translation to OpenCL C starts with, after the macros that describe the device.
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
#define CONSTANT __constant
#define GLOBAL __global
#if HAS_GENERIC
#define GENERIC __generic
#else
// A generic pointer then has its space in its two top bits, which are zero for global memory.
#define GENERIC __global
#define TAG_SHIFT 62
enum { TAG_global, TAG_private, TAG_local, TAG_constant };
#endif
TYPE(PRIVATE char*, private_ptr) TYPE(LOCAL char*, local_ptr) TYPE(CONSTANT char*, constant_ptr)
TYPE(GLOBAL char*, global_ptr) TYPE(GENERIC char*, generic_ptr)
#define PTX_SPACE_local "shared"
#define PTX_SPACE_constant "const"
#define PTX_SPACE_global "global"
#define KERNEL __kernel
#define FUNCTION static
#define APART static
#define SHARED __local
#define READ_ONLY __constant
#define RESTRICT restrict
#define ALIGN(bytes) __attribute__((aligned(bytes)))
#define ASSUME(fact)
#define TRAP
#define ALL_MEMORY (CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#define BARRIER barrier(ALL_MEMORY)
#define GROUP_SIZE(x, y, z) __attribute__((reqd_work_group_size(x, y, z)))
#define SUB_GROUP_SIZE(size) __attribute__((intel_reqd_sub_group_size(size)))
#define OWN(name) name
#define OWN_FOR_FLOATS(name) name
#define ID_WITHOUT_OFFSET(axis) (get_global_id(axis) - get_global_offset(axis))
// Only from version 2.0 on can the last work-group be smaller than the others.
#if __OPENCL_C_VERSION__ >= 200
#define ENQUEUED_LOCAL_SIZE get_enqueued_local_size
#else
#define ENQUEUED_LOCAL_SIZE get_local_size
#endif
#if HAS_SUB_GROUPS
#define WITH_SUB_GROUPS(asked, alone) asked
#else
#define WITH_SUB_GROUPS(asked, alone) alone
#endif
#define atom_exch atom_xchg
