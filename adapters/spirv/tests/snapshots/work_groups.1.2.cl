FUNCTION void function0(global_ptr a102_0, u64 a103_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b104:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a102_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a103_0;
  return;
}

FUNCTION void function1(global_ptr a87_0, u32 a88_0) {
  u64 v1;
  b89:;
  v1 = (u64)(a88_0);
  function0(a87_0, v1);
  return;
}

FUNCTION void function2(global_ptr a92_0, f32 a93_0) {
  u32 v1;
  b94:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a93_0) >> 0))));
  function1(a92_0, v1);
  return;
}

FUNCTION void function3(global_ptr a97_0, bool a98_0) {
  u64 v1;
  b99:;
  v1 = (u64)(a98_0 ? ((u64)1u) : ((u64)0u));
  function0(a97_0, v1);
  return;
}

FUNCTION void function4(global_ptr a45_0, global_ptr buffer, local_ptr scratch, local_ptr shared39) {
  char v1[8] ALIGN(8);
  char v2[8] ALIGN(8);
  u64 v3;
  u32 v4;
  u32 v5;
  f32 v6;
  u32 v7;
  u64 v8;
  f32 v9;
  u32 v10;
  u32 v11;
  f32 v12;
  u32 v13;
  u32 v14;
  u32 v15;
  bool v16;
  bool v17;
  bool v18;
  local_ptr v19;
  global_ptr v20;
  global_ptr v21;
  local_ptr v22;
  global_ptr v23;
  u32 v24;
  u64 v25;
  u64 v26;
  local_ptr v27;
  u32 v28;
  (*(PRIVATE u64*)(v2 + 0)) = GLOBAL_INDEX;
  v20 = (global_ptr)(buffer + 0);
  b46:;
  v3 = (u64)((*(PRIVATE u64*)(v2 + 0)));
  v4 = (u32)(v3);
  v5 = (u32)(v4 - ((u32)2u));
  v6 = (f32)(((i32)v5));
  v7 = (u32)(ur_across_items__u32__plus(0, v4, 0, scratch));
  function1(a45_0, v7);
  v8 = (u64)(ur_across_items__u64__plus(1, v3, 0, scratch));
  function0(a45_0, v8);
  v9 = (f32)(ur_across_items__f32__plus(2, v6, 0, scratch));
  function2(a45_0, v9);
  v10 = (u32)(ur_across_items__i32__min(0, ((i32)v5), MOST_i32, scratch));
  function1(a45_0, v10);
  v11 = (u32)(ur_across_items__u32__max(0, v5, 0, scratch));
  function1(a45_0, v11);
  v12 = (f32)(ur_across_items__f32__fmin(2, v6, ur_infinity(), scratch));
  function2(a45_0, v12);
  v13 = (u32)(ur_across_items__u32__times(2, v5, 1, scratch));
  function1(a45_0, v13);
  v14 = (u32)(ur_across_items__u32__differs(1, v4, 0, scratch));
  function1(a45_0, v14);
  v15 = (u32)(ur_broadcast__u32(v4, ((u64)4u) + get_local_size(0) * (0), scratch));
  function1(a45_0, v15);
  v16 = (bool)(v4 > ((u32)3u));
  v17 = (bool)(ur_across_items__bool__both(0, v16, -1, scratch));
  function3(a45_0, v17);
  v18 = (bool)(ur_across_items__bool__either(0, v16, 0, scratch));
  function3(a45_0, v18);
  v19 = (local_ptr)(shared39);
  v21 = (global_ptr)(v20);
  for (u64 index = ur_item(); index < ((u64)3u); index += ur_items()) {
  v22 = (local_ptr)(v19 + index * 4 * 1);
  v23 = (global_ptr)(v21 + index * 4 * ((u64)2u));
  v24 = (u32)((*(GLOBAL u32*)(v23 + 0)));
  (*(LOCAL u32*)(v22 + 0)) = v24;
  }
  v25 = (u64)(0);
  (*(PRIVATE u64*)(v1 + 0)) = v25;
  BARRIER;
  v26 = (u64)(v3 % ((u64)3u));
  v27 = (local_ptr)(shared39 + (i64)((i64)v26) * 4);
  v28 = (u32)((*(LOCAL u32*)(v27 + 0)));
  function1(a45_0, v28);
  return;
}

KERNEL void kernel0(global_ptr a45, global_ptr buffer) {
  SHARED char scratch[512] ALIGN(8);
  SHARED char shared39[24] ALIGN(4);
  function4(a45, buffer, scratch, shared39);
}

