// Fourier transforms and sparse products, as trial.hpp describes.
#include "trial.hpp"
#include <oneapi/mkl/dft.hpp>
#include <oneapi/mkl/spblas.hpp>

namespace dft = mkl::dft;
namespace sparse = mkl::sparse;
using Setting = dft::config_param;
using Sizes = std::vector<int64_t>;

// Where a batch lies: an offset and a stride for each axis, and the distance between its members.
struct Layout {
  Sizes strides;
  int64_t distance, extent;
};

// The axes lie in memory in the usual order, or with `is_free` in any, the batch among them.
static Layout draw_layout(Trial &t, Sizes sizes, int64_t count, bool is_free) {
  sizes.insert(sizes.begin(), count);
  Sizes order(sizes.size()), strides(sizes.size());
  std::iota(order.rbegin(), order.rend(), 0);
  if (is_free) std::swap(order[t.size() % order.size()], order.back());
  int64_t offset = t.pick({0, 0, 1, 2}), extent = is_free ? t.pick({1, 1, 2}) : 1;
  for (int64_t axis : order) {
    strides[axis] = extent;
    extent = extent * sizes[axis] + t.pick({0, 0, 0, 1});
  }
  int64_t distance = std::exchange(strides[0], offset);
  return {strides, distance, extent + offset};
}

// The elements of a batch, without its gaps.
template <class T> static std::vector<T> gather(Trial &t, T *data, Layout layout, Sizes sizes, int64_t count) {
  Sizes places;
  for (int64_t member = 0; member < count; member++) places.push_back(layout.strides[0] + member * layout.distance);
  for (size_t axis = 0; axis < sizes.size(); axis++)
    for (int64_t start : std::exchange(places, {}))
      for (int64_t index = 0; index < sizes[axis]; index++) places.push_back(start + index * layout.strides[axis + 1]);
  auto stored = t.download(data, layout.extent);
  std::vector<T> values;
  for (int64_t place : places) values.push_back(stored[place]);
  return values;
}

// Transforms forwards and back. `T` is the forward domain's type.
template <class T> static void there_and_back(Trial &t) {
  using R = Real<T>;
  using C = std::complex<R>;
  constexpr auto precision = sizeof(R) == 4 ? dft::precision::SINGLE : dft::precision::DOUBLE;
  Sizes lengths(t.pick({1, 1, 2, 3}));
  for (int64_t &length : lengths) length = lengths.size() == 1 ? t.pick({1, 2, 7, 12, 64, 101}) : t.pick({1, 2, 3, 4, 5});
  Sizes spectrum = lengths;
  if (!is_complex<T>) spectrum.back() = lengths.back() / 2 + 1;
  int64_t count = t.pick({1, 1, 2, 5});
  bool is_in_place = t.flip();
  Layout backward = draw_layout(t, spectrum, count, (is_complex<T> || !is_in_place) && t.flip());
  Layout forward = is_in_place ? backward : draw_layout(t, lengths, count, t.flip());
  if (is_in_place && !is_complex<T>) {
    for (size_t axis = 0; axis < lengths.size(); axis++) forward.strides[axis] *= 2;
    forward.distance *= 2;
    forward.extent *= 2;
  }

  dft::descriptor<precision, is_complex<T> ? dft::domain::COMPLEX : dft::domain::REAL> descriptor(lengths);
  descriptor.set_value(Setting::PLACEMENT, is_in_place ? dft::config_value::INPLACE : dft::config_value::NOT_INPLACE);
  descriptor.set_value(Setting::NUMBER_OF_TRANSFORMS, count);
  descriptor.set_value(Setting::FWD_STRIDES, forward.strides);
  descriptor.set_value(Setting::BWD_STRIDES, backward.strides);
  descriptor.set_value(Setting::FWD_DISTANCE, forward.distance);
  descriptor.set_value(Setting::BWD_DISTANCE, backward.distance);
  descriptor.set_value(Setting::FORWARD_SCALE, R(t.pick({1., 1., .5})));
  descriptor.set_value(Setting::BACKWARD_SCALE, R(t.pick({1., .25})));
  descriptor.commit(t.q);

  if (is_in_place) {
    // The padding of real rows is not specified, so only the elements are compared.
    C *data = is_complex<T> ? t.array<C>(backward.extent) : t.unchecked(t.numbers<C>(backward.extent));
    T *as_forward = reinterpret_cast<T *>(data);
    dft::compute_forward(descriptor, as_forward).wait_and_throw();
    t.compare(gather(t, data, backward, spectrum, count));
    dft::compute_backward(descriptor, as_forward).wait_and_throw();
    return t.compare(gather(t, as_forward, forward, lengths, count));
  }
  T *input = t.array<T>(forward.extent), *result = t.array<T>(forward.extent);
  C *output = t.array<C>(backward.extent);
  sycl::event transformed = dft::compute_forward(descriptor, input, output);
  dft::compute_backward(descriptor, output, result, {transformed}).wait_and_throw();
  // A spectrum that no real numbers have: oneMKL ignores what does not fit.
  if (lengths.size() == 1) {
    C *any = t.array<C>(backward.extent);
    dft::compute_backward(descriptor, any, t.array<T>(forward.extent)).wait_and_throw();
  }
}

TRIAL(complex_transforms, COMPLEX_TYPES) { ROUNDS(dft, 100, there_and_back<T>(t); return {}); }
TRIAL(real_transforms, REAL_TYPES) { ROUNDS(dft, 100, there_and_back<T>(t); return {}); }

TRIAL(default_settings, float) {
  ROUNDS(dft, 1, dft::descriptor<dft::precision::SINGLE, dft::domain::REAL> descriptor(Sizes{4, 6}); descriptor.commit(t.q);
         dft::compute_forward(descriptor, t.array<T>(4 * 8)).wait(); return {});
  ROUNDS(dft, 1, dft::descriptor<dft::precision::SINGLE, dft::domain::COMPLEX> descriptor(Sizes{2, 3, 5}); descriptor.commit(t.q);
         dft::compute_backward(descriptor, t.array<complex_float>(2 * 3 * 5)).wait(); return {});
}

#if INTEL_MKL_VERSION < 20260000
// These strides are those of the input and the output, in whichever direction a transform goes.
TRIAL(deprecated_strides, complex_double) {
  t.rounds("dft", 8, [&] {
    dft::descriptor<dft::precision::DOUBLE, dft::domain::COMPLEX> descriptor(Sizes{3, 4});
    int64_t input[] = {1, 10, 2}, output[] = {0, 1, 3};
    descriptor.set_value(Setting::PLACEMENT, DFTI_NOT_INPLACE);
    descriptor.set_value(Setting::INPUT_STRIDES, input);
    descriptor.set_value(Setting::OUTPUT_STRIDES, output);
    descriptor.commit(t.q);
    T *from = t.array<T>(40), *to = t.array<T>(40);
    (t.flip() ? dft::compute_forward(descriptor, from, to) : dft::compute_backward(descriptor, from, to)).wait();
    return sycl::event();
  });
}
#endif

template <class T, class Index> static sycl::event sparse_products(Trial &t) {
  Index rows = t.size() + 1, columns = t.size() + 1, base = t.flip();
  std::vector<Index> starts{base}, indices;
  for (Index row = 0; row < rows; row++) {
    for (Index column = 0; column < columns; column++)
      if (t.number<float>() == 1 || row + column == 0) indices.push_back(column + base);
    starts.push_back(indices.size() + base);
  }
  Index *row_starts = t.upload(starts), *column_indices = t.upload(indices);
  T *values = t.array<T>(indices.size());
  sparse::matrix_handle_t a = nullptr;
  sparse::init_matrix_handle(&a);
  sycl::event last = t.flip() ? sparse::set_csr_data(t.q, a, rows, columns, mkl::index_base(base), row_starts, column_indices, values)
                              : sparse::set_csr_data(t.q, a, int64_t(rows), int64_t(columns), int64_t(indices.size()),
                                                     mkl::index_base(base), row_starts, column_indices, values);
  if (t.flip()) sparse::set_matrix_property(a, sparse::property::sorted);
  auto trans = t.transpose(), plain = mkl::transpose::N;
  if (trans != plain) std::swap(rows, columns);
  T alpha = t.factor<T>(), beta = t.factor<T>(), *x = t.array<T>(columns), *y = t.array<T>(rows);
  if (t.flip()) last = sparse::optimize_gemv(t.q, trans, a, {last});
  last = sparse::gemv(t.q, trans, alpha, a, x, beta, y, {last});

  int64_t width = t.size() + 1;
  auto layout = t.is_row_major ? mkl::layout::R : mkl::layout::C;
  auto b = t.matrix<T>(columns, width), c = t.matrix<T>(rows, width);
  if (t.flip()) last = sparse::optimize_gemm(t.q, layout, trans, plain, a, width, {last});
  last = sparse::gemm(t.q, layout, trans, plain, alpha, a, b.data, width, b.leading, beta, M(c), {last});
  last = sparse::release_matrix_handle(t.q, &a, {last});
  EXPECT(a == nullptr);
  return last;
}

TRIAL(sparse_matrices, ALL_TYPES) {
  ROUNDS(sparse, 30, return sparse_products<T, int>(t));
  ROUNDS(sparse, 30, return sparse_products<T, int64_t>(t));
}
