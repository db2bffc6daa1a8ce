// What came with oneAPI 2026.2: graphs that the runtime captures, reusable events, and sharing events and
// physical memory between processes. There are no kernels, so any C++ compiler builds this.
#include "checks.hpp"
#include <spawn.h>
#include <sycl/ext/oneapi/experimental/ipc_event.hpp>
#include <sycl/ext/oneapi/experimental/ipc_physical_memory.hpp>
#include <sycl/ext/oneapi/experimental/reusable_events.hpp>
#include <sys/wait.h>

namespace ipc = exp_::ipc;

static sycl::queue in_order(sycl::queue &q) { return {q.get_context(), q.get_device(), sycl::property::queue::in_order()}; }

static exp_::command_graph<> captured_by_the_runtime(sycl::queue &q) { return exp_::command_graph<>(q, {exp_::property::graph::enable_native_recording()}); }

CHECK(the_runtime_captures_two_queues) {
  Array<int> source(q, {1, 2}), middle(q, 2), target(q, 4);
  auto first = in_order(q), second = in_order(q);
  auto graph = captured_by_the_runtime(q);
  graph.begin_recording(first);
  auto copied = first.memcpy(middle.data, source.data, 8);
  auto forked = second.memcpy(target.data, middle.data, 8, copied);
  first.memset(target.data + 2, 0xff, 4);
  first.memcpy(target.data + 3, target.data, 4, forked);
  graph.end_recording();
  EXPECT(target.read() == std::vector{0, 0, 0, 0});

  auto executable = graph.finalize();
  first.ext_oneapi_graph(executable).wait();
  EXPECT(target.read() == std::vector{1, 2, -1, 1});
  first.memset(source.data, 0, 4);
  first.ext_oneapi_graph(executable).wait();
  EXPECT(target.read() == std::vector{0, 2, -1, 0});
}

CHECK(an_event_is_signalled_again_and_again) {
  constexpr size_t count = 1 << 22;
  Array<char> data(q, count), last(q, 1);
  auto writer = in_order(q), reader = in_order(q);
  sycl::event written = exp_::make_event(q.get_context());
  written.wait();
  for (char round = 1; round <= 5; round++) {
    writer.memset(data.data, round, count);
    exp_::enqueue_signal_event(writer, written);
    exp_::enqueue_wait_event(reader, written);
    reader.memcpy(last.data, data.data + count - 1, 1).wait();
    EXPECT(last.read()[0] == round);
  }
}

CHECK(a_reusable_event_is_timed) {
  NEED(ext_oneapi_per_event_profiling);
  auto ordered = in_order(q);
  Array<char> data(q, 1 << 22);
  sycl::event moment = exp_::make_event(q.get_context(), exp_::properties{exp_::enable_profiling{true}});
  uint64_t earlier = 0;
  for (int round = 0; round < 3; round++) {
    ordered.memset(data.data, 1, data.size);
    exp_::enqueue_signal_event(ordered, moment);
    auto time = moment.get_profiling_info<sycl::info::event_profiling::command_end>();
    EXPECT(std::exchange(earlier, time) < time);
  }
}

// This release counts a region's rows in bytes, where 2025.3 counts pixels.
CHECK(a_box_of_an_image_is_copied) {
  NEED(ext_oneapi_bindless_images);
  exp_::image_descriptor shape({4, 3}, 1, sycl::image_channel_type::signed_int32);
  exp_::image_mem memory(shape, q);
  auto values = counting(12);
  std::vector<int> found(6);
  q.ext_oneapi_copy(values.data(), memory.get_handle(), shape).wait();
  q.ext_oneapi_copy(memory.get_handle(), {2, 1, 0}, shape, found.data(), {1, 0, 0}, {3, 2, 0}, {2, 2, 1}).wait();
  EXPECT(found == std::vector{0, 6, 7, 0, 10, 11});
}

// Handles go to the other process in its environment, with a letter for each half of a byte.
static void pass_on(const char *name, const ipc::handle &handle) {
  std::string text;
  for (std::byte each : handle.data()) text += {char('a' + int(each) / 16), char('a' + int(each) % 16)};
  setenv(name, text.c_str(), true);
}

static ipc::handle_data_t passed_on(const char *name) {
  ipc::handle_data_t data;
  for (const char *text = getenv(name); *text; text += 2) data.push_back(std::byte((text[0] - 'a') * 16 + text[1] - 'a'));
  return data;
}

// The check starts itself again as the other process, which writes the memory and signals the event.
CHECK(another_process_writes_and_signals) {
  NEED(ext_oneapi_ipc_physical_memory);
  NEED(ext_oneapi_ipc_event);
  auto context = q.get_context();
  auto ordered = in_order(q);
  size_t bytes = exp_::get_mem_granularity(q.get_device(), context);
  auto map = [&](exp_::physical_mem &memory) {
    return static_cast<char *>(memory.map(exp_::reserve_virtual_mem(bytes, context), bytes, exp_::address_access_mode::read_write));
  };
  if (getenv("SHARED_MEMORY")) {
    auto memory = ipc::physical_memory::open(passed_on("SHARED_MEMORY"), context, q.get_device());
    auto written = ipc::event::open(passed_on("SHARED_EVENT"), context);
    char *start = map(memory);
    ordered.memset(start, 42, bytes);
    exp_::enqueue_signal_event(ordered, written);
    ordered.wait();
    exp_::unmap(start, bytes, context);
    return;
  }

  exp_::properties shared{exp_::enable_ipc{true}};
  exp_::physical_mem memory(q, bytes, shared);
  sycl::event written = exp_::make_event(context, shared);
  auto memory_handle = ipc::physical_memory::get(memory);
  auto event_handle = ipc::event::get(written);
  pass_on("SHARED_MEMORY", memory_handle);
  pass_on("SHARED_EVENT", event_handle);
  const char *arguments[] = {"/proc/self/exe", __func__, nullptr};
  pid_t child;
  int status;
  EXPECT(posix_spawn(&child, arguments[0], nullptr, nullptr, const_cast<char **>(arguments), environ) == 0);
  EXPECT(waitpid(child, &status, 0) == child && status == 0);

  char *start = map(memory), last = 0;
  exp_::enqueue_wait_event(ordered, written);
  ordered.memcpy(&last, start + bytes - 1, 1).wait();
  EXPECT(last == 42);
  exp_::unmap(start, bytes, context);
  ipc::physical_memory::put(memory_handle, context);
  ipc::event::put(event_handle, context);
}
