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

FUNCTION void function1(global_ptr a77_0, u16 a78_0) {
  u64 v1;
  b79:;
  v1 = (u64)(a78_0);
  function0(a77_0, v1);
  return;
}

FUNCTION void function2(global_ptr a82_0, u8 a83_0) {
  u64 v1;
  b84:;
  v1 = (u64)(a83_0);
  function0(a82_0, v1);
  return;
}

FUNCTION void function3(global_ptr a87_0, u8 a88_0, u8 a88_1) {
  b89:;
  function2(a87_0, a88_0);
  function2(a87_0, a88_1);
  return;
}

FUNCTION void function4(global_ptr a35_0, u32 a36_0, u32 a37_0) {
  char v1[96] ALIGN(16);
  char v2[48] ALIGN(16);
  private_ptr v3;
  private_ptr v4;
  private_ptr v5;
  u64 v6;
  u64 v7;
  u64 v8;
  u32 v9;
  private_ptr v10;
  u8 v11;
  u32 v12;
  u32 v13;
  u32 v14;
  u16 v15;
  u16 v16;
  u16 v17;
  u64 v18;
  private_ptr v19;
  u16 v20;
  private_ptr v21;
  u8 v22;
  u16 v23;
  u32 v24;
  u64 v25;
  private_ptr v26;
  u64 v27;
  u8 v28;
  u8 v29;
  b38:;
  (*(PRIVATE u8*)(v1 + 0)) = ((u8)0u);
  (*(PRIVATE u32*)(v1 + 16)) = ((u32)0u);
  (*(PRIVATE u32*)(v1 + 20)) = ((u32)0u);
  (*(PRIVATE u32*)(v1 + 24)) = ((u32)0u);
  (*(PRIVATE u16*)(v1 + 32)) = ((u16)0u);
  (*(PRIVATE u16*)(v1 + 34)) = ((u16)0u);
  (*(PRIVATE u16*)(v1 + 36)) = ((u16)0u);
  (*(PRIVATE u64*)(v1 + 40)) = ((u64)0u);
  (*(PRIVATE u8*)(v1 + 48)) = ((u8)0u);
  (*(PRIVATE u32*)(v1 + 64)) = ((u32)0u);
  (*(PRIVATE u32*)(v1 + 68)) = ((u32)0u);
  (*(PRIVATE u32*)(v1 + 72)) = ((u32)0u);
  (*(PRIVATE u16*)(v1 + 80)) = ((u16)0u);
  (*(PRIVATE u16*)(v1 + 82)) = ((u16)0u);
  (*(PRIVATE u16*)(v1 + 84)) = ((u16)0u);
  (*(PRIVATE u64*)(v1 + 88)) = ((u64)0u);
  v3 = (private_ptr)(v1);
  v4 = (private_ptr)(v3 + (i64)((i32)a36_0) * 48);
  v5 = (private_ptr)(v4 + (i64)40u);
  v6 = (u64)(((u64)v1));
  v7 = (u64)(((u64)v5));
  v8 = (u64)(v7 - v6);
  function0(a35_0, v8);
  v9 = (u32)(-a36_0);
  v10 = (private_ptr)(v4 + (i64)((i32)v9) * 48 + (i64)((i32)a36_0) * 2 + (i64)32u);
  (*(PRIVATE u16*)(v10 + 0)) = ((u16)500u);
  v11 = (u8)((*(PRIVATE u8*)(v3 + 0)));
  v12 = (u32)((*(PRIVATE u32*)(v3 + 16)));
  v13 = (u32)((*(PRIVATE u32*)(v3 + 20)));
  v14 = (u32)((*(PRIVATE u32*)(v3 + 24)));
  v15 = (u16)((*(PRIVATE u16*)(v3 + 32)));
  v16 = (u16)((*(PRIVATE u16*)(v3 + 34)));
  v17 = (u16)((*(PRIVATE u16*)(v3 + 36)));
  v18 = (u64)((*(PRIVATE u64*)(v3 + 40)));
  function1(a35_0, v16);
  for (u64 at = 0; at < 48u; at += 1) (*(PRIVATE u8*)(v2 + at)) = (*(PRIVATE u8*)(v3 + at));
  v19 = (private_ptr)(v2 + (i64)34u);
  v20 = (u16)((*(volatile PRIVATE u16*)(v19 + 0)));
  function1(a35_0, v20);
  (*(PRIVATE u32*)(v4 + 0)) = a37_0;
  v21 = (private_ptr)(v4 + (i64)((i32)a36_0) * 1);
  v22 = (u8)((*(PRIVATE u8*)(v21 + 0)));
  function2(a35_0, v22);
  v23 = (u16)(((u16)((u64)(*(PRIVATE u8*)(v21 + 0)) << 0 | (u64)(*(PRIVATE u8*)(v21 + 1)) << 8)));
  function1(a35_0, v23);
  v24 = (u32)(a36_0 + ((u32)2u));
  for (u64 at = 0; at < v24; at += 1) (*(PRIVATE u8*)(v5 + at)) = (*(PRIVATE u8*)(v21 + at));
  v25 = (u64)((*(PRIVATE u64*)(v5 + 0)));
  function0(a35_0, v25);
  v26 = (private_ptr)(((private_ptr)((u64)(((u64)v7) >> 0))));
  v27 = (u64)((*(PRIVATE u64*)(v26 + 0)));
  function0(a35_0, v27);
  v28 = (u8)((*(PRIVATE u8*)(v4 + ((i64)((u64)1u) * 2 + 0) * 1)));
  v29 = (u8)((*(PRIVATE u8*)(v4 + ((i64)((u64)1u) * 2 + 1) * 1)));
  function3(a35_0, v28, v29);
  return;
}

KERNEL void kernel0(global_ptr a35, u32 a36, u32 a37) {
  function4(a35, a36, a37);
}

