FUNCTION void function0(global_ptr a60_0, u64 a61_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b62:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a60_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a61_0;
  return;
}

FUNCTION void function1(global_ptr a54_0, u32 a55_0) {
  u64 v1;
  b56:;
  v1 = (u64)(a55_0);
  function0(a54_0, v1);
  return;
}

FUNCTION void function2(global_ptr a48_0, f32 a49_0) {
  u32 v1;
  b50:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a49_0) >> 0))));
  function1(a48_0, v1);
  return;
}

FUNCTION void function3(global_ptr a22_0, f32 a23_0) {
  f32 v1;
  b24:;
  v1 = (f32)(a23_0 + (1e0f));
  function2(a22_0, v1);
  return;
}

KERNEL void kernel0(global_ptr a22, f32 a23) {
  function3(a22, a23);
}

FUNCTION void function4(global_ptr a28_0) {
  b29:;
  return;
}

KERNEL void kernel1(global_ptr a28) {
  function4(a28);
}

FUNCTION void function5(global_ptr a30_0, f32 a31_0) {
  f32 v1;
  b32:;
  v1 = (f32)(a31_0 + (1e0f));
  function2(a30_0, v1);
  return;
}

KERNEL void kernel2(global_ptr a30, f32 a31) {
  function5(a30, a31);
}

FUNCTION void function6(global_ptr a43_0, f32 a44_0) {
  f32 v1;
  b45:;
  v1 = (f32)(a44_0 + (1e0f));
  function2(a43_0, v1);
  return;
}

KERNEL void kernel3(global_ptr a43, f32 a44) {
  function6(a43, a44);
}

// cannot translate the kernel "calls_an_instruction_for_graphics": OpDPdx is not supported
