FUNCTION void function0(global_ptr a63_0, u64 a64_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b65:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a63_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a64_0;
  return;
}

FUNCTION void function1(global_ptr a49_0, u32 a50_0) {
  u64 v1;
  b51:;
  v1 = (u64)(a50_0);
  function0(a49_0, v1);
  return;
}

FUNCTION void function2(global_ptr a54_0, u64 a55_0, u64 a55_1, u64 a55_2) {
  b56:;
  function0(a54_0, a55_0);
  function0(a54_0, a55_1);
  function0(a54_0, a55_2);
  return;
}

FUNCTION void function3(global_ptr a26_0) {
  char v1[4] ALIGN(4);
  u32 v2;
  char v3[32] ALIGN(32);
  u64 v4;
  u64 v5;
  u64 v6;
  char v7[32] ALIGN(32);
  u64 v8;
  u64 v9;
  u64 v10;
  char v11[32] ALIGN(32);
  u64 v12;
  u64 v13;
  u64 v14;
  char v15[32] ALIGN(32);
  u64 v16;
  u64 v17;
  u64 v18;
  char v19[32] ALIGN(32);
  u64 v20;
  u64 v21;
  u64 v22;
  char v23[32] ALIGN(32);
  u64 v24;
  u64 v25;
  u64 v26;
  char v27[32] ALIGN(32);
  u64 v28;
  u64 v29;
  u64 v30;
  char v31[8] ALIGN(8);
  u64 v32;
  (*(PRIVATE u32*)(v1 + 0)) = get_work_dim();
  (*(PRIVATE u64*)(v3 + 0)) = get_global_size(0);
  (*(PRIVATE u64*)(v3 + 8)) = get_global_size(1);
  (*(PRIVATE u64*)(v3 + 16)) = get_global_size(2);
  (*(PRIVATE u64*)(v7 + 0)) = get_local_size(0);
  (*(PRIVATE u64*)(v7 + 8)) = get_local_size(1);
  (*(PRIVATE u64*)(v7 + 16)) = get_local_size(2);
  (*(PRIVATE u64*)(v11 + 0)) = get_num_groups(0);
  (*(PRIVATE u64*)(v11 + 8)) = get_num_groups(1);
  (*(PRIVATE u64*)(v11 + 16)) = get_num_groups(2);
  (*(PRIVATE u64*)(v15 + 0)) = get_global_offset(0);
  (*(PRIVATE u64*)(v15 + 8)) = get_global_offset(1);
  (*(PRIVATE u64*)(v15 + 16)) = get_global_offset(2);
  (*(PRIVATE u64*)(v19 + 0)) = get_global_id(0);
  (*(PRIVATE u64*)(v19 + 8)) = get_global_id(1);
  (*(PRIVATE u64*)(v19 + 16)) = get_global_id(2);
  (*(PRIVATE u64*)(v23 + 0)) = get_local_id(0);
  (*(PRIVATE u64*)(v23 + 8)) = get_local_id(1);
  (*(PRIVATE u64*)(v23 + 16)) = get_local_id(2);
  (*(PRIVATE u64*)(v27 + 0)) = get_group_id(0);
  (*(PRIVATE u64*)(v27 + 8)) = get_group_id(1);
  (*(PRIVATE u64*)(v27 + 16)) = get_group_id(2);
  (*(PRIVATE u64*)(v31 + 0)) = ur_item();
  b27:;
  v2 = (u32)((*(PRIVATE u32*)(v1 + 0)));
  function1(a26_0, v2);
  v4 = (u64)((*(PRIVATE u64*)(v3 + 0)));
  v5 = (u64)((*(PRIVATE u64*)(v3 + 8)));
  v6 = (u64)((*(PRIVATE u64*)(v3 + 16)));
  function2(a26_0, v4, v5, v6);
  v8 = (u64)((*(PRIVATE u64*)(v7 + 0)));
  v9 = (u64)((*(PRIVATE u64*)(v7 + 8)));
  v10 = (u64)((*(PRIVATE u64*)(v7 + 16)));
  function2(a26_0, v8, v9, v10);
  v12 = (u64)((*(PRIVATE u64*)(v11 + 0)));
  v13 = (u64)((*(PRIVATE u64*)(v11 + 8)));
  v14 = (u64)((*(PRIVATE u64*)(v11 + 16)));
  function2(a26_0, v12, v13, v14);
  v16 = (u64)((*(PRIVATE u64*)(v15 + 0)));
  v17 = (u64)((*(PRIVATE u64*)(v15 + 8)));
  v18 = (u64)((*(PRIVATE u64*)(v15 + 16)));
  function2(a26_0, v16, v17, v18);
  v20 = (u64)((*(PRIVATE u64*)(v19 + 0)));
  v21 = (u64)((*(PRIVATE u64*)(v19 + 8)));
  v22 = (u64)((*(PRIVATE u64*)(v19 + 16)));
  function2(a26_0, v20, v21, v22);
  v24 = (u64)((*(PRIVATE u64*)(v23 + 0)));
  v25 = (u64)((*(PRIVATE u64*)(v23 + 8)));
  v26 = (u64)((*(PRIVATE u64*)(v23 + 16)));
  function2(a26_0, v24, v25, v26);
  v28 = (u64)((*(PRIVATE u64*)(v27 + 0)));
  v29 = (u64)((*(PRIVATE u64*)(v27 + 8)));
  v30 = (u64)((*(PRIVATE u64*)(v27 + 16)));
  function2(a26_0, v28, v29, v30);
  v32 = (u64)((*(PRIVATE u64*)(v31 + 0)));
  function0(a26_0, v32);
  return;
}

KERNEL void kernel0(global_ptr a26) {
  function3(a26);
}

