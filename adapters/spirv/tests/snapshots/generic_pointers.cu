KERNEL void kernel0(global_ptr v0, LaunchWithBuffer hidden) {
  char slot0[4] ALIGN(4);
  char slot1[24] ALIGN(8);
  generic_ptr v3;
  private_ptr v2;
  u32 v4, v5, v6, v8, v10;
  u64 v1, v7, v9, v11;
  SHARED char g26[4] ALIGN(4);
  Launch launch = hidden.launch; global_ptr buffer = ur_known_global(hidden.buffer);
  v1 = ur_item();
  *(u32 PRIVATE*)(slot0 + 0) = 10u;
  *(u32 LOCAL volatile*)(g26 + 0) = 20u;
  BARRIER;
  *(generic_ptr PRIVATE*)(slot1 + 0) = ur_to_generic__private((slot0 + 0));
  *(generic_ptr PRIVATE*)(slot1 + 8) = ur_to_generic__local((g26 + 0));
  *(generic_ptr PRIVATE*)(slot1 + 16) = ur_to_generic__global((buffer + 0));
  v2 = (slot1 + 0) + (i64)v1 * 8;
  v3 = *(generic_ptr PRIVATE*)v2;
  v4 = *(u32 GENERIC*)v3;
  v5 = v4 + 1u;
  *(u32 GENERIC*)v3 = v5;
  v6 = *(u32 GENERIC*)v3;
  v7 = (u64)v6;
  *(u64 GLOBAL volatile*)v0 = v7;
  v8 = *(u32 PRIVATE*)(slot0 + 0);
  v9 = (u64)v8;
  *(u64 GLOBAL volatile*)v0 = v9;
  v10 = *(u32 GENERIC*)v3;
  v11 = (u64)v10;
  *(u64 GLOBAL volatile*)v0 = v11;
  return;
}

