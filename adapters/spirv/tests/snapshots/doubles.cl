FUNCTION void function0(global_ptr a73_0, u64 a74_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b75:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a73_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a74_0;
  return;
}

FUNCTION void function1(global_ptr a52_0, f64 a53_0) {
  u64 v1;
  b54:;
  v1 = (u64)(((u64)((u64)(ur_bits__f64__u64(a53_0) >> 0))));
  function0(a52_0, v1);
  return;
}

FUNCTION void function2(global_ptr a57_0, bool a58_0) {
  u64 v1;
  b59:;
  v1 = (u64)(a58_0 ? ((u64)1u) : ((u64)0u));
  function0(a57_0, v1);
  return;
}

FUNCTION void function3(global_ptr a68_0, u32 a69_0) {
  u64 v1;
  b70:;
  v1 = (u64)(a69_0);
  function0(a68_0, v1);
  return;
}

FUNCTION void function4(global_ptr a62_0, f32 a63_0) {
  u32 v1;
  b64:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a63_0) >> 0))));
  function3(a62_0, v1);
  return;
}

FUNCTION void function5(global_ptr a25_0, f64 a26_0, f64 a27_0, u64 a28_0) {
  f64 v1;
  f64 v2;
  f64 v3;
  bool v4;
  f32 v5;
  f32 v6;
  f64 v7;
  f64 v8;
  f64 v9;
  f64 v10;
  u64 v11;
  b29:;
  v1 = (f64)(a26_0 + a27_0);
  function1(a25_0, v1);
  v2 = (f64)((1e0) / v1);
  function1(a25_0, v2);
  v3 = (f64)(ur_sqrt__f64(a27_0));
  function1(a25_0, v3);
  v4 = (bool)(v1 > (3e-1));
  function2(a25_0, v4);
  v5 = (f32)(a26_0);
  function4(a25_0, v5);
  v6 = (f32)(ur_narrow_rtz(a26_0));
  function4(a25_0, v6);
  v7 = (f64)(v5);
  function1(a25_0, v7);
  v8 = (f64)(a28_0);
  function1(a25_0, v8);
  v9 = (f64)(ur_to_f64_rtp__u64(a28_0));
  function1(a25_0, v9);
  v10 = (f64)(v9);
  v11 = (u64)((u64)v10);
  function0(a25_0, v11);
  return;
}

KERNEL void kernel0(global_ptr a25, f64 a26, f64 a27, u64 a28) {
  function5(a25, a26, a27, a28);
}

