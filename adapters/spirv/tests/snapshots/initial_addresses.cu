KERNEL void kernel0(global_ptr v0, u32 v1, LaunchWithBuffer hidden) {
  global_ptr v2, v3, v4;
  u32 v5, v7;
  u64 v6, v8;
  Launch launch = hidden.launch; global_ptr buffer = ur_known_global(hidden.buffer);
  v2 = ur_known_global(*(global_ptr GLOBAL*)(buffer + 32));
  v3 = v2 + 8;
  v4 = ur_known_global(*(global_ptr GLOBAL*)v3);
  v5 = *(u32 GLOBAL*)v4;
  v6 = (u64)v5;
  *(u64 GLOBAL volatile*)v0 = v6;
  *(u32 GLOBAL*)v4 = v1;
  v7 = *(u32 GLOBAL*)(buffer + 8);
  v8 = (u64)v7;
  *(u64 GLOBAL volatile*)v0 = v8;
  return;
}

