FUNCTION u32 function0(private_ptr a3_0, private_ptr a4_0) {
  private_ptr v1;
  private_ptr v2;
  u32 v3;
  b25:;
  v1 = (private_ptr)(a3_0);
  (*(volatile PRIVATE u32*)(v1 + 0)) = ((u32)100u);
  v2 = (private_ptr)(a4_0);
  v3 = (u32)((*(volatile PRIVATE u32*)(v2 + 0)));
  return v3;
}

FUNCTION u32 function1(private_ptr a5_0) {
  char v1[4] ALIGN(4);
  u32 v2;
  char v3[4] ALIGN(4);
  u32 v4;
  u32 v5;
  b30:;
  v2 = (u32)((*(PRIVATE u32*)(a5_0 + 0)));
  (*(PRIVATE u32*)(v1 + 0)) = v2;
  v4 = (u32)((*(PRIVATE u32*)(a5_0 + 0)));
  (*(PRIVATE u32*)(v3 + 0)) = v4;
  v5 = function0(v1, v3);
  return v5;
}

FUNCTION void function2(global_ptr a55_0, u64 a56_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b57:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a55_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a56_0;
  return;
}

FUNCTION void function3(global_ptr a49_0, u32 a50_0, Launch launch) {
  u64 v1;
  b51:;
  v1 = (u64)(a50_0);
  function2(a49_0, v1, launch);
  return;
}

FUNCTION u32 function4(private_ptr a6_0, private_ptr a33_0) {
  private_ptr v1;
  u32 v2;
  b34:;
  (*(volatile PRIVATE u32*)(a33_0 + 0)) = ((u32)100u);
  v1 = (private_ptr)(a6_0);
  v2 = (u32)((*(volatile PRIVATE u32*)(v1 + 0)));
  return v2;
}

FUNCTION void function5(global_ptr a37_0, u32 a38_0, Launch launch) {
  char v1[4] ALIGN(4);
  private_ptr v2;
  char v3[4] ALIGN(4);
  u32 v4;
  u32 v5;
  u32 v6;
  char v7[4] ALIGN(4);
  u32 v8;
  u32 v9;
  b39:;
  v2 = (private_ptr)(v1);
  (*(PRIVATE u32*)(v2 + 0)) = a38_0;
  v4 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  (*(PRIVATE u32*)(v3 + 0)) = v4;
  v5 = function1(v3);
  function3(a37_0, v5, launch);
  v6 = (u32)((*(PRIVATE u32*)(v2 + 0)));
  function3(a37_0, v6, launch);
  v8 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  (*(PRIVATE u32*)(v7 + 0)) = v8;
  v9 = function4(v7, v2);
  function3(a37_0, v9, launch);
  return;
}

KERNEL void kernel0(global_ptr a37, u32 a38, Launch launch) {
  function5(a37, a38, launch);
}

