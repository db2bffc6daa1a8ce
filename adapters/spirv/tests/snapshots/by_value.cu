KERNEL void kernel0(global_ptr v0, u32 v1, Launch launch) {
  char slot0[4] ALIGN(4);
  char slot3[4] ALIGN(4);
  char slot1[4] ALIGN(4);
  char slot2[4] ALIGN(4);
  u32 v2, v3, v5, v7, v8;
  u64 v4, v6, v9;
  *(u32 PRIVATE*)(slot0 + 0) = v1;
  v2 = *(u32 PRIVATE*)(slot0 + 0);
  *(u32 PRIVATE*)(slot1 + 0) = v2;
  *(u32 PRIVATE*)(slot2 + 0) = v2;
  *(u32 PRIVATE volatile*)(slot1 + 0) = 100u;
  v3 = *(u32 PRIVATE volatile*)(slot2 + 0);
  v4 = (u64)v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  v5 = *(u32 PRIVATE*)(slot0 + 0);
  v6 = (u64)v5;
  *(u64 GLOBAL volatile*)v0 = v6;
  v7 = *(u32 PRIVATE*)(slot0 + 0);
  *(u32 PRIVATE*)(slot3 + 0) = v7;
  *(u32 PRIVATE volatile*)(slot0 + 0) = 100u;
  v8 = *(u32 PRIVATE volatile*)(slot3 + 0);
  v9 = (u64)v8;
  *(u64 GLOBAL volatile*)v0 = v9;
  return;
}

