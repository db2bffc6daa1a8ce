/* The vector add as text that OpenCL and CUDA drivers compile. */
static const char add_opencl[] =
    "__kernel void add(__global float *sum, __global float *a, __global float *b) {\n"
    "  size_t i = get_global_id(0);\n"
    "  sum[i] = a[i] + b[i];\n"
    "}\n";

static const char add_ptx[] =
    ".version 7.0\n"
    ".target sm_52\n"
    ".address_size 64\n"
    ".visible .entry add(.param .u64 sum, .param .u64 a, .param .u64 b) {\n"
    "  .reg .u32 %group, %width, %i; .reg .u64 %at; .reg .f32 %x, %y;\n"
    "  mov.u32 %group, %ctaid.x; mov.u32 %width, %ntid.x; mov.u32 %i, %tid.x;\n"
    "  mad.lo.u32 %i, %group, %width, %i;\n"
    "  ld.param.u64 %at, [a]; mad.wide.u32 %at, %i, 4, %at; ld.f32 %x, [%at];\n"
    "  ld.param.u64 %at, [b]; mad.wide.u32 %at, %i, 4, %at; ld.f32 %y, [%at];\n"
    "  add.f32 %x, %x, %y;\n"
    "  ld.param.u64 %at, [sum]; mad.wide.u32 %at, %i, 4, %at; st.f32 [%at], %x;\n"
    "}\n";
