struct G27 { u64 w0[1]; char* p1; };
WRITABLE struct G27 g27 ALIGN(8) = {0x1u, (char*)&g23 + 8u};

struct G29 { char* p0; };
WRITABLE struct G29 g29 ALIGN(8) = {(char*)&g27 + 0u};

FUNCTION void function0(global_ptr a50_0, u64 a51_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b52:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a50_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a51_0;
  return;
}

FUNCTION void function1(global_ptr a44_0, u32 a45_0, Launch launch) {
  u64 v1;
  b46:;
  v1 = (u64)(a45_0);
  function0(a44_0, v1, launch);
  return;
}

FUNCTION void function2(global_ptr a32_0, u32 a33_0, Launch launch, global_ptr buffer) {
  global_ptr v1;
  global_ptr v2;
  global_ptr v3;
  global_ptr v4;
  u32 v5;
  global_ptr v6;
  global_ptr v7;
  u32 v8;
  v1 = (global_ptr)(&g29);
  v6 = (global_ptr)(buffer + 0);
  b34:;
  v2 = (global_ptr)((*(GLOBAL global_ptr*)(v1 + 0)));
  ASSUME(IS_GLOBAL(v2));
  v3 = (global_ptr)(v2 + (i64)8u);
  v4 = (global_ptr)((*(GLOBAL global_ptr*)(v3 + 0)));
  ASSUME(IS_GLOBAL(v4));
  v5 = (u32)((*(GLOBAL u32*)(v4 + 0)));
  function1(a32_0, v5, launch);
  (*(GLOBAL u32*)(v4 + 0)) = a33_0;
  v7 = (global_ptr)(v6 + (i64)8u);
  v8 = (u32)((*(GLOBAL u32*)(v7 + 0)));
  function1(a32_0, v8, launch);
  return;
}

KERNEL void kernel0(global_ptr a32, u32 a33, LaunchWithBuffer launch) {
  global_ptr buffer = launch.buffer;
  function2(a32, a33, launch, buffer);
}

