FUNCTION void function0(global_ptr a124_0, u64 a125_0) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b126:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a124_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a125_0;
  return;
}

FUNCTION void function1(global_ptr a82_0, u32 a83_0) {
  u64 v1;
  b84:;
  v1 = (u64)(a83_0);
  function0(a82_0, v1);
  return;
}

FUNCTION void function2(global_ptr a87_0, u8 a88_0) {
  u64 v1;
  b89:;
  v1 = (u64)(a88_0);
  function0(a87_0, v1);
  return;
}

FUNCTION void function3(global_ptr a92_0, u16 a93_0) {
  u64 v1;
  b94:;
  v1 = (u64)(a93_0);
  function0(a92_0, v1);
  return;
}

FUNCTION void function4(global_ptr a97_0, f32 a98_0) {
  u32 v1;
  b99:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a98_0) >> 0))));
  function1(a97_0, v1);
  return;
}

FUNCTION void function5(global_ptr a102_0, u8 a103_0, u8 a103_1, u8 a103_2, u8 a103_3) {
  b104:;
  function2(a102_0, a103_0);
  function2(a102_0, a103_1);
  function2(a102_0, a103_2);
  function2(a102_0, a103_3);
  return;
}

FUNCTION void function6(global_ptr a113_0, u16 a114_0, u16 a114_1, u16 a114_2, u16 a114_3) {
  b115:;
  function3(a113_0, a114_0);
  function3(a113_0, a114_1);
  function3(a113_0, a114_2);
  function3(a113_0, a114_3);
  return;
}

FUNCTION void function7(global_ptr a32_0, u8 a33_0, u32 a34_0, u32 a35_0, f32 a36_0, f32 a37_0, f32 a38_0) {
  u32 v1;
  u64 v2;
  u8 v3;
  u8 v4;
  u16 v5;
  u16 v6;
  f32 v7;
  u32 v8;
  f32 v9;
  u32 v10;
  f32 v11;
  u32 v12;
  f32 v13;
  u32 v14;
  f32 v15;
  u16 v16;
  f32 v17;
  u32 v18;
  f32 v19;
  f32 v20;
  f32 v21;
  f32 v22;
  f32 v23;
  u32 v24;
  u8 v25;
  u8 v26;
  u8 v27;
  u8 v28;
  u64 v29;
  u16 v30;
  u16 v31;
  u16 v32;
  u16 v33;
  b39:;
  v1 = (u32)(a33_0);
  function1(a32_0, v1);
  v2 = (u64)(((i8)a33_0));
  function0(a32_0, v2);
  v3 = (u8)(a34_0);
  function2(a32_0, v3);
  v4 = (u8)(((i32)a34_0) < (i32)-128 ? ((u8)128u) : ((i32)a34_0) > (i32)127u ? ((u8)127u) : (u8)((i32)a34_0));
  function2(a32_0, v4);
  v5 = (u16)(((i32)a34_0) < (i32)0 ? ((u16)0u) : ((i32)a34_0) > (i32)65535u ? ((u16)65535u) : (u16)((i32)a34_0));
  function3(a32_0, v5);
  v6 = (u16)(a34_0 > (u32)32767u ? ((u16)32767u) : (u16)a34_0);
  function3(a32_0, v6);
  v7 = (f32)(a36_0);
  v8 = (u32)((i32)v7);
  function1(a32_0, v8);
  v9 = (f32)(rint(a36_0));
  v10 = (u32)((i32)v9);
  function1(a32_0, v10);
  v11 = (f32)(floor(a36_0));
  v12 = (u32)((i32)v11);
  function1(a32_0, v12);
  v13 = (f32)(ceil(a36_0));
  v14 = (u32)((i32)v13);
  function1(a32_0, v14);
  v15 = (f32)(a37_0);
  v16 = (u16)(a37_0 != a37_0 ? (u16)0 : v15 <= -32768.f ? ((u16)32768u) : v15 >= 32768.f ? ((u16)32767u) : (u16)(i32)v15);
  function3(a32_0, v16);
  v17 = (f32)(a38_0);
  v18 = (u32)(a38_0 != a38_0 ? (u32)0 : v17 <= -2147483648.f ? ((u32)2147483648u) : v17 >= 2147483648.f ? ((u32)2147483647u) : (u32)(i32)v17);
  function1(a32_0, v18);
  v19 = (f32)(((i32)a34_0));
  function4(a32_0, v19);
  v20 = (f32)(a33_0);
  function4(a32_0, v20);
  v21 = (f32)(a35_0);
  function4(a32_0, v21);
  v22 = (f32)(ur_to_f32_rtp__u64(a35_0));
  function4(a32_0, v22);
  v23 = (f32)(ur_to_f32_rtz__u64(a34_0));
  function4(a32_0, v23);
  v24 = (u32)(((u32)((u32)(ur_bits__f32__u32(a36_0) >> 0))));
  function1(a32_0, v24);
  v25 = (u8)(((u8)((u8)(((u32)a35_0) >> 0))));
  v26 = (u8)(((u8)((u8)(((u32)a35_0) >> 8))));
  v27 = (u8)(((u8)((u8)(((u32)a35_0) >> 16))));
  v28 = (u8)(((u8)((u8)(((u32)a35_0) >> 24))));
  function5(a32_0, v25, v26, v27, v28);
  v29 = (u64)(((u64)((u64)((u64)((u32)a35_0) << 0 | (u64)((u32)a34_0) << 32))));
  function0(a32_0, v29);
  v30 = (u16)(((u16)((u16)(((u32)a35_0) >> 0))));
  v31 = (u16)(((u16)((u16)(((u32)a35_0) >> 16))));
  v32 = (u16)(((u16)((u16)(((u32)a34_0) >> 0))));
  v33 = (u16)(((u16)((u16)(((u32)a34_0) >> 16))));
  function6(a32_0, v30, v31, v32, v33);
  return;
}

KERNEL void kernel0(global_ptr a32, u8 a33, u32 a34, u32 a35, f32 a36, f32 a37, f32 a38) {
  function7(a32, a33, a34, a35, a36, a37, a38);
}

