// Reads, writes and samples images. `$1` is a shape as PTX names it.
//
// A bindless image with a sampler is a texture object, which the hardware filters. Every other image
// is a surface object, and is filtered here at full precision, as it is on a CPU and in a kernel that
// is built for NVIDIA's target. In each `asm`, operands 0 to 3 are the pixel, 4 is the object and 5
// to 7 are the coordinates.

#define ur_coordinates__1d "{%5}"

#define ur_coordinates__2d "{%5, %6}"

#define ur_coordinates__3d "{%5, %6, %7, %7}"

#define ur_coordinates__a1d "{%6, %5}"

#define ur_coordinates__a2d "{%7, %5, %6, %6}"

// Beside it stand each shape's number of filtered axes, and the axis of its layers or else 3.
FUNCTION u64 ur_object_of(u64 image) { return (u32)image; }
enum { DIMENSIONS_1d = 1, DIMENSIONS_2d = 2, DIMENSIONS_3d = 3, DIMENSIONS_a1d = 1, DIMENSIONS_a2d = 2 };
enum { LAYER_AXIS_1d = 3, LAYER_AXIS_2d = 3, LAYER_AXIS_3d = 3, LAYER_AXIS_a1d = 1, LAYER_AXIS_a2d = 2 };

FUNCTION u32 ur_image_size__$1(u64 image) {
  u32 size;
  asm("suq.$1.b32 %0, [%1];" : "=r"(size) : "l"(ur_object_of(image)));
  return size;
}

// Outside the image, a load gives zeroes and a store does nothing.
FUNCTION uint4 ur_load_pixel__$1(u64 image, u32 bytes, u32 x, u32 y, u32 z) {
  uint4 stored = {};
#define LOAD(before, size, words, after) \
  asm volatile("{" before "suld.b.$1." size ".zero " words ", [%4, " ur_coordinates__$1 "];" after "}" \
               : "+r"(stored.x), "+r"(stored.y), "+r"(stored.z), "+r"(stored.w) \
               : "l"(ur_object_of(image)), "r"(x * bytes), "r"(y), "r"(z))
  if (bytes == 16) LOAD("", "v4.b32", "{%0, %1, %2, %3}", "");
  else if (bytes == 8) LOAD("", "v2.b32", "{%0, %1}", "");
  else if (bytes == 4) LOAD("", "b32", "{%0}", "");
  else if (bytes == 2) LOAD(".reg .b16 narrow;", "b16", "{narrow}", "cvt.u32.u16 %0, narrow;");
  else LOAD(".reg .b16 narrow;", "b8", "{narrow}", "cvt.u32.u8 %0, narrow;");
#undef LOAD
  return stored;
}

FUNCTION void ur_store_pixel__$1(u64 image, u32 bytes, u32 x, u32 y, u32 z, uint4 stored) {
#define STORE(before, size, words) \
  asm volatile("{" before "sust.b.$1." size ".zero [%4, " ur_coordinates__$1 "], " words ";}" \
               : : "r"(stored.x), "r"(stored.y), "r"(stored.z), "r"(stored.w), \
                 "l"(ur_object_of(image)), "r"(x * bytes), "r"(y), "r"(z))
  if (bytes == 16) STORE("", "v4.b32", "{%0, %1, %2, %3}");
  else if (bytes == 8) STORE("", "v2.b32", "{%0, %1}");
  else if (bytes == 4) STORE("", "b32", "{%0}");
  else if (bytes == 2) STORE(".reg .b16 narrow; cvt.u16.u32 narrow, %0;", "b16", "{narrow}");
  else STORE(".reg .b16 narrow; cvt.u16.u32 narrow, %0;", "b8", "{narrow}");
#undef STORE
}

// Reads a pixel of any format. Newer compilers fetch from a sampled image as they do from any other.
APART uint4 ur_read_any_image__$1(u64 image, u32 x, u32 y, u32 z) {
  if (ur_image_layout(image) == LAYOUT_OF_TEXTURE) return ur_sample_texture__$1__s32__s32__first(image, 0, x, y, z);
  return ur_decode_pixel(image, ur_load_pixel__$1(image, ur_pixel_bytes(image), x, y, z));
}

APART void ur_write_any_image__$1(u64 image, u32 x, u32 y, u32 z, uint4 pixel) {
  ur_store_pixel__$1(image, ur_pixel_bytes(image), x, y, z, ur_encode_pixel(image, pixel));
}

// `$2` is the layout of the kernel's own type for a pixel. No image has three plain channels.
FUNCTION uint4 ur_read_image__$1__$2(u64 image, u32 x, u32 y, u32 z) {
  const u32 channels = $2 & 7, bytes = $2 >> 3 & 7;
  if (channels == 3 || !ur_is_laid_out_as(image, $2)) return ur_read_any_image__$1(image, x, y, z);
  uint4 pixel = ur_spread(ur_load_pixel__$1(image, channels * bytes, x, y, z), 8 * bytes);
  if (!($2 >> 6)) return pixel;
  return make_uint4(ur_widen_channel(pixel.x), ur_widen_channel(pixel.y), ur_widen_channel(pixel.z), ur_widen_channel(pixel.w));
}

FUNCTION void ur_write_image__$1__$2(u64 image, u32 x, u32 y, u32 z, u32 red, u32 green, u32 blue, u32 alpha) {
  const u32 channels = $2 & 7, bytes = $2 >> 3 & 7;
  uint4 pixel = make_uint4(red, green, blue, alpha);
  if (channels == 3 || !ur_is_laid_out_as(image, $2)) return ur_write_any_image__$1(image, x, y, z, pixel);
  if ($2 >> 6) pixel = make_uint4(ur_narrow_channel(red), ur_narrow_channel(green), ur_narrow_channel(blue), ur_narrow_channel(alpha));
  ur_store_pixel__$1(image, channels * bytes, x, y, z, ur_squeeze(pixel, 8 * bytes));
}

// The instruction that samples a texture. Each way to choose a mipmap's level has its own mode, and
// its own operands after the coordinates.
#define ur_tex(choice, shape, types, coordinates) \
  "tex" MODE_##choice "." #shape ".v4." types " {%0, %1, %2, %3}, [%4, " coordinates "]" LEVEL_##choice(shape) ";"
#define MODE_first ""
#define MODE_level ".level"
#define MODE_grad ".grad"
#define LEVEL_first(shape) ""
#define LEVEL_level(shape) ", %8"
#define LEVEL_grad(shape) GRADIENTS_##shape
#define GRADIENTS_1d ", {%8}, {%11}"
#define GRADIENTS_2d ", {%8, %9}, {%11, %12}"
#define GRADIENTS_3d ", {%8, %9, %10, %10}, {%11, %12, %13, %13}"
#define GRADIENTS_a1d GRADIENTS_1d
#define GRADIENTS_a2d GRADIENTS_2d

// `$2` is the type of the channels, `$3` that of the coordinates, and `$4` chooses the level.
FUNCTION uint4 ur_sample_texture__$1__$2__$3__$4(u64 image, u64 sampler, u32 x, u32 y, u32 z, u32 a = 0, u32 b = 0,
                                                 u32 c = 0, u32 d = 0, u32 e = 0, u32 f = 0) {
  const bool is_whole = "$3"[0] == 's';
  if (!is_whole && LAYER_AXIS_$1 == 1) y = __float2uint_rn(__uint_as_float(y));
  if (!is_whole && LAYER_AXIS_$1 == 2) z = __float2uint_rn(__uint_as_float(z));
  uint4 pixel;
  asm(ur_tex($4, $1, "$2.$3", ur_coordinates__$1)
      : "=r"(pixel.x), "=r"(pixel.y), "=r"(pixel.z), "=r"(pixel.w)
      : "l"(ur_object_of(image)), "r"(x), "r"(y), "r"(z), "r"(a), "r"(b), "r"(c), "r"(d), "r"(e), "r"(f));
  return pixel;
}

// The one or two pixels that a coordinate lies between, and the weight of the second. A pixel of the
// border is -1 or the size. The sampler is the word of `src/image.rs`.
struct Neighbours { i32 first, second; f32 weight; };
enum { IS_NORMALIZED = 1, IS_LINEAR = 2, SAMPLER_OF_TEXTURE = 0x80 };
enum { ADDRESS_NONE, ADDRESS_CLAMP_TO_EDGE, ADDRESS_CLAMP, ADDRESS_REPEAT, ADDRESS_MIRRORED_REPEAT };
FUNCTION Neighbours ur_neighbours(f32 place, i32 size, u32 sampler) {
  u32 addressing = sampler >> 2;
  if (addressing == ADDRESS_REPEAT) place -= floorf(place);
  if (addressing == ADDRESS_MIRRORED_REPEAT) place = fabsf(place - 2 * rintf(0.5f * place));
  if (sampler & IS_NORMALIZED) place = __fmul_rn(place, size);
  if (sampler & IS_LINEAR) place -= 0.5f;
  f32 whole = floorf(place);
  i32 first = fminf(fmaxf(whole, -2), size), second = first + 1;
  if (addressing == ADDRESS_REPEAT) {
    first = first < 0 ? size - 1 : first >= size ? 0 : first;
    second = second >= size ? 0 : second;
  } else {
    i32 border = addressing == ADDRESS_CLAMP;
    first = min(max(first, -border), size - 1 + border);
    second = min(max(second, -border), size - 1 + border);
  }
  return {first, second, place - whole};
}

// Outside the image these orders have an alpha of zero, though their pixels have an alpha of one.
APART uint4 ur_read_image_or_border__$1(u64 image, u32 x, u32 y, u32 z) {
  uint4 pixel = ur_read_any_image__$1(image, x, y, z);
  if (ur_image_order(image) - ORDER_RX > ORDER_RGBX - ORDER_RX) return pixel;
  if (x >= ur_image_size__width(image) || (DIMENSIONS_$1 > 1 && y >= ur_image_size__height(image)) ||
      (DIMENSIONS_$1 > 2 && z >= ur_image_size__depth(image)))
    pixel.w = 0;
  return pixel;
}

// `$2` says whether the pixels are four words that need no conversion.
FUNCTION uint4 ur_filter__$1__$2(u64 image, u32 sampler, f32 x, f32 y, f32 z) {
  Neighbours axes[3] = {ur_neighbours(x, ur_image_size__width(image), sampler)};
  if (DIMENSIONS_$1 > 1) axes[1] = ur_neighbours(y, ur_image_size__height(image), sampler);
  if (DIMENSIONS_$1 > 2) axes[2] = ur_neighbours(z, ur_image_size__depth(image), sampler);
  if (LAYER_AXIS_$1 < 3) {
    u32 layer = __float2uint_rn(LAYER_AXIS_$1 == 1 ? y : z);
    axes[LAYER_AXIS_$1 % 3].first = min(layer, ur_image_layers(image) - 1);
  }
  auto corner = [&](int bits) {
    i32 column = bits & 1 ? axes[0].second : axes[0].first;
    i32 row = bits & 2 ? axes[1].second : axes[1].first;
    i32 slice = bits & 4 ? axes[2].second : axes[2].first;
    return $2 ? ur_load_pixel__$1(image, 16, column, row, slice) : ur_read_image_or_border__$1(image, column, row, slice);
  };
  if (!(sampler & IS_LINEAR)) return corner(0);
  f32 sums[4] = {};
#pragma unroll
  for (int bits = 0; bits < 1 << DIMENSIONS_$1; bits++) {
    f32 weight = 1;
#pragma unroll
    for (int axis = 0; axis < DIMENSIONS_$1; axis++) weight *= bits >> axis & 1 ? axes[axis].weight : 1 - axes[axis].weight;
    uint4 pixel = corner(bits);
#pragma unroll
    for (int index = 0; index < 4; index++) sums[index] += weight * __uint_as_float(ur_word_of(pixel, index));
  }
  return make_uint4(__float_as_uint(sums[0]), __float_as_uint(sums[1]), __float_as_uint(sums[2]), __float_as_uint(sums[3]));
}

APART uint4 ur_filter_any_image__$1(u64 image, u32 sampler, f32 x, f32 y, f32 z) {
  return ur_filter__$1__false(image, sampler, x, y, z);
}

// The nearest pixel of four words, where `$2` is what lies outside: the `edge` or the `border`. A loop
// of these is as fast as the hardware only if it has few other instructions. The hardware's own
// clamping is of no use: if only one channel is needed, the load shrinks and finds the edge's alpha.
FUNCTION uint4 ur_nearest_pixel__$1__$2(u64 image, bool is_normalized, f32 x, f32 y, f32 z) {
  auto whole = [&](f32 place, u32 size) {
    place = __fmul_rn(place, is_normalized ? (f32)size : 1.0f);
    // The first conversion makes a negative index 0, and the second makes it a large one.
    return "$2"[0] == 'e' ? min(__float2uint_rd(place), size - 1) : min((u32)__float2int_rd(place), size);
  };
  u32 column = whole(x, ur_image_size__width(image));
  u32 row = DIMENSIONS_$1 > 1 ? whole(y, ur_image_size__height(image)) : 0;
  u32 slice = DIMENSIONS_$1 > 2 ? whole(z, ur_image_size__depth(image)) : 0;
  uint4 pixel;
  asm("suld.b.$1.v4.b32.zero {%0, %1, %2, %3}, [%4, " ur_coordinates__$1 "];"
      : "=r"(pixel.x), "=r"(pixel.y), "=r"(pixel.z), "=r"(pixel.w)
      : "l"(ur_object_of(image)), "r"(16 * column), "r"(row), "r"(slice));
  return pixel;
}

// Integers are never mixed, and a whole coordinate names one pixel.
template <class... Level>
FUNCTION uint4 ur_sample_image__$1__$2__$3__$4(u64 image, u64 sampler, u32 x, u32 y, u32 z, Level... level) {
  const bool is_whole = "$3"[0] == 's';
  auto as_float = [](u32 word) { return is_whole ? (f32)(i32)word : __uint_as_float(word); };
  u32 mode = is_whole || "$2"[0] == 's' ? sampler & ~IS_LINEAR : sampler;
  // The commonest cases come first, each behind one test that no loop changes.
  bool is_plain = ur_is_laid_out_as(image, FOUR_WORDS);
  u32 nearest_mode = LAYER_AXIS_$1 == 3 && is_plain ? mode & ~IS_NORMALIZED : ~0u;
  if ((nearest_mode | ADDRESS_CLAMP_TO_EDGE << 2) == ADDRESS_CLAMP_TO_EDGE << 2)
    return ur_nearest_pixel__$1__edge(image, mode & IS_NORMALIZED, as_float(x), as_float(y), as_float(z));
  if (nearest_mode == ADDRESS_CLAMP << 2)
    return ur_nearest_pixel__$1__border(image, mode & IS_NORMALIZED, as_float(x), as_float(y), as_float(z));
  if (sampler == SAMPLER_OF_TEXTURE) return ur_sample_texture__$1__$2__$3__$4(image, sampler, x, y, z, level...);
  if (!is_plain) return ur_filter_any_image__$1(image, mode, as_float(x), as_float(y), as_float(z));
  return ur_filter__$1__true(image, mode, as_float(x), as_float(y), as_float(z));
}
