// The parts of OpenCL's SPIR-V that SYCL source does not reach. Each check that fails leaves its line in `wrong`.
// `one` is 1, which the compiler does not know.
#define EXPECT(...) if (!(__VA_ARGS__)) *wrong = __LINE__
#define SAME(a, ...) EXPECT(all((a) == (__VA_ARGS__)))

kernel void conversions(global int *wrong, int one) {
  float real = one;
  float4 halves = (float4)(2.5f, -2.5f, 3.5f, -0.5f) * real;
  SAME(convert_int4_rte(halves), (int4)(2, -2, 4, 0));
  SAME(convert_int4_rtz(halves), (int4)(2, -2, 3, 0));
  SAME(convert_long4_rtp(halves), (long4)(3, -2, 4, 0));
  SAME(convert_char4_rtn(halves), (char4)(2, -3, 3, -1));
  float4 far = (float4)(3e9f, -3e9f, NAN, 254.6f) * real;
  SAME(convert_int4_sat(far), (int4)(INT_MAX, INT_MIN, 0, 254));
  SAME(convert_uchar4_sat_rte(far), (uchar4)(255, 0, 0, 255));
  SAME(convert_ulong4_sat(far * 1e10f).xyz, (ulong3)(ULONG_MAX, 0, 0));
  int4 whole = (int4)(-70000, -1, 200, 70000) * one;
  SAME(convert_short4_sat(whole), (short4)(SHRT_MIN, -1, 200, SHRT_MAX));
  // Taken as one word, because ptxas 13.0 gets a clamp wrong that is only compared with its own bound.
  EXPECT(as_uint(convert_uchar4_sat(whole)) * one == 0xffc80000);
  SAME(convert_ulong4_sat(whole), (ulong4)(0, 0, 200, 70000));
  SAME(convert_int4_sat(as_uint4(whole)), (int4)(INT_MAX, INT_MAX, 200, 70000));
  int2 odd = (int2)(16777219, -16777219) * one;
  SAME(convert_float2_rte(odd), (float2)(16777220, -16777220));
  SAME(convert_float2_rtz(odd), (float2)(16777218, -16777218));
  SAME(convert_float2_rtp(odd), (float2)(16777220, -16777218));
  SAME(convert_float2_rtn(odd), (float2)(16777218, -16777220));
  EXPECT(convert_float_rtz(ULONG_MAX - one) == 0x1.fffffep63f);
  EXPECT(convert_double_rtp((1L << 53) + one) == 0x1p53 + 2);
  EXPECT(convert_float_rtp(one + 0x1p-40) == 1 + FLT_EPSILON && convert_float_rtz(one - 0x1p-40) < 1);
  SAME(as_ushort4(0x0004000300020001L * one), (ushort4)(1, 2, 3, 4));
  SAME(as_uint2((uchar8)(1, 0, 0, 0, 0, 0, 0, 1) * (uchar)one), (uint2)(1, 1 << 24));
  EXPECT(as_double((uint2)(0, 0x3ff00000 * one)) == 1);
}

kernel void vectors(global int *wrong, int one) {
  int4 v = (int4)(10, 20, 30, 40) * one;
  SAME(shuffle(v, (uint2)(7, 0) * one), (int2)(40, 10));
  SAME(shuffle2(v, -v, (uint4)(1, 4, 15, 8) * one), (int4)(20, -10, -40, 10));
  SAME(select(v, -v, (int4)(1, -1, 0, INT_MIN) * one), (int4)(10, -20, 30, -40));
  EXPECT(select(1.f, 2.f, one) == 2 && bitselect(0xff00, 0x0ff0 * one, 0x0f0f) == 0xff00);
  EXPECT(bitselect(-2.f * one, 1.f, as_float(INT_MIN)) == 2 && upsample((char)-one, (uchar)2) == -254);
  EXPECT(any(v > 35) && !all(v > 15) && isnan(nan((uint)one)));
  v[one + 1] = v[one];
  SAME(v, (int4)(10, 20, 20, 40));
  int row[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
  vstore3(vload3(one, row + 1), 2 * one, row);
  SAME(vload4(one, row + 2), (int4)(4, 5, 6, 9));
  ushort __attribute__((aligned(16))) bits[8] = {0};
  float between = 1 + 0x1.8p-10f * one;
  vstore_half(between, 0, (half *)bits), vstore_half_rtz(between, 1, (half *)bits);
  vstore_half2_rtn((float2)(between, -between), one, (half *)bits);
  vstorea_half3_rtp((double3)(1 + 0x1p-40 * one, 1e9, 0x1p-30), one, (half *)bits);
  SAME(vload8(0, bits).s0123, (ushort4)(0x3c02, 0x3c01, 0x3c01, 0xbc02));
  SAME(vloada_half3(one, (half *)bits), (float3)(1 + 0x1p-10f, INFINITY, 0x1p-24f));
}

struct __attribute__((packed)) Packed { char tag; long wide; float real; };
constant short primes[] = {2, 3, 5, 7, 11};

__attribute__((noinline)) struct Packed doubled(struct Packed given) {
  given.wide *= 2, given.real *= 2;
  return given;
}

__attribute__((noinline)) int3 spread(long selector) {
  switch (selector) {
  case 1L << 40: return (int3)(1, 2, 3);
  case -1: return 7;
  default: return 0;
  }
}

kernel void layouts(global int *wrong, int one) {
  struct Packed pair[2] = {{1, 2, 3}, {4, 5L << 33, 6}}, result = doubled(pair[one]);
  EXPECT(result.tag == 4 && result.wide == 5L << 34 && result.real == 12 && pair[one].real == 6);
  EXPECT(((uchar *)pair)[13 * one + 5] == 10 && primes[4 * one] == 11);
  SAME(spread((long)one << 40) + spread(-one), (int3)(8, 9, 10));
  EXPECT((ushort)((ushort)(65535 * one) * (uint)65535) == 1 && -7 * one % 3 == -1 && (char)(-128 * one) >> 7 == -1);
}

// For one work-group of 64 with the global offset 5. `data` counts from 0 to 127.
kernel void groups(global int *wrong, int one, global int *data) {
  local int tile[64], count;
  int own = get_local_id(0);
  EXPECT(get_work_dim() == 1 && get_global_offset(one - 1) == 5 && get_global_id(0) == own + 5 && get_local_size(one) == 1);
  if (own == 0) count = 0;
  event_t copy = async_work_group_strided_copy(tile, data, 64, 2 * one, 0);
  wait_group_events(1, &copy);
  EXPECT(tile[63 - own] == 126 - 2 * own);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  atomic_inc(&count), atomic_sub(&count, 3), atomic_min(&tile[0], -own), atomic_or(&data[0], 1 << own % 8);
  barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
  EXPECT(count == -128 && tile[0] == -63 && data[0] == 255);
}
