FUNCTION void function0(global_ptr a66_0, u64 a67_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b68:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a66_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a67_0;
  return;
}

FUNCTION void function1(global_ptr a55_0, u32 a56_0) {
  u64 v1;
  b57:;
  v1 = (u64)(a56_0);
  function0(a55_0, v1);
  return;
}

FUNCTION void function2(private_ptr a7_0, u32 a29_0) {
  u32 p32_0;
  u32 p34_0;
  u32 v1;
  u32 v2;
  u32 v3;
  u32 v4;
  bool v5;
  b30:;
  p32_0 = ((u32)0u);
  p34_0 = ((u32)0u);
  goto b31;
  b31:;
  v1 = (u32)(p32_0);
  v2 = (u32)(p34_0);
  v3 = (u32)(((i32)v2) + ((i32)v1));
  v4 = (u32)(v1 + ((u32)1u));
  v5 = (bool)(v4 < a29_0);
  p32_0 = v4;
  p34_0 = v3;
  if (v5) goto b31; else goto b36;
  b36:;
  (*(PRIVATE u32*)(a7_0 + 0)) = v3;
  return;
}

FUNCTION void function3(global_ptr a61_0, f32 a62_0) {
  u32 v1;
  b63:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a62_0) >> 0))));
  function1(a61_0, v1);
  return;
}

FUNCTION void function4(global_ptr a37_0, u32 a38_0, f32 a39_0) {
  u32 p53_0;
  char v1[4] ALIGN(4);
  bool v2;
  u32 v3;
  private_ptr v4;
  u32 v5;
  f32 v6;
  u32 v7;
  b40:;
  v2 = (bool)(a38_0 > ((u32)0u));
  ASSUME(v2);
  v3 = (u32)(a38_0);
  function1(a37_0, v3);
  v4 = (private_ptr)(v1);
  function2(v4, v3);
  v5 = (u32)((*(PRIVATE u32*)(v4 + 0)));
  function1(a37_0, v5);
  v6 = (f32)(a39_0 + a39_0);
  function3(a37_0, v6);
  p53_0 = ((u32)0u);
  if (v2) goto b52; else goto b51;
  b52:;
  p53_0 = ((u32)1u);
  goto b51;
  b51:;
  v7 = (u32)(p53_0);
  function1(a37_0, v7);
  return;
}

KERNEL void kernel0(global_ptr a37, u32 a38, f32 a39) {
  function4(a37, a38, a39);
}

