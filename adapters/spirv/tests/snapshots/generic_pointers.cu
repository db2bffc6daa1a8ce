FUNCTION void function0(generic_ptr a33_0) {
  u32 v1;
  u32 v2;
  b34:;
  v1 = (u32)((*(GENERIC u32*)(a33_0 + 0)));
  v2 = (u32)(v1 + ((u32)1u));
  (*(GENERIC u32*)(a33_0 + 0)) = v2;
  return;
}

FUNCTION void function1(global_ptr a64_0, u64 a65_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b66:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a64_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a65_0;
  return;
}

FUNCTION void function2(global_ptr a58_0, u32 a59_0, Launch launch) {
  u64 v1;
  b60:;
  v1 = (u64)(a59_0);
  function1(a58_0, v1, launch);
  return;
}

FUNCTION void function3(global_ptr a37_0, Launch launch, global_ptr buffer, local_ptr shared26) {
  char v1[4] ALIGN(4);
  char v2[24] ALIGN(8);
  char v3[8] ALIGN(8);
  u64 v4;
  global_ptr v5;
  generic_ptr v6;
  generic_ptr v7;
  generic_ptr v8;
  private_ptr v9;
  generic_ptr v10;
  u32 v11;
  u32 v12;
  u64 v13;
  generic_ptr v14;
  u32 v15;
  (*(PRIVATE u64*)(v3 + 0)) = ur_item();
  v5 = (global_ptr)(buffer + 0);
  b38:;
  (*(PRIVATE u32*)(v1 + 0)) = ((u32)10u);
  v4 = (u64)((*(PRIVATE u64*)(v3 + 0)));
  if (((u32)0u) & 28) ur_fence(((u32)2u));
  (*(volatile LOCAL u32*)(shared26 + 0)) = ((u32)20u);
  if (((u32)0u) & 26) ur_fence(((u32)2u));
  BARRIER;
  v6 = (generic_ptr)(v1);
  v7 = (generic_ptr)(shared26);
  v8 = (generic_ptr)(v5);
  (*(PRIVATE generic_ptr*)(v2 + 0)) = v6;
  (*(PRIVATE generic_ptr*)(v2 + 8)) = v7;
  (*(PRIVATE generic_ptr*)(v2 + 16)) = v8;
  v9 = (private_ptr)(v2 + (i64)((i64)v4) * 8);
  v10 = (generic_ptr)((*(PRIVATE generic_ptr*)(v9 + 0)));
  function0(v10);
  v11 = (u32)((*(GENERIC u32*)(v10 + 0)));
  function2(a37_0, v11, launch);
  v12 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  function2(a37_0, v12, launch);
  v13 = (u64)(((u64)v10));
  v14 = (generic_ptr)(((generic_ptr)((u64)(((u64)v13) >> 0))));
  v15 = (u32)((*(GENERIC u32*)(v14 + 0)));
  function2(a37_0, v15, launch);
  return;
}

KERNEL void kernel0(global_ptr a37, LaunchWithBuffer launch) {
  SHARED char shared26[4] ALIGN(4);
  global_ptr buffer = launch.buffer;
  function3(a37, launch, buffer, shared26);
}

