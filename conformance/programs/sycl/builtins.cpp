// The built-in functions, each held to OpenCL's limit for it, and the collectives and atomics of each type.
#include "checks.hpp"
#include <cmath>
#include <map>
#include <random>

using sycl::id, sycl::nd_item, sycl::nd_range;
using Exact = long double;

constexpr Exact pi = 3.14159265358979323846264338327950288L;

static Exact sin_pi(Exact x) {
  Exact turn = remainderl(x, 2);
  return sinl(pi * (fabsl(turn) > 0.5 ? copysignl(1, turn) - turn : turn));
}
static Exact cos_pi(Exact x) { return sin_pi(0.5 - fabsl(remainderl(x, 2))); }
static Exact root(Exact x, int n) { return n == 0 || (x < 0 && n % 2 == 0) ? NAN : powl(fabsl(x), 1.L / n) * (n % 2 ? copysignl(1, x) : 1); }
static Exact by_size(Exact x, Exact y, int sign) { return sign * fabsl(x) > sign * fabsl(y) ? x : sign * fabsl(y) > sign * fabsl(x) ? y : sign * fmaxl(sign * x, sign * y); }

// Each row is the device's expression, its limit in units in the last place, and the exact value.
#define SAME(name, limit, ...) ROW(sycl::name(__VA_ARGS__), limit, name##l(__VA_ARGS__))
#define ROWS \
  SAME(acos, 4, x) SAME(acosh, 4, x) SAME(asin, 4, x) SAME(asinh, 4, x) SAME(atan, 5, x) SAME(atanh, 5, x) \
  SAME(cbrt, 2, x) SAME(ceil, 0, x) SAME(cos, 4, x) SAME(cosh, 4, x) SAME(erfc, 16, x) SAME(erf, 16, x) \
  SAME(exp, 3, x) SAME(exp2, 3, x) SAME(exp10, 3, x) SAME(expm1, 3, x) SAME(fabs, 0, x) SAME(floor, 0, x) \
  SAME(log, 3, x) SAME(log2, 3, x) SAME(log10, 3, x) SAME(log1p, 2, x) SAME(logb, 0, x) SAME(rint, 0, x) \
  SAME(round, 0, x) SAME(sin, 4, x) SAME(sinh, 4, x) SAME(sqrt, 3, x) SAME(tan, 5, x) SAME(tanh, 5, x) \
  SAME(tgamma, 16, x) SAME(trunc, 0, x) SAME(atan2, 6, x, y) SAME(copysign, 0, x, y) SAME(fdim, 0.5, x, y) \
  SAME(fmax, 0, x, y) SAME(fmin, 0, x, y) SAME(fmod, 0, x, y) SAME(hypot, 4, x, y) SAME(pow, 16, x, y) \
  SAME(remainder, 0, x, y) SAME(fma, 0.5, x, y, x) SAME(ldexp, 0.5, x, n) \
  ROW(x / y, 2.5, x / y) ROW(x * y, 0.5, x * y) ROW(sycl::rsqrt(x), 2, 1 / sqrtl(x)) \
  ROW(sycl::acospi(x), 5, acosl(x) / pi) ROW(sycl::asinpi(x), 5, asinl(x) / pi) ROW(sycl::atanpi(x), 5, atanl(x) / pi) \
  ROW(sycl::atan2pi(x, y), 6, atan2l(x, y) / pi) ROW(sycl::sinpi(x), 4, sin_pi(x)) ROW(sycl::cospi(x), 4, cos_pi(x)) \
  ROW(sycl::fabs(sycl::tanpi(x)), 6, fabsl(sin_pi(x) / cos_pi(x))) \
  ROW(sycl::pown(x, n), 16, powl(x, n)) ROW(sycl::rootn(x, n), 16, root(x, n)) \
  ROW(sycl::powr(x, T(1.5)), 16, x < 0 ? NAN : powl(x, 1.5)) \
  ROW(sycl::maxmag(x, y), 0, fabsl(x) == fabsl(y) ? fmaxl(x, y) : x != x ? y : y != y ? x : by_size(x, y, 1)) \
  ROW(sycl::minmag(x, y), 0, x != x ? y : y != y ? x : by_size(x, y, -1)) \
  ROW(sycl::nextafter(x, y), 0, sycl::nextafter(T(x), T(y))) \
  ROW(sycl::degrees(x), 2, x * 180 / pi) ROW(sycl::radians(x), 2, x * pi / 180) \
  ROW(sycl::sign(x), 0, (x > 0) - (x < 0)) ROW(sycl::step(T(2), T(n)), 0, n >= 2) \
  ROW(sycl::isfinite(x) && x != 0 ? sycl::ilogb(x) : 0, 0, std::isfinite(x) && x != 0 ? ilogbl(x) : 0) \
  ROW(sycl::modf(x, to(part)), 0, modfl(x, &part)) ROW(part, 0, part) \
  ROW(sycl::frexp(x, to(number)), 0, frexpl(x, &number)) ROW(sycl::isfinite(x) ? number : 0, 0, std::isfinite(x) ? number : 0) \
  ROW(sycl::sincos(x, to(part)), 4, sinl(x)) ROW(part, 4, cosl(x)) \
  ROW(sycl::remquo(T(n) * T(37), T(3), to(number)), 0, remainderl(n * 37, 3)) ROW(number % 128, 0, int(rintl(n * 37 / 3.L)) % 128) \
  ROW(sycl::lgamma_r(T(n) + T(0.5), to(number)) < T(99) ? number : 0, 0, copysignl(1, tgammal(n + 0.5))) \
  ROW(sycl::length(sycl::vec<T, 2>(T(n), T(3))), 4, hypotl(n, 3)) \
  ROW(sycl::distance(sycl::vec<T, 2>(T(n), T(3)), sycl::vec<T, 2>(T(1))), 6, hypotl(n - 1, 2)) \
  ROW(sycl::normalize(sycl::vec<T, 2>(T(n), T(3))).x(), 4, n / hypotl(n, 3)) \
  ROW(sycl::cross(sycl::vec<T, 3>(T(n), T(2), T(3)), sycl::vec<T, 3>(T(4), T(5), T(6))).y(), 0, 12 - 6 * n) \
  ROW(sycl::mix(T(n), T(8), T(0.25)), 0, 0.75 * n + 2) ROW(sycl::clamp(T(n), T(-2), T(3)), 0, std::clamp(n, -2, 3)) \
  ROW(sycl::isnormal(x) + 2 * sycl::isinf(x) + 4 * sycl::isunordered(x, y), 0, sycl::isnormal(T(x)) + 2 * !!std::isinf(x) + 4 * (x != x || y != y)) \
  ROW(sycl::fract(sycl::isfinite(x) ? x : T(0), to(part)), 1, std::isfinite(x) ? x - floorl(x) : 0) ROW(part, 0, std::isfinite(x) ? floorl(x) : 0)

template <class T> auto to(T &place) {
  return sycl::address_space_cast<sycl::access::address_space::private_space, sycl::access::decorated::yes>(&place);
}

template <class T> void mathematics(sycl::queue &q) {
  using Limits = std::numeric_limits<T>;
  std::vector<T> inputs;
  for (float special : {0.f, 0.5f, 1.f, 2.f, 2.5f, 3.f, INFINITY, NAN}) inputs.insert(inputs.end(), {T(special), T(-special)});
  std::mt19937 random(7);
  for (int i = 0; i < 1000; i++)
    inputs.push_back(T(std::ldexp(std::uniform_real_distribution(-1., 1.)(random), int(random() % 12) - 5 + (i % 8 ? 0 : int(random() % (Limits::max_exponent - 8))))));
#define ROW(...) +1
  constexpr int rows = ROWS, count = 1016 + 256;
#undef ROW
  // After each input with its neighbour come all pairs of the special ones.
  auto pair = [](int i) { return i < 1016 ? std::pair(i, (i + 1) % 1016) : std::pair((i - 1016) / 16, i % 16); };
  Array<T> in(q, inputs), out(q, rows * count);
  q.parallel_for(count, [=, in = in.data, out = out.data](id<1> i) {
    T x = in[pair(i).first], y = in[pair(i).second], part, *next = out + i * rows;
    int n = int(i % 23) - 11, number;
#define ROW(device, ...) *next++ = T(device);
    ROWS
#undef ROW
  });
  auto results = out.read();
  std::map<std::string, std::string> misses;
  for (int i = 0, n, number; i < count; i++) {
    Exact x = double(inputs[pair(i).first]), y = double(inputs[pair(i).second]), part;
    auto hold = [&, next = &results[i * rows]](const char *name, double limit, Exact exact) mutable {
      Exact got = double(*next++), unit = ldexpl(1, std::max(ilogbl(exact), Limits::min_exponent - 1) - Limits::digits + 1);
      bool overflows = std::isinf(got) && fabsl(exact) >= double(Limits::max()) && (got > 0) == (exact > 0);
      if (got == exact || (got != got && exact != exact) || overflows || (std::isfinite(exact) && fabsl(got - exact) <= 1.001 * limit * unit)) return;
      char text[200];
      std::snprintf(text, sizeof text, " at %.17Lg, %.17Lg, %d is %.17Lg, not %.17Lg", x, y, n, got, exact);
      misses.emplace(name, text);
    };
    n = i % 23 - 11;
#define ROW(device, limit, exact) hold(#device, limit, exact);
    ROWS
#undef ROW
  }
  for (auto &[name, miss] : misses) std::printf("    %s%s\n", name.c_str(), miss.c_str());
  EXPECT(misses.empty());
}

CHECK(single_precision) { mathematics<float>(q); }

CHECK(double_precision) {
  NEED(fp64);
  mathematics<double>(q);
}

CHECK(half_precision) {
  NEED(fp16);
  mathematics<sycl::half>(q);
}

CHECK(fast_functions) {
  auto compute = [](float x) {
    using namespace sycl::native;
    return std::array{sin(x), cos(x), tan(x / 2), exp(x), exp2(x), exp10(x), log(x), log2(x), log10(x), sqrt(x), rsqrt(x), recip(x), divide(x, 3.f), powr(x, x),
                      sycl::half_precision::exp(x), sycl::half_precision::recip(x), sycl::fast_length(sycl::float2(x)), sycl::smoothstep(1.f, 2.f, x), sycl::lgamma(x)};
  };
  Array<decltype(compute(0))> out(q, 20);
  q.parallel_for(out.size, [=, out = out.data](id<1> i) { out[i] = compute(0.1f * (i[0] + 1)); });
  auto values = out.read();
  for (size_t i = 0; i < out.size; i++)
    for (size_t row = 0; row < values[i].size(); row++) EXPECT(std::abs(values[i][row] - compute(0.1f * (i + 1))[row]) < 2e-3 * (1 + values[i][row] * values[i][row]));
}

template <class T> std::array<T, 3> operands(size_t i) {
  using Limits = std::numeric_limits<T>;
  T values[] = {0, 1, T(-1), 7, T(-100), Limits::max(), Limits::min(), T(0x5a3c96e1d2b4780f)};
  return {values[i % 8], values[i / 8 % 8], values[i / 64]};
}

template <class T> void integers(sycl::queue &q) {
  auto compute = [](size_t i) {
    auto [a, b, c] = operands<T>(i);
    return std::array<T, 15>{sycl::add_sat(a, b), sycl::sub_sat(a, b), sycl::mad_hi(a, b, c), sycl::mul_hi(a, b), sycl::hadd(a, b),
                             sycl::rhadd(a, b), T(sycl::abs(T(a | 1))), T(sycl::abs_diff(T(a / 4), T(b / 4))), sycl::clz(a), sycl::ctz(a), sycl::popcount(a),
                             sycl::rotate(a, b), sycl::min(a, b), sycl::max(a, b), sycl::clamp(a, T(1), T(50))};
  };
  Array<std::array<T, 15>> out(q, 512);
  q.parallel_for(out.size, [=, out = out.data](id<1> i) { out[i] = compute(i); });
  auto values = out.read();
  for (size_t i = 0; i < 512 * 15; i++)
    if (values[i / 15][i % 15] != compute(i / 15)[i % 15])
      throw std::runtime_error(std::string("type ") + typeid(T).name() + ", function " + std::to_string(i % 15) + ", input " + std::to_string(i / 15));
}

CHECK(integer_functions) {
  integers<int8_t>(q), integers<uint8_t>(q), integers<int16_t>(q), integers<uint16_t>(q);
  integers<int32_t>(q), integers<uint32_t>(q), integers<int64_t>(q), integers<uint64_t>(q);
}

// Against 128-bit arithmetic, because libsycl's mad_sat for the host is wrong for some 64-bit operands.
template <class... T> void products(sycl::queue &q) {
  auto check = [&](auto zero) {
    using Limits = std::numeric_limits<decltype(zero)>;
    using Wide = std::conditional_t<Limits::is_signed, __int128, unsigned __int128>;
    Array<decltype(zero)> out(q, 512);
    q.parallel_for(out.size, [out = out.data](id<1> i) {
      auto [a, b, c] = operands<decltype(zero)>(i);
      out[i] = sycl::mad_sat(a, b, c);
    });
    EXPECT(out.each([](size_t i) {
      auto [a, b, c] = operands<decltype(zero)>(i);
      return std::clamp<Wide>(Wide(a) * b + c, Limits::min(), Limits::max());
    }));
  };
  (check(T()), ...);
}

CHECK(saturated_products) { products<int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t>(q); }

// Each work-item compares what the collectives give with what it works out alone.
template <class T, class Operation> void collectives(sycl::queue &q, size_t size) {
  Array<int> right(q, 2 * size);
  q.parallel_for(nd_range<1>(2 * size, size), [right = right.data](nd_item<1> it) {
    auto agrees = [](auto g) {
      auto value = [](int i) { return T(i % 37 == 3 ? 2 : i % 41 == 5 ? -1 : 1); };
      int own = g.get_local_linear_id(), count = g.get_local_linear_range();
      T all = sycl::known_identity_v<Operation, T>, before = all;
      for (int i = 0; i < count; i++) before = i == own ? all : before, all = Operation()(all, value(i));
      return (sycl::reduce_over_group(g, value(own), Operation()) == all) & (sycl::exclusive_scan_over_group(g, value(own), Operation()) == before) &
             (sycl::inclusive_scan_over_group(g, value(own), Operation()) == Operation()(before, value(own))) &
             (sycl::group_broadcast(g, T(own % 100), count - 1) == T((count - 1) % 100));
    };
    right[it.get_global_id(0)] = agrees(it.get_group()) & agrees(it.get_sub_group());
  });
  EXPECT(right.each([](int) { return 1; }));
}

CHECK(collectives_of_each_type) {
  for (size_t size : {1, 37, 256, 600}) {
    collectives<int, sycl::plus<int>>(q, size), collectives<long, sycl::minimum<long>>(q, size);
    collectives<float, sycl::maximum<float>>(q, size), collectives<float, sycl::plus<float>>(q, size);
    collectives<unsigned, sycl::maximum<unsigned>>(q, size), collectives<short, sycl::minimum<short>>(q, size);
    collectives<long, sycl::multiplies<long>>(q, size), collectives<unsigned, sycl::bit_xor<unsigned>>(q, size);
  }
}

CHECK(shuffles_and_ballots) {
  Array<int> right(q, 64);
  q.parallel_for(nd_range<1>(64, 64), [right = right.data](nd_item<1> it) {
    auto g = it.get_sub_group();
    long lane = g.get_local_id()[0], lanes = g.get_local_range()[0], wide = lane << 33;
    long left = sycl::shift_group_left(g, wide, 1), right_ = sycl::shift_group_right(g, wide, 1);
    char turned = sycl::permute_group_by_xor(g, char(lane), lanes > 1);
    auto votes = sycl::ext::oneapi::group_ballot(g, lane % 3 == 0);
    right[it.get_global_id(0)] = (lane + 1 == lanes || left == (lane + 1) << 33) && (lane == 0 || right_ == (lane - 1) << 33) &&
                                 turned == (lane ^ (lanes > 1)) && votes.count() == (lanes + 2) / 3;
  });
  EXPECT(right.each([](int) { return 1; }));
}

template <class T> void atomics(sycl::queue &q) {
  using sycl::memory_order, sycl::memory_scope;
  Array<T> out(q, 5);
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<T> shared(1, h);
    h.parallel_for(nd_range<1>(256, 64), [=, out = out.data](nd_item<1> it) {
      using Ordered = sycl::atomic_ref<T, memory_order::acq_rel, memory_scope::device>;
      using Local = sycl::atomic_ref<T, memory_order::relaxed, memory_scope::work_group, sycl::access::address_space::local_space>;
      T own = it.get_global_id(0);
      if (it.get_group().leader()) Local(shared[0]).store(100);
      sycl::group_barrier(it.get_group());
      Local(shared[0]).fetch_sub(1);
      sycl::group_barrier(it.get_group(), memory_scope::device);
      Ordered(out[0]).fetch_add(Local(shared[0]).load());
      Ordered(out[1]).fetch_max(own), Ordered(out[2]).fetch_min(-own);
      Ordered(out[4]).fetch_add(Ordered(out[3]).exchange(3));
    });
  });
  EXPECT(out.read() == std::vector<T>{256 * 36, 255, -255, 3, 255 * 3});
}

CHECK(atomics_of_each_type) {
  NEED(atomic64);
  atomics<int>(q), atomics<long>(q), atomics<float>(q), atomics<double>(q);
}

// Whoever runs the program looks for the line.
CHECK(formats) {
  q.parallel_for(1, [](id<1> i) { exp_::printf("formats: %5.2f %lld %#x %c %s 100%% \"?\?/\\\n", 1.5f + i[0], -(1LL << 40), 255, 'c', "text"); }).wait();
}
