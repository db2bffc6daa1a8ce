FUNCTION void function0(global_ptr a94_0, u64 a95_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b96:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a94_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a95_0;
  return;
}

FUNCTION void function1(global_ptr a72_0, u8 a73_0) {
  u64 v1;
  b74:;
  v1 = (u64)(a73_0);
  function0(a72_0, v1);
  return;
}

FUNCTION void function2(global_ptr a84_0, u32 a85_0) {
  u64 v1;
  b86:;
  v1 = (u64)(a85_0);
  function0(a84_0, v1);
  return;
}

FUNCTION void function3(global_ptr a77_0, u32 a78_0, u32 a78_1) {
  b79:;
  function2(a77_0, a78_0);
  function2(a77_0, a78_1);
  return;
}

FUNCTION void function4(global_ptr a89_0, f32 a90_0) {
  u32 v1;
  b91:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a90_0) >> 0))));
  function2(a89_0, v1);
  return;
}

FUNCTION void function5(global_ptr a41_0, u32 a42_0, u64 a43_0, global_ptr buffer) {
  char v1[21] ALIGN(1);
  global_ptr v2;
  global_ptr v3;
  global_ptr v4;
  u64 v5;
  global_ptr v6;
  u8 v7;
  global_ptr v8;
  global_ptr v9;
  u32 v10;
  u32 v11;
  global_ptr v12;
  u32 v13;
  global_ptr v14;
  u8 v15;
  u64 v16;
  u32 v17;
  u32 v18;
  f32 v19;
  private_ptr v20;
  u64 v21;
  private_ptr v22;
  f32 v23;
  v2 = (global_ptr)(buffer + 0);
  b44:;
  v3 = (global_ptr)(v2 + (i64)((i32)a42_0) * 21);
  v4 = (global_ptr)(v3 + (i64)1u);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  function0(a41_0, v5);
  (*(GLOBAL u64*)(v4 + 0)) = a43_0;
  v6 = (global_ptr)(v2 + (i64)23u);
  v7 = (u8)((*(GLOBAL u8*)(v6 + 0)));
  function1(a41_0, v7);
  v8 = (global_ptr)(v3 + (i64)9u);
  v9 = (global_ptr)(ALIGNED(v8, 8));
  v10 = (u32)((*(GLOBAL u32*)(v9 + 0)));
  v11 = (u32)((*(GLOBAL u32*)(v9 + 4)));
  function3(a41_0, v10, v11);
  v12 = (global_ptr)(v8 + (i64)((i32)a42_0) * 4);
  v13 = (u32)((*(GLOBAL u32*)(v12 + 0)));
  function2(a41_0, v13);
  v14 = (global_ptr)(ALIGNED(v3, 1));
  v15 = (u8)((*(GLOBAL u8*)(v14 + 0)));
  v16 = (u64)(((u64)((u64)(*(GLOBAL u8*)(v14 + 1)) << 0 | (u64)(*(GLOBAL u8*)(v14 + 2)) << 8 | (u64)(*(GLOBAL u8*)(v14 + 3)) << 16 | (u64)(*(GLOBAL u8*)(v14 + 4)) << 24 | (u64)(*(GLOBAL u8*)(v14 + 5)) << 32 | (u64)(*(GLOBAL u8*)(v14 + 6)) << 40 | (u64)(*(GLOBAL u8*)(v14 + 7)) << 48 | (u64)(*(GLOBAL u8*)(v14 + 8)) << 56)));
  v17 = (u32)(((u32)((u64)(*(GLOBAL u8*)(v14 + 9)) << 0 | (u64)(*(GLOBAL u8*)(v14 + 10)) << 8 | (u64)(*(GLOBAL u8*)(v14 + 11)) << 16 | (u64)(*(GLOBAL u8*)(v14 + 12)) << 24)));
  v18 = (u32)(((u32)((u64)(*(GLOBAL u8*)(v14 + 13)) << 0 | (u64)(*(GLOBAL u8*)(v14 + 14)) << 8 | (u64)(*(GLOBAL u8*)(v14 + 15)) << 16 | (u64)(*(GLOBAL u8*)(v14 + 16)) << 24)));
  v19 = (f32)(ur_bits__u32__f32((u64)(*(GLOBAL u8*)(v14 + 17)) << 0 | (u64)(*(GLOBAL u8*)(v14 + 18)) << 8 | (u64)(*(GLOBAL u8*)(v14 + 19)) << 16 | (u64)(*(GLOBAL u8*)(v14 + 20)) << 24));
  (*(PRIVATE u8*)(v1 + 0)) = v15;
  (*(PRIVATE u8*)(v1 + 1)) = ((u64)v16) >> 0;
  (*(PRIVATE u8*)(v1 + 2)) = ((u64)v16) >> 8;
  (*(PRIVATE u8*)(v1 + 3)) = ((u64)v16) >> 16;
  (*(PRIVATE u8*)(v1 + 4)) = ((u64)v16) >> 24;
  (*(PRIVATE u8*)(v1 + 5)) = ((u64)v16) >> 32;
  (*(PRIVATE u8*)(v1 + 6)) = ((u64)v16) >> 40;
  (*(PRIVATE u8*)(v1 + 7)) = ((u64)v16) >> 48;
  (*(PRIVATE u8*)(v1 + 8)) = ((u64)v16) >> 56;
  (*(PRIVATE u8*)(v1 + 9)) = ((u32)v17) >> 0;
  (*(PRIVATE u8*)(v1 + 10)) = ((u32)v17) >> 8;
  (*(PRIVATE u8*)(v1 + 11)) = ((u32)v17) >> 16;
  (*(PRIVATE u8*)(v1 + 12)) = ((u32)v17) >> 24;
  (*(PRIVATE u8*)(v1 + 13)) = ((u32)v18) >> 0;
  (*(PRIVATE u8*)(v1 + 14)) = ((u32)v18) >> 8;
  (*(PRIVATE u8*)(v1 + 15)) = ((u32)v18) >> 16;
  (*(PRIVATE u8*)(v1 + 16)) = ((u32)v18) >> 24;
  (*(PRIVATE u8*)(v1 + 17)) = ur_bits__f32__u32(v19) >> 0;
  (*(PRIVATE u8*)(v1 + 18)) = ur_bits__f32__u32(v19) >> 8;
  (*(PRIVATE u8*)(v1 + 19)) = ur_bits__f32__u32(v19) >> 16;
  (*(PRIVATE u8*)(v1 + 20)) = ur_bits__f32__u32(v19) >> 24;
  v20 = (private_ptr)(v1 + (i64)1u);
  v21 = (u64)((*(volatile PRIVATE u64*)(v20 + 0)));
  function0(a41_0, v21);
  v22 = (private_ptr)(v1 + (i64)17u);
  v23 = (f32)((*(volatile PRIVATE f32*)(v22 + 0)));
  function4(a41_0, v23);
  return;
}

KERNEL void kernel0(global_ptr a41, u32 a42, u64 a43, global_ptr buffer) {
  function5(a41, a42, a43, buffer);
}

