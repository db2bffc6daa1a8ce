FUNCTION u32 function0(u32 a28_0) {
  u32 p31_0;
  u32 p32_0;
  u32 p33_0;
  u32 v1;
  u32 v2;
  u32 v3;
  u32 v4;
  bool v5;
  u32 v6;
  u32 v7;
  b29:;
  p31_0 = ((u32)1u);
  p32_0 = ((u32)2u);
  p33_0 = ((u32)0u);
  goto b30;
  b30:;
  v1 = (u32)(p31_0);
  v2 = (u32)(p32_0);
  v3 = (u32)(p33_0);
  v4 = (u32)(v3 + ((u32)1u));
  v5 = (bool)(v3 < a28_0);
  p31_0 = v2;
  p32_0 = v1;
  p33_0 = v4;
  if (v5) goto b30; else goto b36;
  b36:;
  v6 = (u32)(v1 * ((u32)10u));
  v7 = (u32)(v6 + v2);
  return v7;
}

FUNCTION void function1(global_ptr a107_0, u64 a108_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u64 v3;
  global_ptr v4;
  u64 v5;
  u64 v6;
  global_ptr v7;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b109:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u64)(v2 * ((u64)128u));
  v4 = (global_ptr)(a107_0 + (i64)((i64)v3) * 8);
  v5 = (u64)((*(GLOBAL u64*)(v4 + 0)));
  v6 = (u64)(v5 + ((u64)1u));
  v7 = (global_ptr)(v4 + (i64)((i64)v6) * 8);
  (*(GLOBAL u64*)(v4 + 0)) = v6;
  (*(GLOBAL u64*)(v7 + 0)) = a108_0;
  return;
}

FUNCTION void function2(global_ptr a101_0, u32 a102_0, Launch launch) {
  u64 v1;
  b103:;
  v1 = (u64)(a102_0);
  function1(a101_0, v1, launch);
  return;
}

FUNCTION u32 function3(u32 a40_0) {
  u32 p43_0;
  u32 p46_0;
  u32 p49_0;
  u32 p47_0;
  u32 p52_0;
  u32 v1;
  u32 v2;
  u32 v3;
  u32 v4;
  bool v5;
  bool v6;
  u32 v7;
  bool v8;
  u32 v9;
  u32 v10;
  u32 v11;
  u32 v12;
  bool v13;
  b41:;
  p43_0 = ((u32)1u);
  p46_0 = ((u32)0u);
  goto b42;
  b42:;
  v1 = (u32)(p43_0);
  v2 = (u32)(p46_0);
  p49_0 = ((u32)0u);
  p47_0 = v2;
  goto b48;
  b48:;
  v3 = (u32)(p49_0);
  v4 = (u32)(p47_0);
  v5 = (bool)(v3 < v1);
  if (v5) goto b54; else goto b45;
  b54:;
  v6 = (bool)(v3 == a40_0);
  if (v6) goto b56; else goto b57;
  b57:;
  v7 = (u32)(v3 & ((u32)1u));
  v8 = (bool)(v7 == ((u32)0u));
  p52_0 = v4;
  if (v8) goto b51; else goto b60;
  b60:;
  v9 = (u32)(v4 + v3);
  p52_0 = v9;
  goto b51;
  b51:;
  v10 = (u32)(p52_0);
  v11 = (u32)(v3 + ((u32)1u));
  p49_0 = v11;
  p47_0 = v10;
  goto b48;
  b45:;
  v12 = (u32)(v1 + ((u32)1u));
  v13 = (bool)(v12 < ((u32)6u));
  p43_0 = v12;
  p46_0 = v4;
  if (v13) goto b42; else goto b56;
  b56:;
  return v4;
}

FUNCTION u32 function4(u64 a64_0) {
  u32 p69_0;
  u32 v1;
  bool v2;
  b65:;
  p69_0 = ((u32)10u);
  switch (a64_0) { case 0u: goto b67; case 4294967296u: goto b68; case 12884901888u: goto b67; default: goto b66; }
  b68:;
  p69_0 = ((u32)20u);
  goto b67;
  b67:;
  v1 = (u32)(p69_0);
  return v1;
  b66:;
  v2 = (bool)(a64_0 != ((u64)1u));
  if (v2) goto b71; else goto b72;
  b71:;
  return ((u32)30u);
  b72:;
  return 0;
}

FUNCTION u32 function5(u32 a74_0) {
  u32 p80_0;
  u32 p85_0;
  u32 v1;
  bool v2;
  u32 v3;
  u32 v4;
  bool v5;
  u32 v6;
  u32 v7;
  b75:;
  v1 = (u32)(a74_0 & ((u32)1u));
  v2 = (bool)(v1 == ((u32)0u));
  p80_0 = a74_0;
  p85_0 = a74_0;
  if (v2) goto b78; else goto b79;
  b78:;
  v3 = (u32)(p80_0);
  v4 = (u32)(v3 + ((u32)5u));
  v5 = (bool)(v4 < ((u32)100u));
  p85_0 = v4;
  if (v5) goto b79; else goto b84;
  b79:;
  v6 = (u32)(p85_0);
  v7 = (u32)(v6 * ((u32)3u));
  p80_0 = v7;
  goto b78;
  b84:;
  return v4;
}

FUNCTION void function6(global_ptr a86_0, Launch launch) {
  char v1[8] ALIGN(8);
  u64 v2;
  u32 v3;
  u32 v4;
  u32 v5;
  u32 v6;
  u64 v7;
  u32 v8;
  u32 v9;
  (*(PRIVATE u64*)(v1 + 0)) = GLOBAL_INDEX;
  b87:;
  v2 = (u64)((*(PRIVATE u64*)(v1 + 0)));
  v3 = (u32)(v2);
  v4 = function0(v3);
  function2(a86_0, v4, launch);
  v5 = (u32)(v3 * ((u32)2u));
  v6 = function3(v5);
  function2(a86_0, v6, launch);
  v7 = (u64)(v2 << ((u64)32u));
  v8 = function4(v7);
  function2(a86_0, v8, launch);
  v9 = function5(v3);
  function2(a86_0, v9, launch);
  return;
}

KERNEL void kernel0(global_ptr a86, Launch launch) {
  function6(a86, launch);
}

