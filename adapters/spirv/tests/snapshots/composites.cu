FUNCTION void function0(global_ptr a138_0, u64 a139_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b140:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a138_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a139_0;
  return;
}

FUNCTION void function1(global_ptr a101_0, u32 a102_0, Launch launch) {
  u64 v1;
  b103:;
  v1 = (u64)(a102_0);
  function0(a101_0, v1, launch);
  return;
}

FUNCTION void function2(global_ptr a90_0, u32 a91_0, u32 a91_1, u32 a91_2, u32 a91_3, Launch launch) {
  b92:;
  function1(a90_0, a91_0, launch);
  function1(a90_0, a91_1, launch);
  function1(a90_0, a91_2, launch);
  function1(a90_0, a91_3, launch);
  return;
}

FUNCTION void function3(global_ptr a107_0, bool a108_0, Launch launch) {
  u64 v1;
  b109:;
  v1 = (u64)(a108_0 ? ((u64)1u) : ((u64)0u));
  function0(a107_0, v1, launch);
  return;
}

FUNCTION void function4(global_ptr a121_0, f32 a122_0, Launch launch) {
  u32 v1;
  b123:;
  v1 = (u32)(((u32)((u32)(ur_bits__f32__u32(a122_0) >> 0))));
  function1(a121_0, v1, launch);
  return;
}

FUNCTION void function5(global_ptr a112_0, f32 a113_0, f32 a113_1, f32 a113_2, Launch launch) {
  b114:;
  function4(a112_0, a113_0, launch);
  function4(a112_0, a113_1, launch);
  function4(a112_0, a113_2, launch);
  return;
}

FUNCTION void function6(global_ptr a126_0, u8 a127_0, Launch launch) {
  u64 v1;
  b128:;
  v1 = (u64)(a127_0);
  function0(a126_0, v1, launch);
  return;
}

FUNCTION void function7(global_ptr a131_0, u32 a132_0, u32 a132_1, Launch launch) {
  b133:;
  function1(a131_0, a132_0, launch);
  function1(a131_0, a132_1, launch);
  return;
}

FUNCTION void function8(global_ptr a40_0, u32 a41_0, u32 a42_0, f32 a43_0, Launch launch) {
  u32 v1;
  u32 v2;
  u32 v3;
  u32 v4;
  u32 v5;
  u32 v6;
  u32 v7;
  u32 v8;
  u32 v9;
  bool v10;
  bool v11;
  bool v12;
  bool v13;
  bool v14;
  bool v15;
  u32 v16;
  u32 v17;
  u32 v18;
  u32 v19;
  f32 v20;
  f32 v21;
  f32 v22;
  f32 v23;
  b44:;
  function2(a40_0, a42_0, a41_0, ((u32)30u), a41_0, launch);
  v1 = (u32)(a42_0 + ((u32)10u));
  v2 = (u32)(a41_0 + ((u32)20u));
  v3 = (u32)(((u32)30u) + ((u32)30u));
  v4 = (u32)(a41_0 + ((u32)40u));
  function2(a40_0, v1, v2, v3, v4, launch);
  function2(a40_0, ((u32)40u), a41_0, ((u32)10u), a42_0, launch);
  function1(a40_0, a42_0, launch);
  v5 = (u32)(a42_0 == 1 ? ((u32)20u) : a42_0 == 2 ? ((u32)30u) : a42_0 == 3 ? ((u32)40u) : ((u32)10u));
  function1(a40_0, v5, launch);
  v6 = (u32)(a41_0 == 0 ? ((u32)7u) : ((u32)10u));
  v7 = (u32)(a41_0 == 1 ? ((u32)7u) : ((u32)20u));
  v8 = (u32)(a41_0 == 2 ? ((u32)7u) : ((u32)30u));
  v9 = (u32)(a41_0 == 3 ? ((u32)7u) : ((u32)40u));
  function2(a40_0, v6, v7, v8, v9, launch);
  v10 = (bool)(a42_0 == ((u32)10u));
  v11 = (bool)(a41_0 == ((u32)20u));
  v12 = (bool)(((u32)30u) == ((u32)30u));
  v13 = (bool)(a41_0 == ((u32)40u));
  v14 = (bool)(v10 | v11 | v12 | v13);
  function3(a40_0, v14, launch);
  v15 = (bool)(v10 & v11 & v12 & v13);
  function3(a40_0, v15, launch);
  v16 = (u32)(v10 ? v1 : v6);
  v17 = (u32)(v11 ? v2 : v7);
  v18 = (u32)(v12 ? v3 : v8);
  v19 = (u32)(v13 ? v4 : v9);
  function2(a40_0, v16, v17, v18, v19, launch);
  v20 = (f32)(a43_0 * a43_0);
  v21 = (f32)((2e0f) * a43_0);
  v22 = (f32)(a43_0 * a43_0);
  function5(a40_0, v20, v21, v22, launch);
  v23 = (f32)(a43_0 * v20 + (2e0f) * v21 + a43_0 * v22);
  function4(a40_0, v23, launch);
  function6(a40_0, ((u8)0u), launch);
  function7(a40_0, a41_0, a42_0, launch);
  function1(a40_0, a42_0, launch);
  function1(a40_0, ((u32)5u), launch);
  return;
}

KERNEL void kernel0(global_ptr a40, u32 a41, u32 a42, f32 a43, Launch launch) {
  function8(a40, a41, a42, a43, launch);
}

