KERNEL void kernel0(global_ptr v0, u32 v1, u32 v2, u64 v3, f32 v4, Launch launch) {
  u32 v6;
  u8 v5;
  v5 = (u8)v2;
  v6 = (u32)(i8)v5;
  printf("%d %04x %d %ld\012", (i32)v1, v2, (i32)v6, (i64)v3);
  printf("%.2f %d,%d %s%%\012", v4, (i32)v1, (i32)v2, "\042a\134");
  return;
}

