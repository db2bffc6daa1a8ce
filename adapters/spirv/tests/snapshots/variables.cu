struct G5 { u64 words0[1]; };
READ_ONLY struct G5 g5 ALIGN(8) = {0x9000400010000u};

KERNEL void kernel0(global_ptr v0, u32 v1_offset, LaunchWithBuffer hidden) {
  constant_ptr v3;
  global_ptr v6;
  local_ptr v10, v11, v13, v14;
  u16 v4;
  u32 v7, v9, v15, v17;
  u64 v2, v5, v8, v12, v16, v18;
  SHARED char g40[16] ALIGN(4);
  local_ptr v1 = dynamic_shared + 0 + v1_offset;
  Launch launch = hidden.launch; global_ptr buffer = ur_known_global(hidden.buffer);
  v2 = ur_item();
  *(u64 GLOBAL volatile*)v0 = 7ul;
  v3 = ((constant_ptr)&g5 + 0) + (i64)v2 * 2;
  v4 = *(u16 CONSTANT*)v3;
  v5 = (u64)v4;
  *(u64 GLOBAL volatile*)v0 = v5;
  v6 = (buffer + 0) + (i64)v2 * 4;
  v7 = *(u32 GLOBAL*)v6;
  v8 = (u64)v7;
  *(u64 GLOBAL volatile*)v0 = v8;
  v9 = v7 + 1u;
  *(u32 GLOBAL*)v6 = v9;
  v10 = (g40 + 0) + (i64)v2 * 4;
  v11 = v1 + (i64)v2 * 4;
  *(u32 LOCAL*)v10 = v7;
  *(u32 LOCAL*)v11 = v9;
  BARRIER;
  v12 = 3ul - v2;
  v13 = (g40 + 0) + (i64)v12 * 4;
  v14 = v1 + (i64)v12 * 4;
  v15 = *(u32 LOCAL*)v13;
  v16 = (u64)v15;
  *(u64 GLOBAL volatile*)v0 = v16;
  v17 = *(u32 LOCAL*)v14;
  v18 = (u64)v17;
  *(u64 GLOBAL volatile*)v0 = v18;
  return;
}

KERNEL void kernel1(global_ptr v0, LaunchWithBuffer hidden) {
  global_ptr v2;
  u32 v3;
  u64 v1, v4;
  Launch launch = hidden.launch; global_ptr buffer = ur_known_global(hidden.buffer);
  v1 = ur_global_index();
  v2 = (buffer + 0) + (i64)v1 * 4;
  v3 = *(u32 GLOBAL*)v2;
  v4 = (u64)v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  return;
}

