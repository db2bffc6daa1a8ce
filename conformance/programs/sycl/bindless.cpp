// Bindless images: every shape, every kind of copy, and the ways in which a kernel reads and writes them.
#include "checks.hpp"
#include <cmath>

using exp_::image_descriptor, exp_::image_type;
using sycl::addressing_mode, sycl::filtering_mode, sycl::float2, sycl::float3, sycl::float4, sycl::int2, sycl::int3;
using Coordinates = sycl::coordinate_normalization_mode;
using Type = sycl::image_channel_type;

static const exp_::bindless_image_sampler nearest(addressing_mode::clamp_to_edge, Coordinates::unnormalized, filtering_mode::nearest);
static const exp_::bindless_image_sampler linear(addressing_mode::clamp_to_edge, Coordinates::unnormalized, filtering_mode::linear);

static std::vector<float> ramp(size_t size) {
  std::vector<float> values(size);
  std::iota(values.begin(), values.end(), 0.0f);
  return values;
}

// Image memory with given contents, and the handles that have been made of it.
struct Image {
  sycl::queue q;
  image_descriptor shape;
  exp_::image_mem memory;
  std::vector<exp_::unsampled_image_handle> unsampled_handles;
  std::vector<exp_::sampled_image_handle> sampled_handles;

  Image(sycl::queue &q, image_descriptor shape) : q(q), shape(shape), memory(shape, q) {}
  template <class T> Image(sycl::queue &q, image_descriptor shape, const std::vector<T> &pixels) : Image(q, shape) {
    q.ext_oneapi_copy(pixels.data(), memory.get_handle(), shape).wait();
  }
  ~Image() {
    q.wait();
    for (auto &handle : unsampled_handles) exp_::destroy_image_handle(handle, q);
    for (auto &handle : sampled_handles) exp_::destroy_image_handle(handle, q);
  }

  auto unsampled() { return unsampled_handles.emplace_back(exp_::create_image(memory, shape, q)); }
  auto sampled(const exp_::bindless_image_sampler &sampler) { return sampled_handles.emplace_back(exp_::create_image(memory, sampler, shape, q)); }

  template <class T> std::vector<T> read(size_t count) {
    std::vector<T> pixels(count);
    q.wait_and_throw();
    q.ext_oneapi_copy(memory.get_handle(), pixels.data(), shape).wait();
    return pixels;
  }
};

// What a function of the device gives for each index.
template <class F> std::vector<float> evaluate(sycl::queue &q, size_t count, F function) {
  Array<float> results(q, count);
  q.parallel_for(count, [function, out = results.data](size_t i) { out[i] = function(int(i)); });
  return results.read();
}

template <class Channel, int channels> void adds_one(sycl::queue &q, Type type) {
  using Pixel = std::conditional_t<channels == 1, Channel, sycl::vec<Channel, channels>>;
  std::vector<Channel> values;
  for (int i = 0; i < 5 * 3 * channels; i++) values.push_back(Channel(i));
  Image from(q, {{5, 3}, channels, type}, values), to(q, from.shape);
  q.parallel_for(sycl::range<2>(5, 3), [in = from.unsampled(), out = to.unsampled()](sycl::id<2> id) {
    int2 at(id[0], id[1]);
    exp_::write_image(out, at, Pixel(exp_::fetch_image<Pixel>(in, at) + Channel(1)));
  });
  auto found = to.read<Channel>(values.size());
  for (size_t i = 0; i < values.size(); i++) EXPECT(found[i] == values[i] + Channel(1));
}

CHECK(pixels_of_each_size) {
  NEED(ext_oneapi_bindless_images);
  adds_one<uint8_t, 1>(q, Type::unsigned_int8);
  adds_one<int8_t, 4>(q, Type::signed_int8);
  adds_one<uint16_t, 2>(q, Type::unsigned_int16);
  adds_one<sycl::half, 1>(q, Type::fp16);
  adds_one<sycl::half, 4>(q, Type::fp16);
  adds_one<int, 2>(q, Type::signed_int32);
  adds_one<float, 1>(q, Type::fp32);
  adds_one<float, 4>(q, Type::fp32);
}

CHECK(pixels_of_the_program_s_own_type) {
  NEED(ext_oneapi_bindless_images);
  struct Pair {
    float first, second;
  };
  Image pairs(q, {{4}, 2, Type::fp32}, ramp(8));
  q.parallel_for(4, [image = pairs.unsampled()](size_t i) {
    Pair pair = exp_::fetch_image<Pair, float2>(image, int(i));
    exp_::write_image(image, int(i), Pair{pair.second, pair.first});
  });
  EXPECT(pairs.read<float>(8) == std::vector<float>{1, 0, 3, 2, 5, 4, 7, 6});
}

// Intel's GPUs convert in hardware, so a program that is built for them may rely on it.
CHECK(spirv_converts_the_pixels_of_unsampled_images) {
  NEED(ext_oneapi_bindless_images);
  if (q.get_backend() == sycl::backend::ext_oneapi_cuda) throw Skip{"kernels for NVIDIA's target cannot convert pixels"};
  Image picture(q, {{1, 1}, 4, Type::unorm_int8}, std::vector<uint8_t>{0, 51, 102, 255});
  q.single_task([image = picture.unsampled()] { exp_::write_image(image, int2(0, 0), exp_::fetch_image<float4>(image, int2(0, 0)) * 2.0f); });
  EXPECT(picture.read<uint8_t>(4) == std::vector<uint8_t>{0, 102, 204, 255});
}

CHECK(volumes) {
  NEED(ext_oneapi_bindless_images);
  Image from(q, {{4, 3, 2}, 1, Type::fp32}, ramp(24)), to(q, from.shape);
  q.parallel_for(24, [in = from.unsampled(), out = to.unsampled()](size_t i) {
    int3 at(i % 4, i / 4 % 3, i / 12);
    exp_::write_image(out, int3(3, 2, 1) - at, exp_::fetch_image<float>(in, at));
  });
  auto found = to.read<float>(24);
  for (int i = 0; i < 24; i++) EXPECT(found[i] == 23 - i);
  auto between = [image = from.sampled(linear)](int) { return exp_::sample_image<float>(image, float3(1.75f, 1, 1)); };
  EXPECT(evaluate(q, 1, between)[0] == 1.25f + 2 + 6);
  EXPECT(exp_::get_image_range(from.memory.get_handle(), q) == sycl::range<3>(4, 3, 2));
  EXPECT(exp_::get_image_channel_type(from.memory.get_handle(), q) == Type::fp32);
  EXPECT(exp_::get_image_num_channels(from.memory.get_handle(), q) == 1);
}

CHECK(addressing_modes) {
  NEED(ext_oneapi_bindless_images);
  Image line(q, {{4}, 1, Type::fp32}, std::vector<float>{1, 2, 3, 4});
  auto from_minus_two = [&](addressing_mode mode) {
    auto image = line.sampled({mode, Coordinates::normalized, filtering_mode::nearest});
    return evaluate(q, 8, [image](int i) { return exp_::sample_image<float>(image, (i - 1.5f) / 4); });
  };
  EXPECT(from_minus_two(addressing_mode::clamp_to_edge) == std::vector<float>{1, 1, 1, 2, 3, 4, 4, 4});
  EXPECT(from_minus_two(addressing_mode::clamp) == std::vector<float>{0, 0, 1, 2, 3, 4, 0, 0});
  EXPECT(from_minus_two(addressing_mode::repeat) == std::vector<float>{3, 4, 1, 2, 3, 4, 1, 2});
  EXPECT(from_minus_two(addressing_mode::mirrored_repeat) == std::vector<float>{2, 1, 1, 2, 3, 4, 4, 3});
  EXPECT(from_minus_two(addressing_mode::none)[3] == 2);
}

CHECK(each_axis_has_its_own_addressing) {
  NEED(ext_oneapi_unique_addressing_per_dim);
  addressing_mode modes[3] = {addressing_mode::repeat, addressing_mode::clamp_to_edge, addressing_mode::clamp};
  Image square(q, {{2, 2}, 1, Type::fp32}, ramp(4));
  auto image = square.sampled({modes, Coordinates::normalized, filtering_mode::nearest});
  EXPECT(evaluate(q, 1, [image](int) { return exp_::sample_image<float>(image, float2(1.25f, 1.25f)); })[0] == 2);
}

CHECK(samples_of_each_kind_of_channel) {
  NEED(ext_oneapi_bindless_images);
  Image bytes(q, {{2, 1}, 4, Type::unorm_int8}, std::vector<uint8_t>{0, 0, 0, 0, 255, 255, 255, 255});
  Image shorts(q, {{2, 1}, 2, Type::signed_int16}, std::vector<int16_t>{1, 2, -3, -4});
  Image halves(q, {{2, 1}, 1, Type::fp16}, std::vector<sycl::half>{1.0f, 2.0f});
  auto found = evaluate(q, 3, [a = bytes.sampled(linear), b = shorts.sampled(nearest), c = halves.sampled(linear)](int i) {
    if (i == 0) return exp_::sample_image<float4>(a, float2(1, 0.5f))[2];
    if (i == 1) return float(exp_::sample_image<sycl::short2>(b, float2(1.5f, 0.5f))[1]);
    return float(exp_::sample_image<sycl::half>(c, float2(0.75f, 0.5f)));
  });
  EXPECT(std::fabs(found[0] - 0.5f) < 1e-3f && found[1] == -4 && found[2] == 1.25f);
}

CHECK(sampled_images_are_fetched_from) {
  NEED(ext_oneapi_bindless_sampled_image_fetch_2d);
  NEED(ext_oneapi_bindless_sampled_image_fetch_3d);
  Image flat(q, {{4, 6}, 1, Type::fp32}, ramp(24)), deep(q, {{4, 3, 2}, 1, Type::fp32}, ramp(24));
  auto sums = evaluate(q, 24, [a = flat.sampled(nearest), b = deep.sampled(nearest)](int i) {
    return exp_::fetch_image<float>(a, int2(i % 4, i / 4)) + exp_::fetch_image<float>(b, int3(i % 4, i / 4 % 3, i / 12));
  });
  for (int i = 0; i < 24; i++) EXPECT(sums[i] == 2 * i);
}

CHECK(usm_is_sampled_and_fetched_from) {
  NEED(ext_oneapi_bindless_images_sample_2d_usm);
  NEED(ext_oneapi_bindless_sampled_image_fetch_1d_usm);
  image_descriptor shape({5, 3}, 1, Type::fp32);
  size_t pitch = 0;
  void *rows = exp_::pitched_alloc_device(&pitch, shape, q);
  EXPECT(pitch % q.get_device().get_info<exp_::info::device::image_row_pitch_align>() == 0);
  auto values = ramp(15);
  q.ext_oneapi_copy(values.data(), rows, shape, pitch).wait();
  Array<float> line(q, values);

  auto flat = exp_::create_image(rows, pitch, linear, shape, q);
  auto thin = exp_::create_image(line.data, 0, nearest, {{15}, 1, Type::fp32}, q);
  auto found = evaluate(q, 2, [=](int i) { return i ? exp_::fetch_image<float>(thin, 11) : exp_::sample_image<float>(flat, float2(2, 2)); });
  EXPECT(found == std::vector<float>{9, 11});

  std::vector<float> back(15);
  q.ext_oneapi_copy(rows, back.data(), shape, pitch).wait();
  EXPECT(back == values);
  exp_::destroy_image_handle(flat, q);
  exp_::destroy_image_handle(thin, q);
  sycl::free(rows, q);
}

CHECK(mipmaps) {
  NEED(ext_oneapi_mipmap_level_reference);
  Image pyramid(q, {{8, 8}, 1, Type::fp32, image_type::mipmap, 3});
  for (unsigned level = 0; level < 3; level++) {
    std::vector<float> pixels(64, 10.0f * (level + 1));
    q.ext_oneapi_copy(pixels.data(), pyramid.memory.get_mip_level_mem_handle(level), pyramid.shape.get_mip_level_desc(level)).wait();
  }
  auto last = exp_::create_image(pyramid.memory.get_mip_level_mem_handle(2), pyramid.shape.get_mip_level_desc(2), q);
  pyramid.unsampled_handles.push_back(last);
  q.parallel_for(4, [=](size_t i) { exp_::write_image(last, int2(i % 2, i / 2), exp_::fetch_image<float>(last, int2(i % 2, i / 2)) + 10); }).wait();

  auto image = pyramid.sampled({addressing_mode::repeat, Coordinates::normalized, filtering_mode::nearest, filtering_mode::linear, 0, 3, 1});
  auto found = evaluate(q, 6, [image](int i) {
    float2 middle(0.4f, 0.4f);
    if (i == 5) return exp_::sample_mipmap<float>(image, middle, float2(0.25f, 0), float2(0, 0.25f));
    return exp_::sample_mipmap<float>(image, middle, i / 2.0f);
  });
  EXPECT(found == std::vector<float>{10, 15, 20, 30, 40, 20});
}

CHECK(arrays) {
  NEED(ext_oneapi_image_array);
  Image lines(q, {{4}, 1, Type::fp32, image_type::array, 1, 6}, ramp(24));
  Image planes(q, {{4, 3}, 1, Type::fp32, image_type::array, 1, 2});
  q.parallel_for(24, [in = lines.unsampled(), out = planes.unsampled()](size_t i) {
    exp_::write_image_array(out, int2(i % 4, i / 4 % 3), i / 12, exp_::fetch_image_array<float>(in, int(i % 4), i / 4));
  });
  EXPECT(planes.read<float>(24) == ramp(24));
  auto found = evaluate(q, 3, [a = lines.sampled(linear), b = planes.sampled(linear), c = planes.sampled(nearest)](int i) {
    if (i == 0) return exp_::sample_image_array<float>(a, 1.0f, 5);
    if (i == 1) return exp_::sample_image_array<float>(b, float2(0.5f, 1), 1);
    return exp_::fetch_image_array<float>(c, int2(3, 2), 1);
  });
  EXPECT(found == std::vector<float>{20.5f, 14, 23});
}

CHECK(cubemaps) {
  NEED(ext_oneapi_cubemap_seamless_filtering);
  Image cube(q, {{2, 2}, 1, Type::fp32, image_type::cubemap, 1, 6}, std::vector<float>(24, 100));
  q.parallel_for(24, [image = cube.unsampled()](size_t i) {
    int2 at(i % 2, i / 2 % 2);
    exp_::write_cubemap(image, at, i / 4, exp_::fetch_cubemap<float>(image, at, i / 4) + i / 4);
  });
  EXPECT(cube.read<float>(24)[23] == 105);

  // The compiler has this function only for NVIDIA's target.
  if (q.get_backend() != sycl::backend::ext_oneapi_cuda) return;
  auto at_an_edge = [&](exp_::cubemap_filtering_mode mode) {
    auto image = cube.sampled({addressing_mode::clamp_to_edge, Coordinates::normalized, filtering_mode::linear, mode});
    return evaluate(q, 1, [image](int) {
#ifdef __SPIR__
      return 0.0f;
#else
      return exp_::sample_cubemap<float>(image, float3(0.75f, 0, 1));
#endif
    })[0];
  };
  EXPECT(at_an_edge(exp_::cubemap_filtering_mode::disjointed) == 104);
  EXPECT(at_an_edge(exp_::cubemap_filtering_mode::seamless) == 103);
}

CHECK(gathers) {
  NEED(ext_oneapi_bindless_images_gather);
  Image square(q, {{2, 2}, 4, Type::fp32, image_type::gather}, ramp(16));
  auto found = evaluate(q, 4, [image = square.sampled(linear)](int i) { return exp_::gather_image<float4>(image, float2(1, 1), 1)[i]; });
  EXPECT(found == std::vector<float>{9, 13, 5, 1});
}

// A box of 2 by 2 pixels goes from the host through two images and pitched memory, and back.
CHECK(boxes_are_copied_everywhere) {
  NEED(ext_oneapi_bindless_images);
  image_descriptor shape({5, 4}, 1, Type::fp32);
  auto values = ramp(6 * 5);
  std::vector<float> zeroes(20), found(7 * 3);
  Image first(q, shape, zeroes), second(q, shape, zeroes), third(q, shape, zeroes);
  size_t pitch = 0;
  void *rows = exp_::pitched_alloc_device(&pitch, shape, q);
  void *other_rows = exp_::pitched_alloc_device(&pitch, shape, q);
  sycl::range<3> box(2, 2, 1);

  q.ext_oneapi_copy(values.data(), {3, 1, 0}, {6, 5, 0}, first.memory.get_handle(), {1, 2, 0}, shape, box).wait();
  q.ext_oneapi_copy(first.memory.get_handle(), {1, 2, 0}, shape, second.memory.get_handle(), {2, 0, 0}, shape, box).wait();
  q.ext_oneapi_copy(second.memory.get_handle(), {2, 0, 0}, shape, rows, {3, 2, 0}, shape, pitch, box).wait();
  q.ext_oneapi_copy(rows, {3, 2, 0}, shape, pitch, other_rows, {1, 1, 0}, shape, pitch, box).wait();
  q.ext_oneapi_copy(other_rows, {1, 1, 0}, shape, pitch, third.memory.get_handle(), {3, 1, 0}, shape, box).wait();
  q.ext_oneapi_copy(third.memory.get_handle(), {3, 1, 0}, shape, found.data(), {2, 1, 0}, {7, 3, 0}, box).wait();
  EXPECT(found == std::vector<float>{0, 0, 0, 0, 0, 0, 0, 0, 0, 9, 10, 0, 0, 0, 0, 0, 15, 16, 0, 0, 0});
  EXPECT(third.read<float>(20) == std::vector<float>{0, 0, 0, 0, 0, 0, 0, 0, 9, 10, 0, 0, 0, 15, 16, 0, 0, 0, 0, 0});
  sycl::free(rows, q);
  sycl::free(other_rows, q);
}

CHECK(the_device_says_which_images_it_can_hold) {
  NEED(ext_oneapi_bindless_images);
  using Memory = exp_::image_memory_handle_type;
  image_descriptor small({16, 16}, 4, Type::fp32), huge({1 << 30, 16}, 4, Type::fp32), deep({4, 4, 4}, 1, Type::fp32);
  EXPECT(exp_::get_image_memory_support(small, q).size() == 2);
  EXPECT(exp_::get_image_memory_support(huge, q).empty());
  EXPECT(exp_::get_image_memory_support(deep, q) == std::vector{Memory::opaque_handle});
  EXPECT(exp_::is_image_handle_supported<exp_::sampled_image_handle>(small, Memory::usm_pointer, q));
  EXPECT(!exp_::is_image_handle_supported<exp_::unsampled_image_handle>(small, Memory::usm_pointer, q));
}
