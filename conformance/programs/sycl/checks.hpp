// A program of named checks, run on the default device. Arguments choose checks by name, or after `--skip` leave them out.
// `--list` prints the names.
#pragma once
#include <cstdio>
#include <numeric>
#include <sycl/sycl.hpp>
#include <vector>

namespace exp_ = sycl::ext::oneapi::experimental;

struct Skip {
  std::string reason;
};

inline std::vector<std::pair<std::string, void (*)(sycl::queue &)>> checks;

#define CHECK(name) \
  static void name(sycl::queue &); \
  static auto name##_listed = checks.emplace_back(#name, name); \
  static void name(sycl::queue &q)

#define EXPECT(...) \
  if (!(__VA_ARGS__)) throw std::runtime_error("line " + std::to_string(__LINE__) + ": " #__VA_ARGS__)

#define NEED(name) \
  if (!q.get_device().has(sycl::aspect::name)) throw Skip { "the device has no " #name }

// Device memory that starts with the given values. Reading it waits for the queue.
template <class T> struct Array {
  sycl::queue q;
  size_t size;
  T *data;

  Array(sycl::queue &q, std::vector<T> values) : q(q), size(values.size()), data(sycl::malloc_device<T>(size, q)) {
    q.copy(values.data(), data, size).wait();
  }
  Array(sycl::queue &q, std::initializer_list<T> values) : Array(q, std::vector<T>(values)) {}
  Array(sycl::queue &q, size_t size) : Array(q, std::vector<T>(size)) {}
  Array(const Array &) = delete;
  ~Array() { sycl::free(data, q); }

  std::vector<T> read() {
    std::vector<T> values(size);
    q.wait_and_throw();
    q.copy(data, values.data(), size).wait();
    return values;
  }
  template <class F> bool each(F expected) {
    auto values = read();
    for (size_t i = 0; i < size; i++)
      if (values[i] != T(expected(i))) return false;
    return true;
  }
};

inline std::vector<int> counting(size_t size) {
  std::vector<int> values(size);
  std::iota(values.begin(), values.end(), 0);
  return values;
}

int main(int argc, char **argv) {
  if (argc > 1 && argv[1] == std::string("--list")) {
    for (auto &[name, check] : checks) std::puts(name.c_str());
    return 0;
  }
  int passed = 0, failed = 0, skipped = 0;
  sycl::device device;
  std::printf("%s, %s\n", device.get_platform().get_info<sycl::info::platform::name>().c_str(),
              device.get_info<sycl::info::device::name>().c_str());
  for (auto &[name, check] : checks) {
    bool skips = argc > 1 && argv[1] == std::string("--skip"), is_named = std::find(argv + 1, argv + argc, name) != argv + argc;
    if (argc > 1 && is_named == skips) continue;
    std::fflush(stdout);
    try {
      sycl::queue q(device, [](sycl::exception_list errors) { std::rethrow_exception(*errors.begin()); });
      check(q);
      q.wait_and_throw();
      std::printf("  ok      %s\n", name.c_str()), passed++;
    } catch (Skip &skip) {
      std::printf("  skipped %s: %s\n", name.c_str(), skip.reason.c_str()), skipped++;
    } catch (std::exception &error) {
      std::printf("  FAILED  %s: %s\n", name.c_str(), error.what()), failed++;
    }
  }
  std::printf("checks: %d right, %d wrong, %d skipped\n", passed, failed, skipped);
  return failed > 0 || passed == 0;
}
