KERNEL void kernel0(global_ptr v0, u32 v1, Launch launch) {
  bool v5, v14;
  u32 v3, v4, v6, v7, v8, v9, v10, v11, v12, v15, v16, v17, v18, v19, v20, v21;
  u64 v2, v13, v22;
  v2 = ur_global_index();
  v3 = (u32)v2;
  v4 = v3 - v1;
  v5 = (i32)v4 < (i32)0u;
  v6 = 0u - v4;
  v7 = v6 - 1u;
  v8 = v7 / 3u;
  v9 = v8 + 1u;
  v10 = v9 * 3u;
  v11 = v4 + v10;
  v12 = v5 ? v11 : v4;
  v13 = (u64)v12;
  *(u64 GLOBAL volatile*)v0 = v13;
  v14 = (i32)3u < (i32)v3;
  v15 = v3 - 3u;
  v16 = v15 - 1u;
  v17 = v16 / 3u;
  v18 = v17 + 1u;
  v19 = v18 * 4294967293u;
  v20 = v3 + v19;
  v21 = v14 ? v20 : v3;
  v22 = (u64)v21;
  *(u64 GLOBAL volatile*)v0 = v22;
  return;
}

KERNEL void kernel1(global_ptr v0, u32 v1, Launch launch) {
  bool v5, v8;
  u32 v3, v4, v6, v9;
  u64 v2, v7, v10;
  v2 = ur_global_index();
  v3 = (u32)v2;
  v4 = v1 << 2;
  v5 = v3 < 4u;
  if (v5) { goto b1; } else { goto b2; }
  b1:;
  v6 = (i32)v4 + (i32)v3;
  v7 = (u64)v6;
  *(u64 GLOBAL volatile*)v0 = v7;
  b2:;
  v8 = 5u <= v3;
  if (v8) { goto b4; } else { goto b3; }
  b3:;
  v9 = v4 | v3;
  v10 = (u64)v9;
  *(u64 GLOBAL volatile*)v0 = v10;
  b4:;
  return;
}

KERNEL void kernel2(global_ptr v0, u32 v1, Launch launch) {
  u32 v3, v4, v5, v7;
  u64 v2, v6, v8;
  v2 = ur_global_index();
  v3 = (u32)v2;
  v4 = v3 & 3u;
  v5 = (i32)v4 + (i32)2u;
  v6 = (u64)(i32)v5;
  *(u64 GLOBAL volatile*)v0 = v6;
  v7 = (i32)v4 + (i32)4294967293u;
  v8 = (u64)v7;
  *(u64 GLOBAL volatile*)v0 = v8;
  return;
}

KERNEL void kernel3(global_ptr v0, u32 v1, Launch launch) {
  static const u8 slot0[] ALIGN(4) = {5, 0, 0, 0, 253, 255, 255, 255};
  char slot1[8] ALIGN(4);
  char slot2[8] ALIGN(4);
  bool v12, v13;
  private_ptr v3, v6, v11, v14;
  u32 v4, v7, v9, v15;
  u64 v2, v5, v8, v10, v16;
  v2 = ur_global_index();
  v3 = ((private_ptr)slot0 + 0) + (i64)v2 * 4;
  v4 = *(u32 PRIVATE*)v3;
  v5 = (u64)v4;
  *(u64 GLOBAL volatile*)v0 = v5;
  *(u32 PRIVATE*)(slot1 + 0) = 2u;
  *(u32 PRIVATE*)(slot1 + 4) = 3u;
  v6 = (slot1 + 0) + (i64)v2 * 4;
  v7 = *(u32 PRIVATE*)v6;
  v8 = (u64)v7;
  *(u64 GLOBAL volatile*)v0 = v8;
  *(u32 PRIVATE*)(slot1 + 4) = 8u;
  v9 = *(u32 PRIVATE*)v6;
  v10 = (u64)v9;
  *(u64 GLOBAL volatile*)v0 = v10;
  *(u32 PRIVATE*)(slot2 + 0) = 4u;
  *(u32 PRIVATE*)(slot2 + 4) = 5u;
  v11 = (slot2 + 0) + (i64)v2 * 4;
  v12 = v1 == 0u;
  v13 = !v12;
  v14 = v13 ? (slot2 + 0) : (slot1 + 0);
  *(u32 PRIVATE*)v14 = 8u;
  v15 = *(u32 PRIVATE*)v11;
  v16 = (u64)v15;
  *(u64 GLOBAL volatile*)v0 = v16;
  return;
}

KERNEL void kernel4(global_ptr v0, u32 v1, Launch launch) {
  u32 v4, v7;
  u64 v2, v3, v5, v6, v8, v9;
  v2 = ur_global_index();
  v3 = 23622320127ul + v2;
  v4 = (u32)v3;
  v5 = (u64)v4;
  *(u64 GLOBAL volatile*)v0 = v5;
  v6 = v3 << 32;
  v7 = (u32)v3;
  v8 = (u64)(i32)v7;
  *(u64 GLOBAL volatile*)v0 = v8;
  v9 = (i64)v6 >> 31;
  *(u64 GLOBAL volatile*)v0 = v9;
  return;
}

KERNEL void kernel5(global_ptr v0, u32 v1, Launch launch) {
  char slot0[8] ALIGN(4);
  f32 v4, v6;
  private_ptr v3, v9;
  u32 v5, v7, v10, v11;
  u64 v2, v8, v12, v13, v14;
  v2 = ur_global_index();
  v3 = (slot0 + 0) + (i64)v2 * 4;
  *(u32 PRIVATE*)(slot0 + 0) = 2u;
  *(u32 PRIVATE*)v3 = 3u;
  v4 = (f32)v1;
  v5 = *(u32 PRIVATE*)v3;
  v6 = ur_sin__f32(v4);
  v7 = ur_bits__f32__u32(v6);
  v8 = (u64)(i32)v7;
  v9 = (slot0 + 0) + (i64)v8 * 4;
  v10 = *(u32 PRIVATE*)v9;
  *(u32 PRIVATE*)v9 = 8u;
  v11 = *(u32 PRIVATE*)v3;
  v12 = (u64)v5;
  *(u64 GLOBAL volatile*)v0 = v12;
  v13 = (u64)v10;
  *(u64 GLOBAL volatile*)v0 = v13;
  v14 = (u64)v11;
  *(u64 GLOBAL volatile*)v0 = v14;
  return;
}

KERNEL void kernel6(global_ptr v0, u32 v1, Launch launch) {
  bool v6, v10;
  u32 v3, v4, v5, v8, v9;
  u64 v2, v7, v11;
  v2 = ur_global_index();
  v3 = (u32)v2;
  v4 = v3;
  b1:;
  #pragma unroll 1
  for (;;) {
    v5 = v4 + v1;
    v6 = v5 < 8u;
    if (v6) { v4 = v5; goto repeat1; } else { goto b2; }
  repeat1:; }
  b2:;
  v7 = (u64)v4;
  *(u64 GLOBAL volatile*)v0 = v7;
  v8 = v3;
  b3:;
  for (;;) {
    v9 = v8 + 3u;
    v10 = v9 < 8u;
    if (v10) { v8 = v9; goto repeat3; } else { goto b4; }
  repeat3:; }
  b4:;
  v11 = (u64)v8;
  *(u64 GLOBAL volatile*)v0 = v11;
  return;
}

