KERNEL GROUP_SIZE(4, 1, 1) void kernel0(global_ptr v0, u32 v1, global_ptr buffer) {
  char slot0[1] ALIGN(1);
  char slot1[1] ALIGN(64);
  u32 v12;
  u64 v2, v3, v4, v6, v7, v8, v9, v10, v11, v14;
  u8 v5, v13;
  SHARED char g8[1] ALIGN(128);
  SHARED char g31[1] ALIGN(1);
  v2 = get_local_size(0);
  v3 = get_local_size(1);
  v4 = get_local_size(2);
  v5 = *(u8 GLOBAL*)(buffer + 1);
  *(u8 LOCAL volatile*)(g31 + 0) = v5;
  *(u8 PRIVATE volatile*)(slot0 + 0) = v5;
  v6 = (u64)(buffer + 0);
  v7 = v6 % 4096ul;
  *(u64 GLOBAL volatile*)v0 = v7;
  v8 = (u64)(g8 + 0);
  v9 = v8 % 128ul;
  *(u64 GLOBAL volatile*)v0 = v9;
  v10 = (u64)(slot1 + 0);
  v11 = v10 % 64ul;
  *(u64 GLOBAL volatile*)v0 = v11;
  *(u64 GLOBAL volatile*)v0 = v2;
  *(u64 GLOBAL volatile*)v0 = v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  v12 = ur_min__u32(v1, 255u);
  v13 = (u8)v12;
  v14 = (u64)v13;
  *(u64 GLOBAL volatile*)v0 = v14;
  return;
}

