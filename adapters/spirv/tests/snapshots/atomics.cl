FUNCTION void function0(global_ptr a110_0, u64 a111_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b112:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a110_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a111_0;
  return;
}

FUNCTION void function1(global_ptr a100_0, u32 a101_0) {
  u64 v1;
  b102:;
  v1 = (u64)(a101_0);
  function0(a100_0, v1);
  return;
}

FUNCTION void function2(global_ptr a105_0, f32 a106_0) {
  u32 v1;
  b107:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a106_0) >> 0))));
  function1(a105_0, v1);
  return;
}

FUNCTION void function3(global_ptr a41_0, u32 a42_0, global_ptr buffer) {
  global_ptr v1;
  u32 v2;
  u32 v3;
  u32 v4;
  u32 v5;
  u32 v6;
  u32 v7;
  u32 v8;
  u32 v9;
  u32 v10;
  u32 v11;
  u32 v12;
  u32 v13;
  u32 v14;
  u32 v15;
  u32 v16;
  u32 v17;
  f32 v18;
  global_ptr v19;
  f32 v20;
  f32 v21;
  f32 v22;
  f32 v23;
  v1 = (global_ptr)(buffer + 0);
  v19 = (global_ptr)(buffer + 16);
  b43:;
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v2 = (u32)(ur_atomic__GLOBAL__u32__add((global_ptr)v1, ((u32)1u), ((u32)10u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v2);
  if (((u32)770u) & 28) ur_fence(((u32)1u));
  v3 = (u32)(ur_atomic__GLOBAL__u32__add((global_ptr)v1, ((u32)1u), -((u32)3u)));
  if (((u32)770u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v3);
  if (((u32)772u) & 28) ur_fence(((u32)1u));
  v4 = (u32)(ur_atomic__GLOBAL__u32__add((global_ptr)v1, ((u32)1u), 1));
  if (((u32)772u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v4);
  if (((u32)776u) & 28) ur_fence(((u32)2u));
  v5 = (u32)(ur_atomic__GLOBAL__u32__add((global_ptr)v1, ((u32)2u), -1));
  if (((u32)776u) & 26) ur_fence(((u32)2u));
  function1(a41_0, v5);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v6 = (u32)(ur_atomic__GLOBAL__u32__and((global_ptr)v1, ((u32)1u), ((u32)10u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v6);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v7 = (u32)(ur_atomic__GLOBAL__u32__or((global_ptr)v1, ((u32)1u), ((u32)3u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v7);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v8 = (u32)(ur_atomic__GLOBAL__u32__xor((global_ptr)v1, ((u32)1u), ((u32)5u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v8);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v9 = (u32)(ur_atomic__GLOBAL__u32__min((global_ptr)v1, ((u32)1u), a42_0));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v9);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v10 = (u32)(ur_atomic__GLOBAL__i32__min((global_ptr)v1, ((i32)((u32)1u)), ((i32)a42_0)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v10);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v11 = (u32)(ur_atomic__GLOBAL__i32__max((global_ptr)v1, ((i32)((u32)1u)), ((i32)((u32)3u))));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v11);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v12 = (u32)(ur_atomic__GLOBAL__u32__max((global_ptr)v1, ((u32)1u), a42_0));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v12);
  if (((u32)784u) & 28) ur_fence(((u32)1u));
  v13 = (u32)(ur_atomic_loop__GLOBAL__u32__second((global_ptr)v1, ((u32)1u), ((u32)5u)));
  if (((u32)784u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v13);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v14 = (u32)(ur_compare_exchange__GLOBAL__u32((global_ptr)v1, ((u32)1u), ((u32)3u), ((u32)10u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v14);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v15 = (u32)(ur_compare_exchange__GLOBAL__u32((global_ptr)v1, ((u32)1u), ((u32)5u), ((u32)10u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v15);
  if (((u32)770u) & 28) ur_fence(((u32)1u));
  v16 = (u32)((*(volatile GLOBAL u32*)(v1 + 0)));
  if (((u32)770u) & 26) ur_fence(((u32)1u));
  function1(a41_0, v16);
  if (((u32)772u) & 28) ur_fence(((u32)1u));
  (*(volatile GLOBAL u32*)(v1 + 0)) = ((u32)3u);
  if (((u32)772u) & 26) ur_fence(((u32)1u));
  v17 = (u32)((*(GLOBAL u32*)(v1 + 0)));
  function1(a41_0, v17);
  v18 = (f32)(-(2e0f));
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v20 = (f32)(ur_atomic_loop__GLOBAL__f32__fmin((global_ptr)v19, ((u32)1u), v18));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function2(a41_0, v20);
  v21 = (f32)(-(3e0f));
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v22 = (f32)(ur_atomic_loop__GLOBAL__f32__fmax((global_ptr)v19, ((u32)1u), v21));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function2(a41_0, v22);
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v23 = (f32)(ur_atomic_loop__GLOBAL__f32__second((global_ptr)v19, ((u32)1u), (0e0f)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  function2(a41_0, v23);
  return;
}

KERNEL void kernel0(global_ptr a41, u32 a42, global_ptr buffer) {
  function3(a41, a42, buffer);
}

FUNCTION void function4(global_ptr a86_0, global_ptr buffer, local_ptr shared36) {
  char v1[8] ALIGN(8);
  u64 v2;
  u32 v3;
  u32 v4;
  global_ptr v5;
  u64 v6;
  global_ptr v7;
  f32 v8;
  u32 v9;
  u64 v10;
  f32 v11;
  (*(PRIVATE u64*)(v1 + 0)) = ur_item();
  v5 = (global_ptr)(buffer + 8);
  v7 = (global_ptr)(buffer + 16);
  b87:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u32)(v2);
  if (((u32)0u) & 28) ur_fence(((u32)2u));
  (*(volatile LOCAL u32*)(shared36 + 0)) = ((u32)0u);
  if (((u32)0u) & 26) ur_fence(((u32)2u));
  BARRIER;
  if (((u32)0u) & 28) ur_fence(((u32)2u));
  v4 = (u32)(ur_atomic__LOCAL__u32__add((local_ptr)shared36, ((u32)2u), v3));
  if (((u32)0u) & 26) ur_fence(((u32)2u));
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v6 = (u64)(ur_atomic__GLOBAL__u64__add((global_ptr)v5, ((u32)1u), ((u64)2147483648u)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  if (((u32)0u) & 28) ur_fence(((u32)1u));
  v8 = (f32)(ur_atomic_sum__GLOBAL__f32((global_ptr)v7, ((u32)1u), (5e-1f)));
  if (((u32)0u) & 26) ur_fence(((u32)1u));
  if (((u32)776u) & 30) ur_fence(((u32)1u));
  BARRIER;
  v9 = (u32)((*(LOCAL u32*)(shared36 + 0)));
  function1(a86_0, v9);
  v10 = (u64)((*(GLOBAL u64*)(v5 + 0)));
  function0(a86_0, v10);
  v11 = (f32)((*(GLOBAL f32*)(v7 + 0)));
  function2(a86_0, v11);
  return;
}

KERNEL void kernel1(global_ptr a86, global_ptr buffer) {
  SHARED char shared36[4] ALIGN(4);
  function4(a86, buffer, shared36);
}

