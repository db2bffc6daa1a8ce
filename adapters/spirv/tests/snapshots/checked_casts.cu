FUNCTION void function0(global_ptr a61_0, u64 a62_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b63:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a61_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a62_0;
  return;
}

FUNCTION void function1(global_ptr a56_0, bool a57_0, Launch launch) {
  u64 v1;
  b58:;
  v1 = (u64)(a57_0 ? ((u64)1u) : ((u64)0u));
  function0(a56_0, v1, launch);
  return;
}

FUNCTION void function2(global_ptr a26_0, Launch launch, global_ptr buffer, local_ptr shared22) {
  char v1[4] ALIGN(4);
  char v2[8] ALIGN(8);
  u64 v3;
  global_ptr v4;
  bool v5;
  bool v6;
  generic_ptr v7;
  generic_ptr v8;
  generic_ptr v9;
  generic_ptr v10;
  generic_ptr v11;
  private_ptr v12;
  u64 v13;
  u64 v14;
  bool v15;
  local_ptr v16;
  u64 v17;
  u64 v18;
  bool v19;
  global_ptr v20;
  u64 v21;
  bool v22;
  u64 v23;
  (*(PRIVATE u64*)(v2 + 0)) = ur_item();
  v4 = (global_ptr)(buffer + 0);
  b27:;
  (*(PRIVATE u32*)(v1 + 0)) = ((u32)10u);
  v3 = (u64)((*(PRIVATE u64*)(v2 + 0)));
  v5 = (bool)(v3 == ((u64)0u));
  v6 = (bool)(v3 == ((u64)1u));
  v7 = (generic_ptr)(shared22);
  v8 = (generic_ptr)(v4);
  v9 = (generic_ptr)(v6 ? v7 : v8);
  v10 = (generic_ptr)(v1);
  v11 = (generic_ptr)(v5 ? v10 : v9);
  v12 = (private_ptr)(TO_PRIVATE(v11));
  v13 = (u64)(((u64)v12));
  v14 = (u64)(((u64)((private_ptr)0u)));
  v15 = (bool)(v13 != v14);
  function1(a26_0, v15, launch);
  v16 = (local_ptr)(TO_LOCAL(v11));
  v17 = (u64)(((u64)v16));
  v18 = (u64)(((u64)((local_ptr)0u)));
  v19 = (bool)(v17 != v18);
  function1(a26_0, v19, launch);
  v20 = (global_ptr)(TO_GLOBAL(v11));
  ASSUME(IS_GLOBAL(v20));
  v21 = (u64)(((u64)v20));
  v22 = (bool)(v21 != ((u64)0u));
  function1(a26_0, v22, launch);
  ASSUME(IS_GLOBAL(((global_ptr)0u)));
  v23 = (u64)(((u64)((global_ptr)0u)));
  function0(a26_0, v23, launch);
  return;
}

KERNEL void kernel0(global_ptr a26, LaunchWithBuffer launch) {
  SHARED char shared22[4] ALIGN(4);
  global_ptr buffer = launch.buffer;
  function2(a26, launch, buffer, shared22);
}

