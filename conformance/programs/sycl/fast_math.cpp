// Floating point under icpx's default flags, which allow fast maths. The SPIR-V then has `native_`
// functions in place of several `std::` ones, but the build for NVIDIA keeps their accuracy.
#include "checks.hpp"
#include <cfloat>
#include <cmath>
#include <cstdint>

// The device's results for arguments that its compiler cannot see.
template <class Result, class T, class Function>
std::vector<Result> on_device(sycl::queue &q, const std::vector<T> &arguments, Function function) {
  Array<T> in(q, arguments);
  Array<Result> out(q, arguments.size());
  q.parallel_for(in.size, [=, in = in.data, out = out.data](size_t i) { out[i] = function(in[i]); });
  return out.read();
}

// Whether a function of floats on the device is within 4 units in the last place of the same
// function of doubles on the host.
template <class Function>
bool is_accurate(sycl::queue &q, const std::vector<float> &arguments, Function function) {
  std::vector<float> results = on_device<float>(q, arguments, function);
  for (size_t i = 0; i < arguments.size(); i++) {
    double exact = function(double(arguments[i]));
    double unit = std::ldexp(double(FLT_EPSILON), std::ilogb(exact));
    if (!(std::fabs(results[i] - exact) <= 4 * unit)) {
      std::printf("for %.9g the device gives %.9g, not %.9g\n", arguments[i], results[i], exact);
      return false;
    }
  }
  return true;
}

CHECK(trigonometry_of_large_and_small_angles) {
  std::vector<float> angles{1e-6f, 0.5f, 3.14159265f, -100.f, 1e6f, 1e20f};
  EXPECT(is_accurate(q, angles, [](auto x) { return std::sin(x); }));
  EXPECT(is_accurate(q, angles, [](auto x) { return std::cos(x); }));
  EXPECT(is_accurate(q, angles, [](auto x) { return std::tan(x); }));
}

CHECK(logarithms_near_one) {
  std::vector<float> numbers{1e-30f, 0.9999f, 1.0000001f, 1.0001f, 1.5f, 1e30f};
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::log(x); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::log2(x); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::log10(x); }));
}

CHECK(exponentials_of_large_numbers) {
  std::vector<float> numbers{-80.7f, -1.f, 1e-6f, 0.25f, 33.3f, 87.1f};
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::exp(x); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::exp2(x); }));
}

CHECK(roots_and_quotients) {
  std::vector<float> numbers{1e-30f, 0.1f, 2.f, 49.f, 1e30f};
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::sqrt(x); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return 1 / std::sqrt(x); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return (x + 3) / x; }));
}

// A denormal may count as zero, but then it must do so in the comparison too.
CHECK(a_test_for_zero_guards_against_denormals) {
  std::vector<uint32_t> denormals{1, 0x400, 0x7fffff};
  auto results = on_device<sycl::float2>(q, denormals, [](uint32_t bits) {
    float x = sycl::bit_cast<float>(bits);
    return x > 0 ? sycl::float2(sycl::rsqrt(x), 1e-30f / x) : sycl::float2(0);
  });
  for (sycl::float2 result : results) EXPECT(result[0] < 1e30f && result[1] < 1e30f);
}

// These operands cannot be denormals, so they need no scaling around the hardware's instructions.
CHECK(roots_and_quotients_of_sums_with_a_constant) {
  std::vector<float> numbers{0, 1e-30f, 0.1f, 2.f, 1e15f};
  EXPECT(is_accurate(q, numbers, [](auto x) { return 3 / (1 + x); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return std::sqrt(x + 0.5f); }));
  EXPECT(is_accurate(q, numbers, [](auto x) { return 1 / std::sqrt(x * x + 0.125f); }));
}

// The flags let these be regrouped and fused. With small whole numbers every order is exact.
CHECK(sums_of_products_keep_their_signs) {
  std::vector<sycl::float8> primes{{2, 3, 5, 7, 11, 13, 17, 19}};
  auto result = [&](auto function) { return on_device<float>(q, primes, function)[0]; };
  EXPECT(result([](sycl::float8 p) { return p[6] + (p[0] * p[1] - p[2] * p[3]); }) == -12);
  EXPECT(result([](sycl::float8 p) { return (p[0] * p[1] + p[2] * p[3]) - p[6]; }) == 24);
  EXPECT(result([](sycl::float8 p) {
           return p[6] - (p[0] * p[1] - (p[2] * p[3] - p[4] * p[5]));
         }) == -97);
}

CHECK(sums_of_products_of_pairs_of_halves) {
  NEED(fp16);
  std::vector<sycl::half8> primes{{2, 3, 5, 7, 11, 13, 17, 19}};
  auto sums = on_device<sycl::half2>(q, primes, [](sycl::half8 p) {
    sycl::half2 product = sycl::half2(p[0], p[1]) * sycl::half2(p[2], p[3]);
    return sycl::half2(p[4], p[5]) + product;
  });
  EXPECT(sums[0][0] == 21 && sums[0][1] == 34);
}

// A product with the reciprocal would give 1 less one unit for each of these.
CHECK(quotients_of_doubles_are_rounded_once) {
  NEED(fp64);
  std::vector<sycl::double2> pairs{{49, 49}, {98, 98}, {103, 103}};
  auto quotients = on_device<double>(q, pairs, [](sycl::double2 pair) { return pair[0] / pair[1]; });
  EXPECT(quotients == std::vector<double>{1, 1, 1});
}

// icpx leaves this conversion to a library function.
CHECK(bfloat16_rounds_to_the_nearest_even) {
  std::vector<uint32_t> floats{0x3f808000, 0x3f818000, 0x3f808001, 0xbf817fff, 0x7f7fffff};
  auto rounded = on_device<uint32_t>(q, floats, [](uint32_t bits) {
    float x = sycl::ext::oneapi::bfloat16(sycl::bit_cast<float>(bits));
    return sycl::bit_cast<uint32_t>(x);
  });
  std::vector<uint32_t> expected{0x3f800000, 0x3f820000, 0x3f810000, 0xbf810000, 0x7f800000};
  EXPECT(rounded == expected);
}
