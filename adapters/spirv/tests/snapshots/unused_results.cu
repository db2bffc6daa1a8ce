KERNEL void kernel0(global_ptr v0, u32 v1, u32 v2, f32 v3, Launch launch) {
  bool v4, v14;
  u32 v5, v6, v8, v9, v16, v17, v19, v21, v22;
  u64 v7, v10, v11, v12, v13, v15, v18, v23, v24;
  u8 v20;
  v4 = v2 < 4u;
  v5 = v1 << ((u32)v2 & 31);
  v6 = v4 ? v5 : v1;
  v7 = (u64)v6;
  *(u64 GLOBAL volatile*)v0 = v7;
  v8 = (i32)v1 >> 8;
  v9 = v4 ? v8 : v1;
  v10 = (u64)v9;
  *(u64 GLOBAL volatile*)v0 = v10;
  v11 = (u64)v1;
  v12 = v11 >> 0;
  v13 = v4 ? v12 : v11;
  *(u64 GLOBAL volatile*)v0 = v13;
  v14 = 32u <= v2;
  v15 = v14 ? 1ul : 0ul;
  *(u64 GLOBAL volatile*)v0 = v15;
  v16 = ur_truncate__f32__i32(v3);
  v17 = v4 ? v16 : v1;
  v18 = (u64)v17;
  *(u64 GLOBAL volatile*)v0 = v18;
  v19 = ur_truncate__f32__i32((1e3f));
  v20 = (u8)v19;
  v21 = (u32)v20;
  v22 = v4 ? v21 : v1;
  v23 = (u64)v22;
  *(u64 GLOBAL volatile*)v0 = v23;
  *(u64 GLOBAL volatile*)v0 = 0ul;
  v24 = (u64)v1;
  *(u64 GLOBAL volatile*)v0 = v24;
  return;
}

