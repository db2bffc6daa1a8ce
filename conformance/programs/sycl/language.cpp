// What kernels can do.
#include "checks.hpp"
#include <cmath>
#include <complex>

using sycl::id, sycl::nd_item, sycl::nd_range, sycl::range;

CHECK(vector_add) {
  Array<int> a(q, counting(100003)), sum(q, a.size);
  q.parallel_for(a.size, [a = a.data, sum = sum.data](id<1> i) { sum[i] = a[i] + a[i]; });
  EXPECT(sum.each([](int i) { return 2 * i; }));
}

CHECK(three_dimensions) {
  Array<int> out(q, 5 * 6 * 7);
  q.parallel_for(range(5, 6, 7), [out = out.data](sycl::item<3> it) { out[it.get_linear_id()] = it[0] * 100 + it[1] * 10 + it[2]; });
  EXPECT(out.each([](int i) { return i / 42 * 100 + i / 7 % 6 * 10 + i % 7; }));
}

CHECK(huge_first_dimension) {
  Array<int> out(q, 2 << 20);
  q.parallel_for(range(1 << 20, 2), [out = out.data](sycl::item<2> it) { out[it.get_linear_id()] = it[0]; });
  EXPECT(out.each([](int i) { return i / 2; }));
}

CHECK(global_offset) {
  Array<int> out(q, 32);
  q.parallel_for(nd_range<1>(16, 8, 16), [out = out.data](nd_item<1> it) { out[it.get_global_id(0)] = 1; });
  EXPECT(out.each([](int i) { return i >= 16; }));
}

CHECK(structs_by_value) {
  struct Inner { char tag; long wide; };
  struct { short first; Inner inner[2]; float last; bool flag; } value{1, {{2, 3L << 40}, {4, 5}}, 6.5f, true};
  Array<long> out(q, 1);
  q.single_task([=, out = out.data] { *out = value.first + value.inner[0].wide + value.inner[1].tag + long(2 * value.last) + value.flag; });
  EXPECT(out.read()[0] == (3L << 40) + 19);
}

CHECK(private_arrays_and_control_flow) {
  auto collatz = [](int n) {
    int seen[8] = {}, steps = 0;
    for (; n > 1; steps++) switch (seen[n % 8]++, n % 4) {
      case 0: n /= 4; break;
      case 2: n /= 2; break;
      default: n = 3 * n + 1;
      }
    return steps * 100 + seen[steps % 8];
  };
  Array<int> out(q, 500);
  q.parallel_for(out.size, [=, out = out.data](id<1> i) { out[i] = collatz(i); });
  EXPECT(out.each(collatz));
}

CHECK(local_memory_and_barriers) {
  Array<int> data(q, counting(256));
  q.submit([&](sycl::handler &h) {
    sycl::local_accessor<char> odd(3, h);
    sycl::local_accessor<int, 2> tile({8, 8}, h);
    h.parallel_for(nd_range<2>({32, 8}, {8, 8}), [=, data = data.data](nd_item<2> it) {
      size_t row = it.get_local_id(0), column = it.get_local_id(1);
      tile[row][column] = data[it.get_global_linear_id()];
      if (row == 0 && column < 3) odd[column] = column;
      sycl::group_barrier(it.get_group());
      data[it.get_global_linear_id()] = tile[column][row] + odd[2];
    });
  });
  EXPECT(data.each([](int i) { return i / 64 * 64 + i % 8 * 8 + i / 8 % 8 + 2; }));
}

CHECK(static_local_memory) {
  Array<int> out(q, 128);
  q.parallel_for(nd_range<1>(128, 32), [out = out.data](nd_item<1> it) {
    auto &shared = *sycl::ext::oneapi::group_local_memory_for_overwrite<int[32]>(it.get_group());
    shared[it.get_local_id(0)] = it.get_global_id(0);
    sycl::group_barrier(it.get_group());
    out[it.get_global_id(0)] = shared[31 - it.get_local_id(0)];
  });
  EXPECT(out.each([](int i) { return i ^ 31; }));
}

CHECK(hierarchical_parallelism) {
  Array<int> out(q, 64);
  q.submit([&](sycl::handler &h) {
    h.parallel_for_work_group(range(4), range(16), [out = out.data](sycl::group<1> g) {
      int base = 1000 * g.get_group_id(0);
      g.parallel_for_work_item([&](sycl::h_item<1> it) { out[it.get_global_id(0)] = base + it.get_local_id(0); });
    });
  });
  EXPECT(out.each([](int i) { return i / 16 * 1000 + i % 16; }));
}

CHECK(required_group_size) {
  Array<int> out(q, 64);
  auto kernel = [out = out.data](nd_item<1> it) [[sycl::reqd_work_group_size(16)]] { out[it.get_global_id(0)] = it.get_local_range(0); };
  q.parallel_for(nd_range<1>(64, 16), kernel);
  EXPECT(out.each([](int) { return 16; }));
  try {
    q.parallel_for(nd_range<1>(64, 32), kernel);
    EXPECT(!"the wrong size is refused");
  } catch (sycl::exception &error) {
    EXPECT(error.code() == sycl::errc::nd_range);
  }
}

CHECK(group_algorithms) {
  Array<int> out(q, 128 * 4);
  q.parallel_for(nd_range<1>(128, 64), [out = out.data](nd_item<1> it) {
    auto g = it.get_group();
    int own = it.get_local_id(0), *to = out + 4 * it.get_global_id(0);
    to[0] = sycl::reduce_over_group(g, own, sycl::plus<>());
    to[1] = sycl::inclusive_scan_over_group(g, own, sycl::plus<>());
    to[2] = sycl::group_broadcast(g, own, 37);
    to[3] = sycl::any_of_group(g, own == 5) + 2 * sycl::all_of_group(g, own < 63);
  });
  EXPECT(out.each([](int i) { int own = i / 4 % 64; return std::array{2016, own * (own + 1) / 2, 37, 1}[i % 4]; }));
}

CHECK(sub_groups) {
  Array<int> right(q, 64);
  q.parallel_for(nd_range<1>(64, 64), [right = right.data](nd_item<1> it) {
    auto g = it.get_sub_group();
    int lane = g.get_local_id()[0], lanes = g.get_local_range()[0];
    int sum = sycl::reduce_over_group(g, lane, sycl::plus<>()), mirrored = sycl::select_from_group(g, lane, lanes - 1 - lane);
    int before = sycl::exclusive_scan_over_group(g, 1, sycl::plus<>());
    right[it.get_global_id(0)] = sum == lanes * (lanes - 1) / 2 && mirrored == lanes - 1 - lane && before == lane;
  });
  EXPECT(right.each([](int) { return 1; }));
}

CHECK(reductions) {
  Array<int> values(q, counting(10000)), results(q, 2);
  q.parallel_for(range(values.size), sycl::reduction(results.data, sycl::plus<>()), sycl::reduction(results.data + 1, sycl::maximum<>()),
                 [values = values.data](id<1> i, auto &sum, auto &most) { sum += values[i], most.combine(values[i]); });
  EXPECT(results.read() == std::vector{49995000, 9999});
}

template <class T> using Atomic = sycl::atomic_ref<T, sycl::memory_order::relaxed, sycl::memory_scope::device>;

// An accessor's offset is a struct of eight bytes, and it comes before the vector among the arguments.
CHECK(an_aligned_argument_follows_a_small_one) {
  sycl::float4 given(1, 2, 3, 4);
  sycl::buffer<sycl::float4> found(1);
  q.submit([&](sycl::handler &h) {
    sycl::accessor out(found, h);
    h.single_task([=] { out[0] = given; });
  });
  sycl::float4 seen = sycl::host_accessor(found)[0];
  EXPECT(seen.x() == 1 && seen.w() == 4);
}

CHECK(atomics) {
  NEED(atomic64);
  Array<long> wide(q, 3);
  Array<float> real(q, 1);
  q.parallel_for(4096, [wide = wide.data, real = real.data](id<1> i) {
    Atomic<long>(wide[0]) += 1L << 33;
    Atomic<long>(wide[1]).fetch_max(i);
    for (long seen = 0; !Atomic<long>(wide[2]).compare_exchange_strong(seen, seen + 2);) {}
    Atomic<float>(real[0]) += 0.5f;
  });
  EXPECT(wide.read() == std::vector{1L << 45, 4095L, 8192L} && real.read()[0] == 2048);
}

template <class T> void mathematics(sycl::queue &q, T tolerance) {
  auto compute = [](T x) {
    return sycl::sin(x) + sycl::exp(-x) + sycl::log1p(x) + sycl::sqrt(x) + sycl::pow(x, T(1.5)) + sycl::atan2(x, T(2)) +
           sycl::erf(x) + sycl::fma(x, x, x) + sycl::floor(x) + sycl::clamp(x, T(1), T(2)) + sycl::tanh(x);
  };
  Array<T> out(q, 200);
  q.parallel_for(out.size, [=, out = out.data](id<1> i) { out[i] = compute(T(i[0]) / 16); });
  auto values = out.read();
  for (size_t i = 0; i < out.size; i++) EXPECT(std::abs(values[i] / compute(T(i) / 16) - 1) < tolerance);
}

CHECK(single_precision) { mathematics<float>(q, 1e-5); }

CHECK(double_precision) {
  NEED(fp64);
  mathematics<double>(q, 1e-13);
}

CHECK(half_precision) {
  NEED(fp16);
  Array<sycl::half> out(q, 64);
  q.parallel_for(out.size, [out = out.data](id<1> i) { out[i] = sycl::half(float(i)) * sycl::half(0.5f) + sycl::half(1); });
  EXPECT(out.each([](int i) { return i * 0.5f + 1; }));
}

CHECK(integer_functions) {
  auto compute = [](unsigned n) {
    return std::array<unsigned, 6>{sycl::popcount(n), sycl::clz(n), sycl::rotate(n, 7u), sycl::mul_hi(n, n),
                                   sycl::hadd(n, 77u), sycl::abs_diff(n, 99u)};
  };
  Array<std::array<unsigned, 6>> out(q, 256);
  q.parallel_for(out.size, [=, out = out.data](id<1> i) { out[i] = compute(i * 16777259u); });
  EXPECT(out.each([&](unsigned i) { return compute(i * 16777259u); }));
}

CHECK(vectors_and_conversions) {
  Array<int> out(q, 4);
  q.parallel_for(1, [out = out.data](id<1> i) {
    sycl::float4 v = sycl::float4(1.5f, -2.5f, 3.25f, 4) * float(i + 1);
    sycl::float4 turned = v.swizzle<3, 2, 1, 0>();
    sycl::int4 rounded = (turned + sycl::dot(v, sycl::float4(0, 0, 0, 1))).convert<int, sycl::rounding_mode::rtp>();
    for (int lane = 0; lane < 4; lane++) out[lane] = rounded[lane];
  });
  EXPECT(out.read() == std::vector{8, 8, 2, 6});
}

CHECK(standard_library) {
  Array<float> out(q, 1);
  q.parallel_for(1, [out = out.data](id<1> i) {
    std::complex<float> z(3, 4 + i);
    *out = (z * std::conj(z)).real() + std::fabs(std::cos(float(i)));
  });
  EXPECT(out.read()[0] == 26);
}

constexpr sycl::specialization_id<int> factor(7);

CHECK(specialization_constants) {
  Array<int> out(q, 2);
  for (int i : {0, 1})
    q.submit([&](sycl::handler &h) {
      if (i) h.set_specialization_constant<factor>(42);
      h.single_task([to = out.data + i](sycl::kernel_handler constants) { *to = constants.get_specialization_constant<factor>(); });
    });
  EXPECT(out.read() == std::vector{7, 42});
}

CHECK(pointers_inside_memory) {
  struct Node { int value; Node *next; };
  Array<Node> tail(q, {{40, nullptr}}), head(q, {{2, tail.data}});
  Array<int> sum(q, 1);
  q.single_task([head = head.data, sum = sum.data] {
    for (Node *node = head; node; node = node->next) *sum += node->value;
  });
  EXPECT(sum.read()[0] == 42);
}

// Whoever runs the program looks for these two lines.
CHECK(printing) {
  q.submit([](sycl::handler &h) {
    sycl::stream out(1024, 128, h);
    h.single_task([=] { out << "a stream says " << 42 << sycl::endl; });
  }).wait();
  q.single_task([] { exp_::printf("printf says %d\n", 42); }).wait();
}
