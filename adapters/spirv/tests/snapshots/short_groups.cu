FUNCTION void function0(global_ptr a36_0, u64 a37_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b38:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a36_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a37_0;
  return;
}

FUNCTION void function1(global_ptr a26_0, u64 a27_0, u64 a27_1, u64 a27_2, Launch launch) {
  b28:;
  function0(a26_0, a27_0, launch);
  function0(a26_0, a27_1, launch);
  function0(a26_0, a27_2, launch);
  return;
}

FUNCTION void function2(global_ptr a17_0, Launch launch) {
  char v1[32] ALIGN(32);
  u64 v2;
  u64 v3;
  u64 v4;
  char v5[32] ALIGN(32);
  u64 v6;
  u64 v7;
  u64 v8;
  char v9[32] ALIGN(32);
  u64 v10;
  u64 v11;
  u64 v12;
  (*(PRIVATE u64*)(v1 + 0)) = get_local_size(0);
  (*(PRIVATE u64*)(v1 + 8)) = get_local_size(1);
  (*(PRIVATE u64*)(v1 + 16)) = get_local_size(2);
  (*(PRIVATE u64*)(v5 + 0)) = get_local_size(0);
  (*(PRIVATE u64*)(v5 + 8)) = get_local_size(1);
  (*(PRIVATE u64*)(v5 + 16)) = get_local_size(2);
  (*(PRIVATE u64*)(v9 + 0)) = get_num_groups(0);
  (*(PRIVATE u64*)(v9 + 8)) = get_num_groups(1);
  (*(PRIVATE u64*)(v9 + 16)) = get_num_groups(2);
  b18:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)((*(PRIVATE u64*)(v1 + 8)));
  v4 = (u64)((*(PRIVATE u64*)(v1 + 16)));
  function1(a17_0, v2, v3, v4, launch);
  v6 = (u64)((*(PRIVATE u64*)(v5 + 0)));
  v7 = (u64)((*(PRIVATE u64*)(v5 + 8)));
  v8 = (u64)((*(PRIVATE u64*)(v5 + 16)));
  function1(a17_0, v6, v7, v8, launch);
  v10 = (u64)((*(PRIVATE u64*)(v9 + 0)));
  v11 = (u64)((*(PRIVATE u64*)(v9 + 8)));
  v12 = (u64)((*(PRIVATE u64*)(v9 + 16)));
  function1(a17_0, v10, v11, v12, launch);
  return;
}

KERNEL void kernel0(global_ptr a17, Launch launch) {
  function2(a17, launch);
}

