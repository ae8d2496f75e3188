// The keys are Triton's, so that one launcher serves its kernels and ours.
#include "compiler/metadata.h"

#include "analysis/scratch.h"
#include "codegen/backend/nvptx.h"
#include "compiler/parameters.h"
#include "dialects/ttg/threads.h"
#include "dialects/ttg/tma_format.h"
#include "ir/attrs.h"

#include <json-c/json.h>
#include <string.h>

static void add_int(json_object *object, const char *key, int64_t value) {
  json_object_object_add(object, key, json_object_new_int64(value));
}

static void add_string(json_object *object, const char *key, const char *value) {
  json_object_object_add(object, key, json_object_new_string(value));
}

static void add_bool(json_object *object, const char *key, bool value) {
  json_object_object_add(object, key, json_object_new_boolean(value));
}

static json_object *target_json(const Target *target) {
  json_object *object = json_object_new_object();
  add_string(object, "backend", "cuda");
  add_int(object, "arch", target->capability);
  add_int(object, "warp_size", WARP_SIZE);
  return object;
}

// A launcher passes a scratch pointer if its size is listed.
static void drop_missing_scratch(json_object *root, Op module) {
  static const char *const keys[][2] = {{"global_scratch_size", "global_scratch_align"},
                                        {"profile_scratch_size", "profile_scratch_align"}};
  int64_t kept = attr_int_or(op_attr(module, SCRATCH_PARAMETERS_ATTRIBUTE), COUNT_OF(keys));
  for (int i = 0; i < COUNT_OF(keys); i++) {
    if (i < kept) continue;
    json_object_object_del(root, keys[i][0]);
    json_object_object_del(root, keys[i][1]);
  }
}

static json_object *tensor_map_json(Attr map) {
  static const char *const numbers[] = {"swizzle", "elem_size", "elem_type"};
  json_object *object = json_object_new_object(), *box = json_object_new_array();
  for (int i = 0; i < COUNT_OF(numbers); i++)
    add_int(object, numbers[i], attr_int_or(attr_field(map, numbers[i]), 0));
  Attr extents = attr_field(map, "block_size");
  for (int dim = 0; dim < attr_length(extents); dim++)
    json_object_array_add(box, json_object_new_int64(attr_int_item(extents, dim)));
  json_object_object_add(object, "block_size", box);
  add_bool(object, "fp4_padded", attr_int_or(attr_field(map, "elem_type"), 0) == TMA_PADDED_4_BITS);
  return object;
}

static json_object *tensor_maps_json(Op kernel) {
  Attr maps = op_attr(kernel, TENSOR_MAPS_ATTRIBUTE);
  json_object *list = json_object_new_array();
  for (int i = 0; i < attr_length(maps); i++)
    json_object_array_add(list, tensor_map_json(attr_item(maps, i)));
  return list;
}

const char *kernel_metadata_json(Arena *arena, Op module, const Target *target,
                                 const CompileOptions *options) {
  int stages = options->settings.num_stages;
  int registers = options->backend.max_registers;
  json_object *root = json_object_new_object();
  add_string(root, "name", attr_text(op_attr(first_kernel(module), "sym_name")));
  json_object_object_add(root, "target", target_json(target));
  add_string(root, "arch", arena_format(arena, "sm%d", target->capability));
  add_int(root, "warp_size", WARP_SIZE);
  int64_t warps = attr_int_or(op_attr(module, "ttg.num-warps"), DEFAULT_NUM_WARPS);
  add_int(root, "num_warps", attr_int_or(op_attr(module, TOTAL_WARPS_ATTRIBUTE), warps));
  add_int(root, "num_ctas", attr_int_or(op_attr(module, "ttg.num-ctas"), DEFAULT_NUM_CTAS));
  add_int(root, "num_stages", stages ? stages : DEFAULT_NUM_STAGES);
  add_int(root, "shared", attr_int_or(op_attr(module, "ttg.shared"), 0));
  add_int(root, "tmem_size", attr_int_or(op_attr(module, TENSOR_COLUMNS_ATTRIBUTE), 0));
  add_int(root, "global_scratch_size", attr_int_or(op_attr(module, GLOBAL_BYTES_ATTRIBUTE), 0));
  add_int(root, "global_scratch_align",
          attr_int_or(op_attr(module, GLOBAL_ALIGNMENT_ATTRIBUTE), 1));
  add_int(root, "profile_scratch_size", 0);
  add_int(root, "profile_scratch_align", 1);
  json_object_object_add(root, "maxnreg", registers ? json_object_new_int(registers) : NULL);
  add_bool(root, "enable_fp_fusion", !options->backend.no_fma);
  add_bool(root, "launch_cooperative_grid", false);
  add_bool(root, "launch_pdl", false);
  json_object_object_add(root, "tensordesc_meta", tensor_maps_json(first_kernel(module)));

  drop_missing_scratch(root, module);

  const int style = JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED;
  const char *text = arena_format(arena, "%s\n", json_object_to_json_string_ext(root, style));
  json_object_put(root);
  return text;
}
