// What every translation to CUDA C++ starts with.
// SPIR-V reads memory as any type.
#define TYPE(ty, name) typedef ty __attribute__((may_alias)) name;
TYPE(signed char, i8) TYPE(short, i16) TYPE(int, i32) TYPE(long long, i64)
TYPE(unsigned char, u8) TYPE(unsigned short, u16) TYPE(unsigned, u32) TYPE(unsigned long long, u64)
TYPE(float, f32) TYPE(double, f64)
TYPE(char*, private_ptr) TYPE(char*, local_ptr) TYPE(char*, constant_ptr)
TYPE(char*, global_ptr) TYPE(char*, generic_ptr)
// NVRTC takes an alignment from a member, and not from a typedef.
template <class T, int bytes> struct __attribute__((may_alias)) Aligned {
  T __attribute__((aligned(bytes))) value;
};
#define PRIVATE
#define LOCAL
#define CONSTANT
#define GLOBAL
#define GENERIC
#define KERNEL extern "C" __global__
#define FUNCTION static inline
#define APART static __noinline__
#define SHARED __shared__
#define READ_ONLY extern __device__ const
#define WRITABLE __device__
#define RESTRICT __restrict__
#define ALIGN(bytes) __attribute__((aligned(bytes)))
#define ASSUME __builtin_assume
#define TRAP __trap()
#define BARRIER __syncthreads()
#define GROUP_SIZE(x, y, z) __launch_bounds__(x * y * z)
#define SUB_GROUP_SIZE(size)
#define OWN(name) name
#define OWN_FOR_FLOATS(name) name##f
struct Launch { u64 offset[3], dimensions; };
struct LaunchWithBuffer { Launch launch; global_ptr buffer; };
extern __shared__ ALIGN(128) char dynamic_shared[];
#define AXIS(of, axis) (u64)(axis == 0 ? of.x : axis == 1 ? of.y : of.z)
#define get_local_id(axis) AXIS(threadIdx, axis)
#define get_local_size(axis) AXIS(blockDim, axis)
#define get_group_id(axis) AXIS(blockIdx, axis)
#define get_num_groups(axis) AXIS(gridDim, axis)
#define get_global_size(axis) (get_num_groups(axis) * get_local_size(axis))
#define get_global_offset(axis) launch.offset[axis]
#define ID_WITHOUT_OFFSET(axis) (get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define get_global_id(axis) (ID_WITHOUT_OFFSET(axis) + get_global_offset(axis))
#define get_work_dim() launch.dimensions
#define ENQUEUED_LOCAL_SIZE get_local_size
// An atomic has a scope from sm_60 on, and an order from sm_70 on. Before that it needs fences.
#if __CUDA_ARCH__ >= 700
#define ORDER(order, scope) "." #order "." #scope
#define OLD_FENCE(order)
#else
#define ORDER(order, scope) OLD_SCOPE(scope)
#define OLD_FENCE(order) if (!IS_RELAXED_##order) __threadfence_system();
enum { IS_RELAXED_relaxed = 1, IS_RELAXED_acquire = 0, IS_RELAXED_release = 0, IS_RELAXED_acq_rel = 0 };
#endif
#if __CUDA_ARCH__ >= 600
#define OLD_SCOPE(scope) "." #scope
#else
#define OLD_SCOPE(scope)
#endif
// How PTX names a space, how it takes an address there, and the register for each type.
#define SPACE_global ".global"
#define SPACE_local ".shared"
#define ADDRESS_global(pointer) "l"(__cvta_generic_to_global(pointer))
#define ADDRESS_local(pointer) "r"((u32)__cvta_generic_to_shared(pointer))
#define REGISTER_u32 "r"
#define REGISTER_i32 "r"
#define REGISTER_u64 "l"
#define REGISTER_i64 "l"
#define REGISTER_f32 "f"
#define REGISTER_f64 "d"
#define BITS_u32 ".b32"
#define BITS_u64 ".b64"
#define REDUCE_plus __reduce_add_sync
#define REDUCE_min __reduce_min_sync
#define REDUCE_max __reduce_max_sync
#define REDUCE_both __reduce_and_sync
#define REDUCE_either __reduce_or_sync
#define REDUCE_differs __reduce_xor_sync
// The lane of its run beyond which each kind of shuffle does not read.
enum { LIMIT_up = 0, LIMIT_down = 31, LIMIT_bfly = 31, LIMIT_idx = 31 };
