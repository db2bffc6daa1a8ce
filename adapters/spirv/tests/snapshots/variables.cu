FUNCTION void function0(global_ptr a88_0, u64 a89_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b90:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a88_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a89_0;
  return;
}

FUNCTION void function1(global_ptr a77_0, u32 a78_0, Launch launch) {
  u64 v1;
  b79:;
  v1 = (u64)(a78_0);
  function0(a77_0, v1, launch);
  return;
}

struct G5 { u64 rest[1]; };
READ_ONLY struct G5 g5 ALIGN(8) = {0x9000400010000u};

FUNCTION void function2(global_ptr a83_0, u16 a84_0, Launch launch) {
  u64 v1;
  b85:;
  v1 = (u64)(a84_0);
  function0(a83_0, v1, launch);
  return;
}

FUNCTION void function3(global_ptr a46_0, local_ptr a47_0, Launch launch, global_ptr buffer, local_ptr shared40) {
  char v1[4] ALIGN(4);
  char v2[8] ALIGN(8);
  u64 v3;
  u32 v4;
  constant_ptr v5;
  constant_ptr v6;
  u16 v7;
  global_ptr v8;
  global_ptr v9;
  u32 v10;
  u32 v11;
  local_ptr v12;
  local_ptr v13;
  u64 v14;
  local_ptr v15;
  local_ptr v16;
  u32 v17;
  u32 v18;
  (*(PRIVATE u64*)(v2 + 0)) = ur_item();
  v5 = (constant_ptr)(&g5);
  v8 = (global_ptr)(buffer + 0);
  b48:;
  (*(PRIVATE u32*)(v1 + 0)) = ((u32)7u);
  v3 = (u64)((*(PRIVATE u64*)(v2 + 0)));
  v4 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  function1(a46_0, v4, launch);
  v6 = (constant_ptr)(v5 + (i64)((i64)v3) * 2);
  v7 = (u16)((*(CONSTANT u16*)(v6 + 0)));
  function2(a46_0, v7, launch);
  v9 = (global_ptr)(v8 + (i64)((i64)v3) * 4);
  v10 = (u32)((*(GLOBAL u32*)(v9 + 0)));
  function1(a46_0, v10, launch);
  v11 = (u32)(v10 + ((u32)1u));
  (*(GLOBAL u32*)(v9 + 0)) = v11;
  v12 = (local_ptr)(shared40 + (i64)((i64)v3) * 4);
  v13 = (local_ptr)(a47_0 + (i64)((i64)v3) * 4);
  (*(LOCAL u32*)(v12 + 0)) = v10;
  (*(LOCAL u32*)(v13 + 0)) = v11;
  BARRIER;
  v14 = (u64)(((u64)3u) - v3);
  v15 = (local_ptr)(shared40 + (i64)((i64)v14) * 4);
  v16 = (local_ptr)(a47_0 + (i64)((i64)v14) * 4);
  v17 = (u32)((*(LOCAL u32*)(v15 + 0)));
  function1(a46_0, v17, launch);
  v18 = (u32)((*(LOCAL u32*)(v16 + 0)));
  function1(a46_0, v18, launch);
  return;
}

KERNEL void kernel0(global_ptr a46, u32 a47, LaunchWithBuffer launch) {
  local_ptr v1;
  SHARED char shared40[16] ALIGN(4);
  global_ptr buffer = launch.buffer;
  v1 = (local_ptr)(dynamic_shared + a47);
  function3(a46, v1, launch, buffer, shared40);
}

FUNCTION void function4(global_ptr a71_0, Launch launch, global_ptr buffer) {
  char v1[8] ALIGN(8);
  u64 v2;
  global_ptr v3;
  global_ptr v4;
  u32 v5;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  v3 = (global_ptr)(buffer + 0);
  b72:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v4 = (global_ptr)(v3 + (i64)((i64)v2) * 4);
  v5 = (u32)((*(GLOBAL u32*)(v4 + 0)));
  function1(a71_0, v5, launch);
  return;
}

KERNEL void kernel1(global_ptr a71, LaunchWithBuffer launch) {
  global_ptr buffer = launch.buffer;
  function4(a71, launch, buffer);
}

