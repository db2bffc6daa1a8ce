KERNEL void kernel0(global_ptr v0, Launch launch) {
  char slot0[24] ALIGN(4);
  f32 v1, v2;
  u32 v3, v5;
  u64 v4, v6;
  v1 = (f32)(i32)4294967289u;
  v2 = v1 * v1;
  *(u32 PRIVATE*)(slot0 + 0) = 0u;
  *(u32 PRIVATE*)(slot0 + 4) = 0u;
  *(u32 PRIVATE*)(slot0 + 8) = 0u;
  *(u32 PRIVATE*)(slot0 + 12) = 0u;
  *(u32 PRIVATE*)(slot0 + 16) = 0u;
  *(u32 PRIVATE*)(slot0 + 20) = 0u;
  *(u64 GLOBAL volatile*)v0 = 9ul;
  *(u64 GLOBAL volatile*)v0 = 4294967293ul;
  *(u64 GLOBAL volatile*)v0 = 4294967292ul;
  *(u64 GLOBAL volatile*)v0 = 18446744073709551609ul;
  *(u64 GLOBAL volatile*)v0 = 249ul;
  *(u64 GLOBAL volatile*)v0 = 3ul;
  *(u64 GLOBAL volatile*)v0 = 4ul;
  v3 = ur_bits__f32__u32(v2);
  v4 = (u64)v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  *(u32 PRIVATE*)(slot0 + 20) = 9u;
  v5 = *(u32 PRIVATE*)(slot0 + 52);
  v6 = (u64)v5;
  *(u64 GLOBAL volatile*)v0 = v6;
  return;
}

