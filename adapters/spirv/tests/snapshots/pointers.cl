FUNCTION void function0(global_ptr a71_0, u64 a72_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b73:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a71_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a72_0;
  return;
}

FUNCTION void function1(global_ptr a61_0, bool a62_0) {
  u64 v1;
  b63:;
  v1 = (u64)(a62_0 ? ((u64)1u) : ((u64)0u));
  function0(a61_0, v1);
  return;
}

FUNCTION void function2(global_ptr a66_0, u32 a67_0) {
  u64 v1;
  b68:;
  v1 = (u64)(a67_0);
  function0(a66_0, v1);
  return;
}

FUNCTION void function3(global_ptr a29_0, u32 a30_0) {
  char v1[48] ALIGN(8);
  private_ptr v2;
  private_ptr v3;
  private_ptr v4;
  private_ptr v5;
  bool v6;
  bool v7;
  u64 v8;
  u32 v9;
  private_ptr v10;
  private_ptr v11;
  bool v12;
  private_ptr v13;
  u32 v14;
  b31:;
  (*(PRIVATE u32*)(v1 + 0)) = ((u32)0u);
  (*(PRIVATE private_ptr*)(v1 + 8)) = ((private_ptr)0u);
  (*(PRIVATE u32*)(v1 + 16)) = ((u32)0u);
  (*(PRIVATE private_ptr*)(v1 + 24)) = ((private_ptr)0u);
  (*(PRIVATE u32*)(v1 + 32)) = ((u32)0u);
  (*(PRIVATE private_ptr*)(v1 + 40)) = ((private_ptr)0u);
  v2 = (private_ptr)(v1);
  v3 = (private_ptr)(v1 + (i64)((i32)a30_0) * 16);
  v4 = (private_ptr)(v2 + (i64)8u);
  (*(PRIVATE private_ptr*)(v4 + 0)) = v3;
  v5 = (private_ptr)((*(volatile PRIVATE private_ptr*)(v4 + 0)));
  v6 = (bool)(((u64)v5) == ((u64)v3));
  function1(a29_0, v6);
  v7 = (bool)(((u64)v5) != ((u64)v2));
  function1(a29_0, v7);
  v8 = (u64)((i64)(((u64)v5) - ((u64)v2)) / 16);
  function0(a29_0, v8);
  v9 = (u32)((i64)(((u64)v2) - ((u64)v5)) / 16);
  function2(a29_0, v9);
  v10 = (private_ptr)(v5 + (i64)8u);
  v11 = (private_ptr)((*(PRIVATE private_ptr*)(v10 + 0)));
  v12 = (bool)(((u64)v11) == ((u64)((private_ptr)0u)));
  function1(a29_0, v12);
  v13 = (private_ptr)(v5);
  (*(PRIVATE u32*)(v13 + 0)) = a30_0;
  v14 = (u32)((*(PRIVATE u32*)(v13 + 0)));
  function2(a29_0, v14);
  function0(a29_0, v8);
  return;
}

KERNEL void kernel0(global_ptr a29, u32 a30) {
  function3(a29, a30);
}

