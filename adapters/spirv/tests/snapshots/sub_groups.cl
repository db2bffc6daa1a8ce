FUNCTION void function0(global_ptr a100_0, u64 a101_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b102:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a100_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a101_0;
  return;
}

FUNCTION void function1(global_ptr a85_0, u32 a86_0) {
  u64 v1;
  b87:;
  v1 = (u64)(a86_0);
  function0(a85_0, v1);
  return;
}

FUNCTION void function2(global_ptr a90_0, f32 a91_0) {
  u32 v1;
  b92:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a91_0) >> 0))));
  function1(a90_0, v1);
  return;
}

FUNCTION void function3(global_ptr a95_0, bool a96_0) {
  u64 v1;
  b97:;
  v1 = (u64)(a96_0 ? ((u64)1u) : ((u64)0u));
  function0(a95_0, v1);
  return;
}

FUNCTION void function4(global_ptr a39_0, global_ptr buffer) {
  char v1[8] ALIGN(8);
  u64 v2;
  u32 v3;
  char v4[4] ALIGN(4);
  u32 v5;
  char v6[4] ALIGN(4);
  u32 v7;
  char v8[4] ALIGN(4);
  u32 v9;
  char v10[4] ALIGN(4);
  u32 v11;
  char v12[4] ALIGN(4);
  u32 v13;
  u32 v14;
  u64 v15;
  f32 v16;
  f32 v17;
  u32 v18;
  bool v19;
  bool v20;
  u32 v21;
  u64 v22;
  f32 v23;
  u32 v24;
  u32 v25;
  u32 v26;
  u32 v27;
  global_ptr v28;
  global_ptr v29;
  global_ptr v30;
  u32 v31;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  (*(PRIVATE u32*)(v4 + 0)) = ur_lane();
  (*(PRIVATE u32*)(v6 + 0)) = ur_sub_group();
  (*(PRIVATE u32*)(v8 + 0)) = ur_lanes();
  (*(PRIVATE u32*)(v10 + 0)) = ur_most_lanes();
  (*(PRIVATE u32*)(v12 + 0)) = ur_sub_groups();
  v28 = (global_ptr)(buffer + 0);
  b40:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u32)(v2);
  v5 = (u32)((*(PRIVATE u32*)(v4 + 0)));
  function1(a39_0, v5);
  v7 = (u32)((*(PRIVATE u32*)(v6 + 0)));
  function1(a39_0, v7);
  v9 = (u32)((*(PRIVATE u32*)(v8 + 0)));
  function1(a39_0, v9);
  v11 = (u32)((*(PRIVATE u32*)(v10 + 0)));
  function1(a39_0, v11);
  v13 = (u32)((*(PRIVATE u32*)(v12 + 0)));
  function1(a39_0, v13);
  v14 = (u32)(ur_across_lanes__u32__plus(0, v3, 0));
  function1(a39_0, v14);
  v15 = (u64)(ur_across_lanes__u64__plus(2, v2, 0));
  function0(a39_0, v15);
  v16 = (f32)(v3);
  v17 = (f32)(ur_across_lanes__f32__fmax(0, v16, -ur_infinity()));
  function2(a39_0, v17);
  v18 = (u32)(ur_shuffle__u32(v3, ((u32)2u) + get_local_size(0) * (0)));
  function1(a39_0, v18);
  v19 = (bool)(v3 > ((u32)7u));
  v20 = (bool)(ur_across_lanes__bool__either(0, v19, 0));
  function3(a39_0, v20);
  v21 = (u32)(((u32)7u) - v5);
  v22 = (u64)(ur_shuffle__u64(v2, v21));
  function0(a39_0, v22);
  v23 = (f32)(ur_shuffle__f32(v16, ur_lane() ^ ((u32)1u)));
  function2(a39_0, v23);
  v24 = (u32)(v3 + ((u32)100u));
  v25 = (u32)(ur_shuffle_two__u32(v3, v24, ur_lane() + ((u32)2u)));
  function1(a39_0, v25);
  v26 = (u32)(ur_shuffle_two__u32(v24, v3, ur_most_lanes() + ur_lane() - ((u32)2u)));
  function1(a39_0, v26);
  v27 = (u32)(v7 * ((u32)16u));
  v29 = (global_ptr)(v28 + (i64)((i32)v27) * 4);
  (*(GLOBAL u32*)(v29 + (ur_lane() + 0 * ur_most_lanes()) * 4)) = v3;
  (*(GLOBAL u32*)(v29 + (ur_lane() + 1 * ur_most_lanes()) * 4)) = v24;
  ur_sub_group_barrier();
  v30 = (global_ptr)(v29 + (i64)32u);
  v31 = (u32)((*(GLOBAL u32*)(v30 + (ur_lane() + 0 * ur_most_lanes()) * 4)));
  function1(a39_0, v31);
  return;
}

KERNEL SUB_GROUP_SIZE(8) void kernel0(global_ptr a39, global_ptr buffer) {
  function4(a39, buffer);
}

