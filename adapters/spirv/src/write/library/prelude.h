// What every translation starts with, after its dialect's prelude.
#define LEAST_u8 0
#define LEAST_u16 0
#define LEAST_u32 0
#define LEAST_u64 0
#define MOST_u8 255
#define MOST_u16 65535
#define MOST_u32 4294967295u
#define MOST_u64 18446744073709551615u
#define LEAST_i8 (-128)
#define LEAST_i16 (-32768)
#define LEAST_i32 (-MOST_i32 - 1)
#define LEAST_i64 (-MOST_i64 - 1)
#define MOST_i8 127
#define MOST_i16 32767
#define MOST_i32 2147483647
#define MOST_i64 9223372036854775807
// What a collective gives each work-item: the total of all, or of those up to it, or before it.
#define REDUCE 0
#define INCLUSIVE 1
#define EXCLUSIVE 2
#define QUALIFIER_global GLOBAL
#define QUALIFIER_local LOCAL
