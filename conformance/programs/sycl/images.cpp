// Image accessors and samplers, against a model of OpenCL's rules on the host.
//
// A kernel that is built for NVIDIA's target reads only four channels of 32 bits or of halves, and no arrays of images.
#include "checks.hpp"
#include <cmath>

using sycl::addressing_mode, sycl::filtering_mode, sycl::float2, sycl::float4, sycl::int2, sycl::int4;
using Coordinates = sycl::coordinate_normalization_mode;
using Order = sycl::image_channel_order;
using Type = sycl::image_channel_type;
constexpr auto reads = sycl::access::mode::read;
constexpr auto writes = sycl::access::mode::write;

static bool is_near(float4 found, float4 expected, float tolerance) {
  for (int channel = 0; channel < 4; channel++)
    if (!(std::fabs(found[channel] - expected[channel]) <= tolerance)) return false;
  return true;
}

static void need_any_format(sycl::queue &q) {
  NEED(ext_intel_legacy_image);
  if (q.get_backend() == sycl::backend::ext_oneapi_cuda) throw Skip{"kernels for NVIDIA's target cannot convert pixels"};
}

template <class Pixel> void doubles_each_pixel(sycl::queue &q, Type type) {
  using Channel = typename Pixel::element_type;
  constexpr int width = 13, height = 5;
  std::vector<Pixel> source, target(width * height);
  for (int i = 0; i < width * height; i++) source.emplace_back(Channel(i), Channel(i + 1), Channel(i + 2), Channel(7));
  {
    sycl::image<2> from(source.data(), Order::rgba, type, {width, height});
    sycl::image<2> to(target.data(), Order::rgba, type, {width, height});
    q.submit([&](sycl::handler &h) {
      auto in = from.get_access<Pixel, reads>(h);
      auto out = to.get_access<Pixel, writes>(h);
      h.parallel_for(sycl::range<2>(width, height), [=](sycl::id<2> id) {
        int2 at(id[0], id[1]);
        out.write(at, in.read(at) * Channel(2));
      });
    });
  }
  for (int i = 0; i < width * height; i++)
    for (int channel = 0; channel < 4; channel++) EXPECT(target[i][channel] == source[i][channel] * Channel(2));
}

CHECK(pixels_are_read_and_written) {
  NEED(ext_intel_legacy_image);
  doubles_each_pixel<float4>(q, Type::fp32);
  doubles_each_pixel<int4>(q, Type::signed_int32);
  doubles_each_pixel<sycl::uint4>(q, Type::unsigned_int32);
}

CHECK(pixels_of_halves) {
  NEED(ext_intel_legacy_image);
  NEED(fp16);
  doubles_each_pixel<sycl::half4>(q, Type::fp16);
}

CHECK(lines_and_volumes) {
  NEED(ext_intel_legacy_image);
  std::vector<int4> cells, sums(4);
  for (int i = 0; i < 4 * 3 * 2; i++) cells.emplace_back(i, -i, 0, 1);
  {
    sycl::image<3> volume(cells.data(), Order::rgba, Type::signed_int32, {4, 3, 2});
    sycl::image<1> line(sums.data(), Order::rgba, Type::signed_int32, sycl::range<1>(4));
    q.submit([&](sycl::handler &h) {
      auto in = volume.get_access<int4, reads>(h);
      auto out = line.get_access<int4, writes>(h);
      h.parallel_for(4, [=](size_t i) {
        int x = i;
        out.write(x, in.read(int4(x, 2, 0, 0)) + in.read(int4(x, 1, 1, 0)));
      });
    });
  }
  for (int x = 0; x < 4; x++) EXPECT(sums[x][0] == 2 * x + 24 && sums[x][1] == -2 * x - 24 && sums[x][3] == 2);
}

CHECK(the_host_sees_what_kernels_wrote_between_them) {
  NEED(ext_intel_legacy_image);
  sycl::image<2> picture(Order::rgba, Type::fp32, {8, 4});
  for (float round : {1.0f, 2.0f}) {
    q.submit([&](sycl::handler &h) {
      auto out = picture.get_access<float4, writes>(h);
      h.parallel_for(sycl::range<2>(8, 4), [=](sycl::id<2> id) { out.write(int2(id[0], id[1]), float4(id[0], id[1], round, 0)); });
    });
    auto seen = picture.get_access<float4, reads>();
    EXPECT(is_near(seen.read(int2(5, 3)), float4(5, 3, round, 0), 0));
  }
}

// The pixel that a whole coordinate stands for, or -1 for the border.
static int address(int i, int size, addressing_mode mode) {
  int folded = (i % (2 * size) + 2 * size) % (2 * size);
  switch (mode) {
  case addressing_mode::repeat: return folded % size;
  case addressing_mode::mirrored_repeat: return folded < size ? folded : 2 * size - 1 - folded;
  case addressing_mode::clamp: return i < 0 || i >= size ? -1 : i;
  default: return std::clamp(i, 0, size - 1);
  }
}

static void samples_as_the_model(sycl::queue &q, Coordinates coordinates, addressing_mode mode, filtering_mode filter) {
  constexpr int width = 8, height = 4;
  std::vector<float4> pixels;
  for (int i = 0; i < width * height; i++) pixels.emplace_back(i % width, i / width, i * i % 11, 1);
  auto pixel = [&](int x, int y) {
    int column = address(x, width, mode), row = address(y, height, mode);
    return column < 0 || row < 0 ? float4(0) : pixels[row * width + column];
  };

  // No point lies on the line between two pixels, and every weight is exact in a few bits.
  std::vector<float2> points;
  std::vector<float4> expected;
  for (float y = -5.125f; y < 9; y += 0.75f)
    for (float x = -9.375f; x < 18; x += 1.25f) {
      bool is_inside = x >= 0.5f && x <= width - 0.5f && y >= 0.5f && y <= height - 0.5f;
      if (mode == addressing_mode::none && !is_inside) continue;
      points.push_back(coordinates == Coordinates::normalized ? float2(x / width, y / height) : float2(x, y));
      int left = std::floor(x - 0.5f), top = std::floor(y - 0.5f);
      float a = x - 0.5f - left, b = y - 0.5f - top;
      float4 upper = pixel(left, top) * (1 - a) + pixel(left + 1, top) * a;
      float4 lower = pixel(left, top + 1) * (1 - a) + pixel(left + 1, top + 1) * a;
      expected.push_back(filter == filtering_mode::linear ? upper * (1 - b) + lower * b : pixel(std::floor(x), std::floor(y)));
    }

  std::vector<float4> found(points.size());
  {
    sycl::image<2> picture(pixels.data(), Order::rgba, Type::fp32, {width, height});
    sycl::sampler sampler(coordinates, mode, filter);
    sycl::buffer where(points);
    sycl::buffer results(found);
    q.submit([&](sycl::handler &h) {
      auto in = picture.get_access<float4, reads>(h);
      sycl::accessor at(where, h, sycl::read_only);
      sycl::accessor out(results, h, sycl::write_only);
      h.parallel_for(points.size(), [=](size_t i) { out[i] = in.read(at[i], sampler); });
    });
  }
  for (size_t i = 0; i < points.size(); i++)
    if (!is_near(found[i], expected[i], 1e-4f))
      throw std::runtime_error("mode " + std::to_string(int(mode)) + " at " + std::to_string(points[i][0]) + ", " +
                               std::to_string(points[i][1]) + " gives " + std::to_string(found[i][2]));
}

static void every_addressing_mode(sycl::queue &q, filtering_mode filter) {
  NEED(ext_intel_legacy_image);
  for (auto mode : {addressing_mode::none, addressing_mode::clamp_to_edge, addressing_mode::clamp})
    for (auto coordinates : {Coordinates::unnormalized, Coordinates::normalized}) samples_as_the_model(q, coordinates, mode, filter);
  for (auto mode : {addressing_mode::repeat, addressing_mode::mirrored_repeat}) samples_as_the_model(q, Coordinates::normalized, mode, filter);
}

CHECK(nearest_samples) { every_addressing_mode(q, filtering_mode::nearest); }

CHECK(linear_samples) { every_addressing_mode(q, filtering_mode::linear); }

CHECK(samples_of_lines_and_volumes) {
  NEED(ext_intel_legacy_image);
  std::vector<float4> cells, found(3);
  for (int i = 0; i < 8; i++) cells.emplace_back(i % 2, i / 2 % 2, i / 4, i);
  {
    sycl::image<3> volume(cells.data(), Order::rgba, Type::fp32, {2, 2, 2});
    sycl::image<1> line(cells.data(), Order::rgba, Type::fp32, sycl::range<1>(8));
    sycl::sampler linear(Coordinates::unnormalized, addressing_mode::clamp_to_edge, filtering_mode::linear);
    sycl::sampler nearest(Coordinates::unnormalized, addressing_mode::clamp_to_edge, filtering_mode::nearest);
    sycl::buffer results(found);
    q.submit([&](sycl::handler &h) {
      auto in_volume = volume.get_access<float4, reads>(h);
      auto in_line = line.get_access<float4, reads>(h);
      sycl::accessor out(results, h, sycl::write_only);
      h.single_task([=] {
        out[0] = in_volume.read(float4(0.75f, 1, 1.25f, 0), linear);
        out[1] = in_line.read(2.75f, linear);
        out[2] = in_line.read(99, nearest);
      });
    });
  }
  EXPECT(is_near(found[0], float4(0.25f, 0.5f, 0.75f, 4.25f), 1e-4f));
  EXPECT(is_near(found[1], float4(0.25f, 1, 0, 2.25f), 1e-4f));
  EXPECT(is_near(found[2], cells[7], 0));
}

#ifndef __NVPTX__
#define UNLESS_FOR_NVIDIA(...) __VA_ARGS__
#else
#define UNLESS_FOR_NVIDIA(...)
#endif

CHECK(kernels_ask_for_sizes) {
  need_any_format(q);
  std::vector<size_t> found(4);
  {
    sycl::image<3> volume(Order::rgba, Type::unorm_int16, {5, 3, 2});
    sycl::buffer results(found);
    q.submit([&](sycl::handler &h) {
      auto in = volume.get_access<float4, reads>(h);
      sycl::accessor out(results, h, sycl::write_only);
      h.single_task([in, out] {
        UNLESS_FOR_NVIDIA(for (int axis = 0; axis < 3; axis++) out[axis] = in.get_range()[axis]; out[3] = in.get_count());
      });
    });
  }
  EXPECT(found == std::vector<size_t>{5, 3, 2, 30});
}

CHECK(arrays_of_images) {
  need_any_format(q);
  std::vector<float4> layers, target(4 * 3 * 2);
  for (int i = 0; i < 4 * 3 * 2; i++) layers.emplace_back(i, 0, 0, 1);
  {
    sycl::image<3> from(layers.data(), Order::rgba, Type::fp32, {4, 3, 2});
    sycl::image<3> to(target.data(), Order::rgba, Type::fp32, {4, 3, 2});
    q.submit([&](sycl::handler &h) {
      sycl::accessor<float4, 2, reads, sycl::target::image_array> in(from, h);
      sycl::accessor<float4, 2, writes, sycl::target::image_array> out(to, h);
      h.parallel_for(sycl::range<3>(4, 3, 2), [in, out](sycl::id<3> id) {
        UNLESS_FOR_NVIDIA(int2 at(id[0], id[1]); out[id[2]].write(at, in[1 - id[2]].read(at)));
      });
    });
  }
  for (int i = 0; i < 4 * 3 * 2; i++) EXPECT(target[i][0] == (i + 12) % 24);
}

// Reads the one pixel of an image, and then overwrites another such image with a colour.
template <class Colour, class Stored> void converts(sycl::queue &q, Order order, Type type, Stored stored, Colour colour, Colour written) {
  Colour found;
  Stored target{};
  {
    sycl::image<2> from(&stored, order, type, {1, 1});
    sycl::image<2> to(&target, order, type, {1, 1});
    sycl::buffer<Colour> result(&found, 1);
    q.submit([&](sycl::handler &h) {
      auto in = from.get_access<Colour, reads>(h);
      auto out = to.get_access<Colour, writes>(h);
      sycl::accessor seen(result, h, sycl::write_only);
      h.single_task([=] {
        seen[0] = in.read(int2(0, 0));
        out.write(int2(0, 0), written);
      });
    });
  }
  std::string format = "order " + std::to_string(int(order)) + " and type " + std::to_string(int(type));
  if (!is_near(found.template convert<float>(), colour.template convert<float>(), 1e-6f)) throw std::runtime_error("reading " + format);
  if (target != stored) throw std::runtime_error("writing " + format);
}

using Bytes = std::array<uint8_t, 4>;
using Shorts = std::array<int16_t, 4>;

CHECK(channels_are_converted_and_saturated) {
  need_any_format(q);
  converts(q, Order::rgba, Type::unorm_int8, Bytes{0, 51, 255, 102}, float4(0, 0.2f, 1, 0.4f), float4(-3, 0.2f, 9, 0.4f));
  converts(q, Order::rgba, Type::unorm_int16, Shorts{0, 13107, -1, 0}, float4(0, 0.2f, 1, 0), float4(0, 0.2f, 2, -1));
  converts(q, Order::rgba, Type::signed_int16, Shorts{-32768, -5, 32767, 1}, int4(-32768, -5, 32767, 1), int4(-99999, -5, 99999, 1));
  converts(q, Order::rgba, Type::unsigned_int8, Bytes{0, 7, 255, 1}, sycl::uint4(0, 7, 255, 1), sycl::uint4(0, 7, 300, 1));
  converts(q, Order::rgba, Type::fp16, Shorts{0x3c00, 0x3800, 0, 0x4000}, float4(1, 0.5f, 0, 2), float4(1, 0.5f, 0, 2));
  converts(q, Order::r, Type::fp32, 2.5f, float4(2.5f, 0, 0, 1), float4(2.5f, 9, 9, 9));
  converts(q, Order::bgra, Type::unorm_int8, Bytes{0, 51, 255, 102}, float4(1, 0.2f, 0, 0.4f), float4(1, 0.2f, 0, 0.4f));
}
