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

FUNCTION void function1(global_ptr a56_0, u64 a57_0, u64 a57_1, u64 a57_2, Launch launch) {
  b58:;
  function0(a56_0, a57_0, launch);
  function0(a56_0, a57_1, launch);
  function0(a56_0, a57_2, launch);
  return;
}

FUNCTION void function2(global_ptr a65_0, u8 a66_0, Launch launch) {
  u64 v1;
  b67:;
  v1 = (u64)(a66_0);
  function0(a65_0, v1, launch);
  return;
}

FUNCTION void function3(global_ptr a36_0, u32 a37_0, Launch launch, global_ptr buffer, local_ptr shared8, local_ptr shared31) {
  char v1[1] ALIGN(1);
  char v2[1] ALIGN(1);
  global_ptr v3;
  u8 v4;
  global_ptr v5;
  u64 v6;
  u64 v7;
  u64 v8;
  u64 v9;
  u64 v10;
  u64 v11;
  char v12[32] ALIGN(32);
  u64 v13;
  u64 v14;
  u64 v15;
  u8 v16;
  v3 = (global_ptr)(buffer + 1);
  v5 = (global_ptr)(buffer + 0);
  (*(PRIVATE u64*)(v12 + 0)) = get_local_size(0);
  (*(PRIVATE u64*)(v12 + 8)) = get_local_size(1);
  (*(PRIVATE u64*)(v12 + 16)) = get_local_size(2);
  b38:;
  v4 = (u8)((*(GLOBAL u8*)(v3 + 0)));
  (*(volatile LOCAL u8*)(shared31 + 0)) = v4;
  (*(volatile PRIVATE u8*)(v1 + 0)) = v4;
  v6 = (u64)(((u64)v5));
  v7 = (u64)(v6 % ((u64)256u));
  function0(a36_0, v7, launch);
  v8 = (u64)(((u64)shared8));
  v9 = (u64)(v8 % ((u64)128u));
  function0(a36_0, v9, launch);
  v10 = (u64)(((u64)v2));
  v11 = (u64)(v10 % ((u64)64u));
  function0(a36_0, v11, launch);
  v13 = (u64)((*(PRIVATE u64*)(v12 + 0)));
  v14 = (u64)((*(PRIVATE u64*)(v12 + 8)));
  v15 = (u64)((*(PRIVATE u64*)(v12 + 16)));
  function1(a36_0, v13, v14, v15, launch);
  v16 = (u8)(a37_0 > (u32)255u ? ((u8)255u) : (u8)a37_0);
  function2(a36_0, v16, launch);
  return;
}

KERNEL void kernel0(global_ptr a36, u32 a37, LaunchWithBuffer launch) {
  SHARED char shared8[1] ALIGN(1);
  SHARED char shared31[1] ALIGN(1);
  global_ptr buffer = launch.buffer;
  function3(a36, a37, launch, buffer, shared8, shared31);
}

