/* The two kernels that do what NVIDIA's libraries lack.
 *
 * `combine` sets each element of an array from the same element of two others. All three may have
 * any type and any strides, so it also copies, converts, transposes, conjugates, scales and fills.
 * `list_addresses` makes the table of pointers that cuBLAS wants for a batch.
 *
 * `cargo xtask kernels` compiles this file to PTX, so that it needs no compiler at run time. The
 * tests' fake driver compiles it for the host. `src/nvidia/helpers.rs` has the same structs. */

#ifdef __NVPTX__
#define HELPER __attribute__((nvptx_kernel)) void
#define FIRST(axis) \
  ((long)__nvvm_read_ptx_sreg_ctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis() + \
   __nvvm_read_ptx_sreg_tid_##axis())
#define STEP(axis) ((long)__nvvm_read_ptx_sreg_nctaid_##axis() * __nvvm_read_ptx_sreg_ntid_##axis())
#else
#define HELPER static void
#define FIRST(axis) 0
#define STEP(axis) 1
#endif
#define INLINE static inline __attribute__((always_inline))

enum type { I8, U8, I32, I64, F16, BF16, F32, F64, C32, C64 };
enum part { WHOLE, UPPER, LOWER };

/* Every type is computed in this one, which holds all of their values but the largest integers. */
typedef struct {
  double real, imaginary;
} number_t;

/* A batch of arrays of three dimensions. Offsets and strides count bytes. */
typedef struct {
  /* Where the first array is, or the table of all. If it is null, every element is 1. */
  char *address;
  long is_table, offset, batch_stride, strides[3];
  int type, is_conjugate;
} view_t;

typedef struct {
  /* If this is null, the value follows. */
  const char *address;
  long type;
  number_t value;
} factor_t;

/* to = alpha first + beta second, or their product. A term whose factor is 0 is not read. */
typedef struct {
  view_t to, first, second;
  factor_t alpha, beta;
  long sizes[3], count;
  int part, is_product;
} combination_t;

typedef union {
  float value;
  unsigned bits;
} float_bits_t;

INLINE number_t load(const char *at, int type) {
  switch (type) {
  case I8: return (number_t){*(const signed char *)at};
  case U8: return (number_t){*(const unsigned char *)at};
  case I32: return (number_t){*(const int *)at};
  case I64: return (number_t){*(const long *)at};
  case F16: return (number_t){(float)*(const _Float16 *)at};
  case BF16: return (number_t){(float_bits_t){.bits = (unsigned)*(const unsigned short *)at << 16}.value};
  case F32: return (number_t){*(const float *)at};
  case F64: return (number_t){*(const double *)at};
  case C32: return (number_t){((const float *)at)[0], ((const float *)at)[1]};
  default: return (number_t){((const double *)at)[0], ((const double *)at)[1]};
  }
}

INLINE unsigned short to_bfloat16(float value) {
  unsigned bits = (float_bits_t){value}.bits;
  if (value != value) return 0x7fc0;
  /* This rounds to the nearest, and a tie to the even one. */
  return (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

INLINE int to_int(double value) {
  if (value >= 2147483647.0) return 2147483647;
  if (!(value > -2147483648.0)) return -2147483647 - 1;
  return __builtin_rint(value);
}

INLINE void store(char *at, int type, number_t number) {
  switch (type) {
  case I8:
  case U8: *at = (int)number.real; break;
  case I32: *(int *)at = to_int(number.real); break;
  case I64: *(long *)at = number.real; break;
  case F16: *(_Float16 *)at = (float)number.real; break;
  case BF16: *(unsigned short *)at = to_bfloat16(number.real); break;
  case F32: *(float *)at = number.real; break;
  case F64: *(double *)at = number.real; break;
  case C32:
    ((float *)at)[0] = number.real;
    ((float *)at)[1] = number.imaginary;
    break;
  default:
    ((double *)at)[0] = number.real;
    ((double *)at)[1] = number.imaginary;
  }
}

/* A real factor scales each part alone, so that a copy keeps infinities and the signs of zeroes. */
INLINE number_t multiply(number_t factor, number_t number) {
  if (factor.imaginary == 0) return (number_t){factor.real * number.real, factor.real * number.imaginary};
  return (number_t){factor.real * number.real - factor.imaginary * number.imaginary,
                    factor.real * number.imaginary + factor.imaginary * number.real};
}

INLINE number_t value_of(factor_t factor) {
  return factor.address ? load(factor.address, factor.type) : factor.value;
}

INLINE int is_zero(number_t number) { return number.real == 0 && number.imaginary == 0; }

/* Where a slice of one of a view's arrays starts. */
INLINE char *slice_of(view_t view, long member, long slice) {
  if (!view.address) return 0;
  char *array = view.is_table ? ((char **)view.address)[member] : view.address + member * view.batch_stride;
  return array + view.offset + slice * view.strides[2];
}

INLINE number_t term(number_t factor, view_t view, const char *slice, long row, long column) {
  if (!slice || is_zero(factor)) return factor;
  number_t element = load(slice + row * view.strides[0] + column * view.strides[1], view.type);
  if (view.is_conjugate) element.imaginary = -element.imaginary;
  return multiply(factor, element);
}

HELPER combine(combination_t job) {
  number_t alpha = value_of(job.alpha);
  number_t beta = value_of(job.beta);
  for (long layer = FIRST(z); layer < job.sizes[2] * job.count; layer += STEP(z)) {
    long member = layer / job.sizes[2];
    long slice = layer % job.sizes[2];
    char *to = slice_of(job.to, member, slice);
    const char *first = is_zero(alpha) ? 0 : slice_of(job.first, member, slice);
    const char *second = is_zero(beta) ? 0 : slice_of(job.second, member, slice);
    for (long column = FIRST(y); column < job.sizes[1]; column += STEP(y)) {
      for (long row = FIRST(x); row < job.sizes[0]; row += STEP(x)) {
        if ((job.part == UPPER && row > column) || (job.part == LOWER && row < column)) continue;
        number_t result = term(alpha, job.first, first, row, column);
        if (!is_zero(beta)) {
          number_t other = term(beta, job.second, second, row, column);
          number_t sum = {result.real + other.real, result.imaginary + other.imaginary};
          result = job.is_product ? multiply(result, other) : sum;
        }
        store(to + row * job.to.strides[0] + column * job.to.strides[1], job.to.type, result);
      }
    }
  }
}

typedef struct {
  char **table;
  char *first;
  long stride, count;
} listing_t;

HELPER list_addresses(listing_t job) {
  for (long member = FIRST(x); member < job.count; member += STEP(x))
    job.table[member] = job.first + member * job.stride;
}
