KERNEL void kernel0(global_ptr v0, global_ptr buffer) {
  bool v2, v3;
  u32 v1, v4, v5, v6;
  u64 v7;
  v1 = ur_atomic__u32__exch__b32__global__gpu__acquire((buffer + 0), 1u);
  ur_fence__acq_rel__gpu();
  v2 = v1 == 0u;
  v3 = !v2;
  v4 = v3 ? 0u : 1u;
  v5 = ur_atomic__u32__add__u32__global__gpu__relaxed((buffer + 4), v4);
  BARRIER;
  v6 = *(u32 GLOBAL*)(buffer + 4);
  v7 = (u64)v6;
  *(u64 GLOBAL volatile*)v0 = v7;
  return;
}

KERNEL void kernel1(global_ptr v0, global_ptr buffer) {
  bool v2, v3, v6, v7;
  u32 v1, v5;
  u64 v4, v8;
  v1 = ur_atomic__u32__exch__b32__global__gpu__acquire((buffer + 0), 1u);
  ur_fence__acq_rel__gpu();
  v2 = v1 == 0u;
  v3 = !v2;
  v4 = v3 ? 1ul : 0ul;
  *(u64 GLOBAL volatile*)v0 = v4;
  ur_fence__acq_rel__gpu();
  *(u32 GLOBAL volatile*)(buffer + 0) = 0u;
  v5 = ur_atomic__u32__exch__b32__global__gpu__acquire((buffer + 0), 1u);
  ur_fence__acq_rel__gpu();
  v6 = v5 == 0u;
  v7 = !v6;
  v8 = v7 ? 1ul : 0ul;
  *(u64 GLOBAL volatile*)v0 = v8;
  return;
}

