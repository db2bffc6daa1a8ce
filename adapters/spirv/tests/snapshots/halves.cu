FUNCTION void function0(global_ptr a80_0, u64 a81_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b82:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a80_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a81_0;
  return;
}

FUNCTION void function1(global_ptr a75_0, u16 a76_0, Launch launch) {
  u64 v1;
  b77:;
  v1 = (u64)(a76_0);
  function0(a75_0, v1, launch);
  return;
}

FUNCTION void function2(global_ptr a53_0, u16 a54_0, Launch launch) {
  u16 v1;
  b55:;
  v1 = (u16)(((u16)((u16)(((u16)a54_0) >> 0))));
  function1(a53_0, v1, launch);
  return;
}

FUNCTION void function3(global_ptr a59_0, bool a60_0, Launch launch) {
  u64 v1;
  b61:;
  v1 = (u64)(a60_0 ? ((u64)1u) : ((u64)0u));
  function0(a59_0, v1, launch);
  return;
}

FUNCTION void function4(global_ptr a65_0, u32 a66_0, Launch launch) {
  u64 v1;
  b67:;
  v1 = (u64)(a66_0);
  function0(a65_0, v1, launch);
  return;
}

FUNCTION void function5(global_ptr a70_0, f32 a71_0, Launch launch) {
  u32 v1;
  b72:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a71_0) >> 0))));
  function4(a70_0, v1, launch);
  return;
}

FUNCTION void function6(global_ptr a24_0, f32 a25_0, f32 a26_0, Launch launch) {
  u16 v1;
  u16 v2;
  u16 v3;
  u16 v4;
  u16 v5;
  bool v6;
  u16 v7;
  bool v8;
  u16 v9;
  f32 v10;
  u32 v11;
  f32 v12;
  b27:;
  v1 = (u16)(ur_half_rte__f32(a25_0));
  function2(a24_0, v1, launch);
  v2 = (u16)(ur_half_rte__f32(a26_0));
  function2(a24_0, v2, launch);
  v3 = (u16)(ur_half_rte__f32(ur_from_half(v1) + ur_from_half(((u16)15360u))));
  v4 = (u16)(ur_half_rte__f32(ur_from_half(v3) + ur_from_half(((u16)15360u))));
  function2(a24_0, v4, launch);
  v5 = (u16)(ur_half_rte__f32(ur_exact_product__f32(ur_from_half(v1), ur_from_half(v1))));
  function2(a24_0, v5, launch);
  v6 = (bool)(isinf(ur_from_half(v5)));
  function3(a24_0, v6, launch);
  v7 = (u16)(v2 ^ 0x8000);
  function2(a24_0, v7, launch);
  v8 = (bool)(ur_from_half(v7) < ur_from_half(v2));
  function3(a24_0, v8, launch);
  v9 = (u16)(ur_half_fma(v2, v1, ((u16)15360u)));
  function2(a24_0, v9, launch);
  v10 = (f32)(ur_from_half(v9));
  v11 = (u32)((i32)v10);
  function4(a24_0, v11, launch);
  v12 = (f32)(ur_from_half(v2));
  function5(a24_0, v12, launch);
  return;
}

KERNEL void kernel0(global_ptr a24, f32 a25, f32 a26, Launch launch) {
  function6(a24, a25, a26, launch);
}

