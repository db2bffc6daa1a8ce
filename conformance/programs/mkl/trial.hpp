// Random calls of oneMKL, whose results on a GPU are compared with those of oneMKL's own code on the CPU.
//
// The same program runs twice with the same seeds. With RECORD_RESULTS=FOLDER it writes down every array after every call,
// gaps and inputs too, and with EXPECTED_RESULTS=FOLDER it compares them. It has no kernels, so any C++ compiler builds it.
#pragma once
#include "../sycl/checks.hpp"
#include <cerrno>
#include <complex>
#include <fstream>
#include <mkl_version.h>
#include <oneapi/mkl/exceptions.hpp>
#include <oneapi/mkl/types.hpp>
#include <random>

namespace mkl = oneapi::mkl;
using std::int64_t;
using bfloat16 = mkl::bfloat16;
using complex_float = std::complex<float>;
using complex_double = std::complex<double>;

template <class T> struct RealOf { using type = T; };
template <class T> struct RealOf<std::complex<T>> { using type = T; };
template <class T> using Real = typename RealOf<T>::type;
template <class T> constexpr bool is_complex = !std::is_same_v<T, Real<T>>;

template <class T> complex_double widened(T value) {
  if constexpr (is_complex<T>) return value;
  else if constexpr (sizeof(T) == 2) return float(value);
  else return double(value);
}

// The error that is allowed, as a share of an array's greatest magnitude.
template <class T> double tolerance() {
  if (std::is_integral_v<T>) return 0;
  if (sizeof(T) == 2) return std::is_same_v<T, bfloat16> ? 2e-2 : 3e-3;
  return sizeof(Real<T>) == 4 ? 2e-4 : 1e-11;
}

template <class T> struct Vector {
  T *data;
  int64_t step, stride;
};

template <class T> struct Matrix {
  T *data;
  int64_t leading, stride;
};

class Trial {
public:
  sycl::queue &q;
  bool is_row_major = false;
  // How many members each new array has.
  int64_t members = 1;
  // Whole numbers keep sums exact. Fractions keep pivots and eigenvalues apart.
  bool has_fractions = false;

  Trial(sycl::queue &q, const std::string &check) : q(q), memory(sycl::malloc_device<char>(MEMORY_BYTES, q)) {
    const char *recorded = std::getenv("RECORD_RESULTS"), *expected = std::getenv("EXPECTED_RESULTS");
    if (!recorded && !expected) throw Skip{"neither RECORD_RESULTS nor EXPECTED_RESULTS names a folder"};
    is_recording = recorded;
    std::string file = std::string(program_invocation_short_name) + "." + check;
    results.open((recorded ? recorded : expected) + ("/" + file), is_recording ? std::ios::out : std::ios::in);
    EXPECT(results.is_open());
  }
  ~Trial() { sycl::free(memory, q); }

  template <class T> T pick(std::initializer_list<T> choices) {
    size_t index = random() % choices.size();
    if constexpr (std::is_enum_v<T> || std::is_integral_v<T>) picks += " " + std::to_string(int64_t(choices.begin()[index]));
    return choices.begin()[index];
  }
  bool flip() { return pick({false, true}); }
  int64_t size() { return pick({0, 1, 2, 3, 4, 5, 7, 7}); }
  int64_t step() { return pick({1, 1, 2, -1, -3}); }
  mkl::uplo uplo() { return pick({mkl::uplo::U, mkl::uplo::L}); }
  mkl::side side() { return pick({mkl::side::L, mkl::side::R}); }
  mkl::diag diag() { return pick({mkl::diag::N, mkl::diag::U}); }
  mkl::transpose transpose() { return pick({mkl::transpose::N, mkl::transpose::T, mkl::transpose::C}); }

  // Never 0, so that any triangle can be inverted.
  template <class T> T number() {
    auto part = [&] {
      float whole = (random() % 2 + 1.f) * (std::is_unsigned_v<T> || random() % 2 ? 1 : -1);
      return has_fractions ? whole + random() % 1000 / 1250.f : whole;
    };
    if constexpr (is_complex<T>) return T{part(), part()};
    else return T(part());
  }

  template <class T> T factor() {
    int kind = pick({0, 1, 2, 2, 2});
    return kind == 2 ? number<T>() : T(float(kind));
  }

  // A factor by value, in the GPU's memory, or in ordinary memory.
  template <class T> mkl::value_or_pointer<T> scalar() {
    T value = factor<T>();
    int place = pick({0, 0, 1, 2});
    if (place == 0) return value;
    return place == 1 ? upload(std::vector<T>{value}) : on_host(std::vector<T>{value});
  }

  // Lives until the round ends.
  template <class T> T *on_host(std::vector<T> values) {
    auto kept = std::make_shared<std::vector<T>>(values);
    host_arrays.push_back(kept);
    return kept->data();
  }

  // Device memory that is not compared. It has only its type's alignment.
  template <class T> T *unchecked(const std::vector<T> &values) {
    used = (used + 31) / 16 * 16 + random() % 2 * sizeof(T);
    T *data = reinterpret_cast<T *>(memory + used);
    used += values.size() * sizeof(T);
    EXPECT(used < MEMORY_BYTES);
    q.copy(values.data(), data, values.size()).wait();
    return data;
  }

  // Device memory that is compared when the round ends.
  template <class T> T *upload(const std::vector<T> &values) {
    T *data = unchecked(values);
    comparisons.push_back([this, data, size = values.size()] { compare(download(data, size)); });
    return data;
  }

  template <class T> std::vector<T> download(const T *data, size_t size) {
    std::vector<T> values(size);
    q.copy(data, values.data(), size).wait();
    return values;
  }

  template <class T> std::vector<T> numbers(int64_t size) {
    std::vector<T> values(size);
    for (T &value : values) value = number<T>();
    return values;
  }

  // One more element shows a write past the end.
  template <class T> T *array(int64_t size) { return upload(numbers<T>(size * members + 1)); }

  template <class T> Vector<T> vector(int64_t length, int64_t increment) {
    int64_t stride = std::max<int64_t>(length, 1) * std::abs(increment) + random() % 3;
    return {array<T>(stride), increment, stride};
  }
  template <class T> Vector<T> vector(int64_t length) { return vector<T>(length, step()); }

  // A matrix that has this shape after the operation.
  template <class T> Matrix<T> matrix(int64_t rows, int64_t columns, mkl::transpose operation = mkl::transpose::N) {
    if (is_row_major == (operation == mkl::transpose::N)) std::swap(rows, columns);
    int64_t leading = std::max<int64_t>(rows, 1) + pick({0, 0, 1, 3});
    int64_t stride = leading * std::max<int64_t>(columns, 1) + random() % 3;
    return {array<T>(stride), leading, stride};
  }

  // The addresses of the members of several batches, in device memory or in ordinary memory.
  template <class T> T **table(const std::vector<T *> &addresses) {
    return random() % 2 ? unchecked(addresses) : on_host(addresses);
  }

  template <class T> void compare(const std::vector<T> &values) {
    if (is_recording) return void(reference.append(reinterpret_cast<const char *>(values.data()), values.size() * sizeof(T)));
    if (reference.empty()) return;
    std::vector<T> expected = values;
    size_t bytes = values.size() * sizeof(T);
    EXPECT(reference.copy(reinterpret_cast<char *>(expected.data()), bytes, position) == bytes);
    position += bytes;
    double greatest = 1;
    for (T value : expected) greatest = std::max(greatest, std::abs(widened(value)));
    compared++;
    for (size_t i = 0; i < values.size(); i++) {
      if (std::abs(widened(values[i]) - widened(expected[i])) <= tolerance<T>() * greatest) continue;
      std::ostringstream text;
      text << "array " << compared << " has " << widened(values[i]) << " at " << i << ", not " << widened(expected[i]);
      return fail(text.str());
    }
  }

  // Notes a failure, and lets the check go on.
  void fail(const std::string &what) {
    if (failures++ < 3) report += "\n      " + routine + " with" + picks + ": " + what;
  }

  // Each round draws a layout and lets `call` draw the rest. It waits only for the event that it gets.
  //
  // On the CPU, oneMKL throws for some empty sizes that it documents as valid. Such a round has no reference, and on a GPU it must
  // only not throw.
  void rounds(const std::string &name, int count, const std::function<sycl::event()> &call) {
    routine = name;
    int unrecorded = 0;
    for (int round = 0; round < count; round++) {
      begin_round();
      try {
        call().wait_and_throw();
        for (auto &comparison : comparisons) comparison();
      } catch (mkl::exception &error) {
        reference.clear();
        if (!is_recording || ++unrecorded > count * 2 / 3) fail(error.what());
      }
      if (is_recording) results << reference.size() << ' ' << reference;
    }
    all_failures += std::exchange(failures, 0);
  }

  void finish() {
    if (all_failures > 0) throw std::runtime_error(std::to_string(all_failures) + " differences" + report);
  }

private:
  void begin_round() {
    random.seed(++seed);
    picks.clear();
    comparisons.clear();
    host_arrays.clear();
    used = position = compared = 0;
    members = 1;
    is_row_major = flip();
    size_t bytes = 0;
    if (!is_recording) EXPECT(results >> bytes && results.get() == ' ');
    reference.resize(bytes);
    if (!is_recording) EXPECT(results.read(reference.data(), bytes));
  }

  static constexpr size_t MEMORY_BYTES = 16 << 20;
  char *memory;
  size_t used = 0;
  std::mt19937 random;
  unsigned seed = 0;
  std::fstream results;
  // The round's arrays on the CPU, and how many of their bytes have been compared.
  std::string reference;
  size_t position = 0;
  bool is_recording;
  std::vector<std::function<void()>> comparisons;
  std::vector<std::shared_ptr<void>> host_arrays;
  std::string routine, picks, report;
  int compared = 0, failures = 0, all_failures = 0;
};

// Defines a check that runs the template of its name for each of these types.
#define TRIAL(name, ...) \
  template <class T> static void name##_in(Trial &t); \
  template <class... Types> static void name##_in_each(Trial &t) { (name##_in<Types>(t), ...); } \
  CHECK(name) { \
    Trial t(q, #name); \
    name##_in_each<__VA_ARGS__>(t); \
    t.finish(); \
  } \
  template <class T> static void name##_in(Trial &t)

#define REAL_TYPES float, double
#define COMPLEX_TYPES complex_float, complex_double
#define ALL_TYPES REAL_TYPES, COMPLEX_TYPES

// Runs the statements, which return an event, in this many rounds.
#define ROUNDS(routine, count, ...) \
  t.rounds(std::string(#routine "<") + typeid(T).name() + ">", count, [&]() -> sycl::event { __VA_ARGS__; })

// The arguments for a vector or a matrix, alone or in a strided batch.
#define V(x) x.data, x.step
#define M(a) a.data, a.leading
#define VS(x) V(x), x.stride
#define MS(a) M(a), a.stride
