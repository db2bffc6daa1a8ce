// Converts between a pixel as a surface stores it and the four words that a kernel works with.
//
// An image is the word of `src/image.rs`. The numbers of its channel type and order are SPIR-V's.

FUNCTION u32 ur_image_channel_type(u64 image) { return image >> 32 & 31; }
enum { SNORM_8, SNORM_16, UNORM_8, UNORM_16, UNORM_565, UNORM_555, UNORM_101010, SIGNED_8, SIGNED_16,
       SIGNED_32, UNSIGNED_8, UNSIGNED_16, UNSIGNED_32, HALF_FLOAT, SINGLE_FLOAT };

FUNCTION u32 ur_image_order(u64 image) { return image >> 37 & 31; }
enum { ORDER_R, ORDER_A, ORDER_RG, ORDER_RA, ORDER_RGB, ORDER_RGBA, ORDER_BGRA, ORDER_ARGB, ORDER_INTENSITY,
       ORDER_LUMINANCE, ORDER_RX, ORDER_RGX, ORDER_RGBX, ORDER_SRGBA = 17, ORDER_ABGR = 19 };

FUNCTION u32 ur_image_layers(u64 image) { return image >> 42 & 0x3fff; }

// A plain layout has the channels in its three lowest bits, their bytes in the next three, and then
// a bit for halves. A bare surface object has the layout 0.
FUNCTION u32 ur_image_layout(u64 image) { return image >> 56; }
enum { FOUR_WORDS = 4 | 4 << 3, LAYOUT_OF_TEXTURE = 0xff };

FUNCTION bool ur_is_laid_out_as(u64 image, u32 layout) {
  return ur_image_layout(image) == layout || ur_image_layout(image) == 0;
}

FUNCTION u32 ur_channel_bits(u64 image) {
  switch (ur_image_channel_type(image)) {
  case SNORM_8: case UNORM_8: case SIGNED_8: case UNSIGNED_8: return 8;
  case SIGNED_32: case UNSIGNED_32: case SINGLE_FLOAT: case UNORM_101010: return 32;
  default: return 16;
  }
}

// The three colours of these types share one number.
FUNCTION bool ur_is_packed(u64 image) { return ur_image_channel_type(image) - UNORM_565 < 3; }

FUNCTION u32 ur_pixel_bytes(u64 image) {
  u32 bytes = ur_channel_bits(image) / 8;
  if (ur_is_packed(image)) return bytes;
  switch (ur_image_order(image)) {
  case ORDER_R: case ORDER_A: case ORDER_INTENSITY: case ORDER_LUMINANCE: case ORDER_RX: return bytes;
  case ORDER_RG: case ORDER_RA: case ORDER_RGX: return 2 * bytes;
  default: return 4 * bytes;
  }
}

// A digit for each of red, green, blue and alpha, from the lowest. It is the stored channel which
// that one comes from, or 4 for the constant zero, or 5 for the constant one.
FUNCTION u32 ur_channel_sources(u64 image) {
  switch (ur_image_order(image)) {
  case ORDER_R: case ORDER_RX: return 0x5440;
  case ORDER_A: return 0x0444;
  case ORDER_RG: case ORDER_RGX: return 0x5410;
  case ORDER_RA: return 0x1440;
  case ORDER_RGB: case ORDER_RGBX: return 0x5210;
  case ORDER_BGRA: return 0x3012;
  case ORDER_ARGB: return 0x0321;
  case ORDER_ABGR: return 0x0123;
  case ORDER_INTENSITY: return 0x0000;
  case ORDER_LUMINANCE: return 0x5000;
  default: return 0x3210;
  }
}

FUNCTION u32 ur_word_of(uint4 words, u32 index) {
  return index == 0 ? words.x : index == 1 ? words.y : index == 2 ? words.z : words.w;
}

// Four channels of this width, each in a word of its own.
FUNCTION uint4 ur_spread(uint4 stored, u32 bits) {
  if (bits == 32) return stored;
  if (bits == 16) return make_uint4(stored.x & 0xffff, stored.x >> 16, stored.y & 0xffff, stored.y >> 16);
  return make_uint4(stored.x & 0xff, stored.x >> 8 & 0xff, stored.x >> 16 & 0xff, stored.x >> 24);
}

FUNCTION uint4 ur_squeeze(uint4 words, u32 bits) {
  if (bits == 32) return words;
  if (bits == 16) return make_uint4((words.x & 0xffff) | words.y << 16, (words.z & 0xffff) | words.w << 16, 0, 0);
  return make_uint4((words.x & 0xff) | (words.y & 0xff) << 8 | (words.z & 0xff) << 16 | words.w << 24, 0, 0, 0);
}

FUNCTION u32 ur_widen_channel(u32 bits) {
  f32 value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"((u16)bits));
  return __float_as_uint(value);
}

FUNCTION u32 ur_narrow_channel(u32 bits) {
  u16 half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(__uint_as_float(bits)));
  return half;
}

// The ends of the range must be exactly -1, 0 and 1, which a product with a reciprocal might miss.
FUNCTION u32 ur_from_fraction(i32 number, f32 most) { return __float_as_uint(fmaxf(__fdiv_rn(number, most), -1.0f)); }

// A NaN becomes zero.
FUNCTION u32 ur_to_fraction(u32 bits, f32 least, f32 most) {
  f32 scaled = __uint_as_float(bits) * most;
  return scaled != scaled ? 0 : __float2int_rn(fminf(fmaxf(scaled, least), most));
}

FUNCTION u32 ur_from_srgb(u32 bits) {
  f32 value = __uint_as_float(bits);
  return __float_as_uint(value <= 0.04045f ? value / 12.92f : value == 1 ? 1 : __powf((value + 0.055f) / 1.055f, 2.4f));
}

FUNCTION u32 ur_to_srgb(u32 bits) {
  f32 value = __uint_as_float(bits);
  return __float_as_uint(value > 0.0031308f ? 1.055f * __powf(value, 1 / 2.4f) - 0.055f : value * 12.92f);
}

FUNCTION u32 ur_decode_channel(u64 image, u32 stored) {
  switch (ur_image_channel_type(image)) {
  case SNORM_8: return ur_from_fraction((i8)stored, 127);
  case SNORM_16: return ur_from_fraction((i16)stored, 32767);
  case UNORM_8: return ur_from_fraction(stored, 255);
  case UNORM_16: return ur_from_fraction(stored, 65535);
  case SIGNED_8: return (i8)stored;
  case SIGNED_16: return (i16)stored;
  case HALF_FLOAT: return ur_widen_channel(stored);
  default: return stored;
  }
}

FUNCTION u32 ur_encode_channel(u64 image, u32 word) {
  switch (ur_image_channel_type(image)) {
  case SNORM_8: return ur_to_fraction(word, -128, 127);
  case SNORM_16: return ur_to_fraction(word, -32768, 32767);
  case UNORM_8: return ur_to_fraction(word, 0, 255);
  case UNORM_16: return ur_to_fraction(word, 0, 65535);
  case SIGNED_8: return min(max((i32)word, -128), 127);
  case SIGNED_16: return min(max((i32)word, -32768), 32767);
  case UNSIGNED_8: return min(word, 255u);
  case UNSIGNED_16: return min(word, 65535u);
  case HALF_FLOAT: return ur_narrow_channel(word);
  default: return word;
  }
}

// The widths of red or blue, and of green, in a packed pixel. Blue has the lowest bits.
FUNCTION uint2 ur_packed_widths(u64 image) {
  u32 type = ur_image_channel_type(image);
  return type == UNORM_565 ? make_uint2(5, 6) : type == UNORM_555 ? make_uint2(5, 5) : make_uint2(10, 10);
}

FUNCTION uint4 ur_decode_pixel(u64 image, uint4 stored) {
  uint4 channels;
  if (ur_is_packed(image)) {
    uint2 widths = ur_packed_widths(image);
    u32 outer = (1 << widths.x) - 1, middle = (1 << widths.y) - 1;
    channels.x = ur_from_fraction(stored.x >> (widths.x + widths.y) & outer, outer);
    channels.y = ur_from_fraction(stored.x >> widths.x & middle, middle);
    channels.z = ur_from_fraction(stored.x & outer, outer);
    channels.w = 0;
  } else {
    channels = ur_spread(stored, ur_channel_bits(image));
    channels = make_uint4(ur_decode_channel(image, channels.x), ur_decode_channel(image, channels.y),
                          ur_decode_channel(image, channels.z), ur_decode_channel(image, channels.w));
  }
  if (ur_image_order(image) == ORDER_SRGBA)
    return make_uint4(ur_from_srgb(channels.x), ur_from_srgb(channels.y), ur_from_srgb(channels.z), channels.w);
  u32 one = ur_image_channel_type(image) - SIGNED_8 <= UNSIGNED_32 - SIGNED_8 ? 1 : __float_as_uint(1.0f);
  u32 sources = ur_channel_sources(image), pixel[4];
#pragma unroll
  for (int index = 0; index < 4; index++) {
    u32 source = sources >> 4 * index & 15;
    pixel[index] = source == 4 ? 0 : source == 5 ? one : ur_word_of(channels, source);
  }
  return make_uint4(pixel[0], pixel[1], pixel[2], pixel[3]);
}

FUNCTION uint4 ur_encode_pixel(u64 image, uint4 pixel) {
  if (ur_is_packed(image)) {
    uint2 widths = ur_packed_widths(image);
    u32 outer = (1 << widths.x) - 1, middle = (1 << widths.y) - 1;
    u32 red = ur_to_fraction(pixel.x, 0, outer), green = ur_to_fraction(pixel.y, 0, middle);
    return make_uint4(red << (widths.x + widths.y) | green << widths.x | ur_to_fraction(pixel.z, 0, outer), 0, 0, 0);
  }
  if (ur_image_order(image) == ORDER_SRGBA)
    pixel = make_uint4(ur_to_srgb(pixel.x), ur_to_srgb(pixel.y), ur_to_srgb(pixel.z), pixel.w);
  // A stored channel takes the first of the colours that are read from it.
  u32 sources = ur_channel_sources(image), channels[4];
#pragma unroll
  for (u32 index = 0; index < 4; index++) {
    u32 colour = (sources & 15) == index ? 0 : (sources >> 4 & 15) == index ? 1 : (sources >> 8 & 15) == index ? 2 : 3;
    channels[index] = ur_encode_channel(image, ur_word_of(pixel, colour));
  }
  return ur_squeeze(make_uint4(channels[0], channels[1], channels[2], channels[3]), ur_channel_bits(image));
}
