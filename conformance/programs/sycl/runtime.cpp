// What libsycl asks of the runtime around kernels.
#include "checks.hpp"
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>
#include <thread>

using sycl::id, sycl::range;

static sycl::event affine(sycl::queue &q, int *data, size_t size, int factor, int term, std::vector<sycl::event> after = {}) {
  return q.parallel_for(range(size), after, [=](id<1> i) { data[i] = data[i] * factor + term; });
}

static sycl::queue in_order(sycl::queue &q) { return {q.get_context(), q.get_device(), sycl::property::queue::in_order()}; }

CHECK(buffers_order_their_kernels) {
  auto values = counting(1000);
  {
    sycl::buffer<int> data(values), copy(range(1000));
    q.submit([&](sycl::handler &h) { h.copy(sycl::accessor(data, h, sycl::read_only), sycl::accessor(copy, h, sycl::write_only)); });
    q.submit([&](sycl::handler &h) {
      sycl::accessor to(data, h);
      sycl::accessor from(copy, h, sycl::read_only);
      h.parallel_for(1000, [=](id<1> i) { to[i] += from[999 - i]; });
    });
    sycl::host_accessor{data}[0] = 5;
    q.submit([&](sycl::handler &h) { h.fill(sycl::accessor(data, h, range(10), id(990)), 7); });
  }
  EXPECT(values[0] == 5 && values[1] == 999 && values[989] == 999 && values[990] == 7);
}

CHECK(sub_buffers_and_rectangles) {
  std::vector<int> values(4096), corner(4);
  {
    sycl::buffer<int> whole(values);
    sycl::buffer<int> part(whole, 1024, 1024);
    q.submit([&](sycl::handler &h) {
      sycl::accessor to(part, h);
      h.parallel_for(1024, [=](id<1> i) { to[i] = i; });
    });
    auto square = whole.reinterpret<int, 2>({64, 64});
    q.submit([&](sycl::handler &h) { h.copy(sycl::accessor(square, h, range(2, 2), id(16, 1), sycl::read_only), corner.data()); }).wait();
  }
  EXPECT(corner == std::vector{1, 2, 65, 66} && values[2047] == 1023 && values[2048] == 0);
}

CHECK(host_and_shared_memory) {
  NEED(usm_shared_allocations);
  for (auto kind : {sycl::usm::alloc::host, sycl::usm::alloc::shared}) {
    int *data = sycl::malloc<int>(64, q, kind);
    std::fill_n(data, 64, 20);
    affine(q, data, 64, 2, 2, {q.prefetch(data, 256)}).wait();
    EXPECT(data[63] == 42 && sycl::get_pointer_type(data + 1, q.get_context()) == kind);
    sycl::free(data, q);
  }
}

CHECK(hints_about_an_empty_array) {
  Array<int> data(q, {20});
  int *empty = sycl::malloc_device<int>(0, q);
  affine(q, data.data, 1, 2, 2, {q.prefetch(empty, 0), q.prefetch(data.data, 0), q.mem_advise(empty, 0, 0)});
  EXPECT(data.read()[0] == 42);
}

CHECK(fills_and_two_dimensions) {
  using Triple = std::array<short, 3>;
  Array<Triple> triples(q, 1000);
  q.fill(triples.data, Triple{1, 2, 3}, 1000);
  EXPECT(triples.each([](int) { return Triple{1, 2, 3}; }));
  Array<int> grid(q, 80), packed(q, 40);
  q.ext_oneapi_fill2d(grid.data, 10, 7, 4, 8).wait();
  q.ext_oneapi_copy2d(grid.data + 1, 10, packed.data, 5, 5, 8);
  EXPECT(packed.each([](int i) { return i % 5 < 3 ? 7 : 0; }));
}

CHECK(events_and_host_tasks) {
  Array<int> data(q, {4});
  int seen = 0;
  auto copied = q.copy(data.data, &seen, 1, affine(q, data.data, 1, 10, 0));
  auto raised = q.submit([&](sycl::handler &h) { h.depends_on(copied), h.host_task([&] { seen++; }); });
  auto last = affine(q, data.data, 1, 1, 1, {q.copy(&seen, data.data, 1, raised)});
  EXPECT(data.read()[0] == 42);
  EXPECT(last.get_info<sycl::info::event::command_execution_status>() == sycl::info::event_command_status::complete);
}

CHECK(a_host_task_s_exception_reaches_the_handler) {
  int seen = 0;
  sycl::queue own(q.get_context(), q.get_device(), [&](sycl::exception_list errors) { seen += errors.size(); });
  own.submit([&](sycl::handler &h) { h.host_task([] { throw std::runtime_error("thrown"); }); });
  own.wait_and_throw();
  EXPECT(seen == 1);
}

CHECK(a_free_waits_for_a_copy) {
  NEED(usm_host_allocations);
  int *from = sycl::malloc_device<int>(1 << 20, q), *to = sycl::malloc_host<int>(1 << 20, q);
  q.copy(from, to, 1 << 20, affine(q, from, 1 << 20, 0, 42));
  sycl::free(from, q);
  EXPECT(to[(1 << 20) - 1] == 42);
  sycl::free(to, q);
}

CHECK(profiling) {
  using namespace sycl::info::event_profiling;
  sycl::queue timed(q.get_context(), q.get_device(), sycl::property::queue::enable_profiling());
  Array<int> data(timed, 1 << 22);
  auto event = affine(timed, data.data, data.size, 3, 1);
  EXPECT(event.get_profiling_info<command_start>() < event.get_profiling_info<command_end>());
  EXPECT(event.get_profiling_info<command_submit>() <= event.get_profiling_info<command_start>());
}

CHECK(profiling_tags_need_no_profiling_queue) {
  NEED(ext_oneapi_queue_profiling_tag);
  Array<int> data(q, 1 << 16);
  for (auto queue : {q, in_order(q)}) {
    auto before = exp_::submit_profiling_tag(queue);
    auto work = affine(queue, data.data, data.size, 2, 1);
    auto after = exp_::submit_profiling_tag(queue);
    using End = sycl::info::event_profiling::command_end;
    EXPECT(before.get_profiling_info<End>() < after.get_profiling_info<End>());
    EXPECT(work.get_info<sycl::info::event::command_execution_status>() == sycl::info::event_command_status::complete);
  }
}

CHECK(host_memory_is_prepared_for_copies) {
  auto values = counting(1 << 18);
  exp_::prepare_for_device_copy(values.data(), 4 * values.size(), q);
  Array<int> data(q, values.size());
  q.copy(values.data(), data.data, data.size).wait();
  affine(q, data.data, data.size, 2, 1).wait();
  q.copy(data.data, values.data(), data.size).wait();
  exp_::release_from_device_copy(values.data(), q);
  EXPECT(values[0] == 1 && values.back() == (1 << 19) - 1);
}

CHECK(threads_share_a_kernel) {
  Array<int> data(q, 8);
  std::vector<std::thread> threads;
  for (int i = 0; i < 8; i++)
    threads.emplace_back([&, i] {
      auto own = in_order(q);
      for (int round = 0; round < 200; round++) affine(own, data.data + i, 1, 1, i);
      own.wait();
    });
  for (auto &thread : threads) thread.join();
  EXPECT(data.each([](int i) { return 200 * i; }));
}

class Bundled;

CHECK(kernel_bundles) {
  Array<int> out(q, 1);
  auto name = sycl::get_kernel_id<Bundled>();
  auto bundle = sycl::get_kernel_bundle<sycl::bundle_state::executable>(q.get_context(), {q.get_device()}, {name});
  EXPECT(bundle.get_kernel(name).get_info<sycl::info::kernel_device_specific::work_group_size>(q.get_device()) > 0);
  q.submit([&](sycl::handler &h) { h.use_kernel_bundle(bundle), h.single_task<Bundled>([out = out.data] { *out = 42; }); });
  EXPECT(out.read()[0] == 42);
}

CHECK(graphs_replay) {
  Array<int> data(q, 16), copy(q, 16);
  auto recorded = in_order(q);
  exp_::command_graph graph(q.get_context(), q.get_device());
  graph.begin_recording(recorded);
  for (int digit : {1, 2}) affine(recorded, data.data, 16, 10, digit);
  recorded.copy(data.data, copy.data, 16);
  graph.end_recording();
  auto executable = graph.finalize();
  for (int round = 0; round < 3; round++) q.ext_oneapi_graph(executable);
  EXPECT(copy.each([](int) { return 121212; }));
}

CHECK(graphs_update) {
  NEED(ext_oneapi_graph);
  Array<int> first(q, {1}), second(q, {2});
  auto record = [&](int *data) {
    exp_::command_graph graph(q.get_context(), q.get_device());
    graph.add([&](sycl::handler &h) { h.single_task([=] { *data *= 10; }); });
    return graph;
  };
  auto executable = record(first.data).finalize(exp_::property::graph::updatable());
  q.ext_oneapi_graph(executable).wait();
  executable.update(record(second.data));
  q.ext_oneapi_graph(executable);
  EXPECT(first.read()[0] == 10 && second.read()[0] == 20);
}

CHECK(asynchronous_allocation) {
  NEED(ext_oneapi_async_memory_alloc);
  auto ordered = in_order(q);
  int *data = static_cast<int *>(exp_::async_malloc(ordered, sycl::usm::alloc::device, 4)), seen = 0;
  ordered.fill(data, 20, 1);
  affine(ordered, data, 1, 2, 2);
  ordered.copy(data, &seen, 1);
  exp_::async_free(ordered, data);
  ordered.wait();
  EXPECT(seen == 42);
}

CHECK(virtual_memory) {
  NEED(ext_oneapi_virtual_mem);
  size_t page = exp_::get_mem_granularity(q.get_device(), q.get_context());
  auto start = exp_::reserve_virtual_mem(page, q.get_context());
  exp_::physical_mem physical(q, page);
  int *data = static_cast<int *>(physical.map(start, page, exp_::address_access_mode::read_write)), seen = 0;
  q.copy(data, &seen, 1, affine(q, data, 1, 0, 42)).wait();
  exp_::unmap(data, page, q.get_context());
  exp_::free_virtual_mem(start, page, q.get_context());
  EXPECT(seen == 42);
}

CHECK(copies_between_sub_devices) {
  if (q.get_device().get_info<sycl::info::device::partition_max_sub_devices>() < 2) throw Skip{"the device has no two sub-devices"};
  auto parts = q.get_device().create_sub_devices<sycl::info::partition_property::partition_equally>(1);
  sycl::context context(parts);
  sycl::queue one(context, parts[0]), other(context, parts[1]);
  for (int round = 0; round < 500; round++) {
    Array<int> from(one, std::vector(256, round)), to(other, 256);
    (round % 2 ? one : other).copy(from.data, to.data, 256).wait();
    EXPECT(to.each([=](int) { return round; }));
  }
}

CHECK(opencl_handles_go_out_and_come_back) {
  constexpr auto opencl = sycl::backend::opencl;
  if (q.get_backend() != opencl) throw Skip{"the back end is not OpenCL"};
  if (q.get_device().get_platform().get_info<sycl::info::platform::name>().find("SPIR-V translated") == 0) {
    try {
      sycl::get_native<opencl>(q);
    } catch (sycl::exception &) {
      return;
    }
    EXPECT(!"a platform that only reports OpenCL refuses");
  }
  auto device = sycl::make_device<opencl>(sycl::get_native<opencl>(q.get_device()));
  auto context = sycl::make_context<opencl>(sycl::get_native<opencl>(q.get_context()));
  auto wrapped = sycl::make_queue<opencl>(sycl::get_native<opencl>(q), context);
  Array<int> data(wrapped, {20});
  affine(wrapped, data.data, 1, 2, 2);
  EXPECT(device == q.get_device() && data.read()[0] == 42);
}

CHECK(objects_live_until_exit) {
  static Array<int> data(q, {20});
  affine(q, data.data, 1, 2, 2);
  EXPECT(data.read()[0] == 42);
}
