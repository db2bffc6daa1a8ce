// Every BLAS routine that is served, in each precision and both layouts, as trial.hpp describes.
#include "trial.hpp"
#include <oneapi/mkl/blas.hpp>

using mkl::transpose;

#define BLAS(name, ...) \
  (t.is_row_major ? mkl::blas::row_major::name(t.q, __VA_ARGS__) : mkl::blas::column_major::name(t.q, __VA_ARGS__))

// Draws the sizes and flags that most routines have. `make` makes the operands, and the rest are the routine's arguments.
#define ROUTINE(name, make, ...) \
  ROUNDS(name, 40, int64_t m = t.size(), n = t.size(), k = t.size(); auto uplo = t.uplo(); auto side = t.side(); \
         auto diag = t.diag(); auto trans = t.transpose(), transb = t.transpose(); \
         int64_t order = side == mkl::side::L ? m : n; bool is_plain = trans == transpose::N; \
         auto alpha = t.scalar<Factor>(), beta = t.scalar<Factor>(); make; return BLAS(name, __VA_ARGS__))

#define X(length) auto x = t.vector<T>(length)
#define XY(x_length, y_length) X(x_length); auto y = t.vector<T>(y_length)
#define A(...) auto a = t.matrix<T>(__VA_ARGS__)
#define B(...) auto b = t.matrix<T>(__VA_ARGS__)
#define C(...) auto c = t.matrix<T>(__VA_ARGS__)
// A band matrix's storage has the same shape in both layouts.
#define BAND(diagonals) auto a = t.is_row_major ? t.matrix<T>(7, diagonals) : t.matrix<T>(diagonals, 7)
#define PACKED T *a = t.array<T>(n * (n + 1) / 2)
#define BATCH t.members = t.pick({0, 1, 3})

TRIAL(level_1, ALL_TYPES) {
  using Factor = T;
  using R = Real<T>;
  ROUTINE(asum, X(n), n, V(x), t.array<R>(1));
  ROUTINE(nrm2, X(n), n, V(x), t.array<R>(1));
  ROUTINE(axpy, XY(n, n), n, alpha, V(x), V(y));
  ROUTINE(axpby, XY(n, n), n, alpha, V(x), beta, V(y));
  ROUTINE(copy, XY(n, n), n, V(x), V(y));
  ROUTINE(swap, XY(n, n), n, V(x), V(y));
  ROUTINE(scal, X(n), n, alpha, V(x));
  ROUTINE(iamax, X(n), n, V(x), t.array<int64_t>(1));
  ROUTINE(iamin, X(n), n, V(x), t.array<int64_t>(1), mkl::index_base::one);
  ROUTINE(iamax, X(n), n, V(x), t.array<int>(1), mkl::index_base::one);
  ROUTINE(iamin, X(n), n, V(x), t.array<int>(1), mkl::index_base::zero);
  ROUTINE(rot, XY(n, n); auto c = t.scalar<R>(), n, V(x), V(y), c, alpha);
  ROUTINE(rotg, T *a = t.array<T>(1); T *b = t.unchecked(t.numbers<T>(1)); R *c = t.array<R>(1), a, b, c, t.array<T>(1));
  ROUTINE(axpy_batch, BATCH; XY(n, n), n, alpha, VS(x), VS(y), t.members);
  ROUTINE(copy_batch, BATCH; XY(n, n), n, VS(x), VS(y), t.members);
  if constexpr (is_complex<T>) {
    ROUTINE(dotu, XY(n, n), n, V(x), V(y), t.array<T>(1));
    ROUTINE(dotc, XY(n, n), n, V(x), V(y), t.array<T>(1));
    using Factor = R;
    ROUTINE(scal, X(n), n, alpha, V(x));
    ROUTINE(rot, XY(n, n), n, V(x), V(y), alpha, beta);
  } else {
    ROUTINE(dot, XY(n, n), n, V(x), V(y), t.array<T>(1));
    ROUTINE(rotm, XY(n, n); T flag = t.pick({-2, -1, 0, 1}), n, V(x), V(y), t.upload<T>({flag, 2, -1, 3, 1}));
    ROUTINE(rotmg, T *d = t.upload<T>({2, T(m + 1), 3}); auto y1 = t.scalar<T>(), d, d + 1, d + 2, y1, t.upload(std::vector<T>(5)));
  }
}

TRIAL(mixed_dots, float) {
  using Factor = T;
  ROUTINE(dot, XY(n, n), n, V(x), V(y), t.array<double>(1));
  ROUTINE(sdsdot, XY(n, n), n, 0.5f, V(x), V(y), t.array<float>(1));
}

TRIAL(level_1_in_halves, sycl::half, bfloat16) {
  using Factor = T;
  ROUTINE(axpy, XY(n, n), n, alpha, V(x), V(y));
  ROUTINE(scal, X(n), n, alpha, V(x));
  ROUTINE(dot, XY(n, n), n, V(x), V(y), t.array<T>(1));
  ROUTINE(nrm2, X(n), n, V(x), t.array<T>(1));
  ROUTINE(rot, XY(n, n), n, V(x), V(y), alpha, beta);
}

#define FOR_PRODUCT XY(is_plain ? n : m, is_plain ? m : n)

TRIAL(level_2, ALL_TYPES) {
  using Factor = T;
  ROUTINE(gemv, A(m, n); FOR_PRODUCT, trans, m, n, alpha, M(a), V(x), beta, V(y));
  ROUTINE(gemv_batch, BATCH; A(m, n); FOR_PRODUCT, trans, m, n, alpha, MS(a), VS(x), beta, VS(y), t.members);
  ROUTINE(gbmv, int64_t ku = t.pick({0, 1, 2}); BAND(k + ku + 1); FOR_PRODUCT, trans, m, n, k, ku, alpha, M(a), V(x), beta, V(y));
  ROUTINE(symv, A(n, n); XY(n, n), uplo, n, alpha, M(a), V(x), beta, V(y));
  ROUTINE(syr, A(n, n); X(n), uplo, n, alpha, V(x), M(a));
  ROUTINE(trmv, A(n, n); X(n), uplo, trans, diag, n, M(a), V(x));
  ROUTINE(trsv, A(n, n); X(n), uplo, trans, diag, n, M(a), V(x));
  ROUTINE(tbmv, BAND(k + 1); X(n), uplo, trans, diag, n, k, M(a), V(x));
  ROUTINE(tbsv, BAND(k + 1); X(n), uplo, trans, diag, n, k, M(a), V(x));
  ROUTINE(tpmv, PACKED; X(n), uplo, trans, diag, n, a, V(x));
  ROUTINE(tpsv, PACKED; X(n), uplo, trans, diag, n, a, V(x));
  ROUTINE(syr2, A(n, n); XY(n, n), uplo, n, alpha, V(x), V(y), M(a));
}

TRIAL(real_level_2, REAL_TYPES) {
  using Factor = T;
  ROUTINE(sbmv, BAND(k + 1); XY(n, n), uplo, n, k, alpha, M(a), V(x), beta, V(y));
  ROUTINE(spmv, PACKED; XY(n, n), uplo, n, alpha, a, V(x), beta, V(y));
  ROUTINE(ger, A(m, n); XY(m, n), m, n, alpha, V(x), V(y), M(a));
  ROUTINE(spr, PACKED; X(n), uplo, n, alpha, V(x), a);
  ROUTINE(spr2, PACKED; XY(n, n), uplo, n, alpha, V(x), V(y), a);
}

TRIAL(complex_level_2, COMPLEX_TYPES) {
  using Factor = T;
  ROUTINE(hemv, A(n, n); XY(n, n), uplo, n, alpha, M(a), V(x), beta, V(y));
  ROUTINE(hbmv, BAND(k + 1); XY(n, n), uplo, n, k, alpha, M(a), V(x), beta, V(y));
  ROUTINE(hpmv, PACKED; XY(n, n), uplo, n, alpha, a, V(x), beta, V(y));
  ROUTINE(geru, A(m, n); XY(m, n), m, n, alpha, V(x), V(y), M(a));
  ROUTINE(gerc, A(m, n); XY(m, n), m, n, alpha, V(x), V(y), M(a));
  ROUTINE(her2, A(n, n); XY(n, n), uplo, n, alpha, V(x), V(y), M(a));
  ROUTINE(hpr2, PACKED; XY(n, n), uplo, n, alpha, V(x), V(y), a);
  {
    using Factor = Real<T>;
    ROUTINE(her, A(n, n); X(n), uplo, n, alpha, V(x), M(a));
    ROUTINE(hpr, PACKED; X(n), uplo, n, alpha, V(x), a);
  }
}

// A symmetric update of complex numbers takes no conjugate, and a Hermitian one no plain transpose.
#define ONLY(other) trans = is_plain ? transpose::N : transpose::other
// The diagonal's imaginary parts may be cleared or left by an update that changes nothing.
#define HERMITIAN_C \
  C(n, n); \
  for (int64_t i = 0; i < n; i++) t.q.memset(reinterpret_cast<Real<T> *>(c.data + i * (c.leading + 1)) + 1, 0, sizeof(Real<T>)).wait()

TRIAL(level_3, ALL_TYPES) {
  using Factor = T;
  ROUTINE(gemmt, A(n, k, trans); B(k, n, transb); C(n, n), uplo, trans, transb, n, k, alpha, M(a), M(b), beta, M(c));
  ROUTINE(symm, A(order, order); B(m, n); C(m, n), side, uplo, m, n, alpha, M(a), M(b), beta, M(c));
  ROUTINE(syrk, ONLY(T); A(n, k, trans); C(n, n), uplo, trans, n, k, alpha, M(a), beta, M(c));
  // On the CPU, the version for floats wants a leading dimension of at least n in any case.
  ROUTINE(syrk_batch, BATCH; k += n; ONLY(T); A(n, k, trans); C(n, n), uplo, trans, n, k, alpha, MS(a), beta, MS(c), t.members);
  ROUTINE(syr2k, ONLY(T); A(n, k, trans); B(n, k, trans); C(n, n), uplo, trans, n, k, alpha, M(a), M(b), beta, M(c));
  ROUTINE(trmm, A(order, order); B(m, n), side, uplo, trans, diag, m, n, alpha, M(a), M(b));
  ROUTINE(trsm, A(order, order); B(m, n), side, uplo, trans, diag, m, n, alpha, M(a), M(b));
  ROUTINE(trmm, A(order, order); B(m, n); C(m, n), side, uplo, trans, diag, m, n, alpha, M(a), M(b), beta, M(c));
  ROUTINE(trsm, A(order, order); B(m, n); C(m, n), side, uplo, trans, diag, m, n, alpha, M(a), M(b), beta, M(c));
  ROUTINE(trsm_batch, BATCH; A(order, order); B(m, n), side, uplo, trans, diag, m, n, alpha, MS(a), MS(b), t.members);
  if constexpr (is_complex<T>) {
    ROUTINE(hemm, A(order, order); B(m, n); C(m, n), side, uplo, m, n, alpha, M(a), M(b), beta, M(c));
    ROUTINE(her2k, ONLY(C); A(n, k, trans); B(n, k, trans); HERMITIAN_C; auto real = t.scalar<Real<T>>(), uplo, trans, n, k, alpha,
            M(a), M(b), real, M(c));
    using Factor = Real<T>;
    ROUTINE(herk, ONLY(C); A(n, k, trans); HERMITIAN_C, uplo, trans, n, k, alpha, M(a), beta, M(c));
  }
}

TRIAL(extensions, ALL_TYPES) {
  using Factor = T;
  ROUTINE(dgmm, A(m, n); X(order); C(m, n), side, m, n, M(a), V(x), M(c));
  ROUTINE(dgmm_batch, BATCH; A(m, n); X(order); C(m, n), side, m, n, MS(a), VS(x), MS(c), t.members);
  ROUTINE(omatcopy, A(m, n); B(m, n, trans), trans, m, n, alpha, M(a), M(b));
  ROUTINE(omatcopy_batch, BATCH; A(m, n); B(m, n, trans), trans, m, n, alpha, MS(a), MS(b), t.members);
  ROUTINE(omatadd, A(m, n, trans); B(m, n, transb); C(m, n), trans, transb, m, n, alpha, M(a), beta, M(b), M(c));
  ROUTINE(omatadd_batch, BATCH; A(m, n, trans); B(m, n, transb); C(m, n), trans, transb, m, n, alpha, MS(a), beta, MS(b), MS(c),
          t.members);
  // What is left between the columns is not specified, so these matrices have no gaps.
#define WITHOUT_GAPS \
  m++; n++; int64_t lda = t.is_row_major ? n : m; int64_t ldb = is_plain == t.is_row_major ? n : m; T *a = t.array<T>(64)
  ROUTINE(imatcopy, WITHOUT_GAPS, trans, m, n, alpha, a, lda, ldb);
  ROUTINE(imatcopy_batch, BATCH; WITHOUT_GAPS, trans, m, n, alpha, a, lda, ldb, 64, t.members);
}

// The types of a product's factors, of its result and of its scalars.
template <class In, class Out = In, class Scalar = Out> struct Types {
  using Input = In;
  using Output = Out;
  using Factor = Scalar;
};
using BytesToInts = Types<std::int8_t, int, float>;
using BytesToFloats = Types<std::int8_t, float>;
using HalvesToFloats = Types<sycl::half, float>;
using BfloatsToFloats = Types<bfloat16, float>;
using Bfloats = Types<bfloat16, bfloat16, float>;
#define PRODUCT_TYPES \
  Types<float>, Types<double>, Types<complex_float>, Types<complex_double>, Types<sycl::half>, HalvesToFloats, Bfloats, \
      BfloatsToFloats, BytesToInts, BytesToFloats

// Some products are large enough for the tensor cores.
#define GEMM_OPERANDS \
  if (t.pick({0, 0, 0, 0, 1})) m += 64, n += 29, k += 64; \
  auto a = t.matrix<typename T::Input>(m, k, trans); \
  auto b = t.matrix<typename T::Input>(k, n, transb); \
  auto c = t.matrix<typename T::Output>(m, n)

TRIAL(products, PRODUCT_TYPES) {
  using Factor = typename T::Factor;
  ROUTINE(gemm, GEMM_OPERANDS, trans, transb, m, n, k, alpha, M(a), M(b), beta, M(c));
  ROUTINE(gemm, GEMM_OPERANDS, trans, transb, m, n, k, alpha, M(a), M(b), beta, M(c), mkl::blas::compute_mode::standard);
  // On the CPU, a batch of narrow types overwrites the gaps in its result, so that has none.
  ROUTINE(gemm_batch, BATCH; bool is_narrow = sizeof(typename T::Input) <= 2; m += is_narrow; n += is_narrow; GEMM_OPERANDS;
          if (is_narrow) { c.leading = t.is_row_major ? n : m; c.stride = m * n; } a.stride *= t.flip(),
          trans, transb, m, n, k, alpha, MS(a), MS(b), beta, MS(c), t.members);
}

TRIAL(biased_products, std::int8_t, std::uint8_t) {
  using Factor = float;
  using mkl::offset;
  ROUTINE(gemm_bias, A(m, k, trans); auto b = t.matrix<std::uint8_t>(k, n, transb); auto c = t.matrix<int>(m, n);
          offset kind = t.pick({offset::R, offset::C, offset::F}); T ao = t.number<T>(), trans, transb, kind, m, n, k, alpha, M(a), ao,
          M(b), std::uint8_t(200), beta, M(c), t.array<int>(7));
}

// One parameter of a grouped batch: a value for each group, or the address of each member.
template <class T> using Each = std::vector<T>;

template <class T, class Integer> struct Operands {
  Each<T *> addresses;
  Each<Integer> spacings;

  template <class U> void add(Trial &t, U *data, int64_t spacing, int64_t stride) {
    for (int64_t member = 0; member < t.members; member++) addresses.push_back(data + member * stride);
    spacings.push_back(spacing);
  }
};

template <class In, class Out, class Factor, class Integer> struct Groups {
  Each<Integer> m, n, k, sizes;
  Each<transpose> trans, transb;
  Each<mkl::uplo> uplo;
  Each<mkl::side> side;
  Each<mkl::diag> diag;
  Each<Factor> alpha, beta;
  Operands<const In, Integer> a, b;
  Operands<Out, Integer> c;

  // Draws each group's parameters, and lets `add_operands` make its operands.
  Groups(Trial &t, const std::function<void(Groups &, int64_t, int64_t, int64_t)> &add_operands) {
    for (int left = t.pick({1, 2, 3}); left > 0; left--) {
      t.members = t.pick({1, 2, 3});
      sizes.push_back(t.members);
      for (auto list : {&m, &n, &k}) list->push_back(t.size());
      for (auto list : {&trans, &transb}) list->push_back(t.transpose());
      for (auto list : {&alpha, &beta}) list->push_back(t.factor<Factor>());
      uplo.push_back(t.uplo());
      side.push_back(t.side());
      diag.push_back(t.diag());
      add_operands(*this, m.back(), n.back(), k.back());
    }
  }
};

#define ADD_MATRIX(operand, type, ...) { auto made = t.matrix<type>(__VA_ARGS__); g.operand.add(t, MS(made)); }
#define ADD_VECTOR(operand, length) { auto made = t.vector<T>(length); g.operand.add(t, VS(made)); }
#define G(list) t.on_host(g.list)
#define TABLE(operand) t.table(g.operand.addresses), G(operand.spacings)
// `make` adds one group's operands, and the rest are the routine's arguments before the groups' number and sizes.
#define GROUPED(name, make, ...) \
  ROUNDS(name, 20, Batch g(t, [&](Batch &g, int64_t m, int64_t n, int64_t k) { \
    auto &trans = g.trans.back(); bool is_plain = trans == transpose::N; int64_t order = g.side.back() == mkl::side::L ? m : n; make; }); \
    return BLAS(name, __VA_ARGS__, g.sizes.size(), G(sizes)))

template <class T, class Integer> void grouped_with(Trial &t) {
  using Batch = Groups<T, T, T, Integer>;
  GROUPED(axpy_batch, ADD_VECTOR(a, n) ADD_VECTOR(c, n), G(n), G(alpha), TABLE(a), TABLE(c));
  GROUPED(copy_batch, ADD_VECTOR(a, n) ADD_VECTOR(c, n), G(n), TABLE(a), TABLE(c));
  GROUPED(gemv_batch, ADD_MATRIX(a, T, m, n) ADD_VECTOR(b, is_plain ? n : m) ADD_VECTOR(c, is_plain ? m : n), G(trans), G(m), G(n),
          G(alpha), TABLE(a), TABLE(b), G(beta), TABLE(c));
  GROUPED(dgmm_batch, ADD_MATRIX(a, T, m, n) ADD_VECTOR(b, order) ADD_MATRIX(c, T, m, n), G(side), G(m), G(n), TABLE(a), TABLE(b),
          TABLE(c));
  GROUPED(syrk_batch, ONLY(T); ADD_MATRIX(a, T, n, k, trans) ADD_MATRIX(c, T, n, n), G(uplo), G(trans), G(n), G(k), G(alpha), TABLE(a),
          G(beta), TABLE(c));
  GROUPED(trsm_batch, ADD_MATRIX(a, T, order, order) ADD_MATRIX(c, T, m, n), G(side), G(uplo), G(trans), G(diag), G(m), G(n), G(alpha),
          TABLE(a), TABLE(c));
  GROUPED(omatcopy_batch, ADD_MATRIX(a, T, m, n) ADD_MATRIX(c, T, m, n, trans), G(trans), G(m), G(n), G(alpha), TABLE(a), TABLE(c));
}

TRIAL(groups, ALL_TYPES) {
  grouped_with<T, std::conditional_t<is_complex<T>, int, int64_t>>(t);
}

#define GEMM_GROUP \
  ADD_MATRIX(a, In, m, k, g.trans.back()) ADD_MATRIX(b, In, k, n, g.transb.back()) ADD_MATRIX(c, typename T::Output, m, n)

template <class T> sycl::span<T> span(Trial &t, const Each<T> &values) { return {t.on_host(values), values.size()}; }

TRIAL(grouped_products, PRODUCT_TYPES) {
  using In = typename T::Input;
  using Factor = typename T::Factor;
  using Batch = Groups<In, typename T::Output, Factor, int64_t>;
  GROUPED(gemm_batch, GEMM_GROUP, G(trans), G(transb), G(m), G(n), G(k), G(alpha), TABLE(a), TABLE(b), G(beta), TABLE(c));
  // A span may also have one value for the whole batch, or on a GPU one for each member.
  t.rounds(std::string("gemm_batch with spans of ") + typeid(T).name(), 20, [&] {
    Batch g(t, [&](Batch &g, int64_t m, int64_t n, int64_t k) { GEMM_GROUP });
    if (t.flip()) g.alpha.resize(1);
    if (t.flip() && t.q.get_device().is_gpu()) {
      auto of_groups = std::exchange(g.beta, {});
      for (size_t group = 0; group < of_groups.size(); group++) g.beta.insert(g.beta.end(), g.sizes[group], of_groups[group]);
    }
    Each<size_t> sizes(g.sizes.begin(), g.sizes.end());
    return BLAS(gemm_batch, span(t, g.trans), span(t, g.transb), span(t, g.m), span(t, g.n), span(t, g.k), span(t, g.alpha),
                span(t, g.a.addresses), span(t, g.a.spacings), span(t, g.b.addresses), span(t, g.b.spacings), span(t, g.beta),
                span(t, g.c.addresses), span(t, g.c.spacings), sizes.size(), span(t, sizes));
  });
}
