// What surrounds a call of oneMKL: its order among other commands, its exceptions, and the lives of its objects.
//
// The checks that hold for oneMKL itself also run on the CPU. A check that must not wait holds its queue up, and so hangs if it is wrong.
#include "../sycl/checks.hpp"
#include <future>
#include <oneapi/mkl/blas.hpp>
#include <oneapi/mkl/dft.hpp>
#include <oneapi/mkl/lapack.hpp>
#include <oneapi/mkl/spblas.hpp>
#include <thread>

namespace mkl = oneapi::mkl;
namespace blas = mkl::blas::column_major;
namespace dft = mkl::dft;
namespace lapack = mkl::lapack;
using Floats = std::vector<float>;
using Complex = std::complex<float>;
using Descriptor = dft::descriptor<dft::precision::SINGLE, dft::domain::COMPLEX>;

constexpr auto N = mkl::transpose::N;
// This is more than any routine here asks for.
constexpr int64_t PAD = 1 << 16;

#define ONLY_ON_NVIDIA \
  if (q.get_device().get_info<sycl::info::device::vendor_id>() != 0x10de) throw Skip { "it is about NVIDIA's GPUs" }

template <class Exception> static Exception thrown_by(const std::function<void()> &call, int line = __builtin_LINE()) {
  try {
    call();
  } catch (Exception &exception) {
    return exception;
  }
  throw std::runtime_error("line " + std::to_string(line) + ": no " + typeid(Exception).name() + " is thrown");
}

template <class Exception> static void expect_refusal(const std::string &text, const std::function<void()> &call) {
  std::string message = thrown_by<Exception>(call).what();
  if (message.find(text) == std::string::npos) throw std::runtime_error("no `" + text + "` in: " + message);
}

static sycl::queue in_order(sycl::queue &q) { return {q.get_context(), q.get_device(), sycl::property::queue::in_order()}; }

// A host task that ends when the program says so.
struct Gate {
  std::promise<void> opening;
  sycl::event event;

  explicit Gate(sycl::queue &q) {
    event = q.submit([&](sycl::handler &h) { h.host_task([opened = opening.get_future().share()] { opened.wait(); }); });
  }
  void open() { opening.set_value(); }
};

CHECK(a_call_returns_before_its_dependencies_end) {
  for (sycl::queue queue : {q, in_order(q)}) {
    Array<float> a(queue, 4), c(queue, 4), ones(queue, {1, 1, 1, 1});
    Array<Complex> spectrum(queue, 2);
    Descriptor descriptor(2);
    descriptor.set_value(dft::config_param::PLACEMENT, dft::config_value::NOT_INPLACE);
    descriptor.commit(queue);
    Gate gate(queue);
    sycl::event last = queue.copy(ones.data, a.data, 4, gate.event);
    last = blas::gemm(queue, N, N, 2, 2, 2, 3.f, a.data, 2, a.data, 2, 0.f, c.data, 2, {last});
    last = dft::compute_forward(descriptor, reinterpret_cast<Complex *>(c.data), spectrum.data, {last});
    EXPECT(last.get_info<sycl::info::event::command_execution_status>() != sycl::info::event_command_status::complete);
    gate.open();
    last.wait();
    EXPECT(spectrum.read()[0] == Complex(12, 12));
  }
}

CHECK(an_in_order_queue_needs_no_events) {
  sycl::queue queue = in_order(q);
  Array<float> x(queue, {1, 2, 3}), y(queue, 3), sum(queue, 1);
  for (int round = 0; round < 50; round++) {
    blas::axpy(queue, 3, 1.f, x.data, 1, y.data, 1);
    if (round == 20) queue.submit([](sycl::handler &h) { h.host_task([] { std::this_thread::yield(); }); });
    if (round == 29) queue.memset(y.data, 0, 3 * sizeof(float));
  }
  blas::asum(queue, 3, y.data, 1, sum.data);
  EXPECT(sum.read()[0] == 20 * 6);
}

// The factor is in the GPU's memory, and the call before writes it.
CHECK(events_order_calls_across_queues) {
  sycl::queue queues[] = {q, in_order(q), sycl::queue(q.get_context(), q.get_device())};
  Array<float> x(q, {1}), one(q, {1}), factor(q, 1);
  sycl::event last;
  for (int round = 0; round < 20; round++) {
    last = blas::dot(queues[round % 3], 1, x.data, 1, one.data, 1, factor.data, {last});
    last = blas::axpy(queues[(round + 1) % 3], 1, factor.data, one.data, 1, x.data, 1, {last});
  }
  last.wait();
  EXPECT(x.read()[0] == 1 << 20);
}

CHECK(a_held_queue_holds_up_no_other) {
  ONLY_ON_NVIDIA;
  sycl::queue held = in_order(q), other = in_order(q);
  Array<float> x(held, {1}), y(other, {1});
  Gate gate(held);
  blas::scal(held, 1, 2.f, x.data, 1);
  blas::scal(other, 1, 3.f, y.data, 1).wait();
  gate.open();
  EXPECT(x.read()[0] == 2 && y.read()[0] == 3);
}

// There are more queues than sets of NVIDIA's handles.
CHECK(threads_call_at_once) {
  std::vector<std::future<bool>> threads;
  for (int thread = 0; thread < 24; thread++) {
    threads.push_back(std::async(std::launch::async, [&q, thread] {
      sycl::queue queue = thread % 4 == 0 ? q : in_order(q);
      Array<float> a(queue, {1, 0, 0, 1}), b(queue, Floats(4, thread)), c(queue, 4), pad(queue, PAD);
      sycl::event last;
      for (int round = 0; round < 30; round++) {
        last = blas::gemm(queue, N, N, 2, 2, 2, 1.f, a.data, 2, b.data, 2, 1.f, c.data, 2, {last});
        if (round % 10 == 0) last = lapack::potrf(queue, mkl::uplo::L, 2, a.data, 2, pad.data, PAD, {last});
      }
      last.wait();
      return c.read() == Floats(4, 30 * thread);
    }));
  }
  for (auto &thread : threads) EXPECT(thread.get());
}

CHECK(a_free_waits_for_a_routine_that_names_the_memory) {
  ONLY_ON_NVIDIA;
  Array<float> sum(q, 1);
  for (int round = 0; round < 20; round++) {
    sycl::event summed;
    {
      Array<float> x(q, Floats(1 << 16, 1));
      summed = blas::asum(q, x.size, x.data, 1, sum.data);
    }
    Array<float> overwrites_it(q, 1 << 16);
    summed.wait();
    EXPECT(sum.read()[0] == 1 << 16);
  }
}

CHECK(a_result_may_go_to_ordinary_memory) {
  Array<float> x(q, {3, -4});
  float norm = 0;
  int64_t index = 0;
  blas::nrm2(q, 2, x.data, 1, &norm).wait();
  blas::iamax(q, 2, x.data, 1, &index).wait();
  EXPECT(norm == 5 && index == 1);
}

// TF32 would round the last bits of these numbers away.
CHECK(single_precision_is_whole) {
  constexpr int n = 128;
  Floats identity(n * n), values(n * n, 1 + 0x1p-20f);
  for (int i = 0; i < n; i++) identity[i * (n + 1)] = 1;
  Array<float> a(q, identity), b(q, values), c(q, 2 * n * n);
  blas::gemm(q, N, N, n, n, n, 1.f, a.data, n, b.data, n, 0.f, c.data, n).wait();
  EXPECT(c.read()[n] == values[0]);
  blas::gemm_batch(q, N, N, n, n, n, 1.f, a.data, n, 0, b.data, n, 0, 0.f, c.data, n, n * n, 2).wait();
  EXPECT(c.read() == Floats(2 * n * n, values[0]));
}

CHECK(an_unfit_matrix_throws_its_info) {
  using lapack::computation_error;
  Array<float> pad(q, PAD), b(q, 3);
  Array<int64_t> pivots(q, 3);
  Floats singular{1, 0, 0, 2, 0, 0, 0, 0, 1};
  Array<float> a(q, singular), again(q, singular);
  EXPECT(thrown_by<computation_error>([&] { lapack::getrf(q, 3, 3, a.data, 3, pivots.data, pad.data, PAD); }).info() == 2);
  EXPECT(a.read() == singular);
  // oneMKL documents this one too, but does not throw it on the CPU.
  if (q.get_device().is_gpu())
    EXPECT(thrown_by<computation_error>([&] { lapack::getri(q, 3, a.data, 3, pivots.data, pad.data, PAD); }).info() == 2);
  EXPECT(thrown_by<computation_error>([&] { lapack::gesv(q, 3, 1, again.data, 3, pivots.data, b.data, 3, pad.data, PAD); }).info() == 2);

  // It is also thrown from behind a host task, and is caught as each of its bases.
  sycl::event task = q.submit([](sycl::handler &h) { h.host_task([] { std::this_thread::sleep_for(std::chrono::milliseconds(20)); }); });
  float last = -1;
  auto factorise = [&] {
    Array<float> indefinite(q, {1, 0, 0, 0, 1, 0, 0, 0, last});
    lapack::potrf(q, mkl::uplo::U, 3, indefinite.data, 3, pad.data, PAD, {task});
  };
  EXPECT(thrown_by<lapack::exception>(factorise).info() == 3);
  expect_refusal<mkl::computation_error>("lapack::potrf: computation error: info = 3", factorise);
  thrown_by<std::exception>(factorise);
  last = NAN;
  EXPECT(thrown_by<computation_error>(factorise).info() == 3);
}

CHECK(a_batch_names_its_unfit_members) {
  Array<float> pad(q, PAD);
  Array<int64_t> pivots(q, 6);
  Floats matrices{0, 0, 0, 1, 2, 0, 0, 2, 1, 0, 0, 0};
  Array<float> a(q, matrices), b(q, matrices);
  for (auto error : {
           thrown_by<lapack::batch_error>([&] { lapack::getrf_batch(q, 2, 2, a.data, 2, 4, pivots.data, 2, 3, pad.data, PAD); }),
           thrown_by<lapack::batch_error>([&] { lapack::potrf_batch(q, mkl::uplo::L, 2, b.data, 2, 4, 3, pad.data, PAD); }),
       }) {
    EXPECT(error.info() == 2 && error.ids() == std::vector<int64_t>{0, 2});
    for (int index : {0, 1})
      EXPECT(thrown_by<lapack::computation_error>([&] { std::rethrow_exception(error.exceptions().at(index)); }).info() == index + 1);
  }
  EXPECT(a.read() == matrices);
}

CHECK(bad_arguments_are_refused) {
  Array<float> a(q, 9), pad(q, PAD);
  Array<int64_t> pivots(q, 3);
  float *data = a.data;
  thrown_by<mkl::invalid_argument>([&] { blas::gemm(q, N, N, 3, 3, 3, 1.f, data, 2, data, 3, 0.f, data, 3); });
  thrown_by<mkl::invalid_argument>([&] { blas::gemm(q, N, N, -1, 3, 3, 1.f, data, 3, data, 3, 0.f, data, 3); });
  thrown_by<mkl::invalid_argument>([&] { blas::gemv(q, N, 3, 3, 1.f, data, 3, data, 0, 0.f, data, 1); });
  EXPECT(thrown_by<lapack::invalid_argument>([&] { lapack::getrf(q, 3, 3, data, 2, pivots.data, pad.data, PAD); }).info() == -5);
  EXPECT(thrown_by<lapack::invalid_argument>([&] { lapack::orgqr(q, 2, 3, 1, data, 3, data, pad.data, PAD); }).info() == -3);
}

CHECK(misuse_is_named) {
  ONLY_ON_NVIDIA;
  using mkl::invalid_argument;
  Array<float> a(q, 9);
  float *data = a.data, *null = nullptr;
  expect_refusal<invalid_argument>("blas::axpy: invalid argument: y is null", [&] { blas::axpy(q, 3, 1.f, data, 1, null, 1); });
  expect_refusal<invalid_argument>("result is null", [&] { blas::nrm2(q, 3, data, 1, null); });
  expect_refusal<invalid_argument>("trans cannot be 2", [&] { blas::gemv(q, mkl::transpose(2), 3, 3, 1.f, data, 3, data, 1, 0.f, data, 1); });
  mkl::sparse::matrix_handle_t empty = nullptr;
  mkl::sparse::init_matrix_handle(&empty);
  expect_refusal<invalid_argument>("set_csr_data", [&] { mkl::sparse::gemv(q, N, 1.f, empty, data, 0.f, data); });
  mkl::sparse::release_matrix_handle(q, &empty).wait();
}

// Each is refused twice, because a refusal inside oneMKL would leave one of its locks held.
CHECK(the_rest_is_unimplemented) {
  ONLY_ON_NVIDIA;
  using mkl::unimplemented;
  Array<float> a(q, {2, 0, 0, 2}), pad(q, PAD);
  sycl::buffer<float> buffer(4);
  sycl::buffer<Complex> complex_buffer(4);
  Descriptor descriptor(4);
  descriptor.commit(q);
  mkl::sparse::matrix_handle_t handle = nullptr;
  mkl::sparse::init_matrix_handle(&handle);
  for (int round = 0; round < 2; round++) {
    expect_refusal<unimplemented>("blas::scal", [&] { blas::scal(q, 4, 2.f, buffer, 1); });
    expect_refusal<unimplemented>("only USM", [&] { lapack::potrf(q, mkl::uplo::L, 2, buffer, 2, buffer, 4); });
    expect_refusal<unimplemented>("dft::compute_forward", [&] { dft::compute_forward(descriptor, complex_buffer); });
    expect_refusal<unimplemented>("lapack::potri", [&] { lapack::potri_scratchpad_size<float>(q, mkl::uplo::L, 2, 2); });
    expect_refusal<unimplemented>("lapack::potri", [&] { lapack::potri(q, mkl::uplo::L, 2, a.data, 2, pad.data, PAD); });
    expect_refusal<unimplemented>("sparse::sort_matrix", [&] { mkl::sparse::sort_matrix(q, handle); });
    expect_refusal<unimplemented>("32 bits", [&] { lapack::getrf_batch(q, 0, 0, a.data, 1, 1, nullptr, 1, int64_t(1) << 40, pad.data, PAD); });
    expect_refusal<unimplemented>("32 bits", [&] { lapack::orgqr(q, 1, 1, 1, a.data, int64_t(1) << 31, a.data, pad.data, PAD); });
  }
  mkl::sparse::release_matrix_handle(q, &handle).wait();
  blas::scal(q, 4, 2.f, a.data, 1).wait();
  EXPECT(a.read() == Floats{4, 0, 0, 4});
}

// The call has returned by the time that the routine finds that it cannot take its sizes. That is printed, and libsycl may throw.
CHECK(a_late_failure_leaves_the_queue_usable) {
  ONLY_ON_NVIDIA;
  sycl::queue queue(q.get_context(), q.get_device(), [](sycl::exception_list) {});
  Array<float> a(queue, {2});
  Gate gate(queue);
  lapack::orgqr(queue, 1, 1, 1, a.data, int64_t(1) << 31, a.data, a.data, 1, {gate.event});
  gate.open();
  try {
    queue.wait();
  } catch (sycl::exception &) {
  }
  blas::scal(queue, 1, 2.f, a.data, 1).wait();
  EXPECT(a.read()[0] == 4);
}

CHECK(each_device_has_its_own_handles) {
  for (int round = 0; round < 2; round++) {
    for (sycl::device device : q.get_device().get_platform().get_devices()) {
      sycl::queue queue(device);
      Array<float> x(queue, {1, 2});
      blas::axpby(queue, 1, 2.f, x.data, 1, 3.f, x.data + 1, 1, {blas::scal(queue, 2, 2.f, x.data, 1)}).wait();
      EXPECT(x.read() == Floats{2, 16});
    }
  }
}

CHECK(a_graph_is_refused) {
  ONLY_ON_NVIDIA;
  Array<float> x(q, {1});
  exp_::command_graph graph(q.get_context(), q.get_device());
  graph.begin_recording(q);
  expect_refusal<mkl::unimplemented>("graph", [&] { blas::scal(q, 1, 2.f, x.data, 1); });
  graph.end_recording();
  EXPECT(x.read()[0] == 1);
}

static bool is_committed(Descriptor &descriptor) {
  dft::config_value status;
  descriptor.get_value(dft::config_param::COMMIT_STATUS, &status);
  return status == dft::config_value::COMMITTED;
}

CHECK(a_descriptor_keeps_its_plan_until_it_changes) {
  auto first_of = [&](Descriptor &descriptor) {
    Array<Complex> data(q, std::vector<Complex>(8, 1));
    dft::compute_forward(descriptor, data.data).wait();
    return data.read()[0].real();
  };
  // New descriptors get the addresses of old ones.
  for (int round = 0; round < 3; round++) {
    Descriptor descriptor(4), other(8);
    EXPECT(!is_committed(descriptor));
    descriptor.commit(q);
    other.commit(q);
    Descriptor moved = std::move(descriptor);
    EXPECT(is_committed(moved) && first_of(moved) == 4);
    moved.set_value(dft::config_param::FORWARD_SCALE, .5f);
    EXPECT(!is_committed(moved));
    moved.commit(q);
    EXPECT(first_of(moved) == 2);
    moved = std::move(other);
    EXPECT(is_committed(moved) && first_of(moved) == 8);
  }
}

// It needs 9 GB on the GPU.
CHECK(sizes_pass_32_bits) {
  ONLY_ON_NVIDIA;
  if (q.get_device().get_info<sycl::info::device::global_mem_size>() < 12e9) throw Skip{"the GPU is too small"};
  constexpr int64_t n = (int64_t(1) << 31) + 8;
  sycl::queue queue = in_order(q);
  float *x = sycl::malloc_device<float>(n, queue);
  Array<float> corner(queue, 2), identity(queue, {1, 0, 0, 1});
  Array<int64_t> index(queue, 1);
  queue.fill(x, 1.f, n);
  queue.fill(x + n - 1, 2.f, 1);
  blas::scal(queue, n, 3.f, x, 1);
  blas::axpby(queue, n, 1.f, x, 1, 1.f, x, 1);
  blas::iamax(queue, n, x, 1, index.data);
  blas::gemm(queue, N, N, 1, 2, 2, 1.f, x, n - 1, identity.data, 2, 0.f, corner.data, 1);
  EXPECT(index.read()[0] == n - 1 && corner.read() == Floats{6, 12});
  sycl::free(x, queue);
}
