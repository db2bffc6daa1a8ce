FUNCTION void function0(global_ptr a90_0, u64 a91_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b92:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a90_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a91_0;
  return;
}

FUNCTION void function1(global_ptr a84_0, bool a85_0) {
  u64 v1;
  b86:;
  v1 = (u64)(a85_0 ? ((u64)1u) : ((u64)0u));
  function0(a84_0, v1);
  return;
}

FUNCTION void function2(global_ptr a28_0, u16 a29_0, f32 a30_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u16 v3;
  f32 v4;
  bool v5;
  bool v6;
  bool v7;
  bool v8;
  bool v9;
  bool v10;
  bool v11;
  bool v12;
  bool v13;
  bool v14;
  bool v15;
  bool v16;
  bool v17;
  bool v18;
  bool v19;
  bool v20;
  bool v21;
  bool v22;
  bool v23;
  bool v24;
  bool v25;
  bool v26;
  bool v27;
  bool v28;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b31:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u16)(v2 == 1 ? ((u16)2u) : v2 == 2 ? ((u16)3u) : v2 == 3 ? ((u16)65535u) : ((u16)1u));
  v4 = (f32)(v2 == 1 ? (2e0f) : v2 == 2 ? (3e0f) : v2 == 3 ? ur_bits__u32__f32(0x7fc00000u) : (1e0f));
  v5 = (bool)(v3 == a29_0);
  function1(a28_0, v5);
  v6 = (bool)(v3 != a29_0);
  function1(a28_0, v6);
  v7 = (bool)(v3 < a29_0);
  function1(a28_0, v7);
  v8 = (bool)(v3 <= a29_0);
  function1(a28_0, v8);
  v9 = (bool)(v3 > a29_0);
  function1(a28_0, v9);
  v10 = (bool)(v3 >= a29_0);
  function1(a28_0, v10);
  v11 = (bool)(((i16)v3) < ((i16)a29_0));
  function1(a28_0, v11);
  v12 = (bool)(((i16)v3) <= ((i16)a29_0));
  function1(a28_0, v12);
  v13 = (bool)(((i16)v3) > ((i16)a29_0));
  function1(a28_0, v13);
  v14 = (bool)(((i16)v3) >= ((i16)a29_0));
  function1(a28_0, v14);
  v15 = (bool)(v4 == a30_0);
  function1(a28_0, v15);
  v16 = (bool)((v4 < a30_0) | (v4 > a30_0));
  function1(a28_0, v16);
  v17 = (bool)(v4 < a30_0);
  function1(a28_0, v17);
  v18 = (bool)(v4 <= a30_0);
  function1(a28_0, v18);
  v19 = (bool)(v4 > a30_0);
  function1(a28_0, v19);
  v20 = (bool)(v4 >= a30_0);
  function1(a28_0, v20);
  v21 = (bool)(!((v4 < a30_0) | (v4 > a30_0)));
  function1(a28_0, v21);
  v22 = (bool)(v4 != a30_0);
  function1(a28_0, v22);
  v23 = (bool)(!(v4 >= a30_0));
  function1(a28_0, v23);
  v24 = (bool)(!(v4 > a30_0));
  function1(a28_0, v24);
  v25 = (bool)(!(v4 <= a30_0));
  function1(a28_0, v25);
  v26 = (bool)(!(v4 < a30_0));
  function1(a28_0, v26);
  v27 = (bool)((v4 != v4) | (a30_0 != a30_0));
  function1(a28_0, v27);
  v28 = (bool)(v7 != v11);
  function1(a28_0, v28);
  return;
}

KERNEL void kernel0(global_ptr a28, u16 a29, f32 a30) {
  function2(a28, a29, a30);
}

