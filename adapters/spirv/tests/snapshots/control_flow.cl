KERNEL void kernel0(global_ptr v0) {
  bool v7, v16, v17, v19, v24, v29, v30, v33, v38;
  u32 v2, v3, v4, v5, v6, v8, v9, v11, v12, v13, v14, v15, v18, v20, v21, v22;
  u32 v23, v27, v28, v32, v34, v35, v36, v37;
  u64 v1, v10, v25, v26, v31, v39;
  v1 = ur_global_index();
  v2 = (u32)v1;
  v3 = 1u; v4 = 2u; v5 = 0u;
  b1:;
  for (;;) {
    v6 = v5 + 1u;
    v7 = v5 < v2;
    if (v7) { { u32 next_v3 = v4; u32 next_v4 = v3; v3 = next_v3; v4 = next_v4; v5 = v6; } goto repeat1; } else { goto b2; }
  repeat1:; }
  b2:;
  v8 = v3 * 10u;
  v9 = v8 + v4;
  v10 = (u64)v9;
  *(u64 GLOBAL volatile*)v0 = v10;
  v11 = v2 * 2u;
  v12 = 1u; v13 = 0u;
  b3:;
  for (;;) {
    v14 = 0u; v15 = v13;
    b4:;
    #pragma unroll
    for (;;) {
      v16 = v14 < v12;
      if (v16) { goto b5; } else { goto b9; }
      b5:;
      v17 = v14 == v11;
      if (v17) { goto b10; } else { goto b6; }
      b6:;
      v18 = v14 & 1u;
      v19 = v18 == 0u;
      if (v19) { v20 = v15; goto b8; } else { goto b7; }
      b7:;
      v21 = v15 + v14;
      v20 = v21;
      b8:;
      v22 = v14 + 1u;
      v14 = v22; v15 = v20; goto repeat4;
    repeat4:; }
    b9:;
    v23 = v12 + 1u;
    v24 = v23 < 6u;
    if (v24) { v12 = v23; v13 = v15; goto repeat3; } else { goto b10; }
  repeat3:; }
  b10:;
  v25 = (u64)v15;
  *(u64 GLOBAL volatile*)v0 = v25;
  v26 = v1 << 32;
  switch (v26) {
    case 0ul: v27 = 10u; goto b12;
    case 4294967296ul: goto b11;
    case 12884901888ul: v27 = 10u; goto b12;
    default: goto b13; }
  b11:;
  v27 = 20u;
  b12:;
  v28 = v27; goto b15;
  b13:;
  v29 = v26 == 1ul;
  v30 = !v29;
  if (v30) { goto b14; } else { goto b19; }
  b14:;
  v28 = 30u;
  b15:;
  v31 = (u64)v28;
  *(u64 GLOBAL volatile*)v0 = v31;
  v32 = v2 & 1u;
  v33 = v32 == 0u;
  if (v33) { v34 = v2; goto b17; } else { v35 = v2; goto b16; }
  b16:;
  v36 = v35 * 3u;
  v34 = v36;
  b17:;
  v37 = v34 + 5u;
  v38 = v37 < 100u;
  if (v38) { v35 = v37; goto b16; } else { goto b18; }
  b18:;
  v39 = (u64)v37;
  *(u64 GLOBAL volatile*)v0 = v39;
  return;
  b19:;
  return;
}

