KERNEL SUB_GROUP_SIZE(8) void kernel0(global_ptr v0, Launch launch) {
  bool v8, v9, v15, v16, v17, v26, v27, v31, v32, v34, v35, v36, v38, v39, v40, v43;
  bool v44, v50, v51, v58, v59, v65, v66, v69, v70, v77, v78, v84;
  u32 v2, v3, v4, v5, v6, v7, v10, v11, v12, v13, v14, v18, v19, v20, v21, v22;
  u32 v23, v24, v25, v29, v33, v37, v41, v42, v45, v46, v47, v48, v49, v52, v53, v54;
  u32 v55, v56, v57, v60, v61, v62, v63, v67, v68, v71, v72, v73, v74, v75, v76, v79;
  u32 v80, v81, v82, v85;
  u64 v1, v28, v30, v64, v83, v86;
  v1 = ur_lane__8();
  v2 = (u32)v1;
  v3 = v2 % 3u;
  v4 = 0u; v5 = 1u; v6 = 0u; v7 = 0u;
  b1:;
  for (;;) {
    v8 = v5 == 1u;
    v9 = ur_vote__bool__either__8(v8);
    if (v9) { goto b2; } else { goto b3; }
    b2:;
    v10 = ur_ballot__8(v8, 0);
    v11 = v7 << 8;
    v12 = v11 | v10;
    v13 = v8 ? v12 : v4;
    v14 = v6 + 1u;
    v15 = v6 < v3;
    v16 = v8 & v15;
    v17 = v8 ^ v16;
    v18 = v16 ? 1u : v5;
    v19 = v16 ? v14 : v6;
    v20 = v16 ? v12 : v7;
    v21 = v17 ? 2u : v18;
    v22 = v13; v23 = v21; v24 = v19; v25 = v20; goto b4;
    b3:;
    v22 = v4; v23 = v5; v24 = v6; v25 = v7;
    b4:;
    v26 = v23 == 1u;
    v27 = ur_vote__bool__either__8(v26);
    if (v27) { v4 = v22; v5 = v23; v6 = v24; v7 = v25; goto repeat1; } else { goto b5; }
  repeat1:; }
  b5:;
  v28 = (u64)v22;
  *(u64 GLOBAL volatile*)v0 = v28;
  v29 = ur_ballot__8(true, 0);
  v30 = (u64)v29;
  *(u64 GLOBAL volatile*)v0 = v30;
  v31 = v2 == 1u;
  v32 = !v31;
  v33 = v31 ? 1u : 0u;
  v34 = v2 == 2u;
  v35 = v32 & v34;
  v36 = v32 ^ v35;
  v37 = v35 ? 1u : v33;
  v38 = v2 == 6u;
  v39 = v36 & v38;
  v40 = v36 ^ v39;
  v41 = v39 ? 2u : v37;
  v42 = v40 ? 3u : v41;
  v43 = v42 == 1u;
  v44 = ur_vote__bool__either__8(v43);
  if (v44) { goto b6; } else { goto b7; }
  b6:;
  v45 = ur_ballot__8(v43, 0);
  v46 = v43 ? 4u : v42;
  v47 = v43 ? v45 : 0u;
  v48 = v46; v49 = v47; goto b8;
  b7:;
  v48 = v42; v49 = 0u;
  b8:;
  v50 = v48 == 2u;
  v51 = ur_vote__bool__either__8(v50);
  if (v51) { goto b9; } else { goto b10; }
  b9:;
  v52 = ur_ballot__8(v50, 0);
  v53 = v52 + 256u;
  v54 = v50 ? 4u : v48;
  v55 = v50 ? v53 : v49;
  v56 = v54; v57 = v55; goto b11;
  b10:;
  v56 = v48; v57 = v49;
  b11:;
  v58 = v56 == 3u;
  v59 = ur_vote__bool__either__8(v58);
  if (v59) { goto b12; } else { goto b13; }
  b12:;
  v60 = ur_ballot__8(v58, 0);
  v61 = v60 + 512u;
  v62 = v58 ? v61 : v57;
  v63 = v62; goto b14;
  b13:;
  v63 = v57;
  b14:;
  v64 = (u64)v63;
  *(u64 GLOBAL volatile*)v0 = v64;
  v65 = v2 < 5u;
  v66 = !v65;
  v67 = v65 ? 1u : 0u;
  v68 = v66 ? 2u : v67;
  v69 = v68 == 1u;
  v70 = ur_vote__bool__either__8(v69);
  if (v70) { goto b15; } else { goto b16; }
  b15:;
  v71 = v69 ? v2 : 0u;
  v72 = ur_reduce_word__u32__plus__8(v71);
  v73 = v69 ? 3u : v68;
  v74 = v69 ? v72 : 0u;
  v75 = v73; v76 = v74; goto b17;
  b16:;
  v75 = v68; v76 = 0u;
  b17:;
  v77 = v75 == 2u;
  v78 = ur_vote__bool__either__8(v77);
  if (v78) { goto b18; } else { goto b19; }
  b18:;
  v79 = v77 ? v2 : 0u;
  v80 = ur_reduce_word__u32__plus__8(v79);
  v81 = v77 ? v80 : v76;
  v82 = v81; goto b20;
  b19:;
  v82 = v76;
  b20:;
  v83 = (u64)v82;
  *(u64 GLOBAL volatile*)v0 = v83;
  BARRIER;
  v84 = v2 < 3u;
  if (v84) { goto b21; } else { goto b22; }
  b21:;
  goto b23;
  b22:;
  v85 = ur_ballot__8(true, 0);
  v86 = (u64)v85;
  *(u64 GLOBAL volatile*)v0 = v86;
  b23:;
  return;
}

