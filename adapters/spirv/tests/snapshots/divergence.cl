FUNCTION u32 function0(void) {
  u32 v1;
  u32 v2;
  u32 v3;
  u32 v4;
  b29:;
  v1 = (u32)(ur_ballot(((bool)1u), 0));
  v2 = (u32)(ur_ballot(((bool)1u), 1));
  v3 = (u32)(ur_ballot(((bool)1u), 2));
  v4 = (u32)(ur_ballot(((bool)1u), 3));
  return v1;
}

FUNCTION void function1(global_ptr a72_0, u64 a73_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b74:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a72_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a73_0;
  return;
}

FUNCTION void function2(global_ptr a66_0, u32 a67_0) {
  u64 v1;
  b68:;
  v1 = (u64)(a67_0);
  function1(a66_0, v1);
  return;
}

FUNCTION void function3(global_ptr a32_0) {
  u32 p37_0;
  u32 p39_0;
  u32 p59_0;
  char v1[4] ALIGN(4);
  u32 v2;
  u32 v3;
  u32 v4;
  u32 v5;
  u32 v6;
  u32 v7;
  u32 v8;
  u32 v9;
  bool v10;
  u32 v11;
  u32 v12;
  u32 v13;
  u32 v14;
  u32 v15;
  u32 v16;
  u32 v17;
  u32 v18;
  u32 v19;
  u32 v20;
  bool v21;
  u32 v22;
  (*(PRIVATE u32*)(v1 + 0)) = ur_lane();
  b33:;
  v2 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  v3 = (u32)(v2 % ((u32)3u));
  p37_0 = ((u32)0u);
  p39_0 = ((u32)0u);
  goto b36;
  b36:;
  v4 = (u32)(p37_0);
  v5 = (u32)(p39_0);
  v6 = function0();
  v7 = (u32)(v5 << ((u32)8u));
  v8 = (u32)(v7 | v6);
  v9 = (u32)(v4 + ((u32)1u));
  v10 = (bool)(v4 < v3);
  p37_0 = v9;
  p39_0 = v8;
  if (v10) goto b36; else goto b44;
  b44:;
  function2(a32_0, v8);
  v11 = function0();
  function2(a32_0, v11);
  switch (v2) { case 1u: goto b50; case 2u: goto b50; case 6u: goto b51; default: goto b49; }
  b50:;
  v12 = function0();
  p59_0 = v12;
  goto b53;
  b51:;
  v13 = (u32)(ur_ballot(((bool)1u), 0));
  v14 = (u32)(ur_ballot(((bool)1u), 1));
  v15 = (u32)(ur_ballot(((bool)1u), 2));
  v16 = (u32)(ur_ballot(((bool)1u), 3));
  v17 = (u32)(v13 + ((u32)256u));
  p59_0 = v17;
  goto b53;
  b49:;
  v18 = function0();
  v19 = (u32)(v18 + ((u32)512u));
  p59_0 = v19;
  goto b53;
  b53:;
  v20 = (u32)(p59_0);
  function2(a32_0, v20);
  BARRIER;
  v21 = (bool)(v2 < ((u32)3u));
  if (v21) goto b62; else goto b63;
  b62:;
  return;
  b63:;
  v22 = function0();
  function2(a32_0, v22);
  return;
}

KERNEL SUB_GROUP_SIZE(8) void kernel0(global_ptr a32) {
  function3(a32);
}

