// SYCL's graphs, which libsycl turns into command buffers: each kind of node, and each kind of update.
#include "checks.hpp"
#include <sycl/ext/oneapi/experimental/async_alloc/async_alloc.hpp>

using Graph = exp_::command_graph<exp_::graph_state::modifiable>;
using After = exp_::property::node::depends_on;

static const exp_::property::graph::updatable updatable;

// Appends a digit to each number, so that the result spells out the order of the nodes.
static auto digit(int *data, size_t count, int value) {
  return [=](sycl::handler &h) { h.parallel_for(count, [=](size_t i) { data[i] = data[i] * 10 + value; }); };
}

// A buffer that a graph uses has no host accessors.
static std::vector<int> read(sycl::queue &q, sycl::buffer<int> &buffer) {
  std::vector<int> values(buffer.size());
  q.submit([&](sycl::handler &h) { h.copy(sycl::accessor(buffer, h, sycl::read_only), values.data()); }).wait();
  return values;
}

CHECK(branches_join) {
  Array<int> left(q, 64), right(q, 64), sum(q, 64);
  Graph graph(q);
  auto filled = graph.add([&](sycl::handler &h) { h.fill(left.data, 4, 64); });
  auto copied = graph.add([&](sycl::handler &h) { h.copy(left.data, right.data, 64); }, {After(filled)});
  auto first = graph.add(digit(left.data, 64, 1), {After(copied)});
  auto second = graph.add(digit(right.data, 64, 2), {After(copied)});
  auto add = [a = left.data, b = right.data, out = sum.data](size_t i) { out[i] = a[i] + b[i]; };
  graph.add([&](sycl::handler &h) { h.parallel_for(64, add); }, {After(first, second)});
  auto executable = graph.finalize();
  for (int round = 0; round < 3; round++) q.ext_oneapi_graph(executable);
  EXPECT(sum.each([](int) { return 83; }));
}

CHECK(host_tasks_and_subgraphs_are_nodes) {
  Array<int> data(q, 1);
  int seen = 0;
  Graph inner(q), outer(q);
  inner.add(digit(data.data, 1, 1));
  auto subgraph = inner.finalize();
  auto node = outer.add([&](sycl::handler &h) { h.ext_oneapi_graph(subgraph); });
  node = outer.add([&](sycl::handler &h) { h.copy(data.data, &seen, 1); }, {After(node)});
  node = outer.add([&](sycl::handler &h) { h.host_task([&] { seen = seen * 10 + 2; }); }, {After(node)});
  node = outer.add([&](sycl::handler &h) { h.copy(&seen, data.data, 1); }, {After(node)});
  outer.add(digit(data.data, 1, 3), {After(node)});
  auto executable = outer.finalize();
  for (int round = 0; round < 2; round++) q.ext_oneapi_graph(executable).wait();
  EXPECT(data.read()[0] == 123123);
}

CHECK(buffers_and_local_memory_are_recorded) {
  sycl::buffer<int> data(64);
  Graph graph(q, {exp_::property::graph::assume_buffer_outlives_graph()});
  auto values = counting(64);
  q.submit([&](sycl::handler &h) { h.copy(values.data(), sycl::accessor(data, h)); });
  graph.begin_recording(q);
  q.submit([&](sycl::handler &h) {
    sycl::accessor all(data, h);
    sycl::local_accessor<int> shared(16, h);
    h.parallel_for(sycl::nd_range<1>(64, 16), [=](sycl::nd_item<1> item) {
      shared[item.get_local_id(0)] = all[item.get_global_id(0)];
      sycl::group_barrier(item.get_group());
      all[item.get_global_id(0)] = shared[15 - item.get_local_id(0)] + 100;
    });
  });
  graph.end_recording();
  auto executable = graph.finalize();
  for (int round = 0; round < 3; round++) q.ext_oneapi_graph(executable);
  auto found = read(q, data);
  EXPECT(found[0] == 315 && found[63] == 348);
}

CHECK(a_node_gets_another_range) {
  NEED(ext_oneapi_graph);
  Array<int> data(q, 8);
  Graph graph(q);
  auto node = graph.add([&](sycl::handler &h) {
    h.parallel_for(sycl::nd_range<1>(2, 1), [out = data.data](sycl::nd_item<1> item) { out[item.get_global_id(0)] += item.get_local_range(0); });
  });
  auto executable = graph.finalize(updatable);
  q.ext_oneapi_graph(executable);
  node.update_nd_range(sycl::nd_range<1>(6, 3));
  executable.update(node);
  q.ext_oneapi_graph(executable);
  EXPECT(data.read() == std::vector{4, 4, 3, 3, 3, 3, 0, 0});
}

CHECK(a_node_gets_another_kernel) {
  NEED(ext_oneapi_graph);
  Array<int> data(q, 4);
  Graph graph(q);
  auto negate = [out = data.data](sycl::handler &h) { h.parallel_for(sycl::range<2>(1, 2), [=](sycl::id<2> id) { out[id[1]] *= -1; }); };
  exp_::dynamic_command_group choices(graph, {digit(data.data, 4, 7), negate});
  auto node = graph.add(choices);
  auto executable = graph.finalize(updatable);
  for (size_t choice : {0, 1, 0}) {
    choices.set_active_index(choice);
    executable.update(node);
    q.ext_oneapi_graph(executable);
  }
  EXPECT(data.read() == std::vector{-63, -63, 77, 77});
}

CHECK(a_graph_gets_other_buffers) {
  NEED(ext_oneapi_graph);
  sycl::buffer<int> first(1), second(1);
  auto record = [&](sycl::buffer<int> &target, int value) {
    Graph graph(q, {exp_::property::graph::assume_buffer_outlives_graph()});
    graph.add([&](sycl::handler &h) { h.single_task([=, out = sycl::accessor(target, h)] { out[0] = value; }); });
    return graph;
  };
  auto executable = record(first, 1).finalize(updatable);
  q.ext_oneapi_graph(executable);
  executable.update(record(second, 2));
  q.ext_oneapi_graph(executable);
  EXPECT(read(q, first)[0] == 1 && read(q, second)[0] == 2);
}

CHECK(a_graph_owns_memory) {
  NEED(ext_oneapi_virtual_mem);
  Array<int> total(q, 1);
  sycl::queue ordered(q.get_context(), q.get_device(), sycl::property::queue::in_order());
  Graph graph(ordered);
  graph.begin_recording(ordered);
  int *scratch = static_cast<int *>(exp_::async_malloc(ordered, sycl::usm::alloc::device, 4));
  ordered.single_task([=] { *scratch = 21; });
  ordered.single_task([=, out = total.data] { *out += *scratch; });
  exp_::async_free(ordered, scratch);
  graph.end_recording();
  auto executable = graph.finalize();
  for (int round = 0; round < 2; round++) ordered.ext_oneapi_graph(executable).wait();
  EXPECT(total.read()[0] == 42);
}

CHECK(a_run_is_timed) {
  Array<int> data(q, 1024);
  sycl::queue timed(q.get_context(), q.get_device(), sycl::property::queue::enable_profiling());
  Graph graph(timed);
  graph.add(digit(data.data, 1024, 2), {After(graph.add(digit(data.data, 1024, 4)))});
  auto run = timed.ext_oneapi_graph(graph.finalize(exp_::property::graph::enable_profiling()));
  using namespace sycl::info::event_profiling;
  auto start = run.get_profiling_info<command_start>(), end = run.get_profiling_info<command_end>();
  EXPECT(0 < start && start < end && data.read()[1023] == 42);
}
