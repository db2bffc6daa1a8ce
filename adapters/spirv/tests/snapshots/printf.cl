struct G37 { u64 rest[3]; };
READ_ONLY struct G37 g37 ALIGN(8) = {0x2078343025206425u, 0x646c252064686825u, 0xau};

struct G39 { u64 rest[3]; };
READ_ONLY struct G39 g39 ALIGN(8) = {0x3276252066322e25u, 0x2525732520646c68u, 0xau};

struct G41 { u64 rest[1]; };
READ_ONLY struct G41 g41 ALIGN(8) = {0x5c6122u};

FUNCTION void function0(global_ptr a43_0, u32 a44_0, u32 a45_0, u64 a46_0, f32 a47_0) {
  constant_ptr v1;
  constant_ptr v2;
  u32 v3;
  constant_ptr v4;
  constant_ptr v5;
  constant_ptr v6;
  constant_ptr v7;
  u32 v8;
  v1 = (constant_ptr)(&g37);
  v4 = (constant_ptr)(&g39);
  v6 = (constant_ptr)(&g41);
  b48:;
  v2 = (constant_ptr)(v1);
  printf("%d %04x %d %ld\012", ((i32)a44_0), a45_0, (i32)(i8)a45_0, ((i64)a46_0));
  v3 = (u32)(0);
  v5 = (constant_ptr)(v4);
  v7 = (constant_ptr)(v6);
  printf("%.2f %d,%d %s%%\012", a47_0, ((i32)a44_0), ((i32)a45_0), "\042a\134");
  v8 = (u32)(0);
  return;
}

KERNEL void kernel0(global_ptr a43, u32 a44, u32 a45, u64 a46, f32 a47) {
  function0(a43, a44, a45, a46, a47);
}

