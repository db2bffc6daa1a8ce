struct G27 { u64 words0[3]; };
READ_ONLY struct G27 g27 ALIGN(8) = {0xb0000000au, 0xd0000000cu, 0xeu};

KERNEL void kernel0(global_ptr v0) {
  constant_ptr v2;
  u32 v3;
  u64 v1, v4;
  v1 = ur_global_index();
  v2 = ((constant_ptr)&g27 + 0) + (i64)v1 * 4;
  v3 = *(u32 CONSTANT*)v2;
  v4 = (u64)v3;
  *(u64 GLOBAL volatile*)v0 = v4;
  *(u64 GLOBAL volatile*)v0 = 2ul;
  return;
}

