// Memory and semaphores that SYCL shares with a Vulkan device, which must be the same GPU. Vulkan only
// clears and copies here, so it needs no shaders.
#include "checks.hpp"
#include <sycl/ext/oneapi/memory_export.hpp>
#include <vulkan/vulkan.h>

#define VK(call) EXPECT((call) == VK_SUCCESS)

using exp_::external_mem_handle_type, exp_::external_semaphore_handle_type;

constexpr auto memory_by_descriptor = VK_EXTERNAL_MEMORY_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr auto semaphore_by_descriptor = VK_EXTERNAL_SEMAPHORE_HANDLE_TYPE_OPAQUE_FD_BIT;
constexpr auto transfers = VK_PIPELINE_STAGE_TRANSFER_BIT;

struct Memory {
  VkDeviceMemory handle;
  size_t bytes;
};

// A semaphore, and the value to wait for or to signal if it is a timeline.
struct Signal {
  VkSemaphore semaphore;
  uint64_t value = 0;
};

// The Vulkan device with the UUID of a queue's. What is made of it lasts as long as the process.
struct Vulkan {
  VkPhysicalDevice gpu = nullptr;
  VkDevice device;
  VkQueue queue;
  VkCommandPool pool;

  explicit Vulkan(sycl::queue &q) {
    NEED(ext_oneapi_external_memory_import);
    NEED(ext_oneapi_external_semaphore_import);
    VkApplicationInfo application{.sType = VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_2};
    VkInstanceCreateInfo about_instance{.sType = VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application};
    VkInstance instance;
    if (vkCreateInstance(&about_instance, nullptr, &instance) != VK_SUCCESS) throw Skip{"there is no Vulkan driver"};

    auto uuid = q.get_device().get_info<sycl::ext::intel::info::device::uuid>();
    VkPhysicalDevice gpus[16];
    uint32_t count = std::size(gpus);
    VK(vkEnumeratePhysicalDevices(instance, &count, gpus));
    for (uint32_t i = 0; i < count; i++) {
      VkPhysicalDeviceIDProperties ids{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES};
      VkPhysicalDeviceProperties2 properties{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &ids};
      vkGetPhysicalDeviceProperties2(gpus[i], &properties);
      if (std::equal(uuid.begin(), uuid.end(), ids.deviceUUID)) gpu = gpus[i];
    }
    if (!gpu) throw Skip{"Vulkan does not list this GPU"};

    // NVIDIA's first family of queues can do everything.
    float priority = 1;
    VkDeviceQueueCreateInfo about_queue{.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &priority};
    VkPhysicalDeviceVulkan12Features features{.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, .timelineSemaphore = true};
    const char *extensions[] = {VK_KHR_EXTERNAL_MEMORY_FD_EXTENSION_NAME, VK_KHR_EXTERNAL_SEMAPHORE_FD_EXTENSION_NAME};
    VkDeviceCreateInfo about_device{.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                    .pNext = &features,
                                    .queueCreateInfoCount = 1,
                                    .pQueueCreateInfos = &about_queue,
                                    .enabledExtensionCount = std::size(extensions),
                                    .ppEnabledExtensionNames = extensions};
    VK(vkCreateDevice(gpu, &about_device, nullptr, &device));
    vkGetDeviceQueue(device, 0, 0, &queue);
    VkCommandPoolCreateInfo about_pool{VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    VK(vkCreateCommandPool(device, &about_pool, nullptr, &pool));
  }

  // `chain` says whether the memory is exported or imported.
  Memory allocate(VkMemoryRequirements needs, VkMemoryPropertyFlags flags, const void *chain) {
    VkPhysicalDeviceMemoryProperties kinds;
    vkGetPhysicalDeviceMemoryProperties(gpu, &kinds);
    uint32_t kind = 0;
    while (!(needs.memoryTypeBits >> kind & 1) || (kinds.memoryTypes[kind].propertyFlags & flags) != flags) EXPECT(++kind < kinds.memoryTypeCount);
    VkMemoryAllocateInfo about{VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, chain, needs.size, kind};
    Memory memory{nullptr, needs.size};
    VK(vkAllocateMemory(device, &about, nullptr, &memory.handle));
    return memory;
  }

  Memory allocate_to_export(VkMemoryRequirements needs) {
    VkExportMemoryAllocateInfo exported{VK_STRUCTURE_TYPE_EXPORT_MEMORY_ALLOCATE_INFO, nullptr, memory_by_descriptor};
    return allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &exported);
  }

  // A buffer in the memory that `provide` gives for its requirements.
  template <class F> std::pair<VkBuffer, Memory> buffer(size_t bytes, bool is_shared, F provide) {
    VkExternalMemoryBufferCreateInfo shared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_BUFFER_CREATE_INFO, nullptr, memory_by_descriptor};
    VkBufferCreateInfo about{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                             .pNext = is_shared ? &shared : nullptr,
                             .size = bytes,
                             .usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    VkBuffer buffer;
    VK(vkCreateBuffer(device, &about, nullptr, &buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, buffer, &needs);
    Memory memory = provide(needs);
    VK(vkBindBufferMemory(device, buffer, memory.handle, 0));
    return {buffer, memory};
  }

  // A buffer that the host reads and writes at the returned address.
  template <class T> std::pair<VkBuffer, T *> host_buffer(size_t count) {
    auto flags = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    auto [handle, memory] = buffer(count * sizeof(T), false, [&](auto needs) { return allocate(needs, flags, nullptr); });
    void *start;
    VK(vkMapMemory(device, memory.handle, 0, VK_WHOLE_SIZE, 0, &start));
    return {handle, static_cast<T *>(start)};
  }

  // A square of one float a pixel, ready for transfers.
  std::pair<VkImage, Memory> image(uint32_t side, uint32_t levels) {
    VkExternalMemoryImageCreateInfo shared{VK_STRUCTURE_TYPE_EXTERNAL_MEMORY_IMAGE_CREATE_INFO, nullptr, memory_by_descriptor};
    VkImageCreateInfo about{.sType = VK_STRUCTURE_TYPE_IMAGE_CREATE_INFO,
                            .pNext = &shared,
                            .imageType = VK_IMAGE_TYPE_2D,
                            .format = VK_FORMAT_R32_SFLOAT,
                            .extent = {side, side, 1},
                            .mipLevels = levels,
                            .arrayLayers = 1,
                            .samples = VK_SAMPLE_COUNT_1_BIT,
                            .usage = VK_IMAGE_USAGE_TRANSFER_SRC_BIT | VK_IMAGE_USAGE_TRANSFER_DST_BIT | VK_IMAGE_USAGE_STORAGE_BIT};
    VkImage image;
    VK(vkCreateImage(device, &about, nullptr, &image));
    VkMemoryRequirements needs;
    vkGetImageMemoryRequirements(device, image, &needs);
    Memory memory = allocate_to_export(needs);
    VK(vkBindImageMemory(device, image, memory.handle, 0));
    VkImageMemoryBarrier ready{.sType = VK_STRUCTURE_TYPE_IMAGE_MEMORY_BARRIER,
                               .dstAccessMask = VK_ACCESS_TRANSFER_WRITE_BIT,
                               .newLayout = VK_IMAGE_LAYOUT_GENERAL,
                               .image = image,
                               .subresourceRange = {VK_IMAGE_ASPECT_COLOR_BIT, 0, levels, 0, 1}};
    run([&](auto commands) { vkCmdPipelineBarrier(commands, transfers, transfers, 0, 0, nullptr, 0, nullptr, 1, &ready); });
    return {image, memory};
  }

  VkSemaphore semaphore(VkSemaphoreType type) {
    VkSemaphoreTypeCreateInfo typed{VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO, nullptr, type};
    VkExportSemaphoreCreateInfo exported{VK_STRUCTURE_TYPE_EXPORT_SEMAPHORE_CREATE_INFO, &typed, semaphore_by_descriptor};
    VkSemaphoreCreateInfo about{VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &exported};
    VkSemaphore semaphore;
    VK(vkCreateSemaphore(device, &about, nullptr, &semaphore));
    return semaphore;
  }

  exp_::external_mem import(sycl::queue &q, Memory memory) {
    VkMemoryGetFdInfoKHR about{VK_STRUCTURE_TYPE_MEMORY_GET_FD_INFO_KHR, nullptr, memory.handle, memory_by_descriptor};
    int descriptor;
    VK(PFN_vkGetMemoryFdKHR(vkGetDeviceProcAddr(device, "vkGetMemoryFdKHR"))(device, &about, &descriptor));
    return exp_::import_external_memory(exp_::external_mem_descriptor<exp_::resource_fd>{{descriptor}, external_mem_handle_type::opaque_fd, memory.bytes}, q);
  }

  exp_::external_semaphore import(sycl::queue &q, VkSemaphore semaphore, external_semaphore_handle_type type) {
    VkSemaphoreGetFdInfoKHR about{VK_STRUCTURE_TYPE_SEMAPHORE_GET_FD_INFO_KHR, nullptr, semaphore, semaphore_by_descriptor};
    int descriptor;
    VK(PFN_vkGetSemaphoreFdKHR(vkGetDeviceProcAddr(device, "vkGetSemaphoreFdKHR"))(device, &about, &descriptor));
    return exp_::import_external_semaphore(exp_::external_semaphore_descriptor<exp_::resource_fd>{{descriptor}, type}, q);
  }

  // Queues what `record` records, between the semaphores that are not null.
  template <class F> void submit(Signal before, F record, Signal after) {
    VkCommandBufferAllocateInfo about{VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, nullptr, pool, VK_COMMAND_BUFFER_LEVEL_PRIMARY, 1};
    VkCommandBuffer commands;
    VK(vkAllocateCommandBuffers(device, &about, &commands));
    VkCommandBufferBeginInfo begin{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VK(vkBeginCommandBuffer(commands, &begin));
    record(commands);
    VK(vkEndCommandBuffer(commands));
    uint32_t waits = before.semaphore != nullptr, signals = after.semaphore != nullptr;
    VkPipelineStageFlags stage = transfers;
    VkTimelineSemaphoreSubmitInfo values{VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO, nullptr, waits, &before.value, signals, &after.value};
    VkSubmitInfo work{VK_STRUCTURE_TYPE_SUBMIT_INFO, &values, waits, &before.semaphore, &stage, 1, &commands, signals, &after.semaphore};
    VK(vkQueueSubmit(queue, 1, &work, nullptr));
  }

  template <class F> void run(F record) {
    submit({}, record, {});
    VK(vkQueueWaitIdle(queue));
  }
};

constexpr size_t count = 1 << 20;

// Vulkan fills a buffer, a kernel changes it and Vulkan reads it, with only semaphores between them. A
// timeline's wait is queued before anything can signal it.
static void pass_a_buffer_back_and_forth(sycl::queue &q, bool is_timeline) {
  Vulkan vulkan(q);
  sycl::queue ordered(q.get_context(), q.get_device(), sycl::property::queue::in_order());
  auto shared = vulkan.buffer(4 * count, true, [&](auto needs) { return vulkan.allocate_to_export(needs); });
  auto host = vulkan.host_buffer<uint32_t>(count);
  auto memory = vulkan.import(q, shared.second);
  auto data = static_cast<uint32_t *>(exp_::map_external_linear_memory(memory, 0, 4 * count, q));
  auto vulkan_type = is_timeline ? VK_SEMAPHORE_TYPE_TIMELINE : VK_SEMAPHORE_TYPE_BINARY;
  auto sycl_type = is_timeline ? external_semaphore_handle_type::timeline_fd : external_semaphore_handle_type::opaque_fd;
  VkSemaphore filled = vulkan.semaphore(vulkan_type), changed = vulkan.semaphore(vulkan_type);
  auto imported_filled = vulkan.import(q, filled, sycl_type), imported_changed = vulkan.import(q, changed, sycl_type);

  for (uint32_t round = 1; round <= 3; round++) {
    auto fill = [&] { vulkan.submit({}, [&](auto commands) { vkCmdFillBuffer(commands, shared.first, 0, 4 * count, round); }, {filled, round}); };
    auto change = [&] { ordered.parallel_for(count, [=](size_t i) { data[i] = data[i] * 1000 + i; }); };
    if (is_timeline) {
      ordered.ext_oneapi_wait_external_semaphore(imported_filled, uint64_t(round));
      change();
      ordered.ext_oneapi_signal_external_semaphore(imported_changed, uint64_t(round));
      fill();
    } else {
      fill();
      ordered.ext_oneapi_wait_external_semaphore(imported_filled);
      change();
      ordered.ext_oneapi_signal_external_semaphore(imported_changed);
    }
    VkBufferCopy all{0, 0, 4 * count};
    vulkan.submit({changed, round}, [&](auto commands) { vkCmdCopyBuffer(commands, shared.first, host.first, 1, &all); }, {});
    VK(vkQueueWaitIdle(vulkan.queue));
    for (size_t i = 0; i < count; i++) EXPECT(host.second[i] == round * 1000 + i);
  }
  ordered.wait();
  for (auto semaphore : {imported_filled, imported_changed}) exp_::release_external_semaphore(semaphore, q);
  exp_::unmap_external_linear_memory(data, q);
  exp_::release_external_memory(memory, q);
}

CHECK(binary_semaphores_order_a_buffer) { pass_a_buffer_back_and_forth(q, false); }

CHECK(timeline_semaphores_order_a_buffer) { pass_a_buffer_back_and_forth(q, true); }

CHECK(a_kernel_changes_an_image) {
  constexpr uint32_t side = 100;
  Vulkan vulkan(q);
  auto image = vulkan.image(side, 1);
  auto host = vulkan.host_buffer<float>(side * side);
  std::iota(host.second, host.second + side * side, 0.0f);
  VkBufferImageCopy all{.imageSubresource = {VK_IMAGE_ASPECT_COLOR_BIT, 0, 0, 1}, .imageExtent = {side, side, 1}};
  vulkan.run([&](auto commands) { vkCmdCopyBufferToImage(commands, host.first, image.first, VK_IMAGE_LAYOUT_GENERAL, 1, &all); });

  exp_::image_descriptor shape({side, side}, 1, sycl::image_channel_type::fp32);
  auto memory = vulkan.import(q, image.second);
  auto pixels = exp_::map_external_image_memory(memory, shape, q);
  auto handle = exp_::create_image(pixels, shape, q);
  q.parallel_for(sycl::range<2>(side, side), [=](sycl::id<2> id) {
     sycl::int2 at(id[1], id[0]);
     exp_::write_image(handle, at, exp_::fetch_image<float>(handle, at) - at.x());
   }).wait();
  exp_::destroy_image_handle(handle, q);
  exp_::unmap_external_image_memory(pixels, exp_::image_type::standard, q);
  exp_::release_external_memory(memory, q);

  vulkan.run([&](auto commands) { vkCmdCopyImageToBuffer(commands, image.first, VK_IMAGE_LAYOUT_GENERAL, host.first, 1, &all); });
  for (uint32_t i = 0; i < side * side; i++) EXPECT(host.second[i] == i / side * side);
}

CHECK(a_kernel_samples_a_mipmap) {
  constexpr uint32_t levels = 3;
  Vulkan vulkan(q);
  auto image = vulkan.image(64, levels);
  vulkan.run([&](auto commands) {
    for (uint32_t level = 0; level < levels; level++) {
      VkClearColorValue colour{{10.0f + level}};
      VkImageSubresourceRange range{VK_IMAGE_ASPECT_COLOR_BIT, level, 1, 0, 1};
      vkCmdClearColorImage(commands, image.first, VK_IMAGE_LAYOUT_GENERAL, &colour, 1, &range);
    }
  });

  exp_::image_descriptor shape({64, 64}, 1, sycl::image_channel_type::fp32, exp_::image_type::mipmap, levels);
  exp_::bindless_image_sampler sampler(sycl::addressing_mode::repeat, sycl::coordinate_normalization_mode::normalized, sycl::filtering_mode::nearest,
                                       sycl::filtering_mode::nearest, 0, levels, 1);
  auto memory = vulkan.import(q, image.second);
  auto pixels = exp_::map_external_image_memory(memory, shape, q);
  auto handle = exp_::create_image(pixels, sampler, shape, q);
  Array<float> found(q, levels);
  q.parallel_for(levels, [=, out = found.data](size_t level) { out[level] = exp_::sample_mipmap<float>(handle, sycl::float2(0.7f, 0.2f), float(level)); });
  EXPECT(found.read() == std::vector<float>{10, 11, 12});
  exp_::destroy_image_handle(handle, q);
  exp_::unmap_external_image_memory(pixels, exp_::image_type::mipmap, q);
  exp_::release_external_memory(memory, q);
}

CHECK(vulkan_reads_exported_memory) {
  NEED(ext_oneapi_exportable_device_mem);
  Vulkan vulkan(q);
  auto data = static_cast<uint32_t *>(exp_::alloc_exportable_device_mem(0, 4 * count, external_mem_handle_type::opaque_fd, q));
  q.parallel_for(count, [=](size_t i) { data[i] = 3 * i; }).wait();
  int descriptor = exp_::export_device_mem_handle<external_mem_handle_type::opaque_fd>(data, q);

  VkImportMemoryFdInfoKHR imported{VK_STRUCTURE_TYPE_IMPORT_MEMORY_FD_INFO_KHR, nullptr, memory_by_descriptor, descriptor};
  auto shared = vulkan.buffer(4 * count, true, [&](auto needs) { return vulkan.allocate(needs, VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT, &imported); });
  auto host = vulkan.host_buffer<uint32_t>(count);
  VkBufferCopy all{0, 0, 4 * count};
  vulkan.run([&](auto commands) { vkCmdCopyBuffer(commands, shared.first, host.first, 1, &all); });
  for (size_t i = 0; i < count; i++) EXPECT(host.second[i] == 3 * i);
  exp_::free_exportable_memory(data, q);
}
