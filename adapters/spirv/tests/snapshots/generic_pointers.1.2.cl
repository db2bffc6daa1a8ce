KERNEL void kernel0(global_ptr v0, global_ptr buffer) {
  char slot0[4] ALIGN(4);
  char slot1[24] ALIGN(8);
  bool v4, v8, v14, v16, v19, v23, v31, v35;
  generic_ptr v3;
  global_ptr v11, v18, v26, v38;
  local_ptr v9, v17, v24, v36;
  private_ptr v2, v5, v15, v20, v32;
  u32 v6, v7, v10, v12, v13, v21, v22, v25, v27, v29, v33, v34, v37, v39;
  u64 v1, v28, v30, v40;
  SHARED char g26[4] ALIGN(4);
  v1 = ur_item();
  *(u32 PRIVATE*)(slot0 + 0) = 10u;
  *(u32 LOCAL volatile*)(g26 + 0) = 20u;
  BARRIER;
  *(generic_ptr PRIVATE*)(slot1 + 0) = ur_to_generic__private((slot0 + 0));
  *(generic_ptr PRIVATE*)(slot1 + 8) = ur_to_generic__local((g26 + 0));
  *(generic_ptr PRIVATE*)(slot1 + 16) = ur_to_generic__global((buffer + 0));
  v2 = (slot1 + 0) + (i64)v1 * 8;
  v3 = *(generic_ptr PRIVATE*)v2;
  v4 = ur_is_in__private(v3);
  if (v4) { goto b1; } else { goto b2; }
  b1:;
  v5 = ur_from_generic__private(v3);
  v6 = *(u32 PRIVATE*)v5;
  v7 = v6; goto b5;
  b2:;
  v8 = ur_is_in__local(v3);
  if (v8) { goto b3; } else { goto b4; }
  b3:;
  v9 = ur_from_generic__local(v3);
  v10 = *(u32 LOCAL*)v9;
  v7 = v10; goto b5;
  b4:;
  v11 = ur_from_generic__global(v3);
  v12 = *(u32 GLOBAL*)v11;
  v7 = v12;
  b5:;
  v13 = v7 + 1u;
  v14 = ur_is_in__private(v3);
  if (v14) { goto b6; } else { goto b7; }
  b6:;
  v15 = ur_from_generic__private(v3);
  *(u32 PRIVATE*)v15 = v13;
  goto b10;
  b7:;
  v16 = ur_is_in__local(v3);
  if (v16) { goto b8; } else { goto b9; }
  b8:;
  v17 = ur_from_generic__local(v3);
  *(u32 LOCAL*)v17 = v13;
  goto b10;
  b9:;
  v18 = ur_from_generic__global(v3);
  *(u32 GLOBAL*)v18 = v13;
  b10:;
  v19 = ur_is_in__private(v3);
  if (v19) { goto b11; } else { goto b12; }
  b11:;
  v20 = ur_from_generic__private(v3);
  v21 = *(u32 PRIVATE*)v20;
  v22 = v21; goto b15;
  b12:;
  v23 = ur_is_in__local(v3);
  if (v23) { goto b13; } else { goto b14; }
  b13:;
  v24 = ur_from_generic__local(v3);
  v25 = *(u32 LOCAL*)v24;
  v22 = v25; goto b15;
  b14:;
  v26 = ur_from_generic__global(v3);
  v27 = *(u32 GLOBAL*)v26;
  v22 = v27;
  b15:;
  v28 = (u64)v22;
  *(u64 GLOBAL volatile*)v0 = v28;
  v29 = *(u32 PRIVATE*)(slot0 + 0);
  v30 = (u64)v29;
  *(u64 GLOBAL volatile*)v0 = v30;
  v31 = ur_is_in__private(v3);
  if (v31) { goto b16; } else { goto b17; }
  b16:;
  v32 = ur_from_generic__private(v3);
  v33 = *(u32 PRIVATE*)v32;
  v34 = v33; goto b20;
  b17:;
  v35 = ur_is_in__local(v3);
  if (v35) { goto b18; } else { goto b19; }
  b18:;
  v36 = ur_from_generic__local(v3);
  v37 = *(u32 LOCAL*)v36;
  v34 = v37; goto b20;
  b19:;
  v38 = ur_from_generic__global(v3);
  v39 = *(u32 GLOBAL*)v38;
  v34 = v39;
  b20:;
  v40 = (u64)v34;
  *(u64 GLOBAL volatile*)v0 = v40;
  return;
}

