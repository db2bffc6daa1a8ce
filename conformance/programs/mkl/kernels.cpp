// oneMKL's vector maths and random numbers. They are SPIR-V kernels, which are translated like any others.
#include "../sycl/checks.hpp"
#include <oneapi/mkl/rng.hpp>
#include <oneapi/mkl/vm.hpp>

namespace rng = oneapi::mkl::rng;
namespace vm = oneapi::mkl::vm;

constexpr int COUNT = 100000;

template <class T, class OnDevice, class OnHost> static void expect_function(sycl::queue &q, OnDevice on_device, OnHost on_host) {
  std::vector<T> values(COUNT);
  for (int i = 0; i < COUNT; i++) values[i] = (i + 1) * T(8) / COUNT;
  Array<T> x(q, values), y(q, COUNT);
  on_device(x.data, y.data).wait_and_throw();
  auto results = y.read();
  for (int i = 0; i < COUNT; i++) {
    T expected = on_host(values[i]);
    EXPECT(std::abs(results[i] - expected) <= 4 * std::numeric_limits<T>::epsilon() * std::abs(expected));
  }
}

#define FUNCTION(name, ...) \
  expect_function<T>(q, [&](T *a, T *to) { return vm::name(q, COUNT, a, to); }, [](long double x) { return __VA_ARGS__; })

template <class T> static void vector_maths(sycl::queue &q) {
  FUNCTION(exp, std::exp(x));
  FUNCTION(ln, std::log(x));
  FUNCTION(sin, std::sin(x));
  FUNCTION(tanh, std::tanh(x));
  FUNCTION(erfc, std::erfc(x));
  FUNCTION(cbrt, std::cbrt(x));
  FUNCTION(invsqrt, 1 / std::sqrt(x));
  expect_function<T>(q, [&](T *a, T *to) { return vm::pow(q, COUNT, a, a, to); }, [](long double x) { return std::pow(x, x); });
}

CHECK(vector_maths_in_floats) { vector_maths<float>(q); }
CHECK(vector_maths_in_doubles) { vector_maths<double>(q); }

// The bounds are over six standard errors of this many numbers.
template <class Engine, class Distribution> static void expect_moments(sycl::queue &q, Distribution distribution, double mean, double variance) {
  Engine engine(q, 14);
  Array<typename Distribution::result_type> numbers(q, COUNT);
  rng::generate(distribution, engine, COUNT, numbers.data).wait_and_throw();
  double sum = 0, squares = 0;
  for (double number : numbers.read()) {
    sum += number;
    squares += (number - mean) * (number - mean);
  }
  EXPECT(std::abs(sum / COUNT - mean) < 0.02 * std::sqrt(variance));
  EXPECT(std::abs(squares / COUNT - variance) < 0.06 * variance);
}

template <class Engine> static void distributions(sycl::queue &q) {
  expect_moments<Engine>(q, rng::uniform<float>(0, 6), 3, 3);
  expect_moments<Engine>(q, rng::uniform<int>(0, 7), 3, 4);
  expect_moments<Engine>(q, rng::gaussian<double>(1, 2), 1, 4);
  expect_moments<Engine>(q, rng::exponential<double>(0, 2), 2, 4);
}

CHECK(philox) { distributions<rng::philox4x32x10>(q); }
CHECK(mrg32k3a) { distributions<rng::mrg32k3a>(q); }
CHECK(mcg59) { distributions<rng::mcg59>(q); }
CHECK(mt19937) { distributions<rng::mt19937>(q); }
CHECK(mt2203) { distributions<rng::mt2203>(q); }
