FUNCTION void function0(global_ptr a142_0, u64 a143_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b144:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a142_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a143_0;
  return;
}

FUNCTION void function1(global_ptr a122_0, u32 a123_0, Launch launch) {
  u64 v1;
  b124:;
  v1 = (u64)(a123_0);
  function0(a122_0, v1, launch);
  return;
}

FUNCTION void function2(global_ptr a127_0, u8 a128_0, Launch launch) {
  u64 v1;
  b129:;
  v1 = (u64)(a128_0);
  function0(a127_0, v1, launch);
  return;
}

FUNCTION void function3(global_ptr a132_0, u16 a133_0, Launch launch) {
  u64 v1;
  b134:;
  v1 = (u64)(a133_0);
  function0(a132_0, v1, launch);
  return;
}

FUNCTION void function4(global_ptr a137_0, bool a138_0, Launch launch) {
  u64 v1;
  b139:;
  v1 = (u64)(a138_0 ? ((u64)1u) : ((u64)0u));
  function0(a137_0, v1, launch);
  return;
}

FUNCTION void function5(global_ptr a27_0, u32 a28_0, u32 a29_0, u32 a30_0, u8 a31_0, u16 a32_0, u64 a33_0, Launch launch) {
  u32 v1;
  u32 v2;
  u32 v3;
  u32 v4;
  u8 v5;
  u16 v6;
  u64 v7;
  u32 v8;
  u32 v9;
  u32 v10;
  u32 v11;
  u32 v12;
  u8 v13;
  u32 v14;
  u32 v15;
  u32 v16;
  u8 v17;
  u64 v18;
  u32 v19;
  u32 v20;
  u32 v21;
  u8 v22;
  u32 v23;
  bool v24;
  bool v25;
  bool v26;
  bool v27;
  bool v28;
  bool v29;
  bool v30;
  bool v31;
  bool v32;
  u32 v33;
  u32 v34;
  u32 v35;
  u32 v36;
  u32 v37;
  u32 v38;
  u8 v39;
  u8 v40;
  u32 v41;
  u32 v42;
  b34:;
  v1 = (u32)(a30_0 + a29_0);
  function1(a27_0, v1, launch);
  v2 = (u32)(a29_0 - a28_0);
  function1(a27_0, v2, launch);
  v3 = (u32)(a30_0 * a28_0);
  function1(a27_0, v3, launch);
  v4 = (u32)(-a28_0);
  function1(a27_0, v4, launch);
  v5 = (u8)(((u32)a31_0) + ((u32)a31_0));
  function2(a27_0, v5, launch);
  v6 = (u16)(((u32)a32_0) * ((u32)a32_0));
  function3(a27_0, v6, launch);
  v7 = (u64)(a33_0 * ((u64)3u));
  function0(a27_0, v7, launch);
  v8 = (u32)(a28_0 / a29_0);
  function1(a27_0, v8, launch);
  v9 = (u32)(((i32)a28_0) / ((i32)a29_0));
  function1(a27_0, v9, launch);
  v10 = (u32)(a28_0 % ((u32)10u));
  function1(a27_0, v10, launch);
  v11 = (u32)(((i32)a28_0) % ((i32)a29_0));
  function1(a27_0, v11, launch);
  v12 = (u32)(ur_modulo__i32(((i32)a28_0) % ((i32)a29_0), ((i32)a29_0)));
  function1(a27_0, v12, launch);
  v13 = (u8)(((i8)a31_0) / ((i8)((u8)5u)));
  function2(a27_0, v13, launch);
  v14 = (u32)(a28_0 << a29_0);
  function1(a27_0, v14, launch);
  v15 = (u32)(a28_0 >> a29_0);
  function1(a27_0, v15, launch);
  v16 = (u32)(((i32)a28_0) >> ((i32)a29_0));
  function1(a27_0, v16, launch);
  v17 = (u8)(((i8)a31_0) >> ((i8)((u8)3u)));
  function2(a27_0, v17, launch);
  v18 = (u64)(((i64)a33_0) >> ((i64)((u64)62u)));
  function0(a27_0, v18, launch);
  v19 = (u32)(a28_0 & a29_0);
  function1(a27_0, v19, launch);
  v20 = (u32)(a28_0 | a29_0);
  function1(a27_0, v20, launch);
  v21 = (u32)(a28_0 ^ a29_0);
  function1(a27_0, v21, launch);
  v22 = (u8)(~((u32)a31_0));
  function2(a27_0, v22, launch);
  v23 = (u32)(ur_popcount__u32(a28_0));
  function1(a27_0, v23, launch);
  v24 = (bool)(a28_0 < a29_0);
  function4(a27_0, v24, launch);
  v25 = (bool)(((i32)a28_0) < ((i32)a29_0));
  function4(a27_0, v25, launch);
  v26 = (bool)(((i8)a31_0) >= ((i8)((u8)5u)));
  function4(a27_0, v26, launch);
  v27 = (bool)(a33_0 > ((u64)3u));
  function4(a27_0, v27, launch);
  v28 = (bool)(a28_0 != a29_0);
  function4(a27_0, v28, launch);
  v29 = (bool)(v24 & v25);
  function4(a27_0, v29, launch);
  v30 = (bool)(v24 | v25);
  function4(a27_0, v30, launch);
  v31 = (bool)(v24 == v29);
  function4(a27_0, v31, launch);
  v32 = (bool)(!v30);
  function4(a27_0, v32, launch);
  v33 = (u32)(v25 ? a28_0 : a29_0);
  function1(a27_0, v33, launch);
  v34 = (u32)(a28_0 + a30_0);
  v35 = (u32)((u32)(a28_0 + a30_0) < a28_0);
  function1(a27_0, v35, launch);
  v36 = (u32)(a29_0 - a28_0);
  v37 = (u32)(a29_0 < a28_0);
  function1(a27_0, v37, launch);
  v38 = (u32)(ur_mul_hi__i32(((i32)a30_0), ((i32)a28_0)));
  function1(a27_0, v38, launch);
  v39 = (u8)(ur_clz__u8(v5));
  function2(a27_0, v39, launch);
  v40 = (u8)(ur_rotate__u8(a31_0, ((u8)3u)));
  function2(a27_0, v40, launch);
  v41 = (u32)(ur_add_sat__i32(((i32)a30_0), ((i32)a29_0)));
  function1(a27_0, v41, launch);
  v42 = (u32)(ur_abs__i32(((i32)a28_0)));
  function1(a27_0, v42, launch);
  return;
}

KERNEL void kernel0(global_ptr a27, u32 a28, u32 a29, u32 a30, u8 a31, u16 a32, u64 a33, Launch launch) {
  function5(a27, a28, a29, a30, a31, a32, a33, launch);
}

