KERNEL void kernel0(global_ptr v0, u32 v1, global_ptr buffer) {
  u32 v2, v3, v4, v6, v7, v8, v10;
  u64 v5, v9, v11;
  v2 = *(u32 GLOBAL*)(buffer + 0);
  v3 = v1 * v2;
  v4 = v3 + 1u;
  v5 = (u64)v4;
  *(u64 GLOBAL volatile*)v0 = v5;
  *(u32 GLOBAL*)(buffer + 0) = 10u;
  v6 = *(u32 GLOBAL*)(buffer + 0);
  v7 = v1 * v6;
  v8 = v7 + 1u;
  v9 = (u64)v8;
  *(u64 GLOBAL volatile*)v0 = v9;
  v10 = v1 + 1000u;
  v11 = (u64)v10;
  *(u64 GLOBAL volatile*)v0 = v11;
  return;
}

