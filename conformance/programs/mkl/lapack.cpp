// Every LAPACK routine that is served, as trial.hpp describes. Vectors whose signs are free are checked by their definitions.
#include "trial.hpp"
#include <oneapi/mkl/lapack.hpp>

namespace lapack = mkl::lapack;
using mkl::jobsvd;

// The size that the routine asks for, and a scratchpad of that size.
template <class T> struct Scratchpad {
  sycl::queue &q;
  int64_t size;
  T *data = sycl::malloc_device<T>(size, q);
  ~Scratchpad() { sycl::free(data, q); }
};

#define UNPACK(...) __VA_ARGS__
// Runs a routine to its end. `sizes` are the arguments of its scratchpad's size, in brackets.
#define LAPACK(name, sizes, ...) \
  { \
    Scratchpad<T> pad{t.q, lapack::name##_scratchpad_size<T>(t.q, UNPACK sizes)}; \
    lapack::name(t.q, __VA_ARGS__, pad.data, pad.size).wait_and_throw(); \
  }

// Batches of many small matrices take another way than those of a few large ones.
#define CASE(name, ...) \
  ROUNDS(name, 16, t.is_row_major = false; t.has_fractions = true; int64_t m = t.size(), n = t.size(), nrhs = t.size(); \
         if (t.pick({0, 0, 0, 1})) m += 66, n += 66; auto trans = t.transpose(); auto uplo = t.uplo(); __VA_ARGS__; return {})
#define BATCH int64_t count = t.members = t.pick({1, 2, 9})

// Lets `change` set each element of a batch of matrices.
template <class T, class F> void edit(Trial &t, Matrix<T> a, int64_t rows, int64_t columns, F change) {
  auto values = t.download(a.data, a.stride * t.members);
  for (int64_t member = 0; member < t.members; member++)
    for (int64_t column = 0; column < columns; column++)
      for (int64_t row = 0; row < rows; row++) change(values[member * a.stride + column * a.leading + row], row, column);
  t.q.copy(values.data(), a.data, values.size()).wait();
}

// Each column has one element that outweighs the rest, which leaves no doubt about the pivots.
template <class T> Matrix<T> regular(Trial &t, int64_t rows, int64_t columns) {
  auto a = t.matrix<T>(rows, columns);
  int64_t shift = t.size(), square = std::min(rows, columns);
  edit(t, a, square, square, [&](T &value, int64_t row, int64_t column) {
    if (row == (column + shift) % square) value *= 4 * rows;
  });
  return a;
}

// Either triangle is that of a positive definite matrix.
template <class T> Matrix<T> definite(Trial &t, int64_t n) {
  auto a = t.matrix<T>(n, n);
  edit(t, a, n, n, [&](T &value, int64_t row, int64_t column) {
    if (row == column) value = std::abs(value) + 4 * n;
  });
  return a;
}

TRIAL(lu, ALL_TYPES) {
  CASE(getrf, auto a = regular<T>(t, m, n); LAPACK(getrf, (m, n, a.leading), m, n, M(a), t.array<int64_t>(n)));
  CASE(getrs, auto a = regular<T>(t, n, n); auto b = t.matrix<T>(n, nrhs); auto pivots = t.array<int64_t>(n);
       LAPACK(getrf, (n, n, a.leading), n, n, M(a), pivots)
       LAPACK(getrs, (trans, n, nrhs, a.leading, b.leading), trans, n, nrhs, M(a), pivots, M(b))
       LAPACK(getri, (n, a.leading), n, M(a), pivots));
  CASE(gesv, nrhs++; auto a = regular<T>(t, n, n); auto b = t.matrix<T>(n, nrhs);
       LAPACK(gesv, (n, nrhs, a.leading, b.leading), n, nrhs, M(a), t.array<int64_t>(n), M(b)));
  CASE(getrf_batch, BATCH; auto a = regular<T>(t, m, n);
       LAPACK(getrf_batch, (m, n, a.leading, a.stride, n + 1, count), m, n, MS(a), t.array<int64_t>(n + 1), n + 1, count));
  CASE(getrs_batch, BATCH; auto a = regular<T>(t, n, n); auto b = t.matrix<T>(n, nrhs); auto inverse = t.matrix<T>(n, n);
       auto pivots = t.array<int64_t>(n + 2);
       LAPACK(getrf_batch, (n, n, a.leading, a.stride, n + 2, count), n, n, MS(a), pivots, n + 2, count)
       LAPACK(getrs_batch, (trans, n, nrhs, a.leading, a.stride, n + 2, b.leading, b.stride, count), trans, n, nrhs, MS(a), pivots, n + 2,
              MS(b), count)
       LAPACK(getri_batch, (n, a.leading, a.stride, n + 2, inverse.leading, inverse.stride, count), n, MS(a), pivots, n + 2, MS(inverse),
              count)
       LAPACK(getri_batch, (n, a.leading, a.stride, n + 2, count), n, MS(a), pivots, n + 2, count));
}

TRIAL(cholesky, ALL_TYPES) {
  CASE(potrf, auto a = definite<T>(t, n); auto b = t.matrix<T>(n, nrhs); LAPACK(potrf, (uplo, n, a.leading), uplo, n, M(a))
       LAPACK(potrs, (uplo, n, nrhs, a.leading, b.leading), uplo, n, nrhs, M(a), M(b)));
  CASE(potrf_batch, BATCH; auto a = definite<T>(t, n); auto b = t.matrix<T>(n, nrhs);
       LAPACK(potrf_batch, (uplo, n, a.leading, a.stride, count), uplo, n, MS(a), count)
       LAPACK(potrs_batch, (uplo, n, nrhs, a.leading, a.stride, b.leading, b.stride, count), uplo, n, nrhs, MS(a), MS(b), count));
}

#define QR(make_q) \
  CASE(geqrf, auto a = regular<T>(t, m, n); T *tau = t.array<T>(n); int64_t columns = std::min(m, n), k = std::min(columns, nrhs); \
       LAPACK(geqrf, (m, n, a.leading), m, n, M(a), tau) \
       if (t.flip()) LAPACK(make_q, (m, columns, k, a.leading), m, columns, k, M(a), tau)); \
  CASE(geqrf_batch, BATCH; auto a = regular<T>(t, m, n); T *tau = t.array<T>(n + 1); int64_t k = std::min(m, n); \
       LAPACK(geqrf_batch, (m, n, a.leading, a.stride, n + 1, count), m, n, MS(a), tau, n + 1, count) \
       if (t.flip()) LAPACK(make_q##_batch, (m, k, k, a.leading, a.stride, n + 1, count), m, k, k, MS(a), tau, n + 1, count))

TRIAL(real_qr, REAL_TYPES) { QR(orgqr); }
TRIAL(complex_qr, COMPLEX_TYPES) { QR(ungqr); }

// Two groups of square matrices, with a table for each kind of operand.
template <class T> struct Groups {
  int64_t n[2], nrhs[2], lda[2], ldb[2], sizes[2];
  mkl::transpose trans[2];
  mkl::uplo uplo[2];
  T **a, **b, **tau;
  int64_t **pivots;

  explicit Groups(Trial &t) {
    std::vector<T *> matrices, sides, taus;
    std::vector<int64_t *> exchanges;
    for (int group : {0, 1}) {
      int64_t size = n[group] = t.pick({1, 5, 70});
      sizes[group] = t.members = t.pick({1, 2, 3});
      nrhs[group] = t.pick({1, 3});
      trans[group] = t.transpose();
      uplo[group] = t.uplo();
      auto matrix = definite<T>(t, size), side = t.matrix<T>(size, nrhs[group]);
      T *factors = t.array<T>(size);
      int64_t *rows = t.array<int64_t>(size);
      lda[group] = matrix.leading;
      ldb[group] = side.leading;
      for (int member = 0; member < t.members; member++) {
        matrices.push_back(matrix.data + member * matrix.stride);
        sides.push_back(side.data + member * side.stride);
        taus.push_back(factors + member * size);
        exchanges.push_back(rows + member * size);
      }
    }
    a = t.table(matrices);
    b = t.table(sides);
    tau = t.table(taus);
    pivots = t.table(exchanges);
  }
};

// On the CPU, the earlier oneMKL crashes in a grouped potrf or geqrf.
#if INTEL_MKL_VERSION >= 20260000
TRIAL(grouped_factors, double, complex_float) {
  CASE(getrf_batch, Groups<T> g(t); LAPACK(getrf_batch, (g.n, g.n, g.lda, 2, g.sizes), g.n, g.n, g.a, g.lda, g.pivots, 2, g.sizes)
       LAPACK(getrs_batch, (g.trans, g.n, g.nrhs, g.lda, g.ldb, 2, g.sizes), g.trans, g.n, g.nrhs, g.a, g.lda, g.pivots, g.b, g.ldb, 2, g.sizes)
       LAPACK(getri_batch, (g.n, g.lda, 2, g.sizes), g.n, g.a, g.lda, g.pivots, 2, g.sizes));
  CASE(potrf_batch, Groups<T> g(t); LAPACK(potrf_batch, (g.uplo, g.n, g.lda, 2, g.sizes), g.uplo, g.n, g.a, g.lda, 2, g.sizes)
       LAPACK(potrs_batch, (g.uplo, g.n, g.nrhs, g.lda, g.ldb, 2, g.sizes), g.uplo, g.n, g.nrhs, g.a, g.lda, g.b, g.ldb, 2, g.sizes));
  CASE(geqrf_batch, Groups<T> g(t); LAPACK(geqrf_batch, (g.n, g.n, g.lda, 2, g.sizes), g.n, g.n, g.a, g.lda, g.tau, 2, g.sizes));
}
#endif

// A matrix on the host, for checking a decomposition.
struct Dense {
  int64_t rows, columns;
  std::vector<complex_double> values = std::vector<complex_double>(rows * columns);

  template <class T> static Dense of(Trial &t, Matrix<T> a, int64_t rows, int64_t columns) {
    auto stored = t.download(a.data, a.stride);
    Dense dense{rows, columns};
    for (int64_t column = 0; column < columns; column++)
      for (int64_t row = 0; row < rows; row++) dense.at(row, column) = stored[row + column * a.leading];
    return dense;
  }

  complex_double &at(int64_t row, int64_t column) { return values[row + column * rows]; }

  Dense adjoint() {
    Dense result{columns, rows};
    for (int64_t column = 0; column < columns; column++)
      for (int64_t row = 0; row < rows; row++) result.at(column, row) = std::conj(at(row, column));
    return result;
  }

  Dense operator*(Dense other) {
    Dense result{rows, other.columns};
    for (int64_t column = 0; column < other.columns; column++)
      for (int64_t inner = 0; inner < columns; inner++)
        for (int64_t row = 0; row < rows; row++) result.at(row, column) += at(row, inner) * other.at(inner, column);
    return result;
  }
};

// The diagonal must start with these values, and go on with `rest`.
template <class R> void expect_diagonal(Trial &t, const char *what, Dense product, const std::vector<R> &values, double rest = 0) {
  double greatest = 1;
  for (R value : values) greatest = std::max<double>(greatest, std::abs(value));
  for (int64_t column = 0; column < product.columns; column++) {
    for (int64_t row = 0; row < product.rows; row++) {
      double expected = row != column ? 0 : row < int64_t(values.size()) ? values[row] : rest;
      if (!(std::abs(product.at(row, column) - expected) <= tolerance<R>() * greatest)) return t.fail(what);
    }
  }
}

// A matrix whose contents after the call are not compared.
template <class T> Matrix<T> workspace(Trial &t, int64_t rows, int64_t columns) {
  int64_t leading = std::max<int64_t>(rows, 1) + t.pick({0, 3});
  return {t.unchecked(t.numbers<T>(leading * columns)), leading, leading * columns};
}

template <class T> void eigenvectors(Trial &t, mkl::uplo uplo, int64_t n) {
  auto job = t.pick({mkl::job::N, mkl::job::V, mkl::job::V});
  auto a = workspace<T>(t, n, n);
  edit(t, a, n, n, [](T &value, int64_t row, int64_t column) { value = row == column ? std::real(value) : value; });
  Dense whole = Dense::of(t, a, n, n);
  for (int64_t column = 0; column < n; column++)
    for (int64_t row = 0; row < n; row++)
      if ((row > column) == (uplo == mkl::uplo::U)) whole.at(row, column) = std::conj(whole.at(column, row));
  auto w = t.array<Real<T>>(n);
  if constexpr (is_complex<T>) LAPACK(heevd, (job, uplo, n, a.leading), job, uplo, n, M(a), w)
  else LAPACK(syevd, (job, uplo, n, a.leading), job, uplo, n, M(a), w)
  if (job == mkl::job::N) return;
  Dense vectors = Dense::of(t, a, n, n);
  expect_diagonal<Real<T>>(t, "the vectors are not orthonormal", vectors.adjoint() * vectors, {}, 1);
  expect_diagonal(t, "they are not eigenvectors", vectors.adjoint() * whole * vectors, t.download(w, n));
}

TRIAL(eigenvalues, ALL_TYPES) { CASE(syevd, eigenvectors<T>(t, uplo, n)); }

template <class T> void singular_vectors(Trial &t, int64_t m, int64_t n) {
  using R = Real<T>;
  auto jobu = t.pick({jobsvd::N, jobsvd::A, jobsvd::S, jobsvd::O});
  auto jobvt = t.pick({jobsvd::N, jobsvd::A, jobsvd::S, jobu == jobsvd::O ? jobsvd::S : jobsvd::O});
  int64_t k = std::min(m, n), u_columns = jobu == jobsvd::A ? m : k, vt_rows = jobvt == jobsvd::A ? n : k;
  auto is_separate = [](jobsvd job) { return job == jobsvd::A || job == jobsvd::S; };
  auto a = workspace<T>(t, m, n);
  auto u = is_separate(jobu) ? workspace<T>(t, m, u_columns) : t.matrix<T>(1, 1);
  auto vt = is_separate(jobvt) ? workspace<T>(t, vt_rows, n) : t.matrix<T>(1, 1);
  Dense whole = Dense::of(t, a, m, n);
  R *s = t.array<R>(k);
  LAPACK(gesvd, (jobu, jobvt, m, n, a.leading, u.leading, vt.leading), jobu, jobvt, m, n, M(a), s, M(u), M(vt))
  if (k == 0) return;

  auto values = t.download(s, k), squares = values;
  for (R &value : squares) value *= value;
  std::optional<Dense> left, right;
  if (jobu != jobsvd::N) left = Dense::of(t, is_separate(jobu) ? u : a, m, u_columns).adjoint();
  if (jobvt != jobsvd::N) right = Dense::of(t, is_separate(jobvt) ? vt : a, vt_rows, n).adjoint();
  if (left) expect_diagonal<R>(t, "U is not orthonormal", *left * left->adjoint(), {}, 1);
  if (left) expect_diagonal(t, "U has no singular vectors", *left * whole * (*left * whole).adjoint(), squares);
  if (right) expect_diagonal<R>(t, "V is not orthonormal", right->adjoint() * *right, {}, 1);
  if (right) expect_diagonal(t, "V has no singular vectors", (whole * *right).adjoint() * whole * *right, squares);
  if (left && right) expect_diagonal(t, "U and V do not belong together", *left * whole * *right, values);
}

TRIAL(singular_values, ALL_TYPES) {
  CASE(gesvd, singular_vectors<T>(t, m, n));
  CASE(gesvd, singular_vectors<T>(t, nrhs + 2, n + 1));
}
