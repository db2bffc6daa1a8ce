FUNCTION void function0(PRIVATE u32* result0, PRIVATE f32* result1, PRIVATE f32* result2, u32 a30_0, f32 a31_0) {
  b32:;
  *result0 = a30_0;
  *result1 = a31_0;
  *result2 = (2e0f);
  return;
}

FUNCTION void function1(global_ptr a86_0, u64 a87_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b88:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a86_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a87_0;
  return;
}

FUNCTION void function2(global_ptr a75_0, u32 a76_0) {
  u64 v1;
  b77:;
  v1 = (u64)(a76_0);
  function1(a75_0, v1);
  return;
}

FUNCTION void function3(global_ptr a81_0, f32 a82_0) {
  u32 v1;
  b83:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a82_0) >> 0))));
  function2(a81_0, v1);
  return;
}

FUNCTION void function4(global_ptr a67_0, f32 a68_0, f32 a68_1) {
  b69:;
  function3(a67_0, a68_0);
  function3(a67_0, a68_1);
  return;
}

FUNCTION void function5(private_ptr a4_0, private_ptr a3_0) {
  private_ptr v1;
  u32 v2;
  u32 v3;
  u8 v4;
  u8 v5;
  u8 v6;
  u8 v7;
  u8 v8;
  u8 v9;
  u8 v10;
  u8 v11;
  u8 v12;
  u8 v13;
  u8 v14;
  u8 v15;
  u8 v16;
  u8 v17;
  u8 v18;
  u8 v19;
  b36:;
  v1 = (private_ptr)(a3_0);
  v2 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  v3 = (u32)(v2 + ((u32)100u));
  (*(PRIVATE u32*)(v1 + 0)) = v3;
  v4 = (u8)((*(PRIVATE u8*)(a3_0 + 0)));
  v5 = (u8)((*(PRIVATE u8*)(a3_0 + 1)));
  v6 = (u8)((*(PRIVATE u8*)(a3_0 + 2)));
  v7 = (u8)((*(PRIVATE u8*)(a3_0 + 3)));
  v8 = (u8)((*(PRIVATE u8*)(a3_0 + 4)));
  v9 = (u8)((*(PRIVATE u8*)(a3_0 + 5)));
  v10 = (u8)((*(PRIVATE u8*)(a3_0 + 6)));
  v11 = (u8)((*(PRIVATE u8*)(a3_0 + 7)));
  v12 = (u8)((*(PRIVATE u8*)(a3_0 + 8)));
  v13 = (u8)((*(PRIVATE u8*)(a3_0 + 9)));
  v14 = (u8)((*(PRIVATE u8*)(a3_0 + 10)));
  v15 = (u8)((*(PRIVATE u8*)(a3_0 + 11)));
  v16 = (u8)((*(PRIVATE u8*)(a3_0 + 12)));
  v17 = (u8)((*(PRIVATE u8*)(a3_0 + 13)));
  v18 = (u8)((*(PRIVATE u8*)(a3_0 + 14)));
  v19 = (u8)((*(PRIVATE u8*)(a3_0 + 15)));
  (*(PRIVATE u8*)(a4_0 + 0)) = v4;
  (*(PRIVATE u8*)(a4_0 + 1)) = v5;
  (*(PRIVATE u8*)(a4_0 + 2)) = v6;
  (*(PRIVATE u8*)(a4_0 + 3)) = v7;
  (*(PRIVATE u8*)(a4_0 + 4)) = v8;
  (*(PRIVATE u8*)(a4_0 + 5)) = v9;
  (*(PRIVATE u8*)(a4_0 + 6)) = v10;
  (*(PRIVATE u8*)(a4_0 + 7)) = v11;
  (*(PRIVATE u8*)(a4_0 + 8)) = v12;
  (*(PRIVATE u8*)(a4_0 + 9)) = v13;
  (*(PRIVATE u8*)(a4_0 + 10)) = v14;
  (*(PRIVATE u8*)(a4_0 + 11)) = v15;
  (*(PRIVATE u8*)(a4_0 + 12)) = v16;
  (*(PRIVATE u8*)(a4_0 + 13)) = v17;
  (*(PRIVATE u8*)(a4_0 + 14)) = v18;
  (*(PRIVATE u8*)(a4_0 + 15)) = v19;
  return;
}

FUNCTION private_ptr function6(private_ptr a41_0, private_ptr a42_0) {
  u32 v1;
  u32 v2;
  bool v3;
  private_ptr v4;
  b43:;
  v1 = (u32)((*(PRIVATE u32*)(a41_0 + 0)));
  v2 = (u32)((*(PRIVATE u32*)(a42_0 + 0)));
  v3 = (bool)(v1 > v2);
  v4 = (private_ptr)(v3 ? a41_0 : a42_0);
  return v4;
}

FUNCTION void function7(global_ptr a48_0, u32 a49_0, f32 a50_0) {
  char v1[16] ALIGN(8);
  char v2[16] ALIGN(8);
  u32 v3;
  f32 v4;
  f32 v5;
  char v6[16] ALIGN(8);
  u64 v7;
  u64 v8;
  private_ptr v9;
  private_ptr v10;
  u32 v11;
  private_ptr v12;
  u32 v13;
  b51:;
  function0(&v3, &v4, &v5, a49_0, a50_0);
  function4(a48_0, v4, v5);
  (*(PRIVATE u32*)(v1 + 0)) = v3;
  (*(PRIVATE f32*)(v1 + 8)) = v4;
  (*(PRIVATE f32*)(v1 + 12)) = v5;
  v7 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v8 = (u64)((*(PRIVATE u64*)(v1 + 8)));
  (*(PRIVATE u64*)(v6 + 0)) = v7;
  (*(PRIVATE u64*)(v6 + 8)) = v8;
  function5(v2, v6);
  v9 = (private_ptr)(v1);
  v10 = (private_ptr)(v2);
  v11 = (u32)((*(PRIVATE u32*)(v9 + 0)));
  function2(a48_0, v11);
  v12 = function6(v9, v10);
  v13 = (u32)((*(PRIVATE u32*)(v12 + 0)));
  function2(a48_0, v13);
  return;
}

KERNEL void kernel0(global_ptr a48, u32 a49, f32 a50) {
  function7(a48, a49, a50);
}

