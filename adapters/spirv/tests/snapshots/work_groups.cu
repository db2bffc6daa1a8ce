KERNEL void kernel0(global_ptr v0, LaunchWithBuffer hidden) {
  bool v24, v25, v27, v32;
  f32 v4, v8, v15;
  global_ptr v35;
  local_ptr v34, v39;
  u32 v2, v3, v5, v9, v11, v13, v16, v18, v20, v22, v36, v40;
  u64 v1, v6, v7, v10, v12, v14, v17, v19, v21, v23, v26, v28, v29, v30, v31, v33;
  u64 v37, v38, v41;
  SHARED char g39[24] ALIGN(4);
  SHARED char scratch[256] ALIGN(8);
  Launch launch = hidden.launch; global_ptr buffer = ur_known_global(hidden.buffer);
  v1 = ur_global_index();
  v2 = (u32)v1;
  v3 = v2 - 2u;
  v4 = (f32)(i32)v3;
  v5 = ur_across_items__u32__plus(REDUCE, v2, 0u, scratch);
  v6 = (u64)v5;
  *(u64 GLOBAL volatile*)v0 = v6;
  v7 = ur_across_items__u64__plus(INCLUSIVE, v1, 0ul, scratch);
  *(u64 GLOBAL volatile*)v0 = v7;
  v8 = ur_across_items__f32__plus(EXCLUSIVE, v4, (0e0f), scratch);
  v9 = ur_bits__f32__u32(v8);
  v10 = (u64)v9;
  *(u64 GLOBAL volatile*)v0 = v10;
  v11 = ur_across_items__i32__min(REDUCE, v3, 2147483647u, scratch);
  v12 = (u64)v11;
  *(u64 GLOBAL volatile*)v0 = v12;
  v13 = ur_across_items__u32__max(REDUCE, v3, 0u, scratch);
  v14 = (u64)v13;
  *(u64 GLOBAL volatile*)v0 = v14;
  v15 = ur_across_items__f32__fmin(EXCLUSIVE, v4, ur_bits__u32__f32(0x7f800000u), scratch);
  v16 = ur_bits__f32__u32(v15);
  v17 = (u64)v16;
  *(u64 GLOBAL volatile*)v0 = v17;
  v18 = ur_across_items__u32__times(EXCLUSIVE, v3, 1u, scratch);
  v19 = (u64)v18;
  *(u64 GLOBAL volatile*)v0 = v19;
  v20 = ur_across_items__u32__differs(INCLUSIVE, v2, 0u, scratch);
  v21 = (u64)v20;
  *(u64 GLOBAL volatile*)v0 = v21;
  v22 = ur_broadcast__u32(v2, 4u, scratch);
  v23 = (u64)v22;
  *(u64 GLOBAL volatile*)v0 = v23;
  v24 = 3u < v2;
  v25 = ur_items_vote__bool__both__32(v24);
  v26 = v25 ? 1ul : 0ul;
  *(u64 GLOBAL volatile*)v0 = v26;
  v27 = ur_items_vote__bool__either__32(v24);
  v28 = v27 ? 1ul : 0ul;
  *(u64 GLOBAL volatile*)v0 = v28;
  v29 = ur_item();
  v30 = ur_items();
  v31 = v29;
  b1:;
  #pragma unroll 1
  for (;;) {
    v32 = v31 < 3ul;
    if (v32) { goto b2; } else { goto b3; }
    b2:;
    v33 = v31 * 2ul;
    v34 = (g39 + 0) + (i64)v31 * 4;
    v35 = (buffer + 0) + (i64)v33 * 4;
    v36 = *(u32 GLOBAL*)v35;
    *(u32 LOCAL*)v34 = v36;
    v37 = v31 + v30;
    v31 = v37; goto repeat1;
  repeat1:; }
  b3:;
  BARRIER;
  v38 = v1 % 3ul;
  v39 = (g39 + 0) + (i64)v38 * 4;
  v40 = *(u32 LOCAL*)v39;
  v41 = (u64)v40;
  *(u64 GLOBAL volatile*)v0 = v41;
  return;
}

