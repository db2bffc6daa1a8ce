/* sum[i] = a[i] + b[i], as SPIR-V and as PTX. */
static const uint32_t add_spirv[] = {
    0x7230203, 0x10000, 0, 22, 0,            /* the header */
    0x20011, 4,                              /* OpCapability Addresses */
    0x20011, 5,                              /* OpCapability Linkage */
    0x20011, 6,                              /* OpCapability Kernel */
    0x20011, 11,                             /* OpCapability Int64 */
    0x3000e, 2, 2,                           /* OpMemoryModel Physical64 OpenCL */
    0x5000f, 6, 1, 0x646461, 2,              /* OpEntryPoint Kernel %add "add" %ids */
    0x40047, 2, 11, 28,                      /* OpDecorate %ids BuiltIn GlobalInvocationId */
    /* OpDecorate %ids LinkageAttributes ... Import */
    0xd0047, 2, 41, 0x70735f5f, 0x5f767269, 0x6c697542, 0x476e4974, 0x61626f6c, 0x766e496c, 0x7461636f, 0x496e6f69, 100, 1,
    0x20013, 3,                              /* %void = OpTypeVoid */
    0x40015, 4, 64, 0,                       /* %long = OpTypeInt 64 0 */
    0x40017, 5, 4, 3,                        /* %long3 = OpTypeVector %long 3 */
    0x30016, 6, 32,                          /* %float = OpTypeFloat 32 */
    0x40020, 7, 1, 5,                        /* %in = OpTypePointer Input %long3 */
    0x40020, 8, 5, 6,                        /* %floats = OpTypePointer CrossWorkgroup %float */
    0x60021, 9, 3, 8, 8, 8,                  /* %type = OpTypeFunction %void %floats %floats %floats */
    0x4003b, 7, 2, 1,                        /* %ids = OpVariable %in Input */
    0x50036, 3, 1, 0, 9,                     /* %add = OpFunction %void None %type */
    0x30037, 8, 10,                          /* %sum = OpFunctionParameter %floats */
    0x30037, 8, 11,                          /* %a = OpFunctionParameter %floats */
    0x30037, 8, 12,                          /* %b = OpFunctionParameter %floats */
    0x200f8, 13,                             /* %start = OpLabel */
    0x4003d, 5, 14, 2,                       /* %id = OpLoad %long3 %ids */
    0x50051, 4, 15, 14, 0,                   /* %i = OpCompositeExtract %long %id 0 */
    0x50043, 8, 16, 11, 15,                  /* %pa = OpPtrAccessChain %floats %a %i */
    0x50043, 8, 17, 12, 15,                  /* %pb = OpPtrAccessChain %floats %b %i */
    0x50043, 8, 18, 10, 15,                  /* %ps = OpPtrAccessChain %floats %sum %i */
    0x4003d, 6, 19, 16,                      /* %x = OpLoad %float %pa */
    0x4003d, 6, 20, 17,                      /* %y = OpLoad %float %pb */
    0x50081, 6, 21, 19, 20,                  /* %z = OpFAdd %float %x %y */
    0x3003e, 18, 21,                         /* OpStore %ps %z */
    0x100fd,                                 /* OpReturn */
    0x10038,                                 /* OpFunctionEnd */
};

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
