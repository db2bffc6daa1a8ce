// The situations that started the project. plugin_1.so and plugin_2.so lie beside the program.
#include "checks.hpp"
#include <dlfcn.h>
#include <filesystem>

struct Plugin {
  void *library;

  explicit Plugin(std::string number) {
    auto folder = std::filesystem::read_symlink("/proc/self/exe").parent_path();
    library = dlopen((folder / ("plugin_" + number + ".so")).c_str(), RTLD_NOW);
    if (!library) throw std::runtime_error(dlerror());
  }
  ~Plugin() { dlclose(library); }

  int stamp(sycl::queue &q) {
    Array<int> out(q, 1);
    reinterpret_cast<void (*)(sycl::queue &, int *)>(dlsym(library, "stamp"))(q, out.data);
    return out.read()[0];
  }
};

CHECK(each_library_runs_its_own_kernel) {
  for (int round = 0; round < 3; round++) {
    EXPECT(Plugin("1").stamp(q) == 1111);
    EXPECT(Plugin("2").stamp(q) == 2222);
  }
}

CHECK(kernel_ids_follow_dlopen) {
  auto count = [] {
    auto ids = sycl::get_kernel_ids();
    return std::count_if(ids.begin(), ids.end(), [](auto id) { return std::string(id.get_name()) == "_ZTS5Stamp"; });
  };
  EXPECT(count() == 0);
  {
    Plugin plugin("1");
    EXPECT(count() == 1 && plugin.stamp(q) == 1111);
  }
  EXPECT(count() == 0);
}

CHECK(a_vendor_query_does_no_harm) {
  try {
    q.get_device().get_info<exp_::info::device::architecture>();
  } catch (sycl::exception &error) {
    // libsycl knows the architectures of Intel's OpenCL devices only.
    EXPECT(q.get_backend() == sycl::backend::opencl && error.code() == sycl::errc::runtime);
  }
  EXPECT(!q.get_device().ext_oneapi_architecture_is(exp_::architecture::intel_gpu_pvc));
}

CHECK(barriers_work_on_fresh_queues) {
  for (auto properties : {sycl::property_list(), sycl::property_list(sycl::property::queue::in_order())}) {
    sycl::queue fresh(q.get_context(), q.get_device(), properties);
    fresh.ext_oneapi_submit_barrier().wait();
    Array<int> data(fresh, 1);
    for (int digit = 1; digit <= 4; digit++) {
      fresh.single_task([=, data = data.data] { *data = *data * 10 + digit; });
      fresh.ext_oneapi_submit_barrier();
    }
    EXPECT(data.read()[0] == 1234);
  }
}
