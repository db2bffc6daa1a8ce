KERNEL void kernel0(global_ptr v0, u32 v1, f32 v2) {
  bool v3, v9;
  f32 v11;
  u32 v5, v6, v7, v8, v12, v14;
  u64 v4, v10, v13, v15;
#line 12 "a _quoted_ name.cpp"
  v3 = 0u < v1;
#line 12 "a _quoted_ name.cpp"
  ASSUME(v3);
#line 12 "a _quoted_ name.cpp"
  v4 = (u64)v1;
#line 12 "a _quoted_ name.cpp"
  *(u64 GLOBAL volatile*)v0 = v4;
#line 12 "a _quoted_ name.cpp"
  v5 = 0u; v6 = 0u;
  b1:;
  #pragma unroll 4
  for (;;) {
#line 12 "a _quoted_ name.cpp"
    v7 = (i32)v6 + (i32)v5;
#line 12 "a _quoted_ name.cpp"
    v8 = v5 + 1u;
#line 12 "a _quoted_ name.cpp"
    v9 = v8 < v1;
#line 12 "a _quoted_ name.cpp"
    if (v9) { v5 = v8; v6 = v7; goto repeat1; } else { goto b2; }
  repeat1:; }
  b2:;
#line 12 "a _quoted_ name.cpp"
  v10 = (u64)v7;
#line 12 "a _quoted_ name.cpp"
  *(u64 GLOBAL volatile*)v0 = v10;
#line 12 "a _quoted_ name.cpp"
  v11 = v2 + v2;
#line 12 "a _quoted_ name.cpp"
  v12 = ur_bits__f32__u32(v11);
#line 12 "a _quoted_ name.cpp"
  v13 = (u64)v12;
#line 12 "a _quoted_ name.cpp"
  *(u64 GLOBAL volatile*)v0 = v13;
#line 12 "a _quoted_ name.cpp"
  if (v3) { goto b3; } else { v14 = 0u; goto b4; }
  b3:;
#line 12 "a _quoted_ name.cpp"
  v14 = 1u;
  b4:;
#line 12 "a _quoted_ name.cpp"
  v15 = (u64)v14;
#line 12 "a _quoted_ name.cpp"
  *(u64 GLOBAL volatile*)v0 = v15;
#line 12 "a _quoted_ name.cpp"
  return;
}

