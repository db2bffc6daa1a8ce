FUNCTION void function0(global_ptr a70_0, u64 a71_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b72:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a70_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a71_0;
  return;
}

FUNCTION void function1(global_ptr a60_0, u32 a61_0, Launch launch) {
  u64 v1;
  b62:;
  v1 = (u64)(a61_0);
  function0(a60_0, v1, launch);
  return;
}

FUNCTION void function2(global_ptr a65_0, bool a66_0, Launch launch) {
  u64 v1;
  b67:;
  v1 = (u64)(a66_0 ? ((u64)1u) : ((u64)0u));
  function0(a65_0, v1, launch);
  return;
}

FUNCTION void function3(global_ptr a27_0, u32 a28_0, u32 a29_0, f32 a30_0, Launch launch) {
  bool v1;
  u32 v2;
  u32 v3;
  u32 v4;
  u32 v5;
  u64 v6;
  u64 v7;
  u64 v8;
  bool v9;
  f32 v10;
  u32 v11;
  u32 v12;
  f32 v13;
  u8 v14;
  u32 v15;
  u32 v16;
  u32 v17;
  b31:;
  v1 = (bool)(a29_0 < ((u32)4u));
  v2 = (u32)(a28_0 << a29_0);
  v3 = (u32)(v1 ? v2 : a28_0);
  function1(a27_0, v3, launch);
  v4 = (u32)(((i32)a28_0) >> ((i32)((u32)40u)));
  v5 = (u32)(v1 ? v4 : a28_0);
  function1(a27_0, v5, launch);
  v6 = (u64)(a28_0);
  v7 = (u64)(v6 >> ((u64)64u));
  v8 = (u64)(v1 ? v7 : v6);
  function0(a27_0, v8, launch);
  v9 = (bool)(a29_0 >= ((u32)32u));
  function2(a27_0, v9, launch);
  v10 = (f32)(a30_0);
  v11 = (u32)((i32)v10);
  v12 = (u32)(v1 ? v11 : a28_0);
  function1(a27_0, v12, launch);
  v13 = (f32)((1e3f));
  v14 = (u8)((i32)v13);
  v15 = (u32)(v14);
  v16 = (u32)(v1 ? v15 : a28_0);
  function1(a27_0, v16, launch);
  v17 = (u32)(((u32)0u) & ((u32)0u));
  function1(a27_0, v17, launch);
  function1(a27_0, a28_0, launch);
  return;
}

KERNEL void kernel0(global_ptr a27, u32 a28, u32 a29, f32 a30, Launch launch) {
  function3(a27, a28, a29, a30, launch);
}

