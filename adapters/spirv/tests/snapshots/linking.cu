FUNCTION u32 function0(u32 a57_0) {
  u32 v1;
  b58:;
  v1 = (u32)(a57_0 + ((u32)1u));
  return v1;
}

FUNCTION u32 function1(u32 a60_0, global_ptr buffer) {
  global_ptr v1;
  u32 v2;
  u32 v3;
  u32 v4;
  v1 = (global_ptr)(buffer + 0);
  b61:;
  v2 = (u32)((*(GLOBAL u32*)(v1 + 0)));
  v3 = (u32)(a60_0 * v2);
  v4 = function0(v3);
  return v4;
}

FUNCTION void function2(global_ptr a39_0, u64 a40_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b41:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a39_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a40_0;
  return;
}

FUNCTION void function3(global_ptr a33_0, u32 a34_0, Launch launch) {
  u64 v1;
  b35:;
  v1 = (u64)(a34_0);
  function2(a33_0, v1, launch);
  return;
}

FUNCTION u32 function4(u32 a20_0) {
  u32 v1;
  b21:;
  v1 = (u32)(a20_0 + ((u32)1000u));
  return v1;
}

FUNCTION void function5(global_ptr a23_0, u32 a24_0, Launch launch, global_ptr buffer) {
  u32 v1;
  global_ptr v2;
  u32 v3;
  u32 v4;
  v2 = (global_ptr)(buffer + 0);
  b25:;
  v1 = function1(a24_0, buffer);
  function3(a23_0, v1, launch);
  (*(GLOBAL u32*)(v2 + 0)) = ((u32)10u);
  v3 = function1(a24_0, buffer);
  function3(a23_0, v3, launch);
  v4 = function4(a24_0);
  function3(a23_0, v4, launch);
  return;
}

KERNEL void kernel0(global_ptr a23, u32 a24, LaunchWithBuffer launch) {
  global_ptr buffer = launch.buffer;
  function5(a23, a24, launch, buffer);
}

