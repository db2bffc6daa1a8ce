FUNCTION void function0(global_ptr a107_0, u64 a108_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b109:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a107_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a108_0;
  return;
}

FUNCTION void function1(global_ptr a102_0, u32 a103_0) {
  u64 v1;
  b104:;
  v1 = (u64)(a103_0);
  function0(a102_0, v1);
  return;
}

FUNCTION void function2(global_ptr a90_0, f32 a91_0) {
  u32 v1;
  b92:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a91_0) >> 0))));
  function1(a90_0, v1);
  return;
}

FUNCTION void function3(global_ptr a96_0, bool a97_0) {
  u64 v1;
  b98:;
  v1 = (u64)(a97_0 ? ((u64)1u) : ((u64)0u));
  function0(a96_0, v1);
  return;
}

FUNCTION void function4(global_ptr a21_0, f32 a22_0, f32 a23_0, f32 a24_0, f32 a25_0, f32 a26_0) {
  char v1[4] ALIGN(4);
  f32 v2;
  f32 v3;
  f32 v4;
  f32 v5;
  f32 v6;
  f32 v7;
  f32 v8;
  f32 v9;
  f32 v10;
  f32 v11;
  f32 v12;
  f32 v13;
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
  f32 v26;
  f32 v27;
  f32 v28;
  f32 v29;
  f32 v30;
  f32 v31;
  f32 v32;
  f32 v33;
  f32 v34;
  b27:;
  v2 = (f32)(a22_0 + a23_0);
  function2(a21_0, v2);
  v3 = (f32)(a22_0 - a23_0);
  function2(a21_0, v3);
  v4 = (f32)(ur_exact_product__f32(a22_0, a23_0));
  function2(a21_0, v4);
  v5 = (f32)(a22_0 / a23_0);
  function2(a21_0, v5);
  v6 = (f32)(fmod(a22_0, a23_0));
  function2(a21_0, v6);
  v7 = (f32)(copysign(ur_modulo__f32(fmod(a22_0, a23_0), a23_0), a23_0));
  function2(a21_0, v7);
  v8 = (f32)(a23_0 - a23_0);
  v9 = (f32)(-v8);
  function2(a21_0, v9);
  v10 = (f32)(ur_exact_product__f32(a26_0, a26_0));
  v11 = (f32)(v10 - (1e0f));
  function2(a21_0, v11);
  v12 = (f32)(-(1e0f));
  v13 = (f32)(ur_fma__f32(a26_0, a26_0, v12));
  function2(a21_0, v13);
  v14 = (bool)(a22_0 < a23_0);
  function3(a21_0, v14);
  v15 = (bool)(a24_0 < a23_0);
  function3(a21_0, v15);
  v16 = (bool)(!(a24_0 >= a23_0));
  function3(a21_0, v16);
  v17 = (bool)((a24_0 < a23_0) | (a24_0 > a23_0));
  function3(a21_0, v17);
  v18 = (bool)(!((a24_0 < a23_0) | (a24_0 > a23_0)));
  function3(a21_0, v18);
  v19 = (bool)(v8 == v9);
  function3(a21_0, v19);
  v20 = (bool)((a22_0 == a22_0) & (a24_0 == a24_0));
  function3(a21_0, v20);
  v21 = (bool)(a24_0 != a24_0);
  function3(a21_0, v21);
  v22 = (bool)(isinf(a25_0));
  function3(a21_0, v22);
  v23 = (bool)(isfinite(a25_0));
  function3(a21_0, v23);
  v24 = (bool)((ur_bits__f32__u32(v8) & 2139095040u) != 0 && (ur_bits__f32__u32(v8) & 2139095040u) != 2139095040u);
  function3(a21_0, v24);
  v25 = (bool)(ur_bits__f32__u32(v9) >> 31);
  function3(a21_0, v25);
  v26 = (f32)(ur_fabs__f32(a22_0));
  function2(a21_0, v26);
  v27 = (f32)(ur_floor__f32(a22_0));
  function2(a21_0, v27);
  v28 = (f32)(ur_rint__f32(a22_0));
  function2(a21_0, v28);
  v29 = (f32)(ur_fmin__f32(a24_0, a23_0));
  function2(a21_0, v29);
  v30 = (f32)(ur_copysign__f32(a23_0, a22_0));
  function2(a21_0, v30);
  v32 = (f32)(ur_modf__f32(a22_0, (PRIVATE f32*)&v31));
  (*(PRIVATE f32*)(v1 + 0)) = v31;
  v33 = (f32)(v32);
  function2(a21_0, v33);
  v34 = (f32)((*(PRIVATE f32*)(v1 + 0)));
  function2(a21_0, v34);
  return;
}

KERNEL void kernel0(global_ptr a21, f32 a22, f32 a23, f32 a24, f32 a25, f32 a26) {
  function4(a21, a22, a23, a24, a25, a26);
}

